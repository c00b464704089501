package adopt

import (
	"context"
	"slices"
	"strings"

	"github.com/ontogate/ontogate/internal/adapter/sql"
	"github.com/ontogate/ontogate/internal/base/nearest"
	"github.com/ontogate/ontogate/ontology"
)

// infer finds the keys and relations that the schema does not declare. Names propose them, and the rows decide.
func (a *adopter) infer(ctx context.Context) {
	a.assignStems()
	for _, e := range a.entities {
		a.inferKey(ctx, e, a.keyCandidates(e))
		for _, m := range e.members {
			if (e.isSoleKey(m) || m.unique) && canIdentify(m) && !e.table.View {
				a.targets = append(a.targets, candidate{target: e, key: m})
			}
		}
	}
	// Keys go first, since an entity whose key is a relation cannot be a target.
	for _, keys := range []bool{true, false} {
		for _, e := range a.entities {
			for _, m := range e.members {
				if e.isSoleKey(m) == keys && a.mayRefer(e, m) && a.inferRelation(ctx, e, m) {
					a.doubt(e, m, "")
				}
			}
		}
	}
	for _, e := range a.entities {
		ends := slices.DeleteFunc(slices.Clone(e.members), func(m *member) bool { return m.target == nil })
		if len(ends) > 1 && len(ends) == len(e.table.Columns) && slices.ContainsFunc(ends, func(m *member) bool { return m.inferred }) {
			a.inferKey(ctx, e, [][]*member{ends})
		}
	}
}

// doubt lists a column that is named like a relation, unless an earlier run has.
func (a *adopter) doubt(e *entity, m *member, detail string) {
	if a.isNew(e, m) {
		a.unconfirmed = append(a.unconfirmed, displayName(e.table)+"."+m.Name+detail)
	}
}

// reference returns the guess that a member holds the values of another entity's key.
func (e *entity) reference(m *member, to *entity, key *member) sql.Reference {
	return sql.Reference{From: e.table, Columns: []*sql.Column{m.Column}, To: to.table, Key: []*sql.Column{key.Column}}
}

func (e *entity) isSoleKey(m *member) bool { return len(e.key) == 1 && e.key[0] == m }

// inferKey gives a table without a key the first candidate that tells its rows apart. It stays read-only.
func (a *adopter) inferKey(ctx context.Context, e *entity, candidates [][]*member) {
	for _, members := range candidates {
		if e.key != nil || e.table.View || e.table.Key != nil {
			return
		}
		var columns []*sql.Column
		for _, m := range members {
			columns = append(columns, m.Column)
		}
		a.probe(ctx, e.table, func(ctx context.Context) (err error) {
			e.inferredKey, err = a.store.Identifies(ctx, e.table, columns)
			return err
		})
		if e.inferredKey {
			e.key = members
		}
	}
}

func canIdentify(m *member) bool {
	return m.Type == ontology.Integer || m.Type == ontology.UUID || m.Type.Textual() || (m.Type == ontology.Decimal && (m.Scale == 0 || m.AnyScale))
}

// mayRefer reports whether a column is free to become an inferred relation.
func (a *adopter) mayRefer(e *entity, m *member) bool {
	declared := slices.ContainsFunc(e.table.Foreign, func(f *sql.ForeignKey) bool { return containsFold(f.Columns, m.Name) })
	if m.target != nil || declared || !canIdentify(m) || m.Serial || m.Values != nil || a.earlier.keepsPlain(e.table, m.Column) {
		return false
	}
	isTarget := func(other *entity) bool {
		return slices.ContainsFunc(other.members, func(referrer *member) bool { return referrer.by == m || (referrer.target == e && e.isSoleKey(m)) })
	}
	if (m.unique || e.isSoleKey(m)) && slices.ContainsFunc(a.entities, isTarget) {
		return false
	}
	return !e.isSoleKey(m) || (!a.ownsName(e, m) && !a.referenced(e))
}

// inferRelation makes a relation of a column if the rows confirm exactly one of its best candidates.
// It reports whether there were candidates in vain.
func (a *adopter) inferRelation(ctx context.Context, e *entity, m *member) (unconfirmed bool) {
	candidates := a.candidates(e, m)
	var confirmed []candidate
	for _, c := range candidates {
		var values, found int
		a.probe(ctx, e.table, func(ctx context.Context) (err error) {
			values, found, err = a.store.Overlap(ctx, e.reference(m, c.target, c.key))
			return err
		})
		if found > 0 && 100*found >= c.neededPercent(m)*values {
			confirmed = append(confirmed, c)
		}
	}
	if len(confirmed) != 1 {
		return len(candidates) > 0 && candidates[0].evidence >= qualifiedName
	}
	m.target = confirmed[0].target
	if !m.target.isSoleKey(confirmed[0].key) {
		m.by = confirmed[0].key
	}
	m.inferred = true
	m.onDelete = ontology.Restrict
	m.namedAsKey = confirmed[0].namedAsKey
	return false
}

// neededPercent is how many of a column's values must name a row. Without a foreign key, some outlive their
// row. Small numbers are found in any key, so they need more than text, and a weak name more than a clear one.
func (c candidate) neededPercent(m *member) int {
	switch {
	case !m.Type.Numeric() && c.evidence >= qualifiedName:
		return 60
	case c.evidence >= exactName:
		return 75
	case c.evidence >= qualifiedName, !m.Type.Numeric():
		return 90
	}
	return 98
}

// isPolymorphic reports whether another column names the table that a column's id is in, as notable_type does for notable_id.
func (a *adopter) isPolymorphic(e *entity, m *member, named bool) bool {
	stem, isID := strings.CutSuffix(compact(m.Name), "id")
	return isID && slices.ContainsFunc(e.table.Columns, func(c *sql.Column) bool {
		if !slices.Contains([]string{stem + "type", stem + "table", stem + "class", stem + "model"}, compact(c.Name)) {
			return false
		}
		s := a.samples[c]
		return !named || (s != nil && slices.ContainsFunc(a.entities, func(other *entity) bool {
			for value := range s.counts {
				if name := compact(value); slices.Contains(other.stems, name) && name != stem {
					return true
				}
			}
			return false
		}))
	})
}

// noteInferred says what is marked as inferred.
func (a *adopter) noteInferred() {
	var keys, relations []string
	for _, e := range a.entities {
		if e.inferredKey {
			keys = append(keys, e.name+" ("+strings.Join(memberNames(e.key), ", ")+")")
		}
		for _, m := range e.members {
			if m.inferred {
				relations = append(relations, e.name+"."+m.name)
			}
		}
		for _, j := range e.joins {
			if j.inferred {
				relations = append(relations, e.name+"."+j.name)
			}
		}
	}
	if keys != nil {
		a.note("Inferred the keys of %s", nearest.List(keys))
	}
	if relations != nil {
		a.note("Inferred the relations %s", nearest.List(relations))
	}
}
