package engine

import (
	"slices"

	"github.com/ontogate/ontogate/internal/join"
	"github.com/ontogate/ontogate/internal/limit"
	"github.com/ontogate/ontogate/sif"
	"github.com/ontogate/ontogate/source"
)

func (f *find) run(t *Tx) (sif.Result, error) {
	result := sif.Result{Op: sif.Find, Entity: f.query.Entity.Name}
	values, err := t.session.Find(t.ctx, &f.query)
	if err != nil {
		return result, err
	}
	if result.More = len(values) == f.query.Limit; result.More {
		values = values[:len(values)-1]
	}
	result.Rows, _, err = t.project(f.shape, values, &result.Truncated)
	return result, err
}

// A nest is the rows that a step gives one parent, and how many those are with all that they hold.
type nest struct {
	rows []sif.Row
	size int
}

// project turns the values of a query into rows. It runs each step once for all
// of them, and also returns the size of each row: itself and those nested in it.
func (t *Tx) project(s *shape, values [][]sif.Value, truncated *[]string) ([]sif.Row, []int, error) {
	nests := make([]map[sif.Value]nest, len(s.steps))
	for i, st := range s.steps {
		var err error
		if nests[i], err = t.follow(st, join.Distinct(values, st.parent), truncated); err != nil {
			return nil, nil, err
		}
	}
	rows, sizes, total := make([]sif.Row, len(values)), make([]int, len(values)), 0
	l := s.layouts[nil]
	var cells []sif.Value // one allocation for many rows
	for i, row := range values {
		if s.typeColumn >= 0 {
			if l = s.layouts[row[s.typeColumn]]; l == nil {
				return nil, nil, errUnknownType
			}
		}
		if len(cells) < len(l.names) {
			cells = make([]sif.Value, len(l.names)*(len(values)-i))
		}
		rows[i], cells, sizes[i] = sif.Row{Names: l.names, Values: cells[:len(l.names):len(l.names)]}, cells[len(l.names):], 1
		for j, column := range l.columns {
			cell := &rows[i].Values[j]
			if column >= 0 {
				if *cell = row[column]; len(t.generated) > 0 {
					t.noteGenerated(s.fields[column].Property, cell)
				}
				continue
			}
			st := s.steps[-1-column]
			nested := nests[-1-column][row[st.parent]]
			if sizes[i] += nested.size; st.relation.Many {
				*cell = append([]sif.Row{}, nested.rows...)
			} else if len(nested.rows) > 0 {
				*cell = nested.rows[0]
			}
		}
		if total += sizes[i]; total > t.session.Held {
			return nil, nil, t.tooLarge()
		}
	}
	return rows, sizes, nil
}

var errUnknownType = &source.Error{Failure: source.Behind, Message: "a stored row has a _type that the ontology does not have"}

func (t *Tx) tooLarge() error {
	return limit.Exceeded("rowsHeld", "Lower the limits of the find and its steps.", "the result would hold more than %d rows", t.session.Held)
}

// follow returns the rows of a step for each of its parents' values.
func (t *Tx) follow(s *step, parents []sif.Value, truncated *[]string) (map[sif.Value]nest, error) {
	if len(parents) == 0 {
		return nil, nil
	}
	hop := over(s.relation, s.where)
	back := source.Field{Property: hop.Relation.Remote}
	q := source.Query{Entity: hop.Relation.To, Where: source.All(join.Among(back, parents), hop.Where), Limit: t.session.Held + 1}
	for _, f := range s.shape.fields {
		q.Fields = append(q.Fields, beyond(s.relation, f))
	}
	q.Fields = append(q.Fields, back)
	if s.relation.Many {
		for _, o := range s.sort {
			q.Sort = append(q.Sort, source.Order{Field: beyond(s.relation, o.Field), Desc: o.Desc})
		}
		if q.Per, q.PerLimit = back.Property, s.limit+1; len(parents) == 1 {
			q.Per, q.PerLimit, q.Limit = nil, 0, s.limit+1
		}
	}
	values, err := t.session.Find(t.ctx, &q)
	if err != nil {
		return nil, err
	}
	if len(values) > t.session.Held {
		return nil, t.tooLarge()
	}
	counts, last := make(map[sif.Value]int, len(parents)), len(q.Fields)-1
	values = slices.DeleteFunc(values, func(row []sif.Value) bool {
		counts[row[last]]++
		if counts[row[last]] > s.limit && !slices.Contains(*truncated, s.path) {
			*truncated = append(*truncated, s.path)
		}
		return counts[row[last]] > s.limit
	})
	rows, sizes, err := t.project(s.shape, values, truncated)
	nests := make(map[sif.Value]nest, len(parents))
	for i, row := range rows {
		n := nests[values[i][last]]
		nests[values[i][last]] = nest{append(n.rows, row), n.size + sizes[i]}
	}
	return nests, err
}
