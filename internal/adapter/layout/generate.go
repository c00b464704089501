package layout

import (
	"context"
	"crypto/rand"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/ontogate/ontogate/ontology"
	"github.com/ontogate/ontogate/sif"
	"github.com/ontogate/ontogate/source"
)

// Generate returns row with values for the properties with `generate: database`,
// if ontogate designed its table. They are made here so that all stores agree.
func Generate(ctx context.Context, config source.Config, tx source.Tx, e *ontology.Entity, row source.Row) (source.Row, error) {
	if !config.Managed && !strings.HasPrefix(e.Name, "_") {
		return row, nil
	}
	for _, p := range e.Stored() {
		if p.Generate != ontology.GenerateDatabase || row[p.Name] != nil {
			continue
		}
		row = maps.Clone(row)
		now := time.Now()
		switch p.Type {
		case ontology.Integer:
			highest, err := highest(ctx, tx, e, source.Field{Property: p})
			if err != nil {
				return nil, err
			}
			if strings.HasPrefix(e.Name, "_") {
				highest = max(highest, 0) // the engine sets rows apart by negative numbers
			}
			row[p.Name] = highest + 1
		case ontology.UUID, ontology.String, ontology.Text:
			row[p.Name] = NewUUID()
		case ontology.DateTime:
			row[p.Name] = time.UnixMilli(now.UnixMilli()).UTC()
		case ontology.Date:
			row[p.Name] = sif.Date(now.In(Location(config)).Format(time.DateOnly))
		default:
			return nil, &source.Error{Failure: source.Unsupported, Message: fmt.Sprintf("a managed source cannot generate %s, a %s", p.Name, p.Type)}
		}
	}
	return row, nil
}

// CountsRows reports whether [Generate] would number one of some rows after those that are stored, so that they cannot be inserted together.
func CountsRows(e *ontology.Entity, rows []source.Row) bool {
	return slices.ContainsFunc(e.Stored(), func(p *ontology.Property) bool {
		lacks := func(row source.Row) bool { return row[p.Name] == nil }
		return p.Generate == ontology.GenerateDatabase && p.Type == ontology.Integer && slices.ContainsFunc(rows, lacks)
	})
}

// highest returns the greatest value of an integer, or zero if no row has one.
func highest(ctx context.Context, tx source.Tx, e *ontology.Entity, f source.Field) (int64, error) {
	rows, err := tx.Find(ctx, &source.Query{
		Entity: e, Where: source.Not{Cond: source.IsNull{Field: f}}, Fields: []source.Field{f}, Sort: []source.Order{{Field: f, Desc: true}}, Limit: 1,
	})
	if len(rows) == 0 {
		return 0, err
	}
	n, _ := rows[0][0].(int64)
	return n, err
}

// NewUUID returns a random UUID.
func NewUUID() string {
	var b [16]byte
	_, _ = rand.Read(b[:])  // never fails
	b[6] = b[6]&0x0f | 0x40 // version 4
	b[8] = b[8]&0x3f | 0x80 // the variant of RFC 9562
	return fmt.Sprintf("%x-%x-%x-%x-%x", b[:4], b[4:6], b[6:8], b[8:10], b[10:])
}

// Location returns the domain's time zone.
func Location(config source.Config) *time.Location {
	if config.Location == nil {
		return time.UTC
	}
	return config.Location
}
