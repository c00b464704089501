package sql

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/ontogate/ontogate/internal/formula"
	"github.com/ontogate/ontogate/ontology"
	"github.com/ontogate/ontogate/sif"
	"github.com/ontogate/ontogate/source"
)

// These keep a statement within what every database can parse. The engine does what lies beyond.
const (
	maxBlockDepth      = 24
	maxExpressionBytes = 256 << 10
)

// Select writes a chain of blocks as one statement, each a subquery of the next.
func (t *tx) Select(ctx context.Context, block *source.Select, each func([]sif.Value) error) error {
	q := t.newQuery()
	q.selecting = true
	written := q.block(block)
	if block.Grouped { // what it groups by is not always what is returned
		written = q.renamed(written)
	}
	types := make([]resultColumn, len(written.columns))
	for i, o := range written.columns {
		written.columns[i].raw = o.exact()
		types[i] = o.result()
	}
	text := written.text()
	if q.aliases > q.blocks && len(q.args) > 0 { // the best order of its joins depends on its values
		text = customPlanMark + text
	}
	return t.stream(ctx, q, written.table, text, types, each)
}

func (q *query) decline() { q.fail(source.ErrDeclined) }

// A subquery is a block as SQL.
type subquery struct {
	columns []operand
	rest    string // from FROM on
	table   *table // that the chain starts from
	// mark sets the names of its columns apart from those of its input. MariaDB mistakes one for the other when it moves a condition into HAVING.
	mark string
}

func (s subquery) columnName(i int) string { return "c" + s.mark + strconv.Itoa(i) }

func (s subquery) text() string {
	list := make([]string, len(s.columns))
	for i, o := range s.columns {
		list[i] = o.raw + " AS " + s.columnName(i)
	}
	if len(list) == 0 {
		list = []string{"1"}
	}
	return "SELECT " + strings.Join(list, ", ") + s.rest
}

// under returns the columns of a subquery as a block over it names them.
func (s subquery) under(alias string) []operand {
	columns := slices.Clone(s.columns)
	for i := range columns {
		columns[i].raw = alias + "." + s.columnName(i)
	}
	return columns
}

func (q *query) renamed(s subquery) subquery {
	q.blocks++
	alias := q.newAlias()
	return subquery{columns: s.under(alias), rest: " FROM (" + s.text() + ") " + alias, table: s.table}
}

func (q *query) block(block *source.Select) subquery {
	q.blocks++
	if block.Fill != nil {
		q.decline()
	}
	s := q.input(block)
	q.require(s, s, block.Where)
	written := subquery{table: s.table}
	if block.Grouped && block.Entity == nil {
		written.mark = s.alias + "_"
	}
	var groups []string
	for i, c := range block.Columns {
		o := q.field(s, c.Value)
		if _, isMeasure := c.Value.Formula.(source.Measure); block.Grouped && !isMeasure {
			o = q.groupKey(o)
			groups = append(groups, strconv.Itoa(i+1)) // by position, since a parameter that is written twice is two
		}
		written.columns = append(written.columns, o)
	}
	order := q.orderBy(q.blockSortKeys(s, block.Sort))
	where := q.required(s)
	written.rest = s.from() + where
	if groups != nil {
		written.rest += " GROUP BY " + strings.Join(groups, ", ")
	}
	written.rest += order
	if block.Limit > 0 {
		written.rest += q.page(block.Limit, block.Offset)
	} else if block.Offset > 0 {
		written.rest += q.page(math.MaxInt64-block.Offset, block.Offset)
	}
	return written
}

// input returns the table that a block reads, or the subquery.
func (q *query) input(block *source.Select) *tableRef {
	if block.Entity != nil {
		return q.newTableRef(block.Entity)
	}
	q.depth++
	defer func() { q.depth-- }()
	if q.depth > maxBlockDepth {
		q.decline()
	}
	branches := make([]subquery, len(block.From))
	for i, from := range block.From {
		branches[i] = q.block(from)
	}
	all := subquery{columns: unite(block.From, branches), mark: branches[0].mark}
	texts := make([]string, len(branches))
	for i, branch := range branches {
		texts[i] = branch.text()
	}
	s := &tableRef{table: new(*branches[0].table), alias: q.newAlias(), inputs: map[*ontology.Property]operand{}}
	s.table.from = "(" + strings.Join(texts, " UNION ALL ") + ")"
	for i, o := range all.under(s.alias) {
		s.inputs[block.From[0].Columns[i].Property] = o
	}
	return s
}

// unite returns the columns of a union. Where a branch has only null, that is given the type of another branch's column.
func unite(blocks []*source.Select, branches []subquery) []operand {
	columns := slices.Clone(branches[0].columns)
	for i := range columns {
		isNull := func(block *source.Select) bool {
			return block.Columns[i].Value.Formula == source.Formula(source.Constant{})
		}
		typed := slices.IndexFunc(blocks, func(block *source.Select) bool { return !isNull(block) })
		for b, block := range blocks {
			if typed >= 0 && isNull(block) {
				columns[i] = branches[typed].columns[i]
				columns[i].outer = true
				branches[b].columns[i].raw = columns[i].collated().parameter.apply("NULL")
			}
		}
	}
	return columns
}

func (q *query) inputColumn(s *tableRef, p *ontology.Property) operand {
	o, known := s.inputs[p]
	if !known {
		q.fail(fmt.Errorf("the input has no column %s", p.Name))
		return q.derived("NULL", p)
	}
	return o
}

// groupKey returns an operand whose raw value is equal for the rows of a group, and only for those.
func (q *query) groupKey(o operand) operand {
	if o.own != nil {
		o.raw = o.collated().ordered()
		return o
	}
	key := q.derived(o.orderedOrNull(), o.property).speltAs(o)
	key.digits = o.wholeDigits()
	return key
}

func (q *query) blockSortKeys(s *tableRef, sort []source.Order) []sortKey {
	keys := make([]sortKey, len(sort))
	for i, order := range sort {
		o := q.field(s, order.Field)
		if call, _ := order.Field.Formula.(source.Call); call.Fn == source.Ordinal && order.Field.Via == nil {
			if member := q.field(s, call.Args[0]); member.sortsAsDeclared() { // by its index, if it has one
				o = member
			}
		}
		keys[i] = sortKey{o.sortKey(), order.Desc, o.outer || o.nullable}
	}
	return keys
}

// sortsAsDeclared reports whether a column is an enum of PostgreSQL with the members of its value set, in their order.
func (o operand) sortsAsDeclared() bool {
	return o.own != nil && o.typeOrder && slices.Equal(o.existing.Values, o.property.Values.Members)
}

// formula writes a field that is worked out, for the row of s.
func (q *query) formula(s *tableRef, f source.Field) (o operand) {
	switch n := f.Formula.(type) {
	case source.Measure:
		return q.measure(s, n, f.Property)
	case source.Window:
		return q.window(s, n, f.Property)
	case source.Constant:
		o = q.constant(n.Value, f.Property)
	case source.Choice:
		o = q.choice(s, n, f.Property)
	case source.Call:
		o = q.call(s, n, f.Property)
	}
	traits := q.d.traits()
	tooWide := traits.maxDigits > 0 && f.Property.Type == ontology.Decimal && (o.digits+f.Property.Scale > traits.maxDigits || f.Property.Scale > traits.maxScale)
	if o.column == nil || tooWide || len(o.raw) > maxExpressionBytes {
		q.decline()
		return q.derived("NULL", f.Property)
	}
	if f.Property.Type != ontology.Decimal && strings.Contains(o.raw, decimalCollation) { // SQLite gives an expression the collation of any of its parts
		o.raw = "(" + o.raw + " COLLATE BINARY)"
	}
	return o
}

func (q *query) constant(v sif.Value, p *ontology.Property) operand {
	text := "NULL"
	if v != nil {
		text = q.value(v)
	}
	o := q.derived(text, p)
	o.raw = o.parameter.apply(text)
	whole, _, _ := strings.Cut(sif.Format(v), ".")
	o.digits = max(1, len(whole))
	return o
}

func (q *query) choice(s *tableRef, choice source.Choice, p *ontology.Property) operand {
	digits := 0
	value := func(f source.Field) string {
		o := q.field(s, f)
		digits = max(digits, o.wholeDigits())
		return q.normal(o)
	}
	text := "CASE"
	for _, b := range choice.Branches {
		text += " WHEN " + q.cond(s, b.When) + " THEN " + value(b.Then)
	}
	o := q.derived(text+" ELSE "+value(choice.Else)+" END", p)
	o.digits = digits
	return o
}

func (q *query) call(s *tableRef, c source.Call, p *ontology.Property) operand {
	if !formula.Known(c.Fn) {
		return operand{}
	}
	args := make([]operand, len(c.Args))
	for i, arg := range c.Args {
		args[i] = q.field(s, arg)
	}
	var o operand
	switch c.Fn {
	case sif.Coalesce:
		o = q.derived("COALESCE("+q.normal(args[0])+", "+q.normal(args[1])+")", p)
	case source.Ordinal:
		o = q.derived(q.ordinal(args[0], c.Args[0].Property.Values.Members), p)
	default:
		o = q.derived(q.d.call(q, c, args, p), p)
	}
	o.digits = resultDigits(c.Fn, args)
	return o
}

func (q *query) ordinal(o operand, members []string) string {
	text := "CASE " + q.text(o)
	for i, member := range members {
		text += " WHEN " + q.constant(member, o.property).raw + " THEN " + strconv.Itoa(i+1)
	}
	return text + " ELSE CASE WHEN " + o.raw + " IS NOT NULL THEN " + strconv.Itoa(len(members)+1) + " END END"
}

// normal returns an operand as a managed column of its type would hold it, so that it can stand beside any other.
func (q *query) normal(o operand) string {
	switch t := o.property.Type; {
	case t.Textual():
		return q.text(o)
	case t == ontology.UUID:
		return q.derived("", o.property).parameter.apply(o.exact())
	case t == ontology.DateTime:
		return q.d.instant(q, o)
	}
	return o.orderedOrNull()
}

// text returns a text, a UUID or a member of a value set as text that compares by code point.
func (q *query) text(o operand) string {
	text := &ontology.Property{Type: ontology.String}
	switch {
	case o.codes != nil:
		spelt := "CASE " + o.exact()
		for _, member := range o.codes.matching("", true) {
			spelt += " WHEN " + strconv.FormatInt(o.codes[sif.Format(member)], 10) + " THEN " + q.constant(member, text).raw
		}
		return q.derived(spelt+" ELSE "+q.d.asText(o.exact())+" END", text).ordered()
	case o.property.Type == ontology.UUID:
		return q.derived(q.d.asText(o.exact()), text).ordered()
	}
	return o.ordered()
}
