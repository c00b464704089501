package web_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/http/httptest"
	"net/url"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/ontogate/ontogate/internal/app"
	"github.com/ontogate/ontogate/internal/domain/access"
	"github.com/ontogate/ontogate/internal/memory"
	"github.com/ontogate/ontogate/internal/state/auth"
	"github.com/ontogate/ontogate/internal/surface/server"
	"github.com/ontogate/ontogate/internal/testutil/browser"
	"github.com/ontogate/ontogate/internal/testutil/testmode"
	"github.com/ontogate/ontogate/internal/testutil/testspace"
	"github.com/ontogate/ontogate/sif"
)

const meridian = "legal@meridian-foods.example"

// A site serves one example domain.
type site struct {
	*testing.T
	d          *app.Domain
	agent      access.Principal
	root, home string
	client     *http.Client
	// offline drops each request. loadsMayFail keeps failed ones from failing the test.
	offline      *atomic.Bool
	loadsMayFail bool
}

func newSite(t *testing.T, domain string, opts server.Options, env map[string]string) *site {
	t.Parallel()
	return serve(t, testspace.Dir(t, domain), domain, opts, app.Options{Env: testspace.Env(env)})
}

func serve(t *testing.T, dir, domain string, opts server.Options, with app.Options) *site {
	w := testspace.Open(t, dir, with)
	handler := server.Handler(w, opts)
	offline := new(atomic.Bool)
	listener := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if offline.Load() {
			panic(http.ErrAbortHandler)
		}
		handler.ServeHTTP(w, r)
	}))
	t.Cleanup(listener.Close)
	jar, _ := cookiejar.New(nil) // it has no options to get wrong
	s := &site{T: t, offline: offline, d: testspace.Domain(t, w, domain), root: listener.URL, home: listener.URL + "/d/" + domain + "/", client: &http.Client{Jar: jar}}
	s.agent = testspace.As(s.d, "", "bot")
	return s
}

var open = server.Options{NoAuth: true}

// browse starts a browser, whose console must stay clean.
func (s *site) browse() *browser.Browser {
	testmode.Slow(s)
	path, err := browser.Find()
	if err != nil && os.Getenv("CI") != "true" {
		s.Skip("there is no Chromium: run scripts/test")
	}
	testspace.Must(s, err)
	b := browser.Start(path, s.Fatal)
	s.Cleanup(func() {
		b.Close()
		for _, message := range b.ConsoleErrors() {
			// A page may be polling as its session ends.
			if !strings.HasPrefix(message, "Failed to load resource") || (!s.loadsMayFail && !strings.HasSuffix(message, "/live")) {
				s.Errorf("the console has %q", message)
			}
		}
	})
	return b
}

func (s *site) token(t auth.Token) (secret, id string) {
	secret, err := s.d.CreateToken(s.Context(), s.agent, &t, 0)
	testspace.Must(s, err)
	return secret, t.ID
}

// propose stages a batch that is written in YAML.
func (s *site) propose(batch string) string {
	s.Helper()
	response := testspace.Run(s.d, s.agent, batch)
	if response.Status != sif.Pending {
		s.Fatalf("got %s", testspace.JSON(s, response))
	}
	return response.Proposal
}

func (s *site) proposeFacts(ttl, reason string) string {
	s.Helper()
	m, err := s.d.Graph()
	testspace.Must(s, err)
	response, err := m.Propose(s.Context(), s.agent, memory.Turtle(sif.Facts{TTL: ttl, Reason: reason}))
	testspace.Must(s, err)
	if response.Status != sif.Pending {
		s.Fatalf("got %s", testspace.JSON(s, response))
	}
	return response.Proposal
}

func (s *site) approve(id string) {
	s.Helper()
	_, err := s.d.Inbox.Approve(s.Context(), s.agent, id, sif.Decision{})
	testspace.Must(s, err)
}

func (s *site) wantState(id string, want sif.State) sif.Proposal {
	s.Helper()
	p, err := s.d.Inbox.Get(s.Context(), s.agent, id)
	testspace.Must(s, err)
	if p.State != want {
		s.Errorf("%s is %s, want %s", p.Summary, p.State, want)
	}
	return p
}

// ask gets an address, or posts a form to it, and wants a status and some texts. A text that starts with ! must be absent.
func (s *site) ask(address string, form url.Values, status int, texts ...string) string {
	s.Helper()
	method := map[bool]string{true: http.MethodGet, false: http.MethodPost}[form == nil]
	request, err := http.NewRequestWithContext(s.Context(), method, address, strings.NewReader(form.Encode()))
	testspace.Must(s, err)
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	response, err := s.client.Do(request)
	testspace.Must(s, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	testspace.Must(s, err)
	if response.StatusCode != status {
		s.Errorf("%s %s: status %d, want %d", method, address, response.StatusCode, status)
	}
	for _, text := range texts {
		if text, absent := strings.CutPrefix(text, "!"); strings.Contains(string(body), text) == absent {
			_, main, _ := strings.Cut(string(body), "<main")
			s.Errorf("%s %s: %q present is %t in %.1500s", method, address, text, absent, main)
		}
	}
	return string(body)
}

// proposeDelete stages the delete of a task, with the reason "Reason N.".
func (s *site) proposeDelete(task, n int) string {
	s.Helper()
	return s.propose(fmt.Sprintf("{reason: Reason %d., operations: [{op: delete, entity: Task, filters: {id: %d}}]}", n, task))
}

// pulse makes the open page ask now what it would ask within seconds.
func pulse(b *browser.Browser) { browser.Eval[bool](b, "dispatchEvent(new Event('focus'))") }

func wantValue(b *browser.Browser, selector, value string) {
	b.Until(fmt.Sprintf("document.querySelector(%q).value === %q", selector, value))
}

// wantColumn waits until the first cells of a list's rows are these, in this order.
func wantColumn(b *browser.Browser, cells ...string) {
	b.Until(fmt.Sprintf("[...document.querySelectorAll('tbody td:first-child')].map(e => e.textContent).join('|') === %q", strings.Join(cells, "|")))
}

func text(b *browser.Browser) string { return browser.Eval[string](b, "document.body.textContent") }
