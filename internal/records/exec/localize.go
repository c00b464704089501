package exec

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/ontogate/ontogate/ontology"
	"github.com/ontogate/ontogate/sif"
	"github.com/ontogate/ontogate/source"
)

func conjuncts(cond source.Cond) []source.Cond {
	all := source.All(cond)
	if and, ok := all.(source.And); ok || all == nil {
		return and
	}
	return []source.Cond{all}
}

// impossible reports whether a condition plainly holds for no row.
func impossible(cond source.Cond) bool {
	return slices.ContainsFunc(conjuncts(cond), func(c source.Cond) bool {
		or, ok := c.(source.Or)
		return ok && len(or) == 0
	})
}

// maxProbeKeys is the most keys for which a semi-join starts from this side, and asks the other store about just those.
const maxProbeKeys = 1000

// A rewriter turns what a store cannot decide about the rows of an entity into lists of keys.
type rewriter struct {
	*Session
	conn   *conn
	entity *ontology.Entity
	// narrow is what every matching row meets and the store can decide.
	narrow source.Cond
}

// localize returns a condition that the store understands, and that holds for the same rows of e.
func (s *Session) localize(ctx context.Context, c *conn, e *ontology.Entity, cond source.Cond) (source.Cond, error) {
	w := rewriter{Session: s, conn: c, entity: e}
	var foreign []source.Cond
	for _, part := range conjuncts(cond) {
		if s.nativeCond(c, part) {
			w.narrow = source.All(w.narrow, part)
		} else {
			foreign = append(foreign, part)
		}
	}
	for _, part := range foreign {
		if impossible(w.narrow) {
			break
		}
		local, err := w.rewrite(ctx, part)
		if err != nil {
			return nil, err
		}
		w.narrow = source.All(w.narrow, local)
	}
	return w.narrow, nil
}

func (w rewriter) rewrite(ctx context.Context, cond source.Cond) (source.Cond, error) {
	if w.nativeCond(w.conn, cond) {
		return cond, nil
	}
	switch cond := cond.(type) {
	case source.And:
		parts, err := w.each(ctx, cond)
		return source.And(parts), err
	case source.Or:
		parts, err := w.each(ctx, cond)
		return source.Or(parts), err
	case source.Not:
		inner, err := w.rewrite(ctx, cond.Cond)
		return source.Not{Cond: inner}, err
	case source.Related:
		if !w.joins(w.conn, cond.Hop) || !isPlain(cond) {
			return w.related(ctx, cond.Hop)
		}
		inner, err := w.localize(ctx, w.conn, cond.Hop.Relation.To, cond.Hop.Where)
		return source.Related{Hop: source.Hop{Relation: cond.Hop.Relation, Where: inner}}, err
	}
	return w.rollup(ctx, cond)
}

func (w rewriter) each(ctx context.Context, conds []source.Cond) (_ []source.Cond, err error) {
	parts := make([]source.Cond, len(conds))
	for i, cond := range conds {
		if parts[i], err = w.rewrite(ctx, cond); err != nil {
			return nil, err
		}
	}
	return parts, nil
}

// values returns the distinct values of a property among the rows that match,
// unless there are more than most such rows.
func (s *Session) values(ctx context.Context, e *ontology.Entity, p *ontology.Property, where source.Cond, most int) ([]sif.Value, bool, error) {
	rows, err := s.Find(ctx, &source.Query{Entity: e, Where: where, Fields: []source.Field{{Property: p}}, Limit: most + 1})
	if e, ok := errors.AsType[*sif.Error](err); (ok && e.Code == sif.LimitExceeded) || len(rows) > most {
		return nil, false, nil
	}
	return Distinct(rows, 0), err == nil, err
}

// related starts from whichever side of a hop has few enough rows.
func (w rewriter) related(ctx context.Context, hop source.Hop) (source.Cond, error) {
	r := hop.Relation
	if r.On != nil {
		return w.relatedOn(ctx, hop)
	}
	fromHere := func(most int) ([]sif.Value, bool, error) {
		keys, ok, err := w.values(ctx, w.entity, r.Local, w.narrow, most)
		if !ok {
			return nil, false, err
		}
		return w.values(ctx, r.To, r.Remote, source.All(Among(source.Field{Property: r.Remote}, keys), hop.Where), w.Held)
	}
	var keys []sif.Value
	var ok bool
	var err error
	if w.narrow != nil {
		keys, ok, err = fromHere(min(maxProbeKeys, w.Held))
	}
	if !ok && err == nil {
		keys, ok, err = w.values(ctx, r.To, r.Remote, hop.Where, w.Held)
	}
	if !ok && err == nil {
		keys, ok, err = fromHere(w.Held)
	}
	if !ok && err == nil {
		err = w.tooMany(w.entity)
	}
	return Among(source.Field{Property: r.Local}, keys), err
}

// relatedOn lists the rows that a hop over several properties may reach, each as an alternative.
func (w rewriter) relatedOn(ctx context.Context, hop source.Hop) (source.Cond, error) {
	r := hop.Relation
	is := func(p *ontology.Property, v sif.Value) source.Cond {
		return source.Compare{Field: source.Field{Property: p}, Op: sif.Eq, Value: v}
	}
	q := source.Query{Entity: r.To, Where: hop.Where, Limit: maxProbeKeys + 1}
	for _, c := range r.Inverse.Where {
		q.Where = source.All(q.Where, is(c.Property, c.Value))
	}
	for _, pair := range r.On {
		q.Fields = append(q.Fields, source.Field{Property: pair.Remote})
	}
	rows, err := w.Find(ctx, &q)
	if len(rows) > maxProbeKeys {
		return nil, errNeedsJoin(r)
	}
	alternatives := source.Or{}
	for _, row := range rows {
		if slices.Contains(row, nil) {
			continue
		}
		var all source.And
		for i, pair := range r.On {
			all = append(all, is(pair.Local, row[i]))
		}
		alternatives = append(alternatives, all)
	}
	cond := source.Cond(alternatives)
	for _, c := range r.Where {
		cond = source.All(cond, is(c.Property, c.Value))
	}
	return cond, err
}

// errNeedsJoin is for a relation over several properties, where its store cannot follow it: while the session has pending rows,
// or if a condition at its far end leads into another store.
func errNeedsJoin(r *ontology.Relation) error {
	return &sif.Error{Code: sif.Unsupported, Hint: "Find the rows of " + r.To.Name + " by themselves.", Message: "the store cannot follow " + r.Name + " here"}
}

// rollup works out a rollup for the rows that may match, and keeps those that meet a condition on it.
func (w rewriter) rollup(ctx context.Context, cond source.Cond) (source.Cond, error) {
	f, known := fieldOf(cond)
	if !known || f.Rollup == nil {
		return nil, fmt.Errorf("unknown condition %T", cond)
	}
	key := f.Rollup.Over.Relation.Local
	keys, ok, err := w.values(ctx, w.entity, key, w.narrow, w.Held)
	if err != nil {
		return nil, err
	} else if !ok {
		return nil, w.tooMany(w.entity)
	}
	values, err := w.rollups(ctx, f, keys)
	if err != nil {
		return nil, err
	}
	holds, err := w.Matcher(ctx, cond)
	keys = slices.DeleteFunc(keys, func(key sif.Value) bool { return !holds(source.Row{f.Property.Name: values[key]}) })
	return Among(source.Field{Property: key}, keys), err
}
