package web_test

import (
	"html"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"github.com/ontogate/ontogate/internal/app"
	"github.com/ontogate/ontogate/internal/state/audit"
	"github.com/ontogate/ontogate/internal/testutil/testspace"
	"github.com/ontogate/ontogate/sif"
)

// wantRows wants a find to hold some texts.
func (s *site) wantRows(find string, texts ...string) {
	s.Helper()
	got := testspace.JSON(s, testspace.Want(s.T, s.d, sif.OK, "["+find+"]"))
	for _, text := range texts {
		if !strings.Contains(got, text) {
			s.Errorf("%s lacks %s: %s", find, text, got)
		}
	}
}

var previewInputs = regexp.MustCompile(`name="(stamp|intent|send)" value="([^"]*)"`)

// preview posts a form, wants some texts in its preview, and returns the form that its button would send.
func (s *site) preview(address string, form url.Values, texts ...string) url.Values {
	s.Helper()
	sent := url.Values{}
	for name, values := range form {
		sent[name] = values
	}
	for _, m := range previewInputs.FindAllStringSubmatch(s.ask(s.home+address, form, 200, append(texts, "What this would do")...), -1) {
		sent.Set(m[1], html.UnescapeString(m[2]))
	}
	return sent
}

func TestARowIsCreatedEditedAndMovedByForms(t *testing.T) {
	s := newSite(t, "legal", open, nil)
	b := s.browse()
	b.Go(s.home + "records/Matter?key=MTR-2023-001")
	b.Click(".actions a", "New task")
	wantValue(b, `[name="f.matter"]`, "MTR-2023-001 · Meridian Foods v. Polar Logistics (MTR-2023-001)")
	b.Fill(`[name="f.title"]`, "Call <b>the</b> court")
	b.Fill(`[name="f.assignee"]`, "sof")
	b.Until(`document.querySelector('datalist option[value="Sofia Ramirez (sofia@hartwell-okafor.example)"]')`)
	b.Fill(`[name="f.assignee"]`, "sofia ramirez")
	b.Choose(`[name="f.dueDate"]`, "2031-02-03")
	b.Press("\r")
	b.See(".previewed", "Call <b>the</b> court", "2031-02-03", "Sofia Ramirez")
	b.WaitLoaded()
	b.Fill(`[name="f.title"]`, "Call the court")
	b.See("#send:disabled")
	b.Click("#preview", "")
	b.See(".previewed:not(.outdated)", "Call the court")
	s.wantRows("{op: find, entity: Task, filters: {dueDate: 2031-02-03}}", `"rows":[]`)
	b.Click("#send", "Create")
	b.See(".banner.done", "Created")
	b.See("h1", "Call the court")

	b.Click("#actions a", "Edit")
	b.Choose(`[name="f.priority"]`, "high")
	b.Fill(`[name="f.assignee"]`, " ")
	b.Click("#preview", "")
	b.Click("#send", "Save")
	b.See("#history", "Update", "Priority")
	b.Click("#actions button", "Start")
	b.See(".previewed", "in_progress")
	b.Click("#send", "Start")
	b.See("h1", "in_progress")
	s.wantRows("{op: find, entity: Task, filters: {dueDate: 2031-02-03}}", `"title":"Call the court"`, `"priority":"high"`, `"assignee":null`, `"status":"in_progress"`)

	b.Click("#actions button", "Delete")
	b.See(".previewed", "This will wait for a person")
	b.Click("#send", "Send for approval")
	b.See("#pane", "Delete Task Call the court", "pending")
}

func TestACommandHasAFormOnTheRowsThatItTakes(t *testing.T) {
	s := newSite(t, "retail", open, nil)
	b := s.browse()
	s.loadsMayFail = true
	b.Go(s.home + "records/Order?key=A-1002")
	b.Click("#actions a", "Change order items")
	wantValue(b, `[name="f.order"]`, "A-1002")
	b.Fill(`[name="f.changes.0.item"]`, "shirt-l-white")
	b.Fill(`[name="f.changes.0.newItem"]`, "shoe-41")
	b.Fill(`[name="f.method"]`, "ines-card")
	b.Click("[name=add]", "")
	b.Until(`document.activeElement.name === 'f.changes.1.item'`)
	b.Click("#preview", "")
	b.See(".notice.bad")
	b.Fill(`[name="f.changes.0.newItem"]`, "shirt-l-indigo")
	b.Click("#preview", "")
	b.See(".previewed", "Payment", "6.50")
	b.Click("#send", "Change order items")
	b.See(".notice.good", "Done")
	b.See("#answer", "A-1002", "shirt-l-indigo")
	s.wantRows("{op: find, entity: Payment, filters: {order: A-1002, method: ines-card}}", `"amount":"6.50"`)
}

func TestAFormDoesWhatItsPreviewShowedOnce(t *testing.T) {
	s := newSite(t, "legal", open, nil)
	const edit = "records/Task/edit?key=1"
	form := url.Values{"f.title": {"Mine"}, "was.f.title": {"Old"}}
	sent := s.preview(edit, form, "Mine")
	testspace.Want(t, s.d, sif.OK, "[{op: update, entity: Task, filters: {id: 1}, data: {title: Theirs}}]")
	s.ask(s.home+edit, sent, 200, "would no longer do what its preview showed", "<del>Theirs</del>")

	sent = s.preview(edit, form)
	sent.Set("f.title", "Unseen")
	s.ask(s.home+edit, sent, 200, "What this would do", "<ins>Unseen</ins>")
	s.wantRows("{op: find, entity: Task, filters: {id: 1}}", `"title":"Theirs"`)

	const create = "records/Task/new"
	sent = s.preview(create, url.Values{"f.title": {"Twice"}, "f.matter": {"MTR-2023-001"}, "reason": {"Asked by phone"}})
	for range 2 {
		s.ask(s.home+create, sent, 200, "Created.")
	}
	s.wantRows("{op: find, entity: Task, filters: {title: Twice}, aggregate: {fn: count}}", `"value":1`)
	log, err := s.d.Audit(t.Context(), s.agent, audit.Filter{Kind: audit.Write, Status: "ok", Limit: 2})
	if err != nil || !strings.Contains(testspace.JSON(t, log), "Asked by phone") {
		t.Errorf("the log lacks the reason: %v", err)
	}
}

func TestAFormSaysWhatIsWrongBesideItsField(t *testing.T) {
	s := newSite(t, "legal", open, nil)
	testspace.Want(t, s.d, sif.OK, "[{op: create, entity: Paralegal, data: {email: twin@x.example, name: Sofia Ramirez, hourlyRate: 100}}]")
	entry := func(name, value string) url.Values {
		form := url.Values{"f.hours": {"1"}, "f.matter": {"MTR-2023-001"}, "f.timekeeper": {"Derek Okafor"}, "f.description": {"Kept <as typed>"}}
		form.Set(name, value)
		return form
	}
	for _, c := range [][3]string{
		{"f.hours", "25", "24"}, {"f.hours", "", "This is needed."}, {"f.date", "2024-13-01", "is not a date"},
		{"f.timekeeper", "Nobody", "There is no staff &#34;Nobody&#34;"}, {"f.timekeeper", "Sofia Ramirez", "2 rows are called"},
	} {
		page := s.ask(s.home+"records/TimeEntry/new", entry(c[0], c[1]), 422, "Kept &lt;as typed&gt;", "!What this would do")
		_, after, _ := strings.Cut(page, `name="`+c[0]+`"`)
		if beside, _, _ := strings.Cut(after, "</label>"); !strings.Contains(beside, c[2]) {
			t.Errorf("%s = %q: %q is not beside its field", c[0], c[1], c[2])
		}
	}
	s.preview("records/TimeEntry/new", entry("f.timekeeper", "Sofia Ramirez (twin@x.example)"), "twin@x.example")
	s.ask(s.home+"records/TimeEntry/new", entry("f.matter", "MTR-2023-003"), 422, "Time can only be logged on an active matter")
}

func TestAnEditLeavesAloneWhatItsControlsCannotShow(t *testing.T) {
	t.Parallel()
	dir := testspace.Dir(t)
	testspace.Write(t, dir, "domains/odd/domain.yaml", "{name: Odd, timezone: Asia/Tokyo, ontology: o.yaml}")
	testspace.Write(t, dir, "domains/odd/o.yaml", "entities: {Thing: {properties: {name: string, lines: string, blank: string, body: text, at: datetime, whole: datetime, more: json, ratio: float, on: boolean}}}")
	s := serve(t, dir, "odd", open, app.Options{})
	const rest = `"lines":"a\r\nb","blank":"","body":"\n x ","at":"2024-03-01T09:30:15.250Z","whole":"2024-03-01T00:00:00Z","more":{"a":[1]},"ratio":1e-7,"on":false`
	testspace.Want(t, s.d, sif.OK, `[{"op": "create", "entity": "Thing", "data": {"name": "Old", `+rest+`}}]`)
	before := testspace.JSON(t, testspace.Want(t, s.d, sif.OK, "[{op: find, entity: Thing}]"))
	b := s.browse()
	b.Go(s.home + "records/Thing/edit?key=1")
	wantValue(b, `[name="f.at"]`, "2024-03-01T18:30:15")
	b.Fill(`[name="f.name"]`, "New")
	b.Click("#preview", "")
	b.Click("#send", "")
	b.See(".banner.done")
	s.wantRows("{op: find, entity: Thing}", strings.Replace(before, "Old", "New", 1))

	b.Go(s.home + "records/Thing/edit?key=1")
	b.Choose(`[name="f.at"]`, "2025-01-01T09:00")
	b.Fill(`[name="f.more"]`, `{"b": 2}`)
	b.Choose(`[name="f.on"]`, "yes")
	b.Click("#preview", "")
	b.Click("#send", "")
	b.See(".banner.done")
	s.wantRows("{op: find, entity: Thing}", `"at":"2025-01-01T00:00:00`, `"more":{"b":2}`, `"on":true`)
}

func TestFormsOfferOnlyWhatTheRoleMayDo(t *testing.T) {
	s := newSite(t, "legal", open, nil)
	s.ask(s.home+"records/Matter/link?key=MTR-2023-003&relation=team", s.preview("records/Matter/link?key=MTR-2023-003&relation=team", url.Values{"f.Staff": {"Tomasz Wójcik"}}), 200, "Saved.", "tom@hartwell-okafor.example")
	s.ask(s.home+"act", url.Values{"role": {"client"}, "user": {meridian}}, 200)
	s.ask(s.home+"records/Matter?key=MTR-2023-001", nil, 200, "!/edit?", "!/delete?", "!/transition?", "!commands/", "!/new", "!/link?")
	s.ask(s.home+"records/Client/edit?key=CL-0001", nil, 200, `name="f.phone"`, `!name="f.name"`, "!creditNote")
	s.ask(s.home+"records/Client/edit?key=CL-0002", nil, 404)
	s.ask(s.home+"records/Matter/new", nil, 404)
	s.ask(s.home+"commands/bill_matter", nil, 404)
	s.ask(s.home+"records/Matter/delete?key=MTR-2023-001", url.Values{}, 422, "may not delete")
	s.preview("records/Client/edit?key=CL-0001", url.Values{"f.phone": {"1"}, "was.f.phone": {""}}, "!Credit note")
}

func TestTheInboxIsFilteredByCommand(t *testing.T) {
	t.Parallel()
	dir := testspace.Dir(t, "legal")
	testspace.Edit(t, dir, "domains/legal/domain.yaml", "approvals:", "approvals:\n  - {command: bill_matter}")
	s := serve(t, dir, "legal", open, app.Options{})
	s.propose("[{op: call, command: bill_matter, args: {matter: MTR-2023-001}}]")
	s.proposeDelete(1, 1)
	s.ask(s.home+"inbox/filters", nil, 200, "<option>bill_matter")
	s.ask(s.home+"branches?verb=bill_matter", nil, 200, "bill_matter(matter: MTR-2023-001)", "!Reason 1.")
}
