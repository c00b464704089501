package sif

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
)

// Claims are named texts that a credential states about its caller, such as a tenant. Expressions read them as caller.claims.NAME.
// They are immutable, and equal claims are ==. The zero value has none.
type Claims struct {
	// object is the claims as JSON with sorted names, or empty.
	object string
}

// NewClaims returns the claims with these values. One whose value is empty is left out.
func NewClaims(values map[string]string) Claims {
	values = maps.Clone(values)
	maps.DeleteFunc(values, func(_, value string) bool { return value == "" })
	if len(values) == 0 {
		return Claims{}
	}
	object, _ := json.Marshal(values) // it holds only text
	return Claims{string(object)}
}

// Map returns a copy of the values, by name.
func (c Claims) Map() map[string]string {
	values := map[string]string{}
	_ = json.Unmarshal([]byte(c.object), &values) // only the zero value is not JSON
	return values
}

// Get returns the value of a claim, or "" if there is none of exactly that name.
func (c Claims) Get(name string) string { return c.Map()[name] }

// Only returns the claims that have one of some names.
func (c Claims) Only(names []string) Claims {
	values := c.Map()
	maps.DeleteFunc(values, func(name, _ string) bool { return !slices.Contains(names, name) })
	return NewClaims(values)
}

// IsZero reports whether there are no claims.
func (c Claims) IsZero() bool { return c.object == "" }

// Key returns a text that only equal claims have. It is empty for none, and otherwise their JSON.
func (c Claims) Key() string { return c.object }

// Pairs returns each claim as NAME=VALUE, in the order of the names.
func (c Claims) Pairs() (pairs []string) {
	values := c.Map()
	for _, name := range slices.Sorted(maps.Keys(values)) {
		pairs = append(pairs, name+"="+values[name])
	}
	return pairs
}

func (c Claims) String() string { return strings.Join(c.Pairs(), ", ") }

// MarshalJSON writes an object of texts.
func (c Claims) MarshalJSON() ([]byte, error) { return json.Marshal(c.Map()) }

// UnmarshalJSON reads an object of texts.
func (c *Claims) UnmarshalJSON(data []byte) error {
	var values map[string]string
	err := json.Unmarshal(data, &values)
	*c = NewClaims(values)
	return err
}
