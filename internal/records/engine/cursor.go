package engine

import (
	"bytes"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"

	"github.com/ontogate/ontogate/ontology"
	"github.com/ontogate/ontogate/sif"
	"github.com/ontogate/ontogate/source"
)

// A paging says how the pages of a find follow each other.
//
// A cursor holds the sort values of a page's last row, so that the next starts after it whatever is written meanwhile.
// Where those would not tell rows apart, it holds an offset. It grants nothing,
// so its checksum needs no secret: that only notices a cursor of another find or caller.
type paging struct {
	caller sif.Caller
	// ops are the earlier finds with a name, and then the find.
	ops []*sif.Op
	// columns are where a row has its sort values, or nil to go by offset.
	columns []int
	offset  int
}

// A position is the content of a cursor.
type position struct {
	Offset int       `json:"o,omitempty"`
	Values []*string `json:"v,omitempty"`
}

const checksumBytes = 6

func (p *paging) checksum(content []byte) []byte {
	hash := sha256.New()
	encoder := json.NewEncoder(hash)
	for i, op := range p.ops {
		if i == len(p.ops)-1 { // these may differ from page to page
			op = new(*op)
			op.Limit = nil
			op.Offset = 0
			op.After = ""
		}
		_ = encoder.Encode(op) // its values have been parsed, so they can be written
	}
	_ = encoder.Encode(p.caller)
	hash.Write(content)
	return hash.Sum(nil)[:checksumBytes]
}

// A pager is a [sif.Pager] over the values of a page's rows.
type pager struct {
	*paging
	rows [][]sif.Value
}

func (p pager) After(n int) string {
	at := position{Offset: p.offset + n}
	if p.columns != nil {
		if n == 0 {
			return p.ops[len(p.ops)-1].After
		}
		at = position{Values: make([]*string, len(p.columns))}
		for i, column := range p.columns {
			if v := p.rows[n-1][column]; v != nil {
				at.Values[i] = new(sif.Format(v))
			}
		}
	}
	content, _ := json.Marshal(at) // cannot fail
	return base64.RawURLEncoding.EncodeToString(append(p.checksum(content), content...))
}

// resume reads a cursor. It sets the offset, or returns the values that the page starts after.
func (p *paging) resume(cursor string, sort []source.Order) (values []sif.Value, ok bool) {
	data, err := base64.RawURLEncoding.DecodeString(cursor)
	var at position
	if err != nil || len(data) < checksumBytes || !bytes.Equal(data[:checksumBytes], p.checksum(data[checksumBytes:])) ||
		json.Unmarshal(data[checksumBytes:], &at) != nil || at.Offset < 0 || len(at.Values) != len(p.columns) {
		return nil, false
	}
	p.offset = at.Offset
	for i, text := range at.Values {
		var v sif.Value
		if text != nil {
			// A stored value may lie outside its value set, or have more places than its scale.
			of := sort[i].Field.Property
			v, err = (&ontology.Property{Type: of.Type, Scale: of.Scale, MorePlaces: of.Type == ontology.Decimal, Adopted: true}).Parse(*text)
		}
		if err != nil {
			return nil, false
		}
		values = append(values, v)
	}
	return values, true
}
