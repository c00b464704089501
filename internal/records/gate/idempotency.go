package gate

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"time"

	"github.com/ontogate/ontogate/internal/records/engine"
	"github.com/ontogate/ontogate/internal/state"
	"github.com/ontogate/ontogate/sif"
)

// idempotencyTTL is how long an idempotency key returns its first answer.
const idempotencyTTL = 7 * 24 * time.Hour

// An idempotencyRecord is the response that a batch with an idempotency key got.
type idempotencyRecord struct {
	ID        string       `json:"name"`
	BatchHash string       `json:"hash"`
	Expires   time.Time    `json:"expires,omitzero"` // zero for never
	Response  sif.Response `json:"response"`
	// External says that the batch was sent to a source that no backup holds, so that a restore carries the record over.
	External bool `json:"external,omitempty"`
}

func (r *batchRun) setIdempotencyID() {
	r.idempotencyID, r.batchHash = idempotencyIDOf(r.who.Caller, r.request)
}

// idempotencyIDOf derives the id from the key and the caller, so that callers cannot see or block each other's answers.
// It is empty for a batch without a key.
func idempotencyIDOf(caller sif.Caller, request engine.Request) (id, batchHash string) {
	b := request.Batch
	if b.IdempotencyKey == "" || b.DryRun {
		return "", ""
	}
	name, _ := json.Marshal([]string{caller.User, caller.Role, request.Action, b.IdempotencyKey})
	name = append(name, caller.Claims.Key()...)
	operations, _ := json.Marshal(b.Operations) // a retry may word its reason anew
	return fmt.Sprintf("%x", sha256.Sum256(name)), fmt.Sprintf("%x", sha256.Sum256(operations))
}

// proposerAnswer returns the answer for the key of the proposal that is being approved, or nil if it has none that is still valid.
func (r *batchRun) proposerAnswer() *idempotencyRecord {
	id, batchHash := idempotencyIDOf(r.approving.Caller, r.request)
	answer := &idempotencyRecord{ID: id, BatchHash: batchHash, Expires: r.approving.Created.Add(idempotencyTTL), Response: sif.Response{Status: sif.OK, Proposal: r.approving.ID}}
	if id == "" || answer.expired(r.Now()) {
		return nil
	}
	return answer
}

func (a *idempotencyRecord) expired(now time.Time) bool {
	return !a.Expires.IsZero() && !a.Expires.After(now)
}

// idempotencyRecord returns nil for a batch without a key.
func (r *batchRun) idempotencyRecord(response sif.Response) *idempotencyRecord {
	if r.idempotencyID == "" {
		return nil
	}
	return &idempotencyRecord{ID: r.idempotencyID, BatchHash: r.batchHash, Expires: r.Now().Add(idempotencyTTL), Response: response}
}

// repeat returns the earlier response, if it was to the same operations.
func (r *batchRun) repeat(earlier *idempotencyRecord) (*sif.Response, error) {
	if earlier.BatchHash != r.batchHash {
		return nil, &sif.Error{Path: "idempotencyKey", Code: sif.Conflict, Message: "this idempotencyKey was used for another batch", Hint: "Use a new key for each batch."}
	}
	return &earlier.Response, nil
}

// storedAnswer returns the answer that the state store has for the batch's key, or nil.
func (r *batchRun) storedAnswer(ctx context.Context, q state.Querier) (*sif.Response, error) {
	if r.idempotencyID == "" {
		return nil, nil
	}
	var earlier idempotencyRecord
	var response string
	found, err := q.Get(ctx, "SELECT batch_hash, response FROM ontogate_answers WHERE domain = $1 AND name = $2 AND (expires = 0 OR expires > $3)",
		state.Args(r.Domain.ID, r.idempotencyID, state.Millis(r.Now())), &earlier.BatchHash, &response)
	if found && err == nil {
		err = json.Unmarshal([]byte(response), &earlier.Response)
	}
	if !found || err != nil {
		return nil, stateStoreFailure(err)
	}
	return r.repeat(&earlier)
}

// earlierWrite is [batchRun.storedAnswer] for a write. It looks among the source's receipts
// first: one is discarded only after the state store has its answer, so neither can be missed.
// A kept receipt answers only if the state store has lost the key in a restore.
func (r *batchRun) earlierWrite(ctx context.Context, tx *engine.Tx) (*sif.Response, error) {
	if r.idempotencyID == "" {
		return nil, nil
	}
	stored, err := tx.FindReceipt(r.idempotencyID)
	if err != nil {
		return nil, err
	}
	if stored == nil || stored.Kept {
		answer, err := r.storedAnswer(ctx, r.DB)
		if stored == nil || answer != nil || err != nil {
			return answer, err
		}
	}
	earlier, err := decodeReceipt(stored.Payload)
	if err != nil || (stored.Kept && earlier.Answer.expired(r.Now())) {
		return nil, err
	}
	return r.repeat(earlier.Answer)
}

// answerOnce runs work and stores the response in one transaction of the state store.
// If another run of the batch has been answered, it returns that answer instead, and first is false.
func (r *batchRun) answerOnce(ctx context.Context, response sif.Response, work func(*state.Tx) error) (_ sif.Response, first bool, _ error) {
	var earlier *sif.Response
	err := r.DB.Write(ctx, r.Domain.ID, func(tx *state.Tx) (err error) {
		earlier, err = r.storedAnswer(ctx, tx)
		if earlier != nil || err != nil {
			return err
		}
		if err := work(tx); err != nil {
			return err
		}
		answer := r.idempotencyRecord(response)
		if answer != nil {
			answer.External = response.Status == sif.Unknown // only such a source leaves a write in doubt
		}
		return r.saveAnswer(ctx, tx, answer)
	})
	switch {
	case err != nil:
		return sif.Response{}, false, stateStoreFailure(err)
	case earlier != nil:
		return *earlier, false, nil
	}
	return response, true, nil
}

func (g *Gate) saveAnswer(ctx context.Context, tx *state.Tx, a *idempotencyRecord) error {
	if a == nil {
		return nil
	}
	response, err := json.Marshal(a.Response)
	if err != nil {
		return err
	}
	_, err = tx.Exec(ctx, `INSERT INTO ontogate_answers (domain, name, batch_hash, expires, response, external) VALUES ($1, $2, $3, $4, $5, $6)
		ON CONFLICT (domain, name) DO UPDATE SET batch_hash = excluded.batch_hash, expires = excluded.expires, response = excluded.response, external = excluded.external`,
		g.Domain.ID, a.ID, a.BatchHash, state.Millis(a.Expires), string(response), a.External)
	return err
}

// markExternal sets [idempotencyRecord.External] on the stored answer of that id.
func (g *Gate) markExternal(ctx context.Context, tx *state.Tx, a *idempotencyRecord) error {
	if a == nil {
		return nil
	}
	_, err := tx.Exec(ctx, "UPDATE ontogate_answers SET external = TRUE WHERE domain = $1 AND name = $2", g.Domain.ID, a.ID)
	return err
}

func (g *Gate) deleteAnswer(ctx context.Context, tx *state.Tx, a *idempotencyRecord) error {
	if a == nil {
		return nil
	}
	_, err := tx.Exec(ctx, "DELETE FROM ontogate_answers WHERE domain = $1 AND name = $2", g.Domain.ID, a.ID)
	return err
}

// Prune deletes the answers of the idempotency keys that have expired, and the spending that no budget counts any more.
func (g *Gate) Prune(ctx context.Context, tx *state.Tx) error {
	_, err := tx.Exec(ctx, "DELETE FROM ontogate_answers WHERE domain = $1 AND expires > 0 AND expires <= $2", g.Domain.ID, state.Millis(g.Now()))
	if err != nil {
		return err
	}
	return g.ledger.Prune(ctx, tx)
}
