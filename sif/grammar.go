package sif

import (
	"slices"
	"strconv"
	"strings"

	"github.com/ontogate/ontogate/internal/base/doc"
	"github.com/ontogate/ontogate/internal/base/nearest"
)

const batchShape = `A batch looks like {"operations": [{"op": "find", "entity": "…"}]}.`

var (
	batchKeys  = []string{"operations", "reason", "dryRun", "idempotencyKey"}
	stepKeys   = []string{"rel", "entity", "filters", "either", "relations", "fields", "sort", "limit", "match"}
	lookupKeys = []string{"entity", "filters", "either", "relations", "ref", "expect"}
	opKeys     = []string{
		"op", "entity", "filters", "either", "relations", "ref", "expect", "fields", "aggregate", "sort",
		"limit", "offset", "data", "resolve", "as", "transition", "relation", "from", "to", "compute", "having", "after", "command", "args", "similar",
		"rows", "onExisting", "on",
	}
)

func (r *reader) batch(n *doc.Node) (b Batch) {
	n = r.decoded(n)
	switch {
	case n.Kind == doc.List:
		b.Operations = r.operations(n)
	case n.Kind != doc.Object:
		r.fail("", batchShape, "the batch is %s", n.Kind)
	case n.Member("op") != nil:
		r.fail("", batchShape, "this is one operation, not a batch")
	default:
		r.object(n, "", "a batch", batchKeys, func(key string, m *doc.Node, path string) {
			switch key {
			case "operations":
				b.Operations = r.operations(m)
			case "reason":
				b.Reason = r.text(m, path)
			case "dryRun":
				b.DryRun = r.boolean(m, path)
			case "idempotencyKey":
				b.IdempotencyKey = r.text(m, path)
			}
		})
	}
	return b
}

func (r *reader) operations(n *doc.Node) []Op {
	next := 0
	defer func() { r.index = nil }()
	return listOf(r, n, "", func(n *doc.Node, _ string) Op {
		r.index = new(next)
		next++
		return r.op(n)
	})
}

func (r *reader) op(n *doc.Node) (op Op) {
	r.object(n, "", "an operation", opKeys, func(key string, m *doc.Node, path string) {
		switch key {
		case "op":
			op.Op = keyword(r, m, path, append(Verbs(), Call)...)
		case "entity":
			op.Entity = r.text(m, path)
		case "filters":
			op.Filters = r.filters(m, path)
		case "either":
			op.Either = listOf(r, m, path, r.filters)
		case "relations":
			op.Relations = listOf(r, m, path, r.step)
		case "ref":
			op.Ref = r.text(m, path)
		case "expect":
			op.Expect = new(r.integer(m, path))
		case "fields":
			op.Fields = listOf(r, m, path, r.text)
		case "aggregate":
			op.Aggregate = r.aggregate(m, path)
		case "compute":
			op.Compute = listOf(r, m, path, r.computed)
		case "having":
			op.Having = r.filters(m, path)
		case "similar":
			op.Similar = r.similar(m, path)
		case "after":
			op.After = r.text(m, path)
		case "sort":
			op.Sort = listOf(r, m, path, r.sort)
		case "limit":
			op.Limit = new(r.integer(m, path))
		case "offset":
			op.Offset = r.integer(m, path)
		case "data":
			op.Data = r.data(m, path)
		case "rows":
			op.Rows = r.rows(m, path)
		case "onExisting":
			op.OnExisting = keyword(r, m, path, UpdateExisting, SkipExisting)
		case "on":
			op.On = listOf(r, m, path, r.text)
		case "resolve":
			op.Resolve = map[string]Lookup{}
			r.members(m, path, func(m *doc.Node, path string) { op.Resolve[m.Key] = r.lookup(m, path) })
		case "as":
			op.As = r.text(m, path)
		case "transition":
			op.Transition = r.text(m, path)
		case "command":
			op.Command = r.text(m, path)
		case "args":
			op.Args = r.data(m, path)
		case "relation":
			op.Relation = r.text(m, path)
		case "from":
			op.From = new(r.lookup(m, path))
		case "to":
			op.To = new(r.lookup(m, path))
		}
	})
	return op
}

func (r *reader) filters(n *doc.Node, path string) Filters {
	filters := Filters{}
	r.members(n, path, func(m *doc.Node, path string) {
		switch {
		case isOperand(m):
			filters[m.Key] = Is(r.operand(m, path))
		case m.Kind == doc.Object:
			if condition := r.condition(m, path); condition != nil {
				filters[m.Key] = condition
			}
		case m.Kind == doc.List:
			r.fail(path, `To match any of several values, write {"in": […]}.`, "a condition cannot be a list")
		default:
			filters[m.Key] = Is(valueOf(m))
		}
	})
	return filters
}

func (r *reader) condition(n *doc.Node, path string) Condition {
	condition := Condition{}
	operators := Operators()
	for _, m := range n.Items {
		at := join(path, m.Key)
		i := indexFold(operators, m.Key)
		if i < 0 {
			r.fail(at, operatorHint(n.Key, m.Key), "%s is not an operator", nearest.Clip(m.Key))
			return nil
		}
		operator := operators[i]
		if _, twice := condition[operator]; twice {
			r.fail(at, "Give it once.", "%s appears twice", operator)
		}
		condition[operator] = valueOf(m)
		if isOperand(m) {
			condition[operator] = r.operand(m, at)
		}
		if list := r.decoded(m); list.Kind == doc.List && slices.Contains([]Operator{In, NotIn, ContainsInOrder, NotContainsInOrder}, operator) {
			values := make([]Value, len(list.Items))
			for i, item := range list.Items {
				values[i] = valueOf(item)
			}
			condition[operator] = values
		}
	}
	return condition
}

// otherOperators holds what to write for the operators of other query languages.
var otherOperators = map[string]string{
	"like":    `Use contains, startsWith or endsWith, which have no wildcards, or "containsInOrder": ["a", "b"].`,
	"between": `Write {"gte": …, "lte": …}.`,
	"not":     "Use ne, notIn or notContains.",
	"null":    `Write null for no value, or {"ne": null} for any.`,
	"exists":  `Write null for no value, or {"ne": null} for any.`,
	"nin":     "Did you mean notIn?",
}

// operatorHint says what to write in the condition on a name, in place of a word that is no operator.
func operatorHint(name, word string) string {
	plain := strings.ToLower(strings.TrimLeft(word, "$_"))
	for _, prefix := range []string{"", "i", "is", "isnot"} {
		if rest, ok := strings.CutPrefix(plain, prefix); ok && otherOperators[rest] != "" {
			return otherOperators[rest]
		}
	}
	operators := texts(Operators())
	if near, ok := nearest.Name(plain, operators); ok {
		return "Did you mean " + near + "?"
	}
	return nearest.Hint("", operators) + ` To filter on a related row or inside JSON, write a path such as "` + nearest.Clip(name+"."+word) + `".`
}

func (r *reader) data(n *doc.Node, path string) Data {
	data := Data{}
	r.members(n, path, func(m *doc.Node, _ string) { data[m.Key] = writtenValue(m) })
	return data
}

// writtenValue is [valueOf] for what a write gives a property, which may be an operator.
func writtenValue(n *doc.Node) Value {
	if n.Kind == doc.Object && len(n.Items) == 1 {
		switch only := n.Items[0]; only.Key {
		case "add":
			return Add{valueOf(only)}
		case "multiply":
			return MultiplyBy{valueOf(only)}
		case "now":
			return Now{valueOf(only)}
		}
	}
	return valueOf(n)
}

// rows reads the rows of a create. One shares the names of the row before it, if they are the same.
func (r *reader) rows(n *doc.Node, path string) []Row {
	var names []string
	next := 0
	return listOf(r, n, path, func(item *doc.Node, _ string) (row Row) {
		r.members(item, join(path, strconv.Itoa(next)), func(m *doc.Node, _ string) {
			row.Names = append(row.Names, m.Key)
			row.Values = append(row.Values, writtenValue(m))
		})
		next++
		if slices.Equal(row.Names, names) {
			row.Names = names
		}
		names = row.Names
		return row
	})
}

func (r *reader) step(n *doc.Node, path string) (s Step) {
	n = r.decoded(n)
	if n.Kind == doc.String {
		return Step{Rel: n.Text}
	}
	r.object(n, path, "a relation step", stepKeys, func(key string, m *doc.Node, path string) {
		switch key {
		case "rel":
			s.Rel = r.text(m, path)
		case "entity":
			s.Entity = r.text(m, path)
		case "filters":
			s.Filters = r.filters(m, path)
		case "either":
			s.Either = listOf(r, m, path, r.filters)
		case "relations":
			s.Relations = listOf(r, m, path, r.step)
		case "fields":
			s.Fields = listOf(r, m, path, r.text)
		case "sort":
			s.Sort = listOf(r, m, path, r.sort)
		case "limit":
			s.Limit = new(r.integer(m, path))
		case "match":
			s.Match = keyword(r, m, path, Some, None, Optional)
		}
	})
	return s
}

func (r *reader) lookup(n *doc.Node, path string) (l Lookup) {
	n = r.decoded(n)
	if n.Kind == doc.String {
		return Lookup{Ref: n.Text}
	}
	r.object(n, path, "a lookup", lookupKeys, func(key string, m *doc.Node, path string) {
		switch key {
		case "entity":
			l.Entity = r.text(m, path)
		case "filters":
			l.Filters = r.filters(m, path)
		case "either":
			l.Either = listOf(r, m, path, r.filters)
		case "relations":
			l.Relations = listOf(r, m, path, r.step)
		case "ref":
			l.Ref = r.text(m, path)
		case "expect":
			l.Expect = new(r.integer(m, path))
		}
	})
	return l
}

func (r *reader) similar(n *doc.Node, path string) *Similar {
	s := new(Similar)
	r.object(n, path, "similar", []string{"field", "text"}, func(key string, m *doc.Node, path string) {
		if key == "field" {
			s.Field = r.text(m, path)
		} else {
			s.Text = r.text(m, path)
		}
	})
	return s
}

func (r *reader) sort(n *doc.Node, path string) (s Sort) {
	n = r.decoded(n)
	if n.Kind == doc.String {
		return Sort{Field: n.Text}
	}
	r.object(n, path, "a sort", []string{"field", "dir"}, func(key string, m *doc.Node, path string) {
		if key == "field" {
			s.Field = r.text(m, path)
		} else {
			s.Dir = keyword(r, m, path, Asc, Desc)
		}
	})
	return s
}
