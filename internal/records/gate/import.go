package gate

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/ontogate/ontogate/internal/base/limit"
	"github.com/ontogate/ontogate/internal/domain/access"
	"github.com/ontogate/ontogate/internal/records/engine"
	"github.com/ontogate/ontogate/sif"
	"github.com/ontogate/ontogate/source"
)

// An Import is a batch whose one create has the rows of a file.
type Import struct {
	Batch sif.Batch
	File  engine.Import
	// Unreadable, unless it is nil, says why the file gave no rows. The import is then only logged.
	Unreadable error
	// Progress, unless it is nil, is told from time to time how many rows have been written.
	Progress func(rows int)
	// Previews asks for a [Preview] in place of the write, and Previewed is the stamp of an earlier one.
	Previews  bool
	Previewed string
}

// Import is [Gate.Submit] or [Gate.Preview] under the limits of an import.
func (g *Gate) Import(ctx context.Context, who access.Principal, in Import) Preview {
	run := &batchRun{Gate: g, who: who, request: engine.Request{Batch: in.Batch, Caller: who.Caller, Import: &in.File}, progress: in.Progress, preview: heldTo(in.Previewed)}
	switch {
	case in.Unreadable != nil:
		run.intent = intentOf(run.request)
		return Preview{Response: run.logged(ctx, sif.Response{}, in.Unreadable)}
	case in.Previews:
		return run.previewed(ctx)
	}
	return Preview{Response: run.answer(ctx, Submission{})}
}

// intentOf returns a batch as the audit log keeps it. That of an import names its file in place of the rows, which its changes have.
func intentOf(request engine.Request) json.RawMessage {
	batch := request.Batch
	if request.Import != nil {
		batch.Operations = []sif.Op{batch.Operations[0]}
		batch.Operations[0].Rows = nil
	}
	intent, _ := json.Marshal(struct { // the planner reports a value that is not JSON
		sif.Batch
		Import *engine.Import `json:"import,omitempty"`
	}{batch, request.Import})
	return intent
}

// timeLimit returns how long the batch may run.
func (r *batchRun) timeLimit() time.Duration {
	if r.request.Import != nil || (r.undo != nil && r.undo.Large) {
		return r.Limits.ImportTime
	}
	return r.Limits.Time
}

// detached is [Gate.detached] with the batch's own limit.
func (r *batchRun) detached(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.WithoutCancel(ctx), r.timeLimit())
}

// explainForImport words the limits on time for an import.
func (r *batchRun) explainForImport(err error) error {
	if r.request.Import == nil || !errors.Is(err, context.DeadlineExceeded) || engine.Failed(err, source.Uncertain) {
		return err
	}
	return limit.Exceeded("importTime", "Nothing was written. Split the file.", "the import took more than %s", r.Limits.ImportTime)
}
