// Package review keeps a domain's proposals. The [Store] moves them from state to state,
// the [Inbox] says who may see and decide them, and a [Kind] knows what one does.
package review

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/ontogate/ontogate/internal/base/fault"
	"github.com/ontogate/ontogate/internal/base/nearest"
	"github.com/ontogate/ontogate/internal/domain/access"
	"github.com/ontogate/ontogate/internal/state"
	"github.com/ontogate/ontogate/sif"
)

// A Stored is a proposal as the state store has it.
type Stored struct {
	// Proposal holds only what a list shows, and no Rules: those are worded from ApprovalRules for each reader.
	sif.Proposal
	ApprovalRules []access.ApprovalRule
	// Body is its kind's own.
	Body []byte
	Seq  int64
	// Restored is set while its state is unknown because of a restore.
	Restored *Doubt
	// claims counts the approvals that are applying it, or were when their process died; none can last beyond claimedUntil.
	claims       int
	claimedUntil time.Time
}

// claimed reports whether it may be being applied right now.
func (s *Stored) claimed(now time.Time) bool { return s.claims > 0 && now.Before(s.claimedUntil) }

func (s *Stored) claim(until time.Time) {
	s.claims++
	if until.After(s.claimedUntil) {
		s.claimedUntil = until
	}
}

func (s *Stored) release() { s.claims = max(0, s.claims-1) }

// Expect returns a conflict unless the proposal is in that state, and at that revision unless it is zero.
func (s *Stored) Expect(want sif.State, revision int) error {
	switch {
	case s.Restored != nil && want != s.State:
		return fault.New(fault.Conflict, "Look in the store, and say what you find with `ontogate review settle`.",
			"the proposal %s was restored from a backup of %s, and may have been applied since", s.ID, s.Restored.Backup.Format(time.RFC3339))
	case s.State == sif.StateUnknown && want != s.State:
		return fault.New(fault.Conflict, "If it stays so, look in the store and use `ontogate review settle`.", "it is not known whether the proposal %s was applied", s.ID)
	case s.State != want:
		return fault.New(fault.Conflict, "", "the proposal %s is %s, not %s", s.ID, s.State, want)
	case revision != 0 && revision != s.Revision:
		return fault.New(fault.Conflict, "Look at it again.", "the proposal %s is at revision %d, not %d", s.ID, s.Revision, revision)
	}
	return nil
}

// storedHead is the JSON of the column head.
type storedHead struct {
	sif.Proposal
	Rules    []storedRule `json:"rules,omitempty"`
	Restored *Doubt       `json:"restored,omitempty"`
}

// NewID returns an id that is short enough to type.
func NewID() string { return strings.ToLower(rand.Text()[:12]) }

const columns = "seq, claims, claimed_until, head"

func scan(row state.Scanner, more ...any) (*Stored, error) {
	s := new(Stored)
	var head string
	var claimedUntil int64
	if err := row.Scan(append([]any{&s.Seq, &s.claims, &claimedUntil, &head}, more...)...); err != nil {
		return nil, err
	}
	s.claimedUntil = state.Time(claimedUntil)
	var decoded storedHead
	err := json.Unmarshal([]byte(head), &decoded)
	s.Proposal = decoded.Proposal
	s.Restored = decoded.Restored
	for _, r := range decoded.Rules {
		s.ApprovalRules = append(s.ApprovalRules, r.upgrade())
	}
	return s, err
}

// NotFound returns the error for a proposal that does not exist, or is not the caller's to see.
func NotFound(id string) error {
	return fault.New(fault.NotFound, "List the proposals to see their ids.", "there is no proposal %s", nearest.Clip(id))
}

// Load returns a domain's proposal, whoever asks.
func Load(ctx context.Context, q state.Querier, domain, id string) (s *Stored, _ error) {
	var body []byte
	err := q.Query(ctx, "SELECT "+columns+", body FROM ontogate_proposals WHERE id = $1 AND domain = $2",
		state.Args(state.Text(strings.ToLower(strings.TrimSpace(id))), domain), func(row state.Scanner) (err error) {
			s, err = scan(row, &body)
			return err
		})
	if err != nil {
		return nil, err
	} else if s == nil {
		return nil, NotFound(id)
	}
	s.Body = body
	return s, nil
}

// loadHead returns a proposal without its body, whoever asks.
func (st *Store) loadHead(ctx context.Context, id string) (s *Stored, _ error) {
	err := st.DB.Query(ctx, "SELECT "+columns+" FROM ontogate_proposals WHERE id = $1 AND domain = $2", state.Args(state.Text(id), st.Domain), func(row state.Scanner) (err error) {
		s, err = scan(row)
		return err
	})
	if err == nil && s == nil {
		return nil, NotFound(id)
	}
	return s, err
}

// save adds or replaces a proposal.
func (st *Store) save(ctx context.Context, tx *state.Tx, s *Stored) error {
	encoded := storedHead{Proposal: s.Proposal, Restored: s.Restored}
	for _, r := range s.ApprovalRules {
		encoded.Rules = append(encoded.Rules, storedRule{ApprovalRule: r})
	}
	head, err := json.Marshal(encoded)
	if err != nil {
		return err
	}
	_, err = tx.Exec(ctx, `INSERT INTO ontogate_proposals (id, domain, state, caller_user, caller_role, expires, claims, claimed_until, head, body, caller_claims)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11) ON CONFLICT (id) DO UPDATE SET state = excluded.state, expires = excluded.expires,
		claims = excluded.claims, claimed_until = excluded.claimed_until, head = excluded.head, body = excluded.body`,
		s.ID, st.Domain, string(s.State), state.Text(s.Caller.User), s.Caller.Role, state.Millis(s.Expires), s.claims, state.Millis(s.claimedUntil), string(head), s.Body, s.Caller.Claims.Key())
	if err != nil {
		return err
	}
	return tx.Set(ctx, st.versionSetting(), NewID())
}

// A Filter selects proposals, newest first. A field that is not set selects all.
type Filter struct {
	State  sif.State
	Caller *sif.Caller
	// After continues a list where [Page.Next] says.
	After int64
	Limit int
}

// Heads returns a domain's proposals without their bodies, whoever asks.
func Heads(ctx context.Context, q state.Querier, domain string, f Filter) (list []*Stored, err error) {
	w := f.where(domain)
	w.And(f.After > 0, "seq < ?", f.After)
	query := fmt.Sprintf("SELECT %s FROM ontogate_proposals%s ORDER BY seq DESC LIMIT $%d", columns, w, len(w.Args)+1)
	err = q.Query(ctx, query, append(w.Args, f.Limit), func(row state.Scanner) error {
		s, err := scan(row)
		list = append(list, s)
		return err
	})
	return list, err
}

// Count returns how many of a domain's proposals the filter selects, whoever asks.
func Count(ctx context.Context, q state.Querier, domain string, f Filter) (n int, err error) {
	w := f.where(domain)
	_, err = q.Get(ctx, "SELECT count(*) FROM ontogate_proposals"+w.String(), w.Args, &n)
	return n, err
}

func (f Filter) where(domain string) *state.Where {
	w := new(state.Where)
	w.And(true, "domain = ?", domain)
	w.And(f.State != "", "state = ?", string(f.State))
	if f.Caller != nil {
		w.And(true, "caller_user = ?", state.Text(f.Caller.User))
		w.And(true, "caller_role = ?", state.Text(f.Caller.Role))
		w.And(true, "caller_claims = ?", f.Caller.Claims.Key())
	}
	return w
}

// Missing reports whether an error says that there is no such proposal.
func Missing(err error) bool { return fault.KindOf(err) == fault.NotFound }
