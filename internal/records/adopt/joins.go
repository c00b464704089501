package adopt

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"github.com/ontogate/ontogate/internal/adapter/layout"
	"github.com/ontogate/ontogate/internal/adapter/sql"
	"github.com/ontogate/ontogate/ontology"
)

// A join is a relation over columns that stay plain members: a foreign key of several columns, or one target of a polymorphic pair.
type join struct {
	name, inverse string
	target        *entity
	local, remote []*member
	// kind is the member that tells the targets of a polymorphic pair apart, and is its value for this one.
	kind *member
	is   string
	// inferred says that no foreign key backs it in every row.
	inferred bool
}

// identifies reports whether some members cover the key or a unique set.
func (e *entity) identifies(members []*member) bool {
	covered := func(set []*member) bool {
		return set != nil && !slices.ContainsFunc(set, func(m *member) bool { return !slices.Contains(members, m) })
	}
	return covered(e.key) || slices.ContainsFunc(e.unique, covered) || slices.ContainsFunc(members, func(m *member) bool { return m.unique })
}

func canPair(a, b *member) bool {
	exact := a.Type != ontology.Float && a.Type != ontology.JSON
	return exact && ((a.Type == b.Type && a.Scale == b.Scale) || (a.Type.Textual() && b.Type.Textual()))
}

// uniqueTarget returns the member that a foreign key of one column refers to, if that is unique and neither the key nor a foreign key.
func (e *entity) uniqueTarget(f *sql.ForeignKey) *member {
	if len(f.To) != 1 {
		return nil
	}
	m := e.member(f.To[0])
	if m == nil || !m.unique || m.Type == ontology.Float || slices.ContainsFunc(e.table.Foreign, func(f *sql.ForeignKey) bool { return containsFold(f.Columns, m.Name) }) {
		return nil
	}
	return m
}

// addJoin makes a join of a foreign key, and reports whether it could.
func (e *entity) addJoin(f *sql.ForeignKey, to *entity) bool {
	anyMember := func(*member) bool { return true }
	j := &join{target: to, local: e.membersFor(f.Columns, anyMember), remote: to.membersFor(f.To, anyMember), inferred: f.Partial}
	if j.local == nil || !slices.EqualFunc(j.local, j.remote, canPair) || !to.identifies(j.remote) {
		return false
	}
	e.joins = append(e.joins, j)
	return true
}

// maxPolymorphicTargets bounds the types that are read from one column.
const maxPolymorphicTargets = 50

// addPolymorphic finds the pairs such as subject_type and subject_id, and makes a join for each table that their rows name.
func (a *adopter) addPolymorphic(ctx context.Context, db *sql.Source, e *entity) error {
	for _, kind := range e.members {
		stem, isType := strings.CutSuffix(layout.Snake(kind.Name), "_type")
		i := slices.IndexFunc(e.members, func(m *member) bool { return layout.Snake(m.Name) == stem+"_id" && m.target == nil })
		if !isType || i < 0 || !kind.Type.Textual() || e.table.View {
			continue
		}
		types, err := db.Kinds(ctx, e.table, kind.Column, maxPolymorphicTargets)
		if err != nil {
			return err
		}
		for _, class := range types {
			if err := a.addPolymorphicTarget(ctx, e, e.members[i], kind, class); err != nil {
				return err
			}
		}
	}
	return nil
}

// addPolymorphicTarget makes a join to the table that a class is named after, unless the ids of that class contradict it.
func (a *adopter) addPolymorphicTarget(ctx context.Context, e *entity, id, kind *member, class string) error {
	to := a.entityOfClass(class)
	if to == nil || len(to.key) != 1 || !canPair(id, to.key[0]) {
		return nil
	}
	reference := e.reference(id, to, to.key[0])
	reference.Where = []sql.ColumnValue{{Column: kind.Column, Value: class}}
	values, found, err := a.store.Overlap(ctx, reference)
	switch {
	case err != nil:
	case layout.Contradicts(values, found):
		a.doubt(e, id, " (to "+displayName(to.table)+")")
	default:
		e.joins = append(e.joins, &join{target: to, local: []*member{id}, remote: to.key, kind: kind, is: class, inferred: true})
	}
	return err
}

var namespaceSeparator = regexp.MustCompile(`::|\\|\.`)

// entityOfClass returns the entity whose table an application's class is named after: Ci::Build, App\Models\Post or posts.
func (a *adopter) entityOfClass(class string) *entity {
	spelt := func(name string) string { return strings.Join(singular(words(name, "unnamed")), "") }
	for parts := namespaceSeparator.Split(class, -1); len(parts) > 0; parts = parts[1:] {
		name := spelt(strings.Join(parts, "_"))
		if i := slices.IndexFunc(a.entities, func(e *entity) bool { return spelt(e.table.Name) == name }); i >= 0 && name != "unnamed" {
			return a.entities[i]
		}
	}
	return nil
}

// nameJoins names each join after its target or, if that is taken, also after its last column.
func (e *entity) nameJoins() {
	for _, j := range e.joins {
		last := *j.local[len(j.local)-1]
		last.target = j.target
		role := last.role()
		target := words(j.target.name, "")
		own := words(e.name, "")
		if !e.identifies(j.local) {
			own = plural(own)
		}
		j.name = e.names.take(camel(target), camel(role), camel(slices.Concat(role, target)))
		j.inverse = j.target.names.take(camel(own), camel(slices.Concat(own, []string{"as"}, role)))
	}
}

func (e *entity) join(j *join) string {
	var pairs options
	for i, m := range j.local {
		pairs.add(true, "%s: %s", yamlScalar(m.name), yamlScalar(j.remote[i].name))
	}
	var o options
	o.add(true, "to: %s", yamlScalar(j.target.name))
	o.add(true, "on: %s", pairs)
	if j.kind != nil {
		o.add(true, "where: {%s: %s}", yamlScalar(j.kind.name), yamlScalar(j.is))
	}
	o.add(e.identifies(j.local), "unique: true")
	o.add(true, "inverse: %s", yamlScalar(j.inverse))
	o.add(j.inferred, "inferred: true")
	return o.String()
}
