package backup_test

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/ontogate/ontogate/internal/testutil/testprocess"
	"github.com/ontogate/ontogate/internal/testutil/testspace"
)

var (
	backupOn  = map[string]string{"ONTOGATE_BACKUP_ENABLED": "true", "ONTOGATE_BACKUP_INTERVAL": "0", "ONTOGATE_BACKUP_KEEP": "1"}
	restoreOn = map[string]string{"ONTOGATE_RESTORE_ENABLED": "true"}
)

// serveOnce serves until a ticket has been written, unless its title is empty, and returns the tickets and the log.
func (s workspace) serveOnce(title string) string {
	s.t.Helper()
	p := s.Serve(s.t)
	if title != "" {
		p.Post("desk/sif", jsonType, ticket(title, 2))
	}
	_, tickets := p.Post("desk/sif", jsonType, `[{"op": "find", "entity": "Ticket"}]`)
	if p.Stop(s.t) != 0 {
		s.t.Fatal(p.Output())
	}
	return tickets + p.Output()
}

func TestServersBackUpAtShutdownAndRestoreAtStart(t *testing.T) {
	t.Parallel()
	s3 := bucket(t)
	check := func(what, text, has, lacks string) {
		t.Helper()
		if !strings.Contains(text, has) || strings.Contains(text, lacks) {
			t.Errorf("%s: %s", what, text)
		}
	}
	check("an empty bucket", newWorkspace(t, s3, restoreOn, backupOn).serveOnce("First"), "a backup was taken", "was restored")
	second := newWorkspace(t, s3, restoreOn)
	check("restore alone", second.serveOnce("Second"), "First", "a backup was taken")
	check("a store with data", second.serveOnce(""), "Second", "was restored")
	check("always", second.with(map[string]string{"ONTOGATE_RESTORE_WHEN": "always"}).serveOnce(""), "First", "Second")
	throwaway := newWorkspace(t, s3, restoreOn, map[string]string{"ONTOGATE_STATE": "memory"})
	check("a throwaway store", throwaway.serveOnce(""), "First", "Second")
	throwaway.want(2, "none of a server's state", "", "backup")
	throwaway.want(2, "They outlast `state: memory`", "", "serve", "--addr", "127.0.0.1:0")
	check("a throwaway store again", throwaway.with(map[string]string{"ONTOGATE_RESTORE_WHEN": "always"}).serveOnce(""), "First", "Second")

	idle := newWorkspace(t, s3, backupOn).Serve(t)
	idle.Stop(t)
	check("an empty workspace", idle.Output(), "serving", "a backup was taken")
	folder := map[string]string{"ONTOGATE_S3_ENABLED": "false", "ONTOGATE_BACKUP_DIR": t.TempDir()}
	check("S3 off", newWorkspace(t, s3, backupOn, folder).serveOnce("Third"), folder["ONTOGATE_BACKUP_DIR"], "First")
	check("backup alone", newWorkspace(t, s3, backupOn).serveOnce("Fourth"), "s3://", "First")
	newWorkspace(t, s3).want(2, "NoSuchKey. Check the name", "", "restore", field(second.run("", "restore", "--yes"), "backup")+".tar.zst")
	second.want(0, "Fourth", `[{"op": "find", "entity": "Ticket"}]`, "run", "desk", "-")

	testspace.Must(t, os.Remove(filepath.Join(second.Dir, ".ontogate/state.db")))
	second.want(2, "the embedded sources are not", "", "serve", "--addr", "127.0.0.1:0")
}

func TestReplicasRestoreOnceAndTakeTurns(t *testing.T) {
	t.Parallel()
	place := map[string]string{"ONTOGATE_BACKUP_DIR": t.TempDir()}
	old := newWorkspace(t, place)
	old.fill()
	old.run("", "backup")
	shared := postgres(t)
	schedule := map[string]string{"ONTOGATE_BACKUP_ENABLED": "true", "ONTOGATE_BACKUP_INTERVAL": "1s"}
	var replicas []*testprocess.Process
	for range 2 {
		replicas = append(replicas, newWorkspace(t, place, shared, restoreOn, schedule).Start(t, "serve", "--no-auth", "--addr", "127.0.0.1:0"))
	}
	for _, p := range replicas {
		if status, text := p.Await(t).Send("GET /api/domains/desk/memory/search?q=printer", nil); status != http.StatusOK || !strings.Contains(text, "Printer") {
			t.Error(status, text)
		}
	}
	if log := replicas[0].Output() + replicas[1].Output(); strings.Count(log, "a backup was restored") != 1 {
		t.Error(log)
	}
	var taken []string
	testspace.Eventually(t, "there are three more backups", func() bool {
		taken, _ = filepath.Glob(filepath.Join(place["ONTOGATE_BACKUP_DIR"], "*.tar.zst"))
		return len(taken) >= 4
	})
	var last time.Time
	for _, path := range taken[1:] {
		at, err := time.Parse("ontogate-20060102T150405.000Z.tar.zst", filepath.Base(path))
		testspace.Must(t, err)
		if at.Sub(last) < time.Second {
			t.Errorf("two backups in one interval: %v", taken)
		}
		last = at
	}
}

func TestAPlaceThatCannotServeStopsTheStart(t *testing.T) {
	t.Parallel()
	s3 := bucket(t)
	for says, settings := range map[string][]map[string]string{
		"backup.enabled is on, but backups have no place":  {backupOn},
		"restore.enabled is on, but backups have no place": {restoreOn},
		"s3.enabled is needed too":                         {s3, {"ONTOGATE_S3_ENABLED": ""}},
		"s3.secretKey is needed too":                       {s3, {"ONTOGATE_S3_SECRET_KEY": ""}},
		"not a directory":                                  {backupOn, {"ONTOGATE_BACKUP_DIR": "domains/desk/domain.yaml"}},
		"Create the bucket":                                {s3, restoreOn, {"ONTOGATE_S3_BUCKET": "absent"}},
		"Check the credentials":                            {s3, backupOn, {"ONTOGATE_S3_SECRET_KEY": "a-wrong-secret"}},
		"needs AWS_ACCESS_KEY_ID":                          {s3, backupOn, {"ONTOGATE_S3_AUTH": "env", "ONTOGATE_S3_ACCESS_KEY": "", "ONTOGATE_S3_SECRET_KEY": ""}},
	} {
		if out := newWorkspace(t, settings...).want(2, says, "", "serve", "--addr", "127.0.0.1:0"); strings.Contains(out, "a-wrong-secret") {
			t.Error(out)
		}
	}
	newWorkspace(t).want(2, "S3 is off", "", "backup", "--to", "s3://bucket")
}
