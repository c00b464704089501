package web

import (
	"cmp"
	"strings"

	"github.com/ontogate/ontogate/internal/memory"
	"github.com/ontogate/ontogate/internal/memory/journal"
	"github.com/ontogate/ontogate/internal/rdf"
)

// A triple is a statement as it is shown.
type triple struct{ S, P, O *cell }

func (v *viewRequest) tripleOf(s memory.Statement) triple {
	return triple{v.nodeCell(s.S, false), &cell{Text: predicate(s.P)}, v.nodeCell(s.O, false)}
}

func localName(iri string) string { return cmp.Or(iri[strings.LastIndexAny(iri, "#/:")+1:], iri) }

func predicate(n memory.Node) string {
	if n.Term == rdf.Type {
		return "is a"
	}
	return strings.ToLower(humanize(cmp.Or(n.Label, localName(n.Value))))
}

func nameOf(n memory.Node) string {
	if n.Kind == rdf.Literal {
		return n.Value
	}
	return cmp.Or(n.Label, n.Short)
}

// nodeCell shows a term. An IRI is never a link itself, whatever its scheme: it leads to its description.
// An exact cell keeps the IRI in sight, since two resources may have one label.
func (v *viewRequest) nodeCell(n memory.Node, exact bool) *cell {
	c := &cell{Text: nameOf(n)}
	switch {
	case n.IsZero():
		return null()
	case n.Kind != rdf.Literal:
		c.Href = v.describeLink(n.URI())
		if exact && n.Label != "" {
			c.Note = n.Short
		}
	case n.Value == "":
		return blank("")
	case n.Lang != "":
		c.Note = "@" + n.Lang
	case n.Datatype != rdf.XSDString:
		c.Note = localName(n.Datatype)
	}
	return c
}

// seeded reports whether a change came with the domain's files, and so has no proposal.
func seeded(c journal.Change) bool {
	return c.ID == "seed" || c.ID == "seed-rows"
}

// assertionsView is the data of the template "assertions".
type assertionsView struct {
	Stats     memory.Stats
	Classes   []classView
	Class     *memory.Class
	Instances *table
	Pager     pager
	Changes   []journal.Change
	Proposes  bool
	AsOf      asOfControl
}

// A classView is a node of the class tree.
type classView struct {
	Name, Href string
	Instances  int
	Current    bool
	Below      []classView
}

func (v *viewRequest) assertions() error {
	m, err := v.d.Graph()
	offset, badOffset := v.intParam("offset")
	if err := cmp.Or(err, badOffset); err != nil {
		return err
	}
	view := assertionsView{Proposes: v.role.MemoryPropose, AsOf: v.asOfControl()}
	classes, err := m.Classes(v.Context(), v.who, view.AsOf.Value)
	if err != nil {
		return err
	}
	chosen := m.Vocabulary().Expand(v.param("class"))
	var tree func([]memory.Class) []classView
	tree = func(classes []memory.Class) (views []classView) {
		for _, c := range classes {
			current := view.Class == nil && (c.Value == chosen || (v.param("class") == "" && c.Instances > 0))
			if current {
				view.Class = &c
			}
			views = append(views, classView{nameOf(c.Node), v.memoryLink("assertions", "class", c.Short), c.Instances, current, tree(c.Subclasses)})
		}
		return views
	}
	view.Classes = tree(classes)
	if view.Class != nil || v.param("class") != "" {
		if view.Class != nil {
			chosen = view.Class.Value
		}
		size := v.pageSize(listRows)
		nodes, total, err := m.Instances(v.Context(), v.who, chosen, view.AsOf.Value, offset, size)
		if err != nil {
			return err
		}
		view.Instances = &table{Columns: []column{{Name: "Name"}, {Name: "IRI"}}}
		view.Pager = v.pager("offset", offset, size, len(nodes), total, false)
		for _, n := range nodes {
			name := v.nodeCell(n, false)
			name.Class = "strong"
			view.Instances.Rows = append(view.Instances.Rows, []*cell{name, {Text: n.Short, Class: "mono muted"}})
		}
	}
	here := page{Title: "Assertions", Section: "assertions"}
	if view.AsOf.Value != "" { // the counts and the changes are those of now
		return v.renderPage(here, "assertions", view)
	}
	if view.Stats, err = m.Stats(v.Context(), v.who); err != nil {
		return err
	}
	if view.Changes, _, err = m.History(v.Context(), v.who, 0, v.pageSize(5)); err != nil {
		return err
	}
	return v.renderPage(here, "assertions", view)
}
