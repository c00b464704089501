package web_test

import (
	"database/sql"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ontogate/ontogate/internal/app"
	"github.com/ontogate/ontogate/internal/testutil/testspace"
	"github.com/ontogate/ontogate/sif"
)

// ownSite serves a domain that is unlike the examples. Its files are given as names and texts.
func ownSite(t *testing.T, files ...string) *site {
	t.Parallel()
	dir := testspace.Dir(t)
	testspace.Must(t, os.Mkdir(filepath.Join(dir, app.DomainsDir, "own"), 0o777))
	for i := 0; i < len(files); i += 2 {
		testspace.Write(t, dir, "domains/own/"+files[i], files[i+1])
	}
	return serve(t, dir, "own", open, app.Options{})
}

const people = `entities:
  Person: {key: path, label: [first, last], properties: {path: string, first: string, last: string, bio: text}}`

func TestRowsAsRealDataHasThem(t *testing.T) {
	s := ownSite(t, "domain.yaml", "{name: Own, ontology: o.yaml}", "o.yaml", people)
	testspace.Want(t, s.d, sif.OK, `
- {op: create, entity: Person, data: {path: "a/../é ?#&", first: Ann, last: van Dyck, bio: `+strings.Repeat("long ", 40)+`}}
- {op: create, entity: Person, data: {path: b, last: Ann, bio: "\u2764\uFE0F\u200D\U0001F525 \u2764\uFE0F\uFE0E a\u200Db"}}`)
	list := s.home + "records/Person"
	s.ask(list, nil, 200, `?key=a%2F..%2F%C3%A9+%3F%23%26"`, `?key=b"><span class="null">—`)
	s.ask(list+"?key=a%2F..%2F%C3%A9+%3F%23%26", nil, 200, "<h1>Ann van Dyck", `<div class="long"><dt>Bio`)
	s.ask(list+"?key=b", nil, 200, "\u2764\uFE0F\u200D\U0001F525 \u2764\uFE0F<mark", "U+FE0E", "U+200D</mark>b")
	s.ask(s.home+"search/records?q=ann+van+dyck", nil, 200, "van Dyck", "!key=b")
	s.ask(s.home+"audit?entity=Person&key=b", nil, 200, `name="key" value="b"`, "!notice bad")

	s.ask(s.home+"chat", nil, 200, "Some rows of Person")
	s.ask(s.home+"chat/run", url.Values{"text": {`[{"op":"find","entity":"Person"}]`}}, 200, "SELECT", "2 rows")
	s.ask(s.home+"chat/run", url.Values{"text": {`[1]`}}, 200, "unreadable operation")
}

func TestAViewIsListedInFull(t *testing.T) {
	note := strings.Repeat("long ", 80) + "end"
	file := filepath.Join(t.TempDir(), "own.db")
	db, err := sql.Open("sqlite3", file)
	testspace.Must(t, err)
	_, err = db.ExecContext(t.Context(), "CREATE VIEW sale AS SELECT NULL AS state, '"+note+"' AS note")
	testspace.Must(t, errors.Join(err, db.Close()))
	s := ownSite(t, "domain.yaml", "{name: Own, ontology: o.yaml, sources: {primary: {url: 'sqlite:"+file+"', managed: false}}}",
		"o.yaml", "entities: {Sale: {key: none, readOnly: true, properties: {state: string, note: text}}}")
	s.ask(s.home+"records/Sale", nil, 200, `<tr><td><span class="null">—`, note)
}

func TestASourceThatIsAway(t *testing.T) {
	service := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusBadGateway) }))
	t.Cleanup(service.Close)
	s := ownSite(t, "domain.yaml", "{name: Own, ontology: o.yaml, mapping: m.yaml, sources: {primary: {url: '"+service.URL+"'}}}",
		"o.yaml", people, "m.yaml", "Person: {http: {find: {path: /people}}}")
	s.ask(s.home+"counts", nil, 200, "—", "notice bad")
}

func TestALargeOntologyIsDrawnInParts(t *testing.T) {
	var entities strings.Builder
	for i := range 60 {
		fmt.Fprintf(&entities, "  E%d: {relations: {next: {to: E%d}}}\n", i, (i+1)%60)
	}
	s := ownSite(t, "domain.yaml", "{name: Own, ontology: o.yaml}", "o.yaml", "entities:\n"+entities.String())
	s.ask(s.home+"ontology", nil, 200, ">E59</text>", ">E0</text>", ">E1</text>", "!>E2</text>", `id="E2"`)
	b := s.browse()
	b.Go(s.home + "ontology")
	b.Click("#E40 a", "Diagram")
	b.See(".node.current", "E40")
	b.Click(".node", "E41")
	b.See(".node", "E42")
	b.Go(s.home + "records/E59")
	b.Until("document.querySelector('.sidebar [aria-current]').getBoundingClientRect().bottom < innerHeight")
}

func TestAMemoryAlone(t *testing.T) {
	s := ownSite(t, "domain.yaml", "{name: Own, memory: {ontologies: [o.ttl]}}", "o.ttl", "@prefix : <https://own.example/> . :note a owl:DatatypeProperty .")
	s.approve(s.proposeFacts(`:a :note "" .`, ""))
	s.ask(s.home+"describe?uri=:a", nil, 200, `"null">empty`)
	s.ask(s.home+"describe?uri=rdf:type", nil, 200, "Nothing is known about this") // a query's results link to it
	s.ask(s.home+"chat", nil, 200, "Query the memory")
}

func TestABrokenEditIsShownToAnAdministrator(t *testing.T) {
	t.Parallel()
	dir := testspace.Dir(t, "vet")
	s := serve(t, dir, "vet", open, app.Options{Resident: true})
	testspace.Edit(t, dir, "domains/vet/domain.yaml", "roles:", "rolez:")
	testspace.Eventually(t, "the mistake is shown", func() bool { return strings.Contains(s.ask(s.home, nil, 200), "Did you mean roles?") })
}
