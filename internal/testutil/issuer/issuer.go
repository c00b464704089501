// Package issuer runs a real OpenID Connect server for tests, npm's oidc-provider, and the official TypeScript MCP client.
package issuer

import (
	"bufio"
	_ "embed"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/ontogate/ontogate/internal/testutil/testserver"
)

var (
	//go:embed provider.mjs
	provider string
	//go:embed client.mjs
	client string
)

// The clients that the server knows beforehand, and the scope of its access tokens. MCP clients register themselves.
const (
	ConfidentialClient, Secret = "gate", "a-secret-for-tests"
	PublicClient               = "gate-public"
	Scope                      = "gate:use"
)

// A Script is a Node.js process that talks in lines. It ends with the test.
type Script struct {
	t   testing.TB
	out *bufio.Scanner
}

func start(t testing.TB, source string, args ...string) *Script {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "node", append([]string{"--input-type=module", "--eval", source, "--"}, args...)...)
	cmd.Dir = testserver.Dataset(t, "node_packages")
	cmd.Env = []string{"PATH=" + os.Getenv("PATH")}
	cmd.Stderr = t.Output()
	out, _ := cmd.StdoutPipe() // it fails only once it is set or started
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = cmd.Wait() }) // the test's context kills it
	return &Script{t, bufio.NewScanner(out)}
}

// Read returns the next line that the script marks as an answer.
func (s *Script) Read() string {
	s.t.Helper()
	for s.out.Scan() {
		if answer, ok := strings.CutPrefix(s.out.Text(), "> "); ok {
			return answer
		}
	}
	s.t.Fatal("the script has ended:", s.out.Err())
	return ""
}

// Start returns the URL of a server that sends browsers back to an address. Anyone can sign in as NAME or NAME/GROUP.
// NAME@mail.example is verified, unless the name is "unverified".
func Start(t testing.TB, callback string) string {
	t.Helper()
	return start(t, provider, callback, ConfidentialClient, Secret, PublicClient, Scope).Read()
}

// Connect starts an MCP client that knows only a server's address. Its first answer is the page
// at which a person lets it in, and its second the result of a call of read_sif.
func Connect(t testing.TB, address, revision, batch string) *Script {
	t.Helper()
	return start(t, client, address, revision, batch)
}
