package main

import (
	"fmt"
	"log"
	"math/rand/v2"
	"time"

	"github.com/ontogate/ontogate/bench/rig"
	"github.com/ontogate/ontogate/internal/domain/access"
	"github.com/ontogate/ontogate/internal/state"
	"github.com/ontogate/ontogate/internal/state/audit"
	"github.com/ontogate/ontogate/sif"
)

const (
	domain = "log"
	// pageSize is how many records each filter asks for, and finds.
	pageSize = 10
	// seenByRead is how many rows each read has seen.
	seenByRead = 10
)

var start = time.Date(2025, 1, 1, 0, 0, 0, 0, time.UTC)

// groups is how many users, proposals and rows there are. The records of each are spread over the whole log.
func groups() int { return *records / 50 }

// entry returns one of four reads, or a decision that has changed a row.
func entry(i int) audit.Entry {
	group := i / 5 % groups()
	who := access.Principal{Caller: sif.Caller{User: fmt.Sprint("user", group), Role: "staff"}, Surface: "http"}
	e := audit.New(audit.Read, "ok", who, start.Add(time.Duration(i)*time.Second))
	e.Intent = fmt.Appendf(nil, `[{"op": "find", "entity": "Customer", "filters": {"city": "City %d"}}]`, i)
	if i%5 > 0 {
		e.Seen = []sif.Seen{{Entity: "Customer"}}
		for range seenByRead {
			e.Seen[0].Keys = append(e.Seen[0].Keys, fmt.Sprint(rand.IntN(10*groups())))
		}
		return e
	}
	e.Kind = audit.Decision
	e.Proposal = fmt.Sprint("proposal", group)
	e.Proposer = sif.Caller{User: fmt.Sprint("agent", group), Role: "staff"}
	key := sif.Row{Names: []string{"id"}, Values: []sif.Value{int64(group)}}
	e.Changes = []sif.Change{{Op: sif.Delete, Entity: "Customer", Key: key, Before: &key}}
	return e
}

func fill(db *state.DB) {
	const batch = 1000
	for from := 0; from < *records; from += batch {
		entries := make([]audit.Entry, batch)
		for i := range entries {
			entries[i] = entry(from + i)
		}
		rig.Must(db.Write(ctx, domain, func(tx *state.Tx) error { return audit.Append(ctx, tx, domain, entries...) }))
	}
	if db.Postgres() { // as autovacuum would have by now
		rig.Must(db.Write(ctx, domain, func(tx *state.Tx) error {
			_, err := tx.Exec(ctx, "ANALYZE")
			return err
		}))
	}
}

// compareFilters sets each filter beside a lookup of as many records in the primary key.
func compareFilters(db *state.DB) {
	const calls = 20
	fill(db)
	list := func(want int, filter func(group int) audit.Filter) func() {
		return func() {
			for range calls {
				f := filter(rand.IntN(groups()))
				f.Limit = pageSize
				found, err := audit.List(ctx, db, domain, f)
				if err != nil || len(found) != want {
					log.Fatalf("%+v finds %d records: %v", f, len(found), err)
				}
			}
		}
	}
	byPosition := list(pageSize, func(int) audit.Filter {
		return audit.Filter{After: rand.Int64N(int64(*records - pageSize)), Oldest: true}
	})
	measure := func(job string, want int, filter func(int) audit.Filter) {
		sides := []func(){list(want, filter), byPosition}
		report(job, calls, alternate(func(side int) { sides[side]() }))
	}
	measure("by row, changed or seen", pageSize, func(group int) audit.Filter {
		return audit.Filter{Rows: []string{audit.RowName("Customer", int64(group))}, Seen: []audit.SeenName{audit.NameSeen("Customer", fmt.Sprint(group))}}
	})
	measure("by caller", pageSize, func(group int) audit.Filter { return audit.Filter{User: fmt.Sprint("user", group)} })
	measure("by proposer", pageSize, func(group int) audit.Filter { return audit.Filter{User: fmt.Sprint("agent", group)} })
	measure("by proposal", pageSize, func(group int) audit.Filter { return audit.Filter{Proposal: fmt.Sprint("proposal", group)} })
	// Fewer than a page, so that it must find out that no earlier record is as late.
	measure("by time", pageSize-1, func(int) audit.Filter {
		return audit.Filter{Since: start.Add(time.Duration(*records-pageSize+1) * time.Second)}
	})
}
