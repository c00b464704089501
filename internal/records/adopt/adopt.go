// Package adopt writes a domain for an existing database, from its schema and a sample of its rows.
package adopt

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ontogate/ontogate/internal/adapter/layout"
	"github.com/ontogate/ontogate/internal/adapter/sql"
	"github.com/ontogate/ontogate/internal/base/nearest"
)

// An Adoption is a domain for an existing database.
type Adoption struct {
	Files    []File     `json:"-"`
	Entities []string   `json:"entities"`
	LeftOut  []Omission `json:"leftOut"`
	// Notes say what was decided from the data or the database's settings, for the user to check.
	Notes []string `json:"notes,omitempty"`
	// Personal lists the adopted columns that look like personal data.
	Personal []string `json:"personal,omitempty"`
	// Changes say what an update has done to the files.
	Changes []string `json:"changes,omitempty"`
	// Variable is the environment variable that must hold the URL, if that has a password.
	Variable string `json:"variable,omitempty"`
}

// A File belongs in the domain's folder.
type File struct {
	Path string
	Data []byte
}

// An Omission is something in the database that the domain does not have, and why.
type Omission struct {
	What string `json:"what"`
	Why  string `json:"why"`
}

// Database reads the schema of a SQLite, PostgreSQL, MySQL or MongoDB database, changing
// nothing, and returns the files of a domain for it. Include and exclude hold
// patterns such as `order_*` or `sales.*`; exclude also takes `TABLE.COLUMN`.
func Database(ctx context.Context, name, address string, include, exclude []string) (*Adoption, error) {
	if file, ok := strings.CutPrefix(address, "sqlite:"); ok && file != "" {
		absolute, err := filepath.Abs(strings.TrimPrefix(file, "//"))
		if err != nil {
			return nil, err
		}
		address = "sqlite:" + absolute
	}
	a := newAdopter(include, exclude)
	if err := a.read(ctx, name, address); err != nil {
		return nil, err
	}
	a.noteSpellings()
	a.noteInferred()
	a.notePolicies()
	if hasPassword(address) {
		a.Variable = strings.ToUpper(layout.Snake(name)) + "_URL"
		if a.Variable[0] <= '9' {
			a.Variable = "DB_" + a.Variable
		}
		address = "${env." + a.Variable + "}"
	}
	fresh, err := a.generate(name, address)
	if err != nil {
		return nil, err
	}
	a.Files = append(a.Files, a.record(fresh))
	return a.Adoption, nil
}

// read builds the model of the database at an address.
func (a *adopter) read(ctx context.Context, name, address string) (err error) {
	if a.store, err = open(name, address); err != nil {
		return err
	}
	defer a.store.Close()
	catalog, err := a.store.Catalog(ctx)
	if err != nil {
		return err
	}
	a.tables = catalog.Tables
	a.earlier.bind(catalog)
	if err := a.selectTables(); err != nil {
		return err
	}
	if err := a.findHidden(ctx, a.tables); err != nil {
		return err
	}
	a.buildModel(ctx)
	if a.err != nil {
		return a.err
	}
	if len(a.entities) == 0 {
		return errors.New("the database has no table that can be adopted: check the URL, the user's rights, and any patterns to include or exclude")
	}
	if a.earlier == nil || a.earlier.Source.StoreLocation == nil {
		a.chooseTimezone(catalog.Zone)
	}
	a.listValues()
	a.notePersonal()
	return nil
}

// generate writes the model's files, and returns their trees too.
func (a *adopter) generate(name, address string) (*documents, error) {
	for _, e := range a.entities {
		a.Entities = append(a.Entities, e.name)
	}
	a.Files = []File{
		{"domain.yaml", a.descriptor(name, address)},
		{name + ".ontology.yaml", a.ontology()},
		{"mapping.yaml", a.mapping()},
	}
	return parseDocuments(a.Files[0], a.Files[1], a.Files[2])
}

func hasPassword(address string) bool {
	if strings.HasPrefix(address, "sqlite:") {
		return false
	}
	u, err := url.Parse(address)
	if err != nil {
		return true
	}
	_, given := u.User.Password()
	query, err := url.QueryUnescape(u.RawQuery)
	return given || err != nil || strings.Contains(strings.ToLower(query), "password")
}

// An adopter builds the model of one existing database, and then writes the files for it.
type adopter struct {
	*Adoption
	include, exclude []string
	earlier          *earlier // nil unless this is an update
	store            store
	tables           []*sql.Table // all that the database has
	// hidden says why no agent may see a column. suspected holds those that look secret, even if they are not hidden.
	hidden    map[*sql.Column]string
	suspected map[*sql.Column]bool
	samples   map[*sql.Column]*sample
	// targets are the columns that an inferred relation may refer to.
	targets []candidate
	// unconfirmed names the columns whose rows did not confirm a relation.
	unconfirmed []string
	// tooSlow and err are what [adopter.probe] has run into.
	tooSlow map[*sql.Table]bool
	err     error

	entities  []*entity
	valueSets []*valueSet
	timezone  string
}

func newAdopter(include, exclude []string) *adopter {
	return &adopter{
		Adoption: &Adoption{LeftOut: []Omission{}}, include: include, exclude: exclude,
		hidden: map[*sql.Column]string{}, suspected: map[*sql.Column]bool{}, samples: map[*sql.Column]*sample{}, tooSlow: map[*sql.Table]bool{},
	}
}

func (a *adopter) note(format string, args ...any) {
	a.Notes = append(a.Notes, fmt.Sprintf(format, args...))
}

// noteSpellings says what the data has decided about each column.
func (a *adopter) noteSpellings() {
	columns := map[string][]string{} // by decision
	for _, e := range a.entities {
		for _, m := range e.members {
			decide := func(holds bool, decision string) {
				if holds {
					columns[decision] = append(columns[decision], displayName(e.table)+"."+m.Name)
				}
			}
			decide(m.spelling() != "", "Read and written as "+m.spelling())
			decide(m.Blank, "An empty text reads as null")
			decide(m.Contradicted && a.hasDocuments(), "Read as json, since the values are of several types")
			decide(m.Contradicted && !a.hasDocuments(), fmt.Sprintf("Declared as %s, but read as %s because of the values", m.Native, m.Type))
		}
	}
	for _, decision := range slices.Sorted(maps.Keys(columns)) {
		a.note("%s: %s", decision, nearest.List(columns[decision]))
	}
}

// notePolicies names the tables with row-level security, which otherwise look empty or are wide open.
func (a *adopter) notePolicies() {
	var applied, bypassed []string
	for _, e := range a.entities {
		if e.table.PoliciesApply {
			applied = append(applied, displayName(e.table))
		} else if e.table.Policies {
			bypassed = append(bypassed, displayName(e.table))
		}
	}
	if applied != nil {
		a.note("Row-level security may hide rows from this user, unless the source's session tells the policies who calls: %s", nearest.List(applied))
	}
	if bypassed != nil {
		a.note("This user bypasses row-level security, unless the source's session sets a role: %s", nearest.List(bypassed))
	}
}

// chooseTimezone takes the times that are stored without a zone to be in the database's own.
func (a *adopter) chooseTimezone(zone sql.Zone) {
	isZoneless := func(c *sql.Column) bool { return c.Zoneless }
	if !slices.ContainsFunc(a.entities, func(e *entity) bool { return slices.ContainsFunc(e.table.Columns, isZoneless) }) {
		return
	}
	a.timezone = zone.Timezone()
	if a.timezone == "" {
		a.note("The database's time zone, %s, has no known name. Give the source the timezone of its times without a zone.", zone.Name)
		return
	}
	a.note("Times without a zone are read as %s, the database's zone. If the application stores others, change the source's timezone.", a.timezone)
}

func (a *adopter) omit(what, why string, args ...any) {
	a.LeftOut = append(a.LeftOut, Omission{what, fmt.Sprintf(why, args...)})
}

// selectTables keeps the tables that are wanted. A pattern that matches nothing is a
// mistake: a misspelt exclusion would expose what it was meant to hide.
func (a *adopter) selectTables() error {
	var tableNames, allNames []string
	for _, t := range a.tables {
		tableNames = append(tableNames, qualifiedNames(t, "")...)
		for _, c := range t.Columns {
			allNames = append(allNames, a.columnNames(t, c)...)
		}
	}
	for i, pattern := range slices.Concat(a.include, a.exclude) {
		excludesColumn := i >= len(a.include) && matches([]string{pattern}, allNames)
		if !excludesColumn && !matches([]string{pattern}, tableNames) {
			return fmt.Errorf("nothing in the database matches %q. %s", pattern, nearest.Hint(pattern, tableNames))
		}
	}
	for _, t := range a.tables {
		names := qualifiedNames(t, "")
		switch {
		case strings.HasPrefix(t.Name, "_ontogate_"), !a.wants(t):
		case matches(a.exclude, names):
			a.omit(displayName(t), excluded)
		case t.Unreadable != "":
			a.omit(displayName(t), "%s", t.Unreadable)
		default:
			a.entities = append(a.entities, &entity{table: t})
		}
	}
	return nil
}

// wants reports whether a table is among those to include.
func (a *adopter) wants(t *sql.Table) bool {
	if a.earlier != nil {
		return a.earlier.wants(t)
	}
	return len(a.include) == 0 || matches(a.include, qualifiedNames(t, ""))
}

// qualifiedNames returns a table's name with and without its namespace, each followed by suffix.
func qualifiedNames(t *sql.Table, suffix string) []string {
	if t.Namespace == "" {
		return []string{t.Name + suffix}
	}
	return []string{t.Name + suffix, t.Namespace + "." + t.Name + suffix}
}

func displayName(t *sql.Table) string {
	if t.Visible {
		return t.Name
	}
	return t.Namespace + "." + t.Name
}

// matches reports whether a pattern matches one of the names, in any letter case. A * does not cross a dot.
func matches(patterns, names []string) bool {
	asPath := func(s string) string { return strings.NewReplacer(".", "/", "/", "\x00").Replace(strings.ToLower(s)) }
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		return slices.ContainsFunc(names, func(name string) bool {
			ok, _ := path.Match(asPath(pattern), asPath(name)) // a malformed pattern matches only itself
			return ok || strings.EqualFold(pattern, name)
		})
	})
}
