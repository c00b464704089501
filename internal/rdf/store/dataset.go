package store

import "github.com/ontogate/ontogate/internal/rdf"

// A Dataset is a default graph and named graphs. The IDs of every graph are
// good in the default graph's dictionary.
type Dataset struct {
	Default *Graph
	Named   map[rdf.Term]*Graph
}

// A Builder gathers statements, as a reader yields them, into a Dataset.
// It is not safe for concurrent use.
type Builder struct {
	dict    *Dict
	triples pile
	named   map[ID]*pile
	subject rdf.Term // of the previous statement, which the next one often shares
	last    ID
}

// NewBuilder returns a Builder that interns terms in d.
func NewBuilder(d *Dict) *Builder { return &Builder{dict: d, named: map[ID]*pile{}} }

// Add adds a statement, and keeps no hold on its strings.
func (b *Builder) Add(q rdf.Quad) {
	d := b.dict
	d.mu.Lock()
	if q.S != b.subject {
		b.last = d.intern(&q.S)
		b.subject = d.Term(b.last)
	}
	t, name := Triple{b.last, d.intern(&q.P), d.intern(&q.O)}, d.intern(&q.G)
	d.mu.Unlock()
	if name == Any {
		b.triples.add(t)
		return
	}
	if b.named[name] == nil {
		b.named[name] = &pile{}
	}
	b.named[name].add(t)
}

// Dataset indexes what was added, and leaves the Builder empty.
func (b *Builder) Dataset() Dataset {
	ds := Dataset{Default: New(b.dict, b.triples.take()), Named: make(map[rdf.Term]*Graph, len(b.named))}
	for name, p := range b.named {
		ds.Named[b.dict.Term(name)] = New(b.dict, p.take())
	}
	clear(b.named)
	return ds
}

// A pile grows by blocks, where a slice would copy itself and leave the copies to the collector.
type pile struct {
	full [][]Triple
	top  []Triple
}

const pileBlock = 1 << 15

func (p *pile) add(t Triple) {
	if len(p.top) == pileBlock {
		p.full, p.top = append(p.full, p.top), make([]Triple, 0, pileBlock)
	}
	p.top = append(p.top, t)
}

func (p *pile) take() []Triple {
	all := make([]Triple, 0, len(p.full)*pileBlock+len(p.top))
	for _, block := range p.full {
		all = append(all, block...)
	}
	all = append(all, p.top...)
	*p = pile{}
	return all
}
