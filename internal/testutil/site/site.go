// Package site opens a whole workspace around one domain, for the tests of
// stores that need review, receipts or seeds.
package site

import (
	"log/slog"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/ontogate/ontogate/internal/app"
	"github.com/ontogate/ontogate/internal/domain/access"
	"github.com/ontogate/ontogate/internal/testutil/testspace"
	"github.com/ontogate/ontogate/internal/testutil/trial"
	"github.com/ontogate/ontogate/sif"
)

// A Site is a domain in a workspace that is open until the test ends.
type Site struct {
	*app.Domain
	// Who sends the batches: at first a local caller in the default role.
	Who access.Principal

	t   testing.TB
	log lockedBuffer
}

// Noon is when each site opens, so that no test runs into another day.
var Noon = time.Date(2025, 6, 2, 12, 0, 0, 0, time.UTC)

// Open makes a domain of some files, in which ${env.NAME} is looked up in env.
func Open(t testing.TB, name string, files, env map[string]string) *Site {
	t.Helper()
	dir := t.TempDir()
	for file, text := range files {
		testspace.Write(t, dir, filepath.Join(app.DomainsDir, name, file), text)
	}
	return At(t, dir, name, env)
}

// At is [Open] for a domain in a workspace's folder. Unlike [testspace.Open] it asks nothing of the stores.
func At(t testing.TB, dir, name string, env map[string]string) *Site {
	t.Helper()
	s := &Site{t: t}
	start := time.Now()
	w, err := app.Open(t.Context(), dir, app.Options{
		Env: testspace.Env(env),
		Now: func() time.Time { return Noon.Add(time.Since(start)) },
		Log: slog.New(slog.NewTextHandler(&s.log, nil)),
	})
	testspace.Must(s.t, err)
	t.Cleanup(func() {
		if err := w.Close(); t.Failed() {
			log := s.Log()
			t.Logf("closed with %v; the log ends with:\n%s", err, log[max(0, len(log)-1500):])
		}
	})
	s.Domain, err = w.Acquire(name)
	testspace.Must(s.t, err)
	s.As("", "")
	return s
}

// As sends the batches that follow as that user, in that role.
func (s *Site) As(user, role string) { s.Who = s.Local(sif.Caller{User: user, Role: role}, app.CLI) }

// Provision returns the domain's provisioner.
func (s *Site) Provision() *app.Provisioner {
	s.t.Helper()
	p, err := s.Provisioner(s.Who)
	testspace.Must(s.t, err)
	return p
}

// Install creates the tables and loads the seeds.
func (s *Site) Install() {
	s.t.Helper()
	_, err := s.Provision().Install(s.t.Context(), false)
	testspace.Must(s.t, err)
	_, err = s.Provision().Seed(s.t.Context())
	testspace.Must(s.t, err)
}

// Send runs a batch, and returns its answer with the trace.
func (s *Site) Send(batch string) sif.Response {
	return s.Submit(s.t.Context(), s.Who, app.Submission{Text: []byte(batch), Trace: true})
}

// Expect runs operations whose [trial.Gist] has to be as wanted.
func (s *Site) Expect(operations, want string) sif.Response {
	s.t.Helper()
	r := s.Send(trial.Batch(operations))
	if got := trial.Gist(s.t, r); got != want {
		s.t.Errorf("%.600s\n got %.2000s %v\nwant %.2000s", operations, got, r.Errors, want)
	}
	return r
}

// Approve runs operations that have to wait for a person, and then to apply.
func (s *Site) Approve(operations string) sif.Proposal {
	s.t.Helper()
	p, err := s.Inbox.Approve(s.t.Context(), s.Who, s.Expect(operations, string(sif.Pending)).Proposal, sif.Decision{})
	if err != nil {
		s.t.Errorf("%s: %v %v", operations, err, p.Difference)
	}
	return p
}

// Log returns what the workspace has logged.
func (s *Site) Log() string {
	s.log.mu.Lock()
	defer s.log.mu.Unlock()
	return s.log.text.String()
}

// A lockedBuffer collects a log that several goroutines write.
type lockedBuffer struct {
	mu   sync.Mutex
	text strings.Builder
}

func (w *lockedBuffer) Write(p []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.text.Write(p)
}
