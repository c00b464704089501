package memory

import (
	"math"

	"github.com/ontogate/ontogate/internal/base/doc"
	"github.com/ontogate/ontogate/sif"
)

// FactsFields reads facts from a JSON object.
func FactsFields(r doc.Reader, f *sif.Facts) doc.Fields {
	return doc.Fields{
		"ttl": r.Text(&f.TTL), "retract": r.Text(&f.Retract), "forget": r.Texts(&f.Forget), "reason": r.Text(&f.Reason), "amend": r.Text(&f.Amend),
		"merge": func(n *doc.Node) {
			f.Merge = new(sif.Merge)
			r.Object(n, doc.Fields{"from": r.Text(&f.Merge.From), "into": r.Text(&f.Merge.Into)})
			r.Need(n, "a merge", "from", "into")
		},
	}
}

// NoteFields reads a note from a JSON object.
func NoteFields(r doc.Reader, n *sif.Note) doc.Fields {
	return doc.Fields{
		"text": r.Text(&n.Text), "about": r.Texts(&n.About), "tags": r.Texts(&n.Tags), "source": r.Text(&n.Source),
		"supersedes": r.Texts(&n.Supersedes), "expires": r.Text(&n.Expires), "private": r.Bool(&n.Private), "share": r.Text(&n.Share),
	}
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
