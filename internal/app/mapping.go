package app

import (
	"slices"

	"github.com/ontogate/ontogate/internal/base/doc"
	"github.com/ontogate/ontogate/internal/base/nearest"
)

// CheckMapping reports each entry of auth.oidc.mapping whose domain or role does not exist. A mistyped
// domain would leave the one that was meant to the JWTs' own claims. Its error is of type [doc.Problems].
func (f *Folder) CheckMapping() error {
	names, err := f.Names()
	if err != nil {
		return err
	}
	var problems doc.Problems
	for _, g := range f.Config.OIDC.Mapping {
		name, err := f.Name(g.Domain)
		if err != nil {
			problems.Add(g.At, nearest.Hint(g.Domain, names), "auth.oidc.mapping names the domain %q, which does not exist", nearest.Clip(g.Domain))
			continue
		}
		d, err := f.Load(name)
		if err != nil || g.Role == "" || d.Role(g.Role) != nil { // a domain with mistakes reports those itself
			continue
		}
		var roles []string
		for _, r := range d.Roles {
			roles = append(roles, r.Name)
		}
		slices.Sort(roles)
		problems.Add(g.At, nearest.Hint(g.Role, roles), "auth.oidc.mapping names the role %q, which the domain %s lacks", nearest.Clip(g.Role), name)
	}
	return problems.Err()
}
