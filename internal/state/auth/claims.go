package auth

import (
	"encoding/json"
	"maps"
	"slices"
)

// A claimSet is the payload of a JWT, or an object in it.
type claimSet map[string]json.RawMessage

// read reads the claim of that name, or at that dotted path, and reports whether it is there with the right type.
// The names along a path may have dots of their own, as URLs and Keycloak's client ids do.
func (c claimSet) read(name string, into any) bool {
	if value, ok := c[name]; ok && name != "" {
		return json.Unmarshal(value, into) == nil
	}
	for i, char := range name {
		var nested claimSet
		if char == '.' && json.Unmarshal(c[name[:i]], &nested) == nil && nested.read(name[i+1:], into) {
			return true
		}
	}
	return false
}

// texts returns a claim that is a text or a list of texts.
func (c claimSet) texts(name string) []string {
	var one string
	if c.read(name, &one) {
		return []string{one}
	}
	var list []string
	if c.read(name, &list) {
		return list
	}
	return nil
}

// flag reports whether a claim is true, which some issuers write as a text, and whether it is there at all.
func (c claimSet) flag(name string) (value, stated bool) {
	var text json.RawMessage
	stated = c.read(name, &text)
	return string(text) == `true` || string(text) == `"true"`, stated
}

// maxClaimDepth is how many objects deep a claim may lie.
const maxClaimDepth = 4

// scalars returns the texts, numbers and booleans as text, each by its dotted path. As in read, a name with dots of its own wins over a path.
func (c claimSet) scalars(depth int) map[string]string {
	values := map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(c)) { // a name comes after those that it starts with
		var text string
		var nested claimSet
		switch value := c[name]; {
		case json.Unmarshal(value, &text) == nil: // or null
			values[name] = text
		case json.Unmarshal(value, &nested) == nil && depth > 0:
			for path, text := range nested.scalars(depth - 1) {
				values[name+"."+path] = text
			}
		case value[0] != '[' && value[0] != '{':
			values[name] = string(value)
		}
	}
	return values
}
