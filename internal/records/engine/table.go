package engine

import (
	"slices"

	"github.com/ontogate/ontogate/internal/domain/access"
	"github.com/ontogate/ontogate/internal/domain/expr"
	"github.com/ontogate/ontogate/ontology"
	"github.com/ontogate/ontogate/sif"
	"github.com/ontogate/ontogate/source"
)

// anyVerb asks for the rows that exist for the role, whatever it may do with them.
const anyVerb sif.Verb = ""

// noRows is the condition that no row meets.
var noRows = source.Or{}

// A table is the rows of an entity that one view can reach with one verb. It is the
// only way to name rows: a plan gets its tables from [planner.table], and a transaction's
// own reads take one too, so a query without row-level security cannot be written by accident.
type table struct {
	// Or makes a table a [source.Cond], which stands for its scope in a plan until [binder] replaces it.
	source.Or
	view   *view
	entity *ontology.Entity
	verb   sif.Verb
	// findable leaves out the subtypes that the view can write but not find.
	findable bool
	// only, unless it is nil, leaves the rows of those entries that it admits, where the role has several.
	only func(*access.Entry) bool
	// withDeleted keeps the rows that a soft delete has marked.
	withDeleted bool
	// planner is the one that made it, if it is a node of a plan.
	planner *planner
}

func (v *view) table(e *ontology.Entity, verb sif.Verb) *table {
	return &table{view: v, entity: e, verb: verb}
}

// scope returns the condition that selects the table's rows among those of its entity's family, or nil for all.
func (tb *table) scope() source.Cond {
	if tb.withDeleted {
		return tb.permitted()
	}
	return source.All(tb.permitted(), notDeleted(tb.entity))
}

func (tb *table) permitted() source.Cond {
	e := tb.entity
	if e.Link != nil {
		return nil // a pair is only ever reached through its ends
	}
	if len(e.Subtypes) == 0 {
		return source.All(ofTypes(e, []*ontology.Entity{e}), tb.rowFilter(e))
	}
	var unfiltered []*ontology.Entity
	var alternatives source.Or
	for _, t := range e.Concrete() {
		switch filter := tb.rowFilter(t); {
		case filter == nil:
			unfiltered = append(unfiltered, t)
		case !matchesNothing(filter):
			alternatives = append(alternatives, source.All(ofTypes(e, []*ontology.Entity{t}), filter))
		}
	}
	if len(alternatives) == 0 {
		return ofTypes(e, unfiltered)
	}
	if len(unfiltered) > 0 {
		alternatives = append(alternatives, ofTypes(e, unfiltered))
	}
	return alternatives
}

// filtered reports whether the scope leaves out any row of the table's entity.
func (tb *table) filtered() bool {
	return slices.ContainsFunc(tb.entity.Concrete(), func(t *ontology.Entity) bool { return tb.rowFilter(t) != nil })
}

// rowFilter returns the condition on the rows of exactly the type t, or nil if all are in the table.
// A row that the caller can find but not write stays in, so that the write is refused with the reason.
func (tb *table) rowFilter(t *ontology.Entity) source.Cond {
	v := tb.view
	grant := v.role.Grant(t)
	switch {
	case grant == nil, v.restrictions.Denies(t, sif.Find), v.restrictions.Denies(t, tb.verb):
		return noRows
	case tb.verb != anyVerb && tb.verb != sif.Call && !v.role.Can(t, sif.Find) && (tb.findable || !v.role.Can(t, tb.verb)):
		return noRows
	}
	filter := source.All(v.entriesFilter(t, grant.Reach(tb.verb)), v.authorizerFilters[t])
	if tb.only == nil || len(grant.Entries) == 1 {
		return filter
	}
	admitted := slices.DeleteFunc(slices.Clone(grant.Entries), func(e *access.Entry) bool { return !tb.only(e) })
	return source.All(filter, v.entriesFilter(t, admitted))
}

// entriesFilter returns the condition that a row of exactly the type t is in one of some entries, or nil if each is.
func (v *view) entriesFilter(t *ontology.Entity, entries access.Entries) source.Cond {
	switch {
	case !entries.Confined():
		return nil
	case len(entries) == 1:
		return v.entryFilter(t, entries[0])
	}
	alternatives := make(source.Or, len(entries))
	for i, entry := range entries {
		alternatives[i] = v.entryFilter(t, entry)
		if alternatives[i] == nil { // a where that always holds
			return nil
		}
	}
	return alternatives
}

// entryFilter returns the condition that an entry's scope and where amount to. A where that cannot be evaluated admits no rows.
func (v *view) entryFilter(t *ontology.Entity, entry *access.Entry) source.Cond {
	if cond, known := v.grantFilters[entry]; known {
		return cond
	}
	where, err := v.compileFilters(t, entry.Where, v.engine.evaluator(v.engine.domain.Exprs.Over(nil), &expr.Vars{Caller: v.caller, Now: v.now}, nil))
	if err != nil {
		v.engine.opts.Log.Error("a role's where cannot be evaluated, so it admits no rows", "role", v.role.Name, "entity", t.Name, "error", err)
		where = noRows
	}
	if v.grantFilters == nil {
		v.grantFilters = map[*access.Entry]source.Cond{}
	}
	v.grantFilters[entry] = source.All(v.ownerFilter(entry), where)
	return v.grantFilters[entry]
}

// compileFilters plans filters that the author or an authorizer gave. They may name what is hidden from the caller.
func (v *view) compileFilters(e *ontology.Entity, filters sif.Filters, expand expander) (source.Cond, error) {
	if len(filters) == 0 {
		return nil, nil
	}
	p := v.engine.authorView(v.caller, v.now).planner()
	p.expand = expand
	p.exact = true
	cond := p.rows(e).filters(filters, "where").Cond
	if len(p.errs) > 0 {
		return nil, p.errs
	}
	b := p.binder()
	cond = b.cond(cond, nil)
	return cond, b.err
}

// ownerFilter returns the condition that one of an entry's scopes leads to the caller's identity, or nil if it has none.
func (v *view) ownerFilter(entry *access.Entry) source.Cond {
	var alternatives source.Or
	for _, scope := range entry.Scopes {
		alternatives = append(alternatives, v.leadsToCaller(scope))
	}
	switch len(alternatives) {
	case 0:
		return nil
	case 1:
		return alternatives[0]
	}
	return alternatives
}

func (v *view) leadsToCaller(scope []*ontology.Relation) source.Cond {
	path := scope
	by := v.role.By
	cond := ofTypes(v.role.Identity, v.role.Identity.Concrete())
	if len(path) > 0 {
		// If the last relation stores the user id as its foreign key, that saves a join. Under a collation it may be spelt otherwise.
		last := path[len(path)-1]
		if last.Stored() && !by.Collated() && last.To.SoftDelete == nil && last.Remote == by && last.To.Is(v.role.Identity) {
			path = path[:len(path)-1]
			by = last.Local
			cond = nil
		}
	}
	cond = source.All(source.Compare{Field: source.Field{Property: by}, Op: sif.Eq, Value: v.identity}, cond)
	for i, r := range slices.Backward(path) {
		if i < len(scope)-1 && !r.Stored() {
			cond = source.All(ofTypes(r.To, r.To.Concrete()), cond)
		}
		cond = related(r, source.All(cond, notDeleted(r.To)))
	}
	return cond
}
