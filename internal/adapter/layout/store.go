package layout

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/ontogate/ontogate/ontology"
	"github.com/ontogate/ontogate/sif"
	"github.com/ontogate/ontogate/source"
)

// A Store is a source that can be provisioned.
type Store interface {
	source.Source
	// Kind is sqlite, postgres, mysql or mongodb.
	Kind() string
	// Statements returns what carries out the alterations, without asking the store. To change a
	// table that others may have added to, use [Session.Carryover].
	Statements(alterations []Alteration) []string
	// Manifest returns what has been installed, or nil.
	Manifest(ctx context.Context) (*Manifest, error)
	// Drift lists where an unmanaged store differs from its ontology.
	Drift(ctx context.Context) ([]Drift, error)
	// Administer calls work with the store to itself. If work fails, an atomic
	// session leaves no trace. Without write, work may only look.
	Administer(ctx context.Context, write bool, work func(Session) error) error
}

// A Session changes the shape of a store.
type Session interface {
	// Atomic reports whether its statements are undone when the work fails.
	Atomic() bool
	Manifest(ctx context.Context) (*Manifest, error)
	// Save replaces the manifest, or removes it if m is nil.
	Save(ctx context.Context, m *Manifest) error
	// Tables names every table there is, whoever made it.
	Tables(ctx context.Context) ([]string, error)
	// MissingIndexes returns those of a table's [Table.Declared] indexes that the store lacks.
	MissingIndexes(ctx context.Context, t *Table) ([]Constraint, error)
	// Carryover plans how what ontogate did not create comes through the alterations. It only looks,
	// and the old tables need not have their scratch columns yet.
	Carryover(ctx context.Context, alterations []Alteration) (*Carryover, error)
	// Run carries out one of the store's Statements. With again, it may have been carried out before.
	Run(ctx context.Context, statement string, again bool) error
	// Rows reads and writes a table by its [Table.Model]. It needs no Commit.
	Rows(t *Table) source.Tx
}

// A Drift is one way in which an unmanaged store differs from its ontology.
type Drift struct {
	Entity   string `json:"entity"`
	Property string `json:"property,omitempty"`
	Problem  string `json:"problem"`
	// Breaking says that some reads or writes of the entity fail.
	Breaking bool `json:"breaking"`
}

// ManifestTable is the table or collection that holds a manifest for each source in a database.
const ManifestTable = "_ontogate_manifest"

// ManifestID tells a source's manifest from the others in its database.
func ManifestID(config source.Config) string { return config.Domain + "/" + config.Name }

// Recheck is how long a successful check of a store's schema is trusted: another process may
// migrate the store.
const Recheck = 2 * time.Second

const manifestFormat = 1

// A Manifest records what ontogate has created in a store.
type Manifest struct {
	Tables Schema `json:"tables"`
	// Pending holds the statements that must still run before the store matches
	// Tables. Only a store whose sessions are not atomic is ever left with some.
	Pending []string `json:"pending,omitempty"`
	// Resume holds a [Carryover]'s statements of that name for as long as they are owed.
	Resume []string `json:"resume,omitempty"`
}

type storedManifest struct {
	Format int `json:"format"`
	Manifest
}

// Encode returns the manifest as it is stored.
func (m *Manifest) Encode() string {
	text, _ := json.Marshal(storedManifest{manifestFormat, *m}) // cannot fail on strings and numbers
	return string(text)
}

// DecodeManifest reads a stored manifest, and refuses one from a later version.
func DecodeManifest(text string) (*Manifest, error) {
	var stored storedManifest
	err := json.Unmarshal([]byte(text), &stored)
	if stored.Format > manifestFormat {
		return nil, &source.Error{Failure: source.Behind, Message: fmt.Sprintf(
			"the store was installed by a newer ontogate (format %d; this one knows %d): upgrade ontogate", stored.Format, manifestFormat)}
	}
	if err != nil {
		return nil, fmt.Errorf("the manifest in %s is damaged: %w", ManifestTable, err)
	}
	return &stored.Manifest, nil
}

// Check fails with [source.Behind] unless the manifest, which may be nil, is that of the schema.
func (m *Manifest) Check(config source.Config, want Schema) error {
	if m != nil && len(m.Pending) == 0 && m.Tables.Equal(want) {
		return nil
	}
	return Behind(config, "", nil)
}

// Misfit is the error for a stored or computed value that cannot be one of the property.
func Misfit(p *ontology.Property) error {
	return &source.Error{Failure: source.Rejected, Message: fmt.Sprintf(
		"the store holds or yields a value of %s that does not fit its type, %s: leave it out with fields, or its row with a filter", p.Name, p.Type)}
}

// WithKey adds to a [Misfit] the key of its row, if value can read all of that.
func WithKey(misfit error, config source.Config, entity string, value func(*ontology.Property) sif.Value) error {
	e := config.Entities[slices.IndexFunc(config.Entities, func(e *ontology.Entity) bool { return e.Name == entity })]
	key := source.Row{}
	for _, p := range e.Key {
		key[p.Name] = value(p)
	}
	if known, ok := errors.AsType[*source.Error](misfit); ok && !slices.Contains(slices.Collect(maps.Values(key)), nil) {
		known.Key = key
	}
	return misfit
}

// Behind is the error for a store that lacks what its ontology needs. What names
// the entity or property, if it is known.
func Behind(config source.Config, what string, cause error) error {
	message := fmt.Sprintf("the source %s is behind its ontology: run `ontogate provision install %s`", config.Name, config.Domain)
	if !config.Managed {
		if what == "" {
			what = "its ontology"
		}
		message = fmt.Sprintf("the source %s does not match %s: run `ontogate provision reconcile %s` to see how", config.Name, what, config.Domain)
	}
	return &source.Error{Failure: source.Behind, Message: message, Err: cause}
}
