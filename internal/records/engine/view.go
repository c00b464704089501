package engine

import (
	"fmt"
	"slices"
	"time"

	"github.com/ontogate/ontogate/internal/base/fault"
	"github.com/ontogate/ontogate/internal/base/nearest"
	"github.com/ontogate/ontogate/internal/domain"
	"github.com/ontogate/ontogate/internal/domain/access"
	"github.com/ontogate/ontogate/ontology"
	"github.com/ontogate/ontogate/sif"
	"github.com/ontogate/ontogate/source"
)

// Rights say whose rules a batch is held to. The zero value is the strictest.
type Rights string

const (
	// CallerRights are those of the caller's role, less what the authorizers take away.
	CallerRights Rights = ""
	// AuthorRights are for the intents in the domain's own files: actions and guards. They reach
	// every row and write what is readOnly. Lifecycles, checks and approval rules still apply.
	AuthorRights Rights = "author"
	// undoRights are the author's, but no action runs.
	undoRights Rights = "undo"
	// seedRights are for seeds and replays, which state how things are, and so skip those too.
	seedRights Rights = "seed"
)

// A view is a domain as one batch may use it: the names that its role has, and the rows that it can reach.
type view struct {
	engine *Engine
	rights Rights
	role   *access.Role
	caller sif.Caller
	now    time.Time

	// identity is the caller's user id as a value of the role's By, if the role has an identity.
	identity     sif.Value
	restrictions access.Restrictions
	// grantFilters caches the conditions of the role's entries; authorizerFilters has those of the restrictions, by concrete type.
	grantFilters      map[*access.Entry]source.Cond
	authorizerFilters map[*ontology.Entity]source.Cond
}

// callerView returns the view of a caller's role. [view.restrict] adds what the authorizers say.
func (e *Engine) callerView(vis *access.Visibility) (*view, error) {
	role, err := vis.Role()
	if err != nil {
		return nil, err
	}
	v := &view{engine: e, rights: CallerRights, role: role, caller: vis.Caller, now: e.now()}
	if role.Identity == nil {
		return v, nil
	}
	if v.identity, err = role.By.Parse(vis.User); err != nil {
		return nil, fault.New(fault.Forbidden, "", "the user %q cannot be the %s of any %s", nearest.Clip(vis.User), role.By.Name, role.Identity.Name)
	}
	return v, nil
}

// authorView returns the view of the domain's own intents, which see the caller only as ${caller}.
func (e *Engine) authorView(caller sif.Caller, now time.Time) *view {
	return &view{engine: e, rights: AuthorRights, role: e.author, caller: caller, now: now}
}

func (e *Engine) seedView() *view {
	return &view{engine: e, rights: seedRights, role: e.author, now: e.now()}
}

// skipsRules reports whether lifecycles, guards, checks, actions and approval rules are off.
func (v *view) skipsRules() bool { return v.rights == seedRights }

// restrict narrows the view as the authorizers have ruled.
func (v *view) restrict(r access.Restrictions) error {
	v.restrictions = r
	if len(r.Filters) > 0 {
		v.authorizerFilters = map[*ontology.Entity]source.Cond{}
	}
	for _, f := range r.Filters {
		cond, err := v.compileFilters(f.Entity, f.Filters, nil)
		if err != nil {
			return v.engine.policy.UnusableRuling(err)
		}
		for _, t := range f.Entity.Concrete() {
			v.authorizerFilters[t] = source.All(v.authorizerFilters[t], cond)
		}
	}
	return nil
}

// can reports whether the verb may be used on rows of exactly the type e.
func (v *view) can(e *ontology.Entity, verb sif.Verb) bool {
	return v.role.Can(e, verb) && !v.restrictions.Denies(e, verb)
}

// reads reports whether the stored value of a property may be shown, in a result or a message.
func (v *view) reads(e *ontology.Entity, p *ontology.Property) bool {
	return v.role.Reads(e, p) && !v.restrictions.Denies(e, sif.Find)
}

// identityTable returns the rows that the caller's user id names, in or out of its scope.
func (v *view) identityTable() (*table, source.Cond) {
	users := v.engine.authorView(v.caller, v.now).table(v.role.Identity, anyVerb)
	return users, source.Compare{Field: source.Field{Property: v.role.By}, Op: sif.Eq, Value: v.identity}
}

// identityMayRepeat reports whether several rows could have the caller's user id. Only a key, or
// a unique index that ontogate has created itself, rules that out.
func (v *view) identityMayRepeat() bool {
	e := v.role.Identity
	if e == nil {
		return false
	}
	justBy := func(set []*ontology.Property) bool { return len(set) == 1 && set[0] == v.role.By }
	home := v.engine.domain.Home(e)
	return !justBy(e.Key) && (!home.Managed || home.URL == domain.Graph || !slices.ContainsFunc(e.Root().Unique, justBy))
}

// checkIdentity refuses a caller whose user id names several rows: its scope would be that of them all.
func (t *Tx) checkIdentity(v *view) error {
	if !v.identityMayRepeat() {
		return nil
	}
	users, isCaller := v.identityTable()
	rows, err := t.query(users, source.Query{Where: isCaller, Fields: []source.Field{{Property: v.role.By}}, Limit: 2})
	if err != nil || len(rows) < 2 {
		return err
	}
	hint := fmt.Sprintf("An administrator must give each %s a %s of its own.", v.role.Identity.Name, v.role.By.Name)
	return fault.New(fault.Forbidden, hint, "several rows of %s have the caller's %s, so it is not known who the caller is", v.role.Identity.Name, v.role.By.Name)
}
