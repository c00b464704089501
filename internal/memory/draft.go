package memory

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/ontogate/ontogate/internal/base/credential"
	"github.com/ontogate/ontogate/internal/base/nearest"
	"github.com/ontogate/ontogate/internal/memory/journal"
	"github.com/ontogate/ontogate/internal/memory/vocabulary"
	"github.com/ontogate/ontogate/internal/rdf"
	"github.com/ontogate/ontogate/internal/rdf/store"
	"github.com/ontogate/ontogate/internal/rdf/syntax"
	"github.com/ontogate/ontogate/internal/rdf/xsd"
	"github.com/ontogate/ontogate/sif"
)

// A draft is a change that is being checked against a snapshot.
type draft struct {
	*Memory
	base *snapshot
	// terms numbers the change: the snapshot's dictionary if the change is about to be committed, and otherwise a fork of it.
	terms  *store.Dict
	change store.Change
	// editors names who wrote the added statements that are not the proposer's.
	editors journal.Editors
	// edited holds the subjects that the edit in hand has changed.
	edited map[store.ID]bool
	// parsed says where the statements were read, for messages. It outlasts edits of the change.
	parsed []parsedText

	// emptyReplaced lists the properties whose old value the proposer set out to replace, and did not find.
	emptyReplaced []subjectPredicate
	// after lists the proposer's waiting proposals that describe what the change refers to, and assumed is what they add.
	after   []string
	assumed []store.Triple

	errors, warnings findings
}

// A parsedText is the statements of one text, each with its line.
type parsedText struct {
	path    string
	triples []store.Triple
	lines   []int32
}

func (m *Memory) draft(base *snapshot, committing bool) *draft {
	if committing {
		return &draft{Memory: m, base: base, terms: base.dict}
	}
	return &draft{Memory: m, base: base, terms: base.dict.Fork()}
}

// maxFindings is how many errors, or warnings, an answer lists.
const maxFindings = 50

// findings is a list of up to maxFindings errors or warnings, with a count of the rest.
type findings struct {
	list []sif.Finding
	more int
	last sif.Code
}

// add calls for a finding only if there is room for it.
func (fs *findings) add(code sif.Code, find func() sif.Finding) {
	if len(fs.list) == maxFindings {
		fs.more++
		fs.last = code
		return
	}
	f := find()
	f.Code = code
	fs.list = append(fs.list, f)
}

func (fs *findings) all() sif.Findings {
	if fs.more == 0 {
		return fs.list
	}
	return append(slices.Clone(fs.list), sif.Finding{Code: fs.last, Message: fmt.Sprintf("and %d more", fs.more)})
}

func (d *draft) refusal() error {
	if len(d.errors.list) == 0 {
		return nil
	}
	return d.errors.all()
}

// persistentLabel matches the labels under which blank nodes are stored. Any other stands for a new node.
var persistentLabel = regexp.MustCompile(`^og[a-z2-7]{16}_\d+$`)

func (d *draft) syntaxOptions() syntax.Options {
	return syntax.Options{
		Base: d.vocab.Base, Prefixes: d.vocab.Prefixes, Contexts: d.vocab.Contexts, MaxDepth: d.opts.Limits.Nesting,
		KeepLabel: persistentLabel.MatchString, BlankPrefix: "og" + strings.ToLower(rand.Text()[:16]) + "_",
	}
}

var errNamedGraph = errors.New("a named graph")

// parse returns the statements of a text. Its error is the reader's; a mistake in the text is among the draft's errors.
func (d *draft) parse(path string, text io.Reader, format syntax.Format) ([]store.Triple, error) {
	p := parsedText{path: path}
	line := 0
	_, err := syntax.Read(text, format, d.syntaxOptions(), func(s syntax.Statement) error {
		line = s.Line
		if !s.G.IsZero() {
			return errNamedGraph
		}
		p.triples = append(p.triples, d.terms.Encode(s.Triple))
		p.lines = append(p.lines, int32(s.Line))
		return nil
	})
	f := sif.Finding{Path: path, Line: line, Message: "a memory is one graph, and this statement is in a named one", Hint: "Put it in the default graph."}
	code := sif.Syntax
	if mistake, ok := errors.AsType[*syntax.Error](err); ok {
		f = (sif.Finding{Path: path, Line: mistake.Line, Message: mistake.Message})
		if mistake.TooDeep() {
			code = sif.LimitExceeded
			f.Message += " (limits.nesting)"
		}
	} else if !errors.Is(err, errNamedGraph) {
		d.parsed = append(d.parsed, p)
		return p.triples, err
	}
	d.errors.add(code, func() sif.Finding { return f })
	return nil, nil
}

// findingAt returns a finding located at the first statement that fits a pattern or, failing that, has its subject.
func (d *draft) findingAt(pattern store.Triple, hint, format string, args ...any) sif.Finding {
	f := sif.Finding{Message: fmt.Sprintf(format, args...), Hint: hint}
	if subject := d.terms.Term(pattern.S); subject.Kind == rdf.IRI {
		f.Subject = subject.Value
	}
	for _, want := range []store.Triple{pattern, {S: pattern.S, P: pattern.P}, {S: pattern.S}} {
		for _, p := range d.parsed {
			i := slices.IndexFunc(p.triples, func(t store.Triple) bool {
				return t.S == want.S && (want.P == store.Any || t.P == want.P) && (want.O == store.Any || t.O == want.O)
			})
			if i >= 0 {
				f.Path = p.path
				f.Line = int(p.lines[i])
				return f
			}
		}
	}
	return f
}

// name formats a term for a message.
func (d *draft) name(id store.ID) string {
	t := d.terms.Term(id)
	if t.Kind == rdf.Literal {
		t.Value = nearest.Clip(t.Value)
	}
	return d.vocab.Prefixes.Format(t)
}

func (d *draft) formatTriple(t store.Triple) string {
	return d.name(t.S) + " " + d.name(t.P) + " " + d.name(t.O)
}

// dropNoOps removes duplicates from the change, and the statements that would not alter the assertions. It keeps their order.
func (d *draft) dropNoOps() {
	asserted := d.base.closure.Asserted()
	d.change.Add = distinct(d.change.Add, func(t store.Triple) bool { return !asserted.Has(t) })
	d.change.Remove = distinct(d.change.Remove, d.base.asserts)
	if len(d.editors) > 0 {
		added := setOf(d.change.Add)
		maps.DeleteFunc(d.editors, func(t store.Triple, _ sif.Caller) bool { return !added[t] })
	}
}

func distinct(triples []store.Triple, keep func(store.Triple) bool) (kept []store.Triple) {
	seen := make(map[store.Triple]struct{}, len(triples))
	for _, t := range triples {
		if _, again := seen[t]; !again && keep(t) {
			seen[t] = struct{}{}
			kept = append(kept, t)
		}
	}
	return kept
}

func setOf(triples []store.Triple) map[store.Triple]bool {
	set := make(map[store.Triple]bool, len(triples))
	for _, t := range triples {
		set[t] = true
	}
	return set
}

func without(triples []store.Triple, set map[store.Triple]bool) []store.Triple {
	if len(set) == 0 {
		return triples
	}
	return slices.DeleteFunc(slices.Clone(triples), func(t store.Triple) bool { return set[t] })
}

// lint checks that the ontology declares the terms of statements, and reports each wrong term once.
func (d *draft) lint(triples []store.Triple) {
	const asTerm, asPredicate, asClass = 1, 2, 4
	seen := map[store.ID]uint8{}
	first := func(id store.ID, role uint8) bool {
		if seen[id]&role != 0 {
			return false
		}
		seen[id] |= role
		return true
	}
	for _, t := range triples {
		fail := func(code sif.Code, id store.ID, hint func() string, problem string) {
			d.errors.add(code, func() sif.Finding { return d.findingAt(t, hint(), problem, d.name(id)) })
		}
		for _, id := range [...]store.ID{t.S, t.P, t.O} {
			if !first(id, asTerm) {
				continue
			}
			switch term := d.terms.Term(id); {
			case credential.Find(term.Value) != "":
				seen[id] = asTerm | asPredicate | asClass
				d.errors.add(sif.Credential, func() sif.Finding {
					f := d.findingAt(t, credential.Hint, "a statement holds what looks like %s", credential.Find(term.Value))
					f.Subject = ""
					return f
				})
			case !vocabulary.MayBeStated(term):
				seen[id] = asTerm | asPredicate | asClass
				fail(sif.Reserved, id, func() string { return "Use an IRI of your own." }, "%s is in ontogate://, which is reserved")
			case term.Kind == rdf.Literal && term.Datatype != rdf.XSDString && xsd.Parse(term).Kind == xsd.Invalid:
				fail(sif.Syntax, id, func() string { return "" }, "%s is not a value of its datatype")
			}
		}
		if p := d.terms.Term(t.P); first(t.P, asPredicate) && !d.vocab.Knows(p) {
			fail(sif.UnknownTerm, t.P, func() string { return d.vocab.Suggest(p.Value, false) }, "the ontology declares no property %s")
		}
		if t.P == d.base.expires && xsd.Parse(d.terms.Term(t.O)).Kind != xsd.DateTime {
			fail(sif.Syntax, t.O, func() string { return "" }, "og:expires takes an xsd:dateTime, which %s is not")
		}
		if t.P == d.base.rdfType && first(t.O, asClass) {
			if class := d.terms.Term(t.O); !d.vocab.KnowsClass(class) {
				fail(sif.UnknownTerm, t.O, func() string { return d.vocab.Suggest(class.Value, true) }, "the ontology declares no class %s")
			}
		}
	}
}
