package domain

import (
	"slices"
	"strings"

	"github.com/ontogate/ontogate/internal/base/doc"
	"github.com/ontogate/ontogate/internal/base/nearest"
	"github.com/ontogate/ontogate/internal/domain/access"
	"github.com/ontogate/ontogate/internal/domain/expr"
	"github.com/ontogate/ontogate/ontology"
	"github.com/ontogate/ontogate/sif"
)

// isPath reports whether a scope is given, and is not all.
func isPath(scope *doc.Node) bool {
	return scope != nil && scope.Kind != doc.Null && !strings.EqualFold(scope.Text, "all")
}

// paths returns those of a scope, of which there must be one at least.
func (l *loader) paths(scope *doc.Node) (paths []*doc.Node) {
	l.Names(func(n *doc.Node) { paths = append(paths, n) })(scope)
	if scope.Kind == doc.List && len(scope.Items) == 0 {
		l.Fail(scope, "Write self, all, or the relations that lead to the identity.", "the scope is empty")
	}
	return paths
}

// scope reads a path from e to the role's identity.
func (l *loader) scope(r *access.Role, e *ontology.Entity, n *doc.Node) (path []*ontology.Relation) {
	if !strings.EqualFold(n.Text, "self") {
		for name := range strings.SplitSeq(n.Text, ".") {
			rel := e.Relation(name)
			if rel == nil {
				l.Fail(n, nearest.Hint(name, nearest.Names(e.Relations)), "%s has no relation %q", e.Name, nearest.Clip(name))
				return path
			}
			l.checkCertain(n, rel)
			path = append(path, rel)
			e = rel.To
		}
	}
	if !e.Is(r.Identity) && !r.Identity.Is(e) {
		l.Fail(n, "Write the relations that lead there, joined by dots.", "the scope ends at %s, not at the identity %s", e.Name, r.Identity.Name)
	}
	return path
}

// scopeRest gives the entry of "*" to each entity without one from which a path of its scope starts. The role does not have the others.
func (l *loader) scopeRest(r *access.Role, named map[*ontology.Entity]*access.Grant, rest *access.Grant, scope *doc.Node) {
	paths := l.paths(scope)
	var unnamed, left []*ontology.Entity
	for _, e := range l.Ontology.Entities {
		covered := false
		for t := e; t != nil; t = t.Parent {
			covered = covered || named[t] != nil
		}
		if !covered {
			unnamed = append(unnamed, e)
		}
	}
	starts := func(e *ontology.Entity, path *doc.Node) bool {
		first, _, _ := strings.Cut(path.Text, ".")
		return e.Relation(first) != nil || (strings.EqualFold(path.Text, "self") && e.Is(r.Identity))
	}
	for _, e := range unnamed {
		g := *rest
		for _, path := range paths {
			if starts(e, path) {
				g.Scopes = append(g.Scopes, l.scope(r, e, path))
			}
		}
		if g.Scoped() {
			named[e] = &g
		} else {
			left = append(left, e)
		}
	}
	for _, path := range paths {
		if !slices.ContainsFunc(l.Ontology.Entities, func(e *ontology.Entity) bool { return starts(e, path) }) {
			l.Fail(path, "Name the relation that leads to "+r.Identity.Name+".", "no entity has the first relation of %q", nearest.Clip(path.Text))
		}
	}
	if left != nil {
		l.Warnings.Add(l.At(scope), "List those that it should have.", `the role %s does not have %s, to which the scope of "*" does not apply`, r.Name, strings.Join(nearest.Names(left), ", "))
	}
}

// checkCertain refuses to let a guess decide who sees a row.
func (l *loader) checkCertain(n *doc.Node, rel *ontology.Relation) {
	for _, end := range []*ontology.Entity{rel.From, rel.To} {
		isTarget := rel.Through != nil || (end == rel.To) == rel.Stored()
		if isTarget && end.Root().InferredKey {
			l.Fail(n, "Remove inferredKey if you know that the key is unique.", "the key of %s is inferred, so no scope can lead through it", end.Name)
			return
		}
	}
	if rel.Inferred {
		l.Fail(n, "Remove its inferred if you know that it is right.", "the relation %s is inferred, so it cannot be part of a scope", rel.Name)
	}
}

// programsOf returns the expressions in the values of a where. Their mistakes are for the engine's check to report.
func (l *loader) programsOf(where sif.Filters) (programs []*expr.Program) {
	for _, condition := range where {
		for _, value := range condition {
			if template, err := l.Exprs.Over(nil).Template(sif.Format(value)); err == nil {
				programs = append(programs, template.Programs()...)
			}
		}
	}
	return programs
}

// needClaims adds to a role the claims without which a where cannot be evaluated.
func (l *loader) needClaims(r *access.Role, where sif.Filters) {
	for _, program := range l.programsOf(where) {
		r.Claims = append(r.Claims, program.NeededClaims()...)
	}
	slices.Sort(r.Claims)
	r.Claims = slices.Compact(r.Claims)
}
