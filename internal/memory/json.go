package memory

import (
	"math"

	"github.com/ontogate/ontogate/internal/base/doc"
	"github.com/ontogate/ontogate/sif"
)

// FactsFields reads facts from a JSON object.
func FactsFields(r doc.Reader, f *sif.Facts) doc.Fields {
	return doc.Fields{"ttl": r.Text(&f.TTL), "retract": r.Text(&f.Retract), "reason": r.Text(&f.Reason), "amend": r.Text(&f.Amend)}
}

// EditFields reads an edit from a JSON object.
func EditFields(r doc.Reader, e *sif.Edit) doc.Fields {
	statement := func(n *doc.Node, t *sif.Triple, fields doc.Fields) {
		fields["subject"] = r.Text(&t.Subject)
		fields["predicate"] = r.Text(&t.Predicate)
		fields["object"] = r.Text(&t.Object)
		r.Object(n, fields)
		r.Need(n, "a statement", "subject", "predicate", "object")
	}
	return doc.Fields{
		"revision": r.Int(&e.Revision, 0, math.MaxInt32),
		"rename":   r.TextMap(&e.Rename),
		"merge":    r.TextMap(&e.Merge),
		"delete": r.List(func(n *doc.Node) {
			var t sif.Triple
			statement(n, &t, doc.Fields{})
			e.Delete = append(e.Delete, t)
		}),
		"replace": r.List(func(n *doc.Node) {
			var replacement sif.Replacement
			statement(n, &replacement.Triple, doc.Fields{"with": r.Text(&replacement.With)})
			r.Need(n, "a replacement", "with")
			e.Replace = append(e.Replace, replacement)
		}),
	}
}
