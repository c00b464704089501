package access

import (
	"context"
	"log/slog"
	"strings"

	"github.com/ontogate/ontogate/internal/base/fault"
	"github.com/ontogate/ontogate/internal/base/nearest"
	"github.com/ontogate/ontogate/ontology"
	"github.com/ontogate/ontogate/sif"
)

// An Authorizer rules on what a request would use. An error counts as a denial.
type Authorizer func(context.Context, sif.Plan) (sif.Ruling, error)

// A Policy is the access rules of one version of a domain: its roles, and the
// authorizers that may narrow them. It is immutable.
type Policy struct {
	Domain      string
	Ontology    *ontology.Ontology
	Roles       []*Role
	Authorizers []Authorizer
	// MemoryEntities are the entities whose rows are part of the memory, with their subtypes.
	MemoryEntities []*ontology.Entity
	Log            *slog.Logger
}

// For returns what a principal may see, for one request.
func (p *Policy) For(who Principal) *Visibility {
	role, err := p.roleOf(who.Caller)
	return &Visibility{Principal: who, policy: p, role: role, roleErr: err}
}

func (p *Policy) roleOf(caller sif.Caller) (*Role, error) {
	if caller.Role == "" {
		return nil, fault.New(fault.Forbidden, "Name one of: "+nearest.List(nearest.Names(p.Roles))+".", "the caller has no role, and the domain no defaultRole")
	}
	for _, role := range p.Roles {
		if !strings.EqualFold(role.Name, caller.Role) {
			continue
		}
		if role.Identity != nil && caller.User == "" {
			hint := "Connect with the " + role.By.Name + " of one " + role.Identity.Name + " as the user."
			return nil, fault.New(fault.Forbidden, hint, "the role %s acts for a user, and the caller has none", role.Name)
		}
		if err := role.checkClaims(caller.Claims); err != nil {
			return nil, err
		}
		return role, nil
	}
	return nil, fault.New(fault.Forbidden, nearest.Hint(caller.Role, nearest.Names(p.Roles)), "there is no role %q", nearest.Clip(caller.Role))
}
