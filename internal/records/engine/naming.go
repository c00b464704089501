package engine

import (
	"fmt"
	"slices"
	"strings"

	"github.com/ontogate/ontogate/internal/base/limit"
	"github.com/ontogate/ontogate/internal/base/nearest"
	"github.com/ontogate/ontogate/internal/records/exec"
	"github.com/ontogate/ontogate/ontology"
	"github.com/ontogate/ontogate/sif"
	"github.com/ontogate/ontogate/source"
)

// A naming is how the rows of a create name the target of a relation, if not by its key alone.
type naming struct {
	relation *ontology.Relation
	// by is the property of the target that has the name, or else keyOrLabel.
	by *ontology.Property
	// searched is the rows that the caller may search, and keyed those that it may name by their key.
	searched, keyed *table
}

// keyOrLabel is the type of a name that is a row's key or its label.
var keyOrLabel = &ontology.Property{Name: sif.KeyOrLabel, Type: ontology.Text}

// A nameLookup asks for the one row that a naming has for a name.
type nameLookup struct {
	naming *naming
	name   sif.Value
}

// naming plans the end of a path such as "owner.email". It returns nil if the key is all that can name a row.
func (p *planner) naming(r *ontology.Relation, keyed *table, by, path string) *naming {
	n := &naming{relation: r, by: keyOrLabel, keyed: keyed}
	if !strings.EqualFold(by, sif.KeyOrLabel) {
		n.by = p.property(r.To, by, path)
		switch {
		case n.by == nil || n.by == r.Remote:
			return nil
		case n.by.Rollup != nil || n.by.Type == ontology.JSON:
			p.fail(sif.InvalidValue, path, "Use its key, or a unique property.", "a row of %s cannot be named by %s", r.To.Name, n.by.Name)
		}
		n.searched = p.search(r.To, n.by.Name, path)
		return n
	}
	label := r.To.Label
	unusable := func(part *ontology.Property) bool { return part.Rollup != nil || !p.maySearch(r.To, part) }
	if len(label) == 0 || slices.Equal(label, []*ontology.Property{r.Remote}) || slices.ContainsFunc(label, unusable) {
		return nil
	}
	for _, part := range label {
		n.searched = p.search(r.To, part.Name, path)
	}
	return n
}

// pointByName sets a relation to the one row that has the name in an assignment.
func (t *Tx) pointByName(c *change, a assignment) error {
	n := a.naming
	r := n.relation
	name := a.value
	var key sif.Value
	if n.by == keyOrLabel {
		key, _ = r.Remote.Parse(name) // a label need not be a valid key
	}
	if key != nil && c.before[a.property.Name] == key && c.view.reads(c.record.entity, a.property) {
		return nil // whatever a read returns is valid input
	}
	if known := t.lookahead.target(nameLookup{n, name}); known != nil {
		return c.point(a.property, known)
	}
	named, err := t.rowsNamed(n, []sif.Value{name})
	if err != nil {
		return err
	}
	found := named[name]
	if len(found) == 0 && key != nil && r.Remote.Collated() {
		if respelt, err := t.loadByKey(n.keyed, r.Remote, key); err != nil {
			return err
		} else if respelt != nil {
			found = []*record{respelt}
		}
	}
	what := n.by.Name
	if n.by == keyOrLabel {
		what = r.Remote.Name + " or " + strings.Join(nearest.Names(r.To.Label), " and ")
	}
	switch len(found) {
	case 0:
		return refuse(sif.NotFound, a.path, "Check its spelling, which must be exact. A row that is new itself must come earlier.", "no %s has the %s %s", r.To.Name, what, nearest.Clip(quote(name)))
	case 1:
		return c.point(a.property, found[0])
	}
	hint := fmt.Sprintf("%s Name it by a unique property, under a name such as %s.%s.", describeCandidates(c.view, found), r.Name, r.Remote.Name)
	return refuse(sif.Ambiguous, a.path, strings.TrimSpace(hint), "%d rows of %s have the %s %s", len(found), r.To.Name, what, nearest.Clip(quote(name)))
}

// rowsNamed returns the rows that have each of some names. The lookahead keeps those that are alone in that.
func (t *Tx) rowsNamed(n *naming, names []sif.Value) (map[sif.Value][]*record, error) {
	where := exec.Among(source.Field{Property: n.by}, names)
	if n.by == keyOrLabel {
		where = labelStartsAny(n.relation.To.Label, names)
	}
	found, err := t.load(n.searched, where, t.session.Held+1)
	if len(found) > t.session.Held {
		err = limit.Exceeded("rowsHeld", "Name them by their key.", "more than %d rows of %s have such names", t.session.Held, n.relation.To.Name)
	}
	if err != nil {
		return nil, err
	}
	named := map[sif.Value][]*record{}
	for _, r := range found {
		name := n.namesOf(r.values)[0]
		named[name] = append(named[name], r)
	}
	if n.by == keyOrLabel {
		if err := t.addKeyed(n, names, named); err != nil {
			return nil, err
		}
	}
	for _, name := range names {
		if len(named[name]) == 1 {
			t.lookahead.keepTarget(nameLookup{n, name}, named[name][0])
		}
	}
	return named, nil
}

// addKeyed adds the rows whose key is one of some names.
func (t *Tx) addKeyed(n *naming, names []sif.Value, named map[sif.Value][]*record) error {
	remote := n.relation.Remote
	spellings := map[sif.Value][]sif.Value{}
	var keys []sif.Value
	for _, name := range names {
		if key, err := remote.Parse(name); err == nil {
			keys = append(keys, key)
			spellings[key] = append(spellings[key], name)
		}
	}
	if len(keys) == 0 {
		return nil
	}
	found, err := t.load(n.keyed, exec.Among(source.Field{Property: remote}, keys), len(keys)+1)
	for _, r := range found {
		for _, name := range spellings[r.values[remote.Name]] {
			if !slices.Contains(named[name], r) {
				named[name] = append(named[name], r)
			}
		}
	}
	return err
}

// namesOf returns the name that a row is searched by, and then its key if that names it too.
func (n *naming) namesOf(values source.Row) []sif.Value {
	if n.by != keyOrLabel {
		return []sif.Value{values[n.by.Name]}
	}
	var parts []string
	for _, p := range n.relation.To.Label {
		if v := values[p.Name]; v != nil {
			parts = append(parts, sif.Format(v))
		}
	}
	return []sif.Value{strings.Join(parts, " "), sif.Format(values[n.relation.Remote.Name])}
}

// labelStartsAny returns a condition that holds for each row with one of some labels, and for few others:
// the first part of its label that is not null is the start of one of them, up to a space.
func labelStartsAny(label []*ontology.Property, texts []sif.Value) source.Cond {
	const mostWords = 12
	var alternatives source.Or
	var earlierAreNull source.Cond
	for i, p := range label {
		var starts [][]sif.Value
		for _, text := range texts {
			words := []string{sif.Format(text)}
			if i < len(label)-1 {
				words = strings.SplitN(words[0], " ", mostWords)
			}
			for end := range words {
				if v, err := p.Parse(strings.Join(words[:end+1], " ")); err == nil {
					starts = append(starts, []sif.Value{v})
				}
			}
		}
		if len(starts) > 0 {
			alternatives = append(alternatives, source.All(earlierAreNull, exec.Among(source.Field{Property: p}, exec.Distinct(starts, 0))))
		}
		if p.Required {
			break
		}
		earlierAreNull = source.All(earlierAreNull, equals(p, nil))
	}
	if len(alternatives) == 1 {
		return alternatives[0]
	}
	return alternatives
}
