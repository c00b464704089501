package eval

import (
	"github.com/ontogate/ontogate/internal/rdf/sparql/optimizer"
	"github.com/ontogate/ontogate/internal/rdf/store"
)

// blockSize is how many triples a scan reads ahead.
const blockSize = 64

// scan matches a triple pattern. readsObject says that next needs the text of
// the object.
func (f frame) scan(t optimizer.Scan, next step, readsObject bool) step {
	r := f.run
	active := f.active
	s := f.cell(t.S)
	p := f.cell(t.P)
	o := f.cell(t.O)
	emit := func(t store.Triple) bool {
		*s = t.S
		*p = t.P
		*o = t.O
		return r.tick() && next()
	}
	if s == p || s == o || p == o {
		emit = func(t store.Triple) bool {
			*s = t.S
			*p = t.P
			*o = t.O
			return r.tick() && (*s != t.S || *p != t.P || next())
		}
	}
	var ahead *readAhead
	var prober *store.Prober
	var probed *graph
	return func() (more bool) {
		s0 := *s
		p0 := *p
		o0 := *o
		wholePredicate := s0 == store.Any && o0 == store.Any
		switch {
		case t.P.Var == 0 && s0 != store.Any && o0 == store.Any && (*active).stored != nil:
			if probed != *active {
				probed = *active
				prober = probed.stored.Prober(p0)
			}
			more = emitEach(prober.Match(s0), emit)
		case wholePredicate && t.Within != nil && (*active).stored != nil:
			more = all((*active).stored.ScanInterval(p0, *t.Within), emit)
		case wholePredicate && readsObject && !objectsRepeat(*active, p0):
			if ahead == nil {
				ahead = &readAhead{run: r, emit: emit}
			}
			more = r.match(*active, s0, p0, o0, ahead.add) && ahead.flush()
		default:
			more = r.match(*active, s0, p0, o0, emit)
		}
		*s = s0
		*p = p0
		*o = o0
		return more
	}
}

// objectsRepeat reports whether most objects of a predicate come more than once, so that reading ahead would gain nothing.
func objectsRepeat(g *graph, predicate id) bool {
	if g.stored == nil {
		return false
	}
	stats := g.stored.Stats(predicate)
	return 2*stats.Objects < stats.Triples
}

// A readAhead touches the objects of a block of triples before it passes them
// on. Terms lie scattered in memory, and in a tight loop the processor waits for
// many of them at once, where the pipeline would wait for each in turn.
type readAhead struct {
	*run
	emit    func(store.Triple) bool
	n       int
	triples [blockSize]store.Triple
	texts   [blockSize]string
	touched byte // keeps the reads from being optimised away
}

func (a *readAhead) add(t store.Triple) bool {
	a.triples[a.n] = t
	a.n++
	return a.n < blockSize || a.flush()
}

func (a *readAhead) flush() bool {
	block := a.triples[:a.n]
	a.n = 0
	for i, t := range block {
		a.texts[i] = a.dict.Term(t.O).Value
	}
	for _, text := range a.texts[:len(block)] {
		if text != "" {
			a.touched += text[0]
		}
	}
	for _, t := range block {
		if !a.emit(t) {
			return false
		}
	}
	return true
}
