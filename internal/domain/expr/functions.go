package expr

import (
	"slices"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/decls"
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"
	"cel.dev/cel-go/ext"
	"github.com/cockroachdb/apd/v3"

	"github.com/ontogate/ontogate/internal/base/decimal"
	"github.com/ontogate/ontogate/ontology"
)

// libraries returns CEL's functions on text, lists and numbers, extended to decimals, and sum.
func libraries() []cel.EnvOption {
	dec := decimalType
	decimals := types.NewListType(dec)
	items := types.NewListType(types.NewTypeParamType("T"))
	options := []cel.EnvOption{
		ext.Strings(), ext.Lists(ext.ListsMaxRangeSize(costLimit)), ext.Math(),
		cel.Function("sort", cel.MemberOverload("list_decimal_sort", []*types.Type{decimals}, decimals)),
		cel.Function("@sortByAssociatedKeys", cel.MemberOverload("list_decimal_sortByAssociatedKeys", []*types.Type{items, decimals}, items)),
		cel.Function("sum", decls.DisableTypeGuards(true),
			sumOverload(dec, number{new(apd.Decimal)}), sumOverload(types.IntType, types.IntZero), sumOverload(types.DoubleType, types.Double(0))),
		cel.Function("math.round", cel.Overload("round_decimal_places", []*types.Type{dec, types.IntType}, dec, cel.BinaryBinding(roundTo))),
	}
	for name, do := range map[string]func(d, x *apd.Decimal) (apd.Condition, error){
		"math.abs": decimal.Context.Abs, "math.ceil": decimal.Context.Ceil, "math.floor": decimal.Context.Floor,
	} {
		options = append(options, cel.Function(name, cel.Overload(name+"_decimal", []*types.Type{dec}, dec, cel.UnaryBinding(func(v ref.Val) ref.Val {
			d := new(apd.Decimal)
			if _, err := do(d, v.(number).Decimal); err != nil {
				return types.WrapErr(err)
			}
			return number{d}
		}))))
	}
	options = append(options, cel.Function("math.round", cel.Overload("round_decimal", []*types.Type{dec}, dec,
		cel.UnaryBinding(func(v ref.Val) ref.Val { return roundTo(v, types.IntZero) }))))
	for name, wanted := range extremes {
		for _, pair := range [][]*types.Type{{dec, dec}, {dec, types.IntType}, {types.IntType, dec}} {
			id := name + pair[0].String() + pair[1].String()
			options = append(options, cel.Function(name, cel.Overload(id, pair, dec, cel.FunctionBinding(extreme(wanted)))))
		}
		options = append(options, cel.Function(name, cel.Overload(name+"_decimals", []*types.Type{decimals}, dec, cel.FunctionBinding(extreme(wanted)))))
	}
	return options
}

func itemsOf(list traits.Lister) (items []ref.Val) {
	for each := list.Iterator(); each.HasNext() == types.True; {
		items = append(items, each.Next())
	}
	return items
}

// sumOverload adds up a list of one type. It leaves out nulls, as the sum of a find does.
func sumOverload(t *types.Type, zero ref.Val) cel.FunctionOpt {
	return cel.Overload("sum_"+t.TypeName(), []*types.Type{types.NewListType(t)}, t, cel.UnaryBinding(func(v ref.Val) ref.Val {
		list, isList := v.(traits.Lister)
		if !isList {
			return types.MaybeNoSuchOverloadErr(v)
		}
		total := zero
		for _, item := range itemsOf(list) {
			if item != types.NullValue {
				total = numberOperators[operators.Add].apply(total, item)
			}
		}
		return total
	}))
}

// roundTo rounds halves away from zero, as CEL's math.round does.
func roundTo(v, places ref.Val) ref.Val {
	n := places.(types.Int)
	if n < 0 || n > ontology.MaxScale {
		return types.NewErr("math.round cannot keep %d places", n)
	}
	context := *decimal.Context
	context.Rounding = apd.RoundHalfUp
	context.Traps = apd.DefaultTraps
	d := new(apd.Decimal)
	if _, err := context.Quantize(d, v.(number).Decimal, -int32(n)); err != nil {
		return types.WrapErr(err)
	}
	return number{d}
}

// extremes are the functions that math.least and math.greatest stand for, with the order that each looks for.
var extremes = map[string]int{"math.@min": -1, "math.@max": 1}

// extreme returns the function that picks the least of some numbers, or of one list, for -1, and the greatest for 1.
// The result is a decimal if any of them is.
func extreme(wanted int) func(...ref.Val) ref.Val {
	return func(values ...ref.Val) ref.Val {
		if list, isList := values[0].(traits.Lister); isList && len(values) == 1 {
			values = itemsOf(list)
		}
		var best number
		picked := types.NewErr("the list is empty")
		for i, v := range values {
			n, ok := toNumber(v)
			if !ok {
				return types.MaybeNoSuchOverloadErr(v)
			}
			if i == 0 || n.Cmp(best.Decimal) == wanted {
				best = n
				picked = v
			}
		}
		if slices.ContainsFunc(values, func(v ref.Val) bool { return v.Type() == decimalType }) {
			return best
		}
		return picked
	}
}
