package expr

import (
	"errors"
	"fmt"
	"reflect"
	"strconv"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"
	"cel.dev/cel-go/interpreter"
	"github.com/cockroachdb/apd/v3"

	"github.com/ontogate/ontogate/internal/base/decimal"
)

// CEL has no decimals, so they are an opaque type here. The operators are
// declared for it, and exactOperators puts their implementation in place.
var decimalType = types.NewOpaqueType("decimal")

// A number is an exact decimal as a CEL value.
type number struct{ *apd.Decimal }

func (n number) ConvertToNative(reflect.Type) (any, error) {
	return nil, errors.New("a decimal needs string() or double() here")
}
func (n number) Type() ref.Type                   { return decimalType }
func (n number) Value() any                       { return n }
func (n number) Equal(other ref.Val) ref.Val      { return equal(n, other) }
func (n number) ConvertToType(t ref.Type) ref.Val { return types.NewErr("a decimal is not a %s", t) }

// Compare lets lists of decimals be sorted.
func (n number) Compare(other ref.Val) ref.Val {
	if m, ok := toNumber(other); ok {
		return types.Int(n.Cmp(m.Decimal))
	}
	return types.MaybeNoSuchOverloadErr(other)
}

func parseNumber(text string) ref.Val {
	d, err := decimal.Parse(text)
	if err != nil {
		return types.NewErr("%q is not a number", text)
	}
	return number{d}
}

// toNumber returns any kind of number as a decimal; a float becomes the shortest one that means it.
func toNumber(v ref.Val) (number, bool) {
	switch v := v.(type) {
	case types.Int:
		return number{apd.New(int64(v), 0)}, true
	case types.Double:
		n, ok := parseNumber(strconv.FormatFloat(float64(v), 'g', -1, 64)).(number)
		return n, ok
	}
	n, ok := v.(number)
	return n, ok
}

func isNumber(t *types.Type) bool {
	return t.Kind() == types.IntKind || t.Kind() == types.DoubleKind || t.IsExactType(decimalType)
}

// An operator is one of CEL's, for two decimals and for its own types.
type operator struct {
	result   *types.Type
	exact    func(a, b *apd.Decimal) ref.Val
	standard func(a, b ref.Val) ref.Val
}

func (op operator) apply(a, b ref.Val) ref.Val {
	if x, y, ok := asDecimals(a, b); ok {
		return op.exact(x.Decimal, y.Decimal)
	}
	return op.standard(a, b)
}

func arithmetic[T any](exact func(d, a, b *apd.Decimal) (apd.Condition, error), standard func(T, ref.Val) ref.Val) operator {
	return operator{
		result: decimalType,
		exact: func(a, b *apd.Decimal) ref.Val {
			d := new(apd.Decimal)
			if _, err := exact(d, a, b); err != nil {
				return types.WrapErr(err)
			}
			return number{d}
		},
		standard: func(a, b ref.Val) ref.Val {
			if left, ok := a.(T); ok {
				return standard(left, b)
			}
			return types.MaybeNoSuchOverloadErr(a)
		},
	}
}

func divide(d, a, b *apd.Decimal) (apd.Condition, error) {
	condition, err := decimal.Division.Quo(d, a, b)
	d.Reduce(d)
	return condition, err
}

func comparison(holds func(order int) bool) operator {
	return operator{
		result: types.BoolType,
		exact:  func(a, b *apd.Decimal) ref.Val { return types.Bool(holds(a.Cmp(b))) },
		standard: func(a, b ref.Val) ref.Val {
			if left, ok := a.(traits.Comparer); ok {
				if order, ok := left.Compare(b).(types.Int); ok {
					return types.Bool(holds(int(order)))
				}
			}
			return types.MaybeNoSuchOverloadErr(a)
		},
	}
}

var numberOperators = map[string]operator{
	operators.Add:           arithmetic(decimal.Context.Add, traits.Adder.Add),
	operators.Subtract:      arithmetic(decimal.Context.Sub, traits.Subtractor.Subtract),
	operators.Multiply:      arithmetic(decimal.Context.Mul, traits.Multiplier.Multiply),
	operators.Divide:        arithmetic(divide, traits.Divider.Divide),
	operators.Less:          comparison(func(order int) bool { return order < 0 }),
	operators.LessEquals:    comparison(func(order int) bool { return order <= 0 }),
	operators.Greater:       comparison(func(order int) bool { return order > 0 }),
	operators.GreaterEquals: comparison(func(order int) bool { return order >= 0 }),
}

// asDecimals returns both values as decimals, if they are numbers that CEL cannot combine itself.
func asDecimals(a, b ref.Val) (x, y number, ok bool) {
	if _, isDecimal := a.(number); a.Type() == b.Type() && !isDecimal {
		return x, y, false
	}
	x, okA := toNumber(a)
	y, okB := toNumber(b)
	return x, y, okA && okB
}

func equal(a, b ref.Val) ref.Val {
	if x, y, ok := asDecimals(a, b); ok {
		return types.Bool(x.Cmp(y.Decimal) == 0)
	}
	if _, isDecimal := a.(number); isDecimal {
		return types.False
	}
	return types.Equal(a, b)
}

func negate(args ...ref.Val) ref.Val {
	switch v := args[0].(type) {
	case number:
		return number{new(apd.Decimal).Neg(v.Decimal)}
	case traits.Negater:
		return v.Negate()
	}
	return types.MaybeNoSuchOverloadErr(args[0])
}

// exactOperators is a CEL decorator that replaces arithmetic and comparison with versions that know decimals and dates.
func (c *Compiler) exactOperators(i interpreter.InterpretableV2) (interpreter.InterpretableV2, error) {
	call, ok := i.(interpreter.InterpretableCall)
	if !ok {
		return i, nil
	}
	if call.Function() == operators.Negate {
		return interpreter.NewCall(call.ID(), call.Function(), call.OverloadID(), call.Args(), negate), nil
	}
	if call.Function() == equalsFunction {
		return interpreter.NewCall(call.ID(), call.Function(), call.OverloadID(), call.Args(), func(args ...ref.Val) ref.Val {
			return equal(align(args[0], args[1], c.zone))
		}), nil
	}
	// With numbers of mixed types, CEL would choose the overload by the first alone.
	if wanted, isExtreme := extremes[call.Function()]; isExtreme && call.OverloadID() == "" {
		return interpreter.NewCall(call.ID(), call.Function(), "", call.Args(), extreme(wanted)), nil
	}
	op, ok := numberOperators[call.Function()]
	if !ok {
		return i, nil
	}
	return interpreter.NewCall(call.ID(), call.Function(), call.OverloadID(), call.Args(), func(args ...ref.Val) ref.Val {
		return op.apply(align(args[0], args[1], c.zone))
	}), nil
}

func numberFunctions() []cel.EnvOption {
	dec := decimalType
	integer := types.IntType
	float := types.DoubleType
	convert := func(name string, from, to *types.Type, do func(ref.Val) ref.Val) cel.EnvOption {
		return cel.Function(name, cel.Overload(fmt.Sprintf("%s_to_%s", from, name), []*types.Type{from}, to, cel.UnaryBinding(do)))
	}
	text := func(v ref.Val) ref.Val { return types.String(v.(number).Text('f')) }
	widen := func(v ref.Val) ref.Val { return parseNumber(fmt.Sprint(v.Value())) }
	options := []cel.EnvOption{
		convert("decimal", types.StringType, dec, widen),
		convert("decimal", integer, dec, widen),
		convert("decimal", float, dec, widen),
		convert("string", dec, types.StringType, text),
		convert("double", dec, float, func(v ref.Val) ref.Val { return text(v).ConvertToType(float) }),
		convert("int", dec, integer, func(v ref.Val) ref.Val {
			var whole apd.Decimal
			v.(number).Modf(&whole, nil)
			return types.String(decimal.Round(&whole, 0)).ConvertToType(integer)
		}),
		cel.Function(operators.Negate, cel.Overload("negate_decimal", []*types.Type{dec}, dec)),
		cel.Function(equalsFunction, cel.Overload("exact_equals", []*types.Type{types.DynType, types.DynType}, types.BoolType, cel.BinaryBinding(equal))),
	}
	for name, op := range numberOperators {
		pairs := [][]*types.Type{{dec, dec}, {dec, integer}, {integer, dec}, {dec, float}, {float, dec}}
		if op.result == dec {
			pairs = append(pairs, []*types.Type{integer, float}, []*types.Type{float, integer})
		}
		for _, pair := range pairs {
			options = append(options, cel.Function(name, cel.Overload(fmt.Sprintf("%s%s%s", pair[0], name, pair[1]), pair, op.result)))
		}
	}
	return options
}
