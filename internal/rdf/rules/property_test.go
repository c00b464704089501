package rules

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/ontogate/ontogate/internal/rdf"
	"github.com/ontogate/ontogate/internal/rdf/store"
	"github.com/ontogate/ontogate/internal/testutil/testmode"
)

var rulePool = []string{
	subClass, subProperty, transitive, orphan,
	"[(?p rdfs:range ?c) (?x ?p ?y) -> (?y rdf:type ?c)]",
	"[(?x :q ?y) -> (?y :q ?x) (?y :p ?x)]",
	"[(?x :n ?n) lessThan(?n 4) addOne(?n ?m) -> (?x :n ?m)]",
	"[(?x :n ?n) sum(?n 1 ?m) (?y :n ?m) -> (?x :owner ?y)]",
	"[(?x :n ?n) (?y :n ?n) notEqual(?x ?y) -> (?x :shares ?n)] [(?x :p ?y) noValue(?y :n 3) -> (?x :lacks ?y)]",
	"[(?x :p ?y) noValue(?y :p ?x) -> (?x :above ?y)]",
	"[(?x :above ?y) noValue(?z :above ?x) noValue(?x rdf:type :Orphan) -> (?x :top ?y)]",
	"[(?x :q ?l) listContains(?l ?m) -> (?x :p ?m)]",
	"[(?x :owner ?y) makeSkolem(?k ?y) -> (?k :for ?x)]",
	"[noValue(:a :q) -> (:a :is :alone)] [-> (:a :p :b)]",
	"[(?y ?r ?z) (?r rdfs:range :T) (?x ?r ?y) -> (?x ?r ?z)]",
	"[(?x :q ?y) (?y :q ?z) (?y :n *) -> (?x :q ?z)]", // only looks transitive
}

func randomTriples(t *testing.T, rng *rand.Rand, d *store.Dict, n int) []store.Triple {
	t.Helper()
	pick := func(options string) string {
		fields := strings.Fields(options)
		return fields[rng.IntN(len(fields))]
	}
	const nodes, properties, classes = ":a :b :c :d :e", ":p :q :owner :n", ":S :T :U"
	var text strings.Builder
	for range n {
		fmt.Fprintln(&text, []string{
			pick(nodes) + " " + pick(":p :p :q :owner rdf:first rdf:rest") + " " + pick(nodes),
			pick(nodes) + " " + pick(":p :p :q :owner rdf:first rdf:rest") + " " + pick(nodes),
			pick(nodes) + " a " + pick(classes),
			pick(nodes) + " :n " + pick("1 2 3 03 2.0"),
			pick(classes) + " rdfs:subClassOf " + pick(classes),
			pick(properties) + " rdfs:subPropertyOf " + pick(properties),
			pick(properties) + " rdfs:range " + pick(classes),
		}[rng.IntN(7)], ".")
	}
	return triples(graph(t, d, text.String()))
}

func TestChangesGiveWhatARebuildGives(t *testing.T) {
	for seed := range uint64(testmode.Rounds(25, 250, 2500)) {
		rng := rand.New(rand.NewPCG(seed, 2))
		text := strings.Join(slices.DeleteFunc(slices.Clone(rulePool), func(string) bool { return rng.IntN(2) == 0 }), "\n")
		program, err := compile(text)
		if err != nil {
			t.Fatalf("seed %d: %v", seed, err)
		}
		d := store.NewDict()
		closure, err := program.Infer(t.Context(), store.New(d, randomTriples(t, rng, d, rng.IntN(12))), Limits{})
		if err != nil {
			t.Fatalf("seed %d: %v", seed, err)
		}
		for step := range 12 {
			change := store.Change{Add: randomTriples(t, rng, d, rng.IntN(5))}
			change.Remove = slices.DeleteFunc(slices.Clone(triples(closure.Graph())), func(store.Triple) bool { return rng.IntN(6) > 0 })
			next, effect, err := closure.Apply(t.Context(), change)
			if err != nil {
				t.Fatalf("seed %d, step %d: %v", seed, step, err)
			}
			rebuilt, err := program.Infer(t.Context(), closure.Asserted().Apply(change), Limits{})
			if err != nil {
				t.Fatalf("seed %d, step %d: %v", seed, step, err)
			}
			want := triples(rebuilt.Graph())
			if !slices.Equal(triples(next.Graph()), want) || !slices.Equal(triples(closure.Graph().Apply(effect)), want) {
				t.Fatalf("seed %d, step %d:\n%s\ngot %v\nwant %v", seed, step, text, quads(d, triples(next.Graph())), quads(d, want))
			}
			closure = next
		}
		if got, want := triples(closure.Graph()), naive(closure); !slices.Equal(got, want) {
			t.Fatalf("seed %d:\n%s\ngot %v\nnaive evaluation gives %v", seed, text, quads(d, got), quads(d, want))
		}
		for _, triple := range triples(closure.Graph()) {
			why, err := closure.Explain(t.Context(), triple)
			if err != nil || why.Triple != triple || !grounded(closure, why, map[*Derivation]bool{}) {
				t.Fatalf("seed %d: %v has no grounded derivation (%v)", seed, d.Decode(triple), err)
			}
		}
	}
}

// grounded reports whether a derivation has no cycle, and rests on assertions alone.
func grounded(c *Closure, why *Derivation, done map[*Derivation]bool) bool {
	if finished, seen := done[why]; seen {
		return finished
	}
	done[why] = false
	done[why] = c.Graph().Has(why.Triple) && (why.Rule == nil) == c.Asserted().Has(why.Triple) &&
		!slices.ContainsFunc(why.Premises, func(premise *Derivation) bool { return !grounded(c, premise, done) })
	return done[why]
}

// naive applies every rule to every triple, with nested loops, until nothing is
// new. It tests noValue against c's result, which must then reproduce itself.
func naive(c *Closure) []store.Triple {
	d := c.Graph().Dict()
	known := map[store.Triple]bool{}
	for _, t := range triples(c.Asserted()) {
		known[t] = true
	}
	for size := -1; size != len(known); {
		size = len(known)
		list := slices.Collect(maps.Keys(known))
		for _, r := range c.rules {
			rows := [][]store.ID{r.constants}
			for _, p := range r.body {
				rows = naiveJoin(d, rows, p, list)
			}
			for _, row := range rows {
				if naiveConditions(c, r, row) {
					for _, head := range r.head {
						known[instantiate(head, row)] = true
					}
				}
			}
		}
	}
	shown, _ := partition(d, slices.Collect(maps.Keys(known)))
	return triples(store.New(d, shown))
}

func naiveJoin(d *store.Dict, rows [][]store.ID, p pattern, list []store.Triple) (joined [][]store.ID) {
	for _, row := range rows {
		for _, t := range list {
			if row[p[1]] != t.P && (row[p[1]] != store.Any || d.Kind(t.P) == rdf.Literal) {
				continue
			}
			next := slices.Clone(row)
			if unify(next, p[0], t.S) && unify(next, p[1], t.P) && unify(next, p[2], t.O) {
				joined = append(joined, next)
			}
		}
	}
	return joined
}

func unify(row []store.ID, i int, id store.ID) bool {
	if row[i] == store.Any {
		row[i] = id
	}
	return row[i] == id
}

func naiveConditions(c *Closure, r *boundRule, row []store.ID) bool {
	d := c.Graph().Dict()
	for _, use := range r.calls {
		var in []rdf.Term
		for _, i := range use.inputs {
			in = append(in, d.Term(row[i]))
		}
		if use.joins {
			if !sameValue(in[0], in[1]) {
				return false
			}
		} else if use.test != nil {
			if !use.test(in) {
				return false
			}
		} else if out := use.compute(in, nil); out == nil || !unify(row, use.outputs[0], d.Intern(out[0])) {
			return false
		}
	}
	return !slices.ContainsFunc(r.absent, func(p pattern) bool {
		want := instantiate(p, row)
		return slices.ContainsFunc(c.all().triples(), func(t store.Triple) bool {
			return (want.S == store.Any || t.S == want.S) && t.P == want.P && (want.O == store.Any || sameValue(d.Term(t.O), d.Term(want.O)))
		})
	})
}

// Rounds of this size are shared between cores and merged in bulk; small changes are not.
func TestOneLargeChangeEqualsManySmallOnes(t *testing.T) {
	testmode.Slow(t)
	var data strings.Builder
	data.WriteString(":q rdfs:subPropertyOf :p . :p rdfs:range :S .")
	for i := range 3 * minParallelTriples {
		if i%5 > 0 {
			fmt.Fprintf(&data, ":n%d :q :n%d ; :n %d .", i, i+1, i%7)
		}
	}
	whole, err := infer(t, subProperty+transitive+orphan+rulePool[4]+rulePool[6], data.String(), Limits{})
	if err != nil {
		t.Fatal(err)
	}
	asserted := triples(whole.Asserted())
	emptied, _, err := whole.Apply(t.Context(), store.Change{Remove: asserted})
	if err != nil || emptied.Graph().Len() > 0 {
		t.Fatalf("retracting everything leaves something, or fails: %v", err)
	}
	pieced := emptied
	for part := range slices.Chunk(asserted, 200) {
		if pieced, _, err = pieced.Apply(t.Context(), store.Change{Add: part}); err != nil {
			t.Fatal(err)
		}
	}
	if !slices.Equal(triples(pieced.Graph()), triples(whole.Graph())) {
		t.Errorf("%d triples in pieces, %d at once", pieced.Graph().Len(), whole.Graph().Len())
	}
}
