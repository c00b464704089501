package adopt

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/ontogate/ontogate/internal/adapter/layout"
	"github.com/ontogate/ontogate/ontology"
)

// The names that applications give to the columns of their conventions, in snake_case.
var (
	deletedAtName = regexp.MustCompile(`^(deleted|discarded|removed)_(at|on)$`)
	deletedName   = regexp.MustCompile(`^(is_)?deleted$`)
	createdAtName = regexp.MustCompile(`^(created|inserted)(_at|_on)?$|^date_(created|added)$|^create_time$`)
	updatedAtName = regexp.MustCompile(`^(last_)?(updated|modified)(_at|_on)?$|^date_(updated|modified)$|^update_time$`)
	codedName     = regexp.MustCompile(`(^|_)(status|state|kind|role)$`)
)

func (m *member) is(typ ontology.Type, name *regexp.Regexp) bool {
	return m.Type == typ && !m.Computed && name.MatchString(layout.Snake(m.Name))
}

// followConventions finds an entity's soft delete, and the value sets that it stores as integers.
func (a *adopter) followConventions(e *entity) {
	for _, m := range e.members {
		column := displayName(e.table) + "." + m.Name
		marks := (m.is(ontology.DateTime, deletedAtName) && m.Nullable) || m.is(ontology.Boolean, deletedName)
		switch {
		case slices.Contains(e.key, m) || m.target != nil:
		case marks && e.softDelete == nil:
			e.softDelete = m
			if a.isNew(e, m) {
				a.note("Rows in which %s is set do not exist, and a delete sets it. If it means something else, remove softDelete.", column)
			}
		case m.Type == ontology.Integer && codesIn(m.Comment) != nil:
			m.codes = codesIn(m.Comment)
			for _, c := range m.codes {
				m.Values = append(m.Values, c.member)
			}
		case m.is(ontology.Integer, codedName) && a.isNew(e, m):
			a.note("If %s holds the codes of a value set, give it that type and map its codes.", column)
		}
	}
}

// stamps returns the options by which ontogate fills in a time of creation or of the last change, as the application would.
func (e *entity) stamps(m *member) (o options) {
	if !e.readOnly && !slices.Contains(e.key, m) {
		o.add(m.is(ontology.DateTime, createdAtName) && !m.Default, `default: "${now}", readOnly: true`)
		o.add(m.is(ontology.DateTime, updatedAtName), "touch: true")
	}
	return o
}

// A code is the integer as which a member of a value set is stored.
type code struct {
	member string
	number int
}

var (
	numberFirst = regexp.MustCompile(`(?P<number>\d{1,9})\s*[=:：-]\s*(?P<member>\pL[\pL_]*(?: \pL+)*)`)
	memberFirst = regexp.MustCompile(`(?P<member>\pL[\pL_]*)\s*[=:]\s*(?P<number>\d{1,9})\b`)
)

// codesIn returns the codes that a comment lists, as in "0 = draft, 1 = paid" or "draft: 0, paid: 1", or nil.
func codesIn(comment string) []code {
	for _, pattern := range []*regexp.Regexp{numberFirst, memberFirst} {
		var codes []code
		for _, match := range pattern.FindAllStringSubmatch(comment, -1) {
			c := code{member: match[pattern.SubexpIndex("member")]}
			c.number, _ = strconv.Atoi(match[pattern.SubexpIndex("number")]) // at most nine digits
			if slices.ContainsFunc(codes, func(other code) bool { return other.number == c.number || strings.EqualFold(other.member, c.member) }) {
				return nil
			}
			codes = append(codes, c)
		}
		if len(codes) > 1 {
			return codes
		}
	}
	return nil
}

func codesMapping(codes []code) (o options) {
	for _, c := range codes {
		o.add(true, "%s: %d", yamlScalar(c.member), c.number)
	}
	return o
}
