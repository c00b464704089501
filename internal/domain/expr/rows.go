package expr

import (
	"encoding/json"
	"errors"
	"reflect"
	"slices"
	"strings"
	"time"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/interpreter"

	"github.com/ontogate/ontogate/internal/base/decimal"
	"github.com/ontogate/ontogate/ontology"
	"github.com/ontogate/ontogate/sif"
)

// A Row gives an expression what it asks for, and may read the store to do so.
type Row interface {
	Entity() *ontology.Entity
	Value(p *ontology.Property) (sif.Value, error)
	// Related returns the rows that a relation leads to, in the order of their keys.
	Related(r *ontology.Relation) ([]Row, error)
}

const (
	rowPrefix  = "entity."
	callerType = "ontogate.Caller"
)

func rowType(e *ontology.Entity) *types.Type { return types.NewObjectType(rowPrefix + e.Name) }

// A provider tells CEL that entities are struct types, and how to read their fields.
type provider struct {
	*types.Registry
	*Compiler
}

func entityOf(o *ontology.Ontology, typeName string) *ontology.Entity {
	if name, ok := strings.CutPrefix(typeName, rowPrefix); ok {
		return o.Entity(name)
	}
	return nil
}

func (p *provider) FindStructType(name string) (*types.Type, bool) {
	if name == callerType || name == claimsType || p.records[name] != nil || entityOf(p.ontology, name) != nil {
		return types.NewTypeTypeWithParam(types.NewObjectType(name)), true
	}
	return p.Registry.FindStructType(name)
}

func (p *provider) FindStructFieldType(typeName, name string) (*types.FieldType, bool) {
	e := entityOf(p.ontology, typeName)
	switch {
	case typeName == callerType && name == "user":
		return field(types.StringType, func(c sif.Caller) (ref.Val, error) { return types.String(c.User), nil }), true
	case typeName == callerType && name == "role":
		return field(types.StringType, func(c sif.Caller) (ref.Val, error) { return types.String(c.Role), nil }), true
	case typeName == callerType && name == "claims":
		return claimsField, true
	case typeName == claimsType:
		return claimField(name), true
	case p.records[typeName] != nil:
		fields := p.records[typeName].Fields
		i := slices.IndexFunc(fields, func(f *ontology.Param) bool { return f.Name == name })
		if i < 0 {
			return nil, false
		}
		return field(p.paramType(fields[i]).cel, func(r *record) (ref.Val, error) { return r.fields[i].cel, nil }), true
	case e == nil:
		return p.Registry.FindStructFieldType(typeName, name)
	}
	if r := e.Relation(name); r != nil && r.Name == name {
		return relationField(r), true
	}
	if prop := e.Property(name); prop != nil && prop.Name == name {
		return field(celType(prop.Type), func(row Row) (ref.Val, error) {
			v, err := row.Value(prop)
			return toCEL(v), err
		}), true
	}
	return nil, false
}

// relationField is a list of rows for a to-many relation, and otherwise one row or null.
func relationField(r *ontology.Relation) *types.FieldType {
	t := RowType(r.To)
	if r.Many {
		t = t.List()
	}
	return field(t.cel, func(row Row) (ref.Val, error) {
		related, err := row.Related(r)
		values := make([]Value, len(related))
		for i, other := range related {
			values[i] = RowValue(other)
		}
		switch {
		case r.Many:
			return ListValue(values).cel, err
		case len(values) == 0:
			return types.NullValue, err
		}
		return values[0].cel, err
	})
}

func field[T any](t *types.Type, get func(T) (ref.Val, error)) *types.FieldType {
	getFrom := func(target any) (any, error) {
		if value, ok := target.(T); ok {
			return get(value)
		}
		return nil, errors.New("a property of a row that does not exist")
	}
	return &types.FieldType{Type: t, GetFrom: getFrom, IsSet: func(target any) bool {
		v, err := getFrom(target)
		return err == nil && v != types.NullValue
	}}
}

func celType(t ontology.Type) *types.Type {
	switch t {
	case ontology.Integer:
		return types.NewNullableType(types.IntType)
	case ontology.Float:
		return types.NewNullableType(types.DoubleType)
	case ontology.Boolean:
		return types.NewNullableType(types.BoolType)
	case ontology.Decimal:
		return decimalType
	case ontology.Date, ontology.DateTime:
		return types.TimestampType
	case ontology.JSON:
		return types.DynType
	}
	return types.NewNullableType(types.StringType)
}

// An object is a row, a record or the caller, as a CEL value.
type object struct {
	typ   *types.Type
	value any
}

func rowValue(row Row) ref.Val {
	if row == nil {
		return types.NullValue
	}
	return object{rowType(row.Entity()), row}
}

func (o object) ConvertToNative(reflect.Type) (any, error) {
	return nil, errors.New("a row is not a plain value")
}
func (o object) ConvertToType(t ref.Type) ref.Val { return types.NewErr("a row is not a %s", t) }
func (o object) Type() ref.Type                   { return o.typ }
func (o object) Value() any                       { return o.value }

// Equal holds for two rows of one family with one key, and for two records with equal fields.
func (o object) Equal(other ref.Val) ref.Val {
	if a, isRecord := o.value.(*record); isRecord {
		b, _ := other.Value().(*record)
		return types.Bool(b != nil && slices.EqualFunc(a.fields, b.fields, func(x, y Value) bool { return equal(x.cel, y.cel) == types.True }))
	}
	a, okA := o.value.(Row)
	b, okB := other.Value().(Row)
	if !okA || !okB || a.Entity().Root() != b.Entity().Root() {
		return types.False
	}
	for _, part := range a.Entity().Key {
		keyA, errA := a.Value(part)
		keyB, errB := b.Value(part)
		if err := errors.Join(errA, errB); err != nil {
			return types.WrapErr(err) // false would make != hold
		}
		if keyA != keyB {
			return types.False
		}
	}
	return types.True
}

// An activation resolves an expression's variables from [Vars].
type activation struct{ *Vars }

func (a activation) Parent() interpreter.Activation { return nil }

func (a activation) ResolveName(name string) (any, bool) {
	switch name {
	case "row":
		return rowValue(a.Row), true
	case "old":
		return rowValue(a.Old), true
	case "caller":
		return object{types.NewObjectType(callerType), a.Caller}, true
	case "now":
		return toCEL(a.Now), true
	case "today":
		return toCEL(sif.Date(a.Now.Format(time.DateOnly))), true
	}
	if a.Named == nil {
		return nil, false
	}
	v, found := a.Named(name)
	return v.cel, found
}

// dateZone marks a timestamp as a date, which is its midnight in this zone. The zone has UTC's offset,
// and CEL's arithmetic preserves it, so the result of date arithmetic is still known to be a date.
var dateZone = time.FixedZone("date", 0)

// instant converts a date, or a time computed from one, to the same wall-clock time in a zone. Other timestamps stay as they are.
func instant(t types.Timestamp, zone *time.Location) types.Timestamp {
	if t.Location() != dateZone {
		return t
	}
	return types.Timestamp{Time: time.Date(t.Year(), t.Month(), t.Day(), t.Hour(), t.Minute(), t.Second(), t.Nanosecond(), zone)}
}

// align prepares two operands: a date that meets a datetime becomes an instant in the zone.
// Two dates stay as they are, so that each day between them has 24 hours.
func align(a, b ref.Val, zone *time.Location) (ref.Val, ref.Val) {
	x, okA := a.(types.Timestamp)
	y, okB := b.(types.Timestamp)
	if !okA || !okB || x.Location() == y.Location() {
		return a, b
	}
	return instant(x, zone), instant(y, zone)
}

var dateFunction = cel.Function("date", cel.Overload("date_string", []*types.Type{types.StringType}, types.TimestampType,
	cel.UnaryBinding(func(text ref.Val) ref.Val { return toCEL(sif.Date(text.(types.String))) })))

func toCEL(v sif.Value) ref.Val {
	switch v := v.(type) {
	case sif.Decimal:
		return parseNumber(string(v))
	case sif.Date:
		day, err := time.ParseInLocation(time.DateOnly, string(v), dateZone)
		if err != nil {
			return types.NewErr("%q is not a date", v)
		}
		return types.Timestamp{Time: day}
	case time.Time:
		return types.Timestamp{Time: v.UTC()}
	case sif.JSON:
		return parseJSON(v)
	}
	return types.DefaultTypeAdapter.NativeToValue(v)
}

func fromCEL(v ref.Val, zone *time.Location) (sif.Value, error) {
	switch v := v.(type) {
	case types.Null:
		return nil, nil
	case types.Bool, types.Int, types.Double, types.String:
		return v.Value(), nil
	case number:
		return sif.Decimal(decimal.Round(v.Decimal, max(0, int(-v.Exponent)))), nil
	case types.Timestamp:
		if v.Location() == dateZone && v.Equal(types.Timestamp{Time: v.Truncate(24 * time.Hour)}) == types.True {
			return sif.Date(v.Format(time.DateOnly)), nil
		}
		return time.UnixMilli(instant(v, zone).UnixMilli()).UTC(), nil
	case object:
		if row, ok := v.value.(Row); ok && len(row.Entity().Key) == 1 {
			return row.Value(row.Entity().Key[0])
		}
	}
	tree, err := jsonTree(v, zone)
	if err != nil {
		return nil, err
	}
	text, err := json.Marshal(tree)
	return sif.JSON(text), err
}
