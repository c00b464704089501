package conversation

import (
	"context"
	"maps"
	"slices"

	"github.com/ontogate/ontogate/internal/state"
	"github.com/ontogate/ontogate/internal/state/erasure"
)

// Erasable is the conversations of all users as a store of people's data.
var Erasable = erasure.Store{Name: "chats", Tables: []string{"ontogate_conversations", "ontogate_messages"}, Erase: eraseSubject}

func eraseSubject(ctx context.Context, p *erasure.Pass) error {
	redact := func(cells []string) (*erasure.Edit, error) {
		id := cells[0]
		messages, about, err := redactMessages(ctx, p, id)
		title := p.Prose(cells[1], about)
		if _, first := messages[0]; first && title == cells[1] { // it is the start of the first message, and may end within a value
			title = erasure.Marker
		}
		if err != nil || len(messages) == 0 && title == cells[1] {
			return nil, err
		}
		save := func(ctx context.Context, tx *state.Tx) error {
			for seq, body := range messages {
				if _, err := tx.Exec(ctx, "UPDATE ontogate_messages SET body = $3 WHERE conversation = $1 AND seq = $2", id, seq, body); err != nil {
					return err
				}
			}
			_, err := tx.Exec(ctx, "UPDATE ontogate_conversations SET title = $2 WHERE id = $1", id, title)
			return err
		}
		return &erasure.Edit{Place: erasure.Place{ID: id, Hash: erasure.Hash(slices.Sorted(maps.Values(messages))...)}, Save: save}, nil
	}
	return p.Rewrite(ctx, erasure.Table{Name: "ontogate_conversations", Key: "id", First: "", Columns: "id, title", Redact: redact})
}

// redactMessages returns those that change, by their number. If one is about the subject, all count as such: "She lives in Bern."
func redactMessages(ctx context.Context, p *erasure.Pass, id string) (changed map[int64]string, about bool, _ error) {
	bodies := map[int64]string{}
	err := p.DB.Query(ctx, "SELECT seq, body FROM ontogate_messages WHERE conversation = $1", state.Args(id), func(row state.Scanner) error {
		var seq int64
		var body string
		if err := row.Scan(&seq, &body); err != nil {
			return err
		}
		bodies[seq] = body
		d, err := p.Redact(erasure.Document{Text: body})
		about = about || d.About
		return err
	})
	if err != nil || p.Watch != nil {
		return nil, false, err
	}
	changed = map[int64]string{}
	for seq, body := range bodies {
		d, err := p.Redact(erasure.Document{Text: body, About: about})
		if err != nil {
			return nil, false, err
		} else if d.Changed {
			changed[seq] = d.Text
		}
	}
	return changed, about, nil
}
