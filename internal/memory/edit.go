package memory

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/ontogate/ontogate/internal/base/fault"
	"github.com/ontogate/ontogate/internal/base/nearest"
	"github.com/ontogate/ontogate/internal/domain/access"
	"github.com/ontogate/ontogate/internal/memory/journal"
	"github.com/ontogate/ontogate/internal/rdf"
	"github.com/ontogate/ontogate/internal/rdf/store"
	"github.com/ontogate/ontogate/internal/rdf/syntax"
	"github.com/ontogate/ontogate/internal/state/review"
	"github.com/ontogate/ontogate/sif"
)

// Edit changes the statements of a pending proposal for a reviewer, and returns its next revision.
// If they would then be refused, the error is [sif.Findings] and the proposal stays as it was.
func (m *Memory) Edit(ctx context.Context, who access.Principal, id string, e sif.Edit) (sif.Proposal, error) {
	p := &proposalRun{Memory: m, vis: m.opts.Policy.For(who), audited: auditedRequest{Edit: &e, Facts: sif.Facts{Amend: nearest.Clip(id)}}}
	response, err := p.answer(ctx, p.edit(ctx, id, e))
	if err != nil {
		return sif.Proposal{}, err
	} else if response.Status == sif.Refused {
		return sif.Proposal{}, sif.Findings(response.Errors)
	}
	stored, err := m.opts.Proposals.Load(ctx, m.opts.DB, response.Proposal)
	if err != nil {
		return sif.Proposal{}, m.explain(err)
	}
	edited, _, err := m.Show(ctx, stored, p.vis)
	return edited, err
}

func (p *proposalRun) edit(ctx context.Context, id string, e sif.Edit) error {
	if err := p.vis.MayDecide(); err != nil {
		return err
	}
	stored, err := p.loadProposal(ctx, id)
	if err != nil {
		return err
	}
	if err := review.Decidable(p.vis, stored, p.vis.SeesMemory(ctx), sif.StatePending, e.Revision); err != nil {
		return err
	}
	if len(e.Delete)+len(e.Replace)+len(e.Rename)+len(e.Merge) == 0 {
		return fault.New(fault.Malformed, "Give delete, replace, rename or merge.", "the edit changes nothing")
	}
	s, err := p.current(ctx)
	if err != nil {
		return err
	}
	d := p.draft(s, false)
	b, err := p.revise(ctx, d, stored)
	if err != nil {
		return err
	}
	p.privileges = b.privileges
	before := setOf(d.change.Add)
	d.delete(e.Delete)
	d.replace(e.Replace)
	d.rename(e.Rename)
	if d.refusal() != nil {
		return d.refusal()
	}
	if err := d.merge(ctx, e.Merge); err != nil {
		return err
	}
	d.change.Remove = without(d.change.Remove, setOf(d.change.Add))
	if err := d.checkPreconditions(b.At, "Delete that statement in the edit, or reject the proposal."); err != nil {
		return err
	}
	d.creditEditor(p.vis.Caller, before)
	d.dropNoOps()
	if d.change.Empty() {
		return fault.New(fault.Conflict, "Reject it instead.", "the edit would leave nothing of the proposal %s", stored.ID)
	}
	ctx, cancel := p.withTimeLimit(ctx, len(d.change.Add)+len(d.change.Remove))
	defer cancel()
	return p.stage(ctx, d)
}

// creditEditor attributes to a reviewer the added statements that were not there before the edit, and notes whose statements have changed.
func (d *draft) creditEditor(editor sif.Caller, before map[store.Triple]bool) {
	if d.editors == nil {
		d.editors = journal.Editors{}
	}
	d.edited = map[store.ID]bool{}
	after := setOf(d.change.Add)
	for t := range after {
		if !before[t] {
			d.editors[t] = editor
			d.edited[t.S] = true
		}
	}
	for t := range before {
		if !after[t] {
			d.edited[t.S] = true
		}
	}
}

// term reads one term as Turtle writes it.
func (d *draft) term(path, text string) store.ID {
	triples, err := syntax.Parse("<urn:s> <urn:p> "+text+"\n.", syntax.Turtle, d.syntaxOptions())
	if err == nil && len(triples) == 1 {
		return d.terms.Intern(triples[0].O)
	}
	d.errors.add(sif.Syntax, func() sif.Finding {
		return sif.Finding{Path: path, Message: nearest.Clip(text) + " is not one term", Hint: `Write <an IRI>, prefix:name, "a text" or a number.`}
	})
	return store.Any
}

// find returns a statement that an edit names, which must be among some.
func (d *draft) find(path string, given sif.Triple, among map[store.Triple]bool) store.Triple {
	t := store.Triple{S: d.term(path, given.Subject), P: d.base.rdfType, O: d.term(path, given.Object)}
	if strings.TrimSpace(given.Predicate) != "a" {
		t.P = d.term(path, given.Predicate)
	}
	if t.S != store.Any && t.P != store.Any && t.O != store.Any && !among[t] {
		d.errors.add(sif.NotFound, func() sif.Finding {
			return sif.Finding{Path: path, Message: "the proposal has no statement " + d.formatTriple(t) + " to " + path, Hint: "Look at it again."}
		})
	}
	return t
}

func (d *draft) delete(statements []sif.Triple) {
	if len(statements) == 0 {
		return
	}
	staged := setOf(slices.Concat(d.change.Add, d.change.Remove))
	deleted := map[store.Triple]bool{}
	for _, given := range statements {
		deleted[d.find("delete", given, staged)] = true
	}
	d.change = store.Change{Add: without(d.change.Add, deleted), Remove: without(d.change.Remove, deleted)}
}

func (d *draft) replace(replacements []sif.Replacement) {
	if len(replacements) == 0 {
		return
	}
	added := setOf(d.change.Add)
	objects := map[store.Triple]store.ID{}
	for _, r := range replacements {
		objects[d.find("replace", r.Triple, added)] = d.term("replace", r.With)
	}
	for i, t := range d.change.Add {
		if object, replaced := objects[t]; replaced {
			d.change.Add[i].O = object
		}
	}
}

// rename gives resources other names all at once, so two can swap theirs.
func (d *draft) rename(names map[string]string) {
	to := map[store.ID]store.ID{}
	for _, old := range slices.Sorted(maps.Keys(names)) {
		from := d.terms.Intern(d.resource(old))
		name := d.resource(names[old])
		used := slices.ContainsFunc(d.change.Add, func(t store.Triple) bool { return t.S == from || t.O == from })
		if message, hint := d.nameMistake(names[old], name); message != "" {
			d.errors.add(sif.Syntax, func() sif.Finding { return sif.Finding{Path: "rename", Message: message, Hint: hint} })
		} else if !used {
			d.errors.add(sif.NotFound, func() sif.Finding {
				return sif.Finding{Path: "rename", Message: "the proposal adds nothing about " + nearest.Clip(old), Hint: "Look at it again."}
			})
		}
		to[from] = d.terms.Intern(name)
	}
	for i := range d.change.Add {
		for _, id := range []*store.ID{&d.change.Add[i].S, &d.change.Add[i].O} {
			if name, renamed := to[*id]; renamed {
				*id = name
			}
		}
	}
}

// opaqueSchemes are those of the IRIs without slashes that are not taken for a name with a mistyped prefix.
var opaqueSchemes = []string{"urn", "mailto", "tel", "tag", "did", "doi", "geo"}

// nameMistake says what is wrong with a new name for a resource, or nothing.
func (d *draft) nameMistake(text string, name rdf.Term) (message, hint string) {
	text = strings.TrimSpace(text)
	prefix, local, prefixed := strings.Cut(text, ":")
	_, known := d.vocab.Prefixes[prefix]
	switch {
	case strings.Trim(text, "<>") == "" || (prefixed && local == ""):
		return "the new name is empty", "Write prefix:name, or an IRI in angle brackets."
	case name.Kind != rdf.IRI || !rdf.ValidIRI(name.Value):
		return nearest.Clip(text) + " is not an IRI", ""
	case prefixed && !known && text[0] != '<' && !strings.HasPrefix(local, "/") && !slices.Contains(opaqueSchemes, prefix):
		return "there is no prefix " + nearest.Clip(prefix) + ":", nearest.Hint(prefix, slices.Sorted(maps.Keys(d.vocab.Prefixes))) + " Put a whole IRI in angle brackets."
	}
	return "", ""
}

// resource returns what a text names: an IRI, bare, in angle brackets or with a prefix, or a blank node.
func (m *Memory) resource(text string) rdf.Term {
	if label, blank := strings.CutPrefix(strings.TrimSpace(text), "_:"); blank {
		return rdf.NewBlank(label)
	}
	return rdf.NewIRI(rdf.Resolve(m.vocab.Base, m.vocab.Expand(text)))
}
