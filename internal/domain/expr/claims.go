package expr

import (
	"fmt"
	"slices"

	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"

	"github.com/ontogate/ontogate/sif"
)

// claimsType is that of caller.claims. It is a struct with a field of every name, and not a map, so that
// the claims which an expression reads are known when it is compiled.
const claimsType = "ontogate.Claims"

var claimsField = field(types.NewObjectType(claimsType), func(c sif.Caller) (ref.Val, error) {
	return object{types.NewObjectType(claimsType), c.Claims}, nil
})

// claimField fails for a claim that the caller lacks, so that nothing can be compared with it.
func claimField(name string) *types.FieldType {
	return field(types.StringType, func(c sif.Claims) (ref.Val, error) {
		if value := c.Get(name); value != "" {
			return types.String(value), nil
		}
		return nil, fmt.Errorf("the caller has no claim %s", name)
	})
}

// selectClaim turns caller.claims['NAME'] into a selection, for the names that are not identifiers.
func selectClaim(index ast.Expr) {
	args := index.AsCall().Args()
	name, isText := args[1].AsLiteral().(types.String)
	if of := args[0].AsSelect(); isText && of.FieldName() == "claims" && of.Operand().AsIdent() == "caller" {
		index.SetKindCase(ast.NewExprFactory().NewSelect(0, args[0], string(name)))
	}
}

// noteClaim records the claim that a selection reads, if it reads one.
func (p *Program) noteClaim(tree *ast.AST, selection ast.SelectExpr) {
	if tree.GetType(selection.Operand().ID()).TypeName() != claimsType {
		return
	}
	p.Claims = append(p.Claims, selection.FieldName())
	if selection.IsTestOnly() {
		p.testedClaims = append(p.testedClaims, selection.FieldName())
	}
}

// NeededClaims returns the claims that it reads and does not ask about with has.
func (p *Program) NeededClaims() []string {
	return slices.DeleteFunc(slices.Clone(p.Claims), func(name string) bool { return slices.Contains(p.testedClaims, name) })
}

// ReadsClaims reports whether the value depends on a claim.
func (t *Template) ReadsClaims() bool {
	return slices.ContainsFunc(t.programs, func(p *Program) bool { return len(p.Claims) > 0 })
}

// Claims names those that the expressions compiled so far read. Once a domain has been checked, that is all of its own.
func (c *Compiler) Claims() (names []string) {
	for name := range c.claims.Range {
		names = append(names, name.(string))
	}
	slices.Sort(names)
	return names
}
