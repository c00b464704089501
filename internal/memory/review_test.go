package memory_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/ontogate/ontogate/internal/app"
	"github.com/ontogate/ontogate/internal/base/fault"
	"github.com/ontogate/ontogate/internal/memory"
	"github.com/ontogate/ontogate/internal/rdf/syntax"
	"github.com/ontogate/ontogate/internal/state/audit"
	"github.com/ontogate/ontogate/internal/testutil/testspace"
	"github.com/ontogate/ontogate/sif"
)

func TestTwoProposalsThatConformOnlyAloneCannotBothCommit(t *testing.T) {
	t.Parallel()
	var between func()
	s := open(t, testspace.Dir(t, "testdata/fleet"), "fleet", app.Options{Step: func(name string) {
		if do := between; name == "facts validated" && do != nil {
			between = nil
			do()
		}
	}})
	s.commit(harbour, "")
	other := s.another()
	for _, vessel := range []string{":ada", ":bea"} {
		first := s.stage(vessel+" :home :oslo .", "")
		second := s.stage(vessel+" :home :bergen .", "")
		if vessel == ":ada" {
			other.approve(first)
			equal(t, "what the reviewer is shown", codes(s.show(second).Facts.Errors), "shape_violation")
		} else { // the first commits after the second has been validated, and before it commits
			between = func() { other.approve(first) }
		}
		p, err := s.d.Inbox.Approve(t.Context(), s.person, second, sif.Decision{})
		equal(t, "the second", fmt.Sprint(fault.KindOf(err), " ", p.State), "stale stale")
		contains(t, strings.Join(p.Difference, ""), ":home of "+vessel)
	}
	s.expect("SELECT * { ?v :home ?p }", ":ada :oslo; :bea :oslo")
}

func TestApprovalAppliesWhatIsLeft(t *testing.T) {
	s := fleet(t)
	ids := []string{s.stage(":a a :Port .", ""), s.stage(":a a :Port . :b a :Port .", ""), s.stage(":b a :Port .", "")}
	for i, added := range []int{1, 1, 0} {
		equal(t, "added", s.approve(ids[i]).Facts.Added, added)
	}
	_, err := s.d.Inbox.Approve(t.Context(), s.person, ids[0], sif.Decision{})
	equal(t, "a second approval", fault.KindOf(err), fault.Conflict)
	r, err := s.Revert(t.Context(), s.person, ids[1], "")
	testspace.Must(t, err)
	s.approve(r.Proposal)
	s.another().expect("SELECT ?p { ?p a :Port }", ":a; :atlantis")
	_, err = s.Revert(t.Context(), s.person, ids[2], "")
	equal(t, "reverting one that changed nothing", fault.KindOf(err), fault.Conflict)
	r, err = s.Revert(t.Context(), s.person, ids[1], "")
	testspace.Must(t, err)
	equal(t, "reverting twice", r.Status, sif.Unchanged)
}

func TestEdit(t *testing.T) {
	s := fleet(t)
	s.commit(harbour, "")
	id := s.stage(`:x a :Vessel ; rdfs:label "Dorra" ; :tons 5 . :cleo :tows :x .`, ":ada :tows :bea .")
	label := sif.Triple{Subject: ":x", Predicate: "rdfs:label", Object: `"Dorra"`}
	for want, e := range map[string]sif.Edit{
		"shape_violation": {Delete: []sif.Triple{label}},
		"unknown_term":    {Replace: []sif.Replacement{{Triple: sif.Triple{Subject: ":x", Predicate: "a", Object: ":Vessel"}, With: ":Boat"}}},
		"reserved":        {Rename: map[string]string{":x": "ontogate://usage"}},
		"not_found":       {Delete: []sif.Triple{{Subject: ":x", Predicate: ":tons", Object: "6"}}},
		"syntax":          {Replace: []sif.Replacement{{Triple: label, With: `"D" . :y a :Port`}}},
	} {
		_, err := s.Edit(t.Context(), s.person, id, e)
		findings, _ := errors.AsType[sif.Findings](err)
		equal(t, fmt.Sprint(e, err), codes(findings), want)
	}
	e := sif.Edit{
		Revision: 1, Delete: s.show(id).Facts.Retract, Replace: []sif.Replacement{{Triple: label, With: `"Dora"@en`}},
		Rename: map[string]string{"https://fleet.example/x": ":dora"},
	}
	_, err := s.Edit(t.Context(), s.agent, id, e)
	equal(t, "by its proposer", fault.KindOf(err), fault.Forbidden)
	p, err := s.Edit(t.Context(), s.person, id, e)
	testspace.Must(t, err)
	equal(t, "revision and editors", fmt.Sprint(p.Revision, p.Editors), "2 [ann]")
	_, err = s.Edit(t.Context(), s.person, id, e)
	equal(t, "of an older revision", fault.KindOf(err), fault.Conflict)
	subjects, total, err := s.Statements(t.Context(), s.person, id, 1, 1)
	testspace.Must(t, err)
	equal(t, "the second subject", fmt.Sprint(total, subjects[0].Node.Label, subjects[0].Add[0].O.Label), "2CleoDora")
	s.approve(id)
	s.expect("SELECT ?v ?l { :ada :tows ?v . ?v :tons 5 ; rdfs:label ?l }", `:dora "Dora"@en`)
}

func TestProvenance(t *testing.T) {
	s := fleet(t)
	first := s.propose(sif.Facts{TTL: harbour, Reason: "From the register"}).Proposal
	s.approve(first)
	second := s.commit(":cleo :tons 7 .", ":ada :tows :bea .")
	const in = "GRAPH <ontogate://provenance> "
	s.expect(`SELECT ?by ?approver ?why { `+in+`{ ?s a rdf:Statement ; rdf:subject :bea ; rdf:predicate :tows ; rdf:object :cleo ; prov:wasGeneratedBy ?a .
		?a a prov:Activity ; prov:startedAtTime ?from ; prov:endedAtTime ?to ; og:proposer/og:user ?by ; og:approver/og:user ?approver ; og:reason ?why
		FILTER (?from <= ?to) } }`, `"bot" "ann" "From the register"`)
	s.expect(`SELECT ?s ?id { `+in+`{ [] rdf:object :bea ; rdf:subject ?s ; prov:wasInvalidatedBy/og:proposal ?id } }`, `:ada "`+second+`"`)
	s.expect("SELECT ?s { ?s a prov:Activity }", "")
	s.expect("SELECT ?g { GRAPH ?g { ?s ?p ?o } }", "")

	// Each way into the view gives what a scan of it does.
	all := strings.Split(s.rows(s.agent, "SELECT ?s ?p ?o { "+in+"{ ?s ?p ?o } }"), "; ")
	for _, pattern := range []string{"?s ?p ?o2", "?s2 ?p ?o", "?s ?p2 ?o", "?s ?p ?o", "?s2 ?p2 ?o", "?s2 ?p ?o2"} {
		got := s.rows(s.agent, "SELECT ?s ?p ?o { "+in+"{ ?s ?p ?o FILTER EXISTS { "+pattern+
			" FILTER (sameTerm(?s, coalesce(?s2, ?s)) && sameTerm(?p, coalesce(?p2, ?p)) && sameTerm(?o, coalesce(?o2, ?o))) } } }")
		equal(t, pattern, got, strings.Join(all, "; "))
	}

	third := s.commit(":ada :tows :bea .", "")
	d := s.another().describe("<https://fleet.example/ada>")
	var lines []string
	for _, f := range append(d.Outgoing, d.Retracted...) {
		line := f.O.Short + " " + f.Change + f.Rule + f.RetractedBy
		for _, premise := range f.Why {
			line += fmt.Sprint(" <", premise.O.Short, " ", premise.Change, premise.Ontology)
		}
		lines = append(lines, line)
		equal(t, "since", f.Since, d.Changes[f.Change].Approved)
	}
	equal(t, "describe", strings.NewReplacer(first, "1", second, "2", third, "3").Replace(strings.Join(lines, "\n")), `:Tug 1
"Ada" 1
:bea 3
:Vessel subClass <:Vessel true <:Tug 1false
:cleo chain <:bea 3false <:cleo 1false
:bea 12`)
}

func TestRights(t *testing.T) {
	t.Parallel()
	dir := testspace.Dir(t, "testdata/fleet")
	testspace.Edit(t, dir, "domains/fleet/domain.yaml", "name: Fleet", `name: Fleet
defaultRole: both
roles: {both: {memory: [read, propose]}, reader: {memory: [read]}, writer: {memory: [propose]}, none: {description: x}}`)
	s := open(t, dir, "fleet", app.Options{})
	s.commit(harbour, "")
	id := s.stage(":ada :tons 1 .", "")
	writer := testspace.As(s.d, "writer", "wes")
	reader := testspace.As(s.d, "reader", "rita")
	for _, role := range []string{"writer", "none"} {
		who := testspace.As(s.d, role, "wes")
		ctx := t.Context()
		second := func(_ any, err error) error { return err }
		third := func(_ any, _ int, err error) error { return err }
		for i, err := range []error{
			second(s.Query(ctx, who, "ASK {}")), second(s.Search(ctx, who, "ada", memory.SearchOptions{})), second(s.Describe(ctx, who, ":ada", memory.DescribeOptions{})),
			second(s.Stats(ctx, who)), second(s.Classes(ctx, who, "")), third(s.Instances(ctx, who, ":Port", "", 0, 0)), third(s.History(ctx, who, 0, 0)),
			third(s.Statements(ctx, who, id, 0, 0)), s.Export(ctx, who, new(strings.Builder), syntax.Turtle), second(s.Revert(ctx, who, id, "")),
			second(s.d.Inbox.Approve(ctx, who, id, sif.Decision{})),
		} {
			equal(t, fmt.Sprint(role, " ", i), fault.KindOf(err), fault.Forbidden)
		}
		log, err := s.d.Audit(ctx, who, audit.Filter{Limit: 100})
		testspace.Must(t, err)
		equal(t, "facts in the audit log of "+role, strings.Contains(testspace.JSON(t, log), "Beatrix"), false)
	}
	log, err := s.d.Audit(t.Context(), reader, audit.Filter{Limit: 100})
	testspace.Must(t, err)
	contains(t, testspace.JSON(t, log), "Beatrix", `"search":"ada"`)
	_, err = s.Propose(t.Context(), reader, memory.Turtle(sif.Facts{TTL: ":x a :Port ."}))
	equal(t, "a reader proposes", fault.KindOf(err), fault.Forbidden)

	r, err := s.Propose(t.Context(), writer, memory.Turtle(sif.Facts{TTL: `:x a :Tug ; rdfs:label "Beatrix" ; :tows :ada .`}))
	testspace.Must(t, err)
	own, err := s.d.Inbox.Get(t.Context(), writer, r.Proposal)
	testspace.Must(t, err)
	if told := testspace.JSON(t, []any{r, own}); strings.Contains(told, "bea") || own.Facts.Added != 3 {
		t.Errorf("a role that cannot read was told %s", told)
	}
	equal(t, "the reviewer's warnings", codes(s.show(r.Proposal).Facts.Warnings), "possible_duplicate")

	const branches = "SELECT DISTINCT ?s { GRAPH ?g { ?s ?p ?o } }"
	s.expect(branches, ":ada")
	s.expect("SELECT * { GRAPH <ontogate://branch-"+r.Proposal+"> { ?s ?p ?o } }", "")
	equal(t, "a reviewer's branches", s.rows(reader, branches), ":ada; :x")
}

func TestBrowsing(t *testing.T) {
	s := fleet(t)
	s.commit(harbour, "")
	classes, err := s.Classes(t.Context(), s.agent, "")
	testspace.Must(t, err)
	var tree func([]memory.Class) string
	tree = func(classes []memory.Class) (text string) {
		for _, c := range classes {
			text += fmt.Sprintf("%s %d(%s)", c.Short, c.Instances, tree(c.Subclasses))
		}
		return text
	}
	equal(t, "classes", tree(classes), ":Port 3():Thing 0()og:Note 0():Vessel 3(:Tug 1())")
	nodes, total, err := s.Instances(t.Context(), s.agent, ":Port", "", 1, 1)
	testspace.Must(t, err)
	equal(t, "instances", fmt.Sprint(nodes[0].Label, len(nodes), total), "Bergen1 3")
	d, err := s.Describe(t.Context(), s.agent, ":ada", memory.DescribeOptions{Offset: 2, Limit: 2})
	testspace.Must(t, err)
	equal(t, "a page of facts", fmt.Sprint(d.Outgoing[0].O.Short, len(d.Outgoing), d.OutgoingCount, d.More, d.Next), ":bea2 5 true 4")
}

// Three processes make random changes, and each must then agree with a plain set and with one that starts afresh.
func TestEveryProcessAgreesWithTheLog(t *testing.T) {
	first := fleet(t)
	sites := []*site{first, first.another(), first.another()}
	random := rand.New(rand.NewPCG(5, 5))
	held := map[string]bool{}
	statement := func() string {
		if random.IntN(3) == 0 {
			return fmt.Sprintf(":n%d rdfs:label \"word%d\" .\n", random.IntN(5), random.IntN(3))
		}
		return fmt.Sprintf(":n%d :tows :n%d .\n", random.IntN(5), random.IntN(5))
	}
	state := func(s *site) string {
		hits, err := s.Search(t.Context(), s.agent, "word1", all)
		testspace.Must(t, err)
		return s.rows(s.agent, "SELECT * { { ?s ?p ?o } UNION { GRAPH <ontogate://provenance> { ?s prov:wasInvalidatedBy ?o } } }") + testspace.JSON(t, hits)
	}
	for round := range 60 {
		s := sites[random.IntN(3)]
		retract := []string{statement(), statement(), statement(), statement()}
		add := []string{statement(), statement()}
		if r := s.propose(sif.Facts{TTL: strings.Join(add, ""), Retract: strings.Join(retract, "")}); r.Status != sif.Unchanged {
			s.approve(r.Proposal)
		}
		for _, line := range retract {
			delete(held, line)
		}
		held[add[0]] = true
		held[add[1]] = true
		if round%15 == 14 {
			fresh := first.another()
			stats, err := fresh.Stats(t.Context(), s.agent)
			testspace.Must(t, err)
			equal(t, "assertions", stats.Asserted, len(held))
			for line := range held {
				equal(t, line, fresh.propose(sif.Facts{TTL: line}).Status, sif.Unchanged)
			}
			for _, s := range sites {
				equal(t, "a process that followed", state(s), state(fresh))
			}
		}
	}
}

func TestReadersGoOnWhileAChangeCommits(t *testing.T) {
	t.Parallel()
	var during func()
	s := open(t, testspace.Dir(t, "testdata/fleet"), "fleet", app.Options{Step: func(name string) {
		if name == "facts validated" && during != nil {
			during()
		}
	}})
	s.commit(harbour, "")
	asked := false
	during = func() {
		s.expect("SELECT ?v { ?v :home [] }", "")
		asked = true
	}
	s.commit(":ada :home :oslo .", "")
	equal(t, "asked", asked, true)
}
