package engine

import (
	"bytes"
	"fmt"
	"strconv"

	"github.com/google/uuid"

	"github.com/ontogate/ontogate/source"
)

// A receipt that is too large for one row has only the number of its parts in its own. Each part is
// a row whose seq follows from the receipt's id, and lies below that of every [KeptReceipt].
const (
	// partBytes is well below the size of a document in MongoDB, and of a packet in MariaDB.
	partBytes = 4 << 20
	// partsMark starts the payload of such a receipt, as no JSON does.
	partsMark = "parts "
)

func partSeq(receipt string, n int) int64 { return leastKeptSeq + keptSeq(fmt.Sprint(receipt, " ", n)) }

// receiptRows returns the rows that hold a receipt, its own last. A large payload must be ASCII, so that it can be cut anywhere.
func receiptRows(r Receipt) (rows []source.Row) {
	payload := string(r.Payload)
	if len(payload) > partBytes {
		for start := 0; start < len(payload); start += partBytes {
			rows = append(rows, source.Row{"seq": partSeq(r.ID, len(rows)), "id": uuid.NewString(), "payload": payload[start:min(start+partBytes, len(payload))]})
		}
		payload = partsMark + strconv.Itoa(len(rows))
	}
	own := source.Row{"id": r.ID, "payload": payload}
	if r.UniqueName != "" {
		own["once"] = r.UniqueName
	}
	return append(rows, own)
}

// assemble returns receipts with the payloads of their parts. It leaves out one that another process has discarded meanwhile.
func assemble(stored []Receipt, read func(source.Cond) ([]Receipt, error)) (whole []Receipt, _ error) {
	for _, r := range stored {
		if bytes.HasPrefix(r.Payload, []byte(partsMark)) {
			parts, err := strconv.Atoi(string(r.Payload[len(partsMark):]))
			if err != nil {
				return nil, fmt.Errorf("the receipt %s: %w", r.ID, err)
			}
			if err := r.readParts(parts, read); err != nil {
				return nil, err
			} else if r.parts < parts {
				continue
			}
		}
		whole = append(whole, r)
	}
	return whole, nil
}

func (r *Receipt) readParts(parts int, read func(source.Cond) ([]Receipt, error)) error {
	r.Payload = nil
	for ; r.parts < parts; r.parts++ {
		found, err := read(equals(receiptSeq.Property, partSeq(r.ID, r.parts)))
		if len(found) == 0 {
			return err
		}
		r.Payload = append(r.Payload, found[0].Payload...)
	}
	return nil
}
