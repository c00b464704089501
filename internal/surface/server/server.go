// Package server puts the surfaces that speak HTTP behind one listener.
package server

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"runtime/debug"
	"strings"
	"time"

	"github.com/ontogate/ontogate/internal/app"
	"github.com/ontogate/ontogate/internal/base/fault"
	"github.com/ontogate/ontogate/internal/surface/api"
	"github.com/ontogate/ontogate/internal/surface/mcp"
	"github.com/ontogate/ontogate/internal/surface/web"
)

// Options say how a server listens. Its address is the workspace's setting.
type Options struct {
	NoAuth          bool
	TLSCert, TLSKey string // files
}

// Handler returns every route of a workspace.
func Handler(w *app.Workspace, opts Options) http.Handler {
	authenticator := api.Authenticator{Workspace: w, NoAuth: opts.NoAuth}
	mux := http.NewServeMux()
	api.Mount(mux, authenticator)
	mux.HandleFunc("GET "+api.MetadataPath, authenticator.Metadata)
	mux.HandleFunc("GET "+api.MetadataPath+"/", authenticator.Metadata)
	mux.HandleFunc("GET /healthz", func(rw http.ResponseWriter, _ *http.Request) { api.Send(rw, http.StatusOK, api.Health{Status: "ok"}) })
	mux.HandleFunc("GET /readyz", func(rw http.ResponseWriter, r *http.Request) { ready(rw, r, w) })
	if w.Config.Web {
		web.Mount(mux, authenticator)
	} else {
		mux.HandleFunc("/", func(rw http.ResponseWriter, r *http.Request) {
			authenticator.Fail(rw, r, fault.New(fault.NotFound, "The routes are listed at /openapi.json.", "there is no such route"))
		})
	}
	if w.Config.MCP {
		transport := new(mcp.HTTP)
		mux.HandleFunc("/mcp/{domain}", func(rw http.ResponseWriter, r *http.Request) {
			d, who, err := authenticator.Enter(r, r.PathValue("domain"), mcp.Surface)
			if err == nil {
				defer d.Release()
				err = transport.Serve(rw, r, d, who)
			}
			if err != nil {
				authenticator.Fail(rw, r, err)
			}
		})
	}
	return instrument(authenticator, mux, recoverPanics(authenticator, checkOrigin(authenticator, mux)))
}

// ready looks only at the state store: a broken domain or an unreachable source must not take a replica out of service.
func ready(rw http.ResponseWriter, r *http.Request, w *app.Workspace) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(r.Context()), 2*time.Second) // others get the same outcome
	defer cancel()
	if err := w.Ready(ctx); err != nil {
		api.Send(rw, http.StatusServiceUnavailable, api.Health{Status: "the state store cannot be written"})
		return
	}
	api.Send(rw, http.StatusOK, api.Health{Status: "ok"})
}

// recoverPanics answers a request whose handler panics with an error, and logs the stack.
func recoverPanics(authenticator api.Authenticator, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		defer func() {
			if cause := recover(); cause == http.ErrAbortHandler { //nolint:errorlint // net/http panics with this very value
				panic(cause)
			} else if cause != nil {
				authenticator.Fail(w, r, fmt.Errorf("panic: %v\n%s", cause, debug.Stack()))
			}
		}()
		next.ServeHTTP(w, r)
	})
}

// checkOrigin refuses what a browser may send on behalf of another site: a cross-origin
// request, and on loopback one for an unknown Host, which is how DNS rebinding arrives.
func checkOrigin(authenticator api.Authenticator, next http.Handler) http.Handler {
	origins := http.NewCrossOriginProtection()
	public := new(url.URL)
	if u, err := url.Parse(authenticator.Workspace.Config.URL); err == nil && u.Host != "" {
		public = u
		_ = origins.AddTrustedOrigin(u.Scheme + "://" + u.Host) // the setting has been checked
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("X-Content-Type-Options", "nosniff")
		local, _ := r.Context().Value(http.LocalAddrContextKey).(net.Addr)
		// With NoAuth the public name is refused too: a proxy that forwarded it would expose the workspace to anyone.
		known := loopback(r.Host) || (!authenticator.NoAuth && public.Host != "" && strings.EqualFold(hostname(r.Host), public.Hostname()))
		switch {
		case local != nil && loopback(local.String()) && !known:
			authenticator.Fail(w, r, fault.New(fault.Forbidden, "Behind a proxy, set `url` in ontogate.yaml to the public address.", "this server does not answer to that Host"))
		case api.MayOnlyQuery(authenticator.Workspace, r):
			api.AllowQueries(w, r, next)
		case origins.Check(r) != nil:
			authenticator.Fail(w, r, fault.New(fault.Forbidden, "", "a page of another origin may not send this request"))
		default:
			next.ServeHTTP(w, r)
		}
	})
}

func hostname(address string) string { return (&url.URL{Host: address}).Hostname() }

func loopback(address string) bool {
	ip, err := netip.ParseAddr(hostname(address))
	return (err == nil && ip.IsLoopback()) || strings.EqualFold(hostname(address), "localhost")
}

// A Server is a bound listener. Connections wait until [Server.Run] is called.
type Server struct {
	URL      string
	listener net.Listener
	opts     Options
}

// Listen binds the address. A port of 0 stands for any that is free.
func Listen(addr string, opts Options) (*Server, error) {
	switch {
	case opts.NoAuth && !loopback(addr):
		return nil, fmt.Errorf("without authentication the server listens on loopback only, not on %s. Use an address such as 127.0.0.1:8080", addr)
	case (opts.TLSCert == "") != (opts.TLSKey == ""):
		return nil, errors.New("TLS needs both --tls-cert and --tls-key")
	}
	var secure *tls.Config
	if opts.TLSCert != "" {
		pair, err := tls.LoadX509KeyPair(opts.TLSCert, opts.TLSKey)
		if err != nil {
			return nil, fmt.Errorf("read --tls-cert and --tls-key: %w", err)
		}
		secure = &tls.Config{Certificates: []tls.Certificate{pair}, MinVersion: tls.VersionTLS12, NextProtos: []string{"h2", "http/1.1"}}
	}
	listener, err := net.Listen("tcp", addr)
	if err != nil {
		return nil, fmt.Errorf("%w. Choose another address with --addr", err)
	}
	_, port, _ := net.SplitHostPort(listener.Addr().String())
	s := &Server{URL: "http://" + net.JoinHostPort(cmp.Or(hostname(addr), "localhost"), port), listener: listener, opts: opts}
	if secure != nil {
		s.URL = "https" + strings.TrimPrefix(s.URL, "http")
		s.listener = tls.NewListener(listener, secure)
	}
	return s, nil
}

// Close gives up the port of a server that has not run.
func (s *Server) Close() error { return s.listener.Close() }

// Run serves a workspace until the context ends, and then lets the running requests finish.
func (s *Server) Run(ctx context.Context, w *app.Workspace) error {
	server := &http.Server{
		Handler: Handler(w, s.opts), ReadHeaderTimeout: 10 * time.Second, ReadTimeout: 10 * time.Minute, IdleTimeout: 2 * time.Minute,
		ErrorLog: slog.NewLogLogger(w.Log.Handler(), slog.LevelWarn),
	}
	w.Watch()
	ended := make(chan error, 1)
	go func() { ended <- server.Serve(s.listener) }()
	select {
	case err := <-ended:
		return err
	case <-ctx.Done():
	}
	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), w.Config.Limits.Time)
	defer cancel()
	if server.Shutdown(grace) != nil {
		return server.Close()
	}
	return nil
}
