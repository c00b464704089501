package domain

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"
	_ "time/tzdata" // a timezone must mean the same on a host that has no zone files

	"github.com/ontogate/ontogate/internal/base/doc"
	"github.com/ontogate/ontogate/internal/base/embedded"
	"github.com/ontogate/ontogate/internal/domain/expr"
	"github.com/ontogate/ontogate/ontology"
)

// format is the newest version of the descriptor that this package reads.
const format = 1

var descriptors = []string{"domain.yaml", "domain.yml", "domain.json"}

// ValidID matches the names that a domain's folder may have.
var ValidID = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9_-]{0,39}$`)

// Load reads the domain in a folder and lists every mistake in its files, whose
// names are relative to the folder. If there are any, the domain is good only
// for finding more of them and for [Domain.Edited]. Env looks up ${env.NAME}.
func Load(dir string, env func(string) (string, bool)) (*Domain, doc.Problems) {
	return LoadDraft(dir, env, nil)
}

// LoadDraft is [Load] as if the files of some names had other contents.
func LoadDraft(dir string, env func(string) (string, bool), drafts map[string][]byte) (*Domain, doc.Problems) {
	d := &Domain{
		drafts: drafts,
		ID:     filepath.Base(dir), Dir: dir, Location: time.UTC, Ontology: new(ontology.Ontology),
		sourceOf: map[*ontology.Entity]*Source{}, fileVersions: map[string]fileVersion{},
		fileHashes: map[string]string{}, addressHashes: map[*ontology.Endpoint]string{},
	}
	l := loader{Domain: d, Reader: doc.Reader{Problems: new(doc.Problems)}, env: env}
	if root := l.parseDescriptor(); root != nil {
		l.readDescriptor(root)
	}
	if d.Exprs == nil {
		d.Exprs = expr.NewCompiler(d.Ontology, d.Location)
	}
	return d, *l.Problems
}

// A loader fills in a [Domain] from one of its files. It collects mistakes and goes on, so that one run reports them all.
type loader struct {
	*Domain
	doc.Reader
	env func(string) (string, bool)
}

// parseDescriptor finds and parses domain.yaml, or returns nil. It notes the absent spellings too, so that adding one counts as an edit.
func (l *loader) parseDescriptor() *doc.Node {
	for _, name := range descriptors {
		path := l.Path(name)
		l.fileVersions[path] = versionOf(path)
		if l.fileVersions[path] == (fileVersion{}) {
			continue
		}
		if l.File != "" {
			l.Problems.Add(doc.Position{File: name}, "Keep one.", "the folder has both %s and %s", l.File, name)
			return nil
		}
		l.File = name
	}
	if l.File == "" {
		l.Problems.Add(doc.Position{File: descriptors[0]}, "Run `ontogate init NAME` for a domain to start from.", "there is no such file")
		return nil
	}
	if file, ok := l.read(&doc.Node{Kind: doc.String, Text: l.File}); ok {
		return l.Parse(file.Data)
	}
	return nil
}

// read returns the file that n names.
func (l *loader) read(n *doc.Node) (File, bool) {
	var name string
	l.Text(&name)(n)
	if !n.Scalar() {
		return File{}, false
	}
	path := l.Path(name)
	l.fileVersions[path] = versionOf(path)
	data, err := os.ReadFile(path)
	if draft, ok := l.drafts[name]; ok {
		data = draft
	}
	if e, ok := errors.AsType[*fs.PathError](err); ok {
		l.Fail(n, "Paths are relative to the domain's folder.", "cannot read %s: %v", name, e.Err)
	}
	text := doc.Text(data)
	l.fileHashes[name] = hashText(string(text))
	return File{Name: name, Data: text}, err == nil
}

// open parses the YAML or JSON file that n names, and hands it to read with a reader of its own.
func (l *loader) open(n *doc.Node, read func(*loader, *doc.Node)) {
	file, ok := l.read(n)
	if !ok {
		return
	}
	inner := &loader{Domain: l.Domain, Reader: doc.Reader{File: file.Name, Problems: l.Problems}, env: l.env}
	if root := inner.Parse(file.Data); root != nil {
		read(inner, root)
	}
}

func (l *loader) textFile(to *string) func(*doc.Node) {
	return func(n *doc.Node) {
		file, _ := l.read(n)
		*to = strings.TrimSpace(strings.ReplaceAll(string(file.Data), "\r\n", "\n"))
	}
}

// existingFile records that the file that n names is there, without reading it.
func (l *loader) existingFile(n *doc.Node) string {
	path := l.Path(n.Text)
	l.fileVersions[path] = versionOf(path)
	if l.fileVersions[path] == (fileVersion{}) {
		l.Fail(n, "Paths are relative to the domain's folder.", "there is no file %s", n.Text)
	}
	return n.Text
}

// when calls read if the key was given.
func when(n *doc.Node, read func(*doc.Node)) {
	if n != nil {
		read(n)
	}
}

// readDescriptor reads the descriptor's keys in the order in which they depend on each other, whatever their order in the file.
func (l *loader) readDescriptor(root *doc.Node) {
	version := format
	if n := root.Member("format"); n != nil {
		l.Int(&version, 1, 1_000_000)(n)
		if version > format {
			l.Fail(n, "Upgrade ontogate.", "the domain has format %d, and this version reads format %d", version, format)
			return
		}
	}
	var model, mapping, sources, memory, roles, defaultRole, approvals *doc.Node
	l.Object(root, doc.Fields{
		"format":      func(*doc.Node) {},
		"name":        l.Text(&l.Name),
		"description": l.Text(&l.Description),
		"timezone":    l.timezone(&l.Location),
		"rules":       l.textFile(&l.Rules),
		"prompt":      l.textFile(&l.Prompt),
		"seed":        l.Names(func(n *doc.Node) { l.Seeds = append(l.Seeds, l.existingFile(n)) }),
		"examples":    func(n *doc.Node) { l.open(n, (*loader).examples) },
		"authorizer":  func(n *doc.Node) { l.Authorizer = l.endpoint(n) },
		"review":      l.review,
		"ontology":    doc.Keep(&model),
		"mapping":     doc.Keep(&mapping),
		"sources":     doc.Keep(&sources),
		"memory":      doc.Keep(&memory),
		"roles":       doc.Keep(&roles),
		"defaultRole": doc.Keep(&defaultRole),
		"approvals":   doc.Keep(&approvals),
	})
	l.Need(root, "a domain", "name")
	l.DescriptorFile = l.File
	when(model, func(n *doc.Node) { l.OntologyFile = n.Text })
	when(mapping, func(n *doc.Node) { l.MappingFile = n.Text })
	if model == nil && memory == nil {
		l.Fail(root, `Name an "ontology" file, a "memory", or both.`, "the domain has neither records nor a memory")
	}
	when(model, l.readOntology)
	l.Exprs = expr.NewCompiler(l.Ontology, l.Location)
	if model != nil && len(l.Ontology.Entities) == 0 {
		return // every name in the rest would be reported as unknown
	}
	when(memory, l.memory)
	l.sources(sources)
	when(mapping, func(n *doc.Node) { l.open(n, (*loader).mapping) })
	l.markAdopted()
	l.checkConventions()
	l.checkCrossSource()
	for _, action := range l.Ontology.Actions {
		l.checkOperations(l.Problems, ontology.Intents(action.Steps), func(int) doc.Position { return action.Pos })
	}
	for _, command := range l.Ontology.Commands {
		l.checkOperations(l.Problems, ontology.Intents(command.Steps), func(int) doc.Position { return command.Pos })
	}
	l.roles(roles, defaultRole)
	when(approvals, l.List(l.approval))
}

// timezone reads the name of a zone, or an offset from UTC.
func (l *loader) timezone(to **time.Location) func(*doc.Node) {
	return func(n *doc.Node) {
		l.Text(new(string))(n) // a list or an object has no text, which would mean UTC
		location, err := time.LoadLocation(n.Text)
		if t, notOffset := time.Parse("-07:00", n.Text); notOffset == nil {
			_, offset := t.Zone()
			*to = time.FixedZone(n.Text, offset)
		} else if err != nil || n.Text == "Local" {
			l.Fail(n, `Use a name of the tz database, such as Europe/Berlin or UTC, or an offset such as "+08:00".`, "there is no time zone %q", n.Text)
		} else {
			*to = location
		}
	}
}

func (l *loader) readOntology(n *doc.Node) {
	file, ok := l.read(n)
	if !ok {
		return
	}
	var err error
	l.Ontology, err = ontology.Parse(file.Name, file.Data)
	if problems, ok := errors.AsType[doc.Problems](err); ok {
		*l.Problems = append(*l.Problems, problems...)
	}
	for _, g := range l.Ontology.Guards {
		l.expandEndpoint(g.HTTP, g.Pos)
	}
	for _, e := range l.Ontology.Entities {
		for _, c := range e.Checks {
			if c.Guard.Name == "" && (e.Parent == nil || !slices.Contains(e.Parent.Checks, c)) {
				l.expandEndpoint(c.Guard.HTTP, c.Guard.Pos)
			}
		}
	}
	for _, a := range l.Ontology.Actions {
		l.expandEndpoint(a.Webhook, a.Pos)
	}
}

func (l *loader) examples(root *doc.Node) {
	l.List(func(n *doc.Node) {
		e := Example{File: l.File}
		l.Object(n, doc.Fields{"title": l.Text(&e.Title), "prompt": l.Text(&e.Prompt), "operations": doc.Keep(&e.Node)})
		if l.Need(n, "an example", "title", "operations") && e.Node != nil {
			e.Operations = embedded.Operations(l.Reader, e.Node)
			if e.Operations != nil {
				l.Examples = append(l.Examples, e)
			}
		}
	})(root)
}

func (l *loader) memory(n *doc.Node) {
	m := &Memory{Namespace: "https://ontogate.example/" + l.ID + "#", Base: "https://ontogate.example/" + l.ID + "/", Pos: l.At(n)}
	m.HasBase = n.Member("base") != nil
	m.Documents = map[string]File{}
	m.Language = "en"
	files := func(to *[]File) func(*doc.Node) {
		return l.Names(func(n *doc.Node) {
			if file, ok := l.read(n); ok {
				*to = append(*to, file)
			}
		})
	}
	l.Object(n, doc.Fields{
		"ontologies": files(&m.Ontologies),
		"shapes":     files(&m.Shapes),
		"rules":      files(&m.Rules),
		"namespace":  l.Text(&m.Namespace),
		"base":       l.Text(&m.Base),
		"entailment": doc.Choice(l.Reader, &m.Entailment, "rdfs", "owl-rl"),
		"language":   l.Text(&m.Language),
		"documents": l.Each(func(n *doc.Node) {
			if file, ok := l.read(n); ok {
				m.Documents[n.Key] = file
			}
		}),
		"autoApprove": l.List(func(n *doc.Node) {
			a := AutoApproval{Pos: l.At(n)}
			l.Object(n, doc.Fields{"classes": l.Texts(&a.Classes), "roles": l.Texts(&a.Roles)})
			l.Need(n, "an automatic approval", "classes", "roles")
			m.AutoApprove = append(m.AutoApprove, a)
		}),
		"entities": func(n *doc.Node) {
			s := l.addSource("memory", l.At(n))
			s.URL = Graph
			l.Names(func(n *doc.Node) { m.Entities = append(m.Entities, l.assignSource(s, n)...) })(n)
		},
	})
	if n.Member("ontologies") == nil && n.Member("entities") == nil {
		l.Fail(n, `List "ontologies", "entities", or both.`, "the memory has no vocabulary")
	}
	l.Memory = m
}
