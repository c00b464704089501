package web_test

import (
	"net/url"
	"path/filepath"
	"testing"

	"github.com/ontogate/ontogate/internal/testutil/testspace"
	"github.com/ontogate/ontogate/sif"
)

func TestAFileOfRowsIsPreviewedAndImported(t *testing.T) {
	s := newSite(t, "legal", open, nil)
	dir := t.TempDir()
	testspace.Write(t, dir, "tasks.csv", "Our tasks\n\nID;Title;Deadline;Matter;Colour\n1;<b>Renamed</b>;01/02/2031;MTR-2023-001;red\n;Fresh;03/02/2031;MTR-2023-001;blue\n")
	b := s.browse()
	b.Go(s.home + "records/Task")
	b.Click("#actions a", "Import")
	b.See("[name=file]")
	b.Upload("[name=file]", filepath.Join(dir, "tasks.csv"))
	b.See("#outcome .notice.bad", "column Deadline", "column Colour")
	b.Until(`!document.getElementById('outcome').innerText.includes('--')`)
	b.Choose(`select:has([value="Deadline="])`, "Deadline=dueDate")
	b.Choose(`select:has([value="Colour="])`, "Colour=")
	b.Choose("[name=dateOrder]", "dmy")
	b.Choose("[name=onExisting]", "update")
	b.See(".previewed", "1 new, 1 updated, 0 skipped", "<b>Renamed</b>", "2031-02-03")
	s.wantRows("{op: find, entity: Task, filters: {title: Fresh}}", `"rows":[]`)

	testspace.Want(t, s.d, sif.OK, "[{op: update, entity: Task, filters: {id: 1}, data: {title: Meanwhile}}]")
	b.Click("#send", "Import")
	b.See("#outcome", "would no longer do what its preview showed", "Meanwhile")
	s.wantRows("{op: find, entity: Task, filters: {title: Fresh}}", `"rows":[]`)
	b.Press("⎋") // so that the next click is no repeat
	b.Click("#send", "Import")
	b.See(".banner.done", "Imported")
	s.wantRows("{op: find, entity: Task, filters: {dueDate: {gte: 2031-01-01}}}", "Renamed", "2031-02-01", "Fresh", "2031-02-03")
}

func TestAListIsDownloadedWithItsFiltersAndColumns(t *testing.T) {
	s := newSite(t, "legal", open, nil)
	testspace.Want(t, s.d, sif.OK, `[{op: create, entity: Task, rows: [{matter: MTR-2023-001, title: "=1+x", dueDate: 2031-01-01}, {matter: MTR-2023-001, title: Later, dueDate: 2031-01-02}]}]`)
	const list = "records/Task?columns=title&columns=dueDate&dueDate.gte=2031-01-01&sort=-dueDate"
	s.ask(s.home+list, nil, 200, "download=csv")
	if got, want := s.ask(s.home+list+"&download=csv", nil, 200), "title,dueDate\nLater,2031-01-02\n'=1+x,2031-01-01\n"; got != want {
		t.Errorf("the file is %q, want %q", got, want)
	}
	s.ask(s.home+"records/Task?dueDate.gte=never&download=csv", nil, 200, "notice bad")
	s.ask(s.home+"act", url.Values{"role": {"client"}, "user": {meridian}}, 200)
	s.ask(s.home+"records/Client?download=csv", nil, 200, "Meridian", "!Tallgrass", "!creditNote")
	s.ask(s.home+"records/Matter", nil, 200, "!/import")
	s.ask(s.home+"records/Matter/import", nil, 404)
}
