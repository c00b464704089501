package memory

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/ontogate/ontogate/internal/base/fault"
	"github.com/ontogate/ontogate/internal/base/limit"
	"github.com/ontogate/ontogate/internal/domain/access"
	"github.com/ontogate/ontogate/internal/rdf/store"
	"github.com/ontogate/ontogate/internal/rdf/syntax"
	"github.com/ontogate/ontogate/internal/state/audit"
	"github.com/ontogate/ontogate/internal/state/review"
	"github.com/ontogate/ontogate/sif"
)

// A Text is RDF as it arrives.
type Text struct {
	io.Reader
	// Name is what errors call it. Format is Turtle if it is empty.
	Name   string
	Format syntax.Format
}

// A Request proposes facts.
type Request struct {
	// Add and Retract are left out if they have no Reader.
	Add, Retract  Text
	Forget        []string
	Merge         *sif.Merge
	Reason, Amend string
	// Lint gives the answer that the request would get, with OK in place of Pending, and stages nothing.
	Lint bool
	// Restore lets the statements bring back rows in any state, as an export has them. It takes an administrator.
	Restore bool
}

// Turtle returns the request for facts that arrive as JSON.
func Turtle(f sif.Facts) Request {
	r := Request{Forget: f.Forget, Merge: f.Merge, Reason: f.Reason, Amend: strings.TrimSpace(f.Amend)}
	if f.TTL != "" {
		r.Add = Text{Reader: strings.NewReader(f.TTL), Name: "ttl"}
	}
	if f.Retract != "" {
		r.Retract = Text{Reader: strings.NewReader(f.Retract), Name: "retract"}
	}
	return r
}

// Propose checks facts and stages them for review. A refusal is an answer, not an error.
func (m *Memory) Propose(ctx context.Context, who access.Principal, r Request) (sif.FactsResponse, error) {
	p := &proposalRun{Memory: m, vis: m.opts.Policy.For(who), lint: r.Lint}
	p.audited = auditedRequest{Lint: r.Lint, Restore: r.Restore, Facts: sif.Facts{Forget: r.Forget, Merge: r.Merge, Reason: r.Reason, Amend: r.Amend}}
	return p.answer(ctx, p.propose(ctx, r))
}

// A proposalRun is the state of one request that proposes, amends, edits or reverts.
type proposalRun struct {
	*Memory
	vis     *access.Visibility
	lint    bool
	audited auditedRequest
	// revised is the pending proposal that it changes, as it was read, or nil.
	revised    *review.Stored
	privileges privileges
	// shared is [body.Shares].
	shared string
	// after is that of the proposal that it changes.
	after []string

	response sif.FactsResponse
	logged   bool
}

// answer turns the outcome into a response, and logs the request unless that was done with its write.
func (p *proposalRun) answer(ctx context.Context, err error) (sif.FactsResponse, error) {
	if exceeded, ok := errors.AsType[*sif.Error](err); ok {
		err = sif.Findings{{Code: exceeded.Code, Message: exceeded.Message, Hint: exceeded.Hint}}
	}
	if findings, ok := asFindings(err); ok {
		p.response = sif.FactsResponse{Status: sif.Refused, Errors: findings}
		err = nil
	}
	err = p.explain(err)
	if p.logged && err == nil {
		return p.response, nil
	}
	kind := audit.Write
	if p.lint {
		kind = audit.Read
	}
	entry := p.entry(kind, p.response.Status, p.vis.Principal, p.audited)
	for _, f := range p.response.Errors {
		entry.Errors = append(entry.Errors, &sif.Error{Code: f.Code, Path: f.Path, Message: f.Message})
	}
	if kind := fault.KindOf(err); kind == fault.Unavailable || (err != nil && kind == "") {
		entry.Status = string(sif.Failed)
	} else if err != nil {
		entry.Status = string(sif.Refused)
		entry.Errors = sif.Errors{{Code: sif.Code(kind), Message: err.Error()}}
	}
	if p.audited.Private != "" || p.audited.loggable().Withheld != "" {
		for _, e := range entry.Errors {
			e.Message = "" // it may quote the request
		}
	}
	if err = cmp.Or(err, p.explain(p.opts.Reads.Add(ctx, entry))); err != nil {
		return sif.FactsResponse{}, err
	}
	return p.response, nil
}

func (p *proposalRun) propose(ctx context.Context, r Request) error {
	if err := cmp.Or(p.vis.MayProposeFacts(ctx), refuseCredential("the reason", r.Reason)); err != nil {
		return err
	}
	if r.Restore {
		if err := p.vis.MayAdminister("restore rows of the memory"); err != nil {
			return err
		}
		if r.Amend != "" {
			return fault.New(fault.Malformed, "Restore all the statements in one request.", "a restore cannot amend a proposal")
		}
		p.privileges.Restore = true
	}
	if r.Add.Reader == nil && r.Retract.Reader == nil && len(r.Forget) == 0 && r.Merge == nil {
		return fault.New(fault.Malformed, "Give ttl, retract, forget or merge.", "there are no facts in the request")
	}
	s, err := p.current(ctx)
	if err != nil {
		return err
	}
	d := p.draft(s, false)
	if d.change.Add, err = p.parseUpload(d, r.Add, &p.audited.TTL); err != nil {
		return err
	}
	if d.change.Remove, err = p.parseUpload(d, r.Retract, &p.audited.Retract); err != nil {
		return err
	}
	if err := d.refusal(); err != nil {
		return err
	}
	if len(r.Forget) > 0 {
		if done, err := p.forget(ctx, d, &r); done || err != nil {
			return err
		}
	}
	if r.Merge != nil {
		if err := p.vis.MayReadMemory(ctx); err != nil {
			return err
		} else if err := d.mergeAsserted(ctx, *r.Merge); err != nil {
			return err
		}
	}
	var staged store.Change
	if r.Amend != "" {
		if staged, err = p.amended(ctx, d, r.Amend); err != nil {
			return err
		}
	}
	d.reconcile(staged)
	ctx, cancel := p.withTimeLimit(ctx, len(d.change.Add)+len(d.change.Remove))
	defer cancel()
	d.dropNoOps()
	if p.revised != nil && d.refusal() == nil && slices.Equal(d.change.Add, staged.Add) && slices.Equal(d.change.Remove, staged.Remove) {
		p.response = sif.FactsResponse{Status: sif.Unchanged, Proposal: p.revised.ID, Warnings: d.warnings.all()}
		return nil
	}
	return p.stage(ctx, d)
}

// maxAuditedBytes is the longest text that the audit log keeps.
const maxAuditedBytes = 64 << 10

// A recordingReader counts the bytes that are read through it, and keeps the first of them for the audit log.
type recordingReader struct {
	io.Reader
	size  int
	start []byte
	err   error
}

func (in *recordingReader) Read(p []byte) (int, error) {
	n, err := in.Reader.Read(p)
	in.size += n
	if in.size <= maxAuditedBytes {
		in.start = append(in.start, p[:n]...)
	}
	if err != nil && !errors.Is(err, io.EOF) {
		in.err = err
	}
	return n, err
}

func (p *proposalRun) parseUpload(d *draft, text Text, into *string) ([]store.Triple, error) {
	if text.Reader == nil {
		return nil, nil
	}
	maximum := p.opts.Limits.UploadBytes
	hash := sha256.New()
	in := &recordingReader{Reader: io.TeeReader(io.LimitReader(text, int64(maximum)+1), hash)}
	triples, err := d.parse(text.Name, in, cmp.Or(text.Format, syntax.Turtle))
	if in.size <= maxAuditedBytes {
		*into = string(in.start)
	} else {
		p.audited.Upload = strings.TrimSpace(fmt.Sprintf("%s %s: %d bytes read, sha256 %x", p.audited.Upload, text.Name, in.size, hash.Sum(nil)))
	}
	err = cmp.Or(in.err, err)
	switch {
	case in.size > maximum:
		e := limit.Exceeded("uploadBytes", "Split it.", "%s has more than %d bytes", text.Name, maximum)
		return nil, fault.New(fault.TooLarge, e.Hint, "%s", e.Message)
	case err != nil && fault.KindOf(err) == "":
		return nil, fault.New(fault.Malformed, "", "%s cannot be read: %v", text.Name, err)
	}
	return triples, err
}

// loadProposal returns a proposal in the state that it has now, whoever asks.
func (m *Memory) loadProposal(ctx context.Context, id string) (*review.Stored, error) {
	if _, err := m.opts.Proposals.Expire(ctx); err != nil {
		return nil, err
	}
	return m.opts.Proposals.Load(ctx, m.opts.DB, id)
}

// amended returns the statements of the proposal that a request extends.
func (p *proposalRun) amended(ctx context.Context, d *draft, id string) (staged store.Change, err error) {
	s, err := p.loadProposal(ctx, id)
	switch {
	case review.Missing(err) || (err == nil && !p.vis.Owns(s.Caller)):
		return staged, fault.New(fault.NotFound, "Only its proposer can amend a proposal.", "the caller has no proposal %.40s", id)
	case err != nil:
		return staged, err
	}
	amendment := d.change
	b, err := p.revise(ctx, d, s)
	if err != nil {
		return staged, err
	}
	staged = d.change
	// An amendment may take back a retraction that no longer holds, or retract a value that has turned up.
	d.change = overlay(staged, store.Change{Add: amendment.Add, Remove: distinct(amendment.Remove, d.base.asserts)})
	err = d.checkPreconditions(b.At, "Look at the memory again, and make a new proposal.")
	d.change = amendment
	return staged, err
}

// revise makes the request one about a pending proposal, and loads that into the draft.
func (p *proposalRun) revise(ctx context.Context, d *draft, s *review.Stored) (*body, error) {
	if s.Kind != Kind {
		return nil, fault.New(fault.Conflict, "Reject it, and propose the intents anew.", "the proposal %s holds intents, not statements", s.ID)
	}
	b, err := bodyOf(s)
	if err != nil {
		return nil, err
	}
	if err := s.Expect(sif.StatePending, 0); err != nil {
		return nil, err
	}
	p.revised = s
	p.shared = b.Shares
	p.after = b.After
	return b, d.load(ctx, s.ID, b)
}

// reconcile puts the change on top of the one that a proposal holds, and warns of the retractions that do nothing.
func (d *draft) reconcile(staged store.Change) {
	var ineffective []store.Triple
	if len(d.change.Remove) > 0 {
		added := setOf(d.change.Add)
		proposed := setOf(staged.Add)
		for _, t := range d.change.Remove {
			if added[t] {
				d.warnings.add(sif.AddedAndRetracted, func() sif.Finding {
					return d.findingAt(t, "", "%s is both added and retracted, so it holds", d.formatTriple(t))
				})
			} else if !proposed[t] && !d.base.asserts(t) {
				ineffective = append(ineffective, t)
			}
		}
		d.change.Remove = without(d.change.Remove, added)
	}
	for _, t := range ineffective {
		hint := "Describe the resource, and copy the statement from there."
		if d.base.ontology.Has(t) {
			hint = "It is part of the ontology."
		} else if d.base.graph().Has(t) {
			hint = "It is inferred: describe the resource with why, and retract what it follows from."
		}
		d.warnings.add(sif.NotAsserted, func() sif.Finding {
			return d.findingAt(t, hint, "%s is not asserted, so it is not retracted", d.formatTriple(t))
		})
	}
	// What is asserted can always be retracted, though the ontology may have lost its terms.
	d.lint(slices.DeleteFunc(slices.Clone(ineffective), d.base.graph().Has))
	d.change = overlay(staged, d.change)
	d.noteEmptyReplacements(ineffective)
}

// overlay returns one change with an amendment on top.
func overlay(staged, amendment store.Change) store.Change {
	if staged.Empty() {
		return amendment
	}
	return store.Change{
		Add:    slices.Concat(without(staged.Add, setOf(amendment.Remove)), amendment.Add),
		Remove: slices.Concat(without(staged.Remove, setOf(amendment.Add)), amendment.Remove),
	}
}
