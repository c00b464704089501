package web

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/ontogate/ontogate/internal/base/doc"
	"github.com/ontogate/ontogate/internal/surface/chat"
	"github.com/ontogate/ontogate/sif"
)

// A stepView is one tool call: its arguments, the native queries and the result.
type stepView struct {
	ID, Tool, Summary string
	Status            sif.Status // empty while it runs
	Millis            float64
	Reason, Proposal  string
	DryRun            bool
	Problems          []problem
	Operations        []operation
	// These are for a call that is not a batch.
	Arguments []field
	Result    string
}

// An operation is one intent of a tool call, with its queries and rows.
type operation struct {
	Headline, Intent string
	Queries          []query
	Outcome          string
	Rows             *table
	// Grouped shows the rows in their place, if they are groups.
	Grouped *grouped
}

// A query is a native query, formatted for display.
type query struct {
	sif.Statement
	Text, Arguments string
}

func queryOf(s sif.Statement) query {
	q := query{Statement: s, Text: formatQuery(s.Query)}
	if text, err := doc.Marshal(s.Args); err == nil && len(s.Args) > 0 {
		q.Arguments = string(text)
	}
	return q
}

func member(n *doc.Node, key string) *doc.Node { return cmp.Or(n.Member(key), new(doc.Node)) }

func stepViewOf(id string, s chat.Step, zone *time.Location) stepView {
	view := stepView{ID: id, Tool: s.Tool, Summary: s.Summary(), Status: s.Status(), Millis: s.Millis}
	arguments := parseJSON(s.Arguments)
	result := parseJSON(s.Result)
	view.Reason = cmp.Or(member(arguments, "reason").Text, member(arguments, "_reason").Text)
	view.Proposal = member(result, "proposal").Text
	view.DryRun = member(result, "dryRun").Text == "true"
	for _, e := range slices.Concat(member(result, "errors").Items, member(result, "warnings").Items) {
		view.Problems = append(view.Problems, problem{member(e, "path").Text, member(e, "message").Text, member(e, "hint").Text})
	}
	ops := member(arguments, "operations").Items
	results := member(result, "results").Items
	if arguments.Kind == doc.List { // a batch may be its bare operations
		ops = arguments.Items
	}
	for i, n := range ops {
		op := sif.Op{Op: sif.Verb(member(n, "op").Text), Entity: member(n, "entity").Text, Transition: member(n, "transition").Text, Relation: member(n, "relation").Text}
		op.Command = member(n, "command").Text
		if n := member(n, "aggregate"); n.Kind == doc.Object {
			op.Aggregate = &sif.Aggregate{Fn: sif.Function(member(n, "fn").Text)}
		}
		if from := member(n, "from"); from.Kind == doc.String {
			op.From = &sif.Lookup{Ref: from.Text}
		}
		out := operation{Headline: chat.Headline(op), Intent: pretty(n)}
		for _, q := range s.Queries {
			if q.Index == i {
				out.Queries = append(out.Queries, queryOf(q))
			}
		}
		if i < len(results) {
			out.Outcome, out.Rows = outcomeOf(results[i], view.Status == sif.Pending || view.DryRun)
			out.Rows.showTimesIn(zone)
			out.Grouped = groupedOf(out.Rows, groupsOf(n, out.Rows))
		}
		view.Operations = append(view.Operations, out)
	}
	if len(ops) > 0 {
		return view
	}
	if arguments.Kind != doc.Object {
		arguments = &doc.Node{Items: []*doc.Node{{Kind: arguments.Kind, Key: "arguments", Text: arguments.Text, Items: arguments.Items}}}
	}
	for _, n := range arguments.Items {
		if text := n.Text; n.Key != "reason" && n.Key != "_reason" {
			if !n.Scalar() {
				text = pretty(n)
			}
			view.Arguments = append(view.Arguments, field{Name: n.Key, Value: &cell{Text: text}})
		}
	}
	if s.Result != nil && !s.IsError {
		view.Result = pretty(result)
	}
	return view
}

func outcomeOf(result *doc.Node, rehearsed bool) (string, *table) {
	if value := result.Member("value"); value != nil {
		return "", tableOf([]*doc.Node{{Items: []*doc.Node{value}}})
	}
	if values := result.Member("values"); values != nil {
		return "", tableOf([]*doc.Node{values})
	}
	if result.Member("command") != nil && result.Member("rows") == nil {
		return "", nil
	}
	if name := result.Member("as"); name != nil && result.Member("rows") == nil {
		return "Kept as " + name.Text, nil
	}
	rows := member(result, "rows").Items
	outcome := count(len(rows), "row")
	if len(rows) == 0 {
		outcome = "No rows"
	}
	if n := result.Member("count"); n != nil {
		outcome = n.Text + " changed"
		if rehearsed {
			outcome = n.Text + " would change"
		}
	}
	if member(result, "more").Text == "true" || result.Member("cut") != nil {
		outcome += ", and there are more"
	}
	for _, step := range member(result, "truncated").Items {
		outcome += "; only the first of " + step.Text
	}
	return outcome, tableOf(rows)
}

var numeral = regexp.MustCompile(`^-?\d+\.\d+$`)

// tableOf shows rows as a model got them, with those of a relation within their row.
func tableOf(rows []*doc.Node) *table {
	if len(rows) == 0 {
		return nil
	}
	t := new(table)
	for _, row := range rows {
		for _, n := range row.Items {
			i := slices.IndexFunc(t.Columns, func(c column) bool { return c.Name == n.Key })
			if i < 0 {
				i = len(t.Columns)
				t.Columns = append(t.Columns, column{Name: n.Key})
			}
			t.Columns[i].Numeric = t.Columns[i].Numeric || n.Kind == doc.Number || numeral.MatchString(n.Text)
		}
	}
	for _, row := range rows {
		var cells []*cell
		for _, c := range t.Columns {
			cells = append(cells, cellOf(member(row, c.Name)))
		}
		t.Rows = append(t.Rows, cells)
	}
	return t
}

func cellOf(n *doc.Node) *cell {
	switch {
	case n.Scalar():
		return &cell{Text: n.Text}
	case len(n.Items) == 0:
		return null()
	case n.Kind == doc.List && n.Items[0].Kind == doc.Object:
		return &cell{Text: count(len(n.Items), "row"), Class: "tag", Table: tableOf(n.Items)}
	case n.Kind == doc.Object && len(n.Items) == 1 && n.Items[0].Scalar():
		return cellOf(n.Items[0])
	case n.Kind == doc.Object:
		return &cell{Text: "1 row", Class: "tag", Table: tableOf([]*doc.Node{n})}
	}
	return &cell{Text: string(n.JSON()), Class: "mono"}
}

// showTimesIn rewrites the cells that hold a time, which an answer gives in UTC. The table may be nil.
func (t *table) showTimesIn(zone *time.Location) {
	if t == nil {
		return
	}
	for _, c := range slices.Concat(t.Rows...) {
		if at, err := time.Parse(time.RFC3339, c.Text); err == nil && strings.HasSuffix(c.Text, "Z") {
			c.Text = formatTime(at, zone)
		}
		c.Table.showTimesIn(zone)
	}
}

// A nestedTable is the rows that one row holds under a relation.
type nestedTable struct {
	Title string
	Table *table
}

// NestedTables returns the tables within the cells, to be shown below.
func (t *table) NestedTables() (nests []nestedTable) {
	for _, row := range t.Rows {
		for i, c := range row {
			if c.Table != nil {
				nests = append(nests, nestedTable{fmt.Sprintf("%s of %s", t.Columns[i].Name, strings.TrimSpace(row[0].Text)), c.Table})
			}
		}
	}
	return nests
}
