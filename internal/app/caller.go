package app

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/ontogate/ontogate/internal/base/fault"
	"github.com/ontogate/ontogate/internal/base/nearest"
	"github.com/ontogate/ontogate/internal/domain"
	"github.com/ontogate/ontogate/internal/domain/access"
	"github.com/ontogate/ontogate/internal/state"
	"github.com/ontogate/ontogate/internal/state/audit"
	"github.com/ontogate/ontogate/internal/state/auth"
	"github.com/ontogate/ontogate/sif"
)

// CLI is the surface of the command line.
const CLI = access.CLI

// Local returns the principal of a caller who can write the workspace, and so is its administrator and a reviewer.
// Without a role it has the default one. A role that does not exist is refused where it is used.
func (d *Domain) Local(caller sif.Caller, surface string) access.Principal {
	return localPrincipal(d.Domain, caller, surface)
}

func localPrincipal(d *domain.Domain, caller sif.Caller, surface string) access.Principal {
	if role, err := LocalRole(d, caller.Role); err == nil {
		caller.Role = role.Name
	}
	return access.Principal{Caller: caller, Reviewer: true, Admin: true, Surface: surface}
}

// LocalRole returns the role of that name or, for none, the default one.
func LocalRole(d *domain.Domain, name string) (*access.Role, error) {
	role := d.DefaultRole
	if name != "" {
		role = d.Role(name)
	}
	if role != nil {
		return role, nil
	}
	var names []string
	for _, r := range d.Roles {
		names = append(names, r.Name)
	}
	if name == "" {
		return nil, fault.New(fault.Forbidden, "Name one of "+nearest.List(names)+".", "the domain %s has no defaultRole", d.ID)
	}
	return nil, fault.New(fault.Forbidden, nearest.Hint(name, names), "the domain %s has no role %q", d.ID, nearest.Clip(name))
}

// RoleOf returns the role that a principal acts in.
func (d *Domain) RoleOf(who access.Principal) (*access.Role, error) { return d.policy.For(who).Role() }

// CheckUser returns an error if a role names its users by an entity, and that has no row for a local caller.
// It looks in a role that can, since the caller's own may not find that entity. If there is none, any user passes.
func (d *Domain) CheckUser(ctx context.Context, who access.Principal) error {
	role, err := d.RoleOf(who)
	if err != nil || role.Identity == nil {
		return err
	}
	if i := slices.IndexFunc(d.Roles, func(r *access.Role) bool { return r.Identity == nil && r.Claims == nil && r.ReadsAll(role.Identity) }); i >= 0 {
		who.Role = d.Roles[i].Name
	} else if !role.Reads(role.Identity, role.By) {
		return nil
	}
	count := sif.Op{Op: sif.Find, Entity: role.Identity.Name, Filters: sif.Filters{role.By.Name: sif.Is(who.User)}, Aggregate: &sif.Aggregate{Fn: sif.Count}}
	r := d.Submit(ctx, who, Submission{Batch: sif.Batch{Operations: []sif.Op{count}}, ReadOnly: true})
	if r.Status != sif.OK {
		return fault.FromResponse(r)
	} else if sif.Format(r.Results[0].Value) == "0" {
		return fault.New(fault.NotFound, "Check its spelling.", "no %s has the %s %q", role.Identity.Name, role.By.Name, nearest.Clip(who.User))
	}
	return nil
}

// CreateToken stores a token for the domain that lasts so long, or for ever if that is zero, and returns its secret.
func (d *Domain) CreateToken(ctx context.Context, who access.Principal, t *auth.Token, lasts time.Duration) (secret string, err error) {
	if err := who.MayAdminister("create tokens"); err != nil {
		return "", err
	}
	if err := d.Workspace.durable("Use another state store, or `serve --no-auth`.", "the token would end with this command"); err != nil {
		return "", err
	}
	role, err := LocalRole(d.Domain, t.Role)
	if err == nil {
		t.Role = role.Name
		_, err = d.RoleOf(access.Principal{Caller: t.Caller})
	}
	if err != nil {
		return "", err
	}
	w := d.Workspace
	t.Domain = d.ID
	t.Created = w.Now().UTC().Truncate(time.Millisecond)
	if lasts != 0 {
		t.Expires = t.Created.Add(lasts)
	}
	err = w.DB.Write(ctx, d.ID, func(tx *state.Tx) (err error) {
		if secret, err = auth.Create(ctx, tx, t); err != nil {
			return err
		}
		return w.logToken(ctx, tx, who, *t, "created")
	})
	return secret, err
}

// Tokens lists the tokens of a domain, or of every domain if the name is empty. It is for local callers.
func (w *Workspace) Tokens(ctx context.Context, name string) (_ []auth.Token, err error) {
	if name != "" {
		if name, err = w.Name(name); err != nil {
			return nil, err
		}
	}
	return auth.List(ctx, w.DB, name)
}

// RevokeToken ends a token, at once and in every process.
func (w *Workspace) RevokeToken(ctx context.Context, who access.Principal, id string) (auth.Token, error) {
	if err := who.MayAdminister("revoke tokens"); err != nil {
		return auth.Token{}, err
	}
	t, err := auth.ByID(ctx, w.DB, id)
	if err != nil || !t.Revoked.IsZero() {
		return t, err
	}
	t.Revoked = w.Now().UTC().Truncate(time.Millisecond)
	err = w.DB.Write(ctx, t.Domain, func(tx *state.Tx) error {
		return errors.Join(auth.Revoke(ctx, tx, t.ID, t.Revoked), w.logToken(ctx, tx, who, t, "revoked"))
	})
	if err == nil && t.Domain == auth.AnyDomain {
		err = w.logInEveryDomain(ctx, who, t, "revoked")
	}
	return t, err
}

func (w *Workspace) logToken(ctx context.Context, tx *state.Tx, who access.Principal, t auth.Token, status string) error {
	entry := audit.New(audit.Token, status, who, w.Now())
	entry.Comment = fmt.Sprintf("token %s: user %q, role %s, reviewer %t, admin %t", t.ID, t.User, t.Role, t.Reviewer, t.Admin)
	if !t.Claims.IsZero() {
		entry.Comment += ", claims " + t.Claims.Key()
	}
	return audit.Append(ctx, tx, t.Domain, entry)
}

// SeesNativeQueries reports whether a caller may see the queries that a store was sent for its finds.
func (d *Domain) SeesNativeQueries(who access.Principal) bool {
	return d.policy.For(who).SeesNativeQueries()
}
