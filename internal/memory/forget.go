package memory

import (
	"cmp"
	"context"
	"slices"

	"github.com/ontogate/ontogate/internal/base/fault"
	"github.com/ontogate/ontogate/internal/base/nearest"
	"github.com/ontogate/ontogate/internal/rdf"
	"github.com/ontogate/ontogate/internal/rdf/store"
	"github.com/ontogate/ontogate/sif"
)

// forget adds to the draft the retraction of every assertion that some resources are part of. It reports whether that has
// answered the request, as it does for private notes. What only one waiting proposal has is taken out of that.
func (p *proposalRun) forget(ctx context.Context, d *draft, r *Request) (done bool, _ error) {
	v, err := p.ownView(ctx, d.base)
	if err != nil {
		return false, err
	}
	waiting, err := p.waitingOf(ctx, p.vis)
	if err != nil {
		return false, err
	}
	var private []string
	for _, name := range r.Forget {
		term := p.resource(name)
		if id, _ := v.find(term); v.private[id] {
			private = append(private, term.Value)
			continue
		}
		var statements []store.Triple
		if p.vis.SeesMemory(ctx) {
			statements = d.assertionsOf(d.terms.Intern(term))
		}
		mentions := func(t rdf.Triple) bool { return t.S == term || t.O == term }
		i := slices.IndexFunc(waiting, func(w *waitingProposal) bool {
			return w.statements && (w.id == r.Amend || r.Amend == "" && len(statements) == 0) && slices.ContainsFunc(w.add, func(t rdf.Triple) bool { return t.S == term })
		})
		if i >= 0 {
			r.Amend = waiting[i].id
			for _, t := range waiting[i].add {
				if mentions(t) {
					statements = append(statements, d.terms.Encode(t))
				}
			}
		}
		if len(statements) == 0 {
			return false, cmp.Or[error](p.vis.MayReadMemory(ctx), errNothingAsserted("forget", name))
		}
		d.change.Remove = append(d.change.Remove, statements...)
	}
	if private == nil {
		return false, nil
	} else if !d.change.Empty() || r.Merge != nil {
		return false, fault.New(fault.Malformed, "Forget them in a request of their own.", "private notes are forgotten at once, and all else is a proposal")
	}
	return true, p.forgetPrivate(ctx, private)
}

func errNothingAsserted(path, name string) error {
	return sif.Findings{{Code: sif.NotFound, Path: path, Message: "nothing is asserted of " + nearest.Clip(name), Hint: "Use the uri of a hit."}}
}

// assertionsOf returns those from and to a resource, and those of the blank nodes that only it leads to.
func (d *draft) assertionsOf(resource store.ID) []store.Triple {
	asserted := d.base.closure.Asserted()
	all := slices.Clone(asserted.Match(resource, store.Any, store.Any))
	for i := 0; i < len(all); i++ {
		if o := all[i].O; o != resource && d.terms.Kind(o) == rdf.Blank && asserted.Count(store.Any, store.Any, o) == 1 {
			all = append(all, asserted.Match(o, store.Any, store.Any)...)
		}
	}
	return distinct(append(all, asserted.Match(store.Any, store.Any, resource)...), d.base.asserts)
}
