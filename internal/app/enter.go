package app

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/ontogate/ontogate/internal/base/doc"
	"github.com/ontogate/ontogate/internal/base/fault"
	"github.com/ontogate/ontogate/internal/base/limit"
	"github.com/ontogate/ontogate/internal/domain"
	"github.com/ontogate/ontogate/internal/domain/access"
	"github.com/ontogate/ontogate/internal/state/auth"
)

// Enter returns a domain, and the principal that a credential is there.
// Unless there is an error, the caller must call [Domain.Release].
func (w *Workspace) Enter(c auth.Credential, name, surface string) (*Domain, access.Principal, error) {
	c, err := w.Auth.In(c, name, w.Names)
	if err != nil {
		return nil, access.Principal{}, err
	}
	d, err := w.Acquire(name)
	if isBroken(err) && c.Admin {
		err = fault.New(fault.Unavailable, "", "%v", err)
	}
	if err != nil {
		return nil, access.Principal{}, err
	}
	who, err := principalOf(d.Domain, c, surface)
	if err != nil {
		d.Release()
		return nil, access.Principal{}, err
	}
	return d, who, nil
}

// Admit waits until a remote caller's request may start, by that caller's rate and share. It returns the
// context for the request, with which [limit.Leave] must be called unless there is an error.
func (d *Domain) Admit(ctx context.Context, who access.Principal) (context.Context, error) {
	return d.Workspace.admission.Enter(ctx, limit.Caller{Domain: d.ID, User: who.User, Role: who.Role, Claims: who.Claims.Key()})
}

// principalOf returns who a credential is in a domain, given what [auth.Authenticator.In] has made of it.
func principalOf(d *domain.Domain, c auth.Credential, surface string) (access.Principal, error) {
	who := c.Principal
	who.Surface = surface
	switch {
	case c.Domain != auth.AnyDomain && c.Domain != d.ID:
		return access.Principal{}, auth.ErrOtherDomain
	case c.Local:
		return localPrincipal(d, who.Caller, surface), nil
	}
	if c.IsJWT() {
		who.Claims = c.Stated.Only(d.Exprs.Claims())
	}
	var roles []string
	for _, name := range slices.Concat([]string{who.Role}, c.Roles) {
		if role := d.Role(name); role != nil && !slices.Contains(roles, role.Name) {
			roles = append(roles, role.Name)
		}
	}
	switch len(roles) {
	case 0:
		return access.Principal{}, fault.New(fault.Forbidden, "", "the credential names no role of the domain %s", d.ID)
	case 1:
		who.Role = roles[0]
		return who, nil
	}
	// Issuers promise no order, so taking the first would let the role change from one JWT to the next.
	slices.Sort(roles)
	return access.Principal{}, fault.New(fault.Forbidden, "List them in auth.oidc.mapping, whose order says which one wins.",
		"the JWT names several roles of the domain %s: %s", d.ID, strings.Join(roles, ", "))
}

// MetricsDomain returns the domain whose metrics a credential may read, or [auth.AnyDomain].
func (w *Workspace) MetricsDomain(c auth.Credential) (string, error) {
	if !c.IsJWT() && c.Admin {
		return c.Domain, nil
	}
	names, err := w.Names()
	if err != nil {
		return "", err
	}
	administered := slices.DeleteFunc(names, func(name string) bool {
		there, err := w.Auth.In(c, name, w.Names)
		return err != nil || !there.Admin
	})
	if len(administered) != 1 {
		return "", fault.New(fault.Forbidden, "That takes the setting metrics.token, or a token that was created with --admin.", "this credential cannot read the metrics")
	}
	return administered[0], nil
}

// A Listing is a domain among others.
type Listing struct {
	ID          string `json:"id"`
	Name        string `json:"name,omitempty"`
	Description string `json:"description,omitempty"`
	// Served is false if no version of it could be loaded.
	Served bool `json:"served"`
	// Problems says to an administrator why its files, as they are now, cannot be loaded.
	Problems doc.Problems `json:"problems,omitempty"`
}

// List returns the domains that a credential holds for.
func (w *Workspace) List(c auth.Credential) ([]Listing, error) {
	statuses, err := w.Statuses()
	list := []Listing{}
	for _, s := range statuses {
		c, refusal := w.Auth.In(c, s.ID, w.Names)
		if refusal != nil {
			continue
		}
		l := Listing{ID: s.ID, Served: s.Served != nil}
		if c.Admin {
			l.Problems = ProblemsOf(s.ID, s.Err)
		}
		if l.Served {
			if _, err := principalOf(s.Served, c, ""); err != nil {
				continue
			}
			l.Name = s.Served.Name
			l.Description = s.Served.Description
		}
		if l.Served || c.Admin {
			list = append(list, l)
		}
	}
	return list, err
}

// ProblemsOf returns what an error of loading a domain lists.
func ProblemsOf(id string, err error) doc.Problems {
	problems, ok := errors.AsType[doc.Problems](err)
	if !ok && err != nil {
		problems.Add(doc.Position{File: DomainsDir + "/" + id}, "", "%v", err)
	}
	return problems
}
