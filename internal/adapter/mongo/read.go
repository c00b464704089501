package mongo

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"github.com/ontogate/ontogate/internal/adapter/layout"
	"github.com/ontogate/ontogate/ontology"
	"github.com/ontogate/ontogate/sif"
	"github.com/ontogate/ontogate/source"
)

// A resultColumn says where a result's documents hold a value, and of what type.
type resultColumn struct {
	path     []string
	property *ontology.Property
	bsonType bson.Type
}

func (t *tx) newQuery(e *ontology.Entity, where source.Cond) (*query, error) {
	c, err := t.collection(e)
	if err != nil {
		return nil, err
	}
	q := &query{collection: c, managed: t.config.Managed, ownCollation: t.collated[c.Name] && c.Columns[0].Adopted}
	if where != nil {
		q.add("$match", q.filter(where))
	}
	return q, nil
}

func (t *tx) Find(ctx context.Context, find *source.Query) ([][]sif.Value, error) {
	q, err := t.newQuery(find.Entity, find.Where)
	if err != nil {
		return nil, err
	}
	var keys []sortKey
	for _, order := range find.Sort {
		f := q.field(order.Field)
		keys = append(keys, sortKey{f.Name, order.Desc, !f.Required && !layout.ExcludesNull(find.Where, order.Field)})
	}
	sortsWholeCollection := find.Where == nil && find.Per == nil && len(keys) > 0
	if sortsWholeCollection && keys[0].nullable && !keys[0].desc && (!q.managed || q.Leads(keys[0].name)) {
		// Nulls sort last, so a full page of non-null rows is the answer, and an index can serve that.
		nonNull := *find
		nonNull.Where = source.Not{Cond: source.IsNull{Field: find.Sort[0].Field}}
		rows, err := t.Find(ctx, &nonNull)
		if err != nil || len(rows) == find.Limit {
			return rows, err
		}
	}
	order := q.order(keys)
	if find.Per != nil {
		const place = "_ontogate_place"
		q.add("$setWindowFields", object("partitionBy", "$"+q.field(source.Field{Property: find.Per}).Name, "sortBy", order,
			"output", doc(place, object("$count", bson.D{}, "window", doc("documents", bson.A{"unbounded", "current"})))))
		q.add("$match", doc(place, doc("$lte", find.PerLimit)))
	}
	q.page(order, find.Limit, find.Offset)
	var outputs []resultColumn
	projection := doc("_id", 0)
	for _, wanted := range find.Fields {
		f := q.field(wanted)
		outputs = append(outputs, resultColumn{f.path, wanted.Property, f.bsonType})
		if f.path[0] == "_id" {
			projection[0].Value = 1
		} else if !slices.ContainsFunc(projection, func(e bson.E) bool { return e.Key == f.path[0] }) {
			projection = append(projection, bson.E{Key: f.path[0], Value: 1})
		}
	}
	if len(projection) == 1 {
		projection[0].Value = 1
	}
	q.add("$project", projection)
	return t.read(ctx, q, outputs, find.Limit)
}

type sortKey struct {
	name           string
	desc, nullable bool
}

// order returns a sort with nulls last, where MongoDB would put them first.
func (q *query) order(keys []sortKey) (order bson.D) {
	var flags bson.D
	for i, key := range keys {
		if slices.ContainsFunc(order, func(e bson.E) bool { return e.Key == key.name }) {
			continue
		}
		if key.nullable && !key.desc {
			flag := "_ontogate_null_" + strconv.Itoa(i)
			flags = append(flags, bson.E{Key: flag, Value: doc("$lte", bson.A{"$" + key.name, nil})})
			order = append(order, bson.E{Key: flag, Value: 1})
		}
		direction := 1
		if key.desc {
			direction = -1
		}
		order = append(order, bson.E{Key: key.name, Value: direction})
	}
	if flags != nil {
		q.add("$addFields", flags)
	}
	return order
}

func (q *query) page(order bson.D, limit, offset int) {
	if order != nil {
		q.add("$sort", order)
	}
	if offset > 0 {
		q.add("$skip", offset)
	}
	q.add("$limit", limit)
}

var bucketFormats = map[source.Bucket]string{"": "%Y-%m-%d", source.Day: "%Y-%m-%d", source.Month: "%Y-%m", source.Year: "%Y"}

func (t *tx) Aggregate(ctx context.Context, a *source.Aggregate) ([][]sif.Value, error) {
	q, err := t.newQuery(a.Entity, a.Where)
	if err != nil {
		return nil, err
	}
	var outputs []resultColumn
	groups := bson.D{}
	for i, g := range a.By {
		f := q.field(g.Field)
		name := "c" + strconv.Itoa(i)
		out := resultColumn{[]string{"_id", name}, g.Field.Property, f.bsonType}
		value := any("$" + f.Name)
		if bucketFormats[g.Bucket] == "" {
			return nil, fmt.Errorf("unknown bucket %q", g.Bucket)
		}
		if g.Bucket != "" || f.Type == ontology.Date {
			zone := "UTC"
			if f.Type == ontology.DateTime {
				zone = layout.Location(t.config).String()
			}
			value = doc("$dateToString", object("date", doc("$toDate", value), "format", bucketFormats[g.Bucket], "timezone", zone))
			out.bsonType = bson.TypeString
		}
		if g.Bucket != "" {
			out.property = &ontology.Property{Name: f.Property, Type: ontology.String}
		}
		groups = append(groups, bson.E{Key: name, Value: doc("$ifNull", bson.A{value, nil})})
		outputs = append(outputs, out)
	}
	result := q.group(groups, a)
	var keys []sortKey
	for _, order := range a.Sort {
		name := "value"
		if order.Column < len(a.By) {
			name = "_id.c" + strconv.Itoa(order.Column)
		}
		keys = append(keys, sortKey{name, order.Desc, true})
	}
	if len(a.By) > 0 {
		q.page(q.order(keys), a.Limit, a.Offset)
	}
	rows, err := t.read(ctx, q, append(outputs, result), a.Limit)
	if err != nil || len(rows) > 0 || len(a.By) > 0 {
		return rows, err
	}
	var none sif.Value
	if a.Fn == sif.Count || a.Fn == sif.Sum {
		none, err = result.property.Parse(0)
	}
	return [][]sif.Value{{none}}, err
}

// group adds the stages that leave each group's aggregate in the field "value".
func (q *query) group(groups bson.D, a *source.Aggregate) resultColumn {
	result := resultColumn{path: []string{"value"}, property: ontology.Aggregated(sif.Count, nil)}
	if a.Of == nil {
		q.add("$group", object("_id", groups, "value", doc("$sum", 1)))
		return result
	}
	f := q.field(*a.Of)
	result.property = ontology.Aggregated(a.Fn, a.Of.Property)
	result.bsonType = f.bsonType
	value := "$" + f.Name
	count := doc("$sum", doc("$cond", bson.A{doc("$gt", bson.A{value, nil}), 1, 0}))
	sum := doc("$sum", doc("$toDecimal", value))
	switch {
	case !slices.Contains(sif.Functions(), a.Fn):
		q.fail(fmt.Errorf("unknown aggregate function %q", a.Fn))
	case a.Fn == sif.Count:
		q.add("$group", object("_id", groups, "value", count))
	case a.Fn == sif.Min || a.Fn == sif.Max || f.Type == ontology.Float:
		q.add("$group", object("_id", groups, "value", doc("$"+string(a.Fn), value)))
	case a.Fn == sif.Sum:
		q.add("$group", object("_id", groups, "value", sum))
	default: // $round is half to even
		q.add("$group", object("_id", groups, "sum", sum, "count", count))
		q.add("$project", doc("value", doc("$cond", bson.A{"$count", doc("$round", bson.A{doc("$divide", bson.A{"$sum", "$count"}), result.property.Scale}), nil})))
	}
	return result
}

func (t *tx) read(ctx context.Context, q *query, outputs []resultColumn, limit int) (rows [][]sif.Value, err error) {
	if q.err != nil {
		return nil, q.err
	}
	start := time.Now()
	defer func() { trace(ctx, q.collection, "aggregate", len(rows), start, q.stages) }()
	// One more than the limit lets the first reply close the cursor.
	settings := options.Aggregate().SetCollation(q.collation()).SetAllowDiskUse(true).SetBatchSize(int32(min(limit, 1<<20) + 1))
	cursor, err := t.db.Collection(q.Name).Aggregate(t.sessionContext(ctx), q.stages, settings)
	if err != nil {
		return nil, t.translateError(ctx, err, q.collection)
	}
	defer cursor.Close(t.sessionContext(ctx))
	for cursor.Next(t.sessionContext(ctx)) {
		row := make([]sif.Value, len(outputs))
		for i, out := range outputs {
			if row[i], err = decode(out.property, out.bsonType, cursor.Current.Lookup(out.path...)); err != nil {
				return nil, t.withKey(err, q, outputs, cursor.Current)
			}
		}
		rows = append(rows, row)
	}
	return rows, t.translateError(ctx, cursor.Err(), q.collection)
}

// withKey adds to the error for a value the key of its document, as far as the other outputs hold that.
func (t *tx) withKey(err error, q *query, outputs []resultColumn, document bson.Raw) error {
	return layout.WithKey(err, t.config, q.Entity, func(p *ontology.Property) (v sif.Value) {
		if i := slices.IndexFunc(outputs, func(out resultColumn) bool { return out.property == p }); i >= 0 {
			v, _ = decode(p, outputs[i].bsonType, document.Lookup(outputs[i].path...)) // it is nil if the key is what cannot be read
		}
		return v
	})
}

// trace reports a call as the MongoDB shell would spell it.
func trace(ctx context.Context, c *collection, method string, rows int, start time.Time, args ...any) {
	if !source.Tracing(ctx) {
		return
	}
	text, err := bson.MarshalExtJSON(doc("a", args), false, false)
	if err == nil {
		text = text[len(`{"a":[`) : len(text)-len(`]}`)]
	}
	source.Trace(ctx, "db."+c.Name+"."+method+"("+string(text)+")", nil, rows, start)
}
