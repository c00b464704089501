package adopt

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/ontogate/ontogate/internal/adapter/mongo"
	"github.com/ontogate/ontogate/internal/adapter/sql"
	"github.com/ontogate/ontogate/source"
)

// A store is an existing database, described in the terms of SQL. [sql.Source] documents the methods.
type store interface {
	Catalog(ctx context.Context) (sql.Catalog, error)
	Views(ctx context.Context, tables []*sql.Table) (map[*sql.Table]*sql.View, error)
	Sample(ctx context.Context, t *sql.Table, columns []*sql.Column, each func(c *sql.Column, value string)) error
	Identifies(ctx context.Context, t *sql.Table, columns []*sql.Column) (bool, error)
	Overlap(ctx context.Context, r sql.Reference) (values, found int, err error)
	Kind() string
	Close() error
}

func open(name, address string) (store, error) {
	config := source.Config{Domain: name, Name: "primary", URL: address, ReadOnly: true}
	switch scheme, _, _ := strings.Cut(address, ":"); scheme {
	case "sqlite", "postgres", "postgresql", "mysql", "mariadb":
		return sql.Open(config)
	case "mongodb", "mongodb+srv":
		s, err := mongo.Open(config)
		return documentStore{s}, err
	}
	return nil, errors.New("a schema can be read from sqlite:PATH, postgres://…, mysql://… or mongodb://…")
}

// probeTimeout bounds one look at the rows, so that a costly view or a huge table does not hold up the rest.
const probeTimeout = 30 * time.Second

// probe looks at a table's rows, and reports whether it could. A database that has gone away fails the adoption.
func (a *adopter) probe(ctx context.Context, t *sql.Table, look func(context.Context) error) bool {
	if a.err != nil || a.tooSlow[t] {
		return false
	}
	limited, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	err := look(limited)
	failure, _ := errors.AsType[*source.Error](err)
	switch {
	case err == nil:
	case ctx.Err() == nil && limited.Err() != nil:
		a.tooSlow[t] = true
		a.note("Reading %s took more than %v, so its rows decided nothing more.", displayName(t), probeTimeout)
	case ctx.Err() != nil, failure != nil && failure.Failure == source.Unreachable:
		a.err = err
	}
	return err == nil
}

// objectID is the native type of MongoDB's generated keys.
const objectID = "objectId"

// A documentStore shows a MongoDB database as tables, with a column for each path in the sampled documents.
type documentStore struct{ *mongo.Source }

func (s documentStore) Catalog(ctx context.Context) (catalog sql.Catalog, err error) {
	collections, err := s.Collections(ctx)
	for _, c := range collections {
		t := &sql.Table{Name: c.Name, Visible: true, View: c.View, Unique: c.Unique}
		if !c.View {
			t.Key = []string{"_id"}
		}
		if len(c.Fields) == 0 {
			t.Unreadable = "it has no documents to learn its fields from"
		}
		for _, f := range c.Fields {
			isKey := slices.Contains(t.Key, f.Path)
			t.Columns = append(t.Columns, &sql.Column{
				Name: f.Path, Type: f.Type, Native: f.Native, Scale: f.Scale, Nullable: !isKey, Serial: isKey && f.Native == objectID, Contradicted: f.Mixed,
			})
		}
		catalog.Tables = append(catalog.Tables, t)
	}
	return catalog, err
}

// Views are all opaque: a pipeline can move any field anywhere.
func (documentStore) Views(_ context.Context, tables []*sql.Table) (map[*sql.Table]*sql.View, error) {
	views := map[*sql.Table]*sql.View{}
	for _, t := range tables {
		if t.View {
			views[t] = &sql.View{Opaque: true}
		}
	}
	return views, nil
}

func (s documentStore) Sample(ctx context.Context, t *sql.Table, columns []*sql.Column, each func(*sql.Column, string)) error {
	var paths []string
	for _, c := range columns {
		paths = append(paths, c.Name)
	}
	return s.Source.Sample(ctx, t.Name, paths, func(i int, value string) { each(columns[i], value) })
}

// Identifies is false, since a collection has its key already.
func (documentStore) Identifies(context.Context, *sql.Table, []*sql.Column) (bool, error) {
	return false, nil
}

// Overlap is asked only about one whole column, since documents have no joins.
func (s documentStore) Overlap(ctx context.Context, r sql.Reference) (values, found int, err error) {
	return s.Source.Overlap(ctx, r.From.Name, r.Columns[0].Name, r.To.Name, r.Key[0].Name)
}

func (a *adopter) hasDocuments() bool { return a.store.Kind() == "mongodb" }
