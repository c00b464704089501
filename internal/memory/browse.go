package memory

import (
	"cmp"
	"context"
	"errors"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/ontogate/ontogate/internal/base/fault"
	"github.com/ontogate/ontogate/internal/base/nearest"
	"github.com/ontogate/ontogate/internal/domain/access"
	"github.com/ontogate/ontogate/internal/memory/journal"
	"github.com/ontogate/ontogate/internal/rdf"
	"github.com/ontogate/ontogate/internal/rdf/store"
	"github.com/ontogate/ontogate/internal/rdf/syntax"
	"github.com/ontogate/ontogate/internal/state/review"
	"github.com/ontogate/ontogate/sif"
)

// Stats counts what a memory holds.
type Stats struct {
	Asserted int `json:"asserted"`
	Inferred int `json:"inferred"`
	Ontology int `json:"ontology"`
	// AddedToday counts the statements that were approved since midnight in the domain's time zone.
	AddedToday int `json:"addedToday"`
	Retracted  int `json:"retracted"`
	// Changes counts the approved changes, and Pending the proposals of any kind that wait in the caller's inbox.
	Changes    int       `json:"changes"`
	Pending    int       `json:"pending"`
	LastChange time.Time `json:"lastChange,omitzero"`
	// Classes counts the instances of each class that has any, inferred ones included.
	Classes map[string]int `json:"classes"`
	// Warnings tell of what the domain's files say and the memory does not heed.
	Warnings []string `json:"warnings,omitempty"`
}

// Stats returns the counts.
func (m *Memory) Stats(ctx context.Context, who access.Principal) (Stats, error) {
	s, err := m.read(ctx, who, auditedRequest{})
	if err != nil {
		return Stats{}, err
	}
	stats := Stats{
		Asserted: s.ledger.Asserted, Inferred: s.graph().Len() - s.closure.Asserted().Len(), Ontology: s.ontology.Len(),
		Retracted: s.ledger.Len() - s.ledger.Asserted, Changes: len(s.ledger.Changes), Classes: map[string]int{},
	}
	year, month, day := m.opts.Now().In(m.opts.Domain.Location).Date()
	midnight := time.Date(year, month, day, 0, 0, 0, 0, m.opts.Domain.Location)
	for _, c := range s.ledger.Changes {
		stats.LastChange = c.Approved
		if !c.Approved.Before(midnight) {
			stats.AddedToday += c.Added
		}
	}
	for iri := range m.vocab.Classes {
		if n := s.graph().Count(store.Any, s.rdfType, s.dict.Intern(rdf.NewIRI(iri))); n > 0 {
			stats.Classes[iri] = n
		}
	}
	for _, warning := range m.vocab.Warnings {
		stats.Warnings = append(stats.Warnings, warning.String())
	}
	stats.Pending, err = m.opts.Waiting(ctx, who)
	return stats, m.explain(err)
}

// A Class is a declared class, with those below it. One that has several parents is below the first.
type Class struct {
	Node
	Comment string
	// Instances counts the resources that have it as a type, asserted or inferred.
	Instances  int
	Subclasses []Class
}

// Classes returns the tree of the ontology's classes, by name. It counts their instances at a time, unless that is empty.
func (m *Memory) Classes(ctx context.Context, who access.Principal, asOf string) ([]Class, error) {
	s, _, err := m.readAsOf(ctx, who, auditedRequest{}, asOf)
	if err != nil {
		return nil, err
	}
	var all []store.ID
	for _, iri := range slices.Sorted(maps.Keys(m.vocab.Classes)) {
		all = append(all, s.dict.Intern(rdf.NewIRI(iri)))
	}
	subClassOf := s.dict.Intern(rdf.SubClassOf)
	placed := map[store.ID]bool{}
	var place func(candidates []store.ID) []Class
	place = func(candidates []store.ID) (classes []Class) {
		slices.SortFunc(candidates, func(a, b store.ID) int { return byName(m.node(s, a), m.node(s, b)) })
		for _, id := range candidates {
			if placed[id] || !s.declared[id] {
				continue
			}
			placed[id] = true
			c := Class{Node: m.node(s, id), Instances: s.graph().Count(store.Any, s.rdfType, id)}
			for _, p := range s.comments {
				if comments := s.ontology.Match(id, p, store.Any); len(comments) > 0 && c.Comment == "" {
					c.Comment = s.dict.Term(comments[0].O).Value
				}
			}
			c.Subclasses = place(subjects(s.ontology.Match(store.Any, subClassOf, id)))
			classes = append(classes, c)
		}
		return classes
	}
	tops := slices.DeleteFunc(slices.Clone(all), func(id store.ID) bool {
		return slices.ContainsFunc(s.ontology.Match(id, subClassOf, store.Any), func(t store.Triple) bool { return s.declared[t.O] && t.O != id })
	})
	return append(place(tops), place(all)...), nil // the rest are in cycles
}

func subjects(triples []store.Triple) []store.ID {
	ids := make([]store.ID, len(triples))
	for i, t := range triples {
		ids[i] = t.S
	}
	return ids
}

func byName(a, b Node) int {
	return cmp.Or(strings.Compare(strings.ToLower(cmp.Or(a.Label, a.Short)), strings.ToLower(cmp.Or(b.Label, b.Short))), rdf.Compare(a.Term, b.Term))
}

// Instances returns a page of the resources of a class, by label, and how many there are.
func (m *Memory) Instances(ctx context.Context, who access.Principal, class, asOf string, offset, limit int) (_ []Node, total int, _ error) {
	s, _, err := m.readAsOf(ctx, who, auditedRequest{}, asOf)
	if err == nil {
		limit, err = m.pageSize(limit, m.opts.Limits.DefaultRows)
	}
	if err != nil {
		return nil, 0, err
	}
	term := m.resource(class)
	if !m.vocab.Classes[term.Value] {
		return nil, 0, fault.New(fault.NotFound, m.vocab.Suggest(term.Value, true), "the ontology declares no class %s", nearest.Clip(class))
	}
	all := s.instancesOf(s.dict.Intern(term))
	var nodes []Node
	for _, id := range page(all, max(0, offset), limit) {
		nodes = append(nodes, m.node(s, id))
	}
	return nodes, len(all), nil
}

func (s *snapshot) instancesOf(class store.ID) []store.ID {
	if known, ok := s.instances.Load(class); ok {
		return known.([]store.ID)
	}
	type instance struct {
		name string
		id   store.ID
	}
	var all []instance
	for t := range s.graph().Scan(store.Any, s.rdfType, class) {
		all = append(all, instance{strings.ToLower(cmp.Or(s.label(t.S), s.dict.Term(t.S).Value)), t.S})
	}
	slices.SortFunc(all, func(a, b instance) int {
		if order := strings.Compare(a.name, b.name); order != 0 {
			return order
		}
		return rdf.Compare(s.dict.Term(a.id), s.dict.Term(b.id))
	})
	ids := make([]store.ID, len(all))
	for i, instance := range all {
		ids[i] = instance.id
	}
	s.instances.Store(class, ids)
	return ids
}

// A Namer gives terms the names by which one principal knows them. It gives no labels to one who cannot read the memory.
type Namer struct {
	m    *Memory
	base *snapshot // nil for no labels
}

// Namer returns the namer for one request.
func (m *Memory) Namer(ctx context.Context, who access.Principal) Namer {
	if !m.opts.Policy.For(who).SeesMemory(ctx) {
		return Namer{m: m}
	}
	return Namer{m: m, base: m.latest.Load()}
}

// Node returns a term, such as one of a query's answer, with its names.
func (n Namer) Node(t rdf.Term) Node {
	if n.base != nil {
		if id, known := n.base.dict.Lookup(t); known {
			return n.m.node(n.base, id)
		}
	}
	return Node{Term: t, Short: n.m.vocab.Prefixes.Format(t)}
}

// History returns a page of the approved changes, newest first, and how many there are.
func (m *Memory) History(ctx context.Context, who access.Principal, offset, limit int) (_ []journal.Change, total int, _ error) {
	s, err := m.read(ctx, who, auditedRequest{})
	if err == nil {
		limit, err = m.pageSize(limit, m.opts.Limits.DefaultRows)
	}
	if err != nil {
		return nil, 0, err
	}
	end := max(0, len(s.ledger.Changes)-max(0, offset))
	changes := slices.Clone(s.ledger.Changes[max(0, end-limit):end])
	slices.Reverse(changes)
	return changes, len(s.ledger.Changes), nil
}

// A Subject is what a proposal says about one resource.
type Subject struct {
	Node Node   `json:"-"`
	URI  string `json:"uri"`
	// New says that the memory has nothing about it.
	New     bool        `json:"new,omitempty"`
	Add     []Statement `json:"add,omitempty"`
	Retract []Statement `json:"retract,omitempty"`
}

// Statements returns a page of a proposal's subjects, in the order written, and how many there are. A label that the proposal
// gives stands in for one that the memory lacks. A proposal of intents has its statements here once it is approved.
func (m *Memory) Statements(ctx context.Context, who access.Principal, id string, offset, limit int) (_ []Subject, total int, _ error) {
	s, err := m.read(ctx, who, auditedRequest{})
	if err == nil {
		limit, err = m.pageSize(limit, m.opts.Limits.DefaultRows)
	}
	if err != nil {
		return nil, 0, err
	}
	stored, err := review.Load(ctx, m.opts.DB, m.log.Domain, id)
	if err != nil {
		return nil, 0, m.explain(err)
	} else if stored.State != sif.StateApproved && !m.opts.Policy.For(who).SeesProposal(stored.Caller, true) {
		return nil, 0, review.NotFound(id)
	}
	dict := s.dict.Fork()
	change, err := m.log.Load(ctx, m.opts.DB, stored.ID, dict)
	if err != nil {
		return nil, 0, m.explain(err)
	}
	list := []Subject{}
	places := map[store.ID]int{}
	labels := map[store.ID]string{}
	for _, t := range change.Add {
		if slices.Contains(s.labels, t.P) && labels[t.S] == "" {
			labels[t.S] = dict.Term(t.O).Value
		}
	}
	for retract, triples := range [][]store.Triple{change.Add, change.Remove} {
		for _, t := range triples {
			place, seen := places[t.S]
			if !seen {
				place = len(places)
				places[t.S] = place
			}
			place -= max(0, offset)
			if place < 0 || place >= limit {
				continue
			}
			statement := m.statement(s, dict, t)
			statement.S.Label = cmp.Or(statement.S.Label, labels[t.S])
			statement.O.Label = cmp.Or(statement.O.Label, labels[t.O])
			if !seen {
				list = append(list, Subject{Node: statement.S, URI: statement.S.URI(), New: s.closure.Asserted().Count(t.S, store.Any, store.Any) == 0})
			}
			if retract == 1 {
				list[place].Retract = append(list[place].Retract, statement)
			} else {
				list[place].Add = append(list[place].Add, statement)
			}
		}
	}
	return list, len(places), nil
}

// Nodes returns the statements of a [sif.FactsDiff] with their names, as [Namer.Node] gives them.
func (n Namer) Nodes(triples []sif.Triple) (statements []Statement) {
	for _, t := range triples {
		statement := Statement{Triple: t}
		if parsed, ok := fromSIF(t); ok {
			statement.S = n.Node(parsed.S)
			statement.P = n.Node(parsed.P)
			statement.O = n.Node(parsed.O)
		}
		statements = append(statements, statement)
	}
	return statements
}

// Export writes the assertions. Nothing is written if the error is a *[fault.Error].
func (m *Memory) Export(ctx context.Context, who access.Principal, w io.Writer, format syntax.Format) error {
	s, err := m.read(ctx, who, auditedRequest{Export: string(format)})
	if err != nil {
		return err
	}
	return m.writeGraph(w, format, store.New(s.dict, s.ledger.Standing(0)), true)
}

// Ontology writes the ontology and the shapes, with what the entities compile to, for a principal who may read or propose.
func (m *Memory) Ontology(who access.Principal, w io.Writer, format syntax.Format) error {
	if err := m.opts.Policy.For(who).MayReadVocabulary(); err != nil {
		return err
	}
	return m.writeGraph(w, format, store.FromTriples(store.NewDict(), slices.Concat(m.vocab.Ontology, m.vocab.ShapeTriples)), false)
}

func (m *Memory) writeGraph(w io.Writer, format syntax.Format, g *store.Graph, keepLabels bool) error {
	err := syntax.Write(w, format, store.Dataset{Default: g}, syntax.WriteOptions{Prefixes: m.vocab.Prefixes, KeepLabels: keepLabels})
	if _, unwritable := errors.AsType[*syntax.UnwritableError](err); unwritable {
		return fault.New(fault.Malformed, "", "%v", err)
	}
	return err
}
