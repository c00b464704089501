package backup

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"time"

	"github.com/ontogate/ontogate/internal/base/fault"
	"github.com/ontogate/ontogate/internal/config"
)

// A Place keeps backups: a [Folder], or a part of a bucket.
type Place interface {
	// Locate returns the path or URL of a backup, or for "" that of the place.
	Locate(name string) string
	// Probe reports what would keep a backup from being written.
	Probe(ctx context.Context) error

	// put stores all of a backup durably, or nothing.
	put(ctx context.Context, name string, from io.ReaderAt, size int64) error
	open(ctx context.Context, name string) (_ io.ReadCloser, size int64, _ error)
	list(ctx context.Context) ([]string, error)
	remove(ctx context.Context, name string) error
}

// Find returns the place that a path or an s3:// URL names, and the backup in it if it names one.
func Find(location string, c config.S3, env func(string) (string, bool)) (_ Place, name string, _ error) {
	const scheme = "s3://"
	if !strings.HasPrefix(strings.ToLower(location), scheme) {
		if strings.Contains(location, "://") {
			return nil, "", fault.New(fault.Malformed, "Give a path, or s3://BUCKET/PREFIX.", "backups cannot be kept at such a URL")
		}
		file, err := filepath.Abs(location)
		if info, missing := os.Stat(file); (missing == nil && !info.IsDir()) || namesBackup(file) {
			file, name = filepath.Split(file)
		}
		return Folder(file), name, err
	}
	c.Bucket, c.Prefix, _ = strings.Cut(location[len(scheme):], "/")
	if namesBackup(c.Prefix) {
		c.Prefix, name = path.Split(c.Prefix)
	}
	place, err := Bucket(c, env)
	return place, name, err
}

func namesBackup(path string) bool {
	return strings.HasSuffix(strings.TrimSuffix(path, encryptedSuffix), extension)
}

// A Folder is a place on a disk. It is created when it is first written.
type Folder string

// partialSuffix ends the name of a backup that is being written.
const partialSuffix = ".partial"

func (f Folder) Locate(name string) string { return filepath.Join(string(f), name) }

func (f Folder) Probe(context.Context) error {
	probe := f.Locate("ontogate-probe" + partialSuffix)
	if err := writeFile(probe, strings.NewReader("probe")); err != nil {
		return err
	}
	return os.RemoveAll(probe)
}

func (f Folder) put(_ context.Context, name string, from io.ReaderAt, size int64) error {
	f.removePartials()
	path := f.Locate(name)
	defer os.Remove(path + partialSuffix)
	if err := writeFile(path+partialSuffix, io.NewSectionReader(from, 0, size)); err != nil {
		return err
	}
	return rename(path+partialSuffix, path)
}

// removePartials removes the half-written backups of processes that were killed over an hour ago.
func (f Folder) removePartials() {
	entries, _ := os.ReadDir(string(f)) // the write that follows says what is wrong
	for _, entry := range entries {
		name, unfinished := strings.CutSuffix(entry.Name(), partialSuffix)
		if info, err := entry.Info(); err == nil && unfinished && namePattern.MatchString(name) && time.Since(info.ModTime()) > time.Hour {
			_ = os.Remove(f.Locate(entry.Name()))
		}
	}
}

func (f Folder) open(_ context.Context, name string) (io.ReadCloser, int64, error) {
	info, err := os.Stat(f.Locate(name))
	if err != nil {
		return nil, 0, err
	}
	file, err := os.Open(f.Locate(name))
	return file, info.Size(), err
}

func (f Folder) list(context.Context) (names []string, _ error) {
	entries, err := os.ReadDir(string(f))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names, err
}

func (f Folder) remove(_ context.Context, name string) error { return os.Remove(f.Locate(name)) }
