package backup_test

import (
	"bytes"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"filippo.io/age"

	"github.com/ontogate/ontogate/internal/testutil/testspace"
)

func TestAnEncryptedBackupOpensOnlyWithItsKey(t *testing.T) {
	t.Parallel()
	keys := t.TempDir()
	newKey := func(name string) *age.X25519Identity {
		key, err := age.GenerateX25519Identity()
		testspace.Must(t, err)
		testspace.Write(t, keys, name, "# created: today\n"+key.String()+"\n")
		return key
	}
	first := newKey("first")
	second := newKey("second")
	newKey("other")
	s := newWorkspace(t, map[string]string{"ONTOGATE_BACKUP_RECIPIENTS": first.Recipient().String() + " " + second.Recipient().String(), "ONTOGATE_BACKUP_KEEP": "1"})
	s.fill()
	want := s.contents()
	s.run("", "backup")
	file := field(s.run("", "backup"), "backup")
	if kept, _ := os.ReadDir(filepath.Dir(file)); len(kept) != 1 || !strings.HasSuffix(file, ".tar.zst.age") {
		t.Fatalf("%s is among %v", file, kept)
	}
	data, err := os.ReadFile(file)
	testspace.Must(t, err)

	fresh := newWorkspace(t)
	fresh.want(1, "--identity", "", "restore", file)
	fresh.want(1, "no key in", "", "restore", file, "--identity", filepath.Join(keys, "other"))
	fresh.want(2, "holds no key", "", "restore", file, "--identity", file)
	testspace.Write(t, keys, "cut.tar.zst.age", string(data[:len(data)-9]))
	fresh.want(1, "cut, altered", "", "restore", filepath.Join(keys, "cut.tar.zst.age"), "--identity", filepath.Join(keys, "first"))
	fresh.with(map[string]string{"ONTOGATE_RESTORE_IDENTITY_FILE": filepath.Join(keys, "second")}).run("", "restore", filepath.Dir(file))
	fresh.mustShow(want)

	// What age alone makes of it is an ordinary backup.
	decrypted, err := age.Decrypt(bytes.NewReader(data), first)
	testspace.Must(t, err)
	plain, err := io.ReadAll(decrypted)
	testspace.Must(t, err)
	testspace.Write(t, keys, "plain.tar.zst", string(plain))
	newWorkspace(t).run("", "restore", filepath.Join(keys, "plain.tar.zst"))

	if out := s.with(map[string]string{"ONTOGATE_BACKUP_RECIPIENTS": first.String()}).want(2, "age1", "", "backup"); strings.Contains(out, first.String()) {
		t.Error("a secret key that was given as a recipient is repeated")
	}
}
