package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/ontogate/ontogate/internal/base/fault"
	"github.com/ontogate/ontogate/internal/base/limit"
	"github.com/ontogate/ontogate/internal/domain"
	"github.com/ontogate/ontogate/internal/domain/access"
	"github.com/ontogate/ontogate/internal/memory"
	"github.com/ontogate/ontogate/internal/records/gate"
	"github.com/ontogate/ontogate/internal/state/audit"
	"github.com/ontogate/ontogate/sif"
)

// An UndoRequest names writes by their audit records, or else as all that a user did since a time.
type UndoRequest struct {
	Records []int64
	By      string
	Since   time.Time
	// Except leaves some of the user's records out.
	Except []int64
	Reason string
}

// Undone is what an undo has proposed: one proposal for each source, and for each change of the memory.
type Undone struct {
	// Status is pending, unless there are errors.
	Status    sif.Status `json:"status"`
	Proposals []string   `json:"proposals"`
	Errors    sif.Errors `json:"errors,omitempty"`
	// Left says which of a user's writes are no part of it, and why.
	Left []string `json:"left,omitempty"`
}

// An undoRun gathers the writes of one [UndoRequest], oldest first.
type undoRun struct {
	*Domain
	vis    *access.Visibility
	writes []audit.Record
	// lost holds the writes whose images retention has erased.
	lost []int64
	Undone
}

// Undo proposes the inverse of writes. It is for a reviewer who can see all that they did.
func (d *Domain) Undo(ctx context.Context, who access.Principal, r UndoRequest) (Undone, error) {
	u := &undoRun{Domain: d, vis: d.policy.For(who), Undone: Undone{Status: sif.Pending, Proposals: []string{}}}
	if err := cmp.Or(u.vis.MayUndo(), r.check()); err != nil {
		return u.Undone, err
	}
	// A later write that is still on its way to the log would be missed.
	if err := cmp.Or(d.collect(ctx), d.Inbox.Expire(ctx)); err != nil {
		return u.Undone, err
	}
	gather := u.gatherNamed
	if r.By != "" {
		gather = u.gatherByUser
	}
	if err := gather(ctx, r); err != nil {
		return u.Undone, err
	}
	reused, err := u.reusedKeys(ctx)
	if err != nil {
		return u.Undone, err
	}
	if reused != nil {
		u.add(sif.Response{Status: sif.Refused, Errors: reused})
	} else {
		u.propose(ctx, r)
	}
	u.addHints(r)
	return u.Undone, nil
}

func (r UndoRequest) check() error {
	byUser := r.By != "" || !r.Since.IsZero() || len(r.Except) > 0
	switch {
	case byUser == (len(r.Records) > 0):
		return fault.New(fault.Malformed, "", "name either records of the audit log, or a user and a time")
	case byUser && (r.By == "" || r.Since.IsZero()):
		return fault.New(fault.Malformed, "", "to undo what a user did, name both the user and the time since when")
	}
	if tooLong := limit.Note("reason", r.Reason); tooLong != nil {
		return tooLong
	}
	return nil
}

func (u *undoRun) gatherNamed(ctx context.Context, r UndoRequest) error {
	for _, seq := range r.Records {
		write, err := u.writeAt(ctx, seq)
		if err == nil {
			err = u.undoable(ctx, u.vis, write)
		}
		if err != nil {
			return err
		}
		u.writes = append(u.writes, write)
	}
	slices.SortFunc(u.writes, func(a, b audit.Record) int { return cmp.Compare(a.Seq, b.Seq) })
	u.writes = slices.CompactFunc(u.writes, func(a, b audit.Record) bool { return a.Seq == b.Seq })
	return nil
}

// writeAt returns the record at a place or, if that only proposed a write, the one that applied it.
func (d *Domain) writeAt(ctx context.Context, seq int64) (audit.Record, error) {
	r, err := audit.At(ctx, d.Workspace.DB, d.ID, seq)
	if err != nil || r.Proposal == "" {
		return r, err
	}
	applied, err := d.writeOf(ctx, r.Proposal)
	if applied == nil {
		return r, err
	}
	return *applied, err
}

// writeOf returns the record in which a proposal was applied, or nil.
func (d *Domain) writeOf(ctx context.Context, proposal string) (*audit.Record, error) {
	records, err := audit.List(ctx, d.Workspace.DB, d.ID, audit.Filter{Proposal: proposal, Oldest: true, Limit: 1000})
	if i := slices.IndexFunc(records, isAppliedWrite); i >= 0 {
		return &records[i], err
	}
	return nil, err
}

func isAppliedWrite(r audit.Record) bool {
	return (r.Kind == audit.Write && r.Status == string(sif.OK)) || (r.Kind == audit.Decision && r.Status == string(sif.StateApproved))
}

// changesMemory reports whether an applied write is one that the memory's own log can revert.
func (d *Domain) changesMemory(r audit.Record) bool {
	isItsSource := func(s *domain.Source) bool { return s.Name == r.Source && s.URL == domain.Graph }
	return d.memory != nil && r.Proposal != "" && r.Payload != nil &&
		((r.Source == memory.Source && len(r.Changes) == 0) || slices.ContainsFunc(d.Sources, isItsSource))
}

// An UndoStanding says whether a write can be undone.
type UndoStanding struct {
	// Possible says that the principal may propose it. Undo is the proposal that has undone it or may yet, with its id and state alone.
	Possible bool
	Undo     *sif.Proposal
}

// UndoStanding is for the write of a record or, if seq is zero, of a proposal. It is the zero value for a write that the principal may not undo.
func (d *Domain) UndoStanding(ctx context.Context, who access.Principal, seq int64, proposal string) (s UndoStanding, err error) {
	write := new(audit.Record)
	if seq != 0 {
		*write, err = audit.At(ctx, d.Workspace.DB, d.ID, seq)
	} else {
		write, err = d.writeOf(ctx, proposal)
	}
	if write == nil || err != nil || !isAppliedWrite(*write) {
		return s, err
	}
	err = d.undoable(ctx, d.policy.For(who), *write)
	switch {
	case errors.Is(err, fault.Forbidden):
		return s, nil
	case errors.Is(err, fault.Conflict):
		s.Undo, err = d.gate.UndoOf(ctx, d.Workspace.DB, write.Seq)
		return s, err
	}
	return UndoStanding{Possible: err == nil}, err
}

// undoable returns an error unless the principal may propose to undo the write of a record, which must be whole.
func (d *Domain) undoable(ctx context.Context, vis *access.Visibility, r audit.Record) error {
	sees, err := d.seesWrite(ctx, vis, r)
	switch {
	case err != nil:
		return err
	case !sees:
		return fault.New(fault.Forbidden, "Undo it in a role that can.", "the role %s cannot see all of record %d", vis.Caller.Role, r.Seq)
	case isAppliedWrite(r) && r.Payload == nil:
		return fault.New(fault.Conflict, "", "retention has erased the images of record %d", r.Seq)
	case !isAppliedWrite(r) || (len(r.Changes) == 0 && !d.changesMemory(r)):
		return fault.New(fault.Conflict, "`ontogate audit list` shows the records of writes.", "record %d is no write that changed rows: its kind is %s, and its status %s", r.Seq, r.Kind, r.Status)
	}
	undo, err := d.gate.UndoOf(ctx, d.Workspace.DB, r.Seq)
	if undo != nil {
		return gate.AlreadyUndone(r.Seq, undo)
	}
	return cmp.Or(err, d.checkNotDropped(ctx, r))
}

// checkNotDropped refuses a write whose tables have been dropped since. Other rows may have its keys now.
func (d *Domain) checkNotDropped(ctx context.Context, r audit.Record) error {
	if d.changesMemory(r) || !slices.ContainsFunc(d.Sources, func(s *domain.Source) bool { return s.Name == r.Source && s.Managed }) {
		return nil
	}
	drop, err := d.lastDrop(ctx)
	if drop > r.Seq {
		return fault.New(fault.Conflict, "", "the tables of record %d have been dropped since, in record %d", r.Seq, drop)
	}
	return err
}

func (d *Domain) seesWrite(ctx context.Context, vis *access.Visibility, r audit.Record) (bool, error) {
	switch {
	case vis.MayUndo() != nil:
		return false, vis.MayUndo()
	case d.changesMemory(r):
		return vis.SeesMemory(ctx), nil
	case r.Payload == nil || len(r.Changes) == 0:
		return vis.SeesAllRecords(ctx) || vis.Owns(r.Caller), nil
	}
	return d.gate.SeesWrite(ctx, vis, r)
}

// gatherByUser takes the user's own writes, and those that were approved for the user.
func (u *undoRun) gatherByUser(ctx context.Context, r UndoRequest) error {
	f := audit.Filter{User: r.By, Since: r.Since, SkipKind: audit.Read, Oldest: true, Limit: 500}
	changes := 0
	for {
		records, err := audit.List(ctx, u.Workspace.DB, u.ID, f)
		if err != nil {
			return err
		} else if len(records) == 0 {
			break
		}
		for _, record := range records {
			f.After = record.Seq
			taken, err := u.consider(ctx, r, record)
			if err != nil {
				return err
			} else if !taken {
				continue
			}
			changes += len(record.Changes)
			if most := u.Workspace.Config.Limits.RowsHeld; changes > most {
				return limit.Exceeded("rowsHeld", "Undo the later writes first, by a later time.", "these writes have changed more than %d rows", most)
			}
		}
	}
	if len(u.writes) == 0 {
		return fault.New(fault.NotFound, strings.Join(u.Left, "; "), "%s has made no write since then that can be undone", r.By)
	}
	return nil
}

// consider adds a record to the writes if it is one of the user's that can be undone.
func (u *undoRun) consider(ctx context.Context, r UndoRequest, record audit.Record) (taken bool, _ error) {
	changedNothing := record.Payload != nil && !slices.ContainsFunc(record.Changes, altersRow) && !u.changesMemory(record)
	onlyDecided := record.Kind == audit.Decision && record.Proposer.User != r.By
	if !isAppliedWrite(record) || changedNothing || onlyDecided || slices.Contains(r.Except, record.Seq) {
		return false, nil
	}
	err := u.undoable(ctx, u.vis, record)
	switch {
	case errors.Is(err, fault.Forbidden):
		return false, fault.New(fault.Forbidden, "Undo it in a role that can.", "the role %s cannot see all that %s did", u.vis.Caller.Role, r.By)
	case errors.Is(err, fault.Conflict):
		u.Left = append(u.Left, u.Workspace.Explain(err).Errors[0].Message)
		if record.Payload == nil {
			u.lost = append(u.lost, record.Seq)
		}
	case err != nil:
		return false, err
	case len(record.Undoes) > 0:
		u.Left = append(u.Left, fmt.Sprintf("record %d is an undo itself", record.Seq))
	default:
		u.writes = append(u.writes, record)
		return true, nil
	}
	return false, nil
}

// altersRow is false for an update that set values to what they were.
func altersRow(c sif.Change) bool {
	return c.Op != sif.Update || c.Erased || !reflect.DeepEqual(c.Before, c.After)
}

// propose makes a proposal for each source, since no transaction spans two. The newest write's comes first.
func (u *undoRun) propose(ctx context.Context, r UndoRequest) {
	var proposed []string // sources
	for _, w := range slices.Backward(u.writes) {
		switch {
		case u.changesMemory(w):
			u.revertFacts(ctx, w, r.Reason)
		case !slices.Contains(proposed, w.Source):
			proposed = append(proposed, w.Source)
			writes := slices.DeleteFunc(slices.Clone(u.writes), func(other audit.Record) bool { return other.Source != w.Source })
			u.add(u.gate.ProposeUndo(ctx, u.vis.Principal, strings.TrimSpace(r.Reason), writes, u.lost))
		}
	}
}

func (u *undoRun) addHints(r UndoRequest) {
	for _, e := range u.Errors {
		switch {
		case e.Code != sif.Conflict || e.Hint != "" || e.Path == "":
		case r.By != "":
			e.Hint = "Undo the later write first, or leave this record out by `except`."
		default:
			e.Hint = "Undo the later write first, or both together."
		}
	}
}

func (u *undoRun) add(response sif.Response) {
	if response.Status == sif.Pending {
		u.Proposals = append(u.Proposals, response.Proposal)
		return
	}
	u.Status = response.Status
	for _, e := range response.Errors {
		e.Index = nil // an undo has no operations
		u.Errors = append(u.Errors, e)
	}
}

func (u *undoRun) revertFacts(ctx context.Context, w audit.Record, reason string) {
	facts, err := u.memory.Revert(ctx, u.vis.Principal, w.Proposal, reason)
	response := sif.Response{Status: facts.Status, Proposal: facts.Proposal}
	switch {
	case err != nil:
		response = u.Workspace.Explain(err)
	case facts.Status == sif.Unchanged:
		u.Left = append(u.Left, fmt.Sprintf("nothing of record %d is left in the memory", w.Seq))
		return
	}
	for _, f := range facts.Errors {
		response.Errors = append(response.Errors, &sif.Error{Code: f.Code, Path: fmt.Sprint("record ", w.Seq), Message: f.Message, Hint: f.Hint})
	}
	u.add(response)
}

// Revert proposes the inverse of an approved proposal, of records or of the memory.
func (d *Domain) Revert(ctx context.Context, who access.Principal, id, reason string) (sif.FactsResponse, error) {
	d.catchUp(ctx)
	id = strings.ToLower(strings.TrimSpace(id))
	write, err := d.writeOf(ctx, id)
	switch {
	case err != nil:
		return sif.FactsResponse{}, err
	case d.memory != nil && (write == nil || write.Payload == nil || d.changesMemory(*write)):
		return d.memory.Revert(ctx, who, id, reason)
	}
	p, err := d.Inbox.Head(ctx, who, id)
	if err != nil {
		return sif.FactsResponse{}, err
	} else if write == nil {
		return sif.FactsResponse{}, fault.New(fault.Conflict, "Only an approved proposal can be reverted.", "the proposal %s is %s", p.ID, p.State)
	}
	undone, err := d.Undo(ctx, who, UndoRequest{Records: []int64{write.Seq}, Reason: reason})
	response := sif.FactsResponse{Status: undone.Status, Proposal: strings.Join(undone.Proposals, "")}
	for _, e := range undone.Errors {
		response.Errors = append(response.Errors, sif.Finding{Code: e.Code, Message: e.Message, Hint: e.Hint})
	}
	return response, err
}
