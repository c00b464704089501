package rowfile

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"github.com/ontogate/ontogate/internal/base/fault"
	"github.com/ontogate/ontogate/internal/base/nearest"
	"github.com/ontogate/ontogate/internal/base/tabular"
	"github.com/ontogate/ontogate/ontology"
	"github.com/ontogate/ontogate/sif"
)

// A column is what is known of the cells under one heading.
type column struct {
	heading string
	// property is what it sets, or nil if it is left out; name is that in the rows, and typed gives the type of its cells.
	property, typed *ontology.Property
	name            string
	// omitsBlank says that an empty cell supplies nothing. Otherwise it is null.
	omitsBlank bool

	spelling
	currency string
}

// keyOrLabel is the type of a cell that names a related row either way.
var keyOrLabel = &ontology.Property{Name: sif.KeyOrLabel, Type: ontology.Text}

// Loose returns what is left of a name without letter case, accents, spaces and punctuation.
func Loose(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, norm.NFKD.String(name))
}

// HasDefault reports whether an empty cell stands for what a new row gets by itself, and not for null.
func HasDefault(p *ontology.Property) bool {
	return p.Default != nil || p.DefaultFrom != "" || p.Generate != ""
}

// mapped returns the name that the options give a heading, or else the heading.
func (r *reader) mapped(heading string) string {
	if name, exact := r.Columns[heading]; exact {
		return name
	}
	for _, given := range slices.Sorted(maps.Keys(r.Columns)) {
		if Loose(given) == Loose(heading) {
			return r.Columns[given]
		}
	}
	return heading
}

func (r *reader) isKnown(heading string) bool {
	return r.mapped(heading) != heading || len(r.meanings(heading)) > 0
}

// A meaning is a property, and for a relation perhaps the one of its target by which it is given.
type meaning struct{ property, by *ontology.Property }

func (m meaning) String() string {
	if m.by == nil {
		return m.property.Name
	}
	return m.property.Name + "." + m.by.Name
}

// meanings returns what a name may stand for. The closer a way of matching is, the earlier it is tried.
func (r *reader) meanings(name string) []meaning {
	var own, paths []meaning
	for _, p := range r.Properties(r.Entity) {
		own = append(own, meaning{property: p})
		if p.Relation != nil {
			for _, by := range r.Properties(p.Relation.To) {
				paths = append(paths, meaning{p, by})
			}
		}
	}
	loose := Loose(name)
	for _, way := range []struct {
		among []meaning
		fits  func(string) bool
	}{
		{slices.Concat(own, paths), func(m string) bool { return strings.EqualFold(m, name) }},
		{own, func(m string) bool { return Loose(m) == loose }},
		{paths, func(m string) bool { return Loose(m) == loose }},
		{own, func(m string) bool { return Loose(r.Entity.Name+m) == loose }},
	} {
		if found := slices.DeleteFunc(slices.Clone(way.among), func(m meaning) bool { return !way.fits(m.String()) }); len(found) > 0 {
			return found
		}
	}
	return nil
}

// columnsOf returns the column of each of a row's names.
func (r *reader) columnsOf(row tabular.Row) []*column {
	columns := make([]*column, len(row.Names))
	for i, heading := range row.Names {
		if r.columns[heading] == nil {
			r.columns[heading] = r.newColumn(heading)
		}
		c := r.columns[heading]
		if same := slices.IndexFunc(columns[:i], func(other *column) bool { return other.property == c.property }); same >= 0 && c.property != nil {
			r.refuseColumn(heading, sif.Malformed, "Remove one, or leave it out with --ignore.", "the column %q gives %s too", nearest.Clip(row.Names[same]), c.property.Name)
			c = &column{}
		}
		columns[i] = c
	}
	return columns
}

func (r *reader) newColumn(heading string) *column {
	c := &column{heading: heading}
	met := Column{Heading: heading}
	name := r.mapped(heading)
	remedy := fmt.Sprintf("Say what it is with --column %q, or leave it out with --ignore %q.", nearest.Clip(heading)+"=PROPERTY", nearest.Clip(heading))
	switch found := r.meanings(name); {
	case name == "" && heading != "":
	case len(found) == 0:
		r.refuseColumn(heading, sif.UnknownField, nearest.Hint(name, nearest.Names(r.Properties(r.Entity)))+" "+remedy, "%s has no property %s", r.Entity.Name, nearest.Clip(name))
	case len(found) > 1:
		r.refuseColumn(heading, sif.Ambiguous, remedy, "it may be any of %s", nearest.List(nearest.Names(found)))
	case found[0].property.Rollup == nil: // a rollup follows from other rows
		met.Property = found[0].String()
		c.take(found[0])
		r.file.headings[c.name] = heading
		r.file.headings[c.property.Name] = heading
	}
	r.file.Columns = append(r.file.Columns, met)
	return c
}

func (c *column) take(m meaning) {
	p := m.property
	c.property = p
	c.omitsBlank = HasDefault(p) || p.Compute != "" || (p.Relation != nil && p.Required)
	if p.Relation != nil && m.by == nil {
		m.by = keyOrLabel
	}
	c.name = m.String()
	c.typed = p
	if m.by != nil {
		c.typed = m.by
	}
}

func (r *reader) refuseColumn(heading string, code sif.Code, hint, format string, args ...any) {
	r.mistakes = append(r.mistakes, &tabular.Mistake{Column: heading, Code: code, Message: fmt.Sprintf(format, args...), Hint: hint, Option: "column"})
}

// checkMapped refuses an option about a column that the file does not have, since the one that was meant is then taken as it is.
func (r *reader) checkMapped() {
	headings := slices.Sorted(maps.Keys(r.columns))
	for _, given := range slices.Sorted(maps.Keys(r.Columns)) {
		if !slices.ContainsFunc(headings, func(heading string) bool { return Loose(heading) == Loose(given) }) {
			r.refuseColumn(given, sif.UnknownField, nearest.Hint(given, headings), "the file has no such column")
		}
	}
}

// MapColumns sets [Options.Columns] from pairs such as "Given name=firstName", and from headings to leave out.
func (o *Options) MapColumns(pairs, ignored []string) error {
	o.Columns = map[string]string{}
	for _, pair := range pairs {
		at := strings.LastIndex(pair, "=")
		if at < 0 {
			return fault.New(fault.Malformed, "Write HEADING=PROPERTY.", "%q does not say what a column is", nearest.Clip(pair))
		}
		o.Columns[pair[:at]] = pair[at+1:]
	}
	for _, heading := range ignored {
		o.Columns[heading] = ""
	}
	return nil
}
