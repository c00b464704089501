package access

import (
	"strings"
	"unicode/utf8"

	"github.com/ontogate/ontogate/internal/base/fault"
	"github.com/ontogate/ontogate/internal/base/nearest"
	"github.com/ontogate/ontogate/sif"
)

// ParseClaims reads claims that a person has written as NAME=VALUE.
func ParseClaims(pairs []string) (sif.Claims, error) {
	values := map[string]string{}
	for _, pair := range pairs {
		name, value, _ := strings.Cut(pair, "=")
		name = strings.TrimSpace(name)
		value = strings.TrimSpace(value)
		switch {
		case name == "" || value == "" || !utf8.ValidString(pair):
			return sif.Claims{}, fault.New(fault.Malformed, "Write NAME=VALUE, such as org=7.", "%q is not a claim", nearest.Clip(pair))
		case values[name] != "":
			return sif.Claims{}, fault.New(fault.Malformed, "A claim has one value.", "the claim %s is given twice", nearest.Clip(name))
		}
		values[name] = value
	}
	return sif.NewClaims(values), nil
}

// checkClaims refuses a caller who lacks a claim that decides which rows the role has.
func (r *Role) checkClaims(claims sif.Claims) error {
	for _, name := range r.Claims {
		if claims.Get(name) == "" {
			return fault.New(fault.Forbidden, "It comes from the token or the JWT or, on the command line, from --claim "+name+"=VALUE.",
				"the role %s needs the claim %s, and the caller has none", r.Name, name)
		}
	}
	return nil
}
