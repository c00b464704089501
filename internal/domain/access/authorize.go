package access

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/ontogate/ontogate/internal/base/fault"
	"github.com/ontogate/ontogate/ontology"
	"github.com/ontogate/ontogate/sif"
)

// Restrictions are what the authorizers take away from a role for one request. The zero value takes nothing.
type Restrictions struct {
	// Filters are conditions that the rows of an entity and of its subtypes must also meet.
	Filters []EntityFilters
	denied  []entityVerb
}

// EntityFilters are an authorizer's `where` for one entity.
type EntityFilters struct {
	Entity  *ontology.Entity
	Filters sif.Filters
}

type entityVerb struct {
	entity string
	verb   sif.Verb
}

// Denies reports whether the verb was denied on the rows of exactly that type, which the request reaches through a supertype.
func (r Restrictions) Denies(e *ontology.Entity, verb sif.Verb) bool {
	return slices.Contains(r.denied, entityVerb{e.Name, verb})
}

// Narrows reports whether they take anything away from the rows of exactly the type e.
func (r Restrictions) Narrows(e *ontology.Entity) bool {
	return slices.ContainsFunc(r.Filters, func(f EntityFilters) bool { return e.Is(f.Entity) }) ||
		slices.ContainsFunc(r.denied, func(d entityVerb) bool { return d.entity == e.Name })
}

// HasAuthorizer reports whether [Visibility.Authorize] has anyone to ask.
func (v *Visibility) HasAuthorizer() bool { return len(v.policy.Authorizers) > 0 }

// Authorize asks every authorizer about some uses. If one denies them, the error is a [fault.Forbidden].
//
// A use of an entity is also a use of each of its subtypes. A subtype that is denied
// does not stop the request: its rows are left out, as rows outside a scope are.
func (v *Visibility) Authorize(ctx context.Context, named []sif.Use) (Restrictions, error) {
	if v.roleErr != nil || !v.HasAuthorizer() {
		return Restrictions{}, v.roleErr
	}
	inherited := v.subtypeUses(named)
	filters, err := v.ask(ctx, slices.Concat(named, inherited))
	if len(inherited) == 0 || !errors.Is(err, fault.Forbidden) {
		return Restrictions{Filters: filters}, err
	}

	// The denial may be about a subtype only. Those are added one at a time, so that
	// what runs in the end is a set of uses that the authorizers have allowed together.
	var r Restrictions
	if r.Filters, err = v.ask(ctx, named); err != nil {
		return Restrictions{}, err
	}
	allowed := slices.Clone(named)
	for _, use := range inherited {
		filters, err := v.ask(ctx, append(slices.Clip(allowed), use))
		switch {
		case errors.Is(err, fault.Forbidden):
			r.denied = append(r.denied, entityVerb{use.Entity, use.Op})
		case err != nil:
			return Restrictions{}, err
		default:
			allowed = append(allowed, use)
			r.Filters = filters
		}
	}
	return r, nil
}

// subtypeUses repeats each use for the concrete subtypes of its entity that the role has. A create is of one type only.
func (v *Visibility) subtypeUses(named []sif.Use) (inherited []sif.Use) {
	for _, use := range named {
		if use.Op == sif.Call {
			continue
		}
		e := v.policy.Ontology.Entity(use.Entity)
		for _, subtype := range e.Concrete() {
			if subtype == e || use.Op == sif.Create || v.role.Grant(subtype) == nil {
				continue
			}
			repeated := use
			repeated.Entity = subtype.Name
			repeated.Fields = slices.DeleteFunc(slices.Clone(use.Fields), func(name string) bool { return subtype.Property(name) == nil })
			same := func(other sif.Use) bool { return reflect.DeepEqual(other, repeated) }
			if !slices.ContainsFunc(named, same) && !slices.ContainsFunc(inherited, same) {
				inherited = append(inherited, repeated)
			}
		}
	}
	return inherited
}

// ask puts one question to each authorizer, and returns their filters if all of them allow it.
func (v *Visibility) ask(ctx context.Context, uses []sif.Use) (filters []EntityFilters, _ error) {
	for _, authorizer := range v.policy.Authorizers {
		ruling, err := authorizer(ctx, sif.Plan{Domain: v.policy.Domain, Caller: v.Caller, Uses: uses})
		if err != nil {
			return nil, v.policy.UnusableRuling(err)
		}
		if !ruling.Allow {
			return nil, fault.New(fault.Forbidden, "", "%s", cmp.Or(ruling.Message, "the policy does not allow this batch"))
		}
		for name, where := range ruling.Where {
			e := v.policy.Ontology.Entity(name)
			if e == nil {
				return nil, v.policy.UnusableRuling(fmt.Errorf("it confines %q, which is no entity", name))
			}
			if len(where) > 0 {
				filters = append(filters, EntityFilters{e, where})
			}
		}
	}
	return filters, nil
}

// UnusableRuling logs why an authorizer's answer cannot be used, and returns the error that stops the request.
// The cause is kept from the caller, as it may name hosts and hidden properties.
func (p *Policy) UnusableRuling(cause error) error {
	p.Log.Warn("an authorizer gave no usable answer", "domain", p.Domain, "error", cause)
	return fault.New(fault.Unavailable, "Try again later.", "the authorizer gave no usable answer, so nothing was done")
}
