// Package trial runs a domain on the engine alone, without review, audit or a
// workspace, for the tests of stores.
package trial

import (
	"bytes"
	"context"
	"encoding/json"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/ontogate/ontogate/internal/base/limit"
	"github.com/ontogate/ontogate/internal/domain"
	"github.com/ontogate/ontogate/internal/domain/access"
	"github.com/ontogate/ontogate/internal/records/engine"
	"github.com/ontogate/ontogate/sif"
	"github.com/ontogate/ontogate/source"
)

// A Domain is loaded, and its sources are open until the test ends.
type Domain struct {
	*domain.Domain
	Engine *engine.Engine
	// Opened and Configs are in the order of Sources.
	Opened  []source.Source
	Configs []source.Config
	// Caller sends the batches: at first no user, in the default role.
	Caller sif.Caller
	// Now is the engine's clock.
	Now func() time.Time
	// Authorizers take effect with the next call of Limit.
	Authorizers []access.Authorizer
	// Log holds what the engine has logged.
	Log bytes.Buffer

	sources map[*domain.Source]source.Source
}

// Load makes a domain of some files, in which ${env.NAME} is looked up in env.
func Load(t testing.TB, files, env map[string]string, open func(source.Config) source.Source) *Domain {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "trial")
	if err := os.Mkdir(dir, 0o700); err != nil {
		t.Fatal(err)
	}
	for name, text := range files {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	loaded, problems := domain.Load(dir, func(name string) (string, bool) { return env[name], env[name] != "" })
	if err := problems.Err(); err != nil {
		t.Fatal(err)
	}
	d := &Domain{Domain: loaded, Now: time.Now, Caller: sif.Caller{Role: loaded.DefaultRole.Name}, sources: map[*domain.Source]source.Source{}}
	t.Cleanup(func() {
		if t.Failed() && d.Log.Len() > 0 {
			t.Logf("the log ends with:\n%s", d.Log.Bytes()[max(0, d.Log.Len()-1000):])
		}
	})
	for _, s := range loaded.Sources {
		config := engine.Config(s)
		opened := open(config)
		t.Cleanup(func() { _ = opened.Close() })
		d.sources[s] = opened
		d.Opened = append(d.Opened, opened)
		d.Configs = append(d.Configs, config)
	}
	d.Limit(limit.Defaults())
	if err := d.Engine.Check(nil).Err(); err != nil {
		t.Fatal(err)
	}
	return d
}

// Limit puts the domain under other limits.
func (d *Domain) Limit(limits limit.Set) {
	now := func() time.Time { return d.Now() }
	d.Engine = engine.New(d.Domain, d.sources, engine.Options{Limits: limits, Now: now, Authorizers: d.Authorizers, Log: slog.New(slog.NewTextHandler(&d.Log, nil))})
}

// Batch puts operations into a batch.
func Batch(operations ...string) string {
	return `{"operations":[` + strings.Join(operations, ",") + `]}`
}

// Submit runs a batch and returns its answer with the trace. It commits whatever the approval rules say.
func (d *Domain) Submit(ctx context.Context, text string) sif.Response {
	batch, err := sif.Parse([]byte(text))
	if err != nil {
		return d.Engine.Answer(err)
	}
	plan, err := d.Engine.Plan(ctx, engine.Request{Batch: batch, Caller: d.Caller})
	if err != nil {
		return d.Engine.Answer(err)
	}
	r := sif.Response{Status: sif.OK}
	err = d.Engine.Transact(ctx, plan, &r.Trace, func(tx *engine.Tx) error {
		outcome, err := tx.Run()
		if err != nil {
			return err
		}
		r.Results = outcome.Results
		if plan.Writes() == nil || batch.DryRun {
			return nil
		}
		return tx.Commit()
	})
	if err != nil {
		failed := d.Engine.Answer(err)
		failed.Trace = r.Trace
		return failed
	}
	return r
}

// Gist sums up a response as one string: the status and first error code, or the last
// result's rows or value as JSON.
func Gist(t testing.TB, r sif.Response) string {
	t.Helper()
	if len(r.Errors) > 0 {
		return string(r.Status) + " " + string(r.Errors[0].Code)
	}
	if r.Status != sif.OK {
		return string(r.Status)
	}
	var last struct{ Rows, Value json.RawMessage }
	text, err := r.Results[len(r.Results)-1].MarshalJSON()
	if err == nil {
		err = json.Unmarshal(text, &last)
	}
	if err != nil {
		t.Fatal(err)
	}
	if last.Rows == nil {
		return string(last.Value)
	}
	return string(last.Rows)
}

// Must runs a batch that has to succeed.
func (d *Domain) Must(t testing.TB, batch string) sif.Response {
	t.Helper()
	r := d.Submit(t.Context(), batch)
	if r.Status != sif.OK {
		t.Fatalf("%.300s\n%s: %v", batch, r.Status, r.Errors)
	}
	return r
}

// Expect runs a batch whose gist has to be as wanted.
func (d *Domain) Expect(t testing.TB, batch, want string) {
	t.Helper()
	r := d.Submit(t.Context(), batch)
	if got := Gist(t, r); got != want {
		t.Errorf("%.600s\n got %.2000s %v\nwant %.2000s", batch, got, r.Errors, want)
	}
}
