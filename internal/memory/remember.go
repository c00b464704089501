package memory

import (
	"cmp"
	"context"
	"reflect"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/ontogate/ontogate/internal/base/credential"
	"github.com/ontogate/ontogate/internal/base/fault"
	"github.com/ontogate/ontogate/internal/base/nearest"
	"github.com/ontogate/ontogate/internal/domain/access"
	"github.com/ontogate/ontogate/internal/memory/search"
	"github.com/ontogate/ontogate/internal/memory/vocabulary"
	"github.com/ontogate/ontogate/internal/rdf"
	"github.com/ontogate/ontogate/internal/rdf/store"
	"github.com/ontogate/ontogate/internal/state/review"
	"github.com/ontogate/ontogate/sif"
	"github.com/ontogate/ontogate/source"
)

const (
	maxNoteBytes = 8000
	// maxNoteItems is the length of each list of a note, and maxItemBytes that of an item or the source.
	maxNoteItems, maxItemBytes = 32, 500
)

// Remember proposes a note, or stores a private one. A refusal is an answer, not an error.
func (m *Memory) Remember(ctx context.Context, who access.Principal, n sif.Note) (sif.FactsResponse, error) {
	p := &proposalRun{Memory: m, vis: m.opts.Policy.For(who), audited: auditedRequest{Note: &n}}
	if n.Private {
		p.audited = auditedRequest{Private: "remember"}
	}
	return p.answer(ctx, p.remember(ctx, n))
}

func (p *proposalRun) remember(ctx context.Context, n sif.Note) error {
	may := p.vis.MayProposeFacts(ctx)
	if n.Private || n.Share != "" {
		may = p.vis.MayKeepNotes(ctx)
	}
	n.Text = strings.TrimSpace(strings.ReplaceAll(n.Text, "\r\n", "\n"))
	if err := cmp.Or(may, checkNote(n)); err != nil {
		return err
	}
	s, err := p.current(ctx)
	if err != nil {
		return err
	}
	v, err := p.ownView(ctx, s)
	if err != nil {
		return err
	}
	iri := rdf.NewIRI(vocabulary.NotePrefix + review.NewID())
	if n.Share != "" {
		iri = p.resource(n.Share)
		p.shared = iri.Value
		if n, err = p.noteToShare(ctx, iri); err != nil {
			return err
		}
	}
	if n, err = p.resolveNote(ctx, v, n); err != nil {
		return err
	}
	d := p.draft(s, false)
	for _, t := range noteTriples(iri, n) {
		d.change.Add = append(d.change.Add, d.terms.Encode(t))
	}
	d.dropNoOps()
	if same, found := p.recaller(v).sameNote(n); found {
		p.response = sif.FactsResponse{Status: sif.Unchanged, URI: p.shortName(same)}
		return nil
	}
	if n.Private {
		p.response = sif.FactsResponse{Status: sif.OK, Similar: p.recaller(v).similar(n.Text, p.references(v, n.Supersedes))}
		err = p.keepPrivate(ctx, iri.Value, n)
	} else {
		p.audited.Reason = n.Source
		err = p.stage(ctx, d)
	}
	p.response.URI = p.shortName(iri)
	p.response.Added = nil
	p.response.Removed = nil
	return err
}

// ownView returns what a proposer may learn of the memory. One who may not read it learns only of the ontology and its own.
func (p *proposalRun) ownView(ctx context.Context, s *snapshot) (_ *view, err error) {
	if !p.vis.SeesMemory(ctx) {
		if s, err = p.snapshotAfter(ctx, s, 0); err != nil {
			return nil, err
		}
	}
	return p.viewOf(ctx, s, p.vis)
}

func checkNote(n sif.Note) error {
	items := slices.Concat(n.About, n.Tags, n.Supersedes, []string{n.Source, n.Expires, n.Share})
	all := strings.Join(append(items, n.Text), " ")
	switch {
	case n.Share != "" && !reflect.DeepEqual(n, sif.Note{Share: n.Share}):
		return fault.New(fault.Malformed, "Give it alone.", "share proposes a private note as it is")
	case n.Share == "" && len(search.Words(n.Text)) == 0:
		return fault.New(fault.Malformed, "Say what to remember.", "the note has no text")
	case !utf8.ValidString(all):
		return fault.New(fault.Malformed, "Send it as UTF-8.", "the note is in another encoding")
	case len(n.Text) > maxNoteBytes:
		return fault.New(fault.TooLarge, "Make one note of each thing.", "a note has up to %d bytes", maxNoteBytes)
	case max(len(n.About), len(n.Tags), len(n.Supersedes)) > maxNoteItems || slices.ContainsFunc(items, func(s string) bool { return len(s) > maxItemBytes }):
		return fault.New(fault.TooLarge, "", "a list of a note has up to %d items, and an item or the source up to %d bytes", maxNoteItems, maxItemBytes)
	}
	return refuseCredential("the note", all)
}

func refuseCredential(what, text string) error {
	if kind := credential.Find(text); kind != "" {
		return sif.Findings{{Code: sif.Credential, Message: what + " holds what looks like " + kind, Hint: credential.Hint}}
	}
	return nil
}

func (p *proposalRun) noteToShare(ctx context.Context, iri rdf.Term) (sif.Note, error) {
	notes, err := p.privateNotes(ctx, p.vis.User)
	i := slices.IndexFunc(notes, func(n privateNote) bool { return n.iri == iri.Value })
	if err != nil || i < 0 {
		return sif.Note{}, cmp.Or[error](err, fault.New(fault.NotFound, "Search for it, and use the uri of the hit.", "the caller has no private note %s", nearest.Clip(p.shortName(iri))))
	}
	notes[i].Private = false
	return notes[i].Note, nil
}

// resolveNote turns the references of a note into IRIs, and its expiry into a time.
func (p *proposalRun) resolveNote(ctx context.Context, v *view, n sif.Note) (_ sif.Note, err error) {
	var findings sif.Findings
	resolve := func(path string, names []string) (iris []string) {
		for _, name := range names {
			term, err := p.reference(v, name)
			id, described := v.find(term)
			switch {
			case err != nil:
				findings = append(findings, sif.Finding{Code: sif.NotFound, Path: path, Message: err.Error()})
			case term.Kind != rdf.IRI:
				findings = append(findings, sif.Finding{Code: sif.NotFound, Path: path, Message: nearest.Clip(name) + " has no IRI to refer to", Hint: "A new row gets one when it is approved."})
			case v.private[id] && !n.Private && path == "about":
				findings = append(findings, sif.Finding{Code: sif.Forbidden, Path: path, Message: "a shared note cannot be about a private one", Hint: "Share that first."})
			case v.private[id] && !n.Private: // nobody else has it, so there is nothing to supersede for them
			case !described && path == "supersedes" && p.vis.SeesMemory(ctx):
				findings = append(findings, sif.Finding{Code: sif.NotFound, Path: path, Message: "nothing is known about " + nearest.Clip(name), Hint: "Use the uri of a hit."})
			default:
				iris = append(iris, term.Value)
			}
		}
		return iris
	}
	n.About = resolve("about", n.About)
	n.Supersedes = resolve("supersedes", n.Supersedes)
	if findings != nil {
		return n, findings
	}
	if n.Expires == "" {
		return n, nil
	}
	at, err := p.parseTime("expires", n.Expires, ahead)
	if err == nil && !at.After(p.opts.Now()) {
		err = fault.New(fault.Malformed, "Give a later time, or a duration such as 14d.", "the note would have expired already")
	}
	n.Expires = at.UTC().Format(time.RFC3339)
	return n, err
}

// reference returns what a name stands for: an IRI, a row as Entity/key, or the one resource with that label or key.
func (m *Memory) reference(v *view, name string) (rdf.Term, error) {
	name = strings.TrimSpace(name)
	if entity, key, found := strings.Cut(name, "/"); found {
		if e := m.opts.Domain.Ontology.Entity(entity); e != nil && len(e.Key) == 1 {
			value, err := e.Key[0].Parse(key)
			if err != nil {
				return rdf.Term{}, fault.New(fault.NotFound, "", "%q is not a key of %s", nearest.Clip(key), e.Name)
			}
			return m.vocab.Binding.Rows(v.Graph, v.Stated).Name(e, source.Row{e.Key[0].Name: value}), nil
		}
	}
	term := m.resource(name)
	if _, described := v.find(term); described || term.Kind == rdf.Blank || rdf.ValidIRI(m.vocab.Expand(name)) {
		return term, nil
	}
	var named []store.ID
	if literal, known := v.Graph.Dict().Lookup(rdf.NewString(name)); known {
		named = v.subjects(literal, v.keys...)
	}
	v.index.Alike(v.Source, search.Words(name), false, func(t store.Triple) bool {
		named = append(named, t.S)
		return true
	})
	named = slices.DeleteFunc(v.sorted(named), func(id store.ID) bool { return v.declared[id] })
	switch len(named) {
	case 0:
		return term, fault.New(fault.NotFound, "Give an IRI, or a row as Entity/key. Anything else can be a tag.", "nothing is called %q", nearest.Clip(name))
	case 1:
		return v.term(named[0]), nil
	}
	return term, fault.New(fault.NotFound, "Give one by its IRI.", "several are called %q, such as %s and %s",
		nearest.Clip(name), m.shortName(v.term(named[0])), m.shortName(v.term(named[1])))
}

// references returns the IDs of those of some IRIs that a view knows.
func (m *Memory) references(v *view, iris []string) (ids []store.ID) {
	for _, iri := range iris {
		if id, known := v.Graph.Dict().Lookup(rdf.NewIRI(iri)); known {
			ids = append(ids, id)
		}
	}
	return ids
}

// noteTriples returns the statements of a note that has been resolved.
func noteTriples(iri rdf.Term, n sif.Note) []rdf.Triple {
	triples := []rdf.Triple{{S: iri, P: rdf.Type, O: vocabulary.Note}}
	add := func(p rdf.Term, term func(string) rdf.Term, values ...string) {
		for _, value := range values {
			if value := strings.TrimSpace(value); value != "" {
				triples = append(triples, rdf.Triple{S: iri, P: p, O: term(value)})
			}
		}
	}
	add(vocabulary.Text, rdf.NewString, n.Text)
	add(vocabulary.About, rdf.NewIRI, n.About...)
	add(vocabulary.Tag, rdf.NewString, n.Tags...)
	add(vocabulary.Source, rdf.NewString, n.Source)
	add(vocabulary.Supersedes, rdf.NewIRI, n.Supersedes...)
	add(vocabulary.Expires, func(at string) rdf.Term { return rdf.NewLiteral(at, rdf.XSDDateTime) }, n.Expires)
	return triples
}
