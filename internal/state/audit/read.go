package audit

import (
	"context"
	"database/sql"
	"encoding/json"
	"fmt"
	"time"

	"github.com/ontogate/ontogate/internal/base/doc"
	"github.com/ontogate/ontogate/internal/base/fault"
	"github.com/ontogate/ontogate/internal/base/nearest"
	"github.com/ontogate/ontogate/internal/state"
	"github.com/ontogate/ontogate/sif"
)

const columns = "seq, id, at, kind, status, caller_user, caller_role, surface, conversation, proposal, proposer_user, proposer_role, payload_hash, hash, payload"

// A storedRecord is a record whose payload is still the stored text, which is what was hashed.
type storedRecord struct {
	Record
	payloadHash string
	payload     sql.NullString
}

func scan(row state.Scanner) (s storedRecord, err error) {
	var at int64
	err = row.Scan(&s.Seq, &s.ID, &at, &s.Kind, &s.Status, &s.Caller.User, &s.Caller.Role, &s.Surface, &s.Conversation, &s.Proposal,
		&s.Proposer.User, &s.Proposer.Role, &s.payloadHash, &s.Hash, &s.payload)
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
	return []string{Read, Write, Decision, Seed, Provision, Token, Retention, Erasure, Restore, Domain}
}

// A Filter selects records. A field that is not set selects all.
type Filter struct {
	Kind, Status, Proposal, Conversation string
	// User and Role are those of a record's caller or, if User is set, of its proposer.
	User, Role string
	// Rows, each a [RowName], and Seen select the records that have changed any of the one or seen any of the other.
	// Seen may select a few more, whose payloads then show that.
	Rows  []string
	Seen  []SeenName
	Since time.Time
	// OnlyReadsOf, unless it is nil, leaves out the reads of all other callers.
	OnlyReadsOf *sif.Caller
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

// At returns the record at a place in a domain's chain.
func At(ctx context.Context, q state.Querier, domain string, seq int64) (Record, error) {
	records, err := List(ctx, q, domain, Filter{After: seq - 1, Oldest: true, Limit: 1})
	if err != nil {
		return Record{}, err
	}
	if len(records) == 0 || records[0].Seq != seq {
		return Record{}, fault.New(fault.NotFound, "List the audit log to see the numbers.", "there is no record %d", seq)
	}
	return records[0], nil
}
