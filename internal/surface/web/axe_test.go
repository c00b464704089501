package web_test

import (
	"os"
	"strings"
	"testing"

	"github.com/ontogate/ontogate/internal/testutil/browser"
	"github.com/ontogate/ontogate/internal/testutil/testspace"
	"github.com/ontogate/ontogate/sif"
)

// runAxe leaves in window.findings the serious and critical findings of some rules or, with none, of all.
const runAxe = `(only => { window.findings = null; axe.run({resultTypes: ['violations'], runOnly: only}).then(results => {
	window.findings = results.violations.filter(v => ['serious', 'critical'].includes(v.impact))
		.flatMap(v => v.nodes.slice(0, 3).map(n => v.id + ': ' + n.html.slice(0, 150) + ' ' + n.failureSummary.slice(0, 300)));
}); return true })`

func TestThePagesHaveNoSeriousAxeFinding(t *testing.T) {
	s := newSite(t, "legal", open, nil)
	if os.Getenv("ONTOGATE_TEST_AXE") == "" && os.Getenv("CI") != "true" {
		t.Skip("there is no axe-core: run scripts/test")
	}
	axe, err := os.ReadFile(os.Getenv("ONTOGATE_TEST_AXE"))
	testspace.Must(t, err)
	memo := "{op: update, entity: Matter, filters: {matterNumber: MTR-2023-001}, data: {strategy: '" + strings.Repeat("Wait for their answer. ", 12)
	testspace.Want(t, s.d, sif.OK, "["+memo+"Settle for 400k.'}}]")
	s.approve(s.proposeDelete(2, 2))
	rows := s.propose("[" + memo + "Settle for 40k.'}}, {op: delete, entity: Task, filters: {id: 1}}]")
	s.proposeFacts(`party:polar2 a l:Party ; l:handle "polar2" ; l:name "Polar Logistic" ; l:opposes party:frostway .`, "Seen in a filing")
	b := s.browse()
	for address, then := range map[string]func(){
		"": nil, "../../": nil, "act": nil, "branches/" + rows: nil, "records/Matter?key=MTR-2023-001": nil, "records/Task?key=2": nil, "assertions": nil,
		"ontology": nil, "ontology?view=lifecycles": nil, "ontology?view=rules": nil, "ontology?view=turtle": nil, "describe?uri=party:frostway": nil,
		"search?q=polar": nil, "sparql?query=SELECT+*+%7B%3Fs+l:owns+%3Fo%7D": nil, "audit": nil, "audit/4": nil,
		"branches?kind=memory": func() {
			b.Press("xe")
			b.Click(".narrowing summary", "")
		},
		"notes": func() { b.Click("summary", "New note") }, "commands/bill_matter": nil, "assertions?asOf=2099-01-01": nil,
		"records/Task/edit?key=3": func() {
			b.Fill(`[name="f.title"]`, "Another")
			b.Click("#preview", "")
			b.See(".previewed")
		},
		"records/TimeEntry?by=date:month&by=timekeeper": func() { b.Click("summary", "Group") }, "records/TimeEntry?by=matter": nil, "records/Task/import": nil,
		"records/Matter?client.ne=CL-0001": func() { b.Click("summary", "Filter") },
		"chat": func() {
			b.Click(".examples button", "Unpaid invoices")
			b.See("#steps", "INV-2024-0002")
		},
		"import": func() {
			b.Fill("[name=ttl]", "party:a a l:Prty .")
			b.Click("#propose", "")
			b.See(".findings")
		},
	} {
		b.Go(s.home + address)
		if then != nil {
			then()
			b.WaitLoaded()
		}
		browser.Eval[bool](b, string(axe)+"\n;true")
		for scheme, rules := range map[string]string{"light": "", "dark": "['color-contrast', 'link-in-text-block']"} {
			b.Prefer(scheme)
			browser.Eval[bool](b, runAxe+"("+rules+")")
			b.Until("window.findings")
			for _, finding := range browser.Eval[[]string](b, "window.findings") {
				t.Errorf("%q, %s: %s", address, scheme, finding)
			}
		}
	}
}
