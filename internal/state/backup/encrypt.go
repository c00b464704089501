package backup

import (
	"bufio"
	"errors"
	"io"
	"os"
	"path/filepath"

	"filippo.io/age"

	"github.com/ontogate/ontogate/internal/base/fault"
)

// An encrypted backup is the archive in the format of age (https://age-encryption.org/v1), so `age -d` opens it too.
const (
	encryptedSuffix = ".age"
	ageHeader       = "age-encryption.org/"
)

// encrypted calls write with what encrypts to the recipients, or with to itself if there are none.
func encrypted(to io.Writer, recipients []age.Recipient, write func(io.Writer) error) error {
	if len(recipients) == 0 {
		return write(to)
	}
	w, err := age.Encrypt(to, recipients...)
	if err != nil {
		return err
	}
	return errors.Join(write(w), w.Close())
}

// unpackBackup is [unpack] for an archive that may be encrypted, to one of the identities in a file.
func unpackBackup(from io.Reader, size int64, identityFile, dir string) (manifest, error) {
	archive := bufio.NewReader(from)
	if start, _ := archive.Peek(len(ageHeader)); string(start) != ageHeader { // unpack reports what cannot be read
		return unpack(archive, size, dir)
	}
	identities, err := readIdentities(identityFile)
	if err != nil {
		return manifest{}, err
	}
	decrypted, err := age.Decrypt(archive, identities...)
	if _, ok := errors.AsType[*age.NoIdentityMatchError](err); ok {
		return manifest{}, fault.New(fault.Conflict, "Name the key that belongs to one of its recipients.", "it is encrypted, and no key in %s opens it", identityFile)
	} else if err != nil {
		return manifest{}, errDamaged
	}
	// The checksum is found by the archive's size, which is known only once all is decrypted.
	plain, err := os.Create(filepath.Join(dir, "archive"))
	if err != nil {
		return manifest{}, err
	}
	defer os.Remove(plain.Name())
	defer plain.Close()
	size, err = io.Copy(plain, decrypted)
	if _, ofDisk := errors.AsType[*os.PathError](err); ofDisk {
		return manifest{}, err
	} else if err != nil {
		return manifest{}, errDamaged
	}
	return unpack(io.NewSectionReader(plain, 0, size), size, dir)
}

func readIdentities(file string) ([]age.Identity, error) {
	if file == "" {
		return nil, fault.New(fault.Conflict, "Name the file of its key with --identity, or as restore.identityFile.", "it is encrypted")
	}
	f, err := os.Open(file)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	identities, err := age.ParseIdentities(f)
	if err != nil { // whose text may quote a key
		return nil, fault.New(fault.Malformed, "Name a file as age-keygen writes it.", "%s holds no key of age", file)
	}
	return identities, nil
}
