package sql

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/ontogate/ontogate/sif"
	"github.com/ontogate/ontogate/source"
)

// codes are the integers as which a column stores the members of a value set.
type codes map[string]int64

// toStored returns a value as the column holds it: a member as its code, and a time on the column's clock.
func (a *columnAccess) toStored(v sif.Value) sif.Value {
	if member, isText := v.(string); isText && a.codes != nil {
		if code, isMember := a.codes[member]; isMember {
			return code
		}
		code, _ := strconv.ParseInt(member, 10, 64) // any other has come from fromStored, as part of a key
		return code
	}
	return onClock(v, a.zone)
}

// fromStored is the inverse of toStored. A code that the mapping lacks stays its digits, as a value that the set lacks is still read.
func (a *columnAccess) fromStored(v sif.Value) sif.Value {
	if a.codes == nil {
		return fromClock(v, a.zone)
	}
	for member, code := range a.codes {
		if v == strconv.FormatInt(code, 10) {
			return member
		}
	}
	return v
}

// matching returns the members that hold or start with a needle, in any letter case.
func (c codes) matching(needle string, atStart bool) (members []sif.Value) {
	for _, member := range slices.Sorted(maps.Keys(c)) {
		if i := strings.Index(source.Fold(member), source.Fold(needle)); i == 0 || (i > 0 && !atStart) {
			members = append(members, member)
		}
	}
	return members
}
