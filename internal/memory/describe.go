package memory

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/ontogate/ontogate/internal/base/fault"
	"github.com/ontogate/ontogate/internal/base/nearest"
	"github.com/ontogate/ontogate/internal/domain/access"
	"github.com/ontogate/ontogate/internal/memory/journal"
	"github.com/ontogate/ontogate/internal/rdf"
	"github.com/ontogate/ontogate/internal/rdf/rules"
	"github.com/ontogate/ontogate/internal/rdf/store"
	"github.com/ontogate/ontogate/sif"
)

// A Node is a term with the names by which people know it.
type Node struct {
	rdf.Term
	// Short is the term as Turtle writes it with the ontology's prefixes. Label is empty if it has none.
	Short, Label string
}

// URI returns what [Memory.Describe] knows the node by, or "" for a literal.
func (n Node) URI() string {
	switch n.Kind {
	case rdf.IRI:
		return n.Value
	case rdf.Blank:
		return n.Short
	}
	return ""
}

func (m *Memory) node(s *snapshot, id store.ID) Node { return m.nodeIn(s, s.dict, id) }

// nodeIn takes an ID of a fork of the snapshot's dictionary.
func (m *Memory) nodeIn(s *snapshot, dict *store.Dict, id store.ID) Node {
	t := dict.Term(id)
	n := Node{Term: t, Short: m.abbreviator.Format(t)}
	if t.Kind != rdf.Literal {
		n.Label = s.label(id)
	}
	return n
}

// A Statement is a triple as JSON shows it and an edit names it, and as nodes.
type Statement struct {
	sif.Triple
	S, P, O Node `json:"-"`
}

func (m *Memory) statement(s *snapshot, dict *store.Dict, t store.Triple) Statement {
	return Statement{Triple: toSIF(dict.Decode(t)), S: m.nodeIn(s, dict, t.S), P: m.nodeIn(s, dict, t.P), O: m.nodeIn(s, dict, t.O)}
}

// A Fact is a statement and where it comes from: one of Since, Rule and Ontology is set.
type Fact struct {
	Statement
	// Label is that of the resource at the other end.
	Label string `json:"label,omitempty"`
	// Since is when it was approved, and Change the key of that in [Description.Changes].
	Since  time.Time `json:"since,omitzero"`
	Change string    `json:"change,omitempty"`
	// Editor is the reviewer who wrote it in an edit. The change's proposer and reason are then not its source.
	Editor *sif.Caller `json:"editor,omitempty"`
	// Until and RetractedBy are the time and the key of the change that retracted it.
	Until       time.Time `json:"until,omitzero"`
	RetractedBy string    `json:"retractedBy,omitempty"`
	Ontology    bool      `json:"ontology,omitempty"`
	Rule        string    `json:"rule,omitempty"`
	// Why holds what the rule matched, and Absent the patterns that it needed to have no match.
	Why    []Fact   `json:"why,omitempty"`
	Absent []string `json:"absent,omitempty"`
	// Repeated says that Why is left out, since it stands earlier in the same derivation.
	Repeated bool `json:"repeated,omitempty"`
}

// A Description is what a memory knows of one resource.
type Description struct {
	Node  Node   `json:"-"`
	URI   string `json:"uri"`
	Label string `json:"label,omitempty"`
	// Each list is one page, with assertions before inferences. The counts are of all pages.
	Outgoing       []Fact `json:"outgoing"`
	Incoming       []Fact `json:"incoming"`
	Retracted      []Fact `json:"retracted,omitempty"`
	OutgoingCount  int    `json:"outgoingCount"`
	IncomingCount  int    `json:"incomingCount"`
	RetractedCount int    `json:"retractedCount,omitempty"`
	// Notes are the current ones about it, and Own what only the caller has of it: a private note, or unreviewed facts.
	Notes []sif.Hit `json:"notes,omitempty"`
	Own   *sif.Hit  `json:"own,omitempty"`
	// More says that a list goes on, at the offset Next.
	More bool `json:"more,omitempty"`
	Next int  `json:"next,omitempty"`
	// Changes holds the changes that the facts name, by the ids of their proposals.
	Changes map[string]journal.Change `json:"changes"`
}

// DescribeOptions adjust a description.
type DescribeOptions struct {
	// Why follows each inferred fact down to assertions.
	Why           bool
	Offset, Limit int
	AsOf          string
	// Prefixed gives the statements with prefixed names.
	Prefixed bool
	// SkipUsage leaves the usage score alone. A page after the first does so anyway.
	SkipUsage bool
}

const defaultFacts = 100

// open finds a resource that a principal can recall something of, which counts as a use of it. It completes the options.
func (m *Memory) open(ctx context.Context, who access.Principal, uri string, opts *DescribeOptions) (*recaller, store.ID, error) {
	r, err := m.recall(ctx, who, auditedRequest{Describe: uri[:min(len(uri), maxAuditedBytes)]}, opts.AsOf)
	if err != nil {
		return nil, 0, err
	}
	if opts.Limit, err = m.pageSize(opts.Limit, defaultFacts); err != nil {
		return nil, 0, err
	} else if opts.Offset < 0 {
		return nil, 0, fault.New(fault.Malformed, "", "offset cannot be negative")
	}
	term, err := m.reference(r.view, uri)
	if err != nil {
		term = m.resource(uri) // it may have only facts that lead to it, or retracted ones
	}
	id, known := r.Graph.Dict().Lookup(term)
	mentions := func(g *store.Graph) int { return g.Count(id, store.Any, store.Any) + g.Count(store.Any, store.Any, id) }
	shared := known && mentions(r.base.graph())+len(r.base.retracted(id)) > 0
	if !shared && (!known || mentions(r.Graph) == 0) {
		return nil, 0, fault.New(fault.NotFound, "Search for it, and use the uri of the hit.", "the memory knows nothing about %q", nearest.Clip(uri))
	}
	// Everyone can read the usage, so it must not tell of what is the caller's own.
	if shared && !opts.SkipUsage && opts.Offset == 0 && term.Kind == rdf.IRI {
		m.usage.open(term.Value, m.opts.Now())
	}
	return r, id, nil
}

// Describe returns a resource's facts with their provenance, and counts as an open of it.
// The uri may have a predeclared prefix or angle brackets, or be a row as Entity/key, a label or a key.
func (m *Memory) Describe(ctx context.Context, who access.Principal, uri string, opts DescribeOptions) (*Description, error) {
	r, id, err := m.open(ctx, who, uri, &opts)
	if err != nil {
		return nil, err
	}
	s := r.base
	outgoing := s.graph().Match(id, store.Any, store.Any)
	incoming := s.graph().Match(store.Any, store.Any, id)
	retracted := s.retracted(id)
	notes := r.notesAbout(id)
	ctx, cancel := m.withTimeLimit(ctx, 0)
	defer cancel()
	n := m.nodeIn(s, r.Graph.Dict(), id)
	d := &describer{m: m, base: s, id: id, opts: opts, entries: map[store.ID]map[store.Triple]journal.Entry{}, Description: &Description{
		Node: n, URI: n.URI(), Label: n.Label, Changes: map[string]journal.Change{},
		OutgoingCount: len(outgoing), IncomingCount: len(incoming), RetractedCount: len(retracted),
	}}
	d.Notes = r.noteHits(id, page(notes, opts.Offset, opts.Limit))
	if r.private[id] || r.unreviewed[id] != nil {
		d.Own = new(r.hit(id, nil, true))
	}
	d.More = max(len(outgoing), len(incoming), len(retracted), len(notes))-opts.Limit > opts.Offset
	if d.More {
		d.Next = opts.Offset + opts.Limit
	}
	d.Outgoing, err = d.facts(ctx, outgoing)
	if err == nil {
		d.Incoming, err = d.facts(ctx, incoming)
	}
	if err != nil {
		return nil, m.explain(err)
	}
	slices.SortFunc(retracted, func(a, b journal.Entry) int {
		return cmp.Or(cmp.Compare(s.ledger.Ended(b).Seq, s.ledger.Ended(a).Seq), a.Number-b.Number)
	})
	for _, e := range page(retracted, opts.Offset, opts.Limit) {
		d.Retracted = append(d.Retracted, d.logged(e))
	}
	return d.Description, nil
}

func page[T any](all []T, offset, limit int) []T {
	all = all[min(offset, len(all)):]
	return all[:min(limit, len(all))]
}

type describer struct {
	*Description
	m       *Memory
	base    *snapshot
	id      store.ID
	opts    DescribeOptions
	entries map[store.ID]map[store.Triple]journal.Entry // those not retracted, by subject
}

// facts sorts by terms, so that every process gives the same pages.
func (d *describer) facts(ctx context.Context, triples []store.Triple) ([]Fact, error) {
	type ranked struct {
		store.Triple
		rank int
	}
	sorted := make([]ranked, len(triples))
	dict := d.base.dict
	for i, t := range triples {
		sorted[i] = (ranked{t, 2})
		if d.base.closure.Asserted().Has(t) {
			sorted[i].rank = 0
		}
		if t.P != d.base.rdfType {
			sorted[i].rank++
		}
	}
	order := func(a, b store.ID) int {
		if a == b {
			return 0
		}
		return rdf.Compare(dict.Term(a), dict.Term(b))
	}
	slices.SortFunc(sorted, func(a, b ranked) int { return cmp.Or(a.rank-b.rank, order(a.P, b.P), order(a.S, b.S), order(a.O, b.O)) })
	facts := []Fact{}
	for _, t := range page(sorted, d.opts.Offset, d.opts.Limit) {
		derivation, err := d.base.closure.Explain(ctx, t.Triple)
		if err != nil {
			return nil, err
		}
		facts = append(facts, d.derived(derivation, map[*rules.Derivation]bool{}))
	}
	return facts, nil
}

func (d *describer) fact(t store.Triple) Fact {
	f := Fact{Statement: d.m.statement(d.base, d.base.dict, t)}
	if d.opts.Prefixed {
		f.Triple = sif.Triple{Subject: f.S.Short, Predicate: f.P.Short, Object: f.O.Short}
	}
	if t.S == d.id {
		f.Label = f.O.Label
	} else if t.O == d.id {
		f.Label = f.S.Label
	}
	return f
}

func (d *describer) logged(e journal.Entry) Fact {
	f := d.fact(e.Triple)
	began := d.base.ledger.Began(e)
	f.Since = began.Approved
	f.Change = began.ID
	d.Changes[began.ID] = *began
	if editor, edited := began.Editors[e.Triple]; edited {
		f.Editor = &editor
	}
	if ended := d.base.ledger.Ended(e); ended != nil {
		f.Until = ended.Approved
		f.RetractedBy = ended.ID
		d.Changes[ended.ID] = *ended
	}
	return f
}

func (d *describer) assertion(t store.Triple) (journal.Entry, bool) {
	if d.entries[t.S] == nil {
		d.entries[t.S] = map[store.Triple]journal.Entry{}
		for _, e := range d.base.ledger.About(t.S) {
			if e.Stands() {
				d.entries[t.S][e.Triple] = e
			}
		}
	}
	e, stands := d.entries[t.S][t]
	return e, stands
}

func (d *describer) derived(derivation *rules.Derivation, explained map[*rules.Derivation]bool) Fact {
	if e, asserted := d.assertion(derivation.Triple); asserted {
		return d.logged(e)
	}
	f := d.fact(derivation.Triple)
	f.Ontology = derivation.Rule == nil
	if f.Ontology {
		return f
	}
	f.Rule = derivation.Rule.String()
	f.Repeated = explained[derivation]
	if !d.opts.Why || f.Repeated {
		return f
	}
	explained[derivation] = true
	for _, premise := range derivation.Premises {
		f.Why = append(f.Why, d.derived(premise, explained))
	}
	for _, t := range derivation.Absent {
		var parts []string
		for _, id := range []store.ID{t.S, t.P, t.O} {
			parts = append(parts, "?")
			if id != store.Any {
				parts[len(parts)-1] = noPrefixes.Format(d.base.dict.Term(id))
			}
		}
		f.Absent = append(f.Absent, strings.Join(parts, " "))
	}
	return f
}
