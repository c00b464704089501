// Package expr compiles and evaluates a domain's expressions: CEL over the rows
// of an ontology, with exact decimals, and text that embeds it as ${…}.
package expr

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/types"

	"github.com/ontogate/ontogate/ontology"
	"github.com/ontogate/ontogate/sif"
)

// costLimit stops an expression after about that many steps.
const costLimit = 100_000

// A Compiler compiles the expressions of one ontology, each once. It is safe for concurrent use.
type Compiler struct {
	base     func() (*cel.Env, error)
	ontology *ontology.Ontology
	zone     *time.Location
	programs sync.Map // by programKey
	scopes   sync.Map // by scopeKey
	claims   sync.Map // the names of those that the programs read
	// recordTypes holds the type of each parameter that is a record, and records those parameters by its name.
	recordTypes map[*ontology.Param]*types.Type
	records     map[string]*ontology.Param
}

// A programKey identifies a compiled expression in the cache.
type programKey struct {
	scope *Scope
	text  string
}

// NewCompiler returns a compiler for expressions over the entities of o. Days begin at midnight in the zone.
func NewCompiler(o *ontology.Ontology, zone *time.Location) *Compiler {
	c := &Compiler{ontology: o, zone: zone, recordTypes: map[*ontology.Param]*types.Type{}, records: map[string]*ontology.Param{}}
	for _, command := range o.Commands {
		for _, p := range ontology.AllParams(command.Params) {
			if p.Fields != nil {
				name := fmt.Sprintf("record%d.%s", len(c.records), p.Name)
				c.recordTypes[p] = types.NewObjectType(name)
				c.records[name] = p
			}
		}
	}
	c.base = sync.OnceValues(func() (*cel.Env, error) {
		registry, err := types.NewRegistry()
		if err != nil {
			return nil, err
		}
		return cel.NewEnv(slices.Concat([]cel.EnvOption{
			cel.CustomTypeProvider(&provider{registry, c}), cel.CrossTypeNumericComparisons(true), dateFunction,
			cel.Variable("caller", types.NewObjectType(callerType)),
			cel.Variable("now", types.TimestampType),
			cel.Variable("today", types.TimestampType),
		}, numberFunctions(), libraries())...)
	})
	return c
}

// A Mistake is what is wrong with an expression, and how to fix it.
type Mistake struct{ Message, Hint string }

func (m *Mistake) Error() string { return strings.TrimSpace(m.Message + ". " + m.Hint) }

// A Program is a checked expression.
type Program struct {
	program cel.Program
	result  *types.Type
	zone    *time.Location
	// Variables are the names of its scope that it mentions.
	Variables []string
	// Selects are the properties and relations that it reads, of any row.
	Selects []Selection
	// Reads are the names that it selects from row itself.
	Reads []string
	// Claims names those of the caller that it reads, and testedClaims those that it asks about with has.
	Claims, testedClaims []string
	// Truncates is set if it divides two integers other than directly inside int(…), and so may drop a fraction unawares.
	Truncates bool
}

// A Selection is a property or a relation of an entity.
type Selection struct {
	Entity *ontology.Entity
	Name   string
}

// Compile is [Scope.Compile] in the scope [Compiler.Over] an entity.
func (c *Compiler) Compile(entity *ontology.Entity, text string) (*Program, error) {
	return c.Over(entity).Compile(text)
}

// Compile checks an expression. The error is a *[Mistake].
func (s *Scope) Compile(text string) (*Program, error) {
	c := s.compiler
	key := programKey{s, text}
	if known, ok := c.programs.Load(key); ok {
		return known.(*Program), nil
	}
	env, err := s.env()
	if err != nil {
		return nil, err
	}
	checked, issues := check(env, text, false)
	if issues.Err() != nil {
		checked, _ = check(env, text, true)
		if checked == nil {
			return nil, s.explain(text, issues)
		}
	}
	if err := c.checkEqualities(checked.NativeRep()); err != nil {
		return nil, err
	}
	p := &Program{result: checked.OutputType(), zone: c.zone, Truncates: truncates(checked.NativeRep())}
	if p.program, err = env.Program(checked, cel.CostLimit(costLimit), cel.CustomDecoratorV2(c.exactOperators)); err != nil {
		return nil, &Mistake{Message: err.Error()}
	}
	if err := p.collectUses(checked.NativeRep(), s); err != nil {
		return nil, err
	}
	for _, name := range p.Claims {
		c.claims.Store(name, true)
	}
	c.programs.Store(key, p)
	return p, nil
}

func check(env *cel.Env, text string, widenBranches bool) (*cel.Ast, *cel.Issues) {
	parsed, issues := env.Parse(text)
	if issues.Err() != nil {
		return nil, issues
	}
	rewrite(parsed.NativeRep(), []rune(text), widenBranches)
	return env.Check(parsed)
}

// collectUses fills in Variables, Selects and Reads. Reads decides which computed properties are hidden along with
// their inputs, so it must miss nothing: a kind of node that is not listed here is refused.
func (p *Program) collectUses(tree *ast.AST, s *Scope) (mistake error) {
	entity := s.subject
	variables := s.names()
	ast.PostOrderVisit(tree.Expr(), ast.NewExprVisitor(func(e ast.Expr) {
		switch e.Kind() {
		case ast.IdentKind:
			if slices.Contains(variables, e.AsIdent()) {
				p.Variables = append(p.Variables, e.AsIdent())
			}
		case ast.SelectKind:
			p.noteClaim(tree, e.AsSelect())
			if owner := s.Entity(Type{tree.GetType(e.AsSelect().Operand().ID())}); owner != nil {
				p.Selects = append(p.Selects, Selection{owner, e.AsSelect().FieldName()})
			}
			if entity != nil && mayBeRow(tree, e.AsSelect().Operand(), entity) {
				p.Reads = append(p.Reads, e.AsSelect().FieldName())
			}
		case ast.LiteralKind, ast.CallKind, ast.ListKind, ast.MapKind, ast.ComprehensionKind:
			// They read only through their children, which are visited too.
		default:
			mistake = &Mistake{Message: "this kind of expression is not supported", Hint: "Use values, properties, operators, functions, lists and maps."}
		}
	}))
	return mistake
}

// mayBeRow reports whether an operand can be row itself, as in `(c ? row : old).name` or `[row].map(r, r.name)`.
// Old and a related row, as in `row.manager.name`, are not.
func mayBeRow(tree *ast.AST, operand ast.Expr, entity *ontology.Entity) bool {
	if !tree.GetType(operand.ID()).IsExactType(rowType(entity)) || operand.AsIdent() == "old" {
		return false
	}
	isRelation := operand.Kind() == ast.SelectKind && tree.GetType(operand.AsSelect().Operand().ID()).Kind() == types.StructKind
	return !isRelation
}

// Clock reports whether the value depends on the time.
func (p *Program) Clock() bool {
	return slices.Contains(p.Variables, "now") || slices.Contains(p.Variables, "today")
}

// Vars are what an expression is evaluated over.
type Vars struct {
	Row, Old Row // nil if there is none
	Caller   sif.Caller
	Now      time.Time // in the domain's time zone, which decides what today is
	// Named gives the values of the names that [Scope.With] has added.
	Named func(name string) (_ Value, found bool)
}

// Type returns that of the expression's values.
func (p *Program) Type() Type { return Type{p.result} }

// Value returns the expression's value as it is, for a name to stand for.
func (p *Program) Value(v *Vars) (Value, error) {
	out, _, err := p.program.Eval(activation{v})
	return Value{out}, err
}

// Eval returns the expression's value as a [sif.Value]. A row yields its key.
func (p *Program) Eval(v *Vars) (sif.Value, error) {
	out, err := p.Value(v)
	if err != nil {
		return nil, err
	}
	return fromCEL(out.cel, p.zone)
}

// Holds evaluates a condition.
func (p *Program) Holds(v *Vars) (bool, error) {
	out, err := p.Eval(v)
	holds, ok := out.(bool)
	if err == nil && !ok {
		err = fmt.Errorf("the condition is %q, not true or false", sif.Format(out))
	}
	return holds, err
}

// Fits reports whether the expression's values can be those of a property of that type.
func (p *Program) Fits(t ontology.Type) bool {
	switch kind := p.result.Kind(); {
	case kind == types.DynKind, kind == types.NullTypeKind, kind == types.StructKind, t == ontology.JSON:
		return true
	case isNumber(p.result):
		return t.Numeric() || t.Textual()
	case kind == types.TimestampKind:
		return t.Temporal() || t.Textual()
	case kind == types.BoolKind:
		return t == ontology.Boolean
	default: // text may spell any other value, and is parsed as any input is
		return kind == types.StringKind && t != ontology.Boolean
	}
}
