package app

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/ontogate/ontogate/internal/base/fault"
	"github.com/ontogate/ontogate/internal/domain"
	"github.com/ontogate/ontogate/internal/state/audit"
	"github.com/ontogate/ontogate/internal/state/erasure"
)

const (
	// reloadCheckInterval is the least time between two checks of a domain's files for edits.
	reloadCheckInterval = 250 * time.Millisecond
	// shutdownDeliveryTimeout is how long a closing workspace tries to deliver the actions
	// that it has queued. The rest stay in the outbox for the next process.
	shutdownDeliveryTimeout = 3 * time.Second
	// largeGraph is the number of triples from which building a graph takes too long for even one caller to wait.
	largeGraph = 20_000
	// minActivateTimeout is the time for logging a version, however short the time for a batch is.
	minActivateTimeout = 10 * time.Second
)

// A domainHandle holds what survives a reload of one domain: the current version,
// the audit buffer and the workers' channels.
//
// Versions are reference counted. The handle holds one reference to the current
// version and each request holds another, so a version that an edit has replaced
// keeps its sources open until its last request ends, however long that takes.
type domainHandle struct {
	workspace *Workspace
	id        string
	reads     *audit.Buffer

	// wakeRelay and wakeDelivery tell the workers that there may be receipts or outbox messages.
	wakeRelay, wakeDelivery chan struct{}
	// woken records that there ever were, so that closing has work to finish.
	woken atomic.Bool

	// loading is held while the files are read and their sources opened.
	loading   sync.Mutex
	lastCheck atomic.Int64 // in Unix nanoseconds

	mu      sync.Mutex
	current loadResult
	// references counts the users of each version whose sources are open.
	references map[*Domain]int
}

// A loadResult is the outcome of the last attempt to load a domain.
type loadResult struct {
	// files is what was read, valid or not. It tells whether the folder has been edited since.
	files *domain.Domain
	// domain is the last valid version, or nil. After a failed reload, both it and err are set.
	domain *Domain
	err    error
}

func newDomainHandle(w *Workspace, id string) *domainHandle {
	h := &domainHandle{
		workspace:    w,
		id:           id,
		reads:        &audit.Buffer{DB: w.DB, Domain: id},
		wakeRelay:    make(chan struct{}, 1),
		wakeDelivery: make(chan struct{}, 1),
		references:   map[*Domain]int{},
	}
	if w.Resident {
		h.startWorkers()
	}
	return h
}

// acquire reloads the domain if its files have been edited, and returns the result.
// Unless the result's domain is nil, the caller must release it.
func (h *domainHandle) acquire() loadResult {
	h.reloadIfEdited()
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.current.domain != nil {
		h.references[h.current.domain]++
	}
	return h.current
}

// Release ends a use of the version that [Workspace.Acquire] or [Workspace.Enter]
// returned. The last release of a replaced version closes its sources.
func (d *Domain) Release() {
	if d == nil || !d.handle.dropReference(d) {
		return
	}
	if err := d.close(); err != nil {
		d.Workspace.Log.Warn("a replaced version of a domain did not close cleanly", "domain", d.ID, "error", err)
	}
}

// dropReference reports whether the reference was the last one.
func (h *domainHandle) dropReference(d *Domain) (last bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	switch h.references[d] {
	case 0: // the workspace has closed it
		return false
	case 1:
		delete(h.references, d)
		return true
	}
	h.references[d]--
	return false
}

func (h *domainHandle) lastResult() loadResult {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.current
}

// reloadIfEdited makes only the first load wait: while one caller reloads, the others get the version before.
func (h *domainHandle) reloadIfEdited() {
	if h.lastResult().domain == nil {
		h.loading.Lock()
	} else {
		checkedRecently := time.Since(time.Unix(0, h.lastCheck.Load())).Abs() < reloadCheckInterval
		if checkedRecently || !h.loading.TryLock() {
			return
		}
	}
	last := h.lastResult()
	transient := last.err != nil && !isBroken(last.err)
	outdated := last.files == nil || last.files.Edited() || transient
	reload := func() {
		defer h.loading.Unlock()
		if outdated {
			h.setCurrent(h.load(last))
		}
		h.lastCheck.Store(time.Now().UnixNano())
	}
	if outdated && last.domain.heldTriples() >= largeGraph {
		go reload() // closing waits for it, by the lock
	} else {
		reload()
	}
}

// setCurrent moves the handle's own reference to the result's version.
func (h *domainHandle) setCurrent(result loadResult) {
	h.mu.Lock()
	replaced := h.current.domain
	h.current = result
	if result.domain != nil {
		h.references[result.domain]++
	}
	h.mu.Unlock()
	replaced.Release()
}

// load reads the files and opens their sources. If that fails, the result keeps the last valid version.
func (h *domainHandle) load(last loadResult) loadResult {
	w := h.workspace
	if !exists(w.domainDir(h.id)) {
		return loadResult{err: fault.New(fault.NotFound, "", "there is no domain %q", h.id)}
	}
	files, problems := w.load(h.id)
	result := loadResult{files: files, err: broken(files, problems)}
	if result.err == nil {
		result.domain, result.err = h.activate(files)
	}
	switch {
	case last.domain == nil:
	case result.err == nil:
		w.Log.Info("a domain was loaded again", "domain", h.id)
	default:
		result.domain = last.domain
		if last.err == nil || last.err.Error() != result.err.Error() {
			w.Log.Error("an edited domain cannot be loaded, so its last valid version stays", "domain", h.id, "error", result.err)
		}
	}
	return result
}

// activate opens a version and logs it. One that cannot be logged is not served, or its rules could take effect without a trace.
func (h *domainHandle) activate(files *domain.Domain) (*Domain, error) {
	w := h.workspace
	d, err := h.open(files)
	if err != nil {
		return nil, err
	}
	if h.lastResult().domain.heldTriples() > 0 {
		// Reads go on from the graph before until this one is ready. If it cannot be built, they will say why.
		_ = d.followMemory(w.running)
	}
	ctx, cancel := context.WithTimeout(context.Background(), max(w.Config.Limits.Time, minActivateTimeout))
	defer cancel()
	// What was read under the version before is logged before this one.
	err = h.reads.Flush(ctx)
	if err == nil {
		err = audit.LogVersion(ctx, w.DB, h.id, files.Hash(), files.Enforced(), w.Now())
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("this version of the domain %s is not served until it is in the audit log, and the state store cannot be written: %w", h.id, err), d.close())
	}
	if err := d.finishErasures(w.running, erasure.Restored); err != nil {
		return nil, errors.Join(fmt.Errorf("the domain %s is not served until the erasures since its backup are repeated: %w", h.id, err), d.close())
	}
	if err := d.gate.SettleRestored(ctx); err != nil {
		w.Log.Warn("restored proposals stay unknown until their source answers", "domain", h.id, "error", err)
	}
	return d, nil
}

// wake tells the workers that there may be receipts to relay or messages to deliver.
func (h *domainHandle) wake() {
	h.woken.Store(true)
	for _, worker := range []chan struct{}{h.wakeRelay, h.wakeDelivery} {
		select {
		case worker <- struct{}{}:
		default:
		}
	}
}

// close finishes this process's work on the domain and closes every version, in use or not.
func (h *domainHandle) close() error {
	ctx, cancel := context.WithTimeout(context.Background(), h.workspace.Config.Limits.Time)
	defer cancel()
	h.loading.Lock()
	defer h.loading.Unlock()
	if d := h.lastResult().domain; d != nil && h.woken.Load() {
		d.finishDeliveries(ctx)
	}
	err := h.reads.Flush(ctx)

	h.mu.Lock()
	open := h.references
	h.references = map[*Domain]int{}
	h.mu.Unlock()
	for d := range open {
		err = errors.Join(err, d.close())
	}
	return err
}

// finishDeliveries relays a second time because a delivery may be a write itself.
func (d *Domain) finishDeliveries(ctx context.Context) {
	brief, cancel := context.WithTimeout(ctx, shutdownDeliveryTimeout)
	defer cancel()
	if err := errors.Join(d.gate.Relay(ctx), d.dispatcher.Run(brief), d.gate.Relay(ctx)); err != nil {
		d.Workspace.Log.Warn("some work is left for the next process", "domain", d.ID, "error", err)
	}
}
