package backup_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/ontogate/ontogate/internal/app"
	"github.com/ontogate/ontogate/internal/state/backup"
	"github.com/ontogate/ontogate/internal/testutil/testserver"
	"github.com/ontogate/ontogate/internal/testutil/testspace"
	"github.com/ontogate/ontogate/sif"
)

const day = 24 * time.Hour

// A bank is a workspace whose one account starts at 1000. What bot writes waits for a person.
type bank struct {
	workspace
	clock *testspace.Clock
}

func emptyBank(t *testing.T, url string) bank {
	b := bank{workspace: workspace{t: t}, clock: new(testspace.Clock)}
	b.Dir = testspace.Dir(t, "testdata/bank")
	b.Env = map[string]string{"BANK_URL": url}
	b.now = b.clock.Now
	return b
}

func newBank(t *testing.T, url string, settings ...map[string]string) bank {
	b := emptyBank(t, url)
	for _, env := range settings {
		b.workspace = b.with(env)
	}
	b.run("", "provision", "install", "bank")
	b.run(`[{op: create, entity: Account, data: {name: main, balance: 1000}}]`, "run", "bank", "-")
	return b
}

// pay returns the answer to a withdrawal.
func (b bank) pay(user, key string, amount int) string {
	b.t.Helper()
	batch := fmt.Sprintf(`{idempotencyKey: %s, operations: [{op: update, entity: Account, filters: {name: main}, data: {balance: {add: %d}}}]}`, key, -amount)
	return b.run(batch, "run", "bank", "-", "--user", user)
}

func (b bank) propose(key string, amount int) string {
	return field(b.pay("bot", key, amount), "proposal")
}

func (b bank) wantBalance(want int) {
	b.t.Helper()
	b.want(0, fmt.Sprintf(`"balance": %d`+"\n", want), `[{op: find, entity: Account, fields: [balance]}]`, "run", "bank", "-")
}

func (b bank) wantState(id, want string) {
	b.t.Helper()
	if got := field(b.run("", "review", "show", "bank", id), "state"); got != want {
		b.t.Fatalf("the proposal is %s, want %s", got, want)
	}
}

func (b bank) prune() {
	b.inApp(func(w *app.Workspace) { testspace.Must(b.t, testspace.Domain(b.t, w, "bank").Prune(b.t.Context())) })
}

// restore restores the newest backup, over the state store or after its loss.
func (s workspace) restore(lost bool) string {
	s.t.Helper()
	if lost {
		testspace.Must(s.t, os.RemoveAll(filepath.Join(s.Dir, app.StoreDir)))
	}
	return s.run("", "restore", "--yes")
}

// inApp runs work on the open workspace.
func (s workspace) inApp(work func(*app.Workspace)) {
	s.t.Helper()
	w, err := app.Open(s.t.Context(), s.Dir, s.options())
	testspace.Must(s.t, err)
	defer func() { testspace.Must(s.t, w.Close()) }()
	work(w)
}

var sourcesWithReceipts = map[string]func(testing.TB) string{
	"sqlite": testserver.SQLite, "postgres": testserver.Postgres, "mysql": testserver.MySQL, "mongo": testserver.Mongo,
}

func onEachSource(t *testing.T, test func(*testing.T, string)) {
	t.Parallel()
	for name, newURL := range sourcesWithReceipts {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, newURL(t))
		})
	}
}

func TestASourceAppliesNothingTwiceAfterARestore(t *testing.T) {
	onEachSource(t, func(t *testing.T, url string) {
		b := newBank(t, url)
		applied := b.propose("applied", 100)
		waiting := b.propose("waiting", 10)
		b.run("", "backup")
		b.run("", "review", "approve", "bank", applied, "--user", "ann", "--comment", "Seen")
		b.run("", "review", "approve", "bank", b.propose("younger", 50))
		first := b.pay("ann", "direct", 1)
		for _, lost := range []bool{false, true, false} {
			b.restore(lost)
			b.wantState(applied, "approved")
			b.wantState(waiting, "pending")
			b.want(0, "Seen", "", "audit", "list", "bank", "--proposal", applied, "--by", "ann")
			b.want(1, "is approved", "", "review", "approve", "bank", applied)
			if again := b.pay("ann", "direct", 1); again != first {
				t.Errorf("the key answers\n%s\nwant\n%s", again, first)
			}
			if status := field(b.pay("bot", "younger", 50), "status"); status != "ok" {
				t.Errorf("the key of a proposal that was applied answers %s", status)
			}
			b.want(1, "used for another batch", `{idempotencyKey: direct, operations: [{op: create, entity: Account, data: {name: other}}]}`, "run", "bank", "-", "--user", "ann")
			b.wantBalance(849)
			b.run("", "audit", "verify", "bank")
		}
		b.run("", "review", "approve", "bank", waiting)
		b.wantState(waiting, "approved")
		b.wantBalance(839)
	})
}

func TestAnUnmanagedSourceKeepsProofInTheTableThatItHas(t *testing.T) {
	t.Parallel()
	const account = "CREATE TABLE account (name VARCHAR(20) PRIMARY KEY, balance BIGINT);"
	for name, tables := range map[string]string{
		"sqlite":   account + "CREATE TABLE proof (seq INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, once TEXT UNIQUE, payload TEXT NOT NULL)",
		"postgres": account + "CREATE TABLE proof (seq bigint PRIMARY KEY, id uuid NOT NULL UNIQUE, once text UNIQUE, payload text NOT NULL)",
		"mysql":    account + "CREATE TABLE proof (seq BIGINT PRIMARY KEY, id CHAR(36) NOT NULL UNIQUE, once VARCHAR(760) UNIQUE, payload LONGTEXT NOT NULL) CHARACTER SET utf8mb4 COLLATE utf8mb4_bin",
		"mongo":    "",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			url := sourcesWithReceipts[name](t)
			if tables == "" {
				testserver.Insert(t, url, "account", `{"name": "main", "balance": 1000}`)
			} else {
				testserver.Exec(t, url, tables+"; INSERT INTO account VALUES ('main', 1000)")
			}
			b := emptyBank(t, url)
			testspace.Edit(t, b.Dir, "domains/bank/domain.yaml", `URL}"`, `URL}", managed: false, receipts: proof`)
			id := b.propose("one", 100)
			b.run("", "backup")
			b.run("", "review", "approve", "bank", id)
			b.pay("ann", "direct", 1)
			b.restore(true)
			b.wantState(id, "approved")
			b.pay("ann", "direct", 1)
			b.wantBalance(899)
			if tables == "" {
				return
			}
			for _, want := range []string{"3", "0"} {
				if got := testserver.Query(t, url, "SELECT count(*) FROM proof")[0][0]; got != want {
					t.Errorf("the source keeps %s receipts, want %s", got, want)
				}
				b.clock.Skip(32 * day)
				b.prune()
			}
		})
	}
}

func TestASourceRefusesAnApprovalAfterTheStateStoreWasCopiedBack(t *testing.T) {
	onEachSource(t, func(t *testing.T, url string) {
		b := newBank(t, url)
		id := b.propose("one", 100)
		file := filepath.Join(b.Dir, app.StoreDir, backup.StateFile)
		earlier, err := os.ReadFile(file)
		testspace.Must(t, err)
		b.run("", "review", "approve", "bank", id)
		testspace.Must(t, os.WriteFile(file, earlier, 0o600))
		b.wantState(id, "pending")
		b.want(1, "decided", "", "review", "approve", "bank", id)
		b.wantState(id, "approved")
		b.wantBalance(900)
	})
}

func TestKeysThatRaceWithTheRelayApplyOnce(t *testing.T) {
	onEachSource(t, func(t *testing.T, url string) {
		const callers, keys = 6, 20
		b := newBank(t, url)
		b.run("", "backup")
		race := func(w *app.Workspace) {
			d := testspace.Domain(t, w, "bank")
			var running sync.WaitGroup
			for caller := range callers {
				running.Go(func() {
					for i := range keys {
						batch := fmt.Sprintf(`{idempotencyKey: k%d, operations: [{op: update, entity: Account, filters: {name: main}, data: {balance: {add: -1}}}]}`, (i+3*caller)%keys)
						if r := testspace.Run(d, testspace.As(d, "", "ann"), batch); r.Status != sif.OK {
							t.Errorf("%s: %v", r.Status, r.Errors)
						}
					}
				})
			}
			running.Wait()
		}
		b.inApp(race)
		b.restore(true)
		b.inApp(race)
		b.wantBalance(1000 - keys)
	})
}

func TestKeptReceiptsExpire(t *testing.T) {
	onEachSource(t, func(t *testing.T, url string) {
		b := newBank(t, url)
		applied := b.propose("applied", 100)
		waiting := b.propose("waiting", 10)
		b.run("", "backup")
		b.run("", "review", "approve", "bank", applied)
		b.pay("ann", "direct", 1)
		b.clock.Skip(8 * day)
		b.pay("ann", "direct", 1)
		b.pay("ann", "direct", 1)
		b.wantBalance(898)

		b.clock.Skip(21 * day)
		b.prune()
		b.restore(true)
		b.wantState(applied, "approved")
		b.wantState(waiting, "pending")

		b.clock.Skip(3 * day)
		b.prune()
		b.restore(true)
		b.wantState(applied, "unknown")
		b.wantState(waiting, "unknown")
	})
}

func TestAPersonSettlesWhatASourceWithoutReceiptsMayHaveApplied(t *testing.T) {
	t.Parallel()
	b := newBank(t, testserver.MongoStandalone(t))
	applied := b.propose("applied", 100)
	waiting := b.propose("waiting", 10)
	b.run("", "backup")
	b.run("", "review", "approve", "bank", applied)
	b.run("", "review", "approve", "bank", b.propose("younger", 50))
	b.pay("ann", "direct", 1)

	b.restore(false)
	b.wantState(applied, "approved")
	b.wantState(waiting, "pending")
	b.pay("ann", "direct", 1)
	if status := field(b.pay("bot", "younger", 50), "status"); status != "ok" {
		t.Errorf("the key of a proposal that was applied answers %s", status)
	}
	b.wantBalance(849)

	// The second restore replaces a store that is in doubt itself.
	for _, lost := range []bool{true, false} {
		b.restore(lost)
		b.wantState(waiting, "unknown")
		b.want(1, "may have been applied since", "", "review", "approve", "bank", applied)
	}
	b.want(0, `"approved"`, "", "review", "settle", "bank", applied, "--applied")
	b.want(0, `"pending"`, "", "review", "settle", "bank", waiting, "--not-applied", "--comment", "Looked")
	b.want(0, "Looked", "", "audit", "list", "bank", "--proposal", waiting)
	b.run("", "review", "approve", "bank", waiting)
	b.wantBalance(839)
	b.run("", "audit", "verify", "bank")
}

// That release discarded its receipts, so their absence proves nothing.
func TestAPersonSettlesTheProposalsInABackupOf518a54e(t *testing.T) {
	t.Parallel()
	dir := filepath.Join(storedDir, "518a54e")
	s := unzip(t, filepath.Join(dir, sqliteArchive))
	s.Env["SHOP_URL"] = testserver.SQLite(t)
	s.now = func() time.Time { return time.Date(2026, 12, 30, 0, 0, 0, 0, time.UTC) }
	s.run("", "provision", "install", "shop")
	testspace.Must(t, os.RemoveAll(filepath.Join(s.Dir, app.StoreDir)))
	s.run("", "restore", dir)
	s.want(0, shipReason, "", "review", "list", "shop", "--state", "unknown")
	s.want(0, "batch on memory entities", "", "review", "list", "shop", "--state", "pending")
}

func TestAnInterruptedWriteOutlastsARestore(t *testing.T) {
	t.Parallel()
	b := newBank(t, testserver.MongoStandalone(t))
	b.run("", "backup")
	batch := `{idempotencyKey: cut, operations: [{op: update, entity: Account, filters: {name: main}, data: {balance: {add: -1}}}]}`
	testspace.Write(t, b.Dir, "batch.yaml", batch)
	b.DieAt = "committed"
	if p := b.Start(t, "run", "bank", filepath.Join(b.Dir, "batch.yaml")); p.Wait(t) != -1 {
		t.Fatal(p.Output())
	}
	b.restore(false)
	b.want(2, `"unknown"`, batch, "run", "bank", "-")
	b.clock.Skip(time.Hour)
	b.run("", "review", "settle", "bank", field(b.run("", "review", "list", "bank", "--state", "unknown"), "id"), "--applied")
	b.want(0, `"ok"`, batch, "run", "bank", "-")
	b.wantBalance(999)
}

func TestARestoredProposalWaitsWhileItsSourceIsAway(t *testing.T) {
	t.Parallel()
	proxy := testserver.NewProxy(t, testserver.Postgres(t))
	b := newBank(t, proxy.URL)
	id := b.propose("one", 100)
	b.run("", "backup")
	b.restore(true)
	proxy.Cut()
	b.wantState(id, "unknown")
	proxy.Restore()
	b.wantState(id, "pending")
}

func TestWhatARestoreUndoesCanBeDoneAgain(t *testing.T) {
	onEachState(t, func(t *testing.T, newState func() map[string]string) {
		b := newBank(t, "embedded", newState())
		applied := b.propose("applied", 100)
		rejected := b.propose("rejected", 10)
		b.run("", "backup")
		b.run("", "review", "approve", "bank", applied)
		b.run("", "review", "reject", "bank", rejected, "--user", "ann", "--comment", "Never")
		b.pay("ann", "direct", 1)
		b.restore(false)
		b.wantBalance(1000)
		b.wantState(rejected, "rejected")
		b.want(0, "Never", "", "audit", "list", "bank", "--proposal", rejected, "--by", "ann")
		b.run("", "review", "approve", "bank", applied)
		b.pay("ann", "direct", 1)
		b.wantBalance(899)
	})
}

func TestARestoreIsLoggedAndEndsWhatHadBeenEnded(t *testing.T) {
	onEachState(t, func(t *testing.T, newState func() map[string]string) {
		ctx := t.Context()
		s := newWorkspace(t, newState())
		revoked := s.run("", "token", "create", "desk", "--role", "staff")
		valid := s.run("", "token", "create", "desk", "--role", "staff")
		facts := field(s.run(`:scanner a :Device .`, "memory", "ingest", "desk", "-"), "proposal")
		var invitation string
		sessions := map[string]string{}
		s.inApp(func(w *app.Workspace) {
			var err error
			invitation, err = w.Invite(ctx)
			testspace.Must(t, err)
			for name, token := range map[string]string{"open": valid, "ended": valid, "of a revoked token": revoked} {
				session, err := w.SignIn(ctx, field(token, "token"))
				testspace.Must(t, err)
				sessions[name] = session.Secret
			}
		})
		file := field(s.run("", "backup"), "backup")
		s.run("", "token", "revoke", field(revoked, "id"))
		s.run("", "review", "reject", "desk", facts)
		s.inApp(func(w *app.Workspace) {
			testspace.Must(t, w.Auth.EndSession(ctx, sessions["ended"]))
			_, err := w.Redeem(ctx, invitation, "web")
			testspace.Must(t, err)
		})
		head := field(s.run("", "audit", "verify", "desk"), "head")

		wantValid := func(s workspace, openSession string, revokedWorks bool) {
			s.inApp(func(w *app.Workspace) {
				for name, secret := range sessions {
					if _, err := w.Auth.Resume(ctx, secret); (err == nil) != (name == openSession) {
						t.Errorf("the session %s: %v", name, err)
					}
				}
				if _, err := w.Redeem(ctx, invitation, "web"); err == nil {
					t.Error("the invitation works again")
				}
				if _, err := w.Auth.Authenticate(ctx, field(revoked, "token")); (err == nil) != revokedWorks {
					t.Errorf("the revoked token: %v", err)
				}
				_, err := w.Auth.Authenticate(ctx, field(valid, "token"))
				testspace.Must(t, err)
			})
			s.run("", "audit", "verify", "desk")
		}
		s.want(0, `"tokens": []`, "", "restore", "--yes")
		s.want(0, head, "", "audit", "list", "desk", "--kind", "restore")
		s.want(0, `"rejected"`, "", "review", "show", "desk", facts)
		wantValid(s, "open", false)

		fresh := newWorkspace(t, newState())
		fresh.with(map[string]string{"ONTOGATE_OUTPUT": "text"}).want(0, field(revoked, "id"), "", "restore", file)
		fresh.want(0, field(revoked, "id"), "", "audit", "list", "desk", "--kind", "restore")
		wantValid(fresh, "", true)
	})
}

func TestARevocationOutlastsARestoreOfAnOlderBackup(t *testing.T) {
	t.Parallel()
	s := newWorkspace(t)
	older := field(s.run("", "backup"), "backup")
	token := s.run("", "token", "create", "desk", "--role", "staff")
	newer := field(s.run("", "backup"), "backup")
	s.run("", "token", "revoke", field(token, "id"))
	s.run("", "restore", older, "--yes")
	s.run("", "restore", newer, "--yes")
	s.want(0, `"revoked"`, "", "token", "list")

	testspace.Write(t, s.Dir, filepath.Join(app.StoreDir, backup.StateFile), strings.Repeat("damaged ", 1000))
	s.want(0, field(token, "id"), "", "restore", newer, "--yes")
}

func TestADeliveryThatHasArrivedIsNotSentAgain(t *testing.T) {
	onEachState(t, func(t *testing.T, newState func() map[string]string) {
		var up atomic.Bool
		var arrived atomic.Int64
		receiver := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			if up.Load() {
				arrived.Add(1)
			} else {
				w.WriteHeader(http.StatusServiceUnavailable)
			}
		}))
		defer receiver.Close()
		b := newBank(t, "embedded", newState())
		testspace.Edit(t, b.Dir, "domains/bank/domain.yaml", "approvals:", "review: {notify: [{webhook: {url: '"+receiver.URL+"'}}]}\napprovals:")
		b.propose("one", 100)
		b.run("", "backup")
		up.Store(true)
		b.want(0, `"retried": 1`, "", "outbox", "retry", "bank")
		b.restore(false)
		b.want(0, `"retried": 0`, "", "outbox", "retry", "bank")
		if n := arrived.Load(); n != 1 {
			t.Errorf("it arrived %d times", n)
		}
	})
}

func TestTheNextBackupRemovesTheWorkingCopyOfAKilledOne(t *testing.T) {
	temporary := t.TempDir()
	s := newWorkspace(t, map[string]string{"TMPDIR": temporary})
	other := newWorkspace(t)
	t.Setenv("TMPDIR", temporary)
	s.run(ticket("Secret", 2), "run", "desk", "-")
	s.DieAt = "backup packed"
	if p := s.Start(t, "backup"); p.Wait(t) != -1 {
		t.Fatal(p.Output())
	}
	archives, _ := filepath.Glob(filepath.Join(temporary, "*", "*", "*.tar.zst"))
	if len(archives) != 1 {
		t.Fatalf("the killed backup has left %v", archives)
	}
	testspace.Write(t, s.Dir, "backups/"+filepath.Base(archives[0])+".partial", "half")

	// Another workspace's backup runs meanwhile, and must leave this one's copy alone.
	options := s.options()
	options.Step = func(name string) {
		if name == "backup packed" {
			other.run("", "backup")
			if running, _ := filepath.Glob(filepath.Join(temporary, "*", "*", "*.tar.zst")); len(running) != 1 || running[0] == archives[0] {
				t.Errorf("the working copies are %v", running)
			}
		}
	}
	w, err := app.Open(t.Context(), s.Dir, options)
	testspace.Must(t, err)
	_, err = w.Backup(t.Context(), "")
	testspace.Must(t, err)
	testspace.Must(t, w.Close())
	if left := files(t, temporary) + files(t, filepath.Join(s.Dir, "backups")); strings.Count(left, "\n") != 1 {
		t.Errorf("there is more than the new backup:\n%s", left)
	}
}

func TestARestoreKeepsWhatWasSpentAndWithdrawn(t *testing.T) {
	t.Parallel()
	b := newBank(t, testserver.SQLite(t))
	testspace.Edit(t, b.Dir, "domains/bank/domain.yaml", "approvals: [", "approvals: [{entity: Account, over: {sum: balance, limit: 100, within: 1d}}, ")
	b.pay("ann", "before", 30)
	withdrawn := b.propose("withdrawn", 1)
	b.run("", "backup")
	b.pay("ann", "after", 60)
	b.run("", "review", "withdraw", "bank", withdrawn, "--user", "bot")
	b.restore(false)
	b.restore(false)
	b.wantState(withdrawn, "withdrawn")
	if over, within := field(b.pay("ann", "over", 11), "status"), field(b.pay("ann", "within", 10), "status"); over != "pending" || within != "ok" {
		t.Errorf("with 90 of 100 spent, 11 is %s and 10 is %s", over, within)
	}
}
