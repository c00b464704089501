package adopt

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/ontogate/ontogate/internal/adapter/sql"
	"github.com/ontogate/ontogate/internal/base/nearest"
	"github.com/ontogate/ontogate/ontology"
)

// An entity is what a table becomes.
type entity struct {
	name    string
	table   *sql.Table
	members []*member
	key     []*member
	unique  [][]*member
	links   []*manyToMany
	joins   []*join
	// softDelete is the member that marks a row as deleted, or nil.
	softDelete *member
	ignored    []string // columns
	names      namespace
	// readOnly says that rows cannot be written, and incomplete that they cannot be created.
	readOnly, incomplete bool
	inferredKey          bool
	// words are those of the table's name, and stems the forms in which a column may name it. tails holds the singular from each word on.
	words, stems, tails []string
}

// A member is what a column becomes: a property or, with a target, a relation.
type member struct {
	*sql.Column
	name     string
	values   *valueSet
	unique   bool
	codes    []code
	target   *entity
	by       *member // of the target, if that is not its key
	onDelete ontology.OnDelete
	inverse  string
	// inferred says that no foreign key backs the relation, and namedAsKey that its column only repeats the key's name.
	inferred, namedAsKey bool
	// words are those of the column's name, and spellings its [compact] forms with and without the usual prefixes.
	words, spellings []string
	// stems are its spellings without their "id", and isRole says that it is like author or created_by.
	stems  []string
	isRole bool
	// seen lists the values of a status-like column.
	seen []string
}

// A manyToMany is what a junction table becomes.
type manyToMany struct {
	name, inverse string
	table         *sql.Table
	from, to      *member
}

type valueSet struct {
	name    string
	members []string
}

// member returns the member for a column, by its exact name or else in any letter case, or nil.
func (e *entity) member(column string) *member {
	i := slices.IndexFunc(e.members, func(m *member) bool { return m.Name == column })
	if i < 0 {
		i = slices.IndexFunc(e.members, func(m *member) bool { return strings.EqualFold(m.Name, column) })
	}
	if i < 0 {
		return nil
	}
	return e.members[i]
}

// membersFor returns the members for some columns, or nil if one is left out or fails the test.
func (e *entity) membersFor(columns []string, fits func(*member) bool) (members []*member) {
	for _, name := range columns {
		m := e.member(name)
		if m == nil || !fits(m) {
			return nil
		}
		members = append(members, m)
	}
	return members
}

func (a *adopter) buildModel(ctx context.Context) {
	a.entities = slices.DeleteFunc(a.entities, func(e *entity) bool { return !a.addMembers(e) })
	for _, e := range a.entities {
		a.addRelations(e)
	}
	a.infer(ctx)
	var links []*manyToMany
	a.entities = slices.DeleteFunc(a.entities, func(e *entity) bool {
		l, dropTable := a.junction(e)
		if l != nil {
			links = append(links, l)
		}
		mapped := a.earlier.mapped(e.table)
		return dropTable && (mapped == nil || mapped.entity.Link != nil)
	})
	for _, e := range a.entities {
		a.followConventions(e)
		if db, ok := a.store.(*sql.Source); ok {
			a.probe(ctx, e.table, func(ctx context.Context) error { return a.addPolymorphic(ctx, db, e) })
		}
	}
	if a.unconfirmed != nil {
		a.note("Named like relations, but not confirmed by the rows: %s", nearest.List(a.unconfirmed))
	}
	a.assignNames(links)
	slices.SortFunc(a.entities, func(x, y *entity) int { return strings.Compare(x.name, y.name) })
}

// addMembers gives an entity its members and its key, and reports whether it has any.
func (a *adopter) addMembers(e *entity) bool {
	t := e.table
	for _, c := range t.Columns {
		var why string
		switch {
		case a.hidden[c] != "":
			why = a.hidden[c]
		case c.Type == "":
			why = "its type, " + cmp.Or(c.Native, "binary") + ", has no counterpart"
		default:
			e.members = append(e.members, &member{Column: c})
			continue
		}
		if c.NeedsValue() && !t.Triggered && !t.View {
			e.incomplete = true
			why += "; since it needs a value, rows cannot be created"
		}
		e.ignored = append(e.ignored, c.Name)
		a.omit(displayName(t)+"."+c.Name, "%s", why)
	}
	if len(e.members) == 0 {
		a.omit(displayName(t), "none of its columns is left")
		return false
	}
	exact := func(m *member) bool { return m.Type != ontology.Float && m.Type != ontology.JSON }
	e.key = e.membersFor(t.Key, exact)
	for _, columns := range t.Unique {
		if e.key == nil {
			e.key = e.membersFor(columns, func(m *member) bool { return exact(m) && !m.Nullable })
		}
		set := e.membersFor(columns, func(m *member) bool { return m.Type != ontology.JSON })
		same := func(other []*member) bool { return slices.Equal(other, set) }
		switch {
		case set == nil || same(e.key) || slices.ContainsFunc(e.unique, same):
		case len(set) == 1:
			set[0].unique = true
		default:
			e.unique = append(e.unique, set)
		}
	}
	e.readOnly = e.key == nil || t.View
	return true
}

func (a *adopter) target(f *sql.ForeignKey) *entity {
	if i := slices.IndexFunc(a.entities, func(e *entity) bool { return e.table.Name == f.Table && e.table.Namespace == f.Namespace }); i >= 0 {
		return a.entities[i]
	}
	return nil
}

func (a *adopter) referenced(e *entity) bool {
	return slices.ContainsFunc(a.entities, func(other *entity) bool {
		return slices.ContainsFunc(other.table.Foreign, func(f *sql.ForeignKey) bool { return a.target(f) == e })
	})
}

// addRelations turns foreign keys into relations. One that cannot be leaves plain properties.
func (a *adopter) addRelations(e *entity) {
	for _, f := range e.table.Foreign {
		m := e.member(f.Columns[0])
		to := a.target(f)
		var why string
		switch {
		case len(f.Columns) == 1 && (m == nil || m.target != nil):
			continue
		case to == nil:
			why = f.Table + " is not adopted"
		case len(f.Columns) == 1 && a.addStoredRelation(e, m, f, to), e.addJoin(f, to):
			continue
		default:
			why = "its columns are not all there, or not of the types of a key of " + f.Table
		}
		a.omit("the foreign key "+displayName(e.table)+" ("+strings.Join(f.Columns, ", ")+")", "%s; its columns are plain properties", why)
	}
}

// addStoredRelation makes a relation of a foreign key's one column, and reports whether it could.
func (a *adopter) addStoredRelation(e *entity, m *member, f *sql.ForeignKey, to *entity) bool {
	by := to.uniqueTarget(f)
	remote := by
	if len(to.key) == 1 && len(f.To) == 1 && to.member(f.To[0]) == to.key[0] {
		by = nil
		remote = to.key[0]
	}
	isReferencedKey := len(e.key) == 1 && e.key[0] == m && a.referenced(e)
	if remote == nil || !sameKind(m.Column, remote.Column) || isReferencedKey {
		return false
	}
	m.target = to
	m.by = by
	m.onDelete = f.OnDelete
	m.inferred = f.Partial
	if e.readOnly || f.Partial || (f.OnDelete == ontology.Clear && !m.Nullable) {
		m.onDelete = ontology.Restrict
	}
	return true
}

func sameKind(a, b *sql.Column) bool {
	return a.Type == b.Type || a.Native == "" || (a.Type.Textual() && b.Type.Textual()) || (a.Type.Numeric() && b.Type.Numeric())
}

// junction returns the many-to-many relation that a table stands for, or nil. dropTable says
// that the table holds nothing else, and so needs no entity.
func (a *adopter) junction(e *entity) (_ *manyToMany, dropTable bool) {
	t := e.table
	ends := slices.DeleteFunc(slices.Clone(e.members), func(m *member) bool { return m.target == nil })
	if len(ends) != 2 || ends[0].inferred || ends[1].inferred || ends[0].by != nil || ends[1].by != nil || e.joins != nil || t.View || a.referenced(e) {
		return nil, false
	}
	pair := func(columns []string) bool {
		return len(columns) == 2 && e.membersFor(columns, func(m *member) bool { return m.target != nil }) != nil
	}
	uniquePair := pair(t.Key) || slices.ContainsFunc(t.Unique, pair)
	barePair := t.Key == nil && t.Unique == nil && len(t.Columns) <= 2
	if !uniquePair && !barePair {
		return nil, false
	}
	extras := slices.DeleteFunc(slices.Clone(t.Columns), func(c *sql.Column) bool { return c == ends[0].Column || c == ends[1].Column })
	if slices.ContainsFunc(extras, func(c *sql.Column) bool { return !c.Default && !c.Serial && !c.Computed }) {
		return nil, false
	}
	l := &manyToMany{table: t, from: ends[0], to: ends[1]}
	if slices.ContainsFunc(extras, func(c *sql.Column) bool { return !c.Serial && !c.Type.Temporal() }) {
		// They are data, such as a quantity, so the table can also be read as it is.
		e.readOnly = true
		ends[0].onDelete = ontology.Restrict
		ends[1].onDelete = ontology.Restrict
		return l, false
	}
	for _, c := range extras {
		a.omit(displayName(t)+"."+c.Name, "its table is a many-to-many relation, and the database fills it in")
	}
	return l, true
}

// assignNames gives everything a unique name. Columns are named first, so that they win over
// derived names.
func (a *adopter) assignNames(links []*manyToMany) {
	entityNames := namespace{}
	setNames := namespace{}
	for _, builtIn := range strings.Fields("string text integer decimal float boolean date datetime uuid json") {
		setNames.take(builtIn)
	}
	for _, e := range a.entities {
		e.names = namespace{"none": true}
	}
	a.pinNames(entityNames, setNames)
	for _, e := range a.entities {
		own := words(e.table.Name, "table")
		one := own
		if !isTransliterated(e.table.Name) {
			one = singular(own)
		}
		if e.name == "" {
			e.name = entityNames.take(pascal(one), pascal(slices.Concat(words(e.table.Namespace, ""), one)), pascal(own))
			setNames.take(e.name)
		}
	}
	for _, e := range a.entities {
		for _, m := range e.members {
			if m.target == nil && m.name == "" {
				m.name = e.names.take(camel(words(m.Name, "column")))
			}
			if m.target == nil && m.values == nil {
				m.values = a.valueSet(e, m, setNames)
			}
		}
		for _, m := range e.members {
			if m.name == "" {
				m.name = e.names.take(camel(m.role()), camel(words(m.Name, "column")))
			}
		}
	}
	for _, l := range links {
		from := l.from.target
		to := l.to.target
		via := slices.Concat([]string{"via"}, words(l.table.Name, "table"))
		l.name = from.names.take(camel(l.to.pluralRole()), camel(slices.Concat(l.to.pluralRole(), via)))
		l.inverse = to.names.take(camel(l.from.pluralRole()), camel(slices.Concat(l.from.pluralRole(), via)))
		from.links = append(from.links, l)
	}
	for _, e := range a.entities {
		for _, m := range e.members {
			if m.target != nil && m.inverse == "" {
				m.inverse = m.target.names.take(e.inverseNames(m)...)
			}
		}
	}
	for _, e := range a.entities {
		e.nameJoins()
	}
}

// role returns the words of a foreign key's column without its "id": what the column calls its target.
func (m *member) role() []string { return m.roleFor(words(m.target.name, "")) }

func (m *member) roleFor(target []string) []string {
	own := words(m.Name, "")
	if m.namedAsKey {
		return target
	}
	if n := len(own); n > 0 && slices.Contains([]string{"id", "fk", "uuid"}, own[n-1]) {
		own = own[:n-1]
	} else if n > 1 && (own[0] == "id" || own[0] == "fk") {
		own = own[1:]
	} else if strings.Join(own, "") == strings.Join(target, "")+"id" ||
		slices.Equal(own, slices.Concat(target, words(m.remoteName(), ""))) {
		own = target
	}
	if len(own) == 0 {
		return target
	}
	return own
}

// remoteName returns the name of the column that a foreign key refers to, if it is one.
func (m *member) remoteName() string {
	switch {
	case m.by != nil:
		return m.by.Name
	case len(m.target.key) == 1:
		return m.target.key[0].Name
	}
	return ""
}

// pluralRole is the plural of role. A column of one letter, as Prisma's A and B, takes the target's name.
func (m *member) pluralRole() []string {
	if len(m.Name) == 1 {
		return plural(words(m.target.name, ""))
	}
	return plural(m.role())
}

func (e *entity) oneToOne(m *member) bool { return m.unique || (len(e.key) == 1 && e.key[0] == m) }

// inverseNames returns names for the inverse of a relation, the best first.
func (e *entity) inverseNames(m *member) []string {
	own := words(e.name, "")
	if !e.oneToOne(m) && !isTransliterated(e.table.Name) {
		own = plural(own)
	}
	role := words(m.name, "")
	if !participle(role) {
		role = slices.Insert(role, 0, "as")
	}
	names := []string{camel(own), camel(slices.Concat(own, role))}
	if slices.ContainsFunc(e.members, func(other *member) bool { return other != m && other.target == m.target }) {
		names = names[1:]
	}
	if usual := map[string]string{"parent": "children", "manager": "reports", "reportsTo": "reports"}[m.name]; usual != "" && m.target == e && !e.oneToOne(m) {
		return append([]string{usual}, names...)
	}
	return names
}

// valueSet returns the set for an enum, unless its members cannot be told apart as an ontology's must.
func (a *adopter) valueSet(e *entity, m *member, names namespace) *valueSet {
	for i, v := range m.Values {
		if v == "" || containsFold(m.Values[:i], v) {
			return nil
		}
	}
	if m.Values == nil {
		return nil
	}
	if i := slices.IndexFunc(a.valueSets, func(set *valueSet) bool { return slices.Equal(set.members, m.Values) }); i >= 0 {
		return a.valueSets[i]
	}
	choices := []string{e.name + pascal(words(m.name, ""))}
	if !strings.HasPrefix(m.Native, "enum(") && m.codes == nil {
		choices = slices.Insert(choices, 0, pascal(words(m.Native, "values")))
	}
	a.valueSets = append(a.valueSets, &valueSet{names.take(choices...), m.Values})
	return a.valueSets[len(a.valueSets)-1]
}
