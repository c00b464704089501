package domain

import (
	"cmp"
	"maps"
	"math"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/ontogate/ontogate/internal/base/doc"
	"github.com/ontogate/ontogate/internal/base/nearest"
	"github.com/ontogate/ontogate/ontology"
	"github.com/ontogate/ontogate/sif"
	"github.com/ontogate/ontogate/source"
)

func (l *loader) mapping(root *doc.Node) {
	l.Each(func(n *doc.Node) {
		e := l.entity(n, n.Key)
		if e == nil {
			return
		}
		s := l.Home(e)
		m := s.Mappings[e.Root().Name]
		if m.Columns == nil {
			m.Columns = map[string]source.Column{}
		}
		table := func(n *doc.Node) {
			if e.Parent != nil {
				l.Fail(n, "Map it there.", "%s is stored with %s, which it extends", e.Name, e.Root().Name)
			}
			l.Text(&m.Table)(n)
		}
		l.Object(n, doc.Fields{
			"table":      table,
			"collection": table,
			"columns":    l.Each(func(n *doc.Node) { l.column(e, n, m.Columns) }),
			"ignore":     l.Names(func(n *doc.Node) { m.Ignore = append(m.Ignore, n.Text) }),
			"links":      l.Each(func(n *doc.Node) { l.link(e, n) }),
			"http":       func(n *doc.Node) { m.HTTP = l.requests(e, n) },
		})
		l.OneOf(n, "a mapping", "table", "collection", "http")
		s.Mappings[e.Root().Name] = m
	})(root)
}

// stored returns the stored property of e's family that a name stands for, or reports that there is none.
func (l *loader) stored(e *ontology.Entity, n *doc.Node, name string) *ontology.Property {
	stored := e.Stored()
	if i := slices.IndexFunc(stored, func(p *ontology.Property) bool { return strings.EqualFold(p.Name, name) }); i >= 0 {
		return stored[i]
	}
	l.Fail(n, nearest.Hint(name, nearest.Names(stored)), "%s stores no property %q", e.Name, nearest.Clip(name))
	return nil
}

func (l *loader) column(e *ontology.Entity, n *doc.Node, columns map[string]source.Column) {
	p := l.stored(e, n, n.Key)
	if p == nil {
		return
	}
	c := source.Column{Name: n.Text}
	if !n.Scalar() {
		l.Object(n, doc.Fields{
			"name":        l.Text(&c.Name),
			"expression":  l.Text(&c.Expression),
			"type":        doc.Choice(l.Reader, &c.Type, "objectId", "string", "double"),
			"format":      l.Text(&c.Format),
			"blankIsNull": l.Bool(&c.BlankIsNull),
			"vector":      l.Text(&c.Vector),
			"codes":       func(m *doc.Node) { c.Codes = l.codes(e, p, m) },
		})
		if (c.Format != "" || c.BlankIsNull) && l.Home(e).Scheme() != "sqlite" {
			l.Fail(n, "Remove them.", "format and blankIsNull apply only to an existing SQLite database")
		}
		if c.Vector != "" && (!l.Home(e).adopted() || !strings.HasPrefix(l.Home(e).Scheme(), "postgres") || !rankable(e, p)) {
			l.Fail(n, "Remove it.", "a vector applies only to a text in PostgreSQL with managed: false, of an entity whose key is one property and is not inferred")
		}
		if l.OneOf(n, "a column", "name", "expression") == "expression" {
			l.checkExpression(n, e.Root(), p.Name)
		}
	}
	columns[p.Name] = c
}

// rankable reports whether a property is a stored text of rows that one value tells apart.
func rankable(e *ontology.Entity, p *ontology.Property) bool {
	return p.Type.Textual() && p.Rollup == nil && p.Relation == nil && p.Values == nil && len(e.Key) == 1 && !e.Root().InferredKey
}

// codes reads the integers as which a column stores the members of a property's value set.
func (l *loader) codes(e *ontology.Entity, p *ontology.Property, n *doc.Node) map[string]int64 {
	if p.Values == nil || !l.Home(e).adoptedSQL() {
		l.Fail(n, "Remove them.", "codes apply only to a value set or a lifecycle in an SQL database with managed: false")
		return nil
	}
	codes := map[string]int64{}
	l.Each(func(m *doc.Node) {
		var code int
		l.Int(&code, math.MinInt32, math.MaxInt32)(m)
		member, err := p.Parse(m.Key)
		switch {
		case err != nil:
			l.Fail(m, "", "%v", err)
		case slices.Contains(slices.Collect(maps.Values(codes)), int64(code)):
			l.Fail(m, "Give each member a code of its own.", "two members of %s have the code %d", p.Name, code)
		}
		codes[sif.Format(member)] = int64(code)
	})(n)
	for _, member := range p.Values.Members {
		if _, has := codes[member]; !has {
			l.Fail(n, "Give each member a code.", "%s of %s has no code", member, p.Name)
		}
	}
	return codes
}

func (l *loader) link(e *ontology.Entity, n *doc.Node) {
	many := slices.DeleteFunc(slices.Clone(e.Relations), func(r *ontology.Relation) bool { return r.Through == nil })
	r := e.Relation(n.Key)
	if !slices.Contains(many, r) {
		l.Fail(n, nearest.Hint(n.Key, nearest.Names(many)), "%s has no many-to-many relation %q", e.Name, nearest.Clip(n.Key))
		return
	}
	var table, near, far string
	l.Object(n, doc.Fields{"table": l.Text(&table), "collection": l.Text(&table), "from": l.Text(&near), "to": l.Text(&far)})
	m := source.Mapping{Table: table, Columns: map[string]source.Column{}}
	// Seen from the inverse, "from" is the link's other end.
	for end, column := range map[string]string{r.Through[0].Remote.Name: near, r.Through[1].Local.Name: far} {
		if column != "" {
			m.Columns[end] = source.Column{Name: column}
		}
	}
	link := r.Through[0].To
	l.Home(link).Mappings[link.Name] = m
}

var pathValue = regexp.MustCompile(`\{([^}]*)\}`)

func (l *loader) requests(e *ontology.Entity, n *doc.Node) map[string]source.Request {
	requests := map[string]source.Request{}
	fields := doc.Fields{}
	for name, method := range map[string]string{
		"find": http.MethodGet, "get": http.MethodGet, "create": http.MethodPost, "update": http.MethodPatch, "delete": http.MethodDelete,
	} {
		fields[name] = func(n *doc.Node) {
			r := l.request(e, name, n)
			r.Method = cmp.Or(r.Method, method)
			requests[name] = r
		}
	}
	l.Object(n, fields)
	return requests
}

func (l *loader) request(e *ontology.Entity, name string, n *doc.Node) (r source.Request) {
	fields := doc.Fields{
		"method": doc.Choice(l.Reader, &r.Method, http.MethodGet, http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete),
		"path":   l.Text(&r.Path),
		"rows":   l.Text(&r.Rows),
		"ignore": l.Texts(&r.Ignore),
	}
	firstPage := 1
	if name == "find" {
		r.Filters = map[string]string{}
		fields["next"] = l.Text(&r.Next)
		fields["cursor"] = l.Text(&r.Cursor)
		fields["page"] = l.Text(&r.Page)
		fields["offset"] = l.Text(&r.Offset)
		fields["after"] = l.Text(&r.After)
		fields["firstPage"] = l.Int(&firstPage, 0, 1)
		fields["filters"] = l.Each(func(m *doc.Node) {
			if p := l.stored(e, m, m.Key); p != nil {
				var parameter string
				l.Text(&parameter)(m)
				r.Filters[p.Name] = parameter
			}
		})
	}
	l.Object(n, fields)
	r.ZeroBased = firstPage == 0
	l.OneOf(n, "a request", "next", "page", "offset", "after")
	if r.After != "" && len(e.Key) != 1 {
		l.Fail(n, "Page by `next`, `page` or `offset`.", "after takes the key of the last row, and %s has no key of one property", e.Name)
	}
	if n.Member("firstPage") != nil {
		l.Need(n, "a request with a firstPage", "page")
	}
	if r.Cursor != "" {
		l.Need(n, "a request with a cursor", "next")
	}
	if !l.Need(n, "a request", "path") {
		return r
	}
	var named []string
	for _, m := range pathValue.FindAllStringSubmatch(r.Path, -1) {
		named = append(named, m[1])
	}
	want := nearest.Names(e.Key)
	if name == "find" || name == "create" {
		want = nil
	}
	slices.Sort(named)
	if !slices.Equal(named, slices.Sorted(slices.Values(want))) {
		hint := "Remove the {…}."
		if want != nil {
			hint = "It needs {" + strings.Join(want, "} and {") + "}, and no other."
		}
		l.Fail(n, hint, "the path of %s does not fit the key of %s", name, e.Name)
	}
	return r
}
