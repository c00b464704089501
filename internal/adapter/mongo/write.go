package mongo

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"github.com/ontogate/ontogate/internal/adapter/layout"
	"github.com/ontogate/ontogate/ontology"
	"github.com/ontogate/ontogate/sif"
	"github.com/ontogate/ontogate/source"
)

func (t *tx) writable(e *ontology.Entity) (*collection, error) {
	if t.mode < source.Write {
		return nil, &source.Error{Failure: source.Unsupported, Message: "a read-only transaction cannot write"}
	}
	return t.collection(e)
}

// translateWriteError is translateError for a write, which outside a transaction takes effect at once.
func (t *tx) translateWriteError(ctx context.Context, err error, target *collection) error {
	if t.session == nil {
		return t.translateSentError(ctx, err, target)
	}
	return t.translateError(ctx, err, target)
}

func rejected(format string, args ...any) error {
	return &source.Error{Failure: source.Rejected, Message: fmt.Sprintf(format, args...)}
}

// assignments returns the values of a row by their dotted names, and the names of its nulls.
func (c *collection) assignments(row source.Row) (values, nulls bson.D, err error) {
	for _, column := range c.Columns {
		v, given := row[column.Property]
		encoded, ok := c.fields[column.Property].encode(v)
		switch {
		case !ok:
			return nil, nil, rejected("the store cannot hold that value for %s of %s", column.Property, c.Entity)
		case v != nil:
			values = append(values, bson.E{Key: column.Name, Value: encoded})
		case given:
			nulls = append(nulls, bson.E{Key: column.Name, Value: ""})
		}
	}
	return values, nulls, nil
}

// Insert leaves nulls out, as Update does, so that a unique index passes over them.
func (t *tx) Insert(ctx context.Context, e *ontology.Entity, row source.Row) (source.Row, error) {
	c, err := t.writable(e)
	if err != nil {
		return nil, err
	}
	row, document, err := t.newDocument(ctx, c, e, row)
	if err != nil {
		return nil, err
	}
	defer trace(ctx, c, "insertOne", 1, time.Now(), document)
	_, err = t.db.Collection(c.Name).InsertOne(t.sessionContext(ctx), document)
	return row, t.translateWriteError(ctx, err, c)
}

var _ source.BulkInserter = (*tx)(nil)

// InsertAll is part of [source.BulkInserter]. It declines for a collection of others, which may not keep a value as it is given.
func (t *tx) InsertAll(ctx context.Context, e *ontology.Entity, rows []source.Row) ([]source.Row, error) {
	if !t.config.Managed || layout.CountsRows(e, rows) {
		return nil, source.ErrDeclined
	}
	c, err := t.writable(e)
	if err != nil {
		return nil, err
	}
	stored := make([]source.Row, len(rows))
	documents := make([]bson.D, len(rows))
	for i, row := range rows {
		if stored[i], documents[i], err = t.newDocument(ctx, c, e, row); err != nil {
			return nil, err
		}
	}
	defer trace(ctx, c, "insertMany", len(rows), time.Now(), documents[0])
	_, err = t.db.Collection(c.Name).InsertMany(t.sessionContext(ctx), documents)
	return stored, t.translateWriteError(ctx, err, c)
}

// newDocument returns a row with the values that are generated for it, and its document.
func (t *tx) newDocument(ctx context.Context, c *collection, e *ontology.Entity, given source.Row) (source.Row, bson.D, error) {
	row, err := layout.Generate(ctx, t.config, t, e, maps.Clone(given))
	if err != nil {
		return nil, nil, err
	}
	for _, p := range e.Key {
		if row[p.Name] != nil {
			continue
		}
		if c.fields[p.Name].bsonType != bson.TypeObjectID {
			return nil, nil, rejected("the source %s cannot generate %s of %s", t.config.Name, p.Name, e.Name)
		}
		row[p.Name] = bson.NewObjectID().Hex()
	}
	values, _, err := c.assignments(row)
	if err != nil {
		return nil, nil, err
	}
	document := bson.D{}
	for _, v := range values {
		document = setPath(document, v.Key, v.Value)
	}
	return row, document, nil
}

// setPath sets a value at a dotted path.
func setPath(d bson.D, path string, value any) bson.D {
	name, rest, deeper := strings.Cut(path, ".")
	i := slices.IndexFunc(d, func(e bson.E) bool { return e.Key == name })
	if i < 0 {
		i = len(d)
		d = append(d, bson.E{Key: name})
	}
	if deeper {
		inner, _ := d[i].Value.(bson.D)
		value = setPath(inner, rest, value)
	}
	d[i].Value = value
	return d
}

// keyFilter matches the document with that key, under a collation; and nothing if the key is empty or incomplete.
func (t *tx) keyFilter(c *collection, e *ontology.Entity, key source.Row) (bson.D, *options.Collation) {
	q := &query{collection: c, managed: t.config.Managed, ownCollation: t.collated[c.Name]}
	all := source.And{}
	for _, p := range e.Key {
		if key[p.Name] == nil {
			return matchNothing, nil
		}
		all = append(all, source.Compare{Field: source.Field{Property: p}, Op: sif.Eq, Value: key[p.Name]})
	}
	if len(all) == 0 {
		return matchNothing, nil
	}
	filter := q.filter(all)
	return filter, q.collation()
}

func (t *tx) Update(ctx context.Context, e *ontology.Entity, key, changes source.Row) error {
	c, err := t.writable(e)
	if err != nil || len(changes) == 0 {
		return err
	}
	values, nulls, err := c.assignments(changes)
	if err != nil {
		return err
	}
	filter, collation := t.keyFilter(c, e, key)
	update := slices.DeleteFunc(object("$set", values, "$unset", nulls), func(e bson.E) bool { return len(e.Value.(bson.D)) == 0 })
	defer trace(ctx, c, "updateOne", 1, time.Now(), filter, update)
	result, err := t.db.Collection(c.Name).UpdateOne(t.sessionContext(ctx), filter, update, options.UpdateOne().SetCollation(collation))
	if err == nil && result.MatchedCount == 0 {
		return rejected("the %s is no longer there", e.Name)
	}
	return t.translateWriteError(ctx, err, c)
}

func (t *tx) Delete(ctx context.Context, e *ontology.Entity, key source.Row) error {
	c, err := t.writable(e)
	if err != nil {
		return err
	}
	filter, collation := t.keyFilter(c, e, key)
	defer trace(ctx, c, "deleteOne", 1, time.Now(), filter)
	result, err := t.db.Collection(c.Name).DeleteOne(t.sessionContext(ctx), filter, options.DeleteOne().SetCollation(collation))
	if err == nil && result.DeletedCount == 0 {
		return rejected("the %s is no longer there", e.Name)
	}
	return t.translateWriteError(ctx, err, c)
}

// RunFixture inserts the documents of a .mongo.json file, which holds a list in
// Extended JSON for each collection, and returns how many there were.
func (t *tx) RunFixture(ctx context.Context, name string, data []byte) (count int, err error) {
	if !strings.HasSuffix(strings.ToLower(name), ".json") {
		return 0, fmt.Errorf("%s: the source %s takes a fixture whose name ends in .mongo.json", name, t.config.Name)
	}
	var lists map[string][]json.RawMessage
	if err := json.Unmarshal([]byte(strings.TrimPrefix(string(data), "\uFEFF")), &lists); err != nil {
		return 0, fmt.Errorf(`%s: write {"COLLECTION": [documents]}: %w`, name, err)
	}
	documents := map[string][]bson.D{} // all are checked first, since there may be no transaction
	for collectionName, list := range lists {
		i := slices.IndexFunc(t.schema, func(table *layout.Table) bool { return table.Name == collectionName })
		if i < 0 {
			return 0, fmt.Errorf("%s: the source %s has no collection %s", name, t.config.Name, collectionName)
		}
		for n, text := range list {
			document, err := t.collections[t.schema[i].Entity].readFixture(text)
			if err != nil {
				return 0, fmt.Errorf("%s: document %d of %s: %w", name, n+1, collectionName, err)
			}
			documents[collectionName] = append(documents[collectionName], document)
		}
	}
	for _, collectionName := range slices.Sorted(maps.Keys(documents)) {
		if _, err := t.db.Collection(collectionName).InsertMany(t.sessionContext(ctx), documents[collectionName]); err != nil {
			return 0, fmt.Errorf("%s: %w", name, err)
		}
		count += len(documents[collectionName])
	}
	return count, nil
}

// readFixture returns a document whose mapped fields are in the form that queries expect.
func (c *collection) readFixture(text []byte) (document bson.D, err error) {
	var raw bson.Raw
	if err := bson.UnmarshalExtJSON(text, false, &raw); err != nil {
		return nil, err
	}
	if err := bson.Unmarshal(raw, &document); err != nil {
		return nil, err
	}
	for _, p := range c.Model().Properties {
		f := c.fields[p.Name]
		stored := raw.Lookup(f.path...)
		bsonType := f.bsonType
		if p.Type == ontology.JSON {
			bsonType = 0
		}
		v, err := decode(p, bsonType, stored)
		if text, ok := stored.StringValueOK(); ok && err != nil {
			v, err = p.Parse(text)
		}
		encoded, ok := f.encode(v)
		switch {
		case err != nil || !ok:
			return nil, fmt.Errorf("%s is not a %s", f.Name, p.Type)
		case v == nil && f.Required && f.bsonType != bson.TypeObjectID:
			return nil, fmt.Errorf("%s is missing", f.Name)
		case v != nil:
			document = setPath(document, f.Name, encoded)
		}
	}
	return slices.DeleteFunc(document, func(e bson.E) bool { return e.Value == nil }), nil
}
