package layout

import (
	"fmt"
	"strings"

	"github.com/ontogate/ontogate/ontology"
)

// BadKey is the drift of an inferred key that is missing or repeated, with an example of its values.
func BadKey(e *ontology.Entity, example []string) Drift {
	return Drift{Entity: e.Name, Breaking: true, Problem: fmt.Sprintf(
		"its inferred key is null or repeated in some rows, such as %.40q: fix them, or give it another key", strings.Join(example, ", "))}
}

// Contradicts reports whether so few of a relation's sampled values name a row that it is a wrong guess.
// Applications without foreign keys leave some that do not.
func Contradicts(values, found int) bool { return 2*found < values }

// Dangling returns the drift of an inferred relation, given how many of its sampled values name a row.
func Dangling(r *ontology.Relation, values, found int) []Drift {
	if found == values {
		return nil
	}
	return []Drift{{Entity: r.From.Name, Property: r.Name, Breaking: Contradicts(values, found), Problem: fmt.Sprintf(
		"it is inferred, and there is no %s for %d of %d sampled values", r.To.Name, values-found, values)}}
}
