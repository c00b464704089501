package engine

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/ontogate/ontogate/internal/base/limit"
	"github.com/ontogate/ontogate/internal/domain/expr"
	"github.com/ontogate/ontogate/ontology"
	"github.com/ontogate/ontogate/sif"
)

// maxStepsRun is how many steps one operation may run, each turn of a loop counted.
const maxStepsRun = 100_000

// An interpreter runs the steps of one command or action, with the author's rights.
// It plans each intent when its turn comes, so each step sees the writes before it.
type interpreter struct {
	tx   *Tx
	vars expr.Vars
	// subject says what is running, and path where in the caller's operation that was asked for.
	subject, path string
	creates       []*write
}

// names are those that a step can use, with their values.
type names struct {
	scope *expr.Scope
	last  *binding
}

// A binding is the value of a name, and what that was worked out from.
type binding struct {
	outer *binding
	name  string
	value expr.Value
	reads readSet
}

func (n names) with(name string, typ expr.Type, v expr.Value, reads readSet) names {
	return names{n.scope.With(name, typ), &binding{n.last, name, v, reads}}
}

func (n names) lookup(name string) *binding {
	b := n.last
	for b != nil && b.name != name {
		b = b.outer
	}
	return b
}

// run runs a block, and returns the names at its end.
func (in *interpreter) run(steps []*ontology.Step, n names) (_ names, err error) {
	for _, s := range steps {
		if n, err = in.step(s, n); err != nil {
			return n, err
		}
	}
	return n, nil
}

func (in *interpreter) step(s *ontology.Step, n names) (names, error) {
	t := in.tx
	t.steps++
	if t.steps > maxStepsRun {
		return n, refuse(sif.LimitExceeded, in.path, "Split it into smaller operations.", "one operation may run %d steps", maxStepsRun)
	}
	if err := t.ctx.Err(); err != nil {
		return n, err
	}
	if s.When != "" {
		if holds, err := t.holds(s.When, n.scope, in.varsOf(n)); err != nil || !holds {
			return in.skipped(s, n), in.refused(nil, err)
		}
	}
	switch {
	case s.Op != nil:
		return in.intent(s.Op, n)
	case s.Check != "":
		return n, in.check(s, n)
	case s.Let != nil:
		return in.let(s.Let, n)
	case s.For != "":
		return n, in.loop(s, n)
	}
	_, err := in.run(s.Steps, n)
	return n, err
}

// skipped gives the name of an intent that does not run the value null.
func (in *interpreter) skipped(s *ontology.Step, n names) names {
	if s.Op == nil || s.Op.As == "" {
		return n
	}
	return n.with(s.Op.As, in.tx.engine.typeOfIntent(s.Op, n.scope), expr.ValueOf(nil), readSet{})
}

// varsOf returns the variables of an expression. To use a name is to read what its value was worked out from.
func (in *interpreter) varsOf(n names) *expr.Vars {
	vars := in.vars
	var used []*binding
	vars.Named = func(name string) (expr.Value, bool) {
		b := n.lookup(name)
		if b == nil {
			return expr.Value{}, false
		}
		reads := &in.tx.reads
		reads.volatile = reads.volatile || b.reads.volatile
		reads.claimed = reads.claimed || b.reads.claimed
		if !slices.Contains(used, b) {
			used = append(used, b)
			reads.values = append(reads.values, b.reads.values...)
		}
		return b.value, true
	}
	return &vars
}

// expander evaluates the templates of an intent. A volatile value cannot be pinned, so in a command the stable ones that went into it are.
func (in *interpreter) expander(n names) expander {
	t := in.tx
	return func(text string, prop *ontology.Property) (literal, error) {
		v, err := t.engine.evaluator(n.scope, in.varsOf(n), &t.reads)(text, prop)
		if v.volatile && t.command != "" {
			t.stepReads = append(t.stepReads, t.reads.values...)
		}
		return v, err
	}
}

func (in *interpreter) eval(expression string, n names) (sif.Value, error) {
	program, err := n.scope.Compile(expression)
	if err != nil {
		return nil, err
	}
	return program.Eval(in.varsOf(n))
}

// value evaluates an expression for a name to stand for.
func (in *interpreter) value(expression string, n names) (expr.Value, expr.Type, readSet, error) {
	program, err := n.scope.Compile(expression)
	if err != nil {
		return expr.Value{}, expr.Any, readSet{}, err
	}
	in.tx.reads.reset()
	v, err := program.Value(in.varsOf(n))
	reads := in.tx.reads
	reads.volatile = reads.volatile || program.Clock()
	reads.claimed = reads.claimed || len(program.Claims) > 0
	reads.values = distinct(reads.values)
	return v, program.Type(), reads, errors.Join(err, in.tx.storeErr)
}

func distinct(reads []read) (kept []read) {
	seen := map[read]bool{}
	for _, r := range reads {
		if !seen[r] {
			seen[r] = true
			kept = append(kept, r)
		}
	}
	return kept
}

func (in *interpreter) check(s *ontology.Step, n names) error {
	t := in.tx
	holds, err := t.holds(s.Check, n.scope, in.varsOf(n))
	if t.storeErr != nil || holds {
		return t.storeErr
	}
	hint := ""
	if err != nil {
		t.engine.opts.Log.Warn("a check could not be evaluated, so it refuses", "domain", t.engine.domain.ID, "check", s.Pos.String(), "error", err)
		hint = unverifiedHint
	}
	return in.refused(nil, refuse(sif.CheckFailed, in.path, hint, "%s", t.message(n.scope, s.Message, in.varsOf(n))))
}

func (in *interpreter) let(bindings []ontology.Binding, n names) (names, error) {
	for _, b := range bindings {
		v, typ, reads, err := in.value(b.Expression, n)
		if err != nil {
			return n, in.refused(nil, fmt.Errorf("%s: %w", b.Pos, err))
		}
		n = n.with(b.Name, typ, v, reads)
	}
	return n, nil
}

func (in *interpreter) loop(s *ontology.Step, n names) error {
	list, typ, reads, err := in.value(s.In, n)
	var items []expr.Value
	if err == nil {
		items, err = list.Items()
	}
	if err != nil {
		return in.refused(nil, fmt.Errorf("%s: %w", s.Pos, err))
	}
	typ, _ = typ.Item()
	for _, item := range items {
		if item.Row() != nil { // a reference, whose values are read when they are used
			reads = readSet{}
		}
		if _, err := in.run(s.Steps, n.with(s.For, typ, item, reads)); err != nil {
			return err
		}
	}
	return nil
}

// intent plans and runs one operation.
func (in *interpreter) intent(op *sif.Op, n names) (_ names, err error) {
	t := in.tx
	p := t.author.planner()
	p.expand = in.expander(n)
	p.creates = in.creates
	p.refs = map[string]*write{}
	for _, ref := range refsOf(op) {
		r, err := in.row(ref, n)
		if err != nil {
			return n, in.refused(nil, err)
		}
		if ref == op.Ref && op.Op != sif.Transition && r.isBeingDeleted() {
			return n, nil // a cascade from that row has set this action off, and nothing of the write would last
		}
		p.refs[ref] = &write{entity: r.entity}
		t.created[p.refs[ref]] = r
	}
	planned := p.unnamed(op)
	w, _ := planned.(*write)
	if len(p.errs) > 0 || t.storeErr != nil {
		return n, in.refused(w, p.errs)
	}
	if err := p.bind(planned); err != nil {
		return n, err
	}
	in.creates = p.creates
	if f, isFind := planned.(*find); isFind {
		n, err = in.find(f, op, n)
		if refusal(err) != nil {
			err = in.refused(nil, err)
		}
		return n, err
	}
	if err := t.checkVerbSupported(w); err != nil {
		return n, in.refused(w, err)
	}
	if _, err := w.run(t); err != nil || op.As == "" {
		return n, in.refused(w, err)
	}
	return n.with(op.As, expr.RowType(w.entity), expr.RowValue(t.created[w]), readSet{}), nil
}

// unnamed plans the intent of a step, whose name is the interpreter's to bind.
func (p *planner) unnamed(op *sif.Op) operation {
	plain := *op
	if op.Op == sif.Find || op.Op == sif.Create {
		plain.As = ""
	}
	return p.operation(&plain)
}

// refsOf returns the refs of a write.
func refsOf(op *sif.Op) []string {
	if op.Op == sif.Find {
		return nil
	}
	refs := []string{op.Ref}
	for _, name := range slices.Sorted(maps.Keys(op.Resolve)) {
		refs = append(refs, op.Resolve[name].Ref)
	}
	for _, end := range []*sif.Lookup{op.From, op.To} {
		if end != nil {
			refs = append(refs, end.Ref)
		}
	}
	return slices.DeleteFunc(refs, func(ref string) bool { return ref == "" })
}

// row returns the row that a ref stands for. That is a name, whatever its spelling, or else an expression.
func (in *interpreter) row(ref string, n names) (_ *record, err error) {
	var v expr.Value
	if b := n.lookup(ref); b != nil {
		v = b.value
	} else if v, _, _, err = in.value(ref, n); err != nil {
		return nil, fmt.Errorf("ref %s: %w", ref, err)
	}
	r, isRow := v.Row().(*record)
	if isRow && !r.deleted {
		r = in.tx.records[r.id()] // old is a copy, and a write is to the row as it is now
	}
	if r == nil {
		return nil, refuse(sif.NotFound, "", "", "the ref %s is no row", ref)
	}
	return r, nil
}

// find binds the name of a find: to its one value, or to all its rows unless it states a limit.
func (in *interpreter) find(f *find, op *sif.Op, n names) (names, error) {
	t := in.tx
	if op.As == "" {
		return n, nil
	}
	if f.isValue {
		result, err := f.run(t)
		reads := readSet{values: []read{{property: &ontology.Property{Name: op.As}, value: result.Value}}}
		return n.with(op.As, f.stepType(), expr.ValueOf(result.Value), reads), err
	}
	q := f.query
	q.Limit--
	if op.Limit == nil {
		q.Limit = t.session.Held + 1
	}
	records, err := t.loadQuery(t.allRows(q.Entity), q)
	if len(records) > t.session.Held {
		err = limit.Exceeded("rowsHeld", "", "a step of %s finds more than %d rows", in.subject, t.session.Held)
	}
	rows := make([]expr.Value, len(records))
	for i, r := range records {
		rows[i] = expr.RowValue(r)
	}
	t.reads.reset()
	t.readKeys(records)
	return n.with(op.As, f.stepType(), expr.ListValue(rows), t.reads), err
}

// stepType returns the type of the name that a step gives to the find.
func (f *find) stepType() expr.Type {
	if f.isValue {
		return expr.TypeOf(f.shape.fields[f.shape.layouts[nil].columns[0]].Property.Type)
	}
	return expr.RowType(f.query.Entity).List()
}
