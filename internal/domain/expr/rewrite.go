package expr

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/types"

	"github.com/ontogate/ontogate/internal/base/nearest"
)

// equalsFunction replaces ==, which CEL allows only between values of one type.
const equalsFunction = "@equals"

var numberLiteral = regexp.MustCompile(`^-?\s*[0-9]*\.?[0-9]+([eE][-+]?[0-9]+)?`)

// rewrite prepares a parsed expression for exact numbers: 0.1 becomes a decimal
// made from its text, and == becomes equalsFunction. With widenBranches, the 0
// of `x ? row.price : 0` becomes a decimal too.
func rewrite(tree *ast.AST, text []rune, widenBranches bool) {
	f := ast.NewExprFactory()
	last := ast.MaxID(tree)
	id := func() int64 {
		last++
		return last
	}
	toDecimal := func(e ast.Expr, digits string) {
		e.SetKindCase(f.NewCall(0, "decimal", f.NewLiteral(id(), types.String(digits))))
	}
	ast.PostOrderVisit(tree.Expr(), ast.NewExprVisitor(func(e ast.Expr) {
		if _, isFloat := e.AsLiteral().(types.Double); isFloat {
			at, _ := tree.SourceInfo().GetOffsetRange(e.ID())
			digits := strings.TrimLeft(numberLiteral.FindString(string(text[at.Start:])), "- \t\n")
			if e.AsLiteral().(types.Double) < 0 {
				digits = "-" + digits
			}
			toDecimal(e, digits)
			return
		}
		switch args := e.AsCall().Args(); e.AsCall().FunctionName() {
		case operators.Equals:
			e.SetKindCase(f.NewCall(0, equalsFunction, args...))
		case operators.NotEquals:
			e.SetKindCase(f.NewCall(0, operators.LogicalNot, f.NewCall(id(), equalsFunction, args...)))
		case operators.Index:
			selectClaim(e)
		case operators.Conditional:
			for _, branch := range args[1:] {
				if n, isInt := branch.AsLiteral().(types.Int); isInt && widenBranches {
					toDecimal(branch, fmt.Sprint(int64(n)))
				}
			}
		}
	}))
}

// truncates reports whether an expression divides two integers other than directly inside int(…).
func truncates(tree *ast.AST) bool {
	return slices.ContainsFunc(ast.MatchDescendants(ast.NavigateAST(tree), ast.FunctionMatcher(operators.Divide)), func(e ast.NavigableExpr) bool {
		parent, nested := e.Parent()
		return e.Type().Kind() == types.IntKind && (!nested || parent.AsCall().FunctionName() != "int")
	})
}

// checkEqualities does for equalsFunction what the checker does for ==, and also
// refuses to compare a value set with a string that is not among its members.
func (c *Compiler) checkEqualities(tree *ast.AST) (mistake error) {
	ast.PostOrderVisit(tree.Expr(), ast.NewExprVisitor(func(e ast.Expr) {
		if mistake != nil || e.Kind() != ast.CallKind {
			return
		}
		switch args := e.AsCall().Args(); e.AsCall().FunctionName() {
		case equalsFunction:
			mistake = canBeEqual(tree.GetType(args[0].ID()), tree.GetType(args[1].ID()))
			if mistake == nil {
				mistake = c.checkMembers(tree, args[0], args[1])
			}
			if mistake == nil {
				mistake = c.checkMembers(tree, args[1], args[0])
			}
		case operators.In:
			mistake = c.checkMembers(tree, args[0], args[1].AsList().Elements()...)
		}
	}))
	return mistake
}

func canBeEqual(a, b *types.Type) error {
	matchesAny := func(t *types.Type) bool { return t.Kind() == types.DynKind || t.Kind() == types.NullTypeKind }
	if matchesAny(a) || matchesAny(b) || a.Kind() == b.Kind() || (isNumber(a) && isNumber(b)) {
		return nil
	}
	m := &Mistake{Message: strings.ReplaceAll(fmt.Sprintf("%s and %s cannot be equal", a.TypeName(), b.TypeName()), rowPrefix, "")}
	switch {
	case a.Kind() == types.StringKind && isNumber(b), isNumber(a) && b.Kind() == types.StringKind:
		m.Hint = "Convert one with int(…) or string(…)."
	case a.Kind() == types.StructKind || b.Kind() == types.StructKind:
		m.Hint = "A relation is the related row: compare its key."
	case a.Kind() == types.TimestampKind || b.Kind() == types.TimestampKind:
		m.Hint = "Write date('2024-03-01') or timestamp('2024-03-01T09:30:00Z')."
	}
	return m
}

func (c *Compiler) checkMembers(tree *ast.AST, field ast.Expr, literals ...ast.Expr) error {
	if field.Kind() != ast.SelectKind {
		return nil
	}
	entity := entityOf(c.ontology, tree.GetType(field.AsSelect().Operand().ID()).TypeName())
	if entity == nil {
		return nil
	}
	p := entity.Property(field.AsSelect().FieldName())
	for _, literal := range literals {
		if s, ok := literal.AsLiteral().(types.String); ok && p != nil && p.Values != nil && !slices.Contains(p.Values.Members, string(s)) {
			return &Mistake{Message: fmt.Sprintf("%s is never %q", p.Name, string(s)), Hint: nearest.Hint(string(s), p.Values.Members)}
		}
	}
	return nil
}
