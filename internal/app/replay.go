package app

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/ontogate/ontogate/internal/base/fault"
	"github.com/ontogate/ontogate/internal/config"
	"github.com/ontogate/ontogate/internal/domain"
	"github.com/ontogate/ontogate/internal/records/provision"
	"github.com/ontogate/ontogate/internal/state/audit"
	"github.com/ontogate/ontogate/internal/state/erasure"
	"github.com/ontogate/ontogate/sif"
)

// Replayed says what a replay did.
type Replayed struct {
	Records int `json:"records"`
	Changes int `json:"changes"`
	// Embedded lists the sources that were replayed into the new workspace's own files, since their URL is the original's.
	Embedded []string `json:"embedded,omitempty"`
	// Skipped lists the sources whose rows do not all come from the log.
	Skipped []string `json:"skipped,omitempty"`
}

// Replay makes the recorded changes again in a fresh workspace, in the order of their commits, and fires no action.
// The domain's files are copied there unless it has them. No store of this workspace is written.
func (d *Domain) Replay(ctx context.Context, into string) (done Replayed, err error) {
	if _, err := d.VerifyAudit(ctx, ""); err != nil {
		return done, err
	}
	start, err := d.replayStart(ctx)
	if err != nil {
		return done, err
	}
	fresh, err := d.openReplica(ctx, into, &done)
	if err != nil {
		return done, err
	}
	defer func() { err = errors.Join(err, fresh.Workspace.Close()) }()
	if err := d.replayMemory(ctx, fresh); err != nil {
		return done, err
	}
	err = d.eachRecord(ctx, start, func(r audit.Record) error {
		if len(r.Changes) == 0 && r.Fixture == "" {
			return nil
		}
		i := slices.IndexFunc(fresh.Sources, func(s *domain.Source) bool { return s.Name == r.Source })
		if i < 0 {
			return fmt.Errorf("record %d: the domain no longer has the source %s", r.Seq, r.Source)
		}
		if slices.Contains(done.Skipped, r.Source) || fresh.Sources[i].URL == domain.Graph {
			return nil
		}
		if err := fresh.gate.Replay(ctx, fresh.Sources[i], r); err != nil {
			return fmt.Errorf("record %d: %w", r.Seq, err)
		}
		done.Records++
		done.Changes += len(r.Changes)
		return nil
	})
	return done, errors.Join(err, fresh.collect(ctx))
}

// replayStart returns the position of the last drop, after which all payloads must be there.
func (d *Domain) replayStart(ctx context.Context) (int64, error) {
	start, err := d.lastDrop(ctx)
	if err != nil {
		return 0, err
	}
	return start, d.eachRecord(ctx, start, func(audit.Record) error { return nil })
}

// eachRecord visits the records after a position that may have changed rows.
func (d *Domain) eachRecord(ctx context.Context, after int64, visit func(audit.Record) error) error {
	for {
		records, err := audit.List(ctx, d.Workspace.DB, d.ID, audit.Filter{After: after, Oldest: true, Limit: 500})
		if err != nil || len(records) == 0 {
			return err
		}
		for _, r := range records {
			after = r.Seq
			if !slices.Contains([]string{audit.Write, audit.Decision, audit.Seed}, r.Kind) || (r.Status != "ok" && r.Status != "approved") {
				continue
			}
			if r.Payload == nil {
				return fault.New(fault.Conflict, "Restore a backup instead.", "audit.retention has erased the changes of record %d, so the log no longer leads to the rows", r.Seq)
			}
			if d.lostToErasure(r) {
				return fault.New(fault.Conflict, "Restore a backup instead.", "an erasure has removed values from record %d, so the log no longer leads to the rows", r.Seq)
			}
			if err := visit(r); err != nil {
				return err
			}
		}
	}
}

// lostToErasure reports whether an erasure has touched changes that a replay would take from a record.
func (d *Domain) lostToErasure(r audit.Record) bool {
	replayed := slices.ContainsFunc(d.Sources, func(s *domain.Source) bool { return s.Name == r.Source && s.Managed && s.URL != domain.Graph })
	return replayed && r.Redacted && (erasure.Marked(r.Fixture) || slices.ContainsFunc(r.Changes, func(c sif.Change) bool { return c.Erased }))
}

func (d *Domain) openReplica(ctx context.Context, into string, done *Replayed) (_ *Domain, err error) {
	opts := d.Workspace.Options
	opts.Resident = false
	if dir := (&Folder{Dir: into}).domainDir(d.ID); !exists(dir) {
		if err := os.CopyFS(dir, os.DirFS(d.Dir)); err != nil {
			return nil, err
		}
	}
	f, err := Read(into, opts)
	if err != nil {
		return nil, err
	}
	if f.Config.State == d.Workspace.Config.State {
		f.Config.State = config.Embedded
	}
	files, err := f.Load(d.ID)
	if err != nil {
		return nil, err
	}
	for _, s := range files.Sources {
		switch original := slices.ContainsFunc(d.Sources, func(o *domain.Source) bool { return o.URL == s.URL }); {
		case s.URL == domain.Graph:
		case !s.Managed:
			done.Skipped = append(done.Skipped, s.Name)
		case original && !embedded(s):
			s.URL = domain.Embedded
			done.Embedded = append(done.Embedded, s.Name)
		}
	}
	w, err := f.Open(ctx)
	if err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			err = errors.Join(err, w.Close())
		}
	}()
	if used, err := audit.List(ctx, w.DB, d.ID, audit.Filter{SkipKind: audit.Domain, Limit: 1}); err != nil {
		return nil, err
	} else if len(used) > 0 {
		return nil, fault.New(fault.Conflict, "Name a new folder.", "the domain %s has been used in %s already", d.ID, f.Dir)
	}
	h, err := w.handle(d.ID)
	if err != nil {
		return nil, err
	}
	fresh, err := h.open(files)
	if err != nil {
		return nil, err
	}
	h.setCurrent(loadResult{files: files, domain: fresh})
	_, err = provision.InstallIfEmpty(ctx, fresh.targets)
	return fresh, err
}
