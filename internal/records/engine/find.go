package engine

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/ontogate/ontogate/internal/base/limit"
	"github.com/ontogate/ontogate/internal/base/nearest"
	"github.com/ontogate/ontogate/internal/records/exec"
	"github.com/ontogate/ontogate/ontology"
	"github.com/ontogate/ontogate/sif"
	"github.com/ontogate/ontogate/source"
)

func (f *find) run(t *Tx) (sif.Result, error) {
	result := sif.Result{Op: sif.Find, Entity: f.query.Entity.Name}
	if f.named != nil {
		result.As = f.named.op.As
		if err := t.keep(f.named); err != nil || f.shape == nil {
			return result, err
		}
	}
	values, joined, err := f.read(t)
	if err != nil {
		return result, err
	}
	result.More = len(values) == f.query.Limit
	if result.More {
		values = values[:len(values)-1]
	}
	result.Rows, _, err = t.project(f.shape, values, joined, &result.Truncated)
	switch {
	case err != nil:
	case f.isValue:
		result.Value = result.Rows[0].Values[0]
		result.Rows = nil
	default:
		result.Pager = pager{&f.paging, values}
		if result.More {
			result.Next = result.Pager.After(len(values))
		}
	}
	return result, err
}

// keep does what must be done at the place of a find that later operations use.
func (t *Tx) keep(e *earlier) error {
	if err := t.checkInferredPaths(e.result); err != nil || !e.held {
		return err
	}
	return t.session.Hold(t.ctx, e.result)
}

// read returns the values of the page, and the steps that were read with it.
func (f *find) read(t *Tx) (values [][]sif.Value, joined joinedSteps, err error) {
	if t.engine.infersKeys {
		if err := t.checkInferredPaths(blockOf(&f.query, f.inputs)); err != nil {
			return nil, nil, err
		}
	}
	if f.inputs != nil {
		f.expectJoined(t, 0)
		values, err = t.session.Select(t.ctx, blockOf(&f.query, f.inputs))
	} else {
		values, joined, err = f.readRows(t)
	}
	if err == nil {
		err = checkInferredKey(f.shape, values, false)
	}
	return values, joined, err
}

func (f *find) readRows(t *Tx) ([][]sif.Value, joinedSteps, error) {
	q, joined, err := t.withJoins(f)
	if err != nil {
		return nil, nil, err
	}
	if s := t.nestable(f); s != nil {
		f.expectJoined(t, len(joined)+1)
		values, children, err := t.readNested(q, s)
		if !errors.Is(err, source.ErrDeclined) {
			return values, joined.with(s, children), err
		}
	}
	f.expectJoined(t, len(joined))
	if f.similar != nil {
		values, err := t.session.FindSimilar(t.ctx, q, *f.similar)
		return values, joined, err
	}
	values, err := t.session.Find(t.ctx, q)
	return values, joined, t.nameRow(err, q)
}

// expectJoined is told how many steps the find's query is to read. Any other takes a query of its own, and so a snapshot.
func (f *find) expectJoined(t *Tx, steps int) {
	if steps < len(f.shape.steps) {
		t.session.NeedSnapshot()
	}
}

// A nest is the rows that a step gives one parent. Count is their number, and size includes the rows nested in them.
type nest struct {
	rows        []sif.Row
	count, size int
}

var emptyNest = nest{rows: []sif.Row{}}

// project turns the values of a query into rows. It runs each step once for all
// of them, and also returns the size of each row: itself and those nested in it.
func (t *Tx) project(s *shape, values [][]sif.Value, joined joinedSteps, truncated *[]string) ([]sif.Row, []int, error) {
	t.noteSeen(s, values)
	nests := make([]map[sif.Value]*nest, len(s.steps))
	for i, st := range s.steps {
		var found [][]sif.Value
		var err error
		if rowsFor := joined[st]; rowsFor != nil {
			found = rowsFor(values)
		} else if found, err = t.follow(st, values); err != nil {
			return nil, nil, err
		}
		if nests[i], err = t.nest(st, found, len(values), truncated); err != nil {
			return nil, nil, err
		}
	}
	rows := make([]sif.Row, len(values))
	sizes := make([]int, len(values))
	total := 0
	l := s.layouts[nil]
	var cells []sif.Value // one allocation for many rows
	for i, row := range values {
		if s.typeColumn >= 0 {
			l = s.layouts[row[s.typeColumn]]
			if l == nil {
				return nil, nil, errUnknownType
			}
		}
		if len(cells) < len(l.names) {
			cells = make([]sif.Value, len(l.names)*(len(values)-i))
		}
		rows[i] = sif.Row{Names: l.names, Values: cells[:len(l.names):len(l.names)]}
		cells = cells[len(l.names):]
		sizes[i] = 1
		for j, column := range l.columns {
			cell := &rows[i].Values[j]
			if column >= 0 {
				*cell = row[column]
				if s.displays != nil {
					*cell = s.displays[column].show(*cell)
				}
				if len(t.generated) > 0 {
					t.noteGenerated(s.fields[column].Property, cell)
				}
				continue
			}
			st := s.steps[-1-column]
			nested := cmp.Or(nests[-1-column][st.parentKey(row)], &emptyNest)
			sizes[i] += nested.size
			if st.relation.Many {
				*cell = nested.rows
			} else if len(nested.rows) > 0 {
				*cell = nested.rows[0]
			}
		}
		total += sizes[i]
		if total > t.session.Held {
			return nil, nil, t.tooLarge()
		}
	}
	return rows, sizes, nil
}

var errUnknownType = &source.Error{Failure: source.Behind, Message: "a stored row has a _type that the ontology does not have"}

func (t *Tx) tooLarge() error {
	return limit.Exceeded("rowsHeld", "Lower the limits of the find and its steps.", "the result would hold more than %d rows", t.session.Held)
}

// follow returns the values of a step's rows, each ending in the key of its parent, which is among some rows.
func (t *Tx) follow(s *step, parents [][]sif.Value) ([][]sif.Value, error) {
	if s.on != nil {
		return t.followOn(s, parents)
	}
	keys := exec.Distinct(parents, s.parent)
	if len(keys) == 0 {
		return nil, nil
	}
	first := firstHop(s.relation, nil).Relation
	back := source.Field{Property: first.Remote}
	rows, err := t.stepRows(s, first.Remote, back, collatedAmong(back, keys), len(keys))
	if err != nil {
		return nil, err
	}
	return t.respell(first, keys, rows)
}

// stepQuery returns the query for a step's rows of some parents, which per tells apart.
func (t *Tx) stepQuery(s *step, per *ontology.Property, ofParents source.Cond) *source.Query {
	hop := firstHop(s.relation, s.where)
	q := &source.Query{Entity: hop.Relation.To, Where: source.All(ofParents, hop.Where), Limit: t.session.Held + 1}
	for _, f := range s.shape.fields {
		q.Fields = append(q.Fields, throughLink(s.relation, f))
	}
	if s.relation.Many {
		for _, o := range s.sort {
			q.Sort = append(q.Sort, source.Order{Field: throughLink(s.relation, o.Field), Desc: o.Desc})
		}
		q.Per = per
		q.PerLimit = s.limit + 1
	}
	return q
}

// stepRows returns the values that [Tx.stepQuery] finds. Each ends in the field back.
func (t *Tx) stepRows(s *step, per *ontology.Property, back source.Field, ofParents source.Cond, parents int) ([][]sif.Value, error) {
	q := t.stepQuery(s, per, ofParents)
	q.Fields = append(q.Fields, back)
	if q.Per != nil && parents == 1 {
		q.Limit = q.PerLimit
		q.Per = nil
	}
	if t.engine.infersKeys {
		if err := t.checkInferredPaths(blockOf(q, nil)); err != nil {
			return nil, err
		}
	}
	values, err := t.session.Find(t.ctx, q)
	if len(values) > t.session.Held {
		return nil, t.tooLarge()
	}
	if err == nil {
		err = checkInferredKey(s.shape, values, true)
	}
	return values, t.nameRow(err, q)
}

// nameRow says in which row of a caller's find a value cannot be read. Only a store that has applied the whole
// condition itself can say: the rows that it hands to the engine to be filtered may be outside the caller's scope.
func (t *Tx) nameRow(err error, q *source.Query) error {
	e, ok := errors.AsType[*source.Error](err)
	if !ok || len(e.Key) == 0 || !t.session.Answers(q) {
		return err
	}
	row := record{entity: q.Entity, values: e.Key}
	e.Message = fmt.Sprintf("in %s %s, %s", q.Entity.Name, nearest.Clip(row.keyText()), e.Message)
	return err
}

// nest returns the rows of a step for each of its parents' values.
func (t *Tx) nest(s *step, values [][]sif.Value, parents int, truncated *[]string) (map[sif.Value]*nest, error) {
	nests := make(map[sif.Value]*nest, parents)
	owners := make([]*nest, 0, len(values))
	var parent sif.Value
	var n *nest // that parent's, whose rows mostly come together
	values = slices.DeleteFunc(values, func(row []sif.Value) bool {
		if n == nil || row[len(row)-1] != parent {
			parent = row[len(row)-1]
			n = nests[parent]
		}
		if n == nil {
			n = new(nest)
			nests[parent] = n
		}
		if n.count < s.limit {
			owners = append(owners, n)
			n.count++
			return false
		}
		if !slices.Contains(*truncated, s.path) {
			*truncated = append(*truncated, s.path)
		}
		return true
	})
	rows, sizes, err := t.project(s.shape, values, nil, truncated)
	room := make([]sif.Row, len(rows))
	for i, row := range rows {
		n := owners[i]
		if n.rows == nil {
			n.rows = room[:0:n.count]
			room = room[n.count:]
		}
		n.rows = append(n.rows, row)
		n.size += sizes[i]
	}
	return nests, err
}
