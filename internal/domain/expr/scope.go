package expr

import (
	"errors"
	"regexp"
	"slices"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"

	"github.com/ontogate/ontogate/ontology"
	"github.com/ontogate/ontogate/sif"
)

// A Scope is the names that an expression may use besides caller, now and today. Equal scopes are one pointer.
type Scope struct {
	compiler *Compiler
	// subject is the entity of row and old, or nil if there are none.
	subject *ontology.Entity
	// outer has all the names but the last. It is nil if there are none.
	outer *Scope
	name  string
	typ   Type
}

type scopeKey struct {
	subject   *ontology.Entity
	outer     *Scope
	name, typ string
}

func (c *Compiler) intern(key scopeKey, typ Type) *Scope {
	known, ok := c.scopes.Load(key)
	if !ok {
		known, _ = c.scopes.LoadOrStore(key, &Scope{c, key.subject, key.outer, key.name, typ})
	}
	return known.(*Scope)
}

// Over returns the scope in which row and old are rows of the entity, or do not exist if that is nil.
func (c *Compiler) Over(entity *ontology.Entity) *Scope {
	return c.intern(scopeKey{subject: entity}, Type{})
}

// Params returns the scope of a command's parameters.
func (c *Compiler) Params(command *ontology.Command) *Scope {
	s := c.Over(nil)
	for _, p := range command.Params {
		s = s.With(p.Name, c.paramType(p))
	}
	return s
}

// With returns the scope with one more name. Expressions can use it only if it is [Usable].
func (s *Scope) With(name string, typ Type) *Scope {
	return s.compiler.intern(scopeKey{s.subject, s, name, typ.cel.String()}, typ)
}

// Lookup returns the type of a name that [Scope.With] has added.
func (s *Scope) Lookup(name string) (_ Type, found bool) {
	for ; s.outer != nil; s = s.outer {
		if s.name == name {
			return s.typ, true
		}
	}
	return Type{}, false
}

// Entity returns the entity whose rows have that type, or nil.
func (s *Scope) Entity(t Type) *ontology.Entity {
	return entityOf(s.compiler.ontology, t.cel.TypeName())
}

var (
	identifier = regexp.MustCompile(`^[A-Za-z_]\w*$`)
	// reserved holds our own variables, CEL's keywords, and the names of its types.
	reserved = regexp.MustCompile(`^(row|old|caller|now|today|true|false|null|in|as|break|const|continue|else|for|function|if|import|let|loop|` +
		`package|namespace|return|var|void|while|int|uint|double|bool|string|bytes|list|map|null_type|type|decimal)$`)
)

// Usable reports whether an expression can refer to a value by that name.
func Usable(name string) bool { return identifier.MatchString(name) && !reserved.MatchString(name) }

// names returns all that an expression may use.
func (s *Scope) names() (names []string) {
	for ; s.outer != nil; s = s.outer {
		if Usable(s.name) && !slices.Contains(names, s.name) {
			names = append(names, s.name)
		}
	}
	if s.subject != nil {
		names = append(names, "row", "old")
	}
	return append(names, "caller", "now", "today")
}

// typeOf returns the type of a name, or nil.
func (s *Scope) typeOf(name string) *types.Type {
	if (name == "row" || name == "old") && s.subject != nil {
		return rowType(s.subject)
	}
	if t, found := s.Lookup(name); found && Usable(name) {
		return t.cel
	}
	return nil
}

func (s *Scope) env() (*cel.Env, error) {
	env, err := s.compiler.base()
	var declarations []cel.EnvOption
	for _, name := range s.names() {
		if t := s.typeOf(name); t != nil {
			declarations = append(declarations, cel.Variable(name, t))
		}
	}
	if err != nil || declarations == nil {
		return env, err
	}
	return env.Extend(declarations...)
}

// A Type is that of an expression's values.
type Type struct{ cel *types.Type }

// Any is the type of a value about which nothing is known.
var Any = Type{types.DynType}

// TypeOf returns the type of a property's values.
func TypeOf(t ontology.Type) Type { return Type{celType(t)} }

// RowType returns the type of an entity's rows.
func RowType(e *ontology.Entity) Type { return Type{rowType(e)} }

// List returns the type of the lists of such values.
func (t Type) List() Type { return Type{types.NewListType(t.cel)} }

// Item returns the type of a list's items, and whether this may be a list.
func (t Type) Item() (_ Type, isList bool) {
	if t.cel.Kind() == types.ListKind {
		return Type{t.cel.Parameters()[0]}, true
	}
	return Any, t == Any
}

func (c *Compiler) paramType(p *ontology.Param) Type {
	t := TypeOf(p.Type)
	switch {
	case p.Row != nil:
		t = RowType(p.Row)
	case p.Fields != nil:
		t = Type{c.recordTypes[p]}
	}
	if p.Many {
		return t.List()
	}
	return t
}

// A Value is what a name stands for: a plain value, a row, a record, or a list of those.
type Value struct{ cel ref.Val }

// ValueOf returns a property's value.
func ValueOf(v sif.Value) Value { return Value{toCEL(v)} }

// RowValue returns a row, which is read anew by each expression.
func RowValue(row Row) Value { return Value{rowValue(row)} }

// ListValue returns a list.
func ListValue(items []Value) Value {
	values := make([]ref.Val, len(items))
	for i, item := range items {
		values[i] = item.cel
	}
	return Value{types.NewRefValList(types.DefaultTypeAdapter, values)}
}

// RecordValue returns a record with the values of a parameter's fields, in their order.
func (c *Compiler) RecordValue(p *ontology.Param, fields []Value) Value {
	return Value{object{c.recordTypes[p], &record{p, fields}}}
}

type record struct {
	param  *ontology.Param
	fields []Value
}

// Row returns the row that a value is, or nil.
func (v Value) Row() Row {
	row, _ := v.cel.Value().(Row)
	return row
}

// Items returns those of a list.
func (v Value) Items() (items []Value, _ error) {
	list, isList := v.cel.(traits.Lister)
	if !isList {
		return nil, errors.New("it is not a list")
	}
	for _, item := range itemsOf(list) {
		items = append(items, Value{item})
	}
	return items, nil
}
