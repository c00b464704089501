package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strconv"
	"time"

	"github.com/ontogate/ontogate/internal/base/fault"
	"github.com/ontogate/ontogate/internal/config"
	"github.com/ontogate/ontogate/internal/state"
	"github.com/ontogate/ontogate/internal/state/backup"
)

// backupsDir is where a backup goes that was asked for without a place.
const backupsDir = "backups"

// lastBackup is the setting that holds when any process last wrote a backup to the workspace's own place.
const lastBackup = "backup.last"

// place returns the place at a path or URL, or the workspace's own for "", with the backup in it if it names one.
func (f *Folder) place(location string) (_ backup.Place, name string, _ error) {
	switch dir := cmp.Or(f.Config.Backup.Dir, backupsDir); {
	case location != "":
		return backup.Find(location, f.Config.S3, f.Env)
	case f.Config.S3.Enabled:
		place, err := backup.Bucket(f.Config.S3, f.Env)
		return place, "", err
	case filepath.IsAbs(dir):
		return backup.Folder(dir), "", nil
	default:
		return backup.Folder(filepath.Join(f.Dir, dir)), "", nil
	}
}

// Backup takes a backup now. If to is empty, it goes to the workspace's own place, which is then pruned.
func (w *Workspace) Backup(ctx context.Context, to string) (taken backup.Taken, err error) {
	if err := w.durable("Set backup.enabled, so that the server takes backups of its own.", "a backup would have none of a server's state"); err != nil {
		return taken, err
	}
	place, name, err := w.place(to)
	if err != nil {
		return taken, err
	} else if name != "" {
		return taken, fault.New(fault.Malformed, "Name a folder: a backup is named for its time.", "%s is a file's name", to)
	}
	err = w.DB.Alone(ctx, "backup", func() (err error) {
		taken, err = w.store.Take(ctx, w.DB, place, w.Now())
		if err != nil || to != "" {
			return err
		}
		return w.keep(ctx, place, taken)
	})
	return taken, err
}

func (w *Workspace) keep(ctx context.Context, in backup.Place, taken backup.Taken) error {
	if keep := w.Config.Backup.Keep; keep > 0 {
		if err := backup.Prune(ctx, in, keep, taken); err != nil {
			w.Log.Warn("old backups cannot be removed", "error", err)
		}
	}
	return w.DB.Write(ctx, " backup", func(tx *state.Tx) error {
		return tx.Set(ctx, lastBackup, strconv.FormatInt(state.Millis(taken.Created), 10))
	})
}

// LastBackup returns when any process last wrote a backup to the workspace's own place, or zero.
func (w *Workspace) LastBackup(ctx context.Context) (time.Time, error) {
	text, err := state.Setting(ctx, w.DB, lastBackup)
	millis, _ := strconv.ParseInt(text, 10, 64) // zero if there is none
	return state.Time(millis), err
}

// backUpAfter takes a backup unless one is younger than age. It takes none of an empty workspace:
// on a new disk, those would push out the backups that are still to be restored.
func (w *Workspace) backUpAfter(ctx context.Context, age time.Duration) error {
	due := func() (bool, error) {
		last, err := w.LastBackup(ctx)
		return err == nil && w.Now().Sub(last).Abs() >= age, err
	}
	place, _, err := w.place("")
	if ok, failure := due(); !ok || err != nil {
		return errors.Join(err, failure)
	}
	err = w.DB.Alone(ctx, "backup", func() error {
		if ok, err := due(); !ok { // another replica was first
			return err
		}
		if empty, err := state.Empty(ctx, w.DB); empty || err != nil {
			return err
		}
		taken, err := w.store.Take(ctx, w.DB, place, w.Now())
		if err != nil {
			return err
		}
		w.Log.Info("a backup was taken", "backup", taken.Backup, "bytes", taken.Bytes)
		return w.keep(ctx, place, taken)
	})
	if err != nil && ctx.Err() == nil {
		w.Meter.BackupFailures.Add(1)
	}
	return err
}

// scheduleBackups lets whichever replica looks first take the backup that is due.
func (w *Workspace) scheduleBackups() {
	w.finalBackup = func() error {
		const timeout = time.Hour
		ctx, cancel := context.WithTimeout(context.Background(), timeout)
		defer cancel()
		if err := w.backUpAfter(ctx, 0); err != nil {
			return fmt.Errorf("take a backup at shutdown: %w", err)
		}
		return nil
	}
	if interval := w.Config.Backup.Interval; interval > 0 {
		w.workers.Go(func() {
			w.every(min(interval/10, time.Minute), nil, "take a backup", func(ctx context.Context) error { return w.backUpAfter(ctx, interval) })
		})
	}
}

// Restore replaces what the workspace in a folder stores with a backup: the one at a path or URL,
// or the newest in that place. If from is empty, the place is the workspace's own.
// The domains' files may come later. IdentityFile, unless it is empty, takes the place of the setting.
func Restore(ctx context.Context, dir string, opts Options, from, identityFile string, replace bool) (backup.Restored, error) {
	f, err := readSettings(dir, opts)
	if err != nil {
		return backup.Restored{}, err
	}
	if err := f.durable("Set restore.enabled, so that the server restores as it starts.", "what is restored would end with this command"); err != nil {
		return backup.Restored{}, err
	}
	r, err := f.planRestore(ctx, from)
	if err != nil {
		return backup.Restored{}, err
	} else if r.Name == "" {
		return backup.Restored{}, fault.New(fault.NotFound, "Name a backup's file, its folder, or an s3:// URL.", "there is no backup in %s", r.From.Locate(""))
	}
	r.Replace = replace
	r.IdentityFile = cmp.Or(identityFile, r.IdentityFile)
	r.Surface = CLI
	done, err := f.stores().Restore(ctx, r)
	if err != nil || len(done.Erased) == 0 {
		return done, err
	}
	if err := f.repeatErasures(ctx, done.Erased); err != nil {
		f.Log.Warn("the restored stores hold erased values until their domain can be loaded", "error", err)
	}
	return done, nil
}

// planRestore leaves the name empty if the place has no backup.
func (f *Folder) planRestore(ctx context.Context, from string) (r backup.Restore, err error) {
	r.Now = f.Now()
	r.IdentityFile = f.Config.Backup.IdentityFile
	if r.IdentityFile != "" && !filepath.IsAbs(r.IdentityFile) {
		r.IdentityFile = filepath.Join(f.Dir, r.IdentityFile)
	}
	r.Domains, err = f.Names()
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return r, err
	}
	r.From, r.Name, err = f.place(from)
	if err != nil || r.Name != "" {
		return r, err
	}
	names, err := backup.List(ctx, r.From)
	if len(names) > 0 {
		r.Name = names[len(names)-1]
	}
	return r, err
}

// prepareBackups stops a start at which backups could not be written, and restores the newest if the settings say so.
func (f *Folder) prepareBackups(ctx context.Context, store backup.Store) error {
	if f.Config.Backup.Enabled {
		place, _, err := f.place("")
		if err != nil {
			return err
		}
		if err := place.Probe(ctx); err != nil {
			return fmt.Errorf("backup.enabled is on, but backups cannot be kept in %s: %w", place.Locate(""), err)
		}
	}
	if !f.Config.Backup.Restore {
		return nil
	}
	if err := f.restoreAtStart(ctx, store); err != nil {
		return fmt.Errorf("restore.enabled is on: %w", err)
	}
	return nil
}

func (f *Folder) restoreAtStart(ctx context.Context, store backup.Store) error {
	always := f.Config.Backup.When == config.WhenAlways
	settled := func() (bool, error) {
		if always {
			return false, nil
		}
		release, err := store.Use(ctx)
		if err != nil {
			return false, err
		}
		used, err := store.HoldsState(ctx)
		if used {
			f.Log.Info("the state store holds data, so no backup is restored")
		}
		return used, errors.Join(err, release())
	}
	if used, err := settled(); used || err != nil {
		return err
	}
	r, err := f.planRestore(ctx, "")
	if err != nil {
		return err
	} else if r.Name == "" {
		f.Log.Info("there is no backup to restore yet", "place", r.From.Locate(""))
		return nil
	}
	r.Replace = always
	// Replicas that start together are in each other's way, until one of them has restored.
	for attempt := 1; ; attempt++ {
		done, err := store.Restore(ctx, r)
		if err == nil {
			f.Log.Warn("a backup was restored, and deliveries are held until `ontogate outbox retry DOMAIN`", "backup", done.Backup, "domains", done.Held)
			if len(done.Erased) > 0 {
				f.Log.Warn("erasures are repeated, but rows that the backup has brought back to embedded sources must be deleted and erased again", "domains", done.Erased)
			}
			for _, t := range done.Tokens {
				f.Log.Warn("the restore has brought back a token: revoke it again if it was revoked after the backup", "token", t.ID, "domain", t.Domain, "user", t.User, "role", t.Role)
			}
			return nil
		}
		inUse := errors.Is(err, backup.ErrInUse)
		hasData := errors.Is(err, backup.ErrData)
		if !inUse && !hasData {
			return err
		}
		switch used, failure := settled(); {
		case used || failure != nil:
			return failure
		case hasData:
			hint := "Replace them with `ontogate restore --yes` or `restore.when: always`."
			if f.Config.State == config.Throwaway {
				hint = "They outlast `state: memory`. Set `restore.when: always` to replace them at each start."
			}
			return fault.New(fault.Conflict, hint, "the state store is empty, but the embedded sources are not")
		case attempt == 3:
			return err
		}
		time.Sleep(100 * time.Millisecond)
	}
}
