package engine

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/ontogate/ontogate/internal/base/limit"
	"github.com/ontogate/ontogate/internal/base/nearest"
	"github.com/ontogate/ontogate/internal/domain"
	"github.com/ontogate/ontogate/internal/domain/access"
	"github.com/ontogate/ontogate/ontology"
	"github.com/ontogate/ontogate/sif"
)

// maxErrors bounds the answer to a batch that is wrong throughout.
const maxErrors = 100

// A Request is a batch and whose it is. It is stored in proposals and in the outbox.
type Request struct {
	Batch  sif.Batch  `json:"batch"`
	Caller sif.Caller `json:"caller"`
	Rights Rights     `json:"rights,omitempty"`
	// Action names the action whose operations the batch is, and Values holds what each
	// of its ${…} came to when the action fired. Both are empty for a caller's own batch.
	Action string  `json:"action,omitempty"`
	Values sif.Row `json:"values,omitzero"`
	// Import is set if the batch is one create, of the rows of a file.
	Import *Import `json:"import,omitempty"`
}

// A Plan is a batch that is valid for its caller, and confined to the caller's rows.
type Plan struct {
	view   *view
	ops    []operation
	writes *store // nil if it only reads
	reads  []*store
	dryRun bool
	// reviewed says that it runs for a proposal, whether or not a rule asks for one any more.
	reviewed bool
	// created holds the rows of the creates that have run; the plans of one seed share it.
	created map[*write]*record
	// imported says that it is held to the limits of an import.
	imported bool
	progress func(rows int)
	// failedInsert is the number of changes that an earlier attempt had made when its store refused several rows together, or nil.
	failedInsert *int
}

// An operation is one planned intent.
type operation interface {
	bind(*binder)
	run(*Tx) (sif.Result, error)
}

// MarkReviewed makes the plan read all that a reviewer is shown, so that it can be compared with a proposal.
func (p *Plan) MarkReviewed() { p.reviewed = true }

// Writes returns the source that the plan writes to, or nil.
func (p *Plan) Writes() *domain.Source {
	if p.writes == nil {
		return nil
	}
	return p.writes.config
}

// Plan resolves a request, asks the authorizers about it, and confines it to the caller's rows. It touches no store.
// Mistakes in the batch are [sif.Errors]; a caller who is turned away gets a *[fault.Error].
func (e *Engine) Plan(ctx context.Context, r Request) (*Plan, error) {
	if r.Rights == AuthorRights {
		p := e.authorView(r.Caller, e.now()).planner()
		p.expand = frozen(r.Values)
		return p.authorBatch(r.Batch)
	}
	vis := e.policy.For(access.Principal{Caller: r.Caller})
	v, err := e.callerView(vis)
	if err != nil {
		return nil, err
	}
	p := v.planner()
	p.recordsUses = vis.HasAuthorizer()
	p.imported = r.Import != nil
	plan, err := p.batch(r.Batch)
	if err != nil {
		return nil, err
	}
	restrictions, err := vis.Authorize(ctx, p.uses)
	if err != nil {
		return nil, err
	}
	if err := v.restrict(restrictions); err != nil {
		return nil, err
	}
	if err := p.bind(plan.ops...); err != nil {
		return nil, err
	}
	return plan, nil
}

// authorBatch plans the domain's own intents, about which no authorizer is asked.
func (p *planner) authorBatch(b sif.Batch) (*Plan, error) {
	plan, err := p.batch(b)
	if err != nil {
		return nil, err
	}
	if err := p.bind(plan.ops...); err != nil {
		return nil, err
	}
	return plan, nil
}

// A planner turns intents into operations, and collects all that is wrong with them.
type planner struct {
	*view
	limits *limit.Set
	// expand evaluates the ${…} in a value. It is nil for an agent's batch, whose text is only text.
	expand expander
	// exact says that its conditions grant access, and so ignore the collations of an adopted database.
	exact bool
	// claimed says that the condition which is being planned has a value from a claim. That makes it exact.
	claimed bool
	// imported says that the rows of a create come from a file.
	imported bool

	index   *int // of the operation that is being planned
	errs    sif.Errors
	refs    map[string]*write // the creates that have a name
	creates []*write
	finds   []*earlier // those that have a name
	// writes counts those so far, and blocks those of earlier finds that this operation uses.
	writes, blocks int
	// deriving holds the derived values that paths are being followed into.
	deriving   []*ontology.Definition
	stores     []*store // that are read
	firstWrite *write
	// uses is what the authorizers are asked about. It is collected only if recordsUses is set.
	uses        []sif.Use
	recordsUses bool
}

func (v *view) planner() *planner { return &planner{view: v, limits: &v.engine.opts.Limits} }

func (p *planner) fail(code sif.Code, path, hint, format string, args ...any) {
	p.report(path, &sif.Error{Code: code, Message: fmt.Sprintf(format, args...), Hint: hint})
}

func (p *planner) report(path string, e *sif.Error) {
	e.Index = p.index
	e.Path = path
	if len(p.errs) >= maxErrors { // it is not shown, but planning tells by the count whether a part has failed
		e = p.errs[maxErrors-1]
	}
	p.errs = append(p.errs, e)
}

func (p *planner) shownErrors() sif.Errors { return p.errs[:min(len(p.errs), maxErrors)] }

// at extends the path of an error by a name.
func at(path, name string) string {
	if path == "" {
		return nearest.Clip(name)
	}
	return path + "." + nearest.Clip(name)
}

// batch returns a plan whose tables are yet to be bound.
func (p *planner) batch(b sif.Batch) (*Plan, error) {
	plan := &Plan{view: p.view, dryRun: b.DryRun, imported: p.imported}
	switch n := len(b.Operations); {
	case n == 0:
		p.fail(sif.Malformed, "operations", `Send {"operations": [{"op": "find", "entity": "…"}]}.`, "the batch has no operations")
	case n > p.limits.Operations:
		p.report("operations", limit.Exceeded("operations", "Split it.", "the batch has %d operations, and may have %d", n, p.limits.Operations))
	default:
		for i := range b.Operations {
			p.index = &i
			plan.ops = append(plan.ops, p.operation(&b.Operations[i]))
		}
		p.unnameUnused(plan)
		p.checkSimilarOnlyReads(b)
	}
	if len(p.errs) > 0 {
		return nil, p.shownErrors()
	}
	plan.reads = p.stores
	if p.firstWrite != nil {
		plan.writes = p.firstWrite.store
	}
	return plan, nil
}

// unnameUnused makes a find whose name nothing uses an ordinary one, which returns its rows.
func (p *planner) unnameUnused(plan *Plan) {
	for _, e := range p.finds {
		p.index = &e.index
		switch {
		case len(p.errs) > 0:
		case !e.used:
			op := *e.op
			op.As = ""
			plan.ops[e.index] = p.operation(&op)
		case e.op.After != "" && e.op.Fields == nil:
			p.fail(sif.Malformed, "after", `Give this find "fields" from its first page on, or page the find that uses it.`, "%s returns no rows, so it has no pages", e)
		}
	}
}

// applicable lists the fields of an operation that each verb takes.
var applicable = map[sif.Verb][]string{
	sif.Find:       {"entity", "filters", "either", "relations", "fields", "aggregate", "compute", "having", "sort", "similar", "limit", "offset", "after", "as", "from"},
	sif.Create:     {"entity", "data", "rows", "resolve", "as", "onExisting", "on"},
	sif.Update:     {"entity", "filters", "either", "relations", "ref", "expect", "data", "resolve"},
	sif.Delete:     {"entity", "filters", "either", "relations", "ref", "expect"},
	sif.Transition: {"entity", "filters", "either", "relations", "ref", "expect", "transition"},
	sif.Link:       {"relation", "from", "to"},
	sif.Unlink:     {"relation", "from", "to"},
	sif.Call:       {"command", "args"},
}

func (p *planner) operation(op *sif.Op) operation {
	takes, known := applicable[op.Op]
	if !known {
		p.fail(sif.Malformed, "op", "Use one of: find, create, update, delete, transition, link, unlink, call.", "the operation needs a valid op")
		return nil
	}
	p.takesOnly(string(op.Op), takes, "", []givenField{
		{"entity", op.Entity != ""}, {"filters", len(op.Filters) > 0}, {"either", len(op.Either) > 0}, {"relations", len(op.Relations) > 0},
		{"ref", op.Ref != ""}, {"expect", op.Expect != nil}, {"fields", len(op.Fields) > 0}, {"aggregate", op.Aggregate != nil},
		{"sort", len(op.Sort) > 0}, {"limit", op.Limit != nil}, {"offset", op.Offset != 0}, {"data", len(op.Data) > 0},
		{"resolve", len(op.Resolve) > 0}, {"as", op.As != ""}, {"transition", op.Transition != ""},
		{"relation", op.Relation != ""}, {"from", op.From != nil}, {"to", op.To != nil},
		{"compute", len(op.Compute) > 0}, {"having", len(op.Having) > 0}, {"after", op.After != ""},
		{"command", op.Command != ""}, {"args", len(op.Args) > 0}, {"similar", op.Similar != nil},
		{"rows", op.Rows != nil}, {"onExisting", op.OnExisting != ""}, {"on", len(op.On) > 0},
	})
	p.blocks = 0
	if op.Op != sif.Find {
		p.writes++
	}
	switch op.Op {
	case sif.Find:
		return p.find(op)
	case sif.Link, sif.Unlink:
		return p.link(op)
	case sif.Call:
		return p.commandCall(op)
	}
	return p.write(op)
}

// A givenField says whether an object has a field.
type givenField struct {
	name  string
	given bool
}

// takesOnly reports the fields that are given to something which does not take them, and whether there are none.
func (p *planner) takesOnly(what string, takes []string, path string, fields []givenField) bool {
	ok := true
	for _, f := range fields {
		if f.given && !slices.Contains(takes, f.name) {
			p.fail(sif.Malformed, at(path, f.name), fmt.Sprintf("It takes: %s.", strings.Join(takes, ", ")), "%s does not take %s", what, f.name)
			ok = false
		}
	}
	return ok
}

// entity returns the entity that a name stands for in the caller's role, or reports that there is none.
func (p *planner) entity(name, path string) *ontology.Entity {
	e := p.engine.domain.Ontology.Entity(name)
	switch {
	case name == "":
		p.fail(sif.Required, path, nearest.Hint("", nearest.Names(p.role.Entities())), "an entity must be named")
	case e == nil || p.role.Grant(e) == nil:
		p.fail(sif.UnknownEntity, path, nearest.Hint(name, nearest.Names(p.role.Entities())), "there is no entity %s", nearest.Clip(name))
	default:
		return e
	}
	return nil
}

// narrower returns the subtype of e that a name stands for, or e if there is no name.
func (p *planner) narrower(e *ontology.Entity, name, path string) *ontology.Entity {
	if name == "" {
		return e
	}
	switch named := p.entity(name, path); {
	case named == nil || named.Is(e):
		return named
	case e.Is(named):
		return e
	default:
		p.fail(sif.UnknownEntity, path, "Leave entity out here.", "this leads to %s, and %s is not one", e.Name, named.Name)
		return nil
	}
}

// allowed reports whether the caller may use the verb on e, and reports an error if not.
func (p *planner) allowed(e *ontology.Entity, verb sif.Verb, path string) bool {
	if p.can(e, verb) {
		return true
	}
	var verbs []string
	for _, v := range p.role.Verbs(e) {
		verbs = append(verbs, string(v))
	}
	hint := "It may: " + nearest.List(verbs) + "."
	if e.ReadOnly && verb != sif.Find {
		p.fail(sif.Forbidden, path, "", "%s is read-only", e.Name)
	} else {
		p.fail(sif.Forbidden, path, hint, "the role %s may not %s %s", p.role.Name, verb, e.Name)
	}
	return false
}

// named returns the one of some things that has a name, in any letter case.
func named[T fmt.Stringer](things []T, name string) (found T, ok bool) {
	for _, t := range things {
		if strings.EqualFold(t.String(), name) {
			return t, true
		}
	}
	return found, false
}

// property returns the property of e that a name stands for in the caller's role, or reports that there is none.
func (p *planner) property(e *ontology.Entity, name, path string) *ontology.Property {
	if prop, ok := named(p.role.Properties(e), name); ok {
		return prop
	}
	if prop := p.masked(e, name); prop != nil {
		p.failMasked(e, prop, path)
		return nil
	}
	hint := nearest.Hint(name, nearest.Names(p.role.Shown(e)))
	if r, ok := named(p.role.Relations(e), name); ok {
		hint = fmt.Sprintf(`%s is a relation: follow it with "relations": [{"rel": %q}].`, r.Name, r.Name)
	}
	for _, sub := range e.Tree()[1:] {
		if _, ok := named(p.role.Properties(sub), name); ok {
			hint = fmt.Sprintf("%s has it: name that entity.", sub.Name)
			break
		}
	}
	p.fail(sif.UnknownField, path, hint, "%s has no property %s", e.Name, nearest.Clip(name))
	return nil
}

// relation returns the relation of e that a name stands for in the caller's role, or reports that there is none.
func (p *planner) relation(e *ontology.Entity, name, path string) *ontology.Relation {
	r, ok := named(p.role.Relations(e), name)
	if !ok {
		hint := nearest.Hint(name, nearest.Names(p.role.Relations(e)))
		for _, other := range p.role.Relations(e) {
			if strings.EqualFold(other.To.Name, name) {
				hint = "Did you mean " + other.Name + "?"
			}
		}
		p.fail(sif.UnknownRelation, path, hint, "%s has no relation %s", e.Name, nearest.Clip(name))
	}
	return r
}
