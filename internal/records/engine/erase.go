package engine

import (
	"context"

	"github.com/ontogate/ontogate/internal/domain"
	"github.com/ontogate/ontogate/ontology"
	"github.com/ontogate/ontogate/sif"
	"github.com/ontogate/ontogate/source"
)

// This file is what an erasure needs of the sources.

// inspect runs reads of the transaction's own, over all rows.
func (e *Engine) inspect(ctx context.Context, work func(*Tx) error) error {
	return e.Transact(ctx, &Plan{view: e.seedView()}, nil, func(t *Tx) error {
		t.prepareRecords()
		return work(t)
	})
}

// StoredRow returns the row of a family with that key, or nil, whoever asks.
func (e *Engine) StoredRow(ctx context.Context, root *ontology.Entity, key source.Row) (row source.Row, _ error) {
	err := e.inspect(ctx, func(t *Tx) error {
		found, err := t.load(t.allRows(root), equalTo(root.Key, key), 1)
		if len(found) > 0 {
			row = found[0].values
		}
		return err
	})
	return row, err
}

// OthersHave reports whether a row other than the one with that key has these values, whoever asks.
func (e *Engine) OthersHave(ctx context.Context, key source.Row, properties []*ontology.Property, values source.Row) (found bool, _ error) {
	of := properties[0].Entity
	for _, p := range properties {
		if p.Entity.Is(of) {
			of = p.Entity
		}
	}
	err := e.inspect(ctx, func(t *Tx) (err error) {
		found, err = t.exists(t.allRows(of), source.All(equalTo(properties, values), not(equalTo(of.Key, key))))
		return err
	})
	return found, err
}

// RewriteKeptReceipts gives each kept receipt of a source the payload that rewrite returns for it, unless that is nil.
func (e *Engine) RewriteKeptReceipts(ctx context.Context, s *domain.Source, rewrite func(Receipt) ([]byte, error)) error {
	for where := isKept; ; {
		tx, err := e.beginReceiptRead(ctx, s)
		if tx == nil {
			return err
		}
		q := source.Query{Entity: receipts, Where: where, Sort: []source.Order{{Field: receiptSeq}}, Limit: pruneBatchSize}
		for _, p := range receipts.Properties {
			q.Fields = append(q.Fields, source.Field{Property: p})
		}
		rows, err := tx.Find(ctx, &q)
		tx.Rollback()
		if err != nil || len(rows) == 0 {
			return err
		}
		for _, row := range rows {
			payload, err := rewrite(Receipt{ID: sif.Format(row[1]), Payload: []byte(sif.Format(row[3])), Kept: true})
			if payload != nil {
				err = e.replaceReceipt(ctx, s, source.Row{"seq": row[0], "id": row[1], "once": row[2], "payload": string(payload)})
			}
			if err != nil {
				return err
			}
		}
		where = source.All(isKept, source.Compare{Field: receiptSeq, Op: sif.Gt, Value: rows[len(rows)-1][0]})
	}
}

// replaceReceipt deletes and inserts, since the table's grants need not allow an update. It leaves one that has been replaced meanwhile.
func (e *Engine) replaceReceipt(ctx context.Context, s *domain.Source, row source.Row) error {
	return e.editReceipts(ctx, s, func(tx source.Tx) error {
		deleted, err := deleteReceipts(ctx, tx, equalTo(receipts.Properties[:2], row), 1)
		if deleted > 0 {
			_, err = tx.Insert(ctx, receipts, row)
		}
		return err
	})
}
