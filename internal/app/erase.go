package app

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/ontogate/ontogate/internal/base/fault"
	"github.com/ontogate/ontogate/internal/domain/access"
	"github.com/ontogate/ontogate/internal/memory"
	"github.com/ontogate/ontogate/internal/records/gate"
	"github.com/ontogate/ontogate/internal/state"
	"github.com/ontogate/ontogate/internal/state/audit"
	"github.com/ontogate/ontogate/internal/state/conversation"
	"github.com/ontogate/ontogate/internal/state/erasure"
	"github.com/ontogate/ontogate/internal/state/outbox"
	"github.com/ontogate/ontogate/internal/state/review"
)

// erasableStores lists every store of people's data, in the order in which an erasure takes them.
// Each table of the state store is in one of them, or in [valuelessTables].
func (d *Domain) erasableStores() []erasure.Store {
	return append([]erasure.Store{memory.ErasableNotes, memory.ErasableLog}, d.documentStores()...)
}

// documentStores are those that hold rows.
func (d *Domain) documentStores() []erasure.Store {
	receipts := erasure.Store{Name: "receipts", Erase: d.gate.EraseReceipts}
	return []erasure.Store{review.Erasable, gate.ErasableAnswers, receipts, outbox.Erasable, conversation.Erasable, audit.Erasable}
}

// valuelessTables hold no value of any row, statement or message, and an erasure leaves them as they are.
var valuelessTables = []string{
	"ontogate_settings", "ontogate_tokens", "ontogate_sessions", // keys and callers
	"ontogate_audit_heads", "ontogate_audit_times", "ontogate_audit_runs", "ontogate_memory_heads", // positions
	"ontogate_undos",                              // so a write is still undone at most once
	"ontogate_budgets", "ontogate_budget_batches", // totals, which stay spent
	"ontogate_erasures", // salted digests
}

// An EraseRequest names one row, one resource or one text.
type EraseRequest struct {
	Entity string `json:"entity,omitempty"`
	// Key has commas between its parts.
	Key  string `json:"key,omitempty"`
	URI  string `json:"uri,omitempty"`
	Text string `json:"text,omitempty"`
	// Yes erases. Without it, nothing changes.
	Yes bool `json:"yes,omitempty"`
}

// Erased says what an erasure has done, or would do. It holds none of the values.
type Erased struct {
	// ID is empty for a preview.
	ID     string          `json:"id,omitempty"`
	Stores []erasure.Tally `json:"stores"`
	// Everywhere names the properties whose values go wherever they stand. Those of Shared are
	// also someone else's, and go only from what is about the row or the resource.
	Everywhere []string `json:"everywhere,omitempty"`
	Shared     []string `json:"shared,omitempty"`
	// Notices say what stays.
	Notices []string `json:"notices,omitempty"`
}

// erasureLock lets one erasure run at a time, in all processes.
const erasureLock = "erasure"

// Erase removes values from all that the workspace stores of the domain, for an administrator. Once it has begun, it
// does not end with ctx. If it fails or its process dies, the next erasure or a running server finishes it.
func (d *Domain) Erase(ctx context.Context, who access.Principal, r EraseRequest) (done Erased, err error) {
	if err := d.policy.For(who).MayErase(ctx, d.memory != nil); err != nil {
		return done, err
	}
	if err := r.check(); err != nil {
		return done, err
	}
	w := d.Workspace
	err = w.DB.Alone(ctx, erasureLock, func() error {
		if err := d.collectAll(ctx); err != nil {
			return err
		}
		if r.Yes {
			if err := d.finishErasuresAt(ctx, erasure.Restored, erasure.Begun); err != nil {
				return err
			}
		}
		subject, err := d.subjectOf(ctx, r, &done)
		if err != nil {
			return err
		}
		p := d.newPass(erasure.Erasure{Domain: d.ID, Time: w.Now(), Who: who, Stage: erasure.Begun, Subject: subject})
		if r.Yes {
			p.ID = review.NewID()
			err = d.runErasure(context.WithoutCancel(ctx), p)
		} else {
			p.Preview = true
			err = p.Run(ctx, d.erasableStores()...)
		}
		done.ID = p.ID
		done.Stores = erasure.Count(p.Places)
		return err
	})
	return done, err
}

func (r EraseRequest) check() error {
	const hint = "Give an entity with a key, a uri or a text."
	named := slices.DeleteFunc([]string{r.Entity + r.Key, r.URI, r.Text}, func(s string) bool { return strings.TrimSpace(s) == "" })
	switch {
	case len(named) == 0:
		return fault.New(fault.Malformed, hint, "nothing is named to erase")
	case len(named) > 1:
		return fault.New(fault.Malformed, hint, "an erasure is of one row, one resource or one text")
	case r.Entity != "" && r.Key == "":
		return fault.New(fault.Malformed, "Give the row's key too.", "an erasure is of one row, not of a whole entity")
	}
	return nil
}

// collectAll fails unless the state store has all receipts, since an erasure does not look for them in the sources.
func (d *Domain) collectAll(ctx context.Context) error {
	if err := errors.Join(d.installEmbedded(ctx), d.collect(ctx)); err != nil {
		return fault.New(fault.Unavailable, "Try again once it answers.", "an erasure needs every source: %v", err)
	}
	return nil
}

func (d *Domain) newPass(e erasure.Erasure) *erasure.Pass {
	return &erasure.Pass{Erasure: e, DB: d.Workspace.DB, Now: d.Workspace.Now}
}

func (d *Domain) runErasure(ctx context.Context, p *erasure.Pass) error {
	w := d.Workspace
	save := func() error { return w.DB.Write(ctx, d.ID, func(tx *state.Tx) error { return p.Save(ctx, tx) }) }
	if err := save(); err != nil {
		return err
	}
	w.Step("erasure begun")
	err := p.Run(ctx, d.erasableStores()...)
	if err == nil {
		w.Step("erasure recorded")
		err = d.compact(ctx)
	}
	if err == nil {
		p.Stage = erasure.Done
		err = save()
	}
	if err != nil {
		return fault.New(fault.Unavailable, "Run it again to finish it.", "the erasure %s is not complete: %v", p.ID, err)
	}
	if d.memory != nil && d.memory.Held() > 0 {
		_ = d.memory.Follow(ctx) // it drops the old graph even if it cannot build the new one, and then readers are told why
	}
	return nil
}

// compact rewrites the SQLite files that ontogate manages, whose free pages and logs hold what was deleted.
func (d *Domain) compact(ctx context.Context) error {
	files := []string{d.Workspace.DB.File()}
	for i, s := range d.Sources {
		if file, isSQLite := strings.CutPrefix(d.targets[i].Config.URL, "sqlite:"); isSQLite && s.Managed {
			files = append(files, file)
		}
	}
	for _, file := range files {
		if file == "" || !exists(file) {
			continue
		}
		if err := state.Compact(ctx, file); err != nil {
			return err
		}
	}
	return nil
}

// finishErasures runs the domain's erasures that are at a stage. It waits for one that another process is running.
func (d *Domain) finishErasures(ctx context.Context, stage erasure.Stage) error {
	if due, err := erasure.At(ctx, d.Workspace.DB, d.ID, stage); len(due) == 0 {
		return err
	}
	return d.Workspace.DB.Alone(ctx, erasureLock, func() error {
		if err := d.collectAll(ctx); err != nil {
			return err
		}
		return d.finishErasuresAt(ctx, stage)
	})
}

// finishErasuresAt needs the lock.
func (d *Domain) finishErasuresAt(ctx context.Context, stages ...erasure.Stage) error {
	for _, stage := range stages {
		due, err := erasure.At(ctx, d.Workspace.DB, d.ID, stage)
		if err != nil {
			return err
		}
		for _, e := range due {
			if err := d.runErasure(ctx, d.newPass(e)); err != nil {
				return err
			}
		}
	}
	return nil
}

// repeatErasures loads each domain that a restore has left erasures for, which repeats them.
func (f *Folder) repeatErasures(ctx context.Context, domains []string) (err error) {
	w, err := f.Open(ctx)
	if err != nil {
		return err
	}
	for _, name := range domains {
		d, failure := w.Acquire(name)
		if failure != nil {
			err = errors.Join(err, fmt.Errorf("%s: %w", name, failure))
		}
		d.Release()
	}
	return errors.Join(err, w.Close())
}
