package review

import (
	"context"
	"encoding/json"

	"github.com/ontogate/ontogate/internal/state"
	"github.com/ontogate/ontogate/internal/state/audit"
	"github.com/ontogate/ontogate/internal/state/erasure"
	"github.com/ontogate/ontogate/sif"
)

// Erasable is the proposals as a store of people's data. A pending one that an erasure touches is rejected.
var Erasable = erasure.Store{Name: "proposals", Tables: []string{"ontogate_proposals"}, Erase: eraseSubject}

func eraseSubject(ctx context.Context, p *erasure.Pass) error {
	st := &Store{DB: p.DB, Domain: p.Domain, Now: p.Now}
	redact := func(cells []string) (*erasure.Edit, error) {
		id := cells[0]
		in := sif.State(cells[1])
		about, touched := p.Proposals[id]
		body, err := p.Redact(erasure.Document{Text: cells[3], About: about, Rehearsal: in != sif.StateApproved})
		if err != nil {
			return nil, err
		}
		head, err := p.Redact(erasure.Document{Text: cells[2], About: body.About})
		if err != nil || !touched && !body.Changed && !head.Changed {
			return nil, err
		}
		p.Proposals[id] = head.About
		return &erasure.Edit{
			Place: erasure.Place{ID: id, Hash: erasure.Hash(body.Text), Cancelled: in == sif.StatePending},
			Save: func(ctx context.Context, tx *state.Tx) error {
				return st.saveRedacted(ctx, tx, p, id, head.Text, body.Text)
			},
		}, nil
	}
	return p.Rewrite(ctx, erasure.Table{Name: "ontogate_proposals", Key: "seq", First: int64(0), Columns: "id, state, head, body", Redact: redact})
}

func (st *Store) saveRedacted(ctx context.Context, tx *state.Tx, p *erasure.Pass, id, head, body string) error {
	s, err := st.Load(ctx, tx, id)
	if err != nil {
		return err
	} else if s.claimed(st.Now()) {
		return errBeingApproved(s)
	}
	var redacted storedHead
	if err := json.Unmarshal([]byte(head), &redacted); err != nil {
		return err
	}
	s.Proposal = redacted.Proposal
	s.Restored = redacted.Restored
	s.Body = []byte(body)
	if s.State != sif.StatePending {
		return st.save(ctx, tx, s)
	}
	decision := st.Stamp(p.Who, s, sif.Decision{Comment: "cancelled by an erasure"})
	return st.end(ctx, tx, s, sif.StateRejected, Ending{Decision: &decision, Entry: audit.New(audit.Decision, "", p.Who, st.Now())})
}
