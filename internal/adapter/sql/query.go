package sql

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/ontogate/ontogate/internal/adapter/layout"
	"github.com/ontogate/ontogate/internal/base/decimal"
	"github.com/ontogate/ontogate/internal/formula"
	"github.com/ontogate/ontogate/ontology"
	"github.com/ontogate/ontogate/sif"
	"github.com/ontogate/ontogate/source"
)

// A query builds one SQL statement. It keeps the first error, so that its methods can return
// plain text; a query with an error is never sent.
type query struct {
	t       *tx
	d       dialect
	args    []any
	aliases int
	// subqueryHint goes into each EXISTS that is being written.
	subqueryHint string
	// selecting says that it is written for a [source.Select], and depth how many blocks deep it is at.
	selecting bool
	depth     int
	// blocks counts those that are written. Any further alias is a join.
	blocks int
	err    error
}

func (t *tx) newQuery() *query { return &query{t: t, d: t.dialect} }

func (q *query) fail(err error) {
	if q.err == nil {
		q.err = err
	}
}

// paramMark encloses the number of a parameter until render, so that a piece of SQL can be
// repeated or moved. No identifier can hold it.
const paramMark = "\x00"

// bind adds a parameter, and returns the text that stands for it until render.
func (q *query) bind(arg any) string {
	q.args = append(q.args, arg)
	return paramMark + strconv.Itoa(len(q.args)-1) + paramMark
}

func (q *query) value(v sif.Value) string {
	q.checkFinite(v)
	return q.bind(q.d.argument(v))
}

// checkFinite fails the query for a NaN or an infinity, which a database that has none would take for zero.
func (q *query) checkFinite(v sif.Value) {
	if d, ok := v.(sif.Decimal); ok && !q.d.traits().nonFinite && decimal.NonFinite(string(d)) != "" {
		q.fail(&source.Error{Failure: source.Rejected, Message: fmt.Sprintf("the source %s takes only finite numbers, not %s", q.t.config.Name, d)})
	}
}

// render puts in the dialect's placeholders, and returns the arguments in their order.
func (q *query) render(text string) (string, []any) {
	traits := q.d.traits()
	var b strings.Builder
	b.Grow(len(text))
	args := make([]any, 0, len(q.args))
	numbers := make([]int, len(q.args))
	for {
		before, rest, found := strings.Cut(text, paramMark)
		b.WriteString(before)
		if !found {
			return b.String(), args
		}
		var number string
		number, text, _ = strings.Cut(rest, paramMark)
		i, _ := strconv.Atoi(number)
		if numbers[i] == 0 || !traits.numbered {
			args = append(args, q.args[i])
			numbers[i] = len(args)
		}
		b.WriteString(traits.placeholder)
		if traits.numbered {
			b.WriteString(strconv.Itoa(numbers[i]))
		}
	}
}

func (q *query) table(e *ontology.Entity) *table {
	name := e.Root().Name
	t := q.t.binding.tables[name]
	if t == nil || t.name == "" {
		q.failMissing(name)
		return &table{Table: &layout.Table{Entity: name}}
	}
	return t
}

// failMissing fails the query for an entity or property that the database lacks.
func (q *query) failMissing(what string) {
	q.t.cachedBinding.Store(nil) // look again next time
	q.fail(layout.Behind(q.t.config, what, nil))
}

// An operand is a field as SQL.
type operand struct {
	*column
	raw      string
	property *ontology.Property
	// outer says that it is null where a join finds no row.
	outer bool
	// digits, unless it is zero, bounds those before the point of a number that is worked out.
	digits int
}

// exact is the operand for a test of equality, and ordered for one of order.
func (o operand) exact() string   { return o.value.apply(o.raw) }
func (o operand) ordered() string { return o.order.apply(o.exact()) }

// orNull is the raw column, with MySQL's zero date or SQLite's blank as NULL.
func (o operand) orNull() string {
	if o.zeroIsNull {
		return "IF(" + o.raw + " < '0001-01-01', NULL, " + o.raw + ")"
	}
	if o.blankIsNull {
		return "NULLIF(" + o.raw + ", '')"
	}
	return o.raw
}

// orderedOrNull is ordered, with MySQL's zero date as NULL.
func (o operand) orderedOrNull() string {
	if o.zeroIsNull {
		return "IF(" + o.orNull() + " IS NULL, NULL, " + o.ordered() + ")"
	}
	return o.ordered()
}

// forValues returns the operand as it must be compared with some values.
func (o operand) forValues(values ...sif.Value) operand {
	if o.clampedValue != "" && slices.ContainsFunc(values, isCalendarBound) {
		c := *o.column
		o.column = &c
		c.value = c.clampedValue
		c.rawRange = nil
	}
	return o
}

// collated returns the operand as the database's own queries compare it.
func (o operand) collated() operand {
	o.column = cmp.Or(o.own, o.column)
	return o
}

func (o operand) sortKey() string {
	if o.sortsRaw && o.own == nil {
		return o.raw
	}
	return o.collated().ordered()
}

// A resultColumn says how to read one column of a statement's rows.
type resultColumn struct {
	*ontology.Property
	access *columnAccess
	joined bool // it is of another row
}

func (o operand) result() resultColumn { return resultColumn{o.property, &o.columnAccess, o.outer} }

func (q *query) column(s *tableRef, p *ontology.Property) operand {
	if s.inputs != nil {
		return q.inputColumn(s, p)
	}
	c := s.table.columns[p.Name]
	if c == nil {
		q.failMissing(s.table.Entity + "." + p.Name)
		c = new(column)
	}
	if s.used != nil {
		s.used[c.name] = true
	}
	if s.alias == "" {
		return operand{column: c, raw: c.name, property: p}
	}
	return operand{column: c, raw: s.alias + "." + c.name, property: p}
}

// derived is an expression of ours, which compares as a managed column of its type does.
func (q *query) derived(text string, p *ontology.Property) operand {
	scale := p.Scale
	if p.MorePlaces {
		scale = max(scale, formula.JSONPlaces)
	}
	return operand{column: &column{columnAccess: q.d.columnAccess(&layout.Column{Type: p.Type, Scale: scale}, nil), nullable: true}, raw: text, property: p}
}

func (q *query) field(s *tableRef, f source.Field) (o operand) {
	for _, hop := range f.Via {
		s = q.leftJoin(s, hop)
	}
	switch {
	case f.Formula != nil:
		o = q.formula(s, f)
	case f.Rollup != nil:
		o = q.rollup(s, f)
	default:
		o = q.column(s, f.Property)
	}
	if len(f.Via) == 0 {
		return o
	}
	if f.Formula != nil || f.Rollup != nil { // where the path leads to no row, even a count is null
		o.raw = "CASE WHEN " + q.column(s, f.Via[len(f.Via)-1].Relation.Remote).raw + " IS NOT NULL THEN " + o.raw + " END"
	}
	o.outer = true
	return o
}
