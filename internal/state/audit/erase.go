package audit

import (
	"context"
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"github.com/ontogate/ontogate/internal/state"
	"github.com/ontogate/ontogate/internal/state/erasure"
	"github.com/ontogate/ontogate/sif"
)

// storeName is how a [erasure.Place] calls the log.
const storeName = "audit records"

// Erasable is the log as a store of people's data. It must come last, since it records the places of all stores.
var Erasable = erasure.Store{
	Name:   storeName,
	Tables: []string{"ontogate_audit", "ontogate_audit_rows", "ontogate_audit_buckets"},
	Erase:  eraseSubject,
}

// An Erased is what the record of an erasure holds. A large one takes several records.
type Erased struct {
	ID     string          `json:"id"`
	Places []erasure.Place `json:"places"`
}

// Summary counts the places of each store.
func (e *Erased) Summary() string {
	var parts []string
	for _, c := range erasure.Count(e.Places) {
		parts = append(parts, c.Store+": "+strconv.Itoa(c.Places))
	}
	if parts == nil {
		return "an erasure that found nothing"
	}
	return "erased from " + strings.Join(parts, ", ")
}

// eraseSubject redacts payloads. The record that vouches for their new hashes commits with them, so the chain verifies at all times.
func eraseSubject(ctx context.Context, p *erasure.Pass) error {
	recorded := 0
	unseen := map[SeenName]map[int64]bool{}
	return p.Rewrite(ctx, erasure.Table{
		Name: "ontogate_audit", Key: "seq", First: int64(0), Columns: "seq, id, kind, proposal, payload",
		Redact: func(cells []string) (*erasure.Edit, error) {
			if cells[2] == Erasure || cells[2] == Retention {
				return nil, nil
			}
			seq, _ := strconv.ParseInt(cells[0], 10, 64) // the column is an integer
			d, err := p.Redact(erasure.Document{Text: cells[4], About: p.Proposals[cells[3]]})
			if err != nil || !d.Changed {
				return nil, err
			}
			edit := &erasure.Edit{Place: erasure.Place{ID: cells[0]}}
			if p.Preview {
				return edit, nil
			}
			r, err := newRedaction(cells[4], d.Text)
			if err != nil {
				return nil, err
			}
			edit.Hash = digest(cells[1], string(r.Text))
			edit.Save = func(ctx context.Context, tx *state.Tx) error { return r.save(ctx, tx, p.Domain, seq, unseen) }
			return edit, nil
		},
		Record: func(ctx context.Context, tx *state.Tx) error {
			if err := dropPostings(ctx, tx, p.Domain, unseen); err != nil {
				return err
			}
			clear(unseen)
			entry := New(Erasure, string(sif.OK), p.Who, p.Now())
			entry.Erasure = &Erased{ID: p.ID, Places: append([]erasure.Place{}, p.Places[recorded:]...)}
			recorded = len(p.Places)
			return Append(ctx, tx, p.Domain, entry)
		},
	})
}

// A redaction is a payload after an erasure, and the names that it no longer has in the indexes.
type redaction struct {
	Sealed
	lostRows []string
	lostSeen []SeenName
}

func newRedaction(before, after string) (*redaction, error) {
	var old, now Payload
	if err := json.Unmarshal([]byte(before), &old); err != nil {
		return nil, err
	}
	if err := json.Unmarshal([]byte(after), &now); err != nil {
		return nil, err
	}
	if after == "{}" {
		after = `{"redacted":true}`
	} else if !now.Redacted {
		after = `{"redacted":true,` + after[len("{"):]
	}
	r := &redaction{Sealed: Sealed{Text: []byte(state.Text(after)), Rows: rowNames(now.Changes), Seen: seenNames(now.Seen)}}
	r.lostRows = without(rowNames(old.Changes), r.Rows)
	r.lostSeen = without(seenNames(old.Seen), r.Seen)
	return r, nil
}

func without[T comparable](all, some []T) []T {
	has := make(map[T]bool, len(some))
	for _, x := range some {
		has[x] = true
	}
	return slices.DeleteFunc(all, func(x T) bool { return has[x] })
}

// save stores the payload, and adds the postings that are to go to unseen.
func (r *redaction) save(ctx context.Context, tx *state.Tx, domain string, seq int64, unseen map[SeenName]map[int64]bool) error {
	for _, name := range r.lostSeen {
		if unseen[name] == nil {
			unseen[name] = map[int64]bool{}
		}
		unseen[name][seq] = true
	}
	for _, name := range r.lostRows {
		if _, err := tx.Exec(ctx, "DELETE FROM ontogate_audit_rows WHERE domain = $1 AND row_hash = $2 AND seq = $3", domain, name, seq); err != nil {
			return err
		}
	}
	_, err := tx.Exec(ctx, "UPDATE ontogate_audit SET payload = $3 WHERE domain = $1 AND seq = $2", domain, seq, string(r.Text))
	return err
}

// redactLate redacts a sealed entry that was on its way while erasures ran: in a replica's buffer, or in a receipt.
func (e *Entry) redactLate(erasures []erasure.Erasure) error {
	for _, past := range erasures {
		if past.Time.Before(e.Time) || e.Kind == Erasure {
			continue
		}
		d, err := past.Redact(erasure.Document{Text: string(e.Sealed.Text)})
		if err != nil {
			return err
		} else if !d.Changed {
			continue
		}
		r, err := newRedaction(string(e.Sealed.Text), d.Text)
		if err != nil {
			return err
		}
		e.Sealed = &r.Sealed
	}
	return nil
}

// erasuresSince returns the erasures that began after any of some entries was made.
func erasuresSince(ctx context.Context, tx *state.Tx, domain string, h storedHead, entries []Entry) ([]erasure.Erasure, error) {
	earliest := slices.MinFunc(entries, func(a, b Entry) int { return a.Time.Compare(b.Time) }).Time
	if h.erasedAt == 0 || state.Millis(earliest) > h.erasedAt {
		return nil, nil
	}
	return erasure.Since(ctx, tx, domain, earliest)
}

// Callers returns the users, among some names, who made a record of the domain.
func Callers(ctx context.Context, q state.Querier, domain string, names []string) (users []string, _ error) {
	for _, name := range names {
		found, err := q.Get(ctx, "SELECT 1 FROM ontogate_audit WHERE domain = $1 AND caller_user = $2 AND caller_user <> '' LIMIT 1", state.Args(domain, state.Text(name)), new(int))
		if err != nil {
			return nil, err
		} else if found {
			users = append(users, name)
		}
	}
	return users, nil
}
