package memory

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/ontogate/ontogate/internal/rdf"
	"github.com/ontogate/ontogate/internal/state"
	"github.com/ontogate/ontogate/internal/state/audit"
	"github.com/ontogate/ontogate/sif"
)

// A privateNote is a note that only its owner finds. Its references are IRIs, and its expiry is a time.
type privateNote struct {
	sif.Note
	iri     string
	created time.Time
}

func (n privateNote) triples() []rdf.Triple { return noteTriples(rdf.NewIRI(n.iri), n.Note) }

// maxPrivateNotes is how many one user may keep in a domain.
const maxPrivateNotes = 10_000

// notesVersion returns a text that changes whenever a user's notes do, and is empty if there are none. A note itself never changes.
func (m *Memory) notesVersion(ctx context.Context, user string) (string, error) {
	if user == "" {
		return "", nil
	}
	var count, last int64
	_, err := m.opts.DB.Get(ctx, "SELECT count(*), coalesce(max(seq), 0) FROM ontogate_memory_notes WHERE domain = $1 AND owner = $2",
		state.Args(m.log.Domain, state.Text(user)), &count, &last)
	if count == 0 {
		return "", err
	}
	return fmt.Sprint(count, last), err
}

func (m *Memory) privateNotes(ctx context.Context, user string) (notes []privateNote, _ error) {
	err := m.opts.DB.Query(ctx, "SELECT iri, created, note FROM ontogate_memory_notes WHERE domain = $1 AND owner = $2 ORDER BY seq",
		state.Args(m.log.Domain, state.Text(user)), func(row state.Scanner) error {
			var n privateNote
			var created int64
			var text string
			if err := row.Scan(&n.iri, &created, &text); err != nil {
				return err
			}
			err := json.Unmarshal([]byte(text), &n.Note)
			n.created = state.Time(created)
			notes = append(notes, n)
			return err
		})
	return notes, err
}

// keepPrivate stores a note for the caller's user.
func (p *proposalRun) keepPrivate(ctx context.Context, iri string, n sif.Note) error {
	owner := state.Text(p.vis.User)
	text, _ := json.Marshal(n) // it holds only text
	return p.writePrivate(ctx, func(ctx context.Context, tx *state.Tx) error {
		var count int
		if _, err := tx.Get(ctx, "SELECT count(*) FROM ontogate_memory_notes WHERE domain = $1 AND owner = $2", state.Args(p.log.Domain, owner), &count); err != nil {
			return err
		} else if count >= maxPrivateNotes {
			return sif.Findings{{Code: sif.LimitExceeded, Message: fmt.Sprintf("the user has %d private notes already", count), Hint: "Forget some."}}
		}
		_, err := tx.Exec(ctx, "INSERT INTO ontogate_memory_notes (domain, owner, iri, created, note) VALUES ($1, $2, $3, $4, $5)",
			p.log.Domain, owner, iri, state.Millis(p.opts.Now()), string(text))
		return err
	})
}

// forgetPrivate deletes some of the caller's notes.
func (p *proposalRun) forgetPrivate(ctx context.Context, iris []string) error {
	p.audited = auditedRequest{Private: "forget"}
	p.response = sif.FactsResponse{Status: sif.OK}
	if p.lint {
		return nil
	}
	return p.writePrivate(ctx, func(ctx context.Context, tx *state.Tx) (err error) {
		for _, iri := range iris {
			err = errors.Join(err, deleteNote(ctx, tx, p.log.Domain, p.vis.User, iri))
		}
		return err
	})
}

// writePrivate changes private notes. The audit log learns that, and nothing of them.
func (p *proposalRun) writePrivate(ctx context.Context, work func(context.Context, *state.Tx) error) error {
	err := p.write(ctx, func(ctx context.Context, tx *state.Tx) error {
		if err := work(ctx, tx); err != nil {
			return err
		}
		return audit.Append(ctx, tx, p.log.Domain, p.entry(audit.Write, sif.OK, p.vis.Principal, p.audited))
	})
	p.logged = err == nil
	return err
}

// deleteNote removes a private note with its vectors.
func deleteNote(ctx context.Context, tx *state.Tx, domain, user, iri string) error {
	for _, table := range []string{"ontogate_memory_notes", "ontogate_memory_vectors"} {
		if _, err := tx.Exec(ctx, "DELETE FROM "+table+" WHERE domain = $1 AND owner = $2 AND iri = $3", domain, state.Text(user), iri); err != nil {
			return err
		}
	}
	return nil
}
