package gate

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/ontogate/ontogate/internal/records/engine"
	"github.com/ontogate/ontogate/internal/state/erasure"
	"github.com/ontogate/ontogate/sif"
	"github.com/ontogate/ontogate/source"
)

// ErasableAnswers is the answers to idempotency keys as a store of people's data. The keys stay, so that a repeat still writes nothing.
var ErasableAnswers = erasure.Store{Name: "idempotent answers", Tables: []string{"ontogate_answers"}, Erase: eraseAnswers}

func eraseAnswers(ctx context.Context, p *erasure.Pass) error {
	redact := func(cells []string) (*erasure.Edit, error) {
		var answer struct{ Status sif.Status }
		if err := json.Unmarshal([]byte(cells[1]), &answer); err != nil {
			return nil, err
		}
		d, err := p.Redact(erasure.Document{Text: cells[1], Rehearsal: answer.Status != sif.OK})
		if err != nil || !d.Changed {
			return nil, err
		}
		return &erasure.Edit{
			Place: erasure.Place{ID: cells[0], Hash: erasure.Hash(d.Text)},
			Save:  erasure.Exec("UPDATE ontogate_answers SET response = $3 WHERE domain = $1 AND name = $2", p.Domain, cells[0], d.Text),
		}, nil
	}
	return p.Rewrite(ctx, erasure.Table{Name: "ontogate_answers", Key: "name", First: "", Columns: "name, response", Redact: redact})
}

// EraseReceipts is the [erasure.Store.Erase] of the receipts that the sources keep. Those that wait must have been relayed.
func (g *Gate) EraseReceipts(ctx context.Context, p *erasure.Pass) error {
	for _, s := range g.Domain.Sources {
		err := g.Engine.RewriteKeptReceipts(ctx, s, func(r engine.Receipt) ([]byte, error) {
			d, err := p.Redact(erasure.Document{Text: string(r.Payload)})
			if err != nil || !d.Changed {
				return nil, err
			}
			p.Note(erasure.Place{ID: s.Name + " " + r.ID, Hash: erasure.Hash(d.Text)})
			if p.Preview {
				return nil, nil
			}
			return []byte(d.Text), nil
		})
		if err != nil && !engine.Failed(err, source.Behind) {
			return fmt.Errorf("the source %s: %w", s.Name, err)
		}
	}
	return nil
}
