package web

import (
	"cmp"
	"errors"
	"net/http"
	"strings"

	"github.com/ontogate/ontogate/internal/app"
	"github.com/ontogate/ontogate/internal/base/fault"
	"github.com/ontogate/ontogate/internal/state/auth"
)

// Browsers send a host's cookies to all its ports, so their names say which workspace they are for.
func (v *viewRequest) sessionCookie() string { return "ontogate_session_" + v.workspaceID }

// actingCookie is set once for each domain, by its path.
func (v *viewRequest) actingCookie() string { return "ontogate_as_" + v.workspaceID }

// InvitationLink returns the address that redeems an invitation.
func InvitationLink(w *app.Workspace, secret string) string {
	return strings.TrimSuffix(cmp.Or(w.Config.URL, w.Address), "/") + link("/signin", "invitation", secret)
}

func (v *viewRequest) cookie(name string) string {
	if c, err := v.Cookie(name); err == nil {
		return c.Value
	}
	return ""
}

// setCookie sets a cookie that scripts cannot read. An empty value removes it.
func (v *viewRequest) setCookie(c *http.Cookie) {
	c.HttpOnly = true
	c.SameSite = http.SameSiteLaxMode
	c.Secure = v.TLS != nil || strings.HasPrefix(v.Workspace.Config.URL, "https:")
	if c.Value == "" {
		c.MaxAge = -1
	}
	http.SetCookie(v.w, c)
}

// identify authenticates by session cookie or, without one, as the API does, which suits an authenticating proxy.
func (v *viewRequest) identify() (auth.Credential, error) {
	if secret := v.cookie(v.sessionCookie()); secret != "" && !v.NoAuth {
		return v.Workspace.Auth.Resume(v.Context(), secret)
	}
	return v.Identify(v.Request)
}

// index redirects to the caller's only domain, or lists the domains.
func (v *viewRequest) index() (err error) {
	if v.credential, err = v.identify(); err != nil {
		return err
	}
	domains, err := v.Workspace.List(v.credential)
	if err != nil {
		return err
	} else if len(domains) == 1 && domains[0].Served {
		return v.redirect(home(domains[0].ID))
	}
	return v.renderPage(page{Title: "Domains"}, "domains", domains)
}

func (v *viewRequest) signInForm() error {
	if v.NoAuth {
		return v.redirect("/")
	} else if secret := v.param("invitation"); secret != "" {
		return v.startSession(v.Workspace.Redeem(v.Context(), secret, Surface))
	}
	return v.showSignIn(v.lostBeforeSignIn())
}

func (v *viewRequest) showSignIn(problems []problem) error {
	return v.renderPage(page{Title: "Sign in", Address: link("/signin", "next", v.param("next"))}, "signin", struct {
		Next, Login, Provider string
		Problems              []problem
	}{v.param("next"), v.loginLink(), hostOf(v.Workspace.Config.OIDC.Issuer), problems})
}

func (v *viewRequest) signIn() error {
	if err := v.readForm(); err != nil {
		return err
	}
	return v.startSession(v.Workspace.SignIn(v.Context(), strings.TrimSpace(v.PostForm.Get("token"))))
}

// startSession sets the cookie of a new session, or shows the form again if signing in failed.
func (v *viewRequest) startSession(s auth.Session, err error) error {
	if refusal, ok := errors.AsType[*fault.Error](err); ok && refusal.Kind == fault.Unauthenticated {
		return v.showSignIn([]problem{{Message: refusal.Message}}) // its hint is for programs
	} else if err != nil {
		return err
	}
	v.setCookie(&http.Cookie{Name: v.sessionCookie(), Value: s.Secret, Path: "/", Expires: s.Expires})
	if next := v.param("next"); strings.HasPrefix(next, "/d/") && !strings.ContainsAny(next, "\\\t\r\n") {
		return v.redirect(next)
	}
	return v.redirect("/")
}

func (v *viewRequest) signOut() error {
	if err := v.Workspace.Auth.EndSession(v.Context(), v.cookie(v.sessionCookie())); err != nil {
		return err
	}
	v.setCookie(&http.Cookie{Name: v.sessionCookie(), Path: "/"})
	return v.redirect("/signin")
}
