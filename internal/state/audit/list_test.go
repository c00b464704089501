package audit_test

import (
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/ontogate/ontogate/internal/domain/access"
	"github.com/ontogate/ontogate/internal/state"
	"github.com/ontogate/ontogate/internal/state/audit"
	"github.com/ontogate/ontogate/internal/testutil/testserver"
	"github.com/ontogate/ontogate/sif"
)

// The indexes give what a scan of the entries does, through appends of all sizes and the merges that follow.
func TestIndexesAgreeWithAScan(t *testing.T) {
	for name, location := range map[string]func(testing.TB) string{
		"sqlite":   func(t testing.TB) string { return filepath.Join(t.TempDir(), "state.db") },
		"postgres": testserver.Postgres,
	} {
		t.Run(name, func(t *testing.T) {
			db, err := state.Open(t.Context(), location(t))
			if err != nil {
				t.Fatal(err)
			}
			defer db.Close()
			random := rand.New(rand.NewPCG(1, 2))
			start := time.Date(2024, 3, 1, 0, 0, 0, 0, time.UTC)
			var entries []audit.Entry
			err = db.Write(t.Context(), "d", func(tx *state.Tx) error {
				for range 150 {
					before := len(entries)
					for range 1 + random.IntN(16) {
						entries = append(entries, randomEntry(random, start.Add(time.Duration(len(entries)-random.IntN(300))*time.Second)))
					}
					if err := audit.Append(t.Context(), tx, "d", entries[before:]...); err != nil {
						return err
					}
				}
				return nil
			})
			if err != nil {
				t.Fatal(err)
			}
			var runs int
			if _, err := db.Get(t.Context(), "SELECT count(*) FROM ontogate_audit_runs", nil, &runs); err != nil || runs > 40 {
				t.Errorf("150 appends have left %d runs: %v", runs, err)
			}
			for range 200 {
				f, key := randomFilter(random, start, len(entries))
				records, err := audit.List(t.Context(), db, "d", f)
				var got []int64
				for _, r := range records {
					got = append(got, r.Seq)
				}
				if want := scanEntries(entries, f, key); err != nil || !slices.Equal(got, want) {
					t.Fatalf("%+v\ngot %v, %v\nwant %v", f, got, err, want)
				}
			}
			if _, err := audit.Verify(t.Context(), db, "d", ""); err != nil {
				t.Error(err)
			}
		})
	}
}

func randomCaller(random *rand.Rand) sif.Caller {
	return sif.Caller{User: fmt.Sprint("u", random.IntN(8)), Role: fmt.Sprint("r", random.IntN(2))}
}

func randomEntry(random *rand.Rand, at time.Time) audit.Entry {
	e := audit.New([]string{audit.Read, audit.Read, audit.Write, audit.Decision}[random.IntN(4)], "ok", access.Principal{Caller: randomCaller(random)}, at)
	if e.Kind == audit.Decision {
		e.Proposer = randomCaller(random)
		e.Proposal = fmt.Sprint("p", random.IntN(20))
	}
	if e.Kind != audit.Read {
		e.Changes = []sif.Change{{Entity: "E", Key: sif.Row{Names: []string{"id"}, Values: []sif.Value{fmt.Sprint(random.IntN(100))}}}}
		return e
	}
	e.Seen = []sif.Seen{{Entity: "E"}}
	for range 1 + random.IntN(1<<random.IntN(10)) {
		e.Seen[0].Keys = append(e.Seen[0].Keys, fmt.Sprint(random.IntN(300)))
	}
	return e
}

func randomFilter(random *rand.Rand, start time.Time, count int) (f audit.Filter, key string) {
	sometimes := func() bool { return random.IntN(3) == 0 }
	f = audit.Filter{Limit: 1 + random.IntN(60), Oldest: sometimes()}
	if random.IntN(2) == 0 {
		key = fmt.Sprint(random.IntN(320))
		f.Rows = []string{audit.RowName("E", key)}
		f.Seen = []audit.SeenName{audit.NameSeen("E", key)}
	}
	if sometimes() {
		f.User = randomCaller(random).User
	}
	if sometimes() {
		f.Role = randomCaller(random).Role
	}
	if random.IntN(9) == 0 {
		f.Proposal = fmt.Sprint("p", random.IntN(20))
	}
	if sometimes() {
		f.Since = start.Add(time.Duration(random.IntN(count)) * time.Second)
	}
	if sometimes() {
		f.Before = int64(random.IntN(count))
	}
	if sometimes() {
		f.OnlyReadsOf = new(randomCaller(random))
	}
	return f, key
}

func scanEntries(entries []audit.Entry, f audit.Filter, key string) (seqs []int64) {
	is := func(c sif.Caller) bool {
		return (f.User == "" || c.User == f.User) && (f.Role == "" || c.Role == f.Role)
	}
	for i, e := range entries {
		seq := int64(i + 1)
		hasRow := len(e.Changes) > 0 && e.Changes[0].Key.Values[0] == key || len(e.Seen) > 0 && slices.Contains(e.Seen[0].Keys, key)
		switch {
		case key != "" && !hasRow, !is(e.Caller) && (f.User == "" || !is(e.Proposer)), f.Proposal != "" && e.Proposal != f.Proposal:
		case e.Time.Before(f.Since), f.Before > 0 && seq >= f.Before, f.OnlyReadsOf != nil && e.Kind == audit.Read && e.Caller != *f.OnlyReadsOf:
		default:
			seqs = append(seqs, seq)
		}
	}
	if !f.Oldest {
		slices.Reverse(seqs)
	}
	return seqs[:min(f.Limit, len(seqs))]
}
