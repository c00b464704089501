package sql

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/ontogate/ontogate/internal/adapter/layout"
	"github.com/ontogate/ontogate/ontology"
	"github.com/ontogate/ontogate/sif"
)

// A Reference is a guess that some columns of one table name the rows of another by their Key.
type Reference struct {
	From, To     *Table
	Columns, Key []*Column
	// Where confines it to some rows of From, as the type of a polymorphic pair does.
	Where []ColumnValue
}

// A ColumnValue is a value as a column stores it.
type ColumnValue struct {
	Column *Column
	Value  sif.Value
}

// Overlap counts the different values in a sample of a reference's columns, and those of them that name a row.
func (s *Source) Overlap(ctx context.Context, r Reference) (values, found int, err error) {
	var rows [][]string
	err = s.withConnection(ctx, func(t *tx) error {
		q := t.newQuery()
		text, args := q.render(q.overlap(r))
		rows, err = t.queryStrings(ctx, text, args...)
		return err
	})
	if err != nil {
		return 0, 0, err
	}
	if values, err = strconv.Atoi(rows[0][0]); err != nil {
		return 0, 0, err
	}
	found, err = strconv.Atoi(rows[0][1])
	return values, found, err
}

func (q *query) overlap(r Reference) string {
	quote := q.d.traits().quoteName
	var picked, present, values, joined, counts, confined []string
	for i, c := range r.Columns {
		value := "v" + strconv.Itoa(i)
		picked = append(picked, quote(c.Name)+" AS "+value)
		present = append(present, quote(c.Name)+" IS NOT NULL")
		values = append(values, "s."+value)
		joined = append(joined, "t."+quote(r.Key[i].Name)+" = s."+value)
		counts = append(counts, isNotBlank("s."+value, c))
	}
	limit := sampledRows
	for i, w := range r.Where {
		kind := "w" + strconv.Itoa(i)
		picked = append(picked, quote(w.Column.Name)+" AS "+kind)
		confined = append(confined, "s."+kind+" = "+q.value(w.Value))
		limit = sampledMixedRows
	}
	all := func(terms []string) string { return joinTerms(terms, " AND ", "1 = 1") }
	list := strings.Join(values, ", ")
	sample := fmt.Sprintf("SELECT DISTINCT %s FROM (SELECT %s FROM %s WHERE %s%s) s WHERE %s",
		list, strings.Join(picked, ", "), q.t.qualifiedName(r.From), all(present), limit, all(confined))
	isFound := "t." + quote(r.Key[0].Name) + " IS NOT NULL"
	return fmt.Sprintf(`SELECT COUNT(*), COUNT(hit) FROM (SELECT MAX(CASE WHEN %[1]s THEN 1 END) AS hit
		FROM (%[2]s) s LEFT JOIN %[3]s t ON %[4]s WHERE %[1]s OR %[5]s GROUP BY %[6]s) counted`,
		isFound, sample, q.t.qualifiedName(r.To), all(joined), all(counts), list)
}

// isNotBlank is the condition that a value is neither zero nor empty, which is how some applications write a null.
func isNotBlank(value string, c *Column) string {
	switch {
	case c.Type.Numeric():
		return value + " <> 0"
	case c.Type.Textual() && c.Values == nil:
		return value + " <> ''"
	}
	return "1 = 1"
}

// inferredDrift checks the keys and relations that are marked as inferred against the rows.
func (s *Source) inferredDrift(ctx context.Context, catalog Catalog) (drift []layout.Drift, _ error) {
	for _, e := range s.config.Entities {
		if table, key := s.locate(catalog, e, e.Key); e.InferredKey && table != nil {
			example, err := s.badKey(ctx, table, key, "")
			if err != nil {
				return nil, err
			}
			if example != nil {
				drift = append(drift, layout.BadKey(e, example))
			}
		}
		for _, r := range inferredRelations(e) {
			reference := s.referenceOf(catalog, r)
			if reference == nil {
				continue
			}
			values, found, err := s.Overlap(ctx, *reference)
			if err != nil {
				return nil, err
			}
			drift = append(drift, layout.Dangling(r, values, found)...)
		}
	}
	return drift, nil
}

// inferredRelations returns the marked relations that the entities of a family declare.
func inferredRelations(root *ontology.Entity) (relations []*ontology.Relation) {
	for _, e := range root.Tree() {
		for _, r := range e.Relations {
			if r.Inferred && r.Refers() && r.From == e {
				relations = append(relations, r)
			}
		}
	}
	return relations
}

// referenceOf returns the columns that a relation joins, or nil if some are not there.
func (s *Source) referenceOf(catalog Catalog, r *ontology.Relation) *Reference {
	from, columns := s.locate(catalog, r.From, r.Reads())
	to, key := s.locate(catalog, r.To, r.Inverse.Reads())
	if from == nil || to == nil {
		return nil
	}
	reference := &Reference{From: from, To: to, Columns: columns[:len(key)], Key: key}
	for i, c := range r.Where {
		stored := columnAccess{codes: s.layoutOf(r.From).Column(c.Property.Name).Codes}
		reference.Where = append(reference.Where, ColumnValue{columns[len(key)+i], stored.toStored(c.Value)})
	}
	return reference
}

// layoutOf returns how an entity is stored, or nil if it is in another source.
func (s *Source) layoutOf(e *ontology.Entity) *layout.Table {
	if i := slices.Index(s.config.Entities, e.Root()); i >= 0 {
		return s.schema[i]
	}
	return nil
}

// locate returns an entity's table, and the columns of some properties. It returns no table if any is missing, which is drift of its own.
func (s *Source) locate(catalog Catalog, e *ontology.Entity, properties []*ontology.Property) (table *Table, columns []*Column) {
	stored := s.layoutOf(e)
	if stored != nil {
		table = catalog.table(stored)
	}
	for _, p := range properties {
		if table == nil || table.column(stored.Column(p.Name).Name) == nil {
			return nil, nil
		}
		columns = append(columns, table.column(stored.Column(p.Name).Name))
	}
	return table, columns
}
