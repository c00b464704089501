package engine

import (
	"context"
	"maps"
	"slices"

	"github.com/ontogate/ontogate/internal/domain"
	"github.com/ontogate/ontogate/internal/records/exec"
	"github.com/ontogate/ontogate/ontology"
	"github.com/ontogate/ontogate/sif"
	"github.com/ontogate/ontogate/source"
)

// The engine's own entities, which it keeps in a source beside the domain's so
// that they change in the same transaction.
var (
	counters = internalEntity("_counters",
		&ontology.Property{Name: "name", Type: ontology.String, Required: true},
		&ontology.Property{Name: "value", Type: ontology.Integer, Required: true})
	receipts = internalEntity("_receipts",
		&ontology.Property{Name: "seq", Type: ontology.Integer, Required: true, Generate: ontology.GenerateDatabase},
		&ontology.Property{Name: "id", Type: ontology.UUID, Required: true},
		&ontology.Property{Name: "once", Type: ontology.String},
		&ontology.Property{Name: "payload", Type: ontology.Text, Required: true})
)

// internalEntity returns an entity whose key is its first property, and whose id and once are unique.
func internalEntity(name string, properties ...*ontology.Property) *ontology.Entity {
	e := &ontology.Entity{Name: name, Properties: properties, Key: properties[:1], Label: properties[:1]}
	for _, p := range properties {
		p.Entity = e
		if p.Name == "id" || p.Name == "once" {
			e.Unique = append(e.Unique, []*ontology.Property{p})
		}
	}
	return e
}

// Config returns what a source is opened with: what the domain says, and the engine's own entities.
func Config(s *domain.Source) source.Config {
	c := s.Config
	switch {
	case s.Managed:
		c.Entities = append(slices.Clone(c.Entities), counters, receipts)
	case s.Receipts != "":
		c.Entities = append(slices.Clone(c.Entities), receipts)
		c.Mappings = maps.Clone(c.Mappings)
		c.Mappings[receipts.Name] = source.Mapping{Table: s.Receipts}
	}
	return c
}

// internalTx returns the transaction in which the engine's own entities are kept, or nil if the store has none.
func (t *Tx) internalTx(present bool) (source.Tx, error) {
	if atomic, err := t.Atomic(); !atomic || !present {
		return nil, err
	}
	return t.session.Tx(t.ctx)
}

// KeepsReceipts reports whether a source has a place for receipts.
func KeepsReceipts(s *domain.Source) bool { return !s.ReadOnly && (s.Managed || s.Receipts != "") }

// A Receipt is proof of a batch that commits with it. It stays in the source until it has been relayed.
type Receipt struct {
	ID string // a UUID
	// UniqueName, unless it is empty, is the idempotency key or the proposal that the batch was run for.
	// The store admits one receipt for each.
	UniqueName string
	Payload    []byte
	// Kept says that it has been relayed, and that this is the [KeptReceipt] of that name.
	Kept bool

	// parts counts the further rows that it has been read from.
	parts int
}

// CanWriteReceipt reports whether [Tx.WriteReceipt] works for the store that the plan writes to.
func (t *Tx) CanWriteReceipt() (bool, error) {
	tx, err := t.internalTx(KeepsReceipts(t.plan.writes.config))
	return tx != nil, err
}

// FindReceipt returns the receipt with that unique name, or nil. Of two transactions that find none and then write one, only one commits.
func (t *Tx) FindReceipt(uniqueName string) (*Receipt, error) {
	tx, err := t.internalTx(KeepsReceipts(t.plan.writes.config))
	if tx == nil {
		return nil, err
	}
	found, err := readReceipts(t.ctx, tx, source.All(equals(receipts.Property("once"), uniqueName), isWaiting), 1)
	if err == nil {
		found, err = assemble(found, func(where source.Cond) ([]Receipt, error) { return readReceipts(t.ctx, tx, where, 1) })
	}
	switch {
	case err != nil:
		return nil, err
	case len(found) > 0:
		return &found[0], nil
	case t.plan.writes.config.URL == domain.Embedded: // it is restored together with the state store
		return nil, nil
	}
	return findKept(t.ctx, tx, uniqueName)
}

// WriteReceipt adds a receipt. It is the last write before the commit, so that
// transactions which depend on each other have their receipts in that order.
func (t *Tx) WriteReceipt(r Receipt) error {
	tx, err := t.session.Tx(t.ctx)
	if err != nil {
		return err
	}
	// Its statement holds all the others' rows, and is no part of what the batch asked for.
	untraced := source.WithTracer(t.ctx, func(sif.Statement) {})
	for _, row := range receiptRows(r) {
		if _, err := tx.Insert(untraced, receipts, row); err != nil {
			return err
		}
	}
	return nil
}

func readReceipts(ctx context.Context, tx source.Tx, where source.Cond, most int) ([]Receipt, error) {
	q := source.Query{Entity: receipts, Where: where, Sort: []source.Order{{Field: source.Field{Property: receipts.Key[0]}}}, Limit: most}
	for _, p := range receipts.Properties[1:] {
		q.Fields = append(q.Fields, source.Field{Property: p})
	}
	rows, err := tx.Find(ctx, &q)
	found := make([]Receipt, len(rows))
	for i, row := range rows {
		found[i] = Receipt{ID: sif.Format(row[0]), UniqueName: sif.Format(row[1]), Payload: []byte(sif.Format(row[2]))}
	}
	return found, err
}

// Receipts returns the oldest receipts that wait to be relayed.
func (e *Engine) Receipts(ctx context.Context, s *domain.Source, most int) ([]Receipt, error) {
	read := func(where source.Cond) ([]Receipt, error) {
		tx, err := e.beginReceiptRead(ctx, s)
		if tx == nil {
			return nil, err
		}
		defer tx.Rollback()
		return readReceipts(ctx, tx, where, most)
	}
	stored, err := read(isWaiting)
	if err != nil {
		return nil, err
	}
	return assemble(stored, read)
}

// beginReceiptRead starts a single read of a source's receipts, or returns nil if it has none.
func (e *Engine) beginReceiptRead(ctx context.Context, s *domain.Source) (source.Tx, error) {
	if !KeepsReceipts(s) {
		return nil, nil
	}
	store := e.stores[s]
	if can, err := store.Capabilities(ctx); err != nil || !can.Transactions {
		return nil, err
	}
	tx, err := store.Begin(ctx, source.ReadOnce)
	if err != nil {
		return nil, err
	}
	return tx, nil
}

// DiscardReceipts removes receipts that have been relayed, and adds what is kept of them. Another process may have done so already.
func (e *Engine) DiscardReceipts(ctx context.Context, s *domain.Source, relayed []Receipt, kept []KeptReceipt) error {
	ids := make([]sif.Value, len(relayed))
	var parts []sif.Value
	for i, r := range relayed {
		ids[i] = r.ID
		for n := range r.parts {
			parts = append(parts, partSeq(r.ID, n))
		}
	}
	these := source.All(exec.Among(source.Field{Property: receipts.Property("id")}, ids), isWaiting)
	if parts != nil {
		these = source.Or{these, exec.Among(receiptSeq, parts)}
	}
	if purger, ok := e.stores[s].Source.(source.Purger); ok && len(kept) == 0 {
		if err := purger.Purge(ctx, receipts, these); !Failed(err, source.Contended) {
			return err
		}
	}
	return e.editReceipts(ctx, s, func(tx source.Tx) error {
		deleted, err := deleteReceipts(ctx, tx, these, len(ids)+len(parts))
		if deleted == 0 || err != nil {
			return err
		}
		for _, k := range kept {
			if err := keep(ctx, tx, k); err != nil {
				return err
			}
		}
		return nil
	})
}

// editReceipts runs edit in a transaction of its own, and commits it.
func (e *Engine) editReceipts(ctx context.Context, s *domain.Source, edit func(source.Tx) error) error {
	return e.Transact(ctx, &Plan{view: e.seedView(), writes: e.stores[s]}, nil, func(t *Tx) error {
		tx, err := t.session.Tx(ctx)
		if err != nil {
			return err
		}
		if err := edit(tx); err != nil {
			return err
		}
		return tx.Commit(ctx)
	})
}

func deleteReceipts(ctx context.Context, tx source.Tx, where source.Cond, most int) (deleted int, _ error) {
	rows, err := tx.Find(ctx, &source.Query{Entity: receipts, Where: where, Fields: []source.Field{receiptSeq}, Limit: most})
	if err != nil {
		return 0, err
	}
	for _, row := range rows {
		if err := tx.Delete(ctx, receipts, source.Row{"seq": row[0]}); err != nil {
			return 0, err
		}
	}
	return len(rows), nil
}
