package gate

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/ontogate/ontogate/internal/base/fault"
	"github.com/ontogate/ontogate/internal/base/nearest"
	"github.com/ontogate/ontogate/internal/domain"
	"github.com/ontogate/ontogate/internal/domain/access"
	"github.com/ontogate/ontogate/internal/records/engine"
	"github.com/ontogate/ontogate/internal/state"
	"github.com/ontogate/ontogate/internal/state/audit"
	"github.com/ontogate/ontogate/internal/state/review"
	"github.com/ontogate/ontogate/sif"
)

// An undoBody is what the proposal of an undo keeps. The changes that it takes back stay in the
// audit log alone, so that what retention or an erasure removes there cannot come back.
type undoBody struct {
	// Records holds the places of the writes in the log, oldest first.
	Records      []int64      `json:"records"`
	Irreversible irreversible `json:"irreversible,omitzero"`
	// Large says that a write has more changes than an operation may make, as an import has. It gets the time of one.
	Large bool `json:"large,omitempty"`
}

// SeesWrite reports whether nothing is hidden from the principal of a write, or of its inverse.
func (g *Gate) SeesWrite(ctx context.Context, vis *access.Visibility, write audit.Record) (bool, error) {
	both := &proposalBody{Changes: keptChanges(write), SideEffects: write.SideEffects}
	for _, c := range keptChanges(write) {
		both.Changes = append(both.Changes, engine.Invert(c))
	}
	detail, err := g.showChanges(ctx, vis, both, new(sif.Proposal))
	if err != nil {
		return false, g.explain(err)
	}
	return detail >= access.WholeDiff, nil
}

// keptChanges returns the changes of a write that no erasure has touched.
func keptChanges(write audit.Record) []sif.Change {
	return slices.DeleteFunc(slices.Clone(write.Changes), func(c sif.Change) bool { return c.Erased })
}

// ProposeUndo stores a proposal that takes some writes to one source back, given oldest first. The caller has
// asked [Gate.SeesWrite] about each. Lost holds the places of further writes, whose images retention has erased.
func (g *Gate) ProposeUndo(ctx context.Context, who access.Principal, reason string, writes []audit.Record, lost []int64) sif.Response {
	r := &batchRun{Gate: g, who: who, undo: &undoBody{Irreversible: g.irreversibleOf(writes, lost)}}
	for _, w := range writes {
		r.undo.Records = append(r.undo.Records, w.Seq)
		r.undo.Large = r.undo.Large || len(w.Changes) > g.Limits.RowsWritten
	}
	r.request = engine.Request{Caller: who.Caller, Batch: sif.Batch{Reason: strings.TrimSuffix(r.undo.title()+": "+reason, ": "), Operations: []sif.Op{}}}
	r.intent, _ = json.Marshal(r.request.Batch) // it holds only text
	response, err := r.rehearseUndo(ctx, writes)
	return r.logged(ctx, response, r.discreet(ctx, err))
}

func (u *undoBody) records() []int64 {
	if u == nil {
		return nil
	}
	return u.Records
}

func (u *undoBody) title() string {
	if len(u.Records) > 1 {
		return fmt.Sprintf("Undo of %d writes, from record %d to %d", len(u.Records), u.Records[0], u.Records[len(u.Records)-1])
	}
	return fmt.Sprint("Undo of record ", u.Records[0])
}

func (r *batchRun) rehearseUndo(ctx context.Context, writes []audit.Record) (sif.Response, error) {
	ctx, cancel := context.WithTimeout(ctx, r.timeLimit())
	defer cancel()
	inherited, err := r.inheritedRules(ctx, writes)
	if err != nil {
		return sif.Response{}, err
	}
	plan, err := r.planUndo(r.who.Caller, writes)
	if err != nil {
		return sif.Response{}, err
	}
	var done *rehearsal
	err = r.Engine.Transact(ctx, plan, &r.trace, func(tx *engine.Tx) error {
		outcome, err := tx.Run()
		if err == nil {
			done = rehearsalOf(tx, plan, outcome)
		}
		return err
	})
	if err != nil {
		return sif.Response{}, err
	}
	if len(done.Changes) == 0 {
		return sif.Response{}, fault.New(fault.Conflict, "", "nothing of this can be taken back: it changed no value, or its images have been erased")
	}
	detail, err := r.showChanges(ctx, r.Policy.For(r.who), &proposalBody{Changes: done.Changes, SideEffects: done.SideEffects}, new(sif.Proposal))
	if err != nil {
		return sif.Response{}, err
	}
	if detail < access.WholeDiff {
		return sif.Response{}, fault.New(fault.Forbidden, "Undo it in a role that can.", "the role %s cannot see all that this undo would do", r.who.Role)
	}
	done.Rules = slices.Concat(inherited, done.Rules)
	return r.propose(ctx, done)
}

// discreet keeps the text of refusals from a reviewer who does not see all records. They were worded with the author's rights.
func (r *batchRun) discreet(ctx context.Context, err error) error {
	refused, ok := errors.AsType[sif.Errors](err)
	if one, single := errors.AsType[*sif.Error](err); !ok && single && one.Code != sif.LimitExceeded {
		refused = sif.Errors{one}
	}
	if refused == nil || r.Policy.For(r.who).SeesAllRecords(ctx) {
		return err
	}
	var told sif.Errors
	for _, e := range refused {
		if len(told) == 0 || told[len(told)-1].Path != e.Path {
			told = append(told, &sif.Error{
				Code: sif.Conflict, Path: e.Path, Message: "the rows have changed since, or a rule of the domain forbids the earlier values",
				Hint: "A reviewer who sees every row is told which.",
			})
		}
	}
	return told
}

// inheritedRules returns the rule that every undo is reviewed, and who may decide by the rules that the writes were approved under.
func (g *Gate) inheritedRules(ctx context.Context, writes []audit.Record) ([]access.ApprovalRule, error) {
	rules := []access.ApprovalRule{{Undo: true}}
	for _, w := range writes {
		if w.Kind != audit.Decision {
			continue
		}
		original, err := g.Proposals.Load(ctx, g.DB, w.Proposal)
		if review.Missing(err) { // lost in a restore, so it may have asked for anything
			original = &review.Stored{ApprovalRules: []access.ApprovalRule{{FourEyes: true}}}
		} else if err != nil {
			return nil, stateStoreFailure(err)
		}
		for _, rule := range original.ApprovalRules {
			asksTheSame := func(other access.ApprovalRule) bool {
				return slices.Equal(other.By, rule.By) && other.FourEyes == rule.FourEyes
			}
			if !slices.ContainsFunc(rules, asksTheSame) {
				rules = append(rules, access.ApprovalRule{Undo: true, By: rule.By, FourEyes: rule.FourEyes})
			}
		}
	}
	if len(rules) > 1 {
		return rules[1:], nil
	}
	return rules, nil
}

// planProposal plans what a proposal holds, under the domain of now.
func (g *Gate) planProposal(ctx context.Context, b *proposalBody) (*engine.Plan, error) {
	if b.Undo == nil {
		return g.Engine.Plan(ctx, b.Request)
	}
	var writes []audit.Record
	for _, seq := range b.Undo.Records {
		write, err := audit.At(ctx, g.DB, g.Domain.ID, seq)
		if err != nil {
			return nil, stateStoreFailure(err)
		}
		if write.Payload == nil {
			return nil, &sif.Error{Code: sif.Conflict, Message: fmt.Sprintf("retention has erased the images of record %d", seq)}
		}
		writes = append(writes, write)
	}
	return g.planUndo(b.Request.Caller, writes)
}

func (g *Gate) planUndo(caller sif.Caller, writes []audit.Record) (*engine.Plan, error) {
	s := g.sourceNamed(writes[0].Source)
	if s == nil {
		return nil, &sif.Error{Code: sif.Conflict, Message: "the domain no longer has the source " + nearest.Clip(writes[0].Source)}
	}
	recorded := make([]engine.RecordedWrite, len(writes))
	for i, w := range writes {
		recorded[i] = engine.RecordedWrite{Seq: w.Seq, Changes: keptChanges(w)}
	}
	return g.Engine.PlanUndo(caller, s, recorded)
}

func (g *Gate) sourceNamed(name string) *domain.Source {
	for _, s := range g.Domain.Sources {
		if s.Name == name {
			return s
		}
	}
	return nil
}

// UndoOf returns the proposal that has undone a write or may yet do so, without its body, or nil.
func (g *Gate) UndoOf(ctx context.Context, q state.Querier, seq int64) (*sif.Proposal, error) {
	var p sif.Proposal
	found, err := q.Get(ctx, `SELECT p.id, p.state FROM ontogate_undos u JOIN ontogate_proposals p ON p.id = u.proposal
		WHERE u.domain = $1 AND u.seq = $2 AND p.state IN ('pending', 'approved', 'unknown')`, state.Args(g.Domain.ID, seq), &p.ID, (*string)(&p.State))
	if !found || err != nil {
		return nil, err
	}
	return &p, nil
}

// AlreadyUndone returns the refusal to undo a write that has an undo.
func AlreadyUndone(seq int64, by *sif.Proposal) error {
	if by.State == sif.StateApproved {
		return fault.New(fault.Conflict, "", "record %d has been undone already, by the proposal %s", seq, by.ID)
	}
	return fault.New(fault.Conflict, "Decide that one.", "the proposal %s to undo record %d is %s", by.ID, seq, by.State)
}

// reserveUndone gives each write to a new proposal, unless another has it. Since a proposal is applied at most once, so is a write undone.
func (r *batchRun) reserveUndone(ctx context.Context, tx *state.Tx, proposal string) error {
	for _, seq := range r.undo.records() {
		other, err := r.UndoOf(ctx, tx, seq)
		if err != nil {
			return err
		} else if other != nil {
			return AlreadyUndone(seq, other)
		}
		_, err = tx.Exec(ctx, `INSERT INTO ontogate_undos (domain, seq, proposal) VALUES ($1, $2, $3)
			ON CONFLICT (domain, seq) DO UPDATE SET proposal = excluded.proposal`, r.Domain.ID, seq, proposal)
		if err != nil {
			return err
		}
	}
	return nil
}
