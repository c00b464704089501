package web

import (
	"cmp"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/ontogate/ontogate/internal/access"
	"github.com/ontogate/ontogate/internal/app"
	"github.com/ontogate/ontogate/internal/auth"
	"github.com/ontogate/ontogate/internal/fault"
	"github.com/ontogate/ontogate/sif"
)

const (
	sessionCookie = "ontogate_session"
	actingCookie  = "ontogate_as" // one for each domain, by its path
)

// InvitationLink returns the address that redeems an invitation.
func InvitationLink(w *app.Workspace, secret string) string {
	return strings.TrimSuffix(cmp.Or(w.Config.URL, w.Address), "/") + link("/signin", "invitation", secret)
}

func (v *visit) cookie(name string) string {
	if c, err := v.Cookie(name); err == nil {
		return c.Value
	}
	return ""
}

// setCookie removes a cookie whose value is empty.
func (v *visit) setCookie(c *http.Cookie) {
	c.HttpOnly, c.SameSite, c.Secure = true, http.SameSiteLaxMode, v.TLS != nil || strings.HasPrefix(v.Workspace.Config.URL, "https:")
	if c.Value == "" {
		c.MaxAge = -1
	}
	http.SetCookie(v.w, c)
}

// identify takes a session or else, as from a proxy that signs people in, what the API takes.
func (v *visit) identify() (auth.Credential, error) {
	if secret := v.cookie(sessionCookie); secret != "" && !v.NoAuth {
		return v.Workspace.Auth.Resume(v.Context(), secret)
	}
	return v.Identify(v.Request)
}

// front leads to the one domain that the visitor has, or lists them.
func (v *visit) front() (err error) {
	if v.credential, err = v.identify(); err != nil {
		return err
	}
	domains, err := v.Workspace.List(v.credential)
	if err != nil {
		return err
	} else if len(domains) == 1 && domains[0].Served {
		return v.redirect(home(domains[0].ID))
	}
	return v.show(page{Title: "Domains"}, "domains", domains)
}

func (v *visit) signInForm() error {
	if v.NoAuth {
		return v.redirect("/")
	} else if secret := v.param("invitation"); secret != "" {
		return v.admit(v.Workspace.Redeem(v.Context(), secret))
	}
	return v.askForToken(nil)
}

func (v *visit) askForToken(problems []problem) error {
	return v.show(page{Title: "Sign in", Address: link("/signin", "next", v.param("next"))}, "signin", struct {
		Next     string
		Problems []problem
	}{v.param("next"), problems})
}

func (v *visit) signIn() error {
	if err := v.readForm(); err != nil {
		return err
	}
	return v.admit(v.Workspace.SignIn(v.Context(), strings.TrimSpace(v.PostForm.Get("token"))))
}

func (v *visit) admit(s auth.Session, err error) error {
	if refusal, ok := errors.AsType[*fault.Error](err); ok && refusal.Kind == fault.Unauthenticated {
		return v.askForToken([]problem{{Message: refusal.Message}}) // its hint is for programs
	} else if err != nil {
		return err
	}
	v.setCookie(&http.Cookie{Name: sessionCookie, Value: s.Secret, Path: "/", Expires: s.Expires})
	if next := v.param("next"); strings.HasPrefix(next, "/d/") && !strings.ContainsAny(next, "\\\t\r\n") {
		return v.redirect(next)
	}
	return v.redirect("/")
}

func (v *visit) signOut() error {
	if err := v.Workspace.Auth.EndSession(v.Context(), v.cookie(sessionCookie)); err != nil {
		return err
	}
	v.setCookie(&http.Cookie{Name: sessionCookie, Path: "/"})
	return v.redirect("/signin")
}

// acting returns the caller that the workspace's administrator has chosen to be. It means nothing for anyone else.
func (v *visit) acting() (sif.Caller, bool) {
	chosen, _ := url.ParseQuery(v.cookie(actingCookie)) // what cannot be read is no choice
	return sif.Caller{Role: chosen.Get("role"), User: chosen.Get("user")}, v.credential.Local && len(chosen) > 0
}

type roleChoice struct {
	*access.Role
	Users []userChoice
}

type userChoice struct{ ID, Name string }

var errCannotAct = fault.New(fault.Forbidden, "Sign in with a token of that role.", "only the workspace's administrator may act as someone else")

func (v *visit) actForm() error { return v.offerRoles(nil) }

func (v *visit) offerRoles(problems []problem) error {
	if !v.credential.Local {
		return errCannotAct
	}
	var roles []roleChoice
	for _, role := range v.d.Roles {
		roles = append(roles, roleChoice{role, v.users(role)})
	}
	return v.show(page{Title: "Act as"}, "act", struct {
		Roles    []roleChoice
		Now      sif.Caller
		Problems []problem
	}{roles, v.who.Caller, problems})
}

// users offers some of a role's users, of those that the present role can see.
func (v *visit) users(role *access.Role) (users []userChoice) {
	e := role.Identity
	if e == nil || v.role == nil || !slices.Contains(v.entities(), e) || !v.role.Sees(e, role.By) {
		return nil
	}
	results, _ := v.find(sif.Op{Entity: e.Name, Fields: v.naming(e, role.By), Limit: new(8)}) // one can still type an id
	for _, result := range results {
		for _, row := range result.Rows {
			if id := sif.Format(row.Get(role.By.Name)); id != "" {
				users = append(users, userChoice{id, v.label(e, row)})
			}
		}
	}
	return users
}

func (v *visit) act() error {
	if !v.credential.Local {
		return errCannotAct
	} else if err := v.readForm(); err != nil {
		return err
	}
	c := &http.Cookie{Name: actingCookie, Path: v.base()}
	if caller := (sif.Caller{Role: v.PostForm.Get("role"), User: strings.TrimSpace(v.PostForm.Get("user"))}); caller.Role != "" {
		if _, err := v.d.RoleOf(v.d.Local(caller, Surface)); err != nil {
			return v.offerRoles(v.problems(err))
		}
		c.Value = url.Values{"role": {caller.Role}, "user": {caller.User}}.Encode()
	}
	v.setCookie(c)
	return v.redirect(v.base())
}
