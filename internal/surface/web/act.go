package web

import (
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/ontogate/ontogate/internal/base/fault"
	"github.com/ontogate/ontogate/internal/domain/access"
	"github.com/ontogate/ontogate/sif"
)

// impersonated returns the caller that the workspace's administrator has chosen to act as. Anyone else's cookie is ignored.
func (v *viewRequest) impersonated() (sif.Caller, bool) {
	chosen, _ := url.ParseQuery(v.cookie(v.actingCookie())) // what cannot be read is no choice
	claims, _ := access.ParseClaims(chosen["claim"])        // nor is it a claim
	return sif.Caller{Role: chosen.Get("role"), User: chosen.Get("user"), Claims: claims}, v.credential.Local && len(chosen) > 0
}

// A roleChoice is a role on the "Act as" page, with some of its users.
type roleChoice struct {
	*access.Role
	Users []userChoice
}

// A userChoice is a user on the "Act as" page.
type userChoice struct{ ID, Name string }

var errCannotAct = fault.New(fault.Forbidden, "Sign in with a token of that role.", "only the workspace's administrator may act as someone else")

func (v *viewRequest) actForm() error { return v.showRoleChoices(nil) }

func (v *viewRequest) showRoleChoices(problems []problem) error {
	if !v.credential.Local {
		return errCannotAct
	}
	var roles []roleChoice
	for _, role := range v.d.Roles {
		roles = append(roles, roleChoice{role, v.users(role)})
	}
	return v.renderPage(page{Title: "Act as"}, "act", struct {
		Roles    []roleChoice
		Now      sif.Caller
		Problems []problem
	}{roles, v.who.Caller, problems})
}

// users offers some of a role's users, of those that the present role can see.
func (v *viewRequest) users(role *access.Role) (users []userChoice) {
	e := role.Identity
	if e == nil || v.role == nil || !slices.Contains(v.entities(), e) || !v.role.Sees(e, role.By) {
		return nil
	}
	results, _ := v.find(sif.Op{Entity: e.Name, Fields: v.labelFields(e, role.By), Limit: new(8)}) // one can still type an id
	for _, result := range results {
		for _, row := range result.Rows {
			if id := sif.Format(row.Get(role.By.Name)); id != "" {
				users = append(users, userChoice{id, v.label(e, row)})
			}
		}
	}
	return users
}

func (v *viewRequest) actAs() error {
	if !v.credential.Local {
		return errCannotAct
	}
	if err := v.readForm(); err != nil {
		return err
	}
	c := &http.Cookie{Name: v.actingCookie(), Path: v.base()}
	if caller := (sif.Caller{Role: v.PostForm.Get("role"), User: strings.TrimSpace(v.PostForm.Get("user"))}); caller.Role != "" {
		claims := map[string]string{}
		for field := range v.PostForm {
			if name, isClaim := strings.CutPrefix(field, "claim."); isClaim {
				claims[name] = strings.TrimSpace(v.PostForm.Get(field))
			}
		}
		caller.Claims = sif.NewClaims(claims)
		if err := v.d.CheckUser(v.Context(), v.d.Local(caller, Surface)); err != nil {
			return v.showRoleChoices(v.problems(err))
		}
		c.Value = url.Values{"role": {caller.Role}, "user": {caller.User}, "claim": caller.Claims.Pairs()}.Encode()
	}
	v.setCookie(c)
	return v.redirect(v.base())
}
