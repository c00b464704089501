package sql

import (
	"slices"
	"time"

	"github.com/ontogate/ontogate/internal/adapter/layout"
	"github.com/ontogate/ontogate/ontology"
)

// A binding maps the entities and properties of a schema to the tables and columns of a live
// database. It is immutable: the source replaces it when the database turns out to differ.
type binding struct {
	checkedAt time.Time
	tables    map[string]*table // by entity
	// returning says that an INSERT can return its key.
	returning bool
	// nonTransactional says that some table cannot roll back.
	nonTransactional bool
	// toOne holds the relations of an existing database whose targets it keeps unique.
	toOne map[*ontology.Relation]bool
}

// A table is a [layout.Table] as it exists in the database.
type table struct {
	*layout.Table
	name string // quoted, and empty if the store has no such table
	// plainName is not quoted, and has a schema only if the session needs one to find it.
	plainName string
	// from is the name, or a subquery that adds the mapped expressions.
	from    string
	columns map[string]*column // by property; without those that the store lacks
	// missing names the entity, or one of its properties, if the store lacks it.
	missing string
}

// A column is a [layout.Column] as it exists in the database, with the SQL that compares its values.
type column struct {
	columnAccess
	name              string // quoted
	nullable, indexed bool
	serial            bool // it counts up by itself
	// comparisonClass is the same for columns that can be compared without a conversion.
	comparisonClass string
	// own is the column as the database's own queries compare it, or nil if that is the same.
	own *column
	// looseKeys are the key columns that it refers to and is joined to by own.
	looseKeys []*column
	existing  *Column // nil in a managed database
	// vector is the quoted name of the column that holds the embedding of its text, if the mapping names one that exists.
	vector string
}

func bindColumn(d dialect, c *layout.Column, existing *Column) *column {
	if c.Codes != nil {
		c = new(*c)
		c.Type = ontology.Integer
	}
	bound := &column{
		columnAccess: d.columnAccess(c, existing), name: d.traits().quoteName(existing.Name), nullable: existing.Nullable, indexed: existing.indexed,
		comparisonClass: existing.base + " " + existing.collation, serial: existing.Serial, existing: existing,
	}
	bound.codes = c.Codes
	bound.nullable = bound.nullable || bound.blankIsNull
	if bound.ownParameter != "" && c.Adopted {
		bound.own = new(*bound)
		bound.own.columnAccess = columnAccess{parameter: bound.ownParameter, noLists: bound.noLists, lowerIndexed: bound.lowerIndexed}
	}
	return bound
}

// bindReference makes a foreign key compare as the key that it refers to.
func bindReference(d dialect, foreign, key *column) {
	if foreign == nil || key == nil || foreign.own == nil || key.own == nil {
		return
	}
	if foreign.comparisonClass == key.comparisonClass || key.existing.inexactEquality {
		foreign.looseKeys = append(foreign.looseKeys, key)
	}
	switch {
	case foreign.comparisonClass == key.comparisonClass:
	case key.existing.inexactEquality:
		foreign.own.value = d.asKey(key.existing)
		foreign.own.parameter = key.own.parameter
	case foreign.existing.inexactEquality:
		foreign.own = nil
	}
}

// bindManaged binds tables that ontogate created, and so needs no catalog.
func bindManaged(d dialect, schema layout.Schema) *binding {
	b := &binding{checkedAt: time.Now(), tables: map[string]*table{}}
	for _, t := range schema {
		name := d.traits().quoteName(t.Name)
		bound := &table{Table: t, name: name, plainName: t.Name, from: name, columns: map[string]*column{}}
		for _, c := range t.Columns {
			bound.columns[c.Property] = &column{columnAccess: d.columnAccess(c, nil), name: d.traits().quoteName(c.Name), nullable: !c.Required, indexed: t.Leads(c.Name)}
		}
		b.tables[t.Entity] = bound
	}
	return b
}

// bindExisting binds a schema to the tables of a catalog. A missing table or column is
// recorded and is no error: only the queries that need it fail.
func bindExisting(d dialect, entities []*ontology.Entity, schema layout.Schema, catalog Catalog) *binding {
	b := &binding{tables: map[string]*table{}, returning: catalog.returning, toOne: map[*ontology.Relation]bool{}}
	quote := d.traits().quoteName
	for _, t := range schema {
		bound := &table{Table: t, columns: map[string]*column{}}
		b.tables[t.Entity] = bound
		existing := catalog.table(t)
		if existing == nil {
			bound.missing = t.Entity
			continue
		}
		b.nonTransactional = b.nonTransactional || existing.nonTransactional
		bound.name = quote(existing.Name)
		if existing.Namespace != "" {
			bound.name = quote(existing.Namespace) + "." + bound.name
		}
		bound.plainName = existing.Name
		if !existing.Visible {
			bound.plainName = existing.Namespace + "." + existing.Name
		}
		var expressions string
		for _, c := range t.Columns {
			found := existing.column(c.Name)
			if c.Expression != "" {
				found = &Column{Name: "_ontogate_" + c.Name, Nullable: true}
				expressions += ", (" + c.Expression + "\n) AS " + quote(found.Name)
			}
			if found == nil {
				bound.missing = t.Entity + "." + c.Property
				continue
			}
			bound.columns[c.Property] = bindColumn(d, c, found)
			if vector := vectorColumn(existing, c); vector != nil {
				bound.columns[c.Property].vector = quote(vector.Name)
			}
		}
		bound.from = bound.name
		if expressions != "" {
			bound.from = "(SELECT " + quote(existing.Name) + ".*" + expressions + " FROM " + bound.name + ")"
		}
	}
	for _, e := range entities {
		for _, p := range e.Stored() {
			if r := p.Relation; r != nil {
				b.bindRelation(d, catalog, e, r, []ontology.Pair{{Local: p, Remote: r.Remote}})
			}
		}
		for _, member := range append(e.Concrete(), e) {
			for _, r := range member.Relations {
				if r.On != nil && r.Refers() {
					b.bindRelation(d, catalog, e, r, r.On)
				}
			}
		}
	}
	return b
}

// bindRelation binds the columns by which rows refer to others. A key that the database does not keep unique is joined
// exactly: it may be there in two spellings, and the rows of the one must not pass for those of the other.
func (b *binding) bindRelation(d dialect, catalog Catalog, from *ontology.Entity, r *ontology.Relation, pairs []ontology.Pair) {
	target := b.tables[r.To.Root().Name]
	if target == nil || target.name == "" {
		return
	}
	existing := catalog.table(target.Table)
	isUnpaired := func(name string) bool {
		return !slices.ContainsFunc(pairs, func(pair ontology.Pair) bool {
			c := target.columns[pair.Remote.Name]
			return c != nil && c.existing == existing.column(name)
		})
	}
	isPaired := func(set []string) bool { return len(set) > 0 && !slices.ContainsFunc(set, isUnpaired) }
	if !isPaired(existing.Key) && !slices.ContainsFunc(existing.Unique, isPaired) {
		return
	}
	b.toOne[r] = true
	for _, pair := range pairs {
		bindReference(d, b.tables[from.Name].columns[pair.Local.Name], target.columns[pair.Remote.Name])
	}
}
