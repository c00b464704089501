// Package binding says how the entities of a YAML ontology stand in a graph: the
// terms for their names and values, the rows that a graph holds, and the OWL,
// shapes and rules that the entities compile to.
package binding

import (
	"cmp"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode"

	"github.com/ontogate/ontogate/internal/rdf"
	"github.com/ontogate/ontogate/ontology"
	"github.com/ontogate/ontogate/sif"
	"github.com/ontogate/ontogate/source"
)

// A Binding names the entities of one domain.
type Binding struct {
	// Namespace goes before the names of entities and properties, and Base before Entity/key.
	Namespace, Base string
	// Held lists the roots and the link entities whose rows are in the graph.
	Held []*ontology.Entity

	keyOrders sync.Map // the last keyOrder of each root
}

// Holds reports whether the rows of e are in the graph.
func (b *Binding) Holds(e *ontology.Entity) bool { return slices.Contains(b.Held, e.Root()) }

func (b *Binding) named(iri, name string) rdf.Term {
	return rdf.NewIRI(cmp.Or(iri, b.Namespace+escape(name)))
}

// Class returns the class of an entity's rows.
func (b *Binding) Class(e *ontology.Entity) rdf.Term { return b.named(e.IRI, e.Name) }

// Predicate returns the predicate of a stored property.
func (b *Binding) Predicate(p *ontology.Property) rdf.Term {
	if p.Name == ontology.TypeName {
		return rdf.Type
	}
	return b.named(p.IRI, p.Name)
}

// Link returns the predicate of a many-to-many relation, in the direction that declares it.
func (b *Binding) Link(r *ontology.Relation) rdf.Term { return b.named(r.IRI, r.Name) }

// Folder returns what the IRIs that are made for the rows of e start with.
func (b *Binding) Folder(e *ontology.Entity) string { return b.Base + escape(e.Root().Name) + "/" }

// Mint returns the IRI that is made for the row of e with that key.
func (b *Binding) Mint(e *ontology.Entity, key source.Row) rdf.Term {
	parts := make([]string, len(e.Key))
	for i, p := range e.Key {
		parts[i] = escape(sif.Format(key[p.Name]))
	}
	return rdf.NewIRI(b.Folder(e) + strings.Join(parts, "/"))
}

// ParseKey is the inverse of Mint, for a key of one property. It returns nil for any other term.
func (b *Binding) ParseKey(e *ontology.Entity, t rdf.Term) sif.Value {
	text, err := url.PathUnescape(strings.TrimPrefix(t.Value, b.Folder(e)))
	if err != nil {
		return nil
	}
	key, err := e.Key[0].Parse(text)
	if err != nil || b.Mint(e, source.Row{e.Key[0].Name: key}) != t {
		return nil
	}
	return key
}

// escape makes text one segment of an IRI's path. Letters of any script stay readable.
func escape(text string) string {
	var out strings.Builder
	dots := strings.Trim(text, ".") == "" // which resolving an IRI would remove
	for _, r := range text {
		if unicode.IsLetter(r) || unicode.IsDigit(r) || (!dots && strings.ContainsRune("-._~@:+", r)) {
			out.WriteRune(r)
			continue
		}
		for _, c := range []byte(string(r)) {
			fmt.Fprintf(&out, "%%%02X", c)
		}
	}
	return out.String()
}

const jsonDatatype = rdf.NS + "JSON"

var datatypes = map[ontology.Type]string{
	ontology.Integer: rdf.XSDInteger, ontology.Decimal: rdf.XSDDecimal, ontology.Float: rdf.XSDDouble, ontology.Boolean: rdf.XSDBoolean,
	ontology.Date: rdf.XSDDate, ontology.DateTime: rdf.XSDDateTime, ontology.JSON: jsonDatatype,
}

func datatype(t ontology.Type) string { return cmp.Or(datatypes[t], rdf.XSDString) }

// Literal returns the literal for a parsed value that is not nil.
func Literal(v sif.Value) rdf.Term {
	t := ontology.String
	switch v.(type) {
	case int64:
		t = ontology.Integer
	case sif.Decimal:
		t = ontology.Decimal
	case float64:
		t = ontology.Float
	case bool:
		t = ontology.Boolean
	case sif.Date:
		t = ontology.Date
	case time.Time:
		t = ontology.DateTime
	case sif.JSON:
		t = ontology.JSON
	}
	return rdf.NewLiteral(sif.Format(v), datatype(t))
}

// valueOf returns what a literal means for a property that is not a relation.
func valueOf(p *ontology.Property, t rdf.Term) (sif.Value, error) {
	switch {
	case t.Kind != rdf.Literal:
		return nil, &ontology.ValueError{Message: p.Name + " takes a literal"}
	case p.Type == ontology.JSON:
		return p.Parse(sif.JSON(t.Value))
	}
	return p.Parse(t.Value)
}
