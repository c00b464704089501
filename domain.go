package ontogate

import (
	"context"

	"github.com/ontogate/ontogate/internal/app"
	"github.com/ontogate/ontogate/internal/base/fault"
	"github.com/ontogate/ontogate/internal/domain/access"
	"github.com/ontogate/ontogate/internal/state/review"
	"github.com/ontogate/ontogate/sif"
)

// The errors of a [Domain] may match one of these, by [errors.Is].
var (
	ErrNotFound  error = fault.NotFound
	ErrForbidden error = fault.Forbidden
	// ErrConflict is for a proposal that is stale, decided already, or at another revision.
	ErrConflict error = fault.Conflict
)

// A Domain always stands for the newest valid version of a domain's files. It is safe for concurrent use.
//
// Its methods trust the program to say who the caller is. A caller without a role has the domain's defaultRole.
type Domain struct {
	w  *app.Workspace
	id string
}

// as returns the current version, which the caller must release, and who the caller is in it.
func (d *Domain) as(caller sif.Caller) (*app.Domain, access.Principal, error) {
	current, err := d.w.Acquire(d.id)
	if err != nil {
		return nil, access.Principal{}, err
	}
	return current, current.Local(caller, "go"), nil
}

// Submit runs a batch as one transaction. The response's status says how that went.
func (d *Domain) Submit(ctx context.Context, caller sif.Caller, batch sif.Batch) sif.Response {
	current, who, err := d.as(caller)
	if err != nil {
		return d.w.Explain(err)
	}
	defer current.Release()
	return current.Submit(ctx, who, app.Submission{Batch: batch})
}

// Proposals returns the proposals that a reviewer can see, newest first and without their
// diffs: those in a state, or all if that is empty.
func (d *Domain) Proposals(ctx context.Context, reviewer sif.Caller, state sif.State) (all []sif.Proposal, _ error) {
	current, who, err := d.as(reviewer)
	if err != nil {
		return nil, err
	}
	defer current.Release()
	filter := review.Filter{State: state, Limit: 1000}
	for {
		page, err := current.Inbox.List(ctx, who, filter)
		all = append(all, page.Proposals...)
		if err != nil || page.Next == 0 {
			return all, err
		}
		filter.After = page.Next
	}
}

// Proposal returns a proposal with its diff.
func (d *Domain) Proposal(ctx context.Context, reviewer sif.Caller, id string) (sif.Proposal, error) {
	current, who, err := d.as(reviewer)
	if err != nil {
		return sif.Proposal{}, err
	}
	defer current.Release()
	return current.Inbox.Get(ctx, who, id)
}

// Approve applies a proposal as the decision's caller. If it would no longer do what it
// shows, nothing is applied, and it is returned as stale together with an [ErrConflict].
func (d *Domain) Approve(ctx context.Context, id string, decision sif.Decision) (sif.Proposal, error) {
	current, who, err := d.as(decision.Caller)
	if err != nil {
		return sif.Proposal{}, err
	}
	defer current.Release()
	return current.Inbox.Approve(ctx, who, id, decision)
}

// Reject ends a proposal without applying it.
func (d *Domain) Reject(ctx context.Context, id string, decision sif.Decision) (sif.Proposal, error) {
	current, who, err := d.as(decision.Caller)
	if err != nil {
		return sif.Proposal{}, err
	}
	defer current.Release()
	return current.Inbox.Reject(ctx, who, id, decision)
}

// Withdraw ends a pending proposal that the decision's caller has made, without applying it.
func (d *Domain) Withdraw(ctx context.Context, id string, decision sif.Decision) (sif.Proposal, error) {
	current, who, err := d.as(decision.Caller)
	if err != nil {
		return sif.Proposal{}, err
	}
	defer current.Release()
	return current.Inbox.Withdraw(ctx, who, id, decision)
}

func (d *Domain) provision(step func(*app.Provisioner) error) error {
	current, who, err := d.as(sif.Caller{})
	if err != nil {
		return err
	}
	defer current.Release()
	p, err := current.Provisioner(who)
	if err != nil {
		return err
	}
	return step(p)
}

// Install brings the managed sources up to the ontology. If that would lose data, it changes nothing and says why.
func (d *Domain) Install(ctx context.Context) error {
	return d.provision(func(p *app.Provisioner) error {
		_, err := p.Install(ctx, false)
		return err
	})
}

// Seed loads the seed files into each source that has not had them.
func (d *Domain) Seed(ctx context.Context) error {
	return d.provision(func(p *app.Provisioner) error {
		_, err := p.Seed(ctx)
		return err
	})
}
