// Command graph measures ontogate's graph engine on the data that gen.py writes,
// step for step as the peers' drivers do, and prints one JSON object.
//
//	graph [-cpuprofile FILE] [-memprofile FILE] [-only REGEXP] DATA_DIR QUERY_DIR
package main

import (
	"context"
	"encoding/json"
	"flag"
	"log"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"runtime/pprof"
	"slices"
	"strconv"
	"strings"

	"github.com/ontogate/ontogate/internal/rdf"
	"github.com/ontogate/ontogate/internal/rdf/rules"
	"github.com/ontogate/ontogate/internal/rdf/shacl"
	"github.com/ontogate/ontogate/internal/rdf/sparql"
	"github.com/ontogate/ontogate/internal/rdf/store"
	"github.com/ontogate/ontogate/internal/rdf/syntax"
)

func main() {
	profile := flag.String("cpuprofile", "", "write a CPU profile, with each sample tagged by its step")
	allocations := flag.String("memprofile", "", "write a profile of all allocations")
	only := flag.String("only", "", "repeat only the steps that match, for profiling")
	flag.Parse()
	if flag.NArg() != 2 {
		log.Fatal("usage: graph [-cpuprofile FILE] [-memprofile FILE] [-only REGEXP] DATA_DIR QUERY_DIR")
	}
	if *profile != "" {
		check(pprof.StartCPUProfile(must(os.Create(*profile))))
		defer pprof.StopCPUProfile()
	}
	b := &bench{
		ctx: context.Background(), dir: flag.Arg(0), dict: store.NewDict(),
		only: must(regexp.Compile(*only)), Steps: map[string]timing{},
	}
	b.parse()
	data := b.load()
	b.validate(data)
	closure := b.infer(data)
	b.query(closure, flag.Arg(1))
	b.PeakMiB = peakMiB()
	if *allocations != "" {
		runtime.GC() // the profile is as of the last collection
		check(pprof.Lookup("allocs").WriteTo(must(os.Create(*allocations)), 0))
	}
	check(json.NewEncoder(os.Stdout).Encode(b))
}

type bench struct {
	ctx  context.Context
	dir  string
	dict *store.Dict
	only *regexp.Regexp

	Steps   map[string]timing `json:"steps"`
	PeakMiB int               `json:"peak_rss_mib"`
}

func (b *bench) read(name string, format syntax.Format, add func(rdf.Quad)) {
	file := must(os.Open(filepath.Join(b.dir, name)))
	defer file.Close()
	must(syntax.Read(file, format, syntax.Options{}, func(s syntax.Statement) error {
		add(s.Quad)
		return nil
	}))
}

func (b *bench) graph(d *store.Dict, name string) *store.Graph {
	builder := store.NewBuilder(d)
	b.read(name, syntax.Turtle, builder.Add)
	return builder.Dataset().Default
}

// addition returns a file's triples as a change.
func (b *bench) addition(d *store.Dict, name string) store.Change {
	return store.Change{Add: b.graph(d, name).Match(store.Any, store.Any, store.Any)}
}

func (b *bench) parse() {
	for _, format := range []syntax.Format{syntax.Turtle, syntax.NTriples} {
		b.once("parse_"+string(format), func() (n int) {
			b.read("data."+string(format), format, func(rdf.Quad) { n++ })
			return n
		})
	}
}

func (b *bench) load() (data *store.Graph) {
	b.once("load", func() int {
		data = b.graph(b.dict, "data.ttl")
		return data.Len()
	})
	return data
}

// validate times a change from its parsed terms to the violations that it brings.
func (b *bench) validate(data *store.Graph) {
	shapes := must(shacl.Compile(b.graph(store.NewDict(), "ontology.shapes"), shacl.Options{}))
	b.once("shacl_full", func() int { return len(must(shapes.Validate(b.ctx, data)).Results) })
	for _, name := range []string{"delta", "bad"} {
		proposal := slices.Collect(b.graph(store.NewDict(), name+".ttl").Triples())
		b.repeat("ingest_"+name, func() int {
			fork := b.dict.Fork()
			var change store.Change
			for _, t := range proposal {
				change.Add = append(change.Add, fork.Encode(t))
			}
			return len(must(shapes.ValidateChange(b.ctx, data, data.Scratch(fork).Apply(change), change)).Introduced())
		})
	}
}

func (b *bench) infer(data *store.Graph) *store.Graph {
	text := must(os.ReadFile(filepath.Join(b.dir, "ontology.rules")))
	program := must(rules.Compile(must(rules.Parse("ontology.rules", string(text), nil))))
	var closure *rules.Closure
	b.once("closure", func() int {
		closure = must(program.Infer(b.ctx, data.Apply(b.addition(b.dict, "ontology.ttl")), rules.Limits{}))
		return closure.Graph().Len()
	})

	apply := func(from *rules.Closure, change store.Change) (*rules.Closure, int) {
		next, effect, err := from.Apply(b.ctx, change)
		check(err)
		return next, len(effect.Add) + len(effect.Remove)
	}
	fork := b.dict.Fork()
	before := closure.Scratch(fork)
	delta := b.addition(fork, "delta.ttl")
	after, _ := apply(before, delta)
	b.repeat("closure_add", func() int {
		_, n := apply(before, delta)
		return n
	})
	b.repeat("closure_retract", func() int {
		_, n := apply(after, store.Change{Remove: delta.Add})
		return n
	})
	return closure.Graph()
}

// query times each query from its text to the terms of its last row.
func (b *bench) query(closure *store.Graph, dir string) {
	for _, path := range must(filepath.Glob(filepath.Join(dir, "*.rq"))) {
		text := string(must(os.ReadFile(path)))
		counted := strings.HasSuffix(path, "-counted.rq")
		b.repeat(strings.TrimSuffix(filepath.Base(path), ".rq"), func() (rows int) {
			q := must(sparql.Parse(text, sparql.ParseOptions{}))
			check(q.Select(b.ctx, sparql.Dataset{Default: closure}, sparql.Options{}, func(row []rdf.Term) error {
				rows++
				if counted {
					rows = must(strconv.Atoi(row[0].Value))
				}
				return nil
			}))
			return rows
		})
	}
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}
