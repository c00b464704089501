// Package internal_test enforces the layout and the style that docs/architecture.md describes.
package internal_test

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/ontogate/ontogate/"

// mayImport says what each folder may import besides itself, base and the public packages.
// An entry stands for that package alone, unless it ends in a slash. The longest folder that fits applies.
var mayImport = map[string][]string{
	// Surfaces call app, and name the types that it takes and returns.
	"surface": {
		"app/", "config", "domain", "domain/access", "memory", "memory/journal", "memory/vocabulary", "rdf/", "records/adopt", "records/provision",
		"state/audit", "state/auth", "state/conversation", "state/outbox", "state/review",
	},
	"app":               {"records/", "memory/", "adapter/", "rdf/", "domain/", "state/", "notify/", "config"},
	"records":           {"domain/", "state/"},
	"records/adopt":     {"adapter/"},
	"records/engine":    {"domain/", "formula"},
	"records/exec":      {"formula"},
	"records/provision": {"adapter/"},
	"memory":            {"rdf/", "state/", "domain/"},
	"adapter":           {"formula"},
	"formula":           {},
	"rdf":               {},
	"domain":            {},
	"state":             {"domain/access", "config"},
	"notify":            {"config"},
	"config":            {},
	"base":              {},
}

type sourceFile struct {
	*ast.File
	path string // from the repository's root
}

func parseAll(t *testing.T) (positions *token.FileSet, files []sourceFile) {
	positions = token.NewFileSet()
	err := filepath.WalkDir("..", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || !strings.HasSuffix(name, ".go") {
			return err
		}
		file, err := parser.ParseFile(positions, name, nil, parser.SkipObjectResolution)
		files = append(files, sourceFile{file, strings.TrimPrefix(filepath.ToSlash(name), "../")})
		return err
	})
	if err != nil || len(files) == 0 {
		t.Fatal("no source", err)
	}
	return positions, files
}

// importProblem returns why a package under internal/ may not import a path, or "".
func importProblem(from, imported string) string {
	layer, _, _ := strings.Cut(from, "/")
	allowed, known := mayImport[layer]
	if own, stricter := mayImport[from]; stricter {
		allowed = own
	}
	name, ours := strings.CutPrefix(imported+"/", module)
	name, internal := strings.CutPrefix(name, "internal/")
	switch {
	case layer == "testutil":
		return ""
	case !known:
		return "it is in none of the layers"
	case !ours, strings.HasPrefix(name, layer+"/"), strings.HasPrefix(name, "base/"):
		return ""
	case !internal && layer == "base" && name != "sif/":
		return "base imports at most sif"
	case !internal && name != "":
		return ""
	}
	for _, entry := range allowed {
		if name == entry+"/" || (strings.HasSuffix(entry, "/") && strings.HasPrefix(name, entry)) {
			return ""
		}
	}
	return "its layer may not import that"
}

func TestImportsPointInward(t *testing.T) {
	_, files := parseAll(t)
	for _, f := range files {
		from, internal := strings.CutPrefix(path.Dir(f.path), "internal/")
		if !internal || strings.HasSuffix(f.path, "_test.go") {
			continue
		}
		for _, spec := range f.Imports {
			if problem := importProblem(from, strings.Trim(spec.Path.Value, `"`)); problem != "" {
				t.Errorf("%s imports %s: %s", f.path, spec.Path.Value, problem)
			}
		}
	}
}

func TestTheImportRulesRefuse(t *testing.T) {
	for from, imported := range map[string]string{
		"surface/web": "internal/records/engine", "surface/api": "internal/state", "records/gate": "internal/adapter/sql",
		"records/engine": "internal/state/review", "adapter/sql": "internal/domain/access", "state/audit": "internal/domain",
		"base/doc": "ontology", "app": "internal/testutil/trial", "utils": "sif", "memory": "internal/records/engine",
	} {
		if importProblem(from, module+imported) == "" {
			t.Errorf("%s may import %s", from, imported)
		}
	}
}

// A surface gets the types of the state store's packages from app, but never its handle or the store of proposals.
func TestSurfacesReachNoStore(t *testing.T) {
	positions, files := parseAll(t)
	for _, f := range files {
		if !strings.HasPrefix(f.path, "internal/surface/") || strings.HasSuffix(f.path, "_test.go") {
			continue
		}
		for n := range ast.Preorder(f.File) {
			s, ok := n.(*ast.SelectorExpr)
			if ok && (s.Sel.Name == "DB" || strings.HasSuffix(types.ExprString(s), "Inbox.Store")) {
				t.Errorf("%s: a surface uses %s", positions.Position(s.Pos()), types.ExprString(s))
			}
		}
	}
}

// hidesEffect reports whether the first clause of an if, a switch or a for does more than declare
// variables, or call a function whose error the condition tests.
func hidesEffect(first ast.Stmt, condition ast.Expr) bool {
	assign, isAssign := first.(*ast.AssignStmt)
	if !isAssign {
		return first != nil
	}
	testsError := condition != nil && types.ExprString(condition) == "err != nil" && types.ExprString(assign.Lhs[len(assign.Lhs)-1]) == "err"
	return assign.Tok != token.DEFINE && !testsError
}

// packsAssignments reports whether a statement assigns several values that it does not merely swap or rotate.
func packsAssignments(s ast.Stmt) bool {
	assign, isAssign := s.(*ast.AssignStmt)
	if !isAssign || len(assign.Rhs) < 2 {
		return false
	}
	return slices.ContainsFunc(assign.Rhs, func(value ast.Expr) bool {
		return !slices.ContainsFunc(assign.Lhs, func(target ast.Expr) bool { return types.ExprString(target) == types.ExprString(value) })
	})
}

func TestEachEffectHasItsOwnStatement(t *testing.T) {
	positions, files := parseAll(t)
	for _, f := range files {
		for n := range ast.Preorder(f.File) {
			var hidden bool
			var statements []ast.Stmt
			switch n := n.(type) {
			case *ast.IfStmt:
				hidden = hidesEffect(n.Init, n.Cond)
			case *ast.SwitchStmt:
				hidden = hidesEffect(n.Init, nil)
			case *ast.TypeSwitchStmt:
				hidden = hidesEffect(n.Init, nil)
			case *ast.ForStmt:
				hidden = hidesEffect(n.Init, nil)
			case *ast.BlockStmt:
				statements = n.List
			case *ast.CaseClause:
				statements = n.Body
			case *ast.CommClause:
				statements = n.Body
			}
			if hidden {
				t.Errorf("%s: move the effect out of the condition", positions.Position(n.Pos()))
			}
			for _, s := range statements {
				if packsAssignments(s) {
					t.Errorf("%s: give each assignment a statement", positions.Position(s.Pos()))
				}
			}
		}
	}
}
