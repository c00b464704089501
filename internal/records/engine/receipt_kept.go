package engine

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/ontogate/ontogate/internal/domain"
	"github.com/ontogate/ontogate/sif"
	"github.com/ontogate/ontogate/source"
)

// A KeptReceipt stays in a source after its receipt has been relayed, as proof that outlasts a restore of the state store.
//
// It is a row of the receipts' table, whose columns and grants are the user's and cannot change. Its seq is
// a negative hash of its name, which sets it apart from the receipts that wait and finds it without an index.
// Its once holds its expiry and then its name.
type KeptReceipt struct {
	UniqueName string
	Expires    time.Time
	Payload    []byte
}

// pruneBatchSize is how many kept receipts one transaction removes.
const pruneBatchSize = 256

var (
	receiptSeq = source.Field{Property: receipts.Key[0]}
	isWaiting  = source.Compare{Field: receiptSeq, Op: sif.Gt, Value: int64(0)}
	isKept     = source.All(source.Compare{Field: receiptSeq, Op: sif.Lt, Value: int64(0)}, source.Compare{Field: receiptSeq, Op: sif.Gte, Value: leastKeptSeq})
)

const leastKeptSeq int64 = -1 << 62

func keptSeq(uniqueName string) int64 {
	sum := sha256.Sum256([]byte(uniqueName))
	return -1 - int64(binary.BigEndian.Uint64(sum[:])>>2)
}

// keptPrefix starts the once of a kept receipt, and sorts by expiry.
func keptPrefix(expires time.Time) string { return "until " + expires.UTC().Format(time.RFC3339) + " " }

func findKept(ctx context.Context, tx source.Tx, uniqueName string) (*Receipt, error) {
	found, err := readReceipts(ctx, tx, equals(receiptSeq.Property, keptSeq(uniqueName)), 1)
	if len(found) == 0 || !strings.HasSuffix(found[0].UniqueName, " "+uniqueName) {
		return nil, err
	}
	return &Receipt{ID: found[0].ID, UniqueName: uniqueName, Payload: found[0].Payload, Kept: true}, nil
}

// keep replaces any earlier receipt of that name, such as that of an idempotency key which has expired.
func keep(ctx context.Context, tx source.Tx, k KeptReceipt) error {
	seq := keptSeq(k.UniqueName)
	if _, err := deleteReceipts(ctx, tx, equals(receiptSeq.Property, seq), 1); err != nil {
		return err
	}
	_, err := tx.Insert(ctx, receipts, source.Row{"seq": seq, "id": uuid.NewString(), "once": keptPrefix(k.Expires) + k.UniqueName, "payload": string(k.Payload)})
	return err
}

// FindKeptReceipt returns the kept receipt of that name, or nil. Keeps is false for a source that can have none.
func (e *Engine) FindKeptReceipt(ctx context.Context, s *domain.Source, uniqueName string) (_ *Receipt, keeps bool, _ error) {
	tx, err := e.beginReceiptRead(ctx, s)
	if tx == nil {
		return nil, false, err
	}
	defer tx.Rollback()
	found, err := findKept(ctx, tx, uniqueName)
	return found, true, err
}

// PruneReceipts removes the kept receipts that have expired.
func (e *Engine) PruneReceipts(ctx context.Context, s *domain.Source, now time.Time) error {
	expired := source.All(isKept, source.Compare{Field: source.Field{Property: receipts.Property("once")}, Op: sif.Lt, Value: keptPrefix(now)})
	for {
		// The search is a scan, so it runs outside the transaction, where it would lock out the writers.
		tx, err := e.beginReceiptRead(ctx, s)
		if tx == nil {
			return err
		}
		rows, err := tx.Find(ctx, &source.Query{Entity: receipts, Where: expired, Fields: []source.Field{receiptSeq}, Limit: pruneBatchSize})
		tx.Rollback()
		if err != nil || len(rows) == 0 {
			return err
		}
		found := source.In{Field: receiptSeq}
		for _, row := range rows {
			found.Values = append(found.Values, row[0])
		}
		err = e.editReceipts(ctx, s, func(tx source.Tx) error {
			_, err := deleteReceipts(ctx, tx, source.All(found, expired), len(rows))
			return err
		})
		if err != nil {
			return err
		}
	}
}
