package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/ontogate/ontogate/internal/app"
	"github.com/ontogate/ontogate/internal/state/auth"
	"github.com/ontogate/ontogate/internal/surface/chat"
	"github.com/ontogate/ontogate/internal/surface/mcp"
	"github.com/ontogate/ontogate/internal/surface/server"
	"github.com/ontogate/ontogate/internal/surface/web"
)

func (p *program) serve() *cobra.Command {
	var addr string
	var opts server.Options
	cmd := &cobra.Command{
		Use: "serve", Short: "Serve every domain to browsers, over HTTP and over MCP", Args: checkArgs, ValidArgsFunction: cobra.NoFileCompletions,
		Example: `  ontogate serve --no-auth
  ontogate serve --addr :8443 --tls-cert cert.pem --tls-key key.pem`,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return p.listen(cmd.Context(), addr, opts, func(w *app.Workspace) error {
				statuses, err := w.Statuses()
				for _, s := range statuses {
					if s.Err != nil {
						w.Log.Error("a domain is not served until its files are fixed", "domain", s.ID, "error", s.Err)
					}
				}
				w.Log.Info("serving", "url", w.Address, "domains", len(statuses), "auth", !opts.NoAuth)
				if err == nil && w.Config.Web && !opts.NoAuth {
					err = p.invite(cmd.Context(), w)
				}
				return err
			})
		},
	}
	addAddrFlag(cmd, &addr)
	cmd.Flags().BoolVar(&opts.NoAuth, "no-auth", false, "on loopback only: every caller is an administrator, named by X-User-Id and X-Role")
	cmd.Flags().StringVar(&opts.TLSCert, "tls-cert", "", "the certificate's file, in PEM")
	cmd.Flags().StringVar(&opts.TLSKey, "tls-key", "", "its key's file")
	return cmd
}

func addAddrFlag(cmd *cobra.Command, to *string) {
	cmd.Flags().StringVar(to, "addr", "", "HOST:PORT to listen on (default: addr in ontogate.yaml, or 127.0.0.1:8080)")
}

// listen serves the workspace until the context ends. Requests wait until prepare has returned.
func (p *program) listen(ctx context.Context, addr string, opts server.Options, prepare func(*app.Workspace) error) error {
	f, err := app.Read(p.dir, p.opts)
	if err == nil {
		err = withStatus(failed, chat.Check(f))
	}
	if err != nil {
		return err
	}
	s, err := server.Listen(cmp.Or(addr, f.Config.Addr), opts)
	if err != nil {
		return err
	}
	defer s.Close()
	raiseMinimumHeap()
	f.Address = s.URL
	w, err := f.Start(ctx)
	if err != nil {
		return withStatus(failed, err)
	}
	err = prepare(w)
	if err == nil {
		err = s.Run(ctx, w)
	}
	return errors.Join(err, w.Close())
}

func (p *program) mcp() *cobra.Command {
	cmd := p.onDomain(&cobra.Command{
		Use: "mcp DOMAIN", Short: "Serve one domain over MCP on standard input and output",
		Long:    "Serve one domain over MCP on standard input and output. A client starts this itself: see `ontogate connect`.",
		Example: "  ontogate mcp legal --role client --user legal@meridian-foods.example",
	}, func(v invocation) error {
		v.who.Surface = mcp.Surface
		v.release()
		raiseMinimumHeap()
		return mcp.Stdio(v.Context, v.d.Workspace, v.d.ID, v.who, p.in, p.out)
	})
	cmd.PreRun = func(*cobra.Command, []string) { p.opts.Resident = true }
	return cmd
}

// invite prints the link that signs an administrator in, if this is the workspace's first start. It stays out of the log.
func (p *program) invite(ctx context.Context, w *app.Workspace) error {
	secret, err := w.Invite(ctx)
	if err == nil && secret != "" {
		_, err = fmt.Fprintf(p.out, "This link signs you in as the administrator. It works once, within %.0f hours:\n  %s\n", auth.InvitationTTL.Hours(), web.InvitationLink(w, secret))
	}
	return err
}
