package audit

import (
	"context"
	"database/sql"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/ontogate/ontogate/internal/base/doc"
	"github.com/ontogate/ontogate/internal/base/fault"
	"github.com/ontogate/ontogate/internal/base/limit"
	"github.com/ontogate/ontogate/internal/base/nearest"
	"github.com/ontogate/ontogate/internal/state"
)

const columns = "seq, id, at, kind, status, caller_user, caller_role, surface, conversation, proposal, payload_hash, hash, payload"

// A storedRecord is a record whose payload is still the stored text, which is what was hashed.
type storedRecord struct {
	Record
	payloadHash string
	payload     sql.NullString
}

func scan(row state.Scanner) (s storedRecord, err error) {
	var at int64
	err = row.Scan(&s.Seq, &s.ID, &at, &s.Kind, &s.Status, &s.Caller.User, &s.Caller.Role, &s.Surface, &s.Conversation, &s.Proposal,
		&s.payloadHash, &s.Hash, &s.payload)
	s.Time = state.Time(at)
	s.Bytes = len(s.payload.String)
	s.Erased = !s.payload.Valid
	return s, err
}

func (s *storedRecord) decode() error {
	if s.Erased {
		return nil
	}
	s.Payload = new(Payload)
	if err := json.Unmarshal([]byte(s.payload.String), s.Payload); err != nil {
		return fmt.Errorf("audit record %d is damaged: %w", s.Seq, err)
	}
	return nil
}

// Kinds lists the kinds of entry.
func Kinds() []string {
	return []string{Read, Write, Decision, Seed, Provision, Token, Retention, Restore, Domain}
}

// A Filter selects records. A field that is not set selects all.
type Filter struct {
	Kind, Status, User, Role, Proposal, Conversation string
	Rows                                             []string // any of these, each a [RowName]
	Since                                            time.Time
	// SkipBrowsing leaves out the reads of that surface, except for those of a conversation.
	SkipBrowsing string
	// SkipKind leaves out the records of that kind.
	SkipKind string
	// Before and After are positions in the chain. The newest records come first, unless Oldest is set.
	Before, After int64
	Oldest        bool
	Limit         int // not zero
}

// Since reads a [Filter.Since]: a time, a day in the zone of now, or how long before now.
func Since(text string, now time.Time) (time.Time, error) {
	if ago, err := doc.ParseDuration(text); err == nil {
		return now.Add(-ago), nil
	}
	for _, layout := range []string{time.RFC3339, time.DateOnly} {
		if t, err := time.ParseInLocation(layout, text, now.Location()); err == nil {
			return t, nil
		}
	}
	return time.Time{}, fault.New(fault.Malformed, "Write 2024-03-01, 2024-03-01T09:00:00Z, or an age such as 2h or 7d.", "%q is not a time", nearest.Clip(text))
}

// List returns a page of a domain's records. It ends early with the one that takes it past [limit.PageBytes].
func List(ctx context.Context, q state.Querier, domain string, f Filter) ([]Record, error) {
	if f.Kind != "" && !slices.Contains(Kinds(), f.Kind) {
		return nil, fault.New(fault.Malformed, nearest.Hint(f.Kind, Kinds()), "there is no kind of record %q", nearest.Clip(f.Kind))
	}
	var w state.Where
	w.And(true, "domain = ?", domain)
	w.And(f.Kind != "", "kind = ?", state.Text(f.Kind))
	w.And(f.SkipKind != "", "kind <> ?", f.SkipKind)
	w.And(f.Status != "", "status = ?", state.Text(f.Status))
	w.And(f.User != "", "caller_user = ?", state.Text(f.User))
	w.And(f.Role != "", "caller_role = ?", state.Text(f.Role))
	w.And(f.Proposal != "", "proposal = ?", state.Text(f.Proposal))
	w.And(f.Conversation != "", "conversation = ?", state.Text(f.Conversation))
	if len(f.Rows) > 0 {
		others := ""
		for _, name := range f.Rows[1:] {
			w.Args = append(w.Args, name)
			others += fmt.Sprintf(", $%d", len(w.Args))
		}
		w.And(true, "seq IN (SELECT seq FROM ontogate_audit_rows WHERE domain = $1 AND row_hash IN (?"+others+"))", f.Rows[0])
	}
	w.And(f.SkipBrowsing != "", "(kind <> 'read' OR conversation <> '' OR surface <> ?)", f.SkipBrowsing)
	w.And(!f.Since.IsZero(), "at >= ?", state.Millis(f.Since))
	w.And(f.Before > 0, "seq < ?", f.Before)
	w.And(f.After > 0, "seq > ?", f.After)
	order := "DESC"
	if f.Oldest {
		order = "ASC"
	}
	var records []Record
	size := 0
	query := fmt.Sprintf("SELECT %s FROM ontogate_audit%s ORDER BY seq %s LIMIT $%d", columns, &w, order, len(w.Args)+1)
	err := q.Query(ctx, query, append(w.Args, f.Limit), func(row state.Scanner) error {
		s, err := scan(row)
		if err == nil {
			err = s.decode()
		}
		records = append(records, s.Record)
		size += s.Bytes
		if err == nil && size > limit.PageBytes {
			return state.ErrEnough
		}
		return err
	})
	return records, err
}
