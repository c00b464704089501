package cli

import (
	"errors"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ontogate/ontogate/internal/app"
	"github.com/ontogate/ontogate/internal/base/nearest"
	"github.com/ontogate/ontogate/internal/config"
	"github.com/ontogate/ontogate/sif"
)

// A client describes the configuration file of an MCP client.
type client struct {
	name, file, section string
	// token is how its configuration names the variable that holds a token.
	token string
}

func (c client) String() string { return c.name }

var clients = []client{
	{"claude-code", ".mcp.json in your project", "mcpServers", "${ONTOGATE_TOKEN:-}"},
	{"claude-desktop", "claude_desktop_config.json (Settings, Developer, Edit Config)", "mcpServers", ""},
	{"cursor", ".cursor/mcp.json in your project", "mcpServers", "${env:ONTOGATE_TOKEN}"},
	{"vscode", ".vscode/mcp.json in your project", "servers", "${env:ONTOGATE_TOKEN}"},
}

// A connection is one server's entry in an MCP client's configuration.
type connection struct {
	Type    string            `json:"type,omitempty"`
	Command string            `json:"command,omitempty"`
	Args    []string          `json:"args,omitempty"`
	Env     map[string]string `json:"env,omitempty"`
	URL     string            `json:"url,omitempty"`
	Headers map[string]string `json:"headers,omitempty"`
}

func (p *program) connect() *cobra.Command {
	var address string
	cmd := &cobra.Command{
		Use: "connect CLIENT DOMAIN", Short: "Print an MCP client's configuration for a domain",
		Long: "Print an MCP client's configuration for a domain. CLIENT is one of " + nearest.List(nearest.Names(clients)) + `.
The client starts this program on stdio or, with --url, calls a server with the token in ONTOGATE_TOKEN.`,
		Example: `  ontogate connect claude-code legal > .mcp.json
  ontogate connect vscode legal --url https://ontogate.example.org`,
		Args: checkArgs,
		ValidArgsFunction: func(cmd *cobra.Command, args []string, word string) ([]string, cobra.ShellCompDirective) {
			if len(args) == 0 {
				return nearest.Names(clients), cobra.ShellCompDirectiveNoFileComp
			}
			return p.completeDomain(cmd, args[1:], word)
		},
	}
	caller := p.callerFlags(cmd)
	cmd.Flags().StringVar(&address, "url", "", "the address of a running server")
	cmd.RunE = func(_ *cobra.Command, args []string) (err error) {
		i := slices.IndexFunc(clients, func(c client) bool { return strings.EqualFold(c.name, args[0]) })
		if i < 0 {
			return fmt.Errorf("there is no client %q. %s", args[0], nearest.Hint(args[0], nearest.Names(clients)))
		}
		var to connection
		if address == "" {
			to, err = p.stdioConnection(args[1], *caller)
		} else {
			to, err = clients[i].httpConnection(address, args[1], *caller)
		}
		if err != nil {
			return err
		}
		p.note("This goes into %s.", clients[i].file)
		return writeJSON(p.out, map[string]map[string]connection{clients[i].section: {args[1]: to}})
	}
	return cmd
}

func (p *program) stdioConnection(name string, caller sif.Caller) (connection, error) {
	f, err := app.Read(p.dir, p.opts)
	if err == nil {
		name, err = f.Name(name)
	}
	if err != nil {
		return connection{}, err
	}
	if err := p.checkServable(f, name, caller.Role); err != nil {
		return connection{}, err
	}
	c := connection{Type: "stdio", Args: []string{"-C", f.Dir, "mcp", name}}
	if caller.Role != "" {
		c.Args = append(c.Args, "--role", caller.Role)
	}
	if caller.User != "" {
		c.Args = append(c.Args, "--user", caller.User)
	}
	for _, pair := range caller.Claims.Pairs() {
		c.Args = append(c.Args, "--claim", pair)
	}
	// A symbolic link on the PATH survives an upgrade, and its target may not.
	c.Command, err = exec.LookPath(os.Args[0])
	if err == nil {
		c.Command, err = filepath.Abs(c.Command)
	}
	if strings.Contains(c.Command, "go-build") {
		p.note("`go run` does not keep this binary. Run `go install ./cmd/ontogate`, and connect with that one.")
	}
	return c, err
}

// checkServable reports what would fail when a client starts the domain's MCP server, because clients rarely show its errors.
func (p *program) checkServable(f *app.Folder, name, role string) error {
	var variables []string
	env := f.Env
	f.Env = func(name string) (string, bool) {
		value, ok := env(name)
		if value != "" && !slices.Contains(variables, name) {
			variables = append(variables, name)
		}
		return value, ok
	}
	f.Env(config.Variable("state")) // without it, the agent would propose to an inbox that nobody reads
	if d, err := f.Load(name); err != nil {
		p.note("The domain cannot be served yet: see `ontogate check %s`.", name)
	} else if _, err := app.LocalRole(d, role); err != nil && role != "" {
		return err
	}
	if len(variables) > 0 {
		p.note(`This shell sets %s, which the client must too: start it from here, or add "env" to the entry.`, strings.Join(variables, ", "))
	}
	return nil
}

func (c client) httpConnection(address, name string, caller sif.Caller) (connection, error) {
	u, err := url.Parse(address)
	switch {
	case err != nil || (u.Scheme != "http" && u.Scheme != "https") || u.Host == "":
		return connection{}, errors.New("--url takes a server's address, such as http://127.0.0.1:8080")
	case caller != sif.Caller{}:
		return connection{}, errors.New("on a server the token says who calls. Give --role, --user and --claim to `ontogate token create` instead")
	}
	if !strings.HasSuffix(u.Path, "/mcp/"+name) {
		u = u.JoinPath("mcp", name)
	}
	if c.token == "" { // this client only starts programs, so mcp-remote bridges to HTTP
		return connection{
			Command: "npx", Args: []string{"-y", "mcp-remote", u.String(), "--header", "Authorization:${AUTHORIZATION}"},
			Env: map[string]string{"AUTHORIZATION": "Bearer YOUR_TOKEN"},
		}, nil
	}
	return connection{Type: "http", URL: u.String(), Headers: map[string]string{"Authorization": "Bearer " + c.token}}, nil
}
