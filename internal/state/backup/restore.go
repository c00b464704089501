package backup

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/gofrs/flock"

	"github.com/ontogate/ontogate/internal/base/fault"
	"github.com/ontogate/ontogate/internal/state"
	"github.com/ontogate/ontogate/internal/state/auth"
)

// A restore unpacks into stagingDir, and commits by renaming that to stagedDir. Any process that finds stagedDir moves its
// files into place. With a state store outside the workspace, the commit is that store's transaction instead:
// stagedDir then counts only if the store's generation is the one in generationFile.
const (
	stagingDir     = "restoring"
	stagedDir      = "restored"
	generationFile = "generation"
	lockFile       = "lock"
)

// The refusals of a restore that do not depend on the backup.
var (
	ErrInUse = fault.New(fault.Conflict, "Stop every server and MCP client that uses it.", "the workspace is in use, and a restore needs it to itself")
	ErrData  = fault.New(fault.Conflict, "Take a backup of it, and add --yes to replace it.", "the workspace holds data")
)

// A Restore says what to restore, and how.
type Restore struct {
	From Place
	Name string
	// IdentityFile holds the key for a backup that is encrypted.
	IdentityFile string
	// Replace allows it in a workspace that holds data.
	Replace bool
	// Domains have their deliveries held, beside those that the backup knows.
	Domains []string
	// Now and Surface are for the audit log.
	Now     time.Time
	Surface string
}

// Restored describes a backup that has been restored.
type Restored struct {
	Taken
	// Held lists the domains, whose deliveries wait for a person: some may have been made since the backup.
	Held []string `json:"held"`
	// Tokens lists those that are valid again although the replaced store could not say whether they had been revoked.
	Tokens []auth.Token `json:"tokens"`
	// Erased lists the domains with erasures that the backup is from before. Each repeats them when it is loaded.
	Erased []string `json:"erased,omitempty"`
}

// Restore replaces the store's data with a backup's, all or nothing.
func (s Store) Restore(ctx context.Context, r Restore) (done Restored, err error) {
	if err := os.MkdirAll(s.Dir, 0o700); err != nil {
		return done, err
	}
	lock := flock.New(s.path(lockFile))
	locked, err := lock.TryLock()
	if err != nil {
		return done, err
	}
	if !locked {
		return done, ErrInUse
	}
	defer lock.Close()
	if err := s.recoverRestore(ctx); err != nil {
		return done, err
	}
	if !r.Replace {
		// A state store that cannot be read may still be worth keeping.
		if used, err := s.holdsData(ctx); used || (err != nil && s.ownsState()) {
			return done, ErrData
		} else if err != nil {
			return done, err
		}
	}
	defer os.RemoveAll(s.path(stagingDir))
	run := &restoration{Restore: r}
	if err := s.stage(ctx, run); err != nil {
		return run.done, fmt.Errorf("%s was not restored, and nothing has changed: %w", run.done.Backup, err)
	}
	s.Step("backup unpacked")
	err = s.commit(ctx, run)
	s.Step("restore committed")
	if failure := s.recoverRestore(context.WithoutCancel(ctx)); err == nil {
		err = failure
	}
	return run.done, err
}

func (s Store) ownsState() bool { return s.State == s.path(StateFile) }

func (s Store) stage(ctx context.Context, r *restoration) error {
	r.done.Backup = r.From.Locate(r.Name)
	archive, size, err := r.From.open(ctx, r.Name)
	if err != nil {
		return err
	}
	defer archive.Close()
	dir := s.path(stagingDir)
	if err := errors.Join(os.RemoveAll(dir), os.MkdirAll(filepath.Join(dir, SourcesDir), 0o700)); err != nil {
		return err
	}
	if r.manifest, err = unpackBackup(archive, size, r.IdentityFile, dir); err != nil {
		return err
	}
	syncDir(filepath.Join(dir, SourcesDir))
	r.done.Created = r.manifest.Created
	r.done.Bytes = size
	r.done.Sources = r.manifest.Sources
	if s.ownsState() {
		return r.carryOverFromFile(ctx, dir, s.State)
	}
	return nil // any other store can change until the commit has locked it
}

func (s Store) commit(ctx context.Context, r *restoration) error {
	if s.ownsState() {
		return rename(s.path(stagingDir), s.path(stagedDir))
	}
	generation := rand.Text()
	if err := writeFile(s.path(stagingDir+"/"+generationFile), strings.NewReader(generation)); err != nil {
		return err
	}
	if err := rename(s.path(stagingDir), s.path(stagedDir)); err != nil {
		return err
	}
	s.Step("sources staged")
	err := state.Replace(ctx, s.State, s.path(stagedDir+"/"+StateFile), generation, func(tx *state.Tx) error {
		empty, err := state.Empty(ctx, tx) // another machine may have been first
		switch {
		case err != nil:
			return err
		case !empty && !r.Replace:
			return ErrData
		}
		return r.carryOver(ctx, s.path(stagedDir), tx)
	})
	if errors.Is(err, state.ErrInUse) {
		return ErrInUse
	}
	return err
}

// recoverRestore completes a restore that has committed, and discards one that has not. It is idempotent, so a crash in it is safe.
func (s Store) recoverRestore(ctx context.Context) error {
	if !exists(s.path(stagedDir)) {
		return nil
	}
	moves := []string{StateFile, SourcesDir}
	if generation, err := os.ReadFile(s.path(stagedDir + "/" + generationFile)); err == nil {
		var now string
		if err := s.withState(ctx, func(db *state.DB) (err error) {
			now, err = state.Generation(ctx, db)
			return err
		}); err != nil {
			return err
		}
		moves = nil
		if now == string(generation) {
			moves = []string{SourcesDir}
		}
	} else if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	for _, name := range moves {
		from := s.path(stagedDir + "/" + name)
		to := s.path(name)
		if !exists(from) {
			continue
		}
		if err := errors.Join(os.RemoveAll(to+"-wal"), os.RemoveAll(to+"-shm"), os.RemoveAll(to)); err != nil {
			return err
		}
		s.Step(name + " removed")
		if err := rename(from, to); err != nil {
			return err
		}
	}
	if err := errors.Join(os.RemoveAll(s.path(stagingDir)), rename(s.path(stagedDir), s.path(stagingDir))); err != nil {
		return err
	}
	return os.RemoveAll(s.path(stagingDir))
}

// Use takes a shared lock that keeps restores out until release, which is never nil, is called.
// It waits for a running restore, and recovers an interrupted one.
func (s Store) Use(ctx context.Context) (release func() error, _ error) {
	const pause = 50 * time.Millisecond
	lock := flock.New(s.path(lockFile))
	for {
		_, err := lock.TryRLockContext(ctx, pause)
		if !s.ownsState() && (errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) || errors.Is(err, syscall.EROFS)) {
			return lock.Close, nil // a replica needs no folder that it can write
		}
		if err != nil || !exists(s.path(stagedDir)) {
			return lock.Close, err
		}
		if err := lock.Unlock(); err != nil {
			return lock.Close, err
		}
		locked, err := lock.TryLock()
		if locked {
			err = errors.Join(s.recoverRestore(ctx), lock.Unlock())
		}
		if err != nil {
			return lock.Close, fmt.Errorf("finish an interrupted restore: %w", err)
		}
		time.Sleep(pause)
	}
}

// holdsData reports whether a restore would replace anything.
func (s Store) holdsData(ctx context.Context) (bool, error) {
	sources, err := s.sources()
	for _, source := range sources {
		if table, err := queryValue(ctx, s.path(sourceFile(source)), "SELECT name FROM sqlite_schema"); table != "" || err != nil {
			return true, nil
		}
	}
	if err != nil {
		return false, err
	}
	return s.HoldsState(ctx)
}

// HoldsState reports whether the state store is there, and not empty.
func (s Store) HoldsState(ctx context.Context) (bool, error) {
	if !state.IsURL(s.State) && !exists(s.State) {
		return false, nil
	}
	var empty bool
	err := s.withState(ctx, func(db *state.DB) (err error) {
		empty, err = state.Empty(ctx, db)
		return err
	})
	return err == nil && !empty, err
}

func (s Store) withState(ctx context.Context, at func(*state.DB) error) error {
	db, err := state.Open(ctx, s.State)
	if err != nil {
		return err
	}
	return errors.Join(at(db), db.Close())
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return !errors.Is(err, fs.ErrNotExist)
}
