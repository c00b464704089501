package adopt

import (
	"maps"
	"slices"
	"strings"

	"github.com/ontogate/ontogate/internal/adapter/layout"
	"github.com/ontogate/ontogate/internal/adapter/sql"
	"github.com/ontogate/ontogate/ontology"
	"github.com/ontogate/ontogate/source"
)

// An earlier is the domain that an update starts from. Its methods take nil for a first adoption.
type earlier struct {
	Domain
	schema layout.Schema
	record *record // nil if the domain has none
	// include holds the patterns given to this update, which bring in tables that were left out.
	include []string
	tables  map[*sql.Table]*mappedTable
	// mentioned holds the words of the user's own rules and texts, in lower case. A property that they name keeps its name.
	mentioned map[string]bool
	// gone holds the entities and links whose table is gone.
	gone []*ontology.Entity
	// withheld holds the new tables and columns that may be excluded ones under a new name.
	withheldTables  map[*sql.Table]bool
	withheldColumns map[*sql.Column]bool
}

// A mappedTable is a table with the entity, or the link, that the domain has for it.
type mappedTable struct {
	entity     *ontology.Entity
	mapping    source.Mapping
	properties map[*sql.Column]*ontology.Property
	// gone holds the properties whose column is gone, and renamed the former name of each column that has a new one.
	gone    []*ontology.Property
	renamed map[*sql.Column]string
}

func findColumn(t *sql.Table, name string) *sql.Column {
	for _, equal := range []func(a, b string) bool{func(a, b string) bool { return a == b }, strings.EqualFold} {
		if i := slices.IndexFunc(t.Columns, func(c *sql.Column) bool { return equal(c.Name, name) }); i >= 0 {
			return t.Columns[i]
		}
	}
	return nil
}

// bind matches the domain with the tables that the database has now.
func (old *earlier) bind(catalog sql.Catalog) {
	if old == nil {
		return
	}
	for i, stored := range old.schema {
		e := old.Source.Entities[i]
		t := catalog.Find(stored)
		switch {
		case t == nil && stored.Namespace != "" && !slices.ContainsFunc(catalog.Tables, func(t *sql.Table) bool { return t.Namespace == stored.Namespace }):
			// It is in another database of the server, which the catalog does not cover.
		case t == nil:
			old.gone = append(old.gone, e)
		case old.tables[t] == nil:
			old.tables[t] = old.bindTable(t, stored, e)
		}
	}
	if old.record != nil {
		old.withholdRenamedTables(catalog.Tables)
	}
}

func (old *earlier) bindTable(t *sql.Table, stored *layout.Table, e *ontology.Entity) *mappedTable {
	m := &mappedTable{entity: e, mapping: old.Source.Mappings[e.Name], properties: map[*sql.Column]*ontology.Property{}, renamed: map[*sql.Column]string{}}
	for _, p := range e.Stored() {
		column := stored.Column(p.Name)
		if column.Expression != "" {
			continue
		}
		c := findColumn(t, column.Name)
		if c == nil {
			c = old.successor(t, column.Name, p.Type)
			m.renamed[c] = column.Name
		}
		if c == nil {
			m.gone = append(m.gone, p)
		} else if m.properties[c] == nil {
			m.properties[c] = p
		}
	}
	if slices.ContainsFunc(m.mapping.Ignore, func(name string) bool { return findColumn(t, name) == nil }) {
		for _, c := range t.Columns {
			old.withheldColumns[c] = m.properties[c] == nil && old.recordedColumn(t, c.Name) == nil && !containsFold(m.mapping.Ignore, c.Name)
		}
	}
	return m
}

// successor returns the column that another was renamed to, or nil: a new one of its type, in its
// place, and before an old one. At the end of a table it could as well have been added.
func (old *earlier) successor(t *sql.Table, name string, typ ontology.Type) *sql.Column {
	was := old.recordedColumn(t, name)
	if was == nil || was.Place >= len(t.Columns) || strings.HasPrefix(old.Source.URL, "mongodb") {
		return nil
	}
	isOld := func(c *sql.Column) bool { return old.recordedColumn(t, c.Name) != nil }
	c := t.Columns[was.Place]
	if isOld(c) || c.Type != typ || !slices.ContainsFunc(t.Columns[was.Place:], isOld) {
		return nil
	}
	return c
}

// withholdRenamedTables finds the new tables that have the columns of an excluded one which is gone.
func (old *earlier) withholdRenamedTables(tables []*sql.Table) {
	for name, was := range old.record.Tables {
		if !was.Excluded || slices.ContainsFunc(tables, func(t *sql.Table) bool { return displayName(t) == name }) {
			continue
		}
		for _, t := range tables {
			lacks := func(column string) bool { return findColumn(t, column) == nil }
			if old.recordedTable(t) == nil && !slices.ContainsFunc(slices.Collect(maps.Keys(was.Columns)), lacks) {
				old.withheldTables[t] = true
			}
		}
	}
}

func (old *earlier) mapped(t *sql.Table) *mappedTable {
	if old == nil {
		return nil
	}
	return old.tables[t]
}

// property returns the one that a column is mapped to, or nil.
func (old *earlier) property(t *sql.Table, c *sql.Column) *ontology.Property {
	if m := old.mapped(t); m != nil {
		return m.properties[c]
	}
	return nil
}

func (old *earlier) recordedTable(t *sql.Table) *recordedTable {
	if old == nil || old.record == nil {
		return nil
	}
	return old.record.Tables[displayName(t)]
}

func (old *earlier) recordedColumn(t *sql.Table, name string) *recordedColumn {
	if recorded := old.recordedTable(t); recorded != nil {
		return recorded.Columns[name]
	}
	return nil
}

// isNew reports whether no earlier run has adopted a member's column, and so said what there is to say of it.
func (a *adopter) isNew(e *entity, m *member) bool {
	recorded := a.earlier.recordedColumn(e.table, m.Name)
	return recorded == nil || recorded.Settings == nil
}

// excludesTable reports whether the user has left a table out, or may have: without a record, an excluded table looks like a new one.
func (old *earlier) excludesTable(t *sql.Table) bool {
	if old == nil || old.tables[t] != nil || matches(old.include, qualifiedNames(t, "")) || strings.HasPrefix(t.Name, "_ontogate_") {
		return false
	}
	was := old.recordedTable(t)
	if old.record == nil { // unless only views were included, which read the others on purpose
		return t.View || slices.ContainsFunc(slices.Collect(maps.Keys(old.tables)), func(mapped *sql.Table) bool { return !mapped.View })
	}
	return old.withheldTables[t] || matches(old.record.Exclude, qualifiedNames(t, "")) || (was != nil && (was.Excluded || was.Settings != nil))
}

// wants reports whether a table is in the domain, is asked for, or is new.
func (old *earlier) wants(t *sql.Table) bool {
	names := qualifiedNames(t, "")
	switch was := old.recordedTable(t); {
	case old.tables[t] != nil, matches(old.include, names):
		return true
	case old.record == nil, old.excludesTable(t):
		return false
	case was != nil:
		return was.Retry
	}
	return len(old.record.Include) == 0 || matches(old.record.Include, names)
}

// excludes reports whether the user has left a column out: by a pattern for one of its names, with its table, under ignore, or by deleting its property.
func (old *earlier) excludes(t *sql.Table, c *sql.Column, names []string) bool {
	if old != nil && old.record != nil && old.property(t, c) == nil && matches(old.record.Exclude, names) {
		return true
	}
	m := old.mapped(t)
	if m == nil || m.properties[c] != nil {
		return old.excludesTable(t)
	}
	was := old.recordedColumn(t, c.Name)
	ignored := slices.ContainsFunc(m.mapping.Ignore, func(name string) bool {
		return strings.EqualFold(name, c.Name) || strings.HasPrefix(c.Name, name+".")
	})
	return (ignored && c.Type != "") || old.withheldColumns[c] || (was != nil && was.Settings != nil)
}

// allows reports whether a column that looks secret stays: the user has mapped it after it was left out, or it is a key.
func (old *earlier) allows(t *sql.Table, c *sql.Column) bool {
	p := old.property(t, c)
	was := old.recordedColumn(t, c.Name)
	return p != nil && ((was != nil && was.Suspected) || (!t.View && slices.Contains(p.Entity.Key, p)))
}

// keepsPlain reports whether a column's property has rules that a relation cannot have.
func (old *earlier) keepsPlain(t *sql.Table, c *sql.Column) bool {
	p := old.property(t, c)
	if p == nil || p.Relation != nil {
		return false
	}
	isTarget := slices.Contains(p.Entity.Key, p) && len(p.Entity.Referrers) > 0
	return isTarget || p.Values != nil || p.Min != nil || p.Max != nil || p.Pattern != nil || p.Compute != "" || p.Generate != ""
}

// pinNames gives entities and members the names that the domain has for them, and reserves all its others.
func (a *adopter) pinNames(entityNames, setNames namespace) {
	old := a.earlier
	if old == nil {
		return
	}
	for _, e := range old.Ontology.Entities {
		entityNames.take(e.Name)
		setNames.take(e.Name)
	}
	for _, set := range old.Ontology.ValueSets {
		setNames.take(set.Name)
	}
	for _, e := range a.entities {
		mapped := old.mapped(e.table)
		if mapped == nil || mapped.entity.Link != nil {
			continue
		}
		e.name = mapped.entity.Name
		for _, t := range mapped.entity.Tree() {
			for _, p := range t.Properties {
				e.names[strings.ToLower(p.Name)] = true
			}
			for _, r := range t.Relations {
				e.names[strings.ToLower(r.Name)] = true
			}
		}
		for _, m := range e.members {
			a.pinMember(m, mapped.properties[m.Column])
		}
	}
}

func (a *adopter) pinMember(m *member, p *ontology.Property) {
	if p == nil {
		return
	}
	m.name = p.Name
	switch {
	case p.Relation != nil:
		m.inverse = p.Relation.Inverse.Name
	case m.target != nil && p.Name == camel(words(m.Name, "column")) && !a.earlier.mentioned[strings.ToLower(p.Name)]:
		if !strings.EqualFold(strings.Join(m.words, ""), strings.Join(m.roleFor(m.target.words), "")) {
			m.name = "" // customerId becomes customer
		}
	case p.Values != nil && p.Values.Name != "" && m.Values != nil:
		m.values = &valueSet{p.Values.Name, m.Values}
		if !slices.ContainsFunc(a.valueSets, func(set *valueSet) bool { return set.name == p.Values.Name }) {
			a.valueSets = append(a.valueSets, m.values)
		}
	}
}
