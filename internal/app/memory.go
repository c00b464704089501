package app

import (
	"context"
	"errors"
	"slices"

	"github.com/ontogate/ontogate/internal/base/doc"
	"github.com/ontogate/ontogate/internal/base/fault"
	"github.com/ontogate/ontogate/internal/domain"
	"github.com/ontogate/ontogate/internal/domain/access"
	"github.com/ontogate/ontogate/internal/memory"
	"github.com/ontogate/ontogate/internal/memory/journal"
	"github.com/ontogate/ontogate/internal/memory/vocabulary"
	"github.com/ontogate/ontogate/internal/records/engine"
	"github.com/ontogate/ontogate/internal/records/gate"
	"github.com/ontogate/ontogate/internal/state/review"
)

// Graph returns the domain's memory, or an error that says that it has none.
func (d *Domain) Graph() (*memory.Memory, error) {
	if d.memory == nil {
		return nil, fault.New(fault.NotFound, "Add `memory:` to its domain.yaml.", "the domain %s has no memory", d.ID)
	}
	return d.memory, nil
}

// SeesMemory reports whether the domain has a memory that the principal may read.
func (d *Domain) SeesMemory(ctx context.Context, who access.Principal) bool {
	return d.memory != nil && d.policy.For(who).SeesMemory(ctx)
}

// checkMemory lists the mistakes in the files of a memory. Entities with mistakes of their own cannot be compiled.
func checkMemory(d *domain.Domain, valid bool) (problems doc.Problems) {
	if d.Memory != nil && (valid || len(d.Ontology.Entities) == 0) {
		_, problems = vocabulary.Load(d)
	}
	return problems
}

func (f *Folder) checkGraphSeeds(d *domain.Domain, files []domain.File) doc.Problems {
	if len(files) == 0 {
		return nil
	}
	words, _ := vocabulary.Load(d) // the domain is valid
	return memory.CheckSeeds(words, f.Config.Limits, files)
}

func (d *Domain) openMemory(proposals *review.Store) error {
	if d.Memory == nil {
		return nil
	}
	words, problems := vocabulary.Load(d.Domain)
	if err := broken(d.Domain, problems); err != nil {
		return err
	}
	w := d.Workspace
	if w.Resident && len(words.Warnings) > 0 {
		w.Log.Warn("the memory does not heed all that its files say: see `ontogate check`", "domain", d.ID, "warnings", len(words.Warnings))
	}
	d.memory = memory.New(memory.Options{
		Domain: d.Domain, Vocabulary: words, DB: w.DB, Proposals: proposals, Reads: d.handle.reads, Policy: d.policy,
		Limits: w.Config.Limits, HalfLife: w.Config.ViewHalfLife, Now: w.Now, Log: w.Log, Wake: d.handle.wake, Step: w.Step,
		Aggregate: engine.Rollups(d.Domain), Embeddings: w.Config.Embeddings, Rehearsed: gate.Statements, Waiting: d.countWaiting,
	}, d.handle.lastResult().domain.memoryOrNil())
	return nil
}

func (d *Domain) memoryOrNil() *memory.Memory {
	if d == nil {
		return nil
	}
	return d.memory
}

// heldTriples returns the size of the graph that a version, which may be nil, has in this process.
func (d *Domain) heldTriples() int {
	if m := d.memoryOrNil(); m != nil {
		return m.Held()
	}
	return 0
}

func (d *Domain) countWaiting(ctx context.Context, who access.Principal) (int, error) {
	pulse, err := d.Inbox.Pulse(ctx, who)
	return pulse.Waiting, err
}

// memoryWarnings lists what the files of a valid domain say and its memory will not heed.
func memoryWarnings(d *domain.Domain) doc.Problems {
	if d.Memory == nil {
		return nil
	}
	words, _ := vocabulary.Load(d) // the domain is valid
	return inWorkspace(d, words.Warnings)
}

func (d *Domain) embedMemory(ctx context.Context) error {
	if d.memory == nil {
		return nil
	}
	return d.memory.Embed(ctx)
}

func (d *Domain) followMemory(ctx context.Context) error {
	if d.memory == nil {
		return nil
	}
	return d.memory.Follow(ctx)
}

func (d *Domain) flushUsage(ctx context.Context) error {
	if d.memory == nil {
		return nil
	}
	return d.memory.FlushUsage(ctx)
}

// seedGraph loads the seed files that hold RDF. They come after the rows, which they may speak of.
func (d *Domain) seedGraph(ctx context.Context, who access.Principal, files []domain.File, seeded *gate.Seeded) (err error) {
	if len(files) == 0 {
		return nil
	}
	seeded.Facts, err = d.memory.Seed(ctx, who, files)
	if problems, ok := errors.AsType[doc.Problems](err); ok {
		return broken(d.Domain, problems)
	} else if errors.Is(err, memory.ErrSeeded) {
		if !slices.Contains(seeded.Skipped, memory.Source) {
			seeded.Skipped = append(seeded.Skipped, memory.Source)
		}
		return nil
	}
	return err
}

// replayMemory gives a fresh workspace the memory's changes, which have a log of their own.
func (d *Domain) replayMemory(ctx context.Context, fresh *Domain) error {
	if d.memory == nil {
		return nil
	}
	return journal.Log{Domain: d.ID}.Copy(ctx, d.Workspace.DB, fresh.Workspace.DB)
}
