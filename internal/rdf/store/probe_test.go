package store_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/ontogate/ontogate/internal/rdf/store"
)

func TestAProberAgreesWithMatch(t *testing.T) {
	for seed := range uint64(60) {
		r := rand.New(rand.NewPCG(seed, 0))
		subjects := 1 + r.IntN(1<<(1+seed%12))
		random := func(n int) (triples []store.Triple) {
			for range n {
				triples = append(triples, store.Triple{S: store.ID(5 + r.IntN(subjects)), P: store.ID(1 + r.IntN(3)), O: store.ID(1 + r.IntN(9))})
			}
			return triples
		}
		g := store.New(store.NewDict(), random(r.IntN(500))).Apply(store.Change{Add: random(r.IntN(2)), Remove: random(r.IntN(2))})
		for p := store.ID(1); p <= 4; p++ {
			prober := g.Prober(p)
			for _, n := range r.Perm(subjects + 20) {
				if got, want := prober.Match(store.ID(1+n)), g.Match(store.ID(1+n), p, store.Any); !slices.Equal(got, want) {
					t.Fatalf("seed %d: got %v, want %v", seed, got, want)
				}
			}
		}
	}
}
