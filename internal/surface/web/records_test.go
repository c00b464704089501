package web_test

import (
	"fmt"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"github.com/ontogate/ontogate/internal/testutil/browser"
	"github.com/ontogate/ontogate/internal/testutil/testspace"
	"github.com/ontogate/ontogate/sif"
)

func addFilter(b *browser.Browser, field, control, operator string, set func()) {
	chips := browser.Eval[int](b, "document.querySelectorAll('.chip').length")
	b.Click("summary", "Filter")
	b.See("#filter [name=op]")
	b.Choose("#filter [name=field]", field)
	b.See("#filter " + control)
	b.Choose("#filter [name=op]", operator)
	set()
	b.Click("#filter button", "Apply")
	b.Until(fmt.Sprintf("document.querySelectorAll('.chip').length === %d", chips+1))
}

func TestAListIsFilteredByWhatItShows(t *testing.T) {
	s := newSite(t, "legal", open, nil)
	b := s.browse()
	b.Go(s.home + "records/Matter?sort=-matterNumber")
	addFilter(b, "client", "[list]", "eq", func() {
		b.Fill("[name=value]", "merid")
		b.Until("[...document.querySelector('datalist').options].map(o => o.value).join() === 'Meridian Foods'")
		b.Fill("[name=value]", "Meridian Foods")
	})
	b.See(".chip", "Client is Meridian Foods")
	wantColumn(b, "MTR-2024-006", "MTR-2023-001")
	for _, area := range []string{"litigation", "estates"} {
		addFilter(b, "practiceArea", "select[name=value]", "ne", func() { b.Choose("[name=value]", area) })
	}
	wantColumn(b, "MTR-2024-006")

	b.Click("summary", "Columns")
	b.Click("#columns label", "Hours logged")
	b.Click("#columns label", "Title")
	b.Click("#columns button", "")
	b.Until("(head => head.includes('Hours logged') && !head.includes('Title'))(document.querySelector('thead').innerText)")
	list := browser.Eval[string](b, "[...new URLSearchParams(location.search)].map(String).sort().join()")
	b.Click("td a", "MTR-2024-006")
	b.Click(".crumb", "")
	b.Until(fmt.Sprintf("[...new URLSearchParams(location.search)].map(String).sort().join() === %q", list))

	testspace.Want(t, s.d, sif.OK, `[{op: create, entity: Hearing, data: {matter: MTR-2023-001, attending: derek@hartwell-okafor.example, kind: trial,
		startsAt: "2031-07-03T02:30:00Z", endsAt: "2031-07-03T03:00:00Z"}}]`)
	b.Go(s.home + "records/Hearing")
	addFilter(b, "startsAt", "[name=time]", "eq", func() { b.Choose("[type=date]", "2031-07-02") })
	wantColumn(b, "trial")
	b.See("td", "2031-07-02 21:30 CDT")

	b.Resize(390, 844, 1)
	b.Go(s.home + "records/Matter?title.contains=supplier+agree")
	if width := browser.Eval[int](b, "document.querySelector('main [name=q]').offsetWidth"); width < 200 {
		t.Errorf("beside a filter, the text box is %d pixels wide", width)
	}
}

// Each address must list the rows that a find does.
func TestFiltersAgreeWithFinds(t *testing.T) {
	s := newSite(t, "legal", open, nil)
	testspace.Want(t, s.d, sif.OK, `[{op: create, entity: Hearing, data: {matter: MTR-2023-001, attending: derek@hartwell-okafor.example, kind: trial,
		startsAt: "2031-07-03T02:30:00Z", endsAt: "2031-07-03T03:00:00Z"}}]`)
	rowLinks := regexp.MustCompile(`<tr><td><a href="records/\w+\?key=([^"]+)`)
	label := "MTR-2023-001 · " + sif.Format(testspace.Want(t, s.d, sif.OK, "[{op: find, entity: Matter, limit: 1}]").Results[0].Rows[0].Get("title"))
	const late = `startsAt: "2031-07-03T02:30:00Z"`
	for address, find := range map[string]string{
		"Matter?client.eq=meridian foods":                                    "filters: {client.name: Meridian Foods}",
		"Matter?client.eq=Meridian Foods&client.eq=Elena Vasquez":            "filters: {client.name: {in: [Meridian Foods, Elena Vasquez]}}",
		"Matter?client.ne=Meridian Foods&client.ne=Elena Vasquez":            "filters: {client.name: {notIn: [Meridian Foods, Elena Vasquez]}}",
		"Matter?client.contains=vasq&client.contains=foods":                  "filters: {client.name: {in: [Meridian Foods, Elena Vasquez]}}",
		"Matter?team.has=Priya Raman":                                        "relations: [{rel: team, filters: {name: Priya Raman}, fields: []}]",
		"Matter?sort=-client":                                                "sort: {field: client.name, dir: desc}",
		"Matter?q=derek oka&columns=title&columns=leadLawyer":                "filters: {leadLawyer.name: Derek Okafor}",
		"Matter?q=ACTIVE":                                                    "filters: {status: active}",
		"Task?matter.eq=" + label:                                            "filters: {matter: MTR-2023-001}",
		"Task?assignee.notNull=true":                                         "filters: {assignee: {ne: null}}",
		"MatterNote?q=derek&sort=aboutMatter&columns=subject&columns=author": "filters: {author.name: Derek Okafor}, sort: {field: aboutMatter}",
		"Document?privileged.eq=yes":                                         "filters: {privileged: true}",
		"Hearing?startsAt.eq=2031-07-02 21:30 CDT":                           "filters: {" + late + "}",
		"Hearing?startsAt.gt=2031-07-01&startsAt.lte=2031-07-02&q=trial":     "filters: {" + late + "}",
		"Hearing?startsAt.ne=2031-07-02&startsAt.ne=2031-07-05":              `filters: {startsAt: {lt: "2031-01-01T00:00:00Z"}}`,
	} {
		entity, query, _ := strings.Cut(address, "?")
		var got, want []string
		for _, m := range rowLinks.FindAllStringSubmatch(s.ask(s.home+"records/"+entity+"?"+url.PathEscape(query), nil, 200, "!notice bad"), -1) {
			got = append(got, m[1])
		}
		for _, row := range testspace.Want(t, s.d, sif.OK, fmt.Sprintf("[{op: find, entity: %s, %s}]", entity, find)).Results[0].Rows {
			want = append(want, sif.Format(row.Get(s.d.Ontology.Entity(entity).Key[0].Name)))
		}
		if len(want) == 0 || fmt.Sprint(got) != fmt.Sprint(want) {
			t.Errorf("%s lists %v, want %v", address, got, want)
		}
	}
	s.ask(s.home+"records/Matter?client.eq=CL-0001", nil, 200, "Client is Meridian Foods")
	s.ask(s.home+"records/Matter?client.eq=Meridian", nil, 200, "No rows")
	s.ask(s.home+"records/Hearing?startsAt.eq=2031-07-02+21:30+XYZ", nil, 200, "is not a time")
}

func TestTheConsoleSaysThatAnAnswerIsCutOrEmpty(t *testing.T) {
	s := newSite(t, "legal", open, nil)
	b := s.browse()
	b.Go(s.home + "chat")
	b.Fill("#composer textarea", `[{"op":"find","entity":"Hearing","limit":1},{"op":"find","entity":"Task","filters":{"title":"None"}},
		{"op":"find","entity":"Matter","filters":{"matterNumber":"MTR-2023-001"},"relations":[{"rel":"tasks","limit":1}]}]`)
	b.Click("#send", "")
	b.See("#messages", "1 row, and there are more", "No rows", "only the first of", " CDT")
}

func TestSearchFindsKeysAndPagesItsHits(t *testing.T) {
	s := newSite(t, "team", open, nil)
	var ttl strings.Builder
	for i := range 45 {
		fmt.Fprintf(&ttl, "note:n%02d a t:Note ; rdfs:label \"Zebra %02[1]d\" ; t:source \"s\" .\n", i)
	}
	s.approve(s.proposeFacts(ttl.String(), ""))
	b := s.browse()
	b.Go(s.home + "search?q=INC-002")
	b.See("td", "INC-002")
	b.Go(s.home + "search?q=zebra")
	b.See("main", "45 hits", "1–20 of 45")
	b.Click("[rel=next]", "")
	b.See("main", "21–40 of 45", "Zebra 20", "Zebra 39")

	b.Resize(390, 844, 1)
	b.Go(s.home + "describe?uri=service:payments")
	if !browser.Eval[bool](b, `(links => links.length > 2 && links.every(e => (box => box.left >= 0 && box.right <= innerWidth)(e.getBoundingClientRect())))(
		[...document.querySelectorAll('main .card:has(.picture) a')].filter(e => e.checkVisibility()))`) {
		t.Error("some neighbours are off the screen")
	}
}

func TestTheLogIsAskedAboutARecord(t *testing.T) {
	s := newSite(t, "legal", open, nil)
	testspace.Want(t, s.d, sif.OK, `[{op: update, entity: Task, filters: {id: 1}, data: {title: Last title}}]`)
	testspace.Want(t, s.d, sif.OK, `[{op: update, entity: Task, filters: {id: 2}, data: {title: Another}}]`)
	testspace.Want(t, s.d, sif.OK, `[{op: update, entity: Staff, filters: {name: Derek Okafor}, data: {title: Founder}}]`)
	deleted := s.proposeDelete(1, 1)
	rejected := s.proposeDelete(2, 2)
	s.agent.User = "miriam"
	s.approve(deleted)
	_, err := s.d.Inbox.Reject(t.Context(), s.agent, rejected, sif.Decision{})
	testspace.Must(t, err)
	b := s.browse()
	b.Go(s.home + "audit")
	b.See("tr:nth-child(1)", "Delete Task Another", "bot as manager, rejected by miriam as manager")
	b.See("tbody", "proposed, since approved", "proposed, since rejected")
	b.Choose("[name=entity]", "Task")
	b.Fill("[name=key]", "1")
	b.Press("\r")
	b.Until(`document.querySelectorAll('tbody tr').length === 4`)
	b.See("tbody", "Delete Task Last title", "proposed, since approved", "Update Task Last title", "Seed primary")
	b.Click("td a", "Delete")
	b.See("dd", "bot as manager, approved by miriam as manager")
	b.Until(`/ C[DS]T/.test(document.querySelector('.fields').innerText)`)
	b.Click(".change a", "Last title")
	b.See("main", "deleted", "History", "Update", "approved by miriam")

	s.ask(s.home+"audit?entity=Staff", nil, 200, "Update Lawyer Derek", "!Update Task")
	s.ask(s.home+"audit?entity=Staff&key=derek@hartwell-okafor.example", nil, 200, "Update Lawyer Derek")
	s.ask(s.home+"audit?entity=Task&key=one", nil, 200, "notice bad")
	s.ask(s.home+"records/Task?key=99", nil, 404)
	s.ask(s.root+"/api/domains/legal/audit?entity=Task&key=1&kind=write", nil, 200, "Last title", "!Another")
	s.ask(s.home+"act", url.Values{"role": {"client"}, "user": {meridian}}, 200)
	s.ask(s.home+"audit?entity=Matter&key=MTR-2023-001", nil, 200, ">Seed")
	s.ask(s.home+"audit?entity=Matter&key=MTR-2023-002", nil, 200, "No records")
	s.ask(s.home+"records/Task?key=1", nil, 404)
}

func TestADownloadHoldsNoFormula(t *testing.T) {
	s := newSite(t, "team", open, nil)
	query := url.QueryEscape(`SELECT ?n { VALUES ?n { "=1+1" " @SUM(A1)" "-2+3" -2.5 "plain" } }`)
	s.ask(s.home+"sparql?download=csv&query="+query, nil, 200, "n\r\n'=1+1\r\n' @SUM(A1)\r\n'-2+3\r\n-2.5\r\nplain\r\n")
}
