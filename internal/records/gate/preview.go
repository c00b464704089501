package gate

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/json"
	"fmt"

	"github.com/ontogate/ontogate/internal/domain/access"
	"github.com/ontogate/ontogate/internal/records/engine"
	"github.com/ontogate/ontogate/internal/state/review"
	"github.com/ontogate/ontogate/sif"
)

// A Preview is the answer to a batch that was rehearsed for its own caller.
type Preview struct {
	sif.Response
	// Shown is what the caller would see of the batch as a proposal. Whole says that no part of its diff is hidden.
	Shown sif.Proposal
	Whole bool
	// Stamp, as [Submission.Previewed], lets the batch do exactly this or nothing.
	Stamp string
}

// A previewing is what a run needs to make a stamp, or to hold its batch to one.
type previewing struct {
	// key keeps a stamp from telling what the hidden values of a fingerprint are.
	key string
	// expected is the stamp of an earlier preview. If it is empty the run is the preview, and leaves its rehearsal here.
	expected  string
	rehearsed *rehearsal
}

// Preview rehearses a batch, also on a store that cannot roll back, and writes nothing. It gives no results.
func (g *Gate) Preview(ctx context.Context, who access.Principal, batch sif.Batch) Preview {
	run := &batchRun{Gate: g, who: who, request: engine.Request{Batch: batch, Caller: who.Caller}}
	p := run.previewed(ctx)
	p.Results = nil // a command gives its values only once it has committed
	return p
}

// previewed answers the run as a preview.
func (r *batchRun) previewed(ctx context.Context) Preview {
	r.request.Batch.IdempotencyKey = ""
	r.preview = new(previewing)
	p := Preview{Response: r.answer(ctx, Submission{})}
	done := r.preview.rehearsed
	if p.Status != sif.OK || done == nil {
		return p
	}
	pending := &review.Stored{Proposal: sif.Proposal{Kind: Kind, State: sif.StatePending, Caller: r.who.Caller}, ApprovalRules: done.Rules}
	var err error
	p.Shown, p.Whole, err = r.show(ctx, pending, r.bodyOf(done), r.Policy.For(r.who))
	if err != nil {
		return Preview{Response: r.Engine.Answer(err)}
	}
	p.Stamp = r.preview.stamp(done.fingerprint)
	return p
}

// heldTo returns what holds a run to a stamp, or nil if that is empty.
func heldTo(stamp string) *previewing {
	if stamp == "" {
		return nil
	}
	return &previewing{expected: stamp}
}

// loadKey must come before the source's transaction, as it may write to the state store.
func (p *previewing) loadKey(ctx context.Context, g *Gate) (err error) {
	if p != nil {
		p.key, err = g.DB.RandomSetting(ctx, "preview.key")
	}
	return stateStoreFailure(err)
}

func (p *previewing) stamp(f engine.Fingerprint) string {
	mac := hmac.New(sha256.New, []byte(p.key))
	_ = json.NewEncoder(mac).Encode(f) // pins hold only text and numbers
	return fmt.Sprintf("%.16x", mac.Sum(nil))
}

// observe keeps the rehearsal of a preview, and reports that the run is one. It refuses a later run that differs.
func (p *previewing) observe(tx *engine.Tx, plan *engine.Plan, outcome *engine.Outcome) (isPreview bool, _ error) {
	switch {
	case p == nil:
	case p.expected == "":
		p.rehearsed = rehearsalOf(tx, plan, outcome)
		return true, nil
	case p.stamp(tx.Fingerprint()) != p.expected:
		return false, &sif.Error{Code: sif.Stale, Message: "this would no longer do what its preview showed, so nothing was written", Hint: "Look at it again."}
	}
	return false, nil
}
