package sql

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/ontogate/ontogate/ontology"
	"github.com/ontogate/ontogate/sif"
	"github.com/ontogate/ontogate/source"
)

// FindNested is that of the executor's Nester. It needs LATERAL, and an index that finds the children of one parent.
func (t *tx) FindNested(ctx context.Context, parents *source.Query, r *ontology.Relation, children *source.Query) (rows [][]sif.Value, lists [][][]sif.Value, _ error) {
	key := slices.IndexFunc(parents.Fields, func(f source.Field) bool { return f.Via == nil && f.Property == r.Local })
	if !t.dialect.traits().lateral || key < 0 || t.nullsHideIndex(parents) {
		return nil, nil, source.ErrDeclined
	}
	q := t.newQuery()
	text, found := q.nested(parents, key, r, children)
	if q.err != nil {
		return nil, nil, source.ErrDeclined
	}
	text, args := q.render(text)
	start := time.Now()
	_, err := t.query(ctx, nil, text, args, found.add)
	source.Trace(ctx, text, args, len(found.parents)+len(found.children), start)
	switch {
	case found.misfit, err == nil && len(found.children) >= children.Limit:
		return nil, nil, source.ErrDeclined
	case err != nil:
		return nil, nil, err
	}
	return found.parents, found.lists(), nil
}

// nested returns a statement whose rows are each parent, followed by its children. The first column is null for a child.
// The parent's columns come next and then the child's, so that neither is sent twice. Key is the parent's field that r starts from.
//
// It needs no ORDER BY of its own: a lateral subquery can only be run in a nested loop, which keeps the order of both sides.
func (q *query) nested(parents *source.Query, key int, r *ontology.Relation, children *source.Query) (string, *families) {
	page, parentTypes := q.find(parents)
	var names, parentColumns []string
	for i := range parentTypes {
		names = append(names, "c"+strconv.Itoa(i))
		parentColumns = append(parentColumns, "page."+names[i])
	}
	s := q.newTableRef(children.Entity)
	where := q.childrenOf(parentColumns[key], r, s)
	if children.Where != nil {
		where += " AND " + q.cond(s, children.Where)
	}
	childColumns, childTypes := q.fields(s, children.Fields)
	order := q.orderBy(q.sortKeys(s, children))
	nulls := func(n int) []string { return slices.Repeat([]string{"NULL"}, n) }
	parent := "SELECT 1, " + strings.Join(slices.Concat(parentColumns, nulls(len(childColumns))), ", ")
	child := "SELECT " + strings.Join(slices.Concat(nulls(1+len(names)), childColumns), ", ") + s.from() + " WHERE " + where + order + q.page(children.PerLimit, 0)
	text := "SELECT family.* FROM (" + page + ") page(" + strings.Join(names, ", ") + "), LATERAL (" + parent + " UNION ALL (" + child + ")) family"
	found := &families{parent: rowDecoder{types: parentTypes}, child: rowDecoder{types: childTypes, spare: 1}, key: key}
	return text + q.page(parents.Limit+children.Limit, 0), found
}

// childrenOf is the condition that a relation leads to a row from a parent's key.
// It declines the query unless that is a plain equality, which an index serves.
func (q *query) childrenOf(key string, r *ontology.Relation, child *tableRef) string {
	local := q.column(&tableRef{table: q.table(r.From)}, r.Local)
	local.raw = key
	remote := q.column(child, r.Remote)
	plain := remote.raw + " = " + key
	if !remote.indexed || local.value != "" || equate(local, remote, r) != plain {
		q.decline()
	}
	return plain
}

// families collects the rows of a nested statement.
type families struct {
	parent, child rowDecoder
	key           int

	parents, children [][]sif.Value
	// starts holds the index of each parent's first child.
	starts []int
	// misfit says that a value could not be read.
	misfit bool
}

func (f *families) add(cells [][]byte) (err error) {
	var row []sif.Value
	if isParent := cells[0] != nil; isParent {
		row, err = f.parent.decode(cells[1:])
		f.parents = append(f.parents, row)
		f.starts = append(f.starts, len(f.children))
	} else {
		row, err = f.child.decode(cells[1+len(f.parent.types):])
		f.children = append(f.children, append(row, f.parents[len(f.parents)-1][f.key]))
	}
	f.misfit = err != nil
	return err
}

// lists returns the children of each parent.
func (f *families) lists() [][][]sif.Value {
	lists := make([][][]sif.Value, len(f.parents))
	end := len(f.children)
	for i, start := range slices.Backward(f.starts) {
		lists[i] = f.children[start:end]
		end = start
	}
	return lists
}
