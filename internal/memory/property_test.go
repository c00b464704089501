package memory_test

import (
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ontogate/ontogate/internal/app"
	"github.com/ontogate/ontogate/internal/memory"
	"github.com/ontogate/ontogate/internal/rdf/sparql/results"
	"github.com/ontogate/ontogate/internal/testutil/testmode"
	"github.com/ontogate/ontogate/internal/testutil/testspace"
	"github.com/ontogate/ontogate/sif"
)

var (
	randomWords = strings.Fields("anchor buoy cargo deck engine fuel harbour keel mast rope sailing sails tide")
	vessels     = strings.Fields(":ada :bea :cleo :dora")
)

func pick(rng *rand.Rand, from []string) string { return from[rng.IntN(len(from))] }

func sentence(rng *rand.Rand) string {
	words := make([]string, 1+rng.IntN(4))
	for i := range words {
		words[i] = pick(rng, randomWords)
	}
	return strings.Join(words, " ")
}

// generated matches what differs between two runs of the same requests.
var generated = regexp.MustCompile(`note-[a-z2-7]{12}|\b[a-z2-7]{12}\b`)

// observe returns all that the agent can learn by reading, as of some time.
func (s *site) observe(asOf string) string {
	s.t.Helper()
	var out strings.Builder
	note := func(answer any, err error) { fmt.Fprintln(&out, testspace.JSON(s.t, answer), err) }
	ctx := s.t.Context()
	for _, word := range slices.Concat(randomWords, []string{"ancho rope", "sail tide", "vessel ada", "note"}) {
		hits, err := s.Search(ctx, s.agent, word, memory.SearchOptions{AsOf: asOf, Limit: 100})
		// Equal scores are in the order of their IRIs, which are random.
		slices.SortStableFunc(hits.Results, func(a, b sif.Hit) int {
			return cmp.Or(cmp.Compare(b.Score, a.Score), cmp.Compare(generated.ReplaceAllString(testspace.JSON(s.t, a), ""), generated.ReplaceAllString(testspace.JSON(s.t, b), "")))
		})
		note(hits, err)
	}
	for _, vessel := range vessels {
		note(s.Describe(ctx, s.agent, vessel, memory.DescribeOptions{AsOf: asOf, SkipUsage: true}))
		note(s.Summarize(ctx, s.agent, vessel, memory.DescribeOptions{AsOf: asOf, SkipUsage: true}))
	}
	q, err := s.QueryAsOf(ctx, s.agent, "SELECT * { { ?s ?p ?o } UNION { GRAPH ?g { ?s ?p ?o } } UNION { GRAPH <ontogate://provenance> { ?s ?p ?o } } }", asOf)
	testspace.Must(s.t, err)
	var table strings.Builder
	testspace.Must(s.t, q.WriteTable(ctx, &table, results.TSV))
	return out.String() + strings.Join(slices.Sorted(strings.Lines(generated.ReplaceAllString(table.String(), "ID"))), "")
}

func sameLines(t *testing.T, what, got, want string) {
	t.Helper()
	wanted := strings.Split(want, "\n")
	for i, line := range strings.Split(got, "\n") {
		if i >= len(wanted) || line != wanted[i] {
			t.Fatalf("%s, line %d:\n got %s\nwant %s", what, i, line, wanted[min(i, len(wanted)-1)])
		}
	}
	equal(t, what+", the length", len(got), len(want))
}

// Two memories get the same requests of one caller. In one of them, another also keeps notes, and reads and forgets them.
func TestNoAnswerDependsOnAnothersPrivateOrUnreviewedNotes(t *testing.T) {
	t.Parallel()
	for seed := range uint64(testmode.Rounds(1, 3, 40)) {
		var transcripts [2]strings.Builder
		for world := range transcripts {
			now := time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC)
			s := open(t, testspace.Dir(t, "testdata/fleet"), "fleet", app.Options{Now: func() time.Time { return now }})
			s.commit(harbour, "")
			rng := rand.New(rand.NewPCG(seed, 1))
			noise := rand.New(rand.NewPCG(seed, 2))
			other := s.as("eve")
			var shared []string
			for step := range 25 {
				now = now.Add(time.Hour)
				n := sif.Note{Text: fmt.Sprint(sentence(rng), " ", step), About: []string{pick(rng, vessels)}, Private: rng.IntN(3) == 0}
				for i := range 2 * world {
					secret := sif.Note{Text: []string{n.Text, sentence(noise)}[i], About: []string{pick(noise, vessels)}, Private: noise.IntN(2) == 0}
					if len(shared) > 0 && noise.IntN(2) == 0 {
						secret.Supersedes = []string{pick(noise, shared)}
					}
					r, err := other.Remember(t.Context(), other.agent, secret)
					testspace.Must(t, err)
					if r.Status != sif.Unchanged {
						other.describe(r.URI)
						other.recall(secret.Text, all)
					}
					if r.Status != sif.Unchanged && noise.IntN(4) == 0 {
						other.propose(sif.Facts{Forget: []string{r.URI}})
					}
				}
				r, err := s.Remember(t.Context(), s.agent, n)
				fmt.Fprintln(&transcripts[world], r.Status, codes(r.Warnings), len(r.Similar), err)
				if r.Status == sif.Pending && rng.IntN(2) == 0 {
					s.approve(r.Proposal)
					shared = append(shared, r.URI)
				}
			}
			stats, err := s.Stats(t.Context(), s.agent)
			changes, failure := s.Changes(t.Context(), s.agent, "", 100)
			fmt.Fprintln(&transcripts[world], stats, err, changes, failure, s.rows(s.agent, "SELECT * { GRAPH <ontogate://usage> { ?s ?p ?o } }"))
			// A list of statements is in the order of IRIs too, so its parts are compared as a set.
			for line := range strings.Lines(generated.ReplaceAllString(s.observe(""), "ID")) {
				fmt.Fprintln(&transcripts[world], slices.Sorted(slices.Values(strings.FieldsFunc(line, func(r rune) bool { return strings.ContainsRune("{}[],\n", r) }))))
			}
		}
		sameLines(t, fmt.Sprint("seed ", seed), generated.ReplaceAllString(transcripts[1].String(), "ID"), generated.ReplaceAllString(transcripts[0].String(), "ID"))
	}
}

func TestAsOfEqualsARebuildUpToThatChange(t *testing.T) {
	t.Parallel()
	for seed := range uint64(testmode.Rounds(1, 2, 30)) {
		rng := rand.New(rand.NewPCG(seed, 3))
		now := time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)
		s := open(t, testspace.Dir(t, "testdata/fleet"), "fleet", app.Options{Now: func() time.Time { return now }})
		// With this much that never changes, the later changes are undone, and the earlier ones built anew.
		ballast := ""
		for i := range 100 {
			ballast += fmt.Sprintf(":port%d a :Port ; rdfs:label 'Port %[1]d' .", i)
		}
		s.commit(ballast+":ada a :Tug ; rdfs:label 'Ada' . :bea a :Vessel ; rdfs:label 'Bea' . :cleo a :Vessel ; rdfs:label 'Cleo' . :dora a :Tug ; rdfs:label 'Dora' .", "")
		asserted := map[string]bool{}
		rebuilt := map[string]string{}
		for range 14 {
			now = now.AddDate(0, 0, 1)
			toggled := map[string]bool{}
			for range 1 + rng.IntN(5) {
				toggled[pick(rng, []string{
					pick(rng, vessels) + " :tows " + pick(rng, vessels) + " .",
					pick(rng, vessels) + " rdfs:comment '" + pick(rng, randomWords) + "' .",
					":note rdfs:label '" + pick(rng, randomWords) + "' .",
				})] = true
			}
			texts := map[bool]string{}
			for _, statement := range slices.Sorted(maps.Keys(toggled)) {
				texts[asserted[statement]] += statement
				asserted[statement] = !asserted[statement]
			}
			id := s.commit(texts[false], texts[true])
			fresh := s.another()
			rebuilt[pick(rng, []string{id, now.Format(time.DateOnly), now.Format(time.RFC3339)})] = fresh.observe("")
			testspace.Must(t, fresh.d.Workspace.Close())
		}
		for asOf, want := range rebuilt {
			sameLines(t, fmt.Sprint("seed ", seed, " as of ", asOf), s.observe(asOf), want)
		}
		equal(t, "before the first change", s.uris("ada", memory.SearchOptions{AsOf: "2026-02-28"}), "")
	}
}
