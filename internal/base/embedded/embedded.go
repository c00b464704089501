// Package embedded reads the intents and endpoints that stand inside a domain's
// files, and reports their mistakes by line.
package embedded

import (
	"errors"
	"fmt"

	"github.com/ontogate/ontogate/internal/base/doc"
	"github.com/ontogate/ontogate/sif"
)

// Operations reads a list of intents. It returns nil if any is malformed.
func Operations(r doc.Reader, n *doc.Node) []sif.Op {
	if n.Kind != doc.List || len(n.Items) == 0 {
		r.Fail(n, "Write [{op: …, entity: …}].", "expected a list of operations")
		return nil
	}
	batch, err := sif.Parse(n.JSON())
	if errs, ok := errors.AsType[sif.Errors](err); ok {
		Report(r, n, errs)
		return nil
	}
	return batch.Operations
}

// Report records the errors of the list of operations at n.
func Report(r doc.Reader, n *doc.Node, errs sif.Errors) {
	for _, e := range errs {
		path := e.Path
		if e.Index != nil {
			path = fmt.Sprintf("[%d].%s", *e.Index, path)
		}
		r.Problems.Add(doc.Position{File: r.File, Line: n.LineOf(path)}, e.Hint, "%s", e.Message)
	}
}

// Find reads a find whose op may be left out. It returns an empty one if that is malformed.
func Find(r doc.Reader, n *doc.Node) *sif.Op {
	ops := Operations(r, &doc.Node{Kind: doc.List, Line: n.Line, Items: []*doc.Node{n}})
	if ops == nil {
		return new(sif.Op)
	}
	if ops[0].Op != "" && ops[0].Op != sif.Find {
		r.Fail(n, "Remove op.", "this can only be a find")
	}
	ops[0].Op = sif.Find
	return &ops[0]
}

// member returns an object that has n under a key.
func member(key string, n *doc.Node) *doc.Node {
	keyed := *n
	keyed.Key = key
	return &doc.Node{Kind: doc.Object, Line: n.Line, Items: []*doc.Node{&keyed}}
}

// Filters reads the filters of an intent.
func Filters(r doc.Reader, n *doc.Node) sif.Filters { return Find(r, member("filters", n)).Filters }

// Measure reads one measure of an aggregate. It returns nil if that is malformed.
func Measure(r doc.Reader, n *doc.Node) *sif.Measure {
	if a := Find(r, member("aggregate", member("measures", n))).Aggregate; a != nil {
		return &a.Measures[0]
	}
	return nil
}

// Computed reads one computed value of a find. It returns nil if that is malformed.
func Computed(r doc.Reader, n *doc.Node) *sif.Computed {
	if all := Find(r, member("compute", n)).Compute; all != nil {
		return &all[0]
	}
	return nil
}

type endpoint = struct {
	URL     string
	Secret  string
	Headers map[string]string
}

// Endpoint reads a URL, or an object with a URL, a secret and headers. T is the
// ontology's type for it, which this package cannot import.
func Endpoint[T ~endpoint](r doc.Reader, n *doc.Node) *T {
	var e endpoint
	if n.Scalar() {
		e.URL = n.Text
	} else {
		r.Object(n, doc.Fields{"url": r.Text(&e.URL), "secret": r.Text(&e.Secret), "headers": r.TextMap(&e.Headers)})
		r.Need(n, n.Key, "url")
	}
	return new(T(e))
}
