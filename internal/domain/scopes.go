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

// grantRest gives the entries of "*", which stand at n, to each entity without its own. One with a scope applies only where a path of that starts.
func (l *loader) grantRest(r *access.Role, named map[*ontology.Entity]*access.Grant, rest []writtenEntry, n *doc.Node) {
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
	entries := map[*ontology.Entity][]writtenEntry{}
	for _, w := range rest {
		paths := l.pathsOfRest(r, w.node.Member("scope"))
		for _, e := range unnamed {
			own := w
			own.Entry = new(*w.Entry)
			for _, path := range paths {
				if starts(r, e, path) {
					own.Scopes = append(own.Scopes, l.scope(r, e, path))
				}
			}
			if paths == nil || own.Scopes != nil {
				entries[e] = append(entries[e], own)
			}
		}
	}
	for _, e := range unnamed {
		named[e] = l.grant(entries[e], n)
		if entries[e] == nil {
			left = append(left, e)
		}
	}
	if left != nil {
		l.Warnings.Add(l.At(n), "List those that it should have.", `the role %s does not have %s, to which the scope of "*" does not apply`, r.Name, strings.Join(nearest.Names(left), ", "))
	}
}

// pathsOfRest returns the paths of a scope under "*", if it has any.
func (l *loader) pathsOfRest(r *access.Role, scope *doc.Node) []*doc.Node {
	if r.Identity == nil || !isPath(scope) {
		return nil
	}
	paths := l.paths(scope)
	for _, path := range paths {
		if !slices.ContainsFunc(l.Ontology.Entities, func(e *ontology.Entity) bool { return starts(r, e, path) }) {
			l.Fail(path, "Name the relation that leads to "+r.Identity.Name+".", "no entity has the first relation of %q", nearest.Clip(path.Text))
		}
	}
	return paths
}

// starts reports whether the path of a scope can start from e.
func starts(r *access.Role, e *ontology.Entity, path *doc.Node) bool {
	first, _, _ := strings.Cut(path.Text, ".")
	return e.Relation(first) != nil || (strings.EqualFold(path.Text, "self") && e.Is(r.Identity))
}

// checkCertain refuses to let a guess decide who sees a row.
func (l *loader) checkCertain(n *doc.Node, rel *ontology.Relation) {
	for _, end := range []*ontology.Entity{rel.From, rel.To} {
		isTarget := rel.Through != nil || (end == rel.To) == rel.Refers()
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
