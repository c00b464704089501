package erasure

import (
	"context"
	"crypto/sha256"
	"database/sql"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/ontogate/ontogate/internal/state"
)

// A Store is one kind of place that holds people's data.
type Store struct {
	// Name is how an erasure's record and its preview call it.
	Name string
	// Tables are those of the state store that it answers for.
	Tables []string
	// Erase removes the subject, and tells the pass of each place. To do it twice must do no harm.
	Erase func(context.Context, *Pass) error
}

// A Place is something that an erasure has rewritten or removed.
type Place struct {
	Store string `json:"store"`
	// ID is empty if it would give a value away.
	ID string `json:"id,omitempty"`
	// Hash is the SHA-256 of what it holds now: for an audit record, the hash that its payload now has. It is empty for what was removed.
	Hash string `json:"hash,omitempty"`
	// Cancelled says that it was a proposal or a delivery that waited.
	Cancelled bool `json:"cancelled,omitempty"`
}

// Hash returns a [Place.Hash].
func Hash(texts ...string) string {
	return fmt.Sprintf("%x", sha256.Sum256([]byte(strings.Join(texts, ""))))
}

// A Pass takes an erasure through the stores of its domain.
type Pass struct {
	Erasure
	DB  *state.DB
	Now func() time.Time
	// Preview says to change nothing. Watch, if it is set too, is shown the rows in all that may hold the subject, and no place is noted.
	Preview bool
	Watch   func(Image)

	// Places are those so far.
	Places []Place
	// Proposals holds those that a store has found to be touched, and whether each is about the subject.
	Proposals map[string]bool
	store     string
}

// Run erases from some stores in turn.
func (p *Pass) Run(ctx context.Context, stores ...Store) error {
	if p.Proposals == nil {
		p.Proposals = map[string]bool{}
	}
	for _, s := range stores {
		p.store = s.Name
		if err := s.Erase(ctx, p); err != nil {
			return fmt.Errorf("erase from the %s: %w", s.Name, err)
		}
	}
	return nil
}

// Redact is [Subject.Redact], or shows the rows of the document to Watch.
func (p *Pass) Redact(d Document) (Document, error) { return p.redact(d, p.Watch) }

// Note adds a place of the store that is running.
func (p *Pass) Note(place Place) {
	place.Store = p.store
	p.Places = append(p.Places, place)
}

// A Table says how to erase from the rows of a table.
type Table struct {
	// Name is that of a table with the column domain, in which Key is unique. First is less than any key.
	Name, Key string
	First     any
	// Columns are those that Redact is given, as texts. It returns nil for a row that stays as it is.
	Columns string
	Redact  func(cells []string) (*Edit, error)
	// Record, unless it is nil, ends each transaction. It is then called at least once.
	Record func(context.Context, *state.Tx) error
}

// An Edit is what becomes of a row.
type Edit struct {
	Place
	Save func(context.Context, *state.Tx) error
}

// These bound the rows that are read at once, and those that one transaction rewrites.
const (
	batchRows  = 500
	batchBytes = 8 << 20
)

// A tableRow is a row as it was read, and its edit.
type tableRow struct {
	key   any
	cells []string
	edit  *Edit
}

func (r tableRow) size() (bytes int) {
	for _, cell := range r.cells {
		bytes += len(cell)
	}
	return bytes
}

// Rewrite goes through a table. It redacts outside any transaction, so that the domain's lock is held only to save.
func (p *Pass) Rewrite(ctx context.Context, t Table) error {
	var edited []tableRow
	size := 0
	for after := t.First; ; {
		rows, err := t.read(ctx, p.DB, p.Domain, ">", after)
		if err != nil {
			return err
		} else if len(rows) == 0 {
			return p.save(ctx, t, edited)
		}
		for _, row := range rows {
			after = row.key
			if row.edit, err = t.Redact(row.cells); err != nil {
				return fmt.Errorf("the row %v of %s: %w", row.key, t.Name, err)
			} else if row.edit == nil {
				continue
			}
			if len(edited) == batchRows || size > batchBytes {
				if err := p.save(ctx, t, edited); err != nil {
					return err
				}
				edited = nil
				size = 0
			}
			edited = append(edited, row)
			size += row.size()
		}
	}
}

// read returns the first rows whose key compares so with one.
func (t Table) read(ctx context.Context, q state.Querier, domain, operator string, key any) (rows []tableRow, _ error) {
	cells := make([]sql.NullString, strings.Count(t.Columns, ",")+1)
	size := 0
	query := fmt.Sprintf("SELECT %[2]s, %[3]s FROM %[1]s WHERE domain = $1 AND %[2]s %[4]s $2 ORDER BY %[2]s LIMIT %[5]d", t.Name, t.Key, t.Columns, operator, batchRows)
	err := q.Query(ctx, query, state.Args(domain, key), func(scanner state.Scanner) error {
		var row tableRow
		into := state.Args(&row.key)
		for i := range cells {
			into = append(into, &cells[i])
		}
		if err := scanner.Scan(into...); err != nil {
			return err
		}
		for _, cell := range cells {
			row.cells = append(row.cells, cell.String)
		}
		rows = append(rows, row)
		size += row.size()
		if size > batchBytes {
			return state.ErrEnough
		}
		return nil
	})
	return rows, err
}

// save stores some edits. A row that has changed since it was read is redacted again.
func (p *Pass) save(ctx context.Context, t Table, edited []tableRow) error {
	if p.Preview || len(edited) == 0 && t.Record == nil {
		for _, row := range edited {
			p.Note(row.edit.Place)
		}
		return nil
	}
	return p.DB.Write(ctx, p.Domain, func(tx *state.Tx) error {
		for _, row := range edited {
			current, err := t.read(ctx, tx, p.Domain, "=", row.key)
			if len(current) > 0 && !slices.Equal(current[0].cells, row.cells) {
				row.edit, err = t.Redact(current[0].cells)
			}
			if err != nil {
				return err
			} else if len(current) == 0 || row.edit == nil {
				continue
			}
			if err := row.edit.Save(ctx, tx); err != nil {
				return err
			}
			p.Note(row.edit.Place)
		}
		if t.Record == nil {
			return nil
		}
		return t.Record(ctx, tx)
	})
}

// Exec returns an [Edit.Save] that runs one statement.
func Exec(query string, args ...any) func(context.Context, *state.Tx) error {
	return func(ctx context.Context, tx *state.Tx) error {
		_, err := tx.Exec(ctx, query, args...)
		return err
	}
}

// A Tally is how many places of a store an erasure touches, and how many of them it cancels.
type Tally struct {
	Store     string `json:"store"`
	Places    int    `json:"places"`
	Cancelled int    `json:"cancelled,omitempty"`
}

// Count tallies some places, in the order of their stores.
func Count(places []Place) []Tally {
	tallies := []Tally{}
	for _, place := range places {
		i := slices.IndexFunc(tallies, func(t Tally) bool { return t.Store == place.Store })
		if i < 0 {
			i = len(tallies)
			tallies = append(tallies, Tally{Store: place.Store})
		}
		tallies[i].Places++
		if place.Cancelled {
			tallies[i].Cancelled++
		}
	}
	return tallies
}
