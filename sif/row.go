package sif

import (
	"slices"

	"github.com/ontogate/ontogate/internal/base/doc"
)

// A Row is a list of named values, and a JSON object that keeps their order.
// The rows of a relation step are a value too: a Row or nil for a to-one
// relation, a []Row for a to-many. Rows may share their Names: do not change them.
type Row struct {
	Names  []string
	Values []Value
}

// Get returns the value of that name, or nil.
func (r Row) Get(name string) Value {
	if i := slices.Index(r.Names, name); i >= 0 {
		return r.Values[i]
	}
	return nil
}

// MarshalJSON writes decimals, and integers beyond ±2^53, as strings.
func (r Row) MarshalJSON() ([]byte, error) { return r.AppendJSON(nil) }

// UnmarshalJSON reads a row without knowing its types: numbers become
// [encoding/json.Number], and lists and objects [JSON]. It writes back the same text.
func (r *Row) UnmarshalJSON(data []byte) error {
	n, err := doc.ParseJSON(data, 4*doc.DefaultDepth)
	if err != nil {
		return err
	}
	*r = Row{}
	for _, m := range n.Items {
		r.Names = append(r.Names, m.Key)
		r.Values = append(r.Values, valueOf(m))
	}
	return nil
}

// AppendJSON appends what [Row.MarshalJSON] returns.
func (r Row) AppendJSON(b []byte) (_ []byte, err error) {
	b = append(b, '{')
	for i, name := range r.Names {
		if i > 0 {
			b = append(b, ',')
		}
		if b, err = appendValue(append(doc.AppendString(b, name), ':'), r.Values[i]); err != nil {
			return nil, err
		}
	}
	return append(b, '}'), nil
}

func appendRows(b []byte, rows []Row) (_ []byte, err error) {
	b = append(b, '[')
	for i, row := range rows {
		if i > 0 {
			b = append(b, ',')
		}
		if b, err = row.AppendJSON(b); err != nil {
			return nil, err
		}
	}
	return append(b, ']'), nil
}
