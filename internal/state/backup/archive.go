package backup

import (
	"archive/tar"
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/klauspost/compress/zstd"

	"github.com/ontogate/ontogate/internal/base/fault"
	"github.com/ontogate/ontogate/internal/state"
)

// format is the version of archives: a tar file in Zstandard that starts with the manifest, followed by a checksum.
const format = 1

const manifestFile = "manifest.json"

// A manifest is the first file of an archive, and lists the others.
type manifest struct {
	Format int `json:"format"`
	// State is the version of the state store, and Ontogate that of the program.
	State    int       `json:"state"`
	Ontogate string    `json:"ontogate"`
	Created  time.Time `json:"created"`
	Sources  []string  `json:"sources"`
}

func sourceFile(source string) string { return SourcesDir + "/" + source + ".db" }

func (m manifest) files() []string {
	files := []string{StateFile}
	for _, source := range m.Sources {
		files = append(files, sourceFile(source))
	}
	return files
}

// The checksum is the SHA-256 of all that precedes it, in a frame that other Zstandard readers skip (RFC 8878, 3.1.2).
const (
	checksumHeader = "\x50\x2a\x4d\x18\x20\x00\x00\x00"
	checksumSize   = int64(len(checksumHeader) + sha256.Size)
)

// pack writes the files of a manifest as an archive.
func pack(to io.Writer, m manifest, dir string) error {
	sum := sha256.New()
	packed, err := zstd.NewWriter(io.MultiWriter(to, sum), zstd.WithEncoderConcurrency(1))
	if err != nil {
		return err
	}
	w := tar.NewWriter(packed)
	text, _ := json.Marshal(m) // it holds only text, numbers and a time
	err = os.WriteFile(filepath.Join(dir, manifestFile), text, 0o600)
	for _, name := range append([]string{manifestFile}, m.files()...) {
		if err == nil {
			err = packFile(w, dir, name, m.Created)
		}
	}
	if err := cmp.Or(err, w.Close(), packed.Close()); err != nil {
		return err
	}
	_, err = to.Write(sum.Sum([]byte(checksumHeader)))
	return err
}

func packFile(w *tar.Writer, dir, name string, modified time.Time) error {
	f, err := os.Open(filepath.Join(dir, name))
	if err != nil {
		return err
	}
	defer f.Close()
	info, err := f.Stat()
	if err == nil {
		err = w.WriteHeader(&tar.Header{Name: name, Size: info.Size(), Mode: 0o600, ModTime: modified})
	}
	if err == nil {
		_, err = io.Copy(w, f)
	}
	return err
}

var errDamaged = fault.New(fault.Conflict, "Name an older one.", "it is cut, altered or not a backup: its checksum does not match")

// unpack writes an archive's files into a folder. They must not be used unless it succeeds.
func unpack(from io.Reader, size int64, dir string) (manifest, error) {
	sum := sha256.New()
	body := io.TeeReader(io.LimitReader(from, size-checksumSize), sum)
	m, failure := unpackFiles(body, dir)
	// A wrong checksum is reported first, since damage can cause any other failure.
	if _, err := io.Copy(io.Discard, body); err != nil {
		return m, err
	}
	checksum, err := io.ReadAll(io.LimitReader(from, checksumSize))
	if err == nil && !bytes.Equal(checksum, sum.Sum([]byte(checksumHeader))) {
		err = errDamaged
	}
	return m, cmp.Or(err, failure)
}

func unpackFiles(from io.Reader, dir string) (m manifest, _ error) {
	unpacked, err := zstd.NewReader(from, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(64<<20))
	if err != nil {
		return m, err
	}
	defer unpacked.Close()
	r := tar.NewReader(unpacked)
	errNotBackup := fault.New(fault.Conflict, "", "it does not hold the files of a backup")
	if h, err := r.Next(); err != nil || h.Name != manifestFile {
		return m, errNotBackup
	}
	if err := json.NewDecoder(io.LimitReader(r, 1<<20)).Decode(&m); err != nil {
		return m, errNotBackup
	}
	if m.Format > format || m.State > state.Version() {
		return m, fault.New(fault.Conflict, "Upgrade ontogate.", "it was made by the newer ontogate %s", m.Ontogate)
	}
	if slices.ContainsFunc(m.Sources, func(s string) bool {
		return strings.Count(s, "/") != 1 || !filepath.IsLocal(s) || strings.HasPrefix(s, ".")
	}) {
		return m, errNotBackup
	}
	for _, name := range m.files() {
		if h, err := r.Next(); err != nil || h.Name != name {
			return m, errNotBackup
		}
		if err := writeFile(filepath.Join(dir, name), r); err != nil {
			return m, err
		}
	}
	return m, nil
}

// writeFile creates a file that only its owner can read, and returns once that is on the disk.
func writeFile(path string, from io.Reader) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(f, from)
	if err == nil {
		err = f.Sync()
	}
	syncDir(filepath.Dir(path))
	return errors.Join(err, f.Close())
}

// rename is [os.Rename], made durable.
func rename(from, to string) error {
	err := os.Rename(from, to)
	syncDir(filepath.Dir(to))
	return err
}

func syncDir(path string) {
	if dir, err := os.Open(path); err == nil {
		_ = dir.Sync() // Windows and some network file systems cannot sync a folder
		_ = dir.Close()
	}
}
