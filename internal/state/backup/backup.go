// Package backup copies what a workspace stores into one archive, and back.
//
// An archive holds the state store, as a SQLite file whatever it came from, and
// the embedded sources, all as they were at one moment.
package backup

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"time"

	"filippo.io/age"

	"github.com/ontogate/ontogate/internal/base/version"
	"github.com/ontogate/ontogate/internal/state"
)

// The names of what is stored, in a workspace's own folder and in an archive.
const (
	StateFile  = "state.db"
	SourcesDir = "sources" // holds DOMAIN/SOURCE.db
)

// A Store says where a workspace keeps its data.
type Store struct {
	Dir string
	// State is the state store's file or URL.
	State string
	// Recipients, if there are any, are whom its backups are encrypted to.
	Recipients []age.Recipient
	// Step is called at each point where a crash or a delay makes a difference.
	Step func(name string)
}

func (s Store) path(name string) string { return filepath.Join(s.Dir, name) }

// Taken describes a backup.
type Taken struct {
	// Backup is its path or s3:// URL.
	Backup  string    `json:"backup"`
	Created time.Time `json:"created"`
	Bytes   int64     `json:"bytes"`
	// Sources lists the embedded sources in it, as DOMAIN/SOURCE.
	Sources []string `json:"sources"`

	name string
}

// Names sort by time.
const nameLayout = "ontogate-20060102T150405.000Z" + extension

const extension = ".tar.zst"

var namePattern = regexp.MustCompile(`^ontogate-\d{8}T\d{6}\.\d{3}Z\.tar\.zst(\.age)?$`)

// Take writes a backup to a place, where it appears whole or not at all. DB is the open state store.
func (s Store) Take(ctx context.Context, db *state.DB, to Place, now time.Time) (Taken, error) {
	now = now.UTC().Truncate(time.Millisecond)
	taken := Taken{Created: now, name: now.Format(nameLayout)}
	if len(s.Recipients) > 0 {
		taken.name += encryptedSuffix
	}
	taken.Backup = to.Locate(taken.name)
	removeAbandoned(to)
	working, err := newScratch()
	if err != nil {
		return taken, err
	}
	defer func() { _ = working.remove() }() // or else the next backup does
	scratch := working.dir()
	m := manifest{Format: format, State: state.Version(), Ontogate: version.String(), Created: now}
	if m.Sources, err = s.snapshot(ctx, db, scratch); err != nil {
		return taken, fmt.Errorf("copy the stores to %s: %w", os.TempDir(), err)
	}
	archive, err := os.Create(filepath.Join(scratch, taken.name))
	if err != nil {
		return taken, err
	}
	defer archive.Close()
	err = encrypted(archive, s.Recipients, func(to io.Writer) error { return pack(to, m, scratch) })
	if err == nil {
		taken.Bytes, err = archive.Seek(0, io.SeekCurrent)
	}
	if err != nil {
		return taken, fmt.Errorf("pack the backup: %w", err)
	}
	s.Step("backup packed")
	if err := to.put(ctx, taken.name, archive, taken.Bytes); err != nil {
		return taken, fmt.Errorf("write the backup to %s: %w", to.Locate(""), err)
	}
	taken.Sources = m.Sources
	return taken, nil
}

// List returns the names of the backups in a place, oldest first.
func List(ctx context.Context, in Place) ([]string, error) {
	names, err := in.list(ctx)
	if err != nil {
		return nil, fmt.Errorf("list the backups in %s: %w", in.Locate(""), err)
	}
	names = slices.DeleteFunc(names, func(name string) bool { return !namePattern.MatchString(name) })
	slices.Sort(names)
	return names, nil
}

// Prune removes the oldest backups until keep are left. The newest one stays even if clock skew makes it sort earlier.
func Prune(ctx context.Context, in Place, keep int, newest Taken) error {
	names, err := List(ctx, in)
	names = slices.DeleteFunc(names, func(name string) bool { return name == newest.name })
	for _, name := range names[:max(0, len(names)+1-keep)] {
		err = errors.Join(err, in.remove(ctx, name))
	}
	return err
}
