package memory_test

import (
	"bytes"
	"errors"
	"fmt"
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

func TestAnOWLFileWithShapesAndRulesIsADomain(t *testing.T) {
	s := fleet(t)
	id := s.stage(harbour, "")
	s.expect("SELECT ?v { ?v a :Vessel }", "")
	facts := s.show(id).Facts
	equal(t, "added, inferred", [2]int{facts.Added, facts.Inferred}, [2]int{12, 2})
	s.approve(id)
	s.expect("SELECT ?v { ?v a :Vessel }", ":ada; :bea; :cleo")
	s.expect("SELECT ?v { :ada :tows ?v }", ":bea; :cleo")
	equal(t, "a repeat", s.propose(sif.Facts{TTL: harbour + ":atlantis a :Port ."}).Status, sif.Unchanged)

	id = s.stage("", ":bea :tows :cleo .")
	equal(t, "lost", testspace.JSON(t, s.show(id).Facts.Lose), testspace.JSON(t, []sif.Triple{{
		Subject: "<https://fleet.example/ada>", Predicate: "<https://fleet.example/tows>", Object: "<https://fleet.example/cleo>",
	}}))
	s.approve(id)
	s.expect("SELECT ?v { :ada :tows ?v }", ":bea")
}

func TestRefusals(t *testing.T) {
	s := fleet(t)
	s.commit(harbour, "")
	for _, c := range []struct {
		facts sif.Facts
		want  string
	}{
		{sif.Facts{TTL: ":a a :Port .\n:b a"}, "syntax ttl:2:"},
		{sif.Facts{Retract: "x:a a :Port ."}, "syntax retract:1:"},
		{sif.Facts{TTL: "<relative> a :Port ."}, "syntax ttl:1:"},
		{sif.Facts{TTL: `:ada :tons "many"^^xsd:integer .`}, "syntax ttl:1:"},
		{sif.Facts{TTL: "\n\n:a a :Vesel ."}, "unknown_term ttl:3: the ontology declares no class :Vesel. Did you mean :Vessel?"},
		{sif.Facts{TTL: ":ada :tow :cleo ."}, "unknown_term ttl:1: the ontology declares no property :tow. Did you mean :tows?"},
		{sif.Facts{Retract: ":ada :tow :bea ."}, "unknown_term retract:1:"},
		{sif.Facts{TTL: ":Port rdfs:subClassOf :Vessel ."}, "unknown_term"},
		{sif.Facts{TTL: `:a a "Port" .`}, "unknown_term"},
		{sif.Facts{TTL: "<ontogate://branch-1> a :Port ."}, "reserved"},
		{sif.Facts{TTL: ":ada :cargo <OntoGate://provenance> ."}, "reserved"},
		{sif.Facts{TTL: ":dora a :Tug ."}, "shape_violation ttl:1:"},
		{sif.Facts{TTL: ":ada rdfs:comment 'x' ;\n :home :bea ."}, "shape_violation ttl:2:"},
		{sif.Facts{TTL: ":ada skos:altLabel 'closed' ."}, "shape_violation"},
		{sif.Facts{Retract: ":cleo a :Vessel ."}, "shape_violation"}, // for :bea, which tows it
		{sif.Facts{TTL: ":oslo :count 1 ."}, "limit_exceeded the rules cannot be applied"},
	} {
		r := s.propose(c.facts)
		if got := fmt.Sprint(codes(r.Errors), " ", sif.Findings(r.Errors).Error()); r.Status != sif.Refused || !strings.HasPrefix(got, c.want) {
			t.Errorf("%v: %s %s\nwant %s", c.facts, r.Status, got, c.want)
		}
	}
	stats, err := s.Stats(t.Context(), s.agent)
	testspace.Must(t, err)
	equal(t, "pending, asserted", [2]int{stats.Pending, stats.Asserted}, [2]int{0, 12})
	logged, err := s.d.Audit(t.Context(), s.person, audit.Filter{Status: "refused", Limit: 100})
	testspace.Must(t, err)
	equal(t, "refusals in the audit log", len(logged.Records), 16)
}

func TestManyErrorsAreCounted(t *testing.T) {
	var ttl strings.Builder
	for i := range 80 {
		fmt.Fprintf(&ttl, ":v%d a :Vessel .\n", i)
	}
	errs := fleet(t).propose(sif.Facts{TTL: ttl.String()}).Errors
	equal(t, "the last of them", fmt.Sprint(len(errs), errs[len(errs)-1]), "51 and 30 more")
}

func TestAViolationThatWasThereBlocksOnlyIfItGrows(t *testing.T) {
	s := fleet(t)
	s.commit(harbour+":ada :home :oslo .", "")
	testspace.Edit(t, s.d.Workspace.Dir, "domains/fleet/fleet.shapes", "sh:maxCount 1", "sh:maxCount 0")
	s = s.another()
	s.commit(":ada rdfs:comment 'Small.' .", "")
	var large strings.Builder // which is validated in another way
	for i := range 1500 {
		fmt.Fprintf(&large, ":p%d a :Port .\n", i)
	}
	for _, more := range []string{"", large.String()} {
		equal(t, "worse", codes(s.propose(sif.Facts{TTL: more + ":ada :home :bergen ."}).Errors), "shape_violation")
		s.stage(more+":ada :tons 1 .", "")
	}
}

func TestWarnings(t *testing.T) {
	s := fleet(t)
	s.commit(harbour, "")
	s.stage(`:dora a :Vessel ; rdfs:label "Dora II" .`, "")
	_, err := s.d.Inbox.Reject(t.Context(), s.person, s.stage(":cleo :home :oslo .", ""), sif.Decision{Comment: "It moved."})
	testspace.Must(t, err)
	for _, c := range []struct {
		facts      sif.Facts
		want, says string
	}{
		{sif.Facts{TTL: `:x a :Tug ; rdfs:label "BÉATRIX" .`}, "possible_duplicate", ":bea"},
		{sif.Facts{TTL: `:x a :Vessel ; rdfs:label "Beatrux" .`}, "possible_duplicate", ":bea"},
		{sif.Facts{TTL: `:x a :Port ; rdfs:label "Beatrix" .`}, "", ""},
		{sif.Facts{TTL: `:x a :Port ; rdfs:label "St Ives" . :y a :Port ; rdfs:label "St. Ives" .`}, "possible_duplicate", ":x"},
		{sif.Facts{TTL: `:x a :Vessel ; rdfs:label "dora-ii" .`}, "duplicate_pending", "is waiting"},
		{sif.Facts{TTL: ":cleo :home :oslo ."}, "previously_rejected", "It moved."},
		{sif.Facts{TTL: ":ada :cargo :nowhere ."}, "undescribed_target", ":nowhere"},
		{sif.Facts{TTL: ":ada :tons 5000 ."}, "shape_warning", "1000"},
		{sif.Facts{Retract: ":ada :tows :cleo ."}, "not_asserted", "inferred"},
		{sif.Facts{Retract: ":atlantis a :Port ."}, "not_asserted", "ontology"},
		{sif.Facts{TTL: ":ada :tows :bea .", Retract: ":ada :tows :bea ."}, "added_and_retracted", "holds"},
	} {
		request := memory.Turtle(c.facts)
		request.Lint = true
		r, err := s.Propose(t.Context(), s.agent, request)
		testspace.Must(t, err)
		equal(t, fmt.Sprint(c.facts, r.Errors), codes(r.Warnings)+r.Proposal, c.want)
		contains(t, sif.Findings(r.Warnings).Error(), c.says)
	}
}

func TestAmend(t *testing.T) {
	s := fleet(t)
	s.commit(harbour, "")
	id := s.stage(`:dora a :Vessel ; rdfs:label "Dorra" .`, ":ada :tows :bea .")
	r := s.propose(sif.Facts{Amend: id, TTL: `:ada :tows :dora, :bea . :dora rdfs:label "Dora" .`, Retract: `:dora rdfs:label "Dorra" .`})
	equal(t, "the answer", testspace.JSON(t, r), `{"status":"pending","proposal":"`+id+`","added":3,"removed":0,"warnings":[]}`)
	equal(t, "again", s.propose(sif.Facts{Amend: id, TTL: ":ada :tows :dora ."}).Status, sif.Unchanged)
	equal(t, "one that breaks what it holds", s.propose(sif.Facts{Amend: id, Retract: ":dora a :Vessel ."}).Status, sif.Refused)

	_, err := s.Propose(t.Context(), s.person, memory.Turtle(sif.Facts{Amend: id, TTL: ":dora :tons 1 ."}))
	equal(t, "by another caller", fault.KindOf(err), fault.NotFound)
	_, err = s.d.Inbox.Approve(t.Context(), s.person, id, sif.Decision{Revision: 1})
	equal(t, "approving the revision before", fault.KindOf(err), fault.Conflict)
	s.approve(id)
	s.expect("SELECT ?l { :ada :tows/rdfs:label ?l }", `"Beatrix"; "Cleo"; "Dora"`)
	_, err = s.Propose(t.Context(), s.agent, memory.Turtle(sif.Facts{Amend: id, TTL: ":dora :tons 1 ."}))
	equal(t, "once it is approved", fault.KindOf(err), fault.Conflict)

	id = s.stage(":dora :tons 1 .", "")
	equal(t, "to nothing", s.propose(sif.Facts{Amend: id, Retract: ":dora :tons 1 ."}).Status, sif.Unchanged)
	equal(t, "the proposal", s.show(id).State, sif.StateWithdrawn)
	equal(t, "which is not held against the next", codes(s.propose(sif.Facts{TTL: ":dora :tons 1 ."}).Warnings), "")
}

func TestImportingAnExportStagesNothing(t *testing.T) {
	s := fleet(t)
	const crates = `:ada :cargo [ a :Thing ; :tons 1.50, 1e0, "07"^^xsd:integer ; :cargo _:b ] . _:b rdfs:label "crate"@en-GB, "a \"b\"\n" .`
	s.commit(harbour+crates, "")
	s.commit(crates, "") // other blank nodes, though they have the same labels
	s.expect("SELECT (count(*) AS ?n) { :ada :cargo/:cargo ?b }", "2")
	for _, format := range []syntax.Format{syntax.Turtle, syntax.NTriples, syntax.NQuads, syntax.TriG, syntax.JSONLD} {
		var export bytes.Buffer
		testspace.Must(t, s.Export(t.Context(), s.agent, &export, format))
		text := func() memory.Text { return memory.Text{Reader: bytes.NewReader(export.Bytes()), Format: format} }
		r, err := s.another().Propose(t.Context(), s.agent, memory.Request{Add: text()})
		testspace.Must(t, err)
		equal(t, string(format), testspace.JSON(t, r), `{"status":"unchanged"}`)
		r, err = s.Propose(t.Context(), s.agent, memory.Request{Retract: text(), Lint: true})
		testspace.Must(t, err)
		equal(t, "retracting it all", testspace.JSON(t, r), `{"status":"ok","added":0,"removed":28,"warnings":[]}`)
	}
}

func TestTextAsPeopleSaveIt(t *testing.T) {
	s := fleet(t)
	s.commit(harbour, "")
	equal(t, "BOM and CRLF", s.propose(sif.Facts{TTL: "\uFEFF" + strings.ReplaceAll(harbour, "\n", "\r\n\r\n")}).Status, sif.Unchanged)
	r, err := s.Propose(t.Context(), s.agent, memory.Request{Add: memory.Text{Reader: strings.NewReader(":g { :x a :Port }"), Format: syntax.TriG}})
	testspace.Must(t, err)
	equal(t, "a named graph", codes(r.Errors), "syntax")
}

func TestLimits(t *testing.T) {
	t.Parallel()
	s := open(t, testspace.Dir(t, "testdata/fleet"), "fleet", app.Options{Env: testspace.Env(map[string]string{
		"ONTOGATE_LIMITS_UPLOAD_BYTES": "2000", "ONTOGATE_LIMITS_PENDING_PROPOSALS": "1",
	})})
	// Cut at the limit, this would still be Turtle.
	_, err := s.Propose(t.Context(), s.agent, memory.Turtle(sif.Facts{TTL: ":a a :Port ." + strings.Repeat(" ", 3000) + ":b a :Port ."}))
	equal(t, "a large upload", fault.KindOf(err), fault.TooLarge)
	s.stage(":a a :Port .", "")
	equal(t, "too many proposals", codes(s.propose(sif.Facts{TTL: ":b a :Port ."}).Errors), "limit_exceeded")
}

func TestMistakesInTheFiles(t *testing.T) {
	t.Parallel()
	for _, c := range [][4]string{
		{"team/memory/ontology.ttl", "t:Note a owl:Class ;", "t:Note a owl:Class ,;", "memory/ontology.ttl:14:"},
		{"team/memory/ontology.rules", "notEqual(", "print(", "memory/ontology.rules:7:"},
		{"team/memory/ontology.rules", "(?a t:dependsOn ?b)", "(?a t:needs ?b)", "reads t:needs, which the ontology does not declare"},
		{"team/memory/ontology.rules", "(?a t:dependsOn ?b)", "(?a rdfs:subclassOf ?b)", "Did you mean rdfs:subClassOf?"},
		{"team/memory/ontology.rules", "notEqual(", "noValue(?a rdf:type t:Servce) notEqual(", "Did you mean t:Service?"},
		{"team/memory/ontology.rules", "-> (?a t:dependsOn ?c)", "-> (?a t:dependOn ?c)", "concludes t:dependOn, which the ontology does not declare. Did you mean t:dependsOn?"},
		{"team/domain.yaml", "  base:", "  autoApprove: [{classes: [og:Notes], roles: [agent]}]\n  base:", "Did you mean og:Note?"},
		{"team/domain.yaml", "  base:", "  autoApprove: [{classes: [og:Note], roles: [reader]}]\n  base:", "may not propose"},
		{"team/domain.yaml", "  base:", "  language: english\n  base:", "no stemmer"},
		{"team/memory/seed.ttl", "t:alias", "t:alais", "memory/seed.ttl:6: the ontology declares no property t:alais. Did you mean t:alias?"},
		{"team/domain.yaml", "https://team.example/terms#", "terms", `"terms" is not an IRI`},
		{"legal/legal.ontology.yaml", "l:adverseTo", "l:adversTo", "Did you mean l:adverseTo?"},
		{"legal/legal.ontology.yaml", "bind: {client:", "bind: {clent:", "the guard binds clent"},
		{"legal/legal.ontology.yaml", `"ASK {`, `"SELECT * {`, "is a SELECT"},
	} {
		name, _, _ := strings.Cut(c[0], "/")
		dir := testspace.Dir(t, name)
		testspace.Edit(t, dir, "domains/"+c[0], c[1], c[2])
		f, err := app.Read(dir, app.Options{})
		testspace.Must(t, err)
		_, err = f.Check(name)
		if !errors.As(err, new(*app.BrokenError)) {
			t.Fatalf("%s: %v", c[2], err)
		}
		contains(t, err.Error(), c[3])
	}
}
