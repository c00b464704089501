package memory

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/ontogate/ontogate/internal/base/doc"
	"github.com/ontogate/ontogate/internal/base/limit"
	"github.com/ontogate/ontogate/internal/domain"
	"github.com/ontogate/ontogate/internal/domain/access"
	"github.com/ontogate/ontogate/internal/memory/journal"
	"github.com/ontogate/ontogate/internal/memory/vocabulary"
	"github.com/ontogate/ontogate/internal/state"
	"github.com/ontogate/ontogate/internal/state/audit"
	"github.com/ontogate/ontogate/sif"
)

// seedID is the id of the change that the seed files make.
const seedID = "seed"

// ErrSeeded says that the memory has had its seed files before.
var ErrSeeded = errors.New("the memory was seeded before")

// Seed asserts what some files hold, once and without review, and counts it. If it is refused, the error is [doc.Problems].
func (m *Memory) Seed(ctx context.Context, who access.Principal, files []domain.File) (added int, err error) {
	err = m.retryOnConflict(ctx, func(base *snapshot) error {
		if before, err := m.log.Has(ctx, m.opts.DB, seedID); err != nil {
			return err
		} else if before {
			return ErrSeeded
		}
		d := m.draft(base, true)
		d.readFiles(files)
		d.dropNoOps()
		t, err := d.validate(ctx, fromSeed)
		if err != nil {
			return err
		}
		added = len(d.change.Add)
		entry := audit.New(audit.Seed, string(sif.OK), who, m.opts.Now())
		var names []string
		for _, f := range files {
			names = append(names, f.Name)
		}
		entry.Source = Source
		entry.Comment = strings.Join(names, ", ")
		c := journal.Change{ID: seedID, Proposed: entry.Time, Proposer: who.Caller, Reason: "seed " + entry.Comment, Approved: entry.Time, Approver: who.Caller}
		return t.commit(ctx, c, false, func(ctx context.Context, tx *state.Tx) error { return audit.Append(ctx, tx, m.log.Domain, entry) })
	})
	if findings, ok := asFindings(err); ok {
		return 0, problems(findings, files)
	}
	return added, err
}

func (d *draft) readFiles(files []domain.File) {
	for _, f := range files {
		triples, _ := d.parse(f.Name, bytes.NewReader(f.Data), vocabulary.FormatOf(f.Name)) // bytes do not fail to be read
		d.change.Add = append(d.change.Add, triples...)
	}
}

// CheckSeeds lists the mistakes of syntax and the unknown terms in some seed files, without a state store.
func CheckSeeds(vocab *vocabulary.Vocabulary, limits limit.Set, files []domain.File) doc.Problems {
	m := &Memory{vocab: vocab, opts: Options{Limits: limits}}
	d := m.draft(&snapshot{schema: newSchema(vocab)}, true)
	d.readFiles(files)
	d.lint(d.change.Add)
	return problems(d.errors.all(), files)
}

func problems(findings sif.Findings, files []domain.File) (all doc.Problems) {
	for _, f := range findings {
		all.Add(doc.Position{File: cmp.Or(f.Path, files[0].Name), Line: f.Line}, f.Hint, "%s", f.Message)
	}
	return all
}
