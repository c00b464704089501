package web

import (
	"cmp"
	"errors"
	"slices"

	"github.com/ontogate/ontogate/internal/base/fault"
	"github.com/ontogate/ontogate/internal/memory"
	"github.com/ontogate/ontogate/internal/memory/journal"
	"github.com/ontogate/ontogate/internal/rdf"
	"github.com/ontogate/ontogate/internal/surface/web/diagram"
)

// describeView is the data of the template "describe".
type describeView struct {
	Name, URI  string
	Types      []*cell
	Neighbours *diagram.Picture
	// Nearest are the edges of Neighbours as a list, for a narrow screen.
	Nearest []triple
	Lists   []factList
	Pager   pager
	AsOf    asOfControl
}

// A factList is a resource's outgoing, incoming or retracted facts.
type factList struct {
	Title    string
	Count    int
	Subjects bool // differ from fact to fact
	Facts    []factView
}

// A factView is a fact with its provenance, and links to correct or explain it.
type factView struct {
	triple
	Fact memory.Fact
	// Origin asserted it, and Retraction retracted it. Each is nil if none did.
	Origin, Retraction *journal.Change
	Correct, Why       string
}

const factsPerPage = 25

func (v *viewRequest) description(opts memory.DescribeOptions) (*memory.Description, memory.DescribeOptions, error) {
	m, err := v.d.Graph()
	offset, badOffset := v.intParam("offset")
	if err := cmp.Or(err, badOffset); err != nil {
		return nil, opts, err
	}
	opts.Offset = offset
	opts.AsOf = v.param(asOfParam)
	opts.Limit = v.pageSize(factsPerPage)
	d, err := m.Describe(v.Context(), v.who, v.param("uri"), opts)
	return d, opts, err
}

func turtle(f memory.Fact) string { return f.S.Short + " " + f.P.Short + " " + f.O.Short + " ." }

func (v *viewRequest) describe() error {
	if v.param("uri") == "" {
		return v.redirect(v.base() + "assertions")
	}
	d, opts, err := v.description(memory.DescribeOptions{})
	if uri := v.param("uri"); errors.Is(err, fault.NotFound) && v.memory() != nil { // queries and proposals link to any IRI that they hold
		d = &memory.Description{Node: memory.Node{Short: localName(uri)}, URI: uri}
	} else if err != nil {
		return err
	}
	view := describeView{Name: nameOf(d.Node), URI: d.URI, AsOf: v.asOfControl()}
	view.Neighbours, view.Nearest = v.neighbours(d)
	view.Pager = v.pager("offset", opts.Offset, opts.Limit, max(len(d.Outgoing), len(d.Incoming), len(d.Retracted)), max(d.OutgoingCount, d.IncomingCount, d.RetractedCount), false)
	add := func(list factList, facts []memory.Fact) {
		for _, f := range facts {
			out := factView{triple: v.tripleOf(f.Statement), Fact: f}
			if c, ok := d.Changes[f.Change]; ok {
				out.Origin = &c
			}
			if c, ok := d.Changes[f.RetractedBy]; ok {
				out.Retraction = &c
			}
			if f.Rule != "" {
				out.Why = v.memoryLink("describe/why", "uri", d.URI, "offset", v.param("offset"), "fact", turtle(f))
			} else if v.role.MemoryPropose && opts.AsOf == "" && !f.Ontology && f.Until.IsZero() {
				out.Correct = link("import", "retract", turtle(f))
			}
			list.Facts = append(list.Facts, out)
		}
		if len(facts) > 0 {
			view.Lists = append(view.Lists, list)
		}
	}
	add(factList{Title: "Facts", Count: d.OutgoingCount}, d.Outgoing)
	add(factList{Title: "What refers to it", Count: d.IncomingCount, Subjects: true}, d.Incoming)
	add(factList{Title: "Retracted", Count: d.RetractedCount, Subjects: true}, d.Retracted)
	for _, f := range d.Outgoing {
		if f.P.Term == rdf.Type {
			view.Types = append(view.Types, &cell{Text: nameOf(f.O), Class: "tag"})
		}
	}
	return v.renderPage(page{Title: view.Name, Section: "assertions"}, "describe", view)
}

// maxNeighbours is how many resources the diagram shows on each side.
const maxNeighbours = 9

func (v *viewRequest) neighbours(d *memory.Description) (_ *diagram.Picture, list []triple) {
	nodes := []diagram.Node{{Title: nameOf(d.Node), Class: "current"}}
	var edges []diagram.Edge
	side := func(facts []memory.Fact, outgoing bool) {
		places := map[rdf.Term]int{}
		for _, f := range facts {
			other := f.S
			if outgoing {
				other = f.O
			}
			if other.Kind == rdf.Literal || f.P.Term == rdf.Type || (places[other.Term] == 0 && len(places) == maxNeighbours) {
				continue
			}
			if places[other.Term] == 0 {
				places[other.Term] = len(nodes)
				nodes = append(nodes, diagram.Node{Title: nameOf(other), Href: v.describeLink(other.URI())})
			}
			edge := diagram.Edge{From: places[other.Term], Label: predicate(f.P)}
			if outgoing {
				edge.From, edge.To = edge.To, edge.From
			}
			if f.Rule != "" {
				edge.Class = "dashed"
			}
			edges = append(edges, edge)
			list = append(list, v.tripleOf(f.Statement))
		}
	}
	side(d.Incoming, false)
	side(d.Outgoing, true)
	if len(edges) == 0 {
		return nil, nil
	}
	return diagram.Draw("The neighbours of "+nameOf(d.Node), nodes, edges), list
}

// why draws how an inferred fact follows from assertions.
func (v *viewRequest) why() error {
	d, _, err := v.description(memory.DescribeOptions{Why: true, SkipUsage: true})
	if err != nil {
		return err
	}
	facts := slices.Concat(d.Outgoing, d.Incoming)
	i := slices.IndexFunc(facts, func(f memory.Fact) bool { return turtle(f) == v.param("fact") })
	if i < 0 {
		return fault.New(fault.NotFound, "Reload the page.", "this is no longer inferred")
	}
	var nodes []diagram.Node
	var edges []diagram.Edge
	places := map[string]int{}
	var place func(memory.Fact) int
	place = func(f memory.Fact) int {
		if at, known := places[turtle(f)]; known {
			return at
		}
		at := len(nodes)
		n := diagram.Node{Title: nameOf(f.S), Sub: predicate(f.P) + " " + nameOf(f.O), Href: v.describeLink(f.S.URI())}
		if at == 0 {
			n.Class = "current"
		} else if f.Rule != "" {
			n.Class = "dashed"
		}
		places[turtle(f)] = at
		nodes = append(nodes, n)
		for _, premise := range f.Why {
			edges = append(edges, diagram.Edge{From: place(premise), To: at, Label: f.Rule})
		}
		for _, pattern := range f.Absent {
			edges = append(edges, diagram.Edge{From: len(nodes), To: at, Label: f.Rule})
			nodes = append(nodes, diagram.Node{Title: "Nothing matches", Sub: pattern})
		}
		return at
	}
	place(facts[i])
	return v.renderFragment("picture", diagram.Draw("How this follows from the assertions", nodes, edges))
}
