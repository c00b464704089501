package app

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/ontogate/ontogate/internal/adapter"
	"github.com/ontogate/ontogate/internal/domain"
	"github.com/ontogate/ontogate/internal/domain/access"
	"github.com/ontogate/ontogate/internal/memory"
	"github.com/ontogate/ontogate/internal/memory/graph"
	"github.com/ontogate/ontogate/internal/records/engine"
	"github.com/ontogate/ontogate/internal/records/exec"
	"github.com/ontogate/ontogate/internal/records/gate"
	"github.com/ontogate/ontogate/internal/records/provision"
	"github.com/ontogate/ontogate/internal/state/outbox"
	"github.com/ontogate/ontogate/internal/state/review"
	"github.com/ontogate/ontogate/sif"
	"github.com/ontogate/ontogate/source"
)

// A Domain is one version of a domain, with its sources open. It is safe for concurrent use,
// from [Workspace.Acquire] until [Domain.Release].
type Domain struct {
	*domain.Domain
	Workspace *Workspace
	// Inbox lists, shows and decides proposals.
	Inbox *review.Inbox
	// Derived caches what surfaces compute from this version, so that it is freed with it. Each uses its own key type.
	Derived sync.Map

	handle     *domainHandle
	policy     *access.Policy
	engine     *engine.Engine
	gate       *gate.Gate
	memory     *memory.Memory // nil if it has none
	dispatcher *outbox.Dispatcher
	targets    []provision.Target // the open sources, in the order of Sources

	installing sync.Mutex
	installed  atomic.Bool // the embedded sources are not empty
}

// The memory, as a source, does all that the engine, the executor and the gate ask of it.
var (
	_ engine.MemoryTx = (*graph.Tx)(nil)
	_ exec.KeyPager   = (*graph.Tx)(nil)
	_ exec.TextScorer = (*graph.Tx)(nil)
	_ gate.MemoryTx   = (*graph.Tx)(nil)
)

type (
	// A Submission is a batch as it arrives.
	Submission = gate.Submission
	// A Preview is what a batch would do.
	Preview = gate.Preview
	// Seeded counts what a seed added.
	Seeded = gate.Seeded
)

// Summarize says in a line what some changes do.
func (d *Domain) Summarize(changes []sif.Change, operations ...sif.Op) string {
	return gate.Summarize(d.Ontology, changes, operations...)
}

// open wires the parts of one version together, each after those that it depends on.
func (h *domainHandle) open(files *domain.Domain) (*Domain, error) {
	w := h.workspace
	options := w.engineOptions(files)
	d := &Domain{Domain: files, Workspace: w, handle: h, policy: files.Policy(options.Authorizers, w.Log)}
	proposals := &review.Store{
		DB: w.DB, Domain: d.ID, Now: w.Now, Notify: files.Notify, Expires: files.Expires, MaxPending: w.Config.Limits.PendingProposals,
		Link: func(id string) string { return w.Link(d.ID, id) },
	}
	if err := d.openMemory(proposals); err != nil {
		return nil, err
	}
	sources := map[*domain.Source]source.Source{}
	for _, src := range files.Sources {
		target, err := d.openSource(src)
		if err != nil {
			return nil, errors.Join(fmt.Errorf("the domain %s: %w", d.ID, err), d.close())
		}
		d.targets = append(d.targets, target)
		sources[src] = target.Source
	}
	options.Ask = d.memory.Ask // a domain without a memory has no guard that asks
	d.engine = engine.New(files, sources, options)
	for i := range d.targets {
		d.targets[i].Recompute = d.engine.Recompute
	}
	d.gate = gate.New(gate.Options{
		Domain: files, Policy: d.policy, Engine: d.engine, DB: w.DB, Proposals: proposals, Reads: h.reads,
		Limits: w.Config.Limits, Now: w.Now, Log: w.Log, Wake: h.wake, Step: w.Step,
	})
	d.Inbox = &review.Inbox{Store: proposals, Policy: d.policy, Sources: d.gate, Kinds: map[string]review.Kind{gate.Kind: d.gate}}
	if d.memory != nil {
		d.Inbox.Kinds[memory.Kind] = d.memory
	}
	d.dispatcher = &outbox.Dispatcher{DB: w.DB, Domain: d.ID, Deliver: d.deliver, Receiver: d.receiver, Now: w.Now, Log: w.Log}
	d.warnOfFiles()
	return d, nil
}

func (d *Domain) openSource(s *domain.Source) (t provision.Target, err error) {
	open := source.Opener(adapter.Open)
	t.Config = engine.Config(s)
	if endpoint := d.Workspace.Config.Embeddings; endpoint.On() {
		t.Config.Embed = endpoint.EmbedOne
	}
	switch {
	case s.URL == domain.Graph:
		t.Source = graph.Source{Memory: d.memory}
		return t, nil
	case embedded(s):
		path := d.Workspace.EmbeddedPath(d.ID, s.Name)
		t.Config.URL = "sqlite:" + path
		err = os.MkdirAll(filepath.Dir(path), 0o700)
		if err != nil {
			return t, err
		}
	case s.Scheme() == "sqlite":
		t.Config.URL = "sqlite:" + d.Path(strings.TrimPrefix(s.URL[len("sqlite:"):], "//"))
	case s.Scheme() == "go":
		open = d.Workspace.Sources[goSource(s)]
	}
	t.Source, err = open(d.Workspace.running, t.Config)
	return t, err
}

func (d *Domain) close() (err error) {
	err = d.flushUsage(context.Background())
	for _, t := range d.targets {
		err = errors.Join(err, t.Source.Close())
	}
	return err
}

// Submit runs a batch and says how that went.
func (d *Domain) Submit(ctx context.Context, who access.Principal, s Submission) (response sif.Response) {
	defer func(start time.Time) { d.Workspace.Meter.batch(d.ID, who.Surface, response.Status, start) }(time.Now())
	ctx, span := d.Workspace.Tracer.Start(ctx, "batch")
	defer func() { d.endSpan(span, who, response) }()
	if err := d.installEmbedded(ctx); err != nil {
		return d.engine.Answer(err)
	}
	response = d.gate.Submit(ctx, who, s)
	if response.Status == sif.Failed && !response.Retryable {
		d.installed.Store(false) // another process may have dropped them
	}
	return response
}

// Preview rehearses a batch, and shows its caller what it would do.
func (d *Domain) Preview(ctx context.Context, who access.Principal, batch sif.Batch) Preview {
	if err := d.installEmbedded(ctx); err != nil {
		return Preview{Response: d.engine.Answer(err)}
	}
	return d.gate.Preview(ctx, who, batch)
}

// installEmbedded installs the embedded sources that are empty.
func (d *Domain) installEmbedded(ctx context.Context) error {
	if d.installed.Load() {
		return nil
	}
	d.installing.Lock()
	defer d.installing.Unlock()
	var own []provision.Target
	for i, s := range d.Sources {
		if embedded(s) && !d.installed.Load() {
			own = append(own, d.targets[i])
		}
	}
	_, err := provision.InstallIfEmpty(ctx, own)
	d.installed.Store(err == nil)
	return err
}

// Ping returns, by name, what is wrong with each source. An embedded one that is empty is installed.
func (d *Domain) Ping(ctx context.Context) map[string]error {
	_ = d.installEmbedded(ctx) // the source's own answer says what is wrong
	var mu sync.Mutex
	var pings sync.WaitGroup
	answers := map[string]error{}
	for _, t := range d.targets {
		pings.Go(func() {
			err := t.Source.Ping(ctx)
			mu.Lock()
			defer mu.Unlock()
			answers[t.Config.Name] = err
		})
	}
	pings.Wait()
	return answers
}
