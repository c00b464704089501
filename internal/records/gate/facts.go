package gate

import (
	"context"

	"github.com/ontogate/ontogate/internal/base/credential"
	"github.com/ontogate/ontogate/internal/domain"
	"github.com/ontogate/ontogate/internal/records/engine"
	"github.com/ontogate/ontogate/internal/state/audit"
	"github.com/ontogate/ontogate/internal/state/review"
	"github.com/ontogate/ontogate/sif"
)

// statementsOf returns what a batch that has run amounts to in the memory, or nil if it writes elsewhere.
func statementsOf(tx *engine.Tx, plan *engine.Plan) *sif.FactsDiff {
	if plan.Writes().URL != domain.Graph {
		return nil
	}
	return memoryTx(tx).Preview()
}

// Statements returns what a proposed batch amounted to in the memory, or nil if it writes elsewhere.
func Statements(s *review.Stored) (*sif.FactsDiff, error) {
	b, err := decodeBody(s)
	if err != nil {
		return nil, err
	}
	return b.Statements, nil
}

// advise tells a caller who may read the memory of the facts that its batch may repeat or contradict.
func (r *batchRun) advise(ctx context.Context, response *sif.Response, statements *sif.FactsDiff) {
	if statements != nil && r.Policy.For(r.who).SeesMemory(ctx) {
		response.Warnings = statements.Warnings
		response.Similar = statements.Similar
	}
}

// refuseCredential keeps a key or a password out of the memory, whose log is for ever.
func (r *batchRun) refuseCredential(plan *engine.Plan) error {
	if plan.Writes().URL != domain.Graph {
		return nil
	}
	text := r.intent
	if r.request.Import != nil { // whose intent lacks its rows
		text = intentOf(engine.Request{Batch: r.request.Batch})
	}
	if kind := credential.Find(string(text)); kind != "" {
		return sif.Errors{{Code: sif.Credential, Message: "the batch holds what looks like " + kind, Hint: credential.Hint}}
	}
	return nil
}

// withholdCredential leaves the text out of the record of a refused write, which may have been meant for the memory.
func (r *batchRun) withholdCredential(e *audit.Entry) {
	if r.Domain.Memory == nil || e.Status != string(sif.Refused) {
		return
	}
	if kind := credential.Find(string(r.intent)); kind != "" {
		e.Intent = nil
		e.Trace = nil
		e.Errors = sif.Errors{{Code: sif.Credential, Message: "the batch is not logged, since it holds what looks like " + kind}}
	}
}
