// Package vocabulary reads what a memory is grounded in: its OWL files, shapes
// and rules, merged with what the domain's memory entities compile to.
package vocabulary

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/ontogate/ontogate/internal/base/doc"
	"github.com/ontogate/ontogate/internal/base/nearest"
	"github.com/ontogate/ontogate/internal/domain"
	"github.com/ontogate/ontogate/internal/memory/binding"
	"github.com/ontogate/ontogate/internal/memory/search"
	"github.com/ontogate/ontogate/internal/rdf"
	"github.com/ontogate/ontogate/internal/rdf/rules"
	"github.com/ontogate/ontogate/internal/rdf/shacl"
	"github.com/ontogate/ontogate/internal/rdf/sparql"
	"github.com/ontogate/ontogate/internal/rdf/store"
	"github.com/ontogate/ontogate/internal/rdf/syntax"
	"github.com/ontogate/ontogate/ontology"
)

// Reserved starts the IRIs that only ontogate gives a meaning to.
const Reserved = "ontogate://"

// PROV is the namespace of PROV-O.
const PROV = "http://www.w3.org/ns/prov#"

// A Vocabulary is not changed once it is loaded.
type Vocabulary struct {
	Binding *binding.Binding
	// Prefixes and Base are predeclared in facts and queries. There is a Base only if it is given, or there are entities to name with it.
	Prefixes rdf.Prefixes
	Base     string

	Ontology     []rdf.Triple
	ShapeTriples []rdf.Triple
	Shapes       *shacl.Shapes
	Program      *rules.Program
	// RuleText is the rule files, one after another.
	RuleText string
	// Guards holds the parsed query of each ask guard, by its text.
	Guards map[string]*sparql.Query

	// Contexts holds the JSON-LD contexts that facts may name.
	Contexts rdf.Documents[[]byte]
	// Language is that of the texts without a tag.
	Language string
	// Warnings tell of what the files say and the memory will not heed.
	Warnings doc.Problems
	// Fingerprint is the same for two vocabularies that make the same graph and the same text index of any assertions.
	Fingerprint [sha256.Size]byte
	Terms
	Meanings
}

// Load compiles the vocabulary of a domain that has a memory, and lists every mistake in its files.
func Load(d *domain.Domain) (*Vocabulary, doc.Problems) {
	b := &binding.Binding{Namespace: d.Memory.Namespace, Base: d.Memory.Base}
	for _, s := range d.Sources {
		if s.URL == domain.Graph {
			b.Held = s.Entities
		}
	}
	l := newLoader(b)
	l.load(d.ID, d.Memory)
	l.guards(d.Ontology)
	l.checkAutoApprovals(d)
	return l.Vocabulary, l.problems
}

// A loader builds a Vocabulary, and collects the problems in its files.
type loader struct {
	*Vocabulary
	problems  doc.Problems
	uses      []use // by the shapes
	documents rdf.Documents[domain.File]
}

func newLoader(b *binding.Binding) *loader {
	return &loader{Vocabulary: &Vocabulary{Binding: b, Prefixes: rdf.Prefixes{}, Guards: map[string]*sparql.Query{}}}
}

func (l *loader) declare(prefixes rdf.Prefixes) {
	for prefix, namespace := range prefixes {
		if _, taken := l.Prefixes[prefix]; !taken {
			l.Prefixes[prefix] = namespace
		}
	}
}

func (l *loader) load(id string, m *domain.Memory) {
	own := rdf.StandardPrefixes()
	own["prov"] = PROV
	own["og"] = Reserved
	own["sh"] = rdf.SHNS
	if len(l.Binding.Held) > 0 || m.HasBase {
		l.Base = m.Base
	}
	if len(l.Binding.Held) > 0 {
		l.entityPrefixes(id, own)
	}
	l.Language = strings.ToLower(m.Language)
	if languages := append(search.Languages(), "none"); !slices.Contains(languages, l.Language) {
		l.problems.Add(m.Pos, "Use one of "+strings.Join(languages, ", ")+".", "a search has no stemmer for the language %q", m.Language)
	}
	l.documents = m.Documents
	l.Contexts = rdf.Documents[[]byte]{}
	for url, file := range m.Documents {
		l.Contexts[url] = file.Data
	}
	l.Ontology = l.read("ontology", m.Ontologies, own)
	l.ShapeTriples = l.read("shape", m.Shapes, own)
	l.declare(own)
	if !l.checkIRIs(m) {
		return
	}
	compiled := l.Binding.Compile(l.Ontology)
	l.Ontology = append(l.Ontology, compiled.Ontology...)
	l.ShapeTriples = append(l.ShapeTriples, compiled.Shapes...)
	l.Terms = declaredIn(l.Ontology)
	if len(l.problems) == 0 && len(l.Classes)+len(l.Properties) == 0 && len(m.Ontologies) > 0 {
		l.problems.Add(doc.Position{File: m.Ontologies[0].Name}, "Write `ex:Thing a owl:Class .` for each class, and likewise for properties.", "the ontology declares no class and no property")
	}
	notes, _ := syntax.Parse(string(notesOntology), syntax.Turtle, syntax.Options{Prefixes: own}) // it is ours
	l.Ontology = append(l.Ontology, notes...)
	l.Terms = declaredIn(l.Ontology)
	l.findMeanings()
	l.compileShapes(m.Shapes)
	l.checkShapeTerms()
	l.compileRules(m, append(slices.Clone(m.Rules), domain.File{Name: "entities", Data: []byte(compiled.Rules)}))
	l.Fingerprint = l.fingerprint(m.Entailment)
}

func (v *Vocabulary) fingerprint(entailment string) [sha256.Size]byte {
	text := fmt.Appendln(nil, v.RuleText, entailment, v.Prefixes, v.Language, v.Meanings)
	for _, t := range v.Ontology {
		text = rdf.Quad{Triple: t}.Append(text)
	}
	return sha256.Sum256(text)
}

func (l *loader) checkAutoApprovals(d *domain.Domain) {
	for _, a := range d.Memory.AutoApprove {
		for _, class := range a.Classes {
			if iri := l.Expand(class); !l.Classes[iri] && len(l.Classes) > 0 {
				l.problems.Add(a.Pos, l.Suggest(iri, true), "the ontology declares no class %s", class)
			}
		}
		for _, name := range a.Roles {
			if role := d.Role(name); role == nil {
				l.problems.Add(a.Pos, nearest.Hint(name, nearest.Names(d.Roles)), "there is no role %q", name)
			} else if !role.MemoryPropose {
				l.problems.Add(a.Pos, "Give it `memory: [propose]`.", "the role %s may not propose facts", role.Name)
			}
		}
	}
}

// entityPrefixes adds one for the namespace, named after the domain, and one for the rows of each entity that the graph can name.
func (l *loader) entityPrefixes(id string, to rdf.Prefixes) {
	add := func(prefix, namespace string) {
		prefix = strings.ToLower(prefix)
		if to[prefix] == "" && rdf.IsLocalName(prefix) && prefix[0] != '_' {
			to[prefix] = namespace
		}
	}
	add(id, l.Binding.Namespace)
	for _, e := range l.Binding.Held {
		if e.Link == nil {
			add(e.Name, l.Binding.Folder(e))
		}
		for _, p := range e.Stored() {
			if p.Relation != nil {
				add(p.Relation.To.Root().Name, l.Binding.Folder(p.Relation.To))
			}
		}
	}
}

func (l *loader) checkIRIs(m *domain.Memory) bool {
	valid := true
	check := func(at doc.Position, iri string) {
		if iri != "" && (!rdf.ValidIRI(iri) || IsReserved(iri)) {
			valid = false
			l.problems.Add(at, "Write it in full, such as https://example.org/terms#.", "%q is not an IRI that a memory can use", iri)
		}
	}
	check(m.Pos, m.Namespace)
	check(m.Pos, m.Base)
	for _, root := range l.Binding.Held {
		if root.Link != nil {
			l.expand(&root.Link.IRI)
			check(root.Pos, root.Link.IRI)
			continue
		}
		if len(root.Key) == 0 {
			l.problems.Add(root.Pos, "Give it a key.", "%s is in the memory, where a row is named by its key", root.Name)
		}
		for _, e := range root.Tree() {
			l.expand(&e.IRI)
			check(e.Pos, e.IRI)
			for _, p := range e.Properties {
				l.expand(&p.IRI)
				check(p.Pos, p.IRI)
			}
		}
	}
	return valid
}

// expand spells out an `iri:` that uses a prefix.
func (l *loader) expand(iri *string) { *iri = l.Expand(*iri) }

// Expand returns the IRI that a text names: with a predeclared prefix, in angle brackets, or as it stands.
func (v *Vocabulary) Expand(text string) string {
	text = strings.TrimSpace(text)
	if inner, ok := strings.CutPrefix(text, "<"); ok && strings.HasSuffix(inner, ">") {
		return rdf.Resolve(v.Base, strings.TrimSuffix(inner, ">"))
	}
	prefix, local, found := strings.Cut(text, ":")
	if namespace, known := v.Prefixes[prefix]; found && known && !strings.HasPrefix(local, "//") {
		return namespace + strings.ReplaceAll(local, `\`, "")
	}
	return text
}

// IsReserved reports whether an IRI has ontogate's own scheme.
func IsReserved(iri string) bool {
	const scheme = "ontogate:"
	return len(iri) >= len(scheme) && strings.EqualFold(iri[:len(scheme)], scheme)
}

// FormatOf returns the syntax that a file's name stands for. Any other, such as ontology.shapes, is Turtle.
func FormatOf(name string) syntax.Format {
	if format, err := syntax.FormatOf(name); err == nil {
		return format
	}
	return syntax.Turtle
}

// read merges files and their imports. Their blank nodes get the same labels in every process.
func (l *loader) read(kind string, files []domain.File, own rdf.Prefixes) (triples []rdf.Triple) {
	var imports rdf.Imports
	importedAt := map[string]doc.Position{}
	var done []string
	readFile := func(file domain.File) {
		if slices.Contains(done, file.Name) {
			return
		}
		known := maps.Clone(own)
		maps.Copy(known, l.Prefixes)
		options := syntax.Options{Base: l.Binding.Base, Prefixes: known, Contexts: l.Contexts, BlankPrefix: fmt.Sprintf("%s%d_", kind, len(done))}
		done = append(done, file.Name)
		declared, err := syntax.Read(bytes.NewReader(file.Data), FormatOf(file.Name), options, func(s syntax.Statement) error {
			triples = append(triples, s.Triple)
			imports.Note(s.Triple)
			if at := (doc.Position{File: file.Name, Line: s.Line}); kind == "shape" && (s.P == shTargetClass || s.P == shPath) {
				l.uses = append(l.uses, use{s.O, s.P == shTargetClass, at})
			} else if s.P.Value == rdf.OWLNS+"imports" {
				importedAt[s.O.Value] = at
			}
			return nil
		})
		if mistake, ok := errors.AsType[*syntax.Error](err); ok {
			l.problems.Add(doc.Position{File: file.Name, Line: mistake.Line}, "", "%s", mistake.Message)
		} else if err != nil {
			l.problems.Add(doc.Position{File: file.Name}, "", "%v", err)
		}
		l.declare(declared)
	}
	for _, file := range files {
		readFile(file)
	}
	missing := imports.Follow(func(url string) bool {
		file, found := l.documents.Find(url)
		if found {
			readFile(file)
		}
		return found
	})
	for _, url := range missing {
		if at := importedAt[url]; !slices.ContainsFunc(l.Warnings, func(w doc.Problem) bool { return w.Position == at && strings.Contains(w.Message, "<"+url+">") }) {
			l.Warnings.Add(at, "Give its file under memory.documents.", "the import <%s> is not fetched, so it is left out", url)
		}
	}
	return triples
}

func (l *loader) compileShapes(files []domain.File) {
	if len(l.problems) > 0 {
		return // half a file has shapes that are ill-formed
	}
	at := doc.Position{File: "entities"}
	if len(files) > 0 {
		at.File = files[0].Name
	}
	var err error
	l.Shapes, err = shacl.Compile(store.FromTriples(store.NewDict(), l.ShapeTriples), shacl.Options{Prefixes: l.Prefixes})
	if err != nil {
		l.problems.Add(at, "", "%v", err)
		return
	}
	if len(files) > 0 && !l.Shapes.HasTargets() {
		l.problems.Add(at, "Give a shape a sh:targetClass.", "no shape has a target, so nothing would ever be checked")
	}
	for _, warning := range l.Shapes.Warnings {
		l.Warnings.Add(at, "", "%s", warning)
	}
}

func (l *loader) compileRules(m *domain.Memory, files []domain.File) {
	var all []*rules.Rule
	report := func(err error) {
		if mistake, ok := errors.AsType[*rules.Error](err); ok {
			l.problems.Add(doc.Position{File: mistake.File, Line: mistake.Line}, "", "%s", mistake.Message)
		}
	}
	for _, file := range files {
		parsed, err := rules.Parse(file.Name, string(file.Data), l.Prefixes)
		report(err)
		all = append(all, parsed...)
		l.RuleText = strings.TrimSpace(l.RuleText + "\n\n" + string(file.Data))
	}
	if len(l.problems) == 0 { // or terms would seem to be missing
		l.checkRuleTerms(all)
	}
	if m.Entailment != "" {
		standard, err := rules.Entailment(m.Entailment, store.FromTriples(store.NewDict(), l.Ontology))
		if err != nil {
			l.problems.Add(m.Pos, "", "%v", err)
		}
		all = append(all, standard...)
	}
	var err error
	l.Program, err = rules.Compile(all)
	report(err)
}

func (l *loader) guards(o *ontology.Ontology) {
	all := slices.Clone(o.Guards)
	for _, e := range o.Entities {
		for _, c := range e.Checks {
			all = append(all, c.Guard)
		}
	}
	for _, g := range all {
		if g.Ask != "" && len(l.Classes)+len(l.Properties) > 0 {
			l.guard(g)
		}
	}
}
