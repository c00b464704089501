package engine

import (
	"slices"
	"strconv"
	"strings"

	"github.com/ontogate/ontogate/internal/formula"
	"github.com/ontogate/ontogate/ontology"
	"github.com/ontogate/ontogate/sif"
	"github.com/ontogate/ontogate/source"
)

// checkInferredKey refuses rows of which two have the same inferred key. Nested rows end in their parent's value, and may repeat under another.
func checkInferredKey(s *shape, rows [][]sif.Value, nested bool) error {
	if s.inferredKey == nil {
		return nil
	}
	type identity struct{ key, parent string }
	seen := make(map[identity]bool, len(rows))
	for _, row := range rows {
		var key []sif.Value
		for _, column := range s.inferredKey {
			key = append(key, row[column])
		}
		id := identity{key: formatKey(key)}
		if nested {
			id.parent = sif.Format(row[len(row)-1])
		}
		if seen[id] && !slices.Contains(key, nil) {
			return repeatedKey(s.fields[s.inferredKey[0]].Property.Entity, id.key)
		}
		seen[id] = true
	}
	return nil
}

// checkInferredPaths refuses a chain of blocks with a path to an inferred key that is repeated: the join would count rows twice.
func (t *Tx) checkInferredPaths(block *source.Select) error {
	var hops []source.Hop
	leaves := formula.Leaves(func(f source.Field) source.Field {
		for _, hop := range f.Via {
			r := hop.Relation
			if leadsToInferredKey(r) && !slices.ContainsFunc(hops, func(other source.Hop) bool { return other.Relation.To == r.To }) {
				hops = append(hops, hop)
			}
		}
		return f
	})
	for blocks := []*source.Select{block}; len(blocks) > 0 && t.engine.infersKeys; blocks = append(blocks[1:], blocks[0].From...) {
		leaves.Block(blocks[0])
	}
	for _, hop := range hops {
		if err := t.checkUniqueTargets(hop); err != nil {
			return err
		}
	}
	return nil
}

// leadsToInferredKey reports whether a relation names its target by a key that nothing keeps unique.
func leadsToInferredKey(r *ontology.Relation) bool {
	return r.Refers() && r.To.Root().InferredKey &&
		!slices.ContainsFunc(r.To.Key, func(part *ontology.Property) bool { return !slices.Contains(r.Inverse.Reads(), part) })
}

func (t *Tx) checkUniqueTargets(hop source.Hop) error {
	key := hop.Relation.To.Key
	groups := &source.Select{Entity: hop.Relation.To, Where: hop.Where, Grouped: true}
	var byKey []source.Order
	for _, part := range key {
		byKey = append(byKey, source.Order{Field: formula.Add(groups, source.Field{Property: part})})
	}
	count := formula.Add(groups, formula.Measure(sif.Count, &source.Field{Property: key[0]}, nil))
	commonest := over(groups, len(key)+1)
	commonest.Sort = slices.Insert(byKey, 0, source.Order{Field: count, Desc: true})
	commonest.Limit = 1
	rows, err := t.session.Select(t.ctx, commonest)
	if len(rows) > 0 && ontology.Compare(rows[0][len(key)], int64(1)) > 0 {
		return repeatedKey(hop.Relation.To, formatKey(rows[0][:len(key)]))
	}
	return err
}

func formatKey(key []sif.Value) string {
	parts := make([]string, len(key))
	for i, v := range key {
		parts[i] = strconv.Quote(sif.Format(v))
	}
	return strings.Join(parts, ", ")
}

func repeatedKey(e *ontology.Entity, key string) error {
	return refuse(sif.Conflict, "", "A person must fix the rows, or give the entity another key.",
		"several rows of %s have the key %.100s, which was inferred to be unique", e.Name, key)
}
