package engine

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/ontogate/ontogate/internal/base/limit"
	"github.com/ontogate/ontogate/internal/base/nearest"
	"github.com/ontogate/ontogate/ontology"
	"github.com/ontogate/ontogate/sif"
	"github.com/ontogate/ontogate/source"
)

// maxSteps keeps a statement within what every store can parse.
const maxSteps = 32

// A step nests the rows of a relation in each of its parents.
type step struct {
	path     string // the names of the relations from the top, joined by dots
	relation *ontology.Relation
	parent   int // the parent's column that the relation starts from
	// on holds the parent's columns of a relation over several properties.
	on    map[*ontology.Property]int
	where source.Cond
	sort  []source.Order
	limit int
	shape *shape
	// asked says that it names fields, itself or in a nested step, and does not just return them for want of a list.
	asked bool
}

// steps returns the condition that their matches put on the parent, and those of them that return rows.
func (p *planner) steps(e *ontology.Entity, given []sif.Step, path, above string) (matches source.Cond, steps []*step) {
	depth := strings.Count(above, ".") + 1
	switch {
	case len(given) > 0 && depth > p.limits.RelationDepth:
		p.report(at(path, "relations"), limit.Exceeded("relationDepth", "Split it into several finds.", "the steps go more than %d deep", p.limits.RelationDepth))
		return nil, nil
	case len(given) > maxSteps:
		p.fail(sif.LimitExceeded, at(path, "relations"), "Split it into several finds.", "there are %d steps here, and may be %d", len(given), maxSteps)
		return nil, nil
	}
	for i := range given {
		here := fmt.Sprintf("%s[%d]", at(path, "relations"), i)
		match, s := p.step(e, &given[i], here, above)
		matches = source.All(matches, match)
		if s == nil {
			continue
		}
		if slices.ContainsFunc(steps, func(other *step) bool { return other.relation == s.relation }) {
			p.fail(sif.Malformed, here, `Give all but one of them "fields": [].`, "two steps return their rows as %s", s.relation.Name)
		}
		steps = append(steps, s)
	}
	return matches, steps
}

func (p *planner) step(parent *ontology.Entity, given *sif.Step, path, above string) (source.Cond, *step) {
	if given.Rel == "" {
		p.fail(sif.Required, at(path, "rel"), nearest.Hint("", nearest.Names(p.role.Relations(parent))), "a step needs rel")
		return nil, nil
	}
	r := p.relation(parent, given.Rel, at(path, "rel"))
	if r == nil {
		return nil, nil
	}
	e := p.narrower(r.To, given.Entity, at(path, "entity"))
	if e == nil {
		return nil, nil
	}
	scope := p.table(e, sif.Find, at(path, "rel"))
	if scope == nil {
		return nil, nil
	}
	p.recordJoin(parent, r, e)
	rows := p.rows(e)
	filters := rows.selection(given.Filters, given.Either, path).Cond
	nested, steps := p.steps(e, given.Relations, path, above+r.Name+".")
	noFields := given.Fields != nil && len(given.Fields) == 0
	if noFields {
		steps = slices.DeleteFunc(steps, func(s *step) bool { return !s.asked })
	}
	s := &step{
		path: above + r.Name, relation: r, where: source.All(filters, scope, nested), sort: rows.sortAt(0, rows.completed(rows.order(given.Sort, path))),
		limit: p.limit(given.Limit, p.limits.StepRows, path), shape: rows.shape(rows.output(given.Fields, steps, path), 0),
		asked: len(given.Fields) > 0 || slices.ContainsFunc(steps, func(s *step) bool { return s.asked }),
	}
	var match source.Cond
	fallback := sif.Optional
	if len(given.Filters)+len(given.Either) > 0 || nested != nil {
		fallback = sif.Some
	}
	switch cmp.Or(given.Match, fallback) {
	case sif.Some:
		match = related(r, s.where)
	case sif.None:
		match = not(related(r, s.where))
		s.where = noRows
	case sif.Optional:
	default:
		p.fail(sif.Malformed, at(path, "match"), "Use some, none or optional.", "%s is not a way to match", nearest.Clip(string(given.Match)))
	}
	if noFields && !s.asked {
		return match, nil
	}
	return match, s
}
