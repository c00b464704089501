package audit

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/ontogate/ontogate/internal/base/fault"
	"github.com/ontogate/ontogate/internal/domain/access"
	"github.com/ontogate/ontogate/internal/state"
	"github.com/ontogate/ontogate/internal/testutil/testmode"
	"github.com/ontogate/ontogate/internal/testutil/testserver"
	"github.com/ontogate/ontogate/sif"
)

const domain = "shop"

var start = time.Date(2025, 3, 1, 9, 0, 0, 0, time.UTC)

// A testLog is an audit log in a state store of its own.
type testLog struct {
	*testing.T
	db *state.DB
}

func onEachStore(t *testing.T, test func(testLog)) {
	t.Parallel()
	t.Run("sqlite", func(t *testing.T) { test(onSQLite(t)) })
	t.Run("postgres", func(t *testing.T) { test(openLog(t, testserver.Postgres(t))) })
}

func onSQLite(t *testing.T) testLog { return openLog(t, filepath.Join(t.TempDir(), "state.db")) }

func openLog(t *testing.T, location string) testLog {
	db, err := state.Open(t.Context(), location)
	l := testLog{t, db}
	l.must(err)
	t.Cleanup(func() { l.must(db.Close()) })
	return l
}

func (l testLog) must(err error) {
	l.Helper()
	if err != nil {
		l.Fatal(err)
	}
}

// entry returns a write by ann, some hours after the start, of the Order with that number as its key.
func entry(hour int) Entry {
	e := New(Write, "ok", access.Principal{Caller: sif.Caller{User: "ann", Role: "staff"}, Surface: "cli"}, start.Add(time.Duration(hour)*time.Hour))
	e.Comment = fmt.Sprint("comment ", hour)
	e.Changes = []sif.Change{{Op: sif.Update, Entity: "Order", Key: sif.Row{Names: []string{"id"}, Values: []sif.Value{int64(hour)}}}}
	return e
}

// entries returns n entries, an hour apart, whose hours are also their positions in an empty log.
func entries(n int) (list []Entry) {
	for i := range n {
		list = append(list, entry(i+1))
	}
	return list
}

func (l testLog) append(domain string, entries ...Entry) {
	l.Helper()
	l.must(l.db.Write(l.Context(), domain, func(tx *state.Tx) error { return Append(l.Context(), tx, domain, entries...) }))
}

func (l testLog) exec(statement string) {
	l.Helper()
	l.must(l.db.Write(l.Context(), domain, func(tx *state.Tx) error {
		_, err := tx.Exec(l.Context(), statement)
		return err
	}))
}

func (l testLog) list(f Filter) []Record {
	l.Helper()
	if f.Limit == 0 {
		f.Limit = 1000
	}
	records, err := List(l.Context(), l.db, domain, f)
	l.must(err)
	return records
}

func (l testLog) verify(records int64) Head {
	l.Helper()
	h, err := Verify(l.Context(), l.db, domain, "")
	l.must(err)
	if h.Seq != records {
		l.Fatalf("the log has %d records, want %d", h.Seq, records)
	}
	return h
}

func (l testLog) wantBroken(known, says string) {
	l.Helper()
	_, err := Verify(l.Context(), l.db, domain, known)
	if _, ok := errors.AsType[*BrokenError](err); !ok || !strings.Contains(err.Error(), says) {
		l.Errorf("got %v, want a broken chain with %q", err, says)
	}
}

func TestEachDomainHasItsOwnChain(t *testing.T) {
	onEachStore(t, func(l testLog) {
		l.verify(0)
		l.append(domain, entries(87)...) // chunks of each size
		l.append("other", entry(1))
		early := l.verify(87)
		l.append(domain, entry(88))
		l.verify(88)
		_, err := Verify(l.Context(), l.db, domain, strings.ToUpper(early.Hash))
		l.must(err)
		other, err := Verify(l.Context(), l.db, "other", "")
		l.must(err)
		l.wantBroken(other.Hash, "no record has the hash")
	})
}

func TestTextThatAStoreCannotHoldStillVerifies(t *testing.T) {
	onEachStore(t, func(l testLog) {
		const bad = "a\x00b\xffc"
		e := New(Read, "ok", access.Principal{Caller: sif.Caller{User: bad, Role: bad}, Conversation: bad}, start.Add(time.Microsecond))
		e.Comment = bad
		l.append(domain, e)
		l.verify(1)
		if len(l.list(Filter{User: bad, Role: bad, Conversation: bad})) != 1 {
			l.Error("the record is not found by its caller")
		}
	})
}

func TestVerifyFindsEachAlteration(t *testing.T) {
	t.Parallel()
	cases := map[string]string{
		"UPDATE ontogate_audit SET payload = '{}' WHERE seq = 2": "the payload of record 2 was edited",
		"UPDATE ontogate_audit SET payload = NULL WHERE seq = 2": "not by retention",
		"UPDATE ontogate_audit SET at = at + 1 WHERE seq = 2":    "record 2, or the one before it",
		"DELETE FROM ontogate_audit WHERE seq = 1":               "record 1 is missing",
		"DELETE FROM ontogate_audit WHERE seq = 3":               "its head is at record 3",
		"DELETE FROM ontogate_audit_heads":                       "it ends at record 3",
		// The same characters, with the boundary between two columns moved.
		"UPDATE ontogate_audit SET caller_user = 'anns', caller_role = 'taff' WHERE seq = 2": "record 2, or the one before it",
	}
	for _, column := range strings.Fields("id kind status caller_user caller_role surface conversation proposal payload_hash hash") {
		cases["UPDATE ontogate_audit SET "+column+" = 'x' WHERE seq = 2"] = "record 2, or the one before it"
	}
	for statement, says := range cases {
		t.Run(statement, func(t *testing.T) {
			l := onSQLite(t)
			l.append(domain, entries(3)...)
			l.exec(statement)
			l.wantBroken("", says)
		})
	}
}

func TestOnlyAKnownHeadRevealsARewrittenLog(t *testing.T) {
	t.Parallel()
	l := onSQLite(t)
	l.append(domain, entries(3)...)
	known := l.verify(3)
	l.exec("DELETE FROM ontogate_audit")
	l.exec("DELETE FROM ontogate_audit_heads")
	l.append(domain, entries(3)...)
	l.verify(3)
	l.wantBroken(known.Hash, "cut or rewritten")
}

func TestEraseRemovesOldPayloadsAndKeepsTheChain(t *testing.T) {
	onEachStore(t, func(l testLog) {
		l.append(domain, entries(4)...)
		l.append("other", entry(1))
		known := l.verify(4)
		erase := func(before, now time.Duration) {
			l.must(Erase(l.Context(), l.db, domain, start.Add(before), start.Add(now)))
		}
		erase(3*time.Hour, 5*time.Hour)
		erase(3*time.Hour, 5*time.Hour) // nothing is due, so nothing is appended
		l.verify(5)
		_, err := Verify(l.Context(), l.db, domain, known.Hash)
		l.must(err)
		records := l.list(Filter{Oldest: true})
		for _, r := range records[:4] {
			if old := r.Seq < 3; r.Erased != old || (r.Payload == nil) != old || r.Caller.User != "ann" {
				l.Errorf("record %d is %+v", r.Seq, r)
			}
		}
		if last := records[4]; last.Kind != Retention || last.Through != 2 {
			l.Errorf("the last record is %+v", last)
		}
		if len(l.list(Filter{Rows: []string{RowName("Order", int64(2))}})) != 0 || len(l.list(Filter{Rows: []string{RowName("Order", int64(3))}})) != 1 {
			l.Error("only the rows of records that keep their payload should be indexed")
		}
		if other, err := List(l.Context(), l.db, "other", Filter{Limit: 1}); err != nil || other[0].Erased {
			l.Errorf("another domain has %+v, %v", other, err)
		}

		erase(6*time.Hour, 6*time.Hour)
		erase(7*time.Hour, 7*time.Hour) // a retention record alone is not due
		l.verify(6)
		l.append(domain, entry(8))
		l.exec("UPDATE ontogate_audit SET payload = NULL WHERE seq = 7")
		l.wantBroken("", "not by retention")
	})
}

func TestEraseGoesOnPastOneBatch(t *testing.T) {
	testmode.Slow(t)
	t.Parallel()
	l := onSQLite(t)
	l.append(domain, entries(eraseBatchSize+1)...)
	end := start.AddDate(10, 0, 0)
	l.must(Erase(l.Context(), l.db, domain, end, end))
	l.verify(eraseBatchSize + 3)
	if last := l.list(Filter{Kind: Write, Limit: 1})[0]; !last.Erased {
		t.Errorf("record %d keeps its payload", last.Seq)
	}
}

func TestFilters(t *testing.T) {
	onEachStore(t, func(l testLog) {
		e := entries(5)
		e[0].Kind = Read
		e[0].Surface = "web"
		e[1].Kind = Read
		e[1].Surface = "web"
		e[1].Conversation = "talk"
		e[2].Status = "refused"
		e[2].Surface = "web"
		e[3].Caller = sif.Caller{User: "ben", Role: "buyer"}
		e[4].Proposal = "p1"
		l.append(domain, e...)
		l.append("other", entries(5)...)
		for _, c := range []struct {
			filter Filter
			want   []int64
		}{
			{Filter{}, []int64{5, 4, 3, 2, 1}},
			{Filter{Oldest: true, Limit: 2}, []int64{1, 2}},
			{Filter{Before: 5, After: 2}, []int64{4, 3}},
			{Filter{Kind: Read}, []int64{2, 1}},
			{Filter{Status: "refused"}, []int64{3}},
			{Filter{User: "ben"}, []int64{4}},
			{Filter{User: "ann", Role: "buyer"}, nil},
			{Filter{User: "' OR ''='"}, nil},
			{Filter{Proposal: "p1"}, []int64{5}},
			{Filter{Conversation: "talk"}, []int64{2}},
			{Filter{Since: start.Add(4 * time.Hour)}, []int64{5, 4}},
			{Filter{Rows: []string{RowName("Order", int64(3))}}, []int64{3}},
			{Filter{Rows: []string{RowName("Line", int64(3))}}, nil},
			{Filter{SkipBrowsing: "web"}, []int64{5, 4, 3, 2}},
		} {
			var got []int64
			for _, r := range l.list(c.filter) {
				got = append(got, r.Seq)
			}
			if !slices.Equal(got, c.want) {
				l.Errorf("%+v gives %v, want %v", c.filter, got, c.want)
			}
		}
		if _, err := List(l.Context(), l.db, domain, Filter{Kind: "wrte", Limit: 1}); !errors.Is(err, fault.Malformed) || !strings.Contains(err.Error(), Write) {
			l.Errorf("a misspelt kind gives %v", err)
		}
	})
}

func TestSince(t *testing.T) {
	now := start.In(time.FixedZone("", 2*60*60))
	for text, want := range map[string]string{
		"2h": "2025-03-01T07:00:00Z", "7d": "2025-02-22T09:00:00Z", "2025-02-01": "2025-01-31T22:00:00Z", "2025-02-01T10:00:00+01:00": "2025-02-01T09:00:00Z",
	} {
		if got, err := Since(text, now); err != nil || got.UTC().Format(time.RFC3339) != want {
			t.Errorf("%s is %v, %v; want %s", text, got, err, want)
		}
	}
	for _, text := range []string{"yesterday", "2025-02-30", "01/02/2025"} {
		if _, err := Since(text, now); !errors.Is(err, fault.Malformed) {
			t.Errorf("%s gives %v", text, err)
		}
	}
}

func TestBufferLogsEachEntryOnceUnderConcurrentUse(t *testing.T) {
	onEachStore(t, func(l testLog) {
		b := &Buffer{DB: l.db, Domain: domain}
		var callers sync.WaitGroup
		for range 8 {
			callers.Go(func() {
				for _, e := range entries(5) {
					err := errors.Join(b.Add(l.Context(), e), b.Flush(l.Context()))
					if logged, lookErr := Has(l.Context(), l.db, e.ID); err != nil || !logged {
						l.Errorf("an entry is not durable after Flush: %v", errors.Join(err, lookErr))
					}
				}
			})
		}
		callers.Wait()
		l.verify(40)
	})
}

func TestBufferDoesNotRepeatAFlushWhoseAnswerWasLost(t *testing.T) {
	t.Parallel()
	l := onSQLite(t)
	b := &Buffer{DB: l.db, Domain: domain}
	list := entries(3)
	for _, e := range list {
		l.must(b.Add(t.Context(), e))
	}
	l.append(domain, list[:2]...)
	l.must(b.Flush(t.Context()))
	l.verify(3)
}

func TestFullBufferRefusesEntriesAndLosesNone(t *testing.T) {
	t.Parallel()
	l := onSQLite(t)
	b := &Buffer{DB: l.db, Domain: domain}
	failing, cancel := context.WithCancel(t.Context())
	cancel()
	large := entry(1)
	large.Intent = json.RawMessage(`"` + strings.Repeat("x", MaxReadBytes) + `"`)
	added := 0
	for ; b.size <= maxBufferBytes; added++ {
		large.ID = entry(10 + added).ID
		l.must(b.Add(failing, large))
	}
	if err := b.Add(failing, entry(2)); err == nil {
		t.Error("a full buffer that cannot be flushed took an entry")
	}
	l.must(b.Add(t.Context(), entry(3)))
	l.must(b.Add(failing, entry(4))) // there is room again
	l.must(b.Flush(t.Context()))
	l.verify(int64(added) + 2)
}
