package web_test

import (
	"encoding/base64"
	"html"
	"net/url"
	"regexp"
	"testing"

	"github.com/ontogate/ontogate/internal/testutil/browser"
	"github.com/ontogate/ontogate/internal/testutil/testspace"
	"github.com/ontogate/ontogate/sif"
)

func TestAListIsGroupedAndMeasuredWithoutJSON(t *testing.T) {
	s := newSite(t, "legal", open, nil)
	b := s.browse()
	b.Go(s.home + "records/TimeEntry?matter.eq=MTR-2023-001")
	b.Click("summary", "Group")
	b.Choose("#group select", "timekeeper")
	b.Click("#group label.check", "Sum of hours")
	b.Click("#group button", "")
	b.See(".view-bars", "Number of rows", "Sum of hours", "Tomasz Wójcik")
	b.See(".chip", "Matter is")
	b.Click("[data-show]", "Table")
	if !browser.Eval[bool](b, "document.querySelector('.view-table').checkVisibility() && !document.querySelector('.view-bars').checkVisibility()") {
		t.Error("the table has not taken the place of the bars")
	}
	s.ask(s.home+"records/TimeEntry?by=date:year&measure=sum:hours&measure=collectionRate", nil, 200, `data-view="lines"`, "<title>2023: ", "Collection rate")
	s.ask(s.home+"records/TimeEntry?measure=unbilled", nil, 200, "3715.00")
	s.ask(s.home+"records/TimeEntry?by=nothing", nil, 200, "TimeEntry has no property nothing")
	s.ask(s.home+"records/TimeEntry?by=matter&q=nowhere", nil, 200, "No rows")
}

func TestAGroupedAnswerIsAChartAndASafeFile(t *testing.T) {
	s := newSite(t, "legal", open, nil)
	testspace.Want(t, s.d, sif.OK, `[{op: create, entity: Task, data: {matter: MTR-2023-001, title: '=HYPERLINK("x"), <i>', dueDate: 2031-01-01}},
		{op: create, entity: Task, data: {matter: MTR-2023-001, title: Plain, dueDate: 2031-03-01}}]`)
	ask := func(by string, texts ...string) string {
		batch := `[{"op": "find", "entity": "Task", "filters": {"dueDate": {"gte": "2031-01-01"}}, "aggregate": {"fn": "count", "by": [` + by + `]}}]`
		return s.ask(s.home+"chat/run", url.Values{"text": {batch}}, 200, texts...)
	}
	ask(`"dueDate:month"`, `data-show=\"lines\"`, "M0 0L100 0")
	page := ask(`"title", "assignee"`, `data-show=\"bars\"`, `!data-show=\"lines\"`, `!\u003ci\u003e`)
	encoded := regexp.MustCompile(`base64,(.*?)\\"`).FindStringSubmatch(page)[1]
	file, err := base64.StdEncoding.DecodeString(html.UnescapeString(regexp.MustCompile(`\\u0026`).ReplaceAllString(encoded, "&")))
	if want := "title,assignee,value\n\"'=HYPERLINK(\"\"x\"\"), <i>\",,1\nPlain,,1\n"; err != nil || string(file) != want {
		t.Errorf("the file is %q, %v; want %q", file, err, want)
	}
}

func TestTheOverviewShowsTheDeclaredMeasuresOfTheCallersRows(t *testing.T) {
	s := newSite(t, "legal", open, nil)
	s.ask(s.home, nil, 200, `data-load="measures"`)
	s.ask(s.home+"measures", nil, 200, "Time entry · Unbilled", "3,715.00", "Collection rate")
	s.ask(s.home+"act", url.Values{"role": {"client"}, "user": {meridian}}, 200)
	s.ask(s.home+"measures", nil, 200, "Time entry · Billed", "!16,609.50", "!3,715.00")
}
