package memory

import (
	"cmp"
	"context"
	"slices"
	"strconv"

	"github.com/ontogate/ontogate/internal/domain/access"
	"github.com/ontogate/ontogate/internal/rdf"
	"github.com/ontogate/ontogate/internal/rdf/sparql"
	"github.com/ontogate/ontogate/internal/rdf/store"
	"github.com/ontogate/ontogate/sif"
)

// Update proposes what a request of SPARQL Update would change. Its WHERE is evaluated once, now, on the graph with its inferences.
func (m *Memory) Update(ctx context.Context, who access.Principal, text, reason string) (sif.FactsResponse, error) {
	p := &proposalRun{Memory: m, vis: m.opts.Policy.For(who), audited: auditedRequest{SPARQL: text[:min(len(text), maxAuditedBytes)], Facts: sif.Facts{Reason: reason}}}
	return p.answer(ctx, p.update(ctx, text))
}

func (p *proposalRun) update(ctx context.Context, text string) error {
	if err := cmp.Or(p.vis.MayProposeFacts(ctx), refuseCredential("the reason", p.audited.Reason)); err != nil {
		return err
	}
	u, err := sparql.ParseUpdate(text, p.parseOptions())
	if err != nil {
		return syntaxFault(err)
	}
	if u.Reads() {
		if err := p.vis.MayReadMemory(ctx); err != nil {
			return err
		}
	}
	s, err := p.current(ctx)
	if err != nil {
		return err
	}
	d := p.draft(s, false)
	prefix := d.syntaxOptions().BlankPrefix
	blanks := 0
	var changes []store.Change
	data := sparql.Dataset{Default: s.graph().Scratch(d.terms), Named: sparql.GraphMap{provenanceGraph: provenance{s}}}
	err = p.evaluate(ctx, func(ctx context.Context, _ *error) (err error) {
		changes, err = u.Changes(ctx, data, p.queryOptions(), func() rdf.Term {
			blanks++
			return rdf.NewBlank(prefix + strconv.Itoa(blanks))
		})
		return err
	})
	if err != nil {
		return err
	}
	d.change = mergeChanges(changes)
	slices.SortFunc(d.change.Remove, func(a, b store.Triple) int {
		return cmp.Or(cmp.Compare(a.S, b.S), cmp.Compare(a.P, b.P), cmp.Compare(a.O, b.O))
	})
	d.reconcile(store.Change{})
	ctx, cancel := p.withTimeLimit(ctx, len(d.change.Add)+len(d.change.Remove))
	defer cancel()
	d.dropNoOps()
	return p.stage(ctx, d)
}
