package adapter_test

import (
	"encoding/json"
	"fmt"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/ontogate/ontogate/internal/state/audit"
	"github.com/ontogate/ontogate/internal/testutil/site"
	"github.com/ontogate/ontogate/internal/testutil/testserver"
	"github.com/ontogate/ontogate/internal/testutil/trial"
	"github.com/ontogate/ontogate/sif"
)

const (
	findNear  = `{"op":"find","entity":"Shelf"}`
	countFar  = `{"op":"find","entity":"Book","aggregate":{"fn":"count"}}`
	createTwo = `{"op":"create","entity":"Book","data":{"title":"first"}},{"op":"create","entity":"Book","data":{"title":"second"}}`
)

// onServers runs a test on each kind of database that has a server.
func onServers(t *testing.T, test func(t *testing.T, kind, address string)) {
	for _, kind := range []string{"postgres", "mariadb", "mysql", "mongodb"} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			address := testserver.Databases[kind](t)
			if kind == "mongodb" { // which otherwise waits for seconds before it gives up
				address += "&serverSelectionTimeoutMS=1000"
			}
			if kind == "mysql" { // a proxy must be able to read what is sent
				address += "?tls=false"
			}
			test(t, testserver.Dialect(kind), address)
		})
	}
}

// library has its shelves in an embedded source, and its books at an address.
func library(t *testing.T, address, options string) *site.Site {
	return site.Open(t, "library", map[string]string{
		"domain.yaml": "name: Library\nontology: o.yaml\nsources:\n  primary: embedded\n  far: {url: '${env.FAR}', entities: [Book], " + options + "}",
		"o.yaml":      "entities: {Shelf: {properties: {room: string}}, Book: {properties: {title: string}}}",
	}, map[string]string{"FAR": address})
}

// says wants an answer with these words, in which nothing of the address appears.
func says(t *testing.T, r sif.Response, address, words string) {
	t.Helper()
	u, _ := url.Parse(address)
	told := fmt.Sprint(r.Errors)
	if !strings.Contains(told, words) || strings.Contains(told, u.Hostname()) || strings.Contains(told, u.Path[1:]) {
		t.Errorf("got %q, want %q and no address", told, words)
	}
}

// eventually waits for a driver to notice that its server is back.
func eventually(t *testing.T, s *site.Site, operation, want string) {
	t.Helper()
	for start := time.Now(); s.Send(trial.Batch(countFar)).Status != sif.OK && time.Since(start) < 30*time.Second; {
		time.Sleep(20 * time.Millisecond)
	}
	s.Expect(operation, want)
}

func TestAWrongPassword(t *testing.T) {
	onServers(t, func(t *testing.T, _, address string) {
		const password = "wr0ng/p@ss"
		u, _ := url.Parse(address)
		u.User = url.UserPassword("test", password)
		s := library(t, u.String(), "")
		r := s.Expect(countFar, "failed unavailable")
		says(t, r, address, "the source far refused the login: check the user and password")
		s.Expect(findNear, "[]")

		_, installing := s.Provision().Install(t.Context(), false)
		pings := s.Ping(t.Context())
		page, err := s.Audit(t.Context(), s.Who, audit.Filter{})
		recorded, _ := json.Marshal(page)
		if installing == nil || pings["far"] == nil || pings["primary"] != nil || err != nil {
			t.Error(installing, pings, err)
		}
		if all := fmt.Sprint(r, installing, pings, s.Log(), string(recorded)); strings.Contains(all, "wr0ng") {
			t.Errorf("the password shows in %s", all)
		}
	})
}

func TestAMissingTable(t *testing.T) {
	onServers(t, func(t *testing.T, _, address string) {
		theirs := library(t, address, "managed: false")
		ours := library(t, address, "")
		says(t, theirs.Expect(countFar, "failed unavailable"), address, "the source far does not match Book: run `ontogate provision reconcile library`")
		says(t, ours.Expect(countFar, "failed unavailable"), address, "run `ontogate provision install library`")
		theirs.Expect(findNear, "[]")
		ours.Install()
		ours.Expect(countFar, "0")
		eventually(t, theirs, countFar, "0")
	})
}

func TestAServerThatGoesAway(t *testing.T) {
	onServers(t, func(t *testing.T, kind, address string) {
		proxy := testserver.NewProxy(t, address)
		s := library(t, proxy.URL, "")
		s.Install()

		proxy.CutAt("second", false)
		r := s.Expect(createTwo, "failed unavailable")
		says(t, r, address, "the source far cannot be reached")
		if !r.Retryable {
			t.Error("a batch that wrote nothing is not retryable")
		}
		s.Expect(`{"op":"create","entity":"Shelf","data":{"room":"A"}}`, `[{"id":1,"room":"A"}]`)
		proxy.Restore()
		eventually(t, s, countFar, "0")

		// The commit arrives and its answer does not. Sent again, the batch finds its receipt.
		once := `{"idempotencyKey":"k",` + trial.Batch(createTwo)[1:]
		proxy.CutAt(map[string]string{"postgres": "COMMIT\x00", "mysql": "\x03COMMIT", "mongodb": "commitTransaction"}[kind], true)
		r = s.Send(once)
		if r.Status != sif.Unknown {
			t.Errorf("a commit whose answer was lost gave %+v", r)
		}
		says(t, r, address, "may or may not have happened")
		proxy.Restore()
		eventually(t, s, countFar, "2")
		if got := trial.Gist(t, s.Send(once)); got != `[{"id":2,"title":"second"}]` {
			t.Errorf("sent again, the batch gave %s", got)
		}
		s.Expect(countFar, "2")

		// A restart between two batches costs no read.
		proxy.Cut()
		proxy.Restore()
		s.Expect(countFar, "2")
	})
}
