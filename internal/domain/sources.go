package domain

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/ontogate/ontogate/internal/base/doc"
	"github.com/ontogate/ontogate/internal/base/nearest"
	"github.com/ontogate/ontogate/ontology"
	"github.com/ontogate/ontogate/source"
)

// primary is the source that holds the entities which no source lists.
const primary = "primary"

var databaseSchemes = []string{"sqlite", "postgres", "postgresql", "mysql", "mariadb", "mongodb", "mongodb+srv"}

// Scheme returns what the source's URL starts with, in lower case.
func (s *Source) Scheme() string {
	scheme, _, _ := strings.Cut(s.URL, ":")
	return strings.ToLower(scheme)
}

// Database reports whether the source is a database, and not a service, Go code or the memory.
func (s *Source) Database() bool {
	return s.URL == Embedded || slices.Contains(databaseSchemes, s.Scheme())
}

func (l *loader) addSource(name string, at doc.Position) *Source {
	s := &Source{Pos: at, Config: source.Config{Domain: l.ID, Name: name, Location: l.Location, Mappings: map[string]source.Mapping{}}}
	l.Sources = append(l.Sources, s)
	return s
}

// entity returns the entity that a name stands for, or reports that there is none.
func (l *loader) entity(n *doc.Node, name string) *ontology.Entity {
	e := l.Ontology.Entity(name)
	if e == nil {
		l.Fail(n, nearest.Hint(name, nearest.Names(l.Ontology.Entities)), "there is no entity %q", nearest.Clip(name))
	}
	return e
}

// assignSource puts the entity that n names, with its subtypes, into a source. It returns that entity, or nothing after a mistake.
func (l *loader) assignSource(s *Source, n *doc.Node) []*ontology.Entity {
	e := l.entity(n, n.Text)
	switch {
	case e == nil:
	case e.Parent != nil:
		l.Fail(n, "List "+e.Root().Name+".", "%s is stored with %s, which it extends", e.Name, e.Root().Name)
	case l.sourceOf[e] != nil:
		l.Fail(n, "List it once.", "%s is already in the source %s", e.Name, l.sourceOf[e].Name)
	default:
		l.sourceOf[e] = s
		return []*ontology.Entity{e}
	}
	return nil
}

// sources reads the declared sources, and puts every entity that none lists into the default one.
func (l *loader) sources(n *doc.Node) {
	var defaults []*Source // those that list no entities
	when(n, l.Each(func(n *doc.Node) {
		if s := l.source(n); s != nil && (s.Name == primary || n.Member("entities") == nil) {
			defaults = append(defaults, s)
		}
	}))
	if len(defaults) > 1 {
		l.Problems.Add(defaults[1].Pos, `List the "entities" of all sources but primary.`, "both %s and %s would hold the entities that no source lists", defaults[0], defaults[1])
	}
	for _, e := range l.Ontology.Entities {
		if e.Parent != nil {
			continue
		}
		if l.sourceOf[e] == nil {
			if len(defaults) == 0 {
				defaults = append(defaults, l.addSource(primary, doc.Position{File: l.File}))
				defaults[0].URL = Embedded
				defaults[0].Managed = true
			}
			l.sourceOf[e] = defaults[0]
		}
		l.sourceOf[e].Entities = append(l.sourceOf[e].Entities, e)
	}
	for _, link := range l.Ontology.Links {
		s := l.Home(link.Link.From)
		l.sourceOf[link] = s
		s.Entities = append(s.Entities, link)
	}
}

func (l *loader) source(n *doc.Node) *Source {
	taken := slices.ContainsFunc(l.Sources, func(s *Source) bool { return strings.EqualFold(s.Name, n.Key) })
	if taken || !ValidID.MatchString(n.Key) {
		l.Fail(n, "Use letters, digits, - and _, and each name once.", "%q cannot be the name of this source", nearest.Clip(n.Key))
		return nil
	}
	s := l.addSource(n.Key, l.At(n))
	s.Managed = true
	if n.Scalar() {
		s.URL = n.Text
	} else {
		l.Object(n, doc.Fields{
			"url":         l.Text(&s.URL),
			"entities":    l.Names(func(m *doc.Node) { l.assignSource(s, m) }),
			"managed":     l.Bool(&s.Managed),
			"readOnly":    l.Bool(&s.ReadOnly),
			"timezone":    l.timezone(&s.StoreLocation),
			"pool":        l.Int(&s.Pool, 2, 10_000),
			"lockTimeout": l.Duration(&s.LockTimeout),
			"headers":     l.TextMap(&s.Headers),
			"session":     l.Each(func(m *doc.Node) { l.setting(s, m) }),
			"receipts":    l.Text(&s.Receipts),
			"seed":        func(m *doc.Node) { s.Fixture = l.existingFile(m) },
		})
		if !l.Need(n, "the source "+s.Name, "url") {
			return s
		}
	}
	l.expandHeaders(s.Headers, s.Pos)
	if !l.expand(&s.URL, s.Pos) {
		return s
	}
	s.URL = strings.TrimSpace(s.URL)
	if strings.EqualFold(s.URL, Embedded) {
		s.URL = Embedded
	}
	service := s.Scheme() == "http" || s.Scheme() == "https"
	switch {
	case !s.Database() && !service && s.Scheme() != "go":
		l.Fail(n, "Use embedded, sqlite:PATH, postgres://, mysql://, mongodb://, https:// or go:NAME.", "the url of the source %s names no kind of store", s.Name)
	case s.Headers != nil && !service:
		l.Fail(n, "Remove them.", "headers apply only to an HTTP source")
	case !s.Database() && ((s.Managed && n.Member("managed") != nil) || s.Receipts != "" || s.Fixture != ""):
		l.Fail(n, "Remove them.", "managed, receipts and seed apply only to a database")
	case s.Session != nil && (!strings.HasPrefix(s.Scheme(), "postgres") || s.Managed):
		l.Fail(n, "Remove it, or use such a source.", "session applies only to PostgreSQL with managed: false")
	case s.Pool != 0 && !s.Database():
		l.Fail(n, "Remove it.", "pool applies only to a database")
	case s.LockTimeout != 0 && (!s.Database() || strings.HasPrefix(s.Scheme(), "mongodb")):
		l.Fail(n, "Remove it.", "lockTimeout applies only to an SQL database")
	case n.Member("lockTimeout") != nil && s.LockTimeout < time.Millisecond:
		l.Fail(n, "Give a time such as 5s.", "lockTimeout is too short")
	case s.Managed && s.Receipts != "":
		l.Fail(n, "Remove it, or add managed: false.", "a managed source has its own table of receipts")
	}
	s.Managed = s.Managed && s.Database()
	if s.StoreLocation != nil && !s.adoptedSQL() {
		l.Fail(n, "Remove it. The zone of today and of date buckets is the timezone of the domain.", "a source's timezone applies only to an SQL database with managed: false")
	}
	return s
}

// adopted reports whether the source is a database that others manage, and adoptedSQL whether it is also one of SQL.
func (s *Source) adopted() bool    { return s.Database() && !s.Managed }
func (s *Source) adoptedSQL() bool { return s.adopted() && !strings.HasPrefix(s.Scheme(), "mongodb") }

// markAdopted tells each property whether its column decides what it can hold and whether its store ranks it, and refuses in the others what only such a column can.
func (l *loader) markAdopted() {
	for _, e := range slices.Concat(l.Ontology.Entities, l.Ontology.Links) {
		for _, p := range e.Properties {
			p.Adopted = l.Home(e).adopted()
			p.Rankable = rankable(e, p) && (l.Home(e).URL == Graph || l.Home(e).Mappings[e.Root().Name].Columns[p.Name].Vector != "")
			if p.Entity == e && !p.Adopted && (p.Scale > ontology.MaxDigits || p.MorePlaces) {
				l.Problems.Add(p.Pos, fmt.Sprintf("Give it a scale of at most %d.", ontology.MaxDigits),
					"%s has more places than a decimal can outside a database with managed: false", p.Name)
			}
		}
	}
}

// checkConventions refuses, outside an adopted database, what is there to follow an application's own conventions.
func (l *loader) checkConventions() {
	for _, e := range l.Ontology.Entities {
		if s := l.Home(e); e.SoftDelete != nil && e.Parent == nil && !s.adopted() {
			l.Problems.Add(e.Pos, "Remove it: it is for a database with managed: false.", "%s cannot have softDelete in the source %s", e.Name, s)
		}
		for _, r := range e.Relations {
			switch {
			case r.From != e || !r.Refers():
			case r.On != nil && (!l.Home(e).adoptedSQL() || l.Home(r.To) != l.Home(e)):
				l.Problems.Add(r.Pos, "Remove it: it is for two entities in one SQL database with managed: false.", "%s cannot have on in the source %s", r.Name, l.Home(e))
			case r.On == nil && r.ByUnique() && (l.Home(e).Managed || l.Home(r.To).Managed || l.Home(e).URL == Graph || l.Home(r.To).URL == Graph):
				l.Problems.Add(r.Pos, "Remove it: it is for stores that ontogate does not manage.", "%s cannot have by", r.Name)
			}
		}
	}
}

// customSetting matches the names that PostgreSQL leaves to applications. Its own settings could change what our statements mean.
var customSetting = regexp.MustCompile(`^[A-Za-z_]\w*(\.[A-Za-z_]\w*)+$`)

// setting reads one entry of a source's session.
func (l *loader) setting(s *Source, n *doc.Node) {
	var text string
	l.Text(&text)(n)
	if n.Key != source.RoleSetting && !customSetting.MatchString(n.Key) {
		l.Fail(n, "Use role, or a name with a dot, such as app.user_id.", "a session cannot set %q", nearest.Clip(n.Key))
	} else if text == "" && n.Scalar() {
		l.Fail(n, `Give it one, such as "${caller.user}".`, "the setting %s has no value", n.Key)
	} else if _, err := l.Exprs.Over(nil).Template(text); err != nil {
		l.Fail(n, "", "%v", err)
	}
	if s.Session == nil {
		s.Session = map[string]string{}
	}
	s.Session[n.Key] = text
}

// checkCrossSource refuses what would need one transaction over two sources.
func (l *loader) checkCrossSource() {
	for _, e := range l.Ontology.Entities {
		for _, p := range e.Properties {
			switch {
			case p.Entity != e:
			case p.Rollup != nil && l.Home(p.Rollup.Relation.To) != l.Home(e):
				l.Problems.Add(p.Pos, "Put both in one source, or let the agent ask for the aggregate.",
					"the rollup %s reaches from the source %s into %s", p.Name, l.Home(e), l.Home(p.Rollup.Relation.To))
			case p.Relation != nil && p.Relation.OnDelete != ontology.Restrict && l.Home(p.Relation.To) != l.Home(e):
				l.Problems.Add(p.Pos, "Put both in one source, or use restrict.",
					"onDelete: %s of %s reaches from the source %s into %s", p.Relation.OnDelete, p.Name, l.Home(p.Relation.To), l.Home(e))
			}
		}
		s := l.Home(e)
		if e.Parent == nil && strings.HasPrefix(s.Scheme(), "http") && len(s.Mappings[e.Name].HTTP) == 0 {
			l.Problems.Add(s.Pos, "Give it `http:` in the mapping file.", "%s is in the HTTP source %s, but no request is mapped for it", e.Name, s)
		}
	}
}
