package rdfcmd

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/schollz/progressbar/v3"
	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/ontogate/ontogate/internal/rdf"
	"github.com/ontogate/ontogate/internal/rdf/store"
	"github.com/ontogate/ontogate/internal/rdf/syntax"
)

// largeFile is the size from which reading takes long enough to show.
const largeFile = 8 << 20

// files reads the files of one command into one dictionary.
type files struct {
	fileLists
	base, from string
	// documents maps the URLs of JSON-LD contexts and of imports to files.
	documents map[string]string

	dict      *store.Dict
	prefixes  rdf.Prefixes // of all files; the first to declare one wins
	count     int
	readStdin bool
}

func newFiles(cmd *cobra.Command) *files {
	f := &files{fileLists: fileLists{cmd: cmd}, dict: store.NewDict(), prefixes: rdf.Prefixes{}}
	cmd.Flags().StringVar(&f.base, "base", "", "`IRI` to resolve relative IRIs against (default: each file's URL)")
	cmd.Flags().StringVar(&f.from, "from", "", "`FORMAT` of standard input, and of files whose extension names none")
	cmd.Flags().StringToStringVar(&f.documents, "document", nil, "`URL=FILE` that a JSON-LD context or an owl:imports of shapes stands for")
	completeFlag(cmd, "from", "ttl", "nt", "nq", "trig", "jsonld", "rdf")
	return f
}

// open returns a file, or standard input for "-", and its name in messages.
func (f *files) open(path string) (io.ReadCloser, string, error) {
	if path != "-" {
		file, err := os.Open(path)
		return file, path, err
	}
	if f.readStdin {
		return nil, "", errors.New(`"-" is given twice, but standard input can be read only once`)
	}
	f.readStdin = true
	return io.NopCloser(f.cmd.InOrStdin()), "standard input", nil
}

func (f *files) text(path string) (text, name string, err error) {
	in, name, err := f.open(path)
	if err != nil {
		return "", "", err
	}
	defer in.Close()
	content, err := io.ReadAll(in)
	return string(content), name, err
}

func (f *files) baseOf(path string) (string, error) {
	if f.base != "" || path == "-" {
		return f.base, nil
	}
	return syntax.FileURL(path)
}

func (f *files) formatOf(path string) (syntax.Format, error) {
	format, err := syntax.FormatOf(path)
	switch {
	case err == nil:
		return format, nil
	case f.from != "":
		if format, ok := syntax.FormatNamed(f.from); ok {
			return format, nil
		}
		return "", fmt.Errorf("%q is not an RDF syntax; use --from ttl, nt, nq, trig, jsonld or rdf", f.from)
	case path == "-":
		return syntax.Turtle, nil
	}
	return "", fmt.Errorf("%w, or give --from", err)
}

// read passes each statement of a file to add. No two files share a blank node;
// the first keeps its labels, unless they look like those that are made here.
func (f *files) read(path string, add func(rdf.Quad) error) error {
	in, name, err := f.open(path)
	if err != nil {
		return err
	}
	defer in.Close()
	format, err := f.formatOf(path)
	if err != nil {
		return err
	}
	const generatedPrefix = "anon"
	f.count++
	opts := syntax.Options{BlankPrefix: fmt.Sprint(generatedPrefix, f.count, "_")}
	if f.count == 1 {
		opts.KeepLabel = func(label string) bool { return !strings.HasPrefix(label, generatedPrefix) }
	}
	if opts.Base, err = f.baseOf(path); err != nil {
		return err
	}
	if format == syntax.JSONLD {
		if opts.Contexts, err = f.contexts(); err != nil {
			return err
		}
	}
	source, done := withProgress(in, f.cmd.ErrOrStderr())
	defer done()
	declared, err := syntax.Read(source, format, opts, func(s syntax.Statement) error { return add(s.Quad) })
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	f.declare(declared)
	return nil
}

func (f *files) contexts() (_ rdf.Documents[[]byte], err error) {
	contexts := rdf.Documents[[]byte]{}
	for url, path := range f.documents {
		if contexts[url], err = os.ReadFile(path); err != nil {
			return nil, err
		}
	}
	return contexts, nil
}

// graphWithImports is graph, with the files that --document names for owl:imports. It warns of each other import.
func (f *files) graphWithImports(paths []string) (_ *store.Graph, err error) {
	b := store.NewBuilder(f.dict)
	var imports rdf.Imports
	read := func(path string) {
		add := addToGraph(b, rdf.Term{})
		err = cmp.Or(err, f.read(path, func(q rdf.Quad) error {
			imports.Note(q.Triple)
			return add(q)
		}))
	}
	for _, path := range paths {
		read(path)
	}
	missing := imports.Follow(func(url string) bool {
		path, found := rdf.Documents[string](f.documents).Find(url)
		if found {
			read(path)
		}
		return found
	})
	for _, url := range missing {
		f.cmd.PrintErrf("warning: the import <%s> is not fetched, so its shapes are not checked; give --document '%[1]s=FILE'\n", url)
	}
	return b.Dataset().Default, err
}

func (f *files) declare(prefixes rdf.Prefixes) {
	for prefix, namespace := range prefixes {
		if _, taken := f.prefixes[prefix]; !taken {
			f.prefixes[prefix] = namespace
		}
	}
}

// withProgress draws a bar while a large file is read, if stderr is a terminal.
func withProgress(in io.Reader, stderr io.Writer) (source io.Reader, done func()) {
	file, isFile := in.(*os.File)
	screen, isScreen := stderr.(*os.File)
	if !isFile || !isScreen || !term.IsTerminal(int(screen.Fd())) {
		return in, func() {}
	}
	info, err := file.Stat()
	if err != nil || info.Size() < largeFile {
		return in, func() {}
	}
	bar := progressbar.NewOptions64(info.Size(),
		progressbar.OptionSetWriter(stderr), progressbar.OptionSetDescription(filepath.Base(file.Name())),
		progressbar.OptionShowBytes(true), progressbar.OptionThrottle(100*time.Millisecond), progressbar.OptionClearOnFinish())
	return io.TeeReader(in, bar), func() { _ = bar.Finish() }
}

// dataset merges files, and reads those of named, each IRI=FILE, as named graphs.
func (f *files) dataset(paths, named []string) (store.Dataset, error) {
	b := store.NewBuilder(f.dict)
	for _, path := range paths {
		if err := f.read(path, func(q rdf.Quad) error {
			b.Add(q)
			return nil
		}); err != nil {
			return store.Dataset{}, err
		}
	}
	var names []rdf.Term
	for _, pair := range named {
		i := strings.LastIndexByte(pair, '=') // an IRI may hold one too
		if i < 0 || !rdf.ValidIRI(pair[:i]) {
			return store.Dataset{}, fmt.Errorf("--named takes an absolute IRI and a file, as in https://example.org/g=g.ttl, not %q", pair)
		}
		name := rdf.NewIRI(pair[:i])
		if err := f.read(pair[i+1:], addToGraph(b, name)); err != nil {
			return store.Dataset{}, err
		}
		names = append(names, name)
	}
	ds := b.Dataset()
	for _, name := range names {
		if ds.Named[name] == nil { // an empty file still names a graph
			ds.Named[name] = store.New(f.dict, nil)
		}
	}
	return ds, nil
}

// graph merges files that each hold one graph.
func (f *files) graph(paths []string) (*store.Graph, error) {
	b := store.NewBuilder(f.dict)
	for _, path := range paths {
		if err := f.read(path, addToGraph(b, rdf.Term{})); err != nil {
			return nil, err
		}
	}
	return b.Dataset().Default, nil
}

func addToGraph(b *store.Builder, graph rdf.Term) func(rdf.Quad) error {
	return func(q rdf.Quad) error {
		if !q.G.IsZero() {
			return fmt.Errorf("it has the named graph %v, where one graph is needed; take the graph out with a CONSTRUCT query", q.G)
		}
		q.G = graph
		b.Add(q)
		return nil
	}
}

// write prints a dataset with the prefixes of the files that were read.
func (f *files) write(format syntax.Format, ds store.Dataset) error {
	f.declare(rdf.StandardPrefixes())
	return syntax.Write(f.cmd.OutOrStdout(), format, ds, syntax.WriteOptions{Prefixes: f.prefixes})
}
