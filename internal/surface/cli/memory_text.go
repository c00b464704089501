package cli

import (
	"fmt"
	"maps"
	"slices"

	"github.com/ontogate/ontogate/internal/memory"
	"github.com/ontogate/ontogate/internal/memory/journal"
	"github.com/ontogate/ontogate/internal/rdf"
	"github.com/ontogate/ontogate/sif"
)

func (t *text) findings(heading string, findings []sif.Finding) {
	if len(findings) > 0 {
		t.line("%s:", heading)
	}
	for _, f := range findings {
		t.line("  %s (%s)", f, f.Code)
	}
}

// advice writes what a writer should know of the facts that are there.
func (t *text) advice(warnings []sif.Finding, similar []sif.Hit) {
	t.findings("Warnings", warnings)
	if len(similar) > 0 {
		t.line("Similar:")
		t.hits("  ", similar)
	}
}

func (t *text) lintResponse(r sif.FactsResponse) {
	t.advice(r.Warnings, r.Similar)
	t.line("This would add %s and retract %d.", plural(*r.Added, "statement"), *r.Removed)
}

func (t *text) factsResponse(domain string, r sif.FactsResponse) {
	t.advice(r.Warnings, r.Similar)
	switch {
	case r.Status == sif.Unchanged && r.URI != "":
		t.line("%s says that already.", r.URI)
	case r.Status == sif.Unchanged && r.Proposal != "":
		t.line("Nothing new is staged. See `ontogate review show %s %s`.", domain, r.Proposal)
	case r.Status == sif.Unchanged:
		t.line("Nothing is staged: this would not change the memory.")
	case r.Status == sif.OK && r.URI != "":
		t.line("Remembered as %s.", r.URI)
	case r.Status == sif.OK && r.Added != nil:
		t.line("Added %s, which needed no review.", plural(*r.Added, "statement"))
	case r.Status == sif.OK:
		t.line("Forgotten.")
	case r.Status == sif.Pending && r.URI != "":
		t.line("Remembered as %s. Others find it once a person approves. See `ontogate review show %s %s`.", r.URI, domain, r.Proposal)
	case r.Status == sif.Pending:
		t.line("This adds %s and retracts %d, once a person approves. See `ontogate review show %s %s`.", plural(*r.Added, "statement"), *r.Removed, domain, r.Proposal)
	default:
		t.findings("Refused", r.Errors)
	}
}

// facts writes the statements of a proposal by subject, and what follows from them.
func (t *text) facts(v invocation, diff *sif.FactsDiff) {
	m, err := v.d.Graph()
	if diff == nil || err != nil {
		return
	}
	list := func(heading string, retract, add []sif.Triple, total int) {
		if total == 0 {
			return
		}
		var subjects []string
		rows := map[string][][]string{}
		for i, s := range m.Namer(v, v.who).Nodes(slices.Concat(retract, add)) {
			if rows[s.S.Short] == nil {
				subjects = append(subjects, s.S.Short)
			}
			mark := "+"
			if i < len(retract) {
				mark = "-"
			}
			rows[s.S.Short] = append(rows[s.S.Short], []string{mark + " " + predicate(s.P), s.O.Short})
		}
		t.line("")
		t.line("%s:", heading)
		for _, subject := range subjects {
			t.line("  %s", subject)
			t.table("    ", rows[subject])
		}
		if rest := total - len(retract) - len(add); rest > 0 {
			t.line("  and %d more", rest)
		}
	}
	list("Statements", diff.Retract, diff.Add, diff.Added+diff.Removed)
	list("By the rules", diff.Lose, diff.Infer, diff.Inferred+diff.Lost)
	if len(diff.Warnings)+len(diff.Errors) > 0 {
		t.line("")
	}
	t.findings("Warnings", diff.Warnings)
	t.findings("It would now be refused", diff.Errors)
}

func predicate(n memory.Node) string {
	if n.Term == rdf.Type {
		return "a"
	}
	return n.Short
}

// authorship names a change, and who stands behind one of its statements. The editor is nil if the proposer wrote it.
func authorship(c journal.Change, editor *sif.Caller) string {
	switch {
	case editor != nil:
		return fmt.Sprintf("%s, edited by %s, approved by %s", c.ID, formatCaller(*editor), formatCaller(c.Approver))
	case c.Proposer == c.Approver:
		return fmt.Sprintf("%s, by %s", c.ID, formatCaller(c.Proposer))
	}
	return fmt.Sprintf("%s, by %s, approved by %s", c.ID, formatCaller(c.Proposer), formatCaller(c.Approver))
}

func (t *text) description(d *memory.Description) {
	origin := func(f memory.Fact) string {
		switch c := d.Changes[f.Change]; {
		case f.Ontology:
			return "in the ontology"
		case f.Repeated:
			return "by the rule " + f.Rule + ", as above"
		case f.Rule != "":
			return "by the rule " + f.Rule
		case f.RetractedBy != "":
			return fmt.Sprintf("from %s (%s)", formatTime(f.Since), authorship(c, f.Editor))
		default:
			return fmt.Sprintf("since %s (%s)", formatTime(f.Since), authorship(c, f.Editor))
		}
	}
	var table [][]string
	var add func(indent, statement string, f memory.Fact)
	whole := func(f memory.Fact) string { return f.S.Short + " " + predicate(f.P) + " " + f.O.Short }
	add = func(indent, statement string, f memory.Fact) {
		// A long text would push every origin out of sight.
		const width = 72
		statement = indent + statement
		if len(statement) > width {
			t.table("  ", table)
			t.line("  %s", statement)
			t.line("  %s    %s", indent, origin(f))
			table = nil
		} else {
			table = append(table, []string{statement, origin(f)})
		}
		if f.RetractedBy != "" {
			retraction := fmt.Sprintf("until %s (%s)", formatTime(f.Until), authorship(d.Changes[f.RetractedBy], nil))
			if len(statement) > width {
				t.line("  %s    %s", indent, retraction)
			} else {
				table = append(table, []string{"", retraction})
			}
		}
		for _, premise := range f.Why {
			add(indent+"  ", whole(premise), premise)
		}
		for _, pattern := range f.Absent {
			table = append(table, []string{indent + "  " + pattern, "has no match"})
		}
	}
	list := func(heading string, facts []memory.Fact, total int, statement func(memory.Fact) string) {
		if len(facts) == 0 {
			return
		}
		t.line("")
		if total > len(facts) {
			heading += fmt.Sprintf(", %d of %d", len(facts), total)
		}
		t.line("%s:", heading)
		for _, f := range facts {
			add("", statement(f), f)
		}
		t.table("  ", table)
		table = nil
	}
	if d.Label == "" {
		t.line("%s", d.Node.Short)
	} else {
		t.line("%s %s", d.Node.Short, literal(d.Label))
	}
	list("Facts", d.Outgoing, d.OutgoingCount, func(f memory.Fact) string { return predicate(f.P) + " " + f.O.Short })
	list("Leading here", d.Incoming, d.IncomingCount, func(f memory.Fact) string { return f.S.Short + " " + predicate(f.P) })
	list("Retracted", d.Retracted, d.RetractedCount, whole)
	if d.Own != nil {
		t.line("")
		t.line("Only you have:")
		t.hits("  ", []sif.Hit{*d.Own})
	}
	if len(d.Notes) > 0 {
		t.line("")
		t.line("Notes:")
		t.hits("  ", d.Notes)
	}
	if d.More {
		t.line("")
		t.line("More follow with --offset %d.", d.Next)
	}
}

func (t *text) stats(s memory.Stats, prefixes rdf.Prefixes) {
	row := func(name string, n int) []string { return []string{name, fmt.Sprint(n)} }
	t.table("", [][]string{
		row("Asserted", s.Asserted), row("Inferred", s.Inferred), row("Retracted", s.Retracted), row("Added today", s.AddedToday),
		row("Changes", s.Changes), row("Pending", s.Pending),
	})
	for _, warning := range s.Warnings {
		t.line("warning: %s", warning)
	}
	table := [][]string{{"CLASS", "INSTANCES"}}
	for _, iri := range slices.Sorted(maps.Keys(s.Classes)) {
		table = append(table, row(prefixes.Format(rdf.NewIRI(iri)), s.Classes[iri]))
	}
	if len(table) > 1 {
		t.line("")
		t.table("", table)
	}
}
