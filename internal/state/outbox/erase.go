package outbox

import (
	"context"
	"encoding/json"

	"github.com/ontogate/ontogate/internal/state/erasure"
)

// Erasable is the outbox as a store of people's data. A message that an erasure touches is not sent any more.
// It must come after the proposals, whose notices it holds.
var Erasable = erasure.Store{Name: "deliveries", Tables: []string{"ontogate_outbox"}, Erase: eraseSubject}

func eraseSubject(ctx context.Context, p *erasure.Pass) error {
	redact := func(cells []string) (*erasure.Edit, error) {
		id := cells[0]
		in := cells[1]
		var notice struct{ Notice struct{ Proposal string } }
		if err := json.Unmarshal([]byte(cells[3]), &notice); err != nil {
			return nil, err
		}
		payload, err := p.Redact(erasure.Document{Text: cells[3], About: p.Proposals[notice.Notice.Proposal]})
		failure := p.Prose(cells[2], payload.About)
		if err != nil || !payload.Changed && failure == cells[2] {
			return nil, err
		}
		waits := in == Pending || in == Failed
		if waits {
			in = Cancelled
		}
		return &erasure.Edit{
			Place: erasure.Place{ID: id, Hash: erasure.Hash(payload.Text), Cancelled: waits},
			// Its queue is a hash of its row's key.
			Save: erasure.Exec("UPDATE ontogate_outbox SET state = $2, error = $3, payload = $4, queue = id, due = 0, leased_until = 0 WHERE id = $1", id, in, failure, payload.Text),
		}, nil
	}
	return p.Rewrite(ctx, erasure.Table{Name: "ontogate_outbox", Key: "seq", First: int64(0), Columns: "id, state, error, payload", Redact: redact})
}
