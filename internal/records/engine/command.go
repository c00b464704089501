package engine

import (
	"cmp"
	"slices"

	"github.com/ontogate/ontogate/internal/base/nearest"
	"github.com/ontogate/ontogate/internal/domain/expr"
	"github.com/ontogate/ontogate/sif"
	"github.com/ontogate/ontogate/source"
)

func (*commandCall) bind(*binder) {} // its tables go to [Tx.load], and what it returns is bound when that is planned

// run resolves the arguments as the caller, runs the steps as the author, and reads what they return.
func (c *commandCall) run(t *Tx) (sif.Result, error) {
	result := sif.Result{Op: sif.Call, Command: c.command.Name}
	t.prepareRecords()
	in := &interpreter{tx: t, vars: expr.Vars{Caller: c.view.caller, Now: c.view.now}, subject: "the command " + c.command.Name, path: "command"}
	names, err := c.resolve(t)
	if err != nil {
		return result, err
	}
	if err := in.matchCall(c.command, names); err != nil {
		return result, err
	}
	t.command = c.command.Name
	defer func() { t.command = "" }()
	if names, err = in.run(c.command.Steps, names); err != nil {
		return result, err
	}
	if c.outline.returns != nil {
		return c.find(in, names)
	}
	for _, b := range c.command.Values {
		t.reads.reset()
		v, err := in.eval(b.Expression, names)
		if err != nil {
			return result, in.refused(nil, err)
		}
		if slices.ContainsFunc(t.reads.values, read.awaitsCommit) {
			return result, refuse(sif.Unsupported, in.path, "The domain's author can return the row by ref instead.",
				"%s returns %s, which a store without transactions generates too late", c.command.Name, b.Name)
		}
		if result.Values == nil {
			result.Values = new(sif.Row)
		}
		result.Values.Names = append(result.Values.Names, b.Name)
		result.Values.Values = append(result.Values.Values, v)
	}
	return result, nil
}

// resolve gives each parameter its value.
func (c *commandCall) resolve(t *Tx) (names, error) {
	params := names{scope: t.engine.domain.Exprs.Params(c.command)}
	for _, a := range c.args {
		v, err := t.argument(a)
		if err != nil {
			return params, err
		}
		params.last = &binding{outer: params.last, name: a.param.Name, value: v, reads: readSet{volatile: a.isVolatile()}}
	}
	return params, nil
}

func (a argument) isVolatile() bool {
	return a.volatile || slices.ContainsFunc(a.parts, argument.isVolatile)
}

func (t *Tx) argument(a argument) (expr.Value, error) {
	parts := make([]expr.Value, len(a.parts))
	for i, part := range a.parts {
		var err error
		if parts[i], err = t.argument(part); err != nil {
			return expr.Value{}, err
		}
	}
	switch {
	case a.isList:
		return expr.ListValue(parts), nil
	case a.parts != nil:
		return t.engine.domain.Exprs.RecordValue(a.param, parts), nil
	case a.rows == nil || a.value == nil:
		return expr.ValueOf(a.value), nil
	}
	e := a.rows.entity
	found, err := t.loadByKey(a.rows, e.Key[0], a.value)
	if found == nil {
		return expr.Value{}, cmp.Or(err, refuse(sif.NotFound, a.path, "Look for the row with a find.", "no %s has the %s %s", e.Name, e.Key[0].Name, nearest.Clip(quote(a.value))))
	}
	return expr.RowValue(found), nil
}

// find runs the find that a command returns, as the caller.
func (c *commandCall) find(in *interpreter, final names) (sif.Result, error) {
	p := c.view.planner()
	f := p.returned(c.outline, in.expander(final))
	if len(p.errs) > 0 {
		return sif.Result{}, in.refused(nil, p.errs)
	}
	if err := p.bind(f); err != nil {
		return sif.Result{}, err
	}
	f.isValue = false
	found, err := f.run(in.tx)
	return sif.Result{Op: sif.Call, Command: c.command.Name, Entity: found.Entity, Rows: found.Rows, More: found.More, Truncated: found.Truncated}, err
}

// withholdValues takes what commands return as values out of a batch that will not commit.
// The author vouches for them as the outcome of a write, and not as an answer to any number of trials.
func (t *Tx) withholdValues() {
	if t.plan.dryRun || (len(t.outcome.Rules) > 0 && !t.plan.reviewed) {
		for i := range t.outcome.Results {
			t.outcome.Results[i].Values = nil
		}
	}
}

// checkRuling refuses a command's step if a row that it writes is outside an authorizer's where, as it is stored now.
func (t *Tx) checkRuling(c *change) error {
	if t.command == "" || t.depth > 0 {
		return nil
	}
	rows := c.ends
	if rows == nil {
		rows = []*record{c.record}
	}
	for _, r := range rows {
		filter := t.plan.view.authorizerFilters[r.entity]
		if filter == nil {
			continue
		}
		inside, err := t.exists(t.everyRow(r.entity), source.All(r.identity(), filter))
		if err != nil {
			return err
		}
		if !inside {
			t.worded = &sif.Error{Code: sif.Forbidden, Message: "the policy does not allow " + t.command + " on these rows"}
			return t.worded
		}
	}
	return nil
}
