package sql

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/ontogate/ontogate/ontology"
	"github.com/ontogate/ontogate/sif"
	"github.com/ontogate/ontogate/source"
)

// rollup returns a rollup as a correlated subquery.
func (q *query) rollup(s *tableRef, f source.Field) operand {
	r := f.Rollup
	to := q.newTableRef(r.Over.Relation.To)
	o := q.reduce(r.Fn, q.optional(to, r.Of), f.Property, "")
	if o.own != nil { // a rollup has no collation
		o = q.derived(o.exact(), f.Property)
	}
	where := q.joinCondition(s, to, r.Over)
	o.raw = "(SELECT " + o.raw + to.from() + " WHERE " + where + ")"
	return o
}

func (q *query) optional(s *tableRef, f *source.Field) *operand {
	if f == nil {
		return nil
	}
	return new(q.field(s, *f))
}

func (q *query) measure(s *tableRef, m source.Measure, result *ontology.Property) operand {
	of := q.optional(s, m.Of)
	switch {
	case m.Where == nil:
	case q.d.traits().filterClause:
		return q.reduce(m.Fn, of, result, " FILTER (WHERE "+q.cond(s, m.Where)+")")
	default:
		if of == nil {
			of = new(q.derived("1", result))
		}
		of.raw = "CASE WHEN " + q.cond(s, m.Where) + " THEN " + of.raw + " END"
	}
	return q.reduce(m.Fn, of, result, "")
}

var placeFunctions = map[sif.Function]string{sif.Rank: "RANK()", sif.DenseRank: "DENSE_RANK()", sif.RowNumber: "ROW_NUMBER()"}

func (q *query) window(s *tableRef, w source.Window, result *ontology.Property) operand {
	var over string
	for i, f := range w.Per {
		if i == 0 {
			over = "PARTITION BY "
		} else {
			over += ", "
		}
		over += q.groupKey(q.field(s, f)).raw
	}
	keys := q.blockSortKeys(s, w.Sort)
	if len(keys) == 0 && (w.Fn == sif.Previous || w.Fn == sif.Rank || w.Fn == sif.DenseRank) { // MariaDB refuses these without an order
		q.decline()
	}
	of := q.optional(s, w.Of)
	switch w.Fn {
	case sif.Rank, sif.DenseRank, sif.RowNumber:
		o := q.derived(placeFunctions[w.Fn]+" OVER ("+over+q.orderBy(keys)+")", result)
		o.digits = countDigits
		return o
	case sif.Previous:
		o := q.groupKey(*of)
		o.raw = "LAG(" + o.raw + ") OVER (" + over + q.orderBy(keys) + ")"
		o.outer = true
		return o
	case sif.Running:
		return q.reduce(sif.Sum, of, result, " OVER ("+over+q.orderBy(keys)+" ROWS UNBOUNDED PRECEDING)")
	}
	return q.reduce(w.Fn, of, result, " OVER ("+over+")")
}

// reduce applies an aggregate function to an operand, which is nil to count rows. The clause follows each of its SQL functions.
func (q *query) reduce(fn sif.Function, of *operand, result *ontology.Property, clause string) operand {
	o := q.derived("", result)
	o.digits = countDigits
	switch {
	case of == nil:
		o.raw = "COUNT(*)" + clause
	case fn == sif.Count:
		o.raw = "COUNT(" + of.orNull() + ")" + clause
	case fn == sif.CountDistinct:
		o.raw = "COUNT(DISTINCT " + q.groupKey(*of).raw + ")" + clause
	case fn == sif.Min || fn == sif.Max:
		key := q.groupKey(*of)
		if of.noMinMax || result.Type.Numeric() {
			key = q.derived(of.ordered(), result)
			key.digits = of.wholeDigits()
		}
		o = key
		o.raw = strings.ToUpper(string(fn)) + "(" + key.raw + ")" + clause
		o.property = result
		o.outer = true
	case fn == sif.Sum || fn == sif.Avg:
		o.raw = q.sumOrAverage(fn, *of, result.Scale, clause)
		o.digits += of.wholeDigits()
	default:
		q.fail(fmt.Errorf("unknown aggregate function %q", fn))
	}
	return o
}

func (q *query) sumOrAverage(fn sif.Function, of operand, scale int, clause string) string {
	switch {
	case fn == sif.Sum && of.property.Type != ontology.Decimal:
		return "COALESCE(SUM(" + of.exact() + ")" + clause + ", 0)"
	case of.property.Type == ontology.Float:
		return "AVG(" + of.exact() + ")" + clause
	}
	return q.d.sumOrAverage(fn, of, scale, clause)
}

// speltAs returns a derived operand that holds the values of another: times on the same clock, or the same codes.
func (o operand) speltAs(of operand) operand {
	if of.zone != nil || of.codes != nil {
		o.columnAccess = columnAccess{parameter: of.parameter, zone: of.zone, codes: of.codes}
	}
	return o
}

// sumOrAverage is for a database with exact numerics. Those round half away from zero, so an average is rounded
// in whole units of the last place, and one unit is taken off a tie above an even number: that rounds half to even.
func (c calculator) sumOrAverage(fn sif.Function, of operand, scale int, clause string) string {
	sum := "SUM(" + of.exact() + ")" + clause
	if fn == sif.Sum {
		return "COALESCE(" + sum + ", 0)"
	}
	if of.property.Type == ontology.Integer { // whose sum may be a bigint
		sum = c.toDecimal.apply("(" + sum + ")")
	}
	// Over nothing the sum is null. NULLIF would not do for the count: MySQL evaluates it twice, and a window over one row then counts two.
	return strings.NewReplacer(
		"{sum}", sum, "{n}", "GREATEST(COUNT("+of.raw+")"+clause+", 1)", "{twice}", "ABS("+sum+") * 2"+strings.Repeat("0", scale), "{unit}", lastPlace(scale),
	).Replace("(SIGN({sum}) * (ROUND(({twice} + {n} - MOD({twice} + {n}, 2 * {n})) / (2 * {n}), 0)" +
		" - CASE WHEN MOD({twice}, 4 * {n}) = {n} THEN 1 ELSE 0 END) * {unit})")
}

// lastPlace returns the least positive number with so many places.
func lastPlace(scale int) string {
	if scale == 0 {
		return "1"
	}
	return "0." + strings.Repeat("0", scale-1) + "1"
}

// No table has 10^countDigits rows, and no integer more than integerDigits digits.
const countDigits, integerDigits = 12, 20

// wholeDigits bounds the digits before the point of a number.
func (o operand) wholeDigits() int {
	switch {
	case o.digits > 0:
		return o.digits
	case o.property.Type != ontology.Decimal:
		return integerDigits
	case o.existing == nil:
		return max(1, ontology.MaxDigits-o.property.Scale)
	}
	_, size, _ := strings.Cut(o.existing.Native, "(")
	size, _, _ = strings.Cut(size, ",")
	if precision, err := strconv.Atoi(size); err == nil {
		return max(1, precision-o.existing.Scale)
	}
	return 35 // as the widest column of MySQL with all its places
}

// resultDigits bounds the digits before the point that a function works with.
func resultDigits(fn sif.Function, args []operand) int {
	first := args[0].wholeDigits()
	last := args[len(args)-1]
	switch {
	case fn == sif.Multiply:
		return first + last.wholeDigits()
	case fn == sif.Divide:
		return first + last.property.Scale + 2
	case args[0].property.Type == ontology.Float || fn == source.Extract:
		return 31
	}
	return max(first, last.wholeDigits()) + 1
}
