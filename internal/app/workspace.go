// Package app opens a workspace and wires its parts together. Every surface
// calls the methods of [Workspace] and [Domain], and decides nothing itself.
package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"go.opentelemetry.io/otel/trace"

	"github.com/ontogate/ontogate/internal/base/fault"
	"github.com/ontogate/ontogate/internal/base/limit"
	"github.com/ontogate/ontogate/internal/base/nearest"
	"github.com/ontogate/ontogate/internal/config"
	"github.com/ontogate/ontogate/internal/domain"
	"github.com/ontogate/ontogate/internal/domain/access"
	"github.com/ontogate/ontogate/internal/records/engine"
	"github.com/ontogate/ontogate/internal/state"
	"github.com/ontogate/ontogate/internal/state/auth"
	"github.com/ontogate/ontogate/internal/state/backup"
	"github.com/ontogate/ontogate/sif"
	"github.com/ontogate/ontogate/source"
)

// The folders of a workspace.
const (
	DomainsDir = "domains"
	StoreDir   = ".ontogate"
)

// DemoDir is the workspace that the demo creates.
const DemoDir = "ontogate-demo"

// Options are what a workspace takes from the program that opens it. All may be left out.
type Options struct {
	Env func(string) (string, bool)
	Log *slog.Logger
	// LogTo, if Log is nil, gets the log in the form that the settings ask for.
	LogTo io.Writer
	Now   func() time.Time
	// The Go code that domains may name.
	Guards      map[string]engine.Guard
	Actions     map[string]func(context.Context, sif.Event) error
	Sources     map[string]source.Opener
	Authorizers []access.Authorizer
	// Resident is for a process that stays: it delivers the outbox and picks up
	// after other processes. Any other only finishes its own work when it closes.
	Resident bool
	// Step is called at each point of a write where a crash leaves something different behind.
	Step func(name string)
}

func (o Options) complete() Options {
	if o.Env == nil {
		o.Env = os.LookupEnv
	}
	if o.Now == nil {
		o.Now = time.Now
	}
	if o.Step == nil {
		o.Step = func(string) {}
	}
	o.Log = cmp.Or(o.Log, slog.Default())
	return o
}

// A Folder is the files of a workspace. Reading them touches no store.
type Folder struct {
	Dir    string
	Config config.Config
	// Address is the URL at which this process serves the workspace, if it does.
	Address string
	Options
}

// Read reads the settings of the workspace in a folder.
func Read(dir string, opts Options) (*Folder, error) {
	if isWorkspace(dir) {
		return readSettings(dir, opts)
	}
	dir, _ = filepath.Abs(dir) // only for the message
	hint := "Run `ontogate init NAME` there, or name a workspace with -C."
	// Those are where people stand after `ontogate demo`, and after editing a domain.
	for _, near := range []string{DemoDir, "..", "../..", "../../.."} {
		near = filepath.Join(dir, near)
		if isWorkspace(near) {
			hint = "Go to " + near + ", or name it with -C. For a new one here, run `ontogate init NAME`."
			break
		}
	}
	return nil, fault.New(fault.NotFound, hint, "%s is not a workspace: it has no folder %s", dir, DomainsDir)
}

func isWorkspace(dir string) bool {
	info, err := os.Stat(filepath.Join(dir, DomainsDir))
	return err == nil && info.IsDir()
}

func readSettings(dir string, opts Options) (*Folder, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	f := &Folder{Dir: dir, Options: opts.complete()}
	f.Config, err = config.Load(dir, f.Env)
	if opts.Log == nil && opts.LogTo != nil {
		f.Log = newLog(opts.LogTo, f.Config.Log)
	}
	return f, err
}

// Names lists the domains, valid or not.
func (f *Folder) Names() ([]string, error) {
	entries, err := os.ReadDir(filepath.Join(f.Dir, DomainsDir))
	var names []string
	for _, entry := range entries {
		if info, err := os.Stat(f.domainDir(entry.Name())); err == nil && info.IsDir() && !strings.HasPrefix(entry.Name(), ".") {
			names = append(names, entry.Name())
		}
	}
	return names, err
}

func (f *Folder) domainDir(name string) string { return filepath.Join(f.Dir, DomainsDir, name) }

// Name returns how the folder of a domain spells its name.
func (f *Folder) Name(name string) (string, error) {
	names, err := f.Names()
	if err != nil || slices.Contains(names, name) {
		return name, err
	}
	if i := slices.IndexFunc(names, func(n string) bool { return strings.EqualFold(n, name) }); i >= 0 {
		return names[i], nil
	}
	hint := "Run `ontogate init NAME` to make one."
	if len(names) > 0 {
		hint = nearest.Hint(name, names)
	}
	return "", fault.New(fault.NotFound, hint, "there is no domain %q", nearest.Clip(name))
}

// A Workspace is an open folder of domains, with its state store. It is safe for concurrent use.
type Workspace struct {
	*Folder
	DB    *state.DB
	Auth  *auth.Authenticator
	Meter Meter
	// Tracer records nothing unless traces.endpoint is set.
	Tracer      trace.Tracer
	stopTracing func()

	id        atomic.Pointer[string] // caches [Workspace.ID]
	store     backup.Store
	admission *limit.Admission
	// finalBackup, unless it is nil, takes the last backup; release gives up the lock that keeps a restore out.
	finalBackup, release func() error
	tempDir              string // the folder of a state store that ends with the process
	// running is cancelled by stop when the workspace closes, which then waits for the workers.
	running context.Context
	stop    context.CancelFunc
	workers sync.WaitGroup

	mu      sync.Mutex
	handles map[string]*domainHandle
	closed  bool
}

// Open opens the workspace in a folder. Its domains are loaded when they are first asked for.
func Open(ctx context.Context, dir string, opts Options) (*Workspace, error) {
	f, err := Read(dir, opts)
	if err != nil {
		return nil, err
	}
	return f.Open(ctx)
}

// Open opens the folder's state store.
func (f *Folder) Open(ctx context.Context) (*Workspace, error) { return f.open(ctx, false) }

// Start is [Folder.Open] for a server. As the settings say, it restores a backup first, and takes backups until the workspace has closed.
func (f *Folder) Start(ctx context.Context) (*Workspace, error) {
	if err := f.CheckMapping(); err != nil {
		return nil, err
	}
	f.Resident = true
	w, err := f.open(ctx, true)
	if err == nil && f.Config.Backup.Enabled {
		w.scheduleBackups()
	}
	return w, err
}

func (f *Folder) stores() backup.Store {
	store := backup.Store{Dir: filepath.Join(f.Dir, StoreDir), State: f.Config.State, Recipients: f.Config.Backup.Recipients, Step: f.Step}
	if store.State == config.Embedded {
		store.State = f.StatePath()
	}
	return store
}

func (f *Folder) open(ctx context.Context, serving bool) (_ *Workspace, err error) {
	f.Config.Limits.Budget = limit.NewBudget(f.Config.Limits.QueryBytes)
	w := &Workspace{Folder: f, admission: limit.NewAdmission(f.Config.Limits), store: f.stores(), handles: map[string]*domainHandle{}, release: func() error { return nil }}
	switch f.Config.State {
	case config.Embedded:
		err = os.MkdirAll(w.store.Dir, 0o700)
	case config.Throwaway:
		w.tempDir, err = os.MkdirTemp("", "ontogate-")
		w.store.State = filepath.Join(w.tempDir, backup.StateFile)
	}
	if err == nil && serving {
		err = f.prepareBackups(ctx, w.store)
	}
	if err == nil {
		w.release, err = w.store.Use(ctx)
	}
	if err == nil {
		w.Tracer, w.stopTracing, err = f.startTracing(ctx)
	}
	if err == nil {
		if w.DB, err = state.Open(ctx, w.store.State); err != nil {
			w.stopTracing()
		}
	}
	if err != nil {
		return nil, errors.Join(err, w.release(), os.RemoveAll(w.tempDir))
	}
	w.Auth = &auth.Authenticator{DB: w.DB, Now: f.Now}
	if f.Config.OIDC.Issuer != "" {
		w.Auth.OIDC = &auth.OIDC{Config: f.Config.OIDC, Origin: f.origin, Log: f.Log}
	}
	w.running, w.stop = context.WithCancel(context.WithoutCancel(ctx))
	return w, nil
}

// durable refuses a command that makes no sense with a state store that ends with it.
func (f *Folder) durable(hint, why string) error {
	if f.Config.State == config.Throwaway && !f.Resident {
		return fault.New(fault.Malformed, hint, "with `state: memory`, %s", why)
	}
	return nil
}

// StatePath returns the file of an embedded state store.
func (f *Folder) StatePath() string { return filepath.Join(f.Dir, StoreDir, backup.StateFile) }

// EmbeddedPath returns the file of a domain's embedded source.
func (f *Folder) EmbeddedPath(domain, source string) string {
	return filepath.Join(f.Dir, StoreDir, backup.SourcesDir, domain, strings.ToLower(source)+".db")
}

// Acquire returns the newest valid version of a domain. The caller must call
// [Domain.Release] when it is done, and should acquire anew for each request to see edits.
func (w *Workspace) Acquire(name string) (*Domain, error) {
	h, err := w.handle(name)
	if err != nil {
		return nil, err
	}
	result := h.acquire()
	if result.domain == nil {
		return nil, result.err
	}
	return result.domain, nil
}

func (w *Workspace) handle(name string) (_ *domainHandle, err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.closed {
		return nil, fault.New(fault.Unavailable, "", "the workspace is closed")
	}
	if w.handles[name] == nil {
		if name, err = w.Name(name); err != nil {
			return nil, err
		}
	}
	if w.handles[name] == nil {
		w.handles[name] = newDomainHandle(w, name)
	}
	return w.handles[name], nil
}

// Watch loads every domain, now and as new ones appear, so that each has its outbox delivered.
func (w *Workspace) Watch() {
	w.workers.Go(func() {
		w.every(2*time.Second, nil, "list the domains", func(context.Context) error {
			_, err := w.Statuses()
			return err
		})
	})
}

// origin returns the address at which people reach the server.
func (f *Folder) origin() string {
	return strings.TrimSuffix(cmp.Or(f.Config.URL, f.Address, "http://"+f.Config.Addr), "/")
}

// Link returns the address at which a person reviews a proposal.
func (w *Workspace) Link(domain, proposal string) string {
	return fmt.Sprintf("%s/d/%s/branches/%s", w.origin(), domain, proposal)
}

// Close finishes the work of this process, and closes the stores.
func (w *Workspace) Close() (err error) {
	w.mu.Lock()
	again := w.closed
	w.closed = true
	w.mu.Unlock()
	if again {
		return nil
	}
	w.stop()
	w.workers.Wait()
	for _, h := range w.handles {
		err = errors.Join(err, h.close())
	}
	w.stopTracing()
	if w.finalBackup != nil {
		err = errors.Join(err, w.finalBackup())
	}
	return errors.Join(err, w.DB.Close(), w.release(), os.RemoveAll(w.tempDir))
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return !errors.Is(err, fs.ErrNotExist)
}

func embedded(s *domain.Source) bool { return s.URL == domain.Embedded }
