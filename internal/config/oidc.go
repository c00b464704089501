package config

import (
	"regexp"
	"slices"
	"strings"

	"github.com/ontogate/ontogate/internal/base/doc"
)

// OIDC says which JWTs are accepted, and what their claims mean. It is off without an Issuer.
type OIDC struct {
	Issuer string
	// Audience, unless it is empty, is accepted besides the MCP address of each domain.
	Audience string
	// ClientID, unless it is empty, lets browsers sign in at the issuer. A public client has no ClientSecret.
	ClientID, ClientSecret string
	// Scopes are those that OAuth clients are told to ask for.
	Scopes               []string
	UserClaim, RoleClaim string
	// These name claims that must be true. If one is empty, no claim gives that right.
	ReviewerClaim, AdminClaim string
	// TrustEmail accepts an e-mail address of which the JWT does not say whether it is verified.
	TrustEmail bool
	// GroupsClaim is the claim of each group that names none.
	GroupsClaim string
	Mapping     []Grant
}

// A Group is a value in a claim, such as a directory group or an app role.
type Group struct{ Claim, Name string }

// A Grant is what the members of a group are in one domain.
type Grant struct {
	Group           Group
	Domain, Role    string
	Reviewer, Admin bool
	At              doc.Position
}

// scopes reads a list of scopes, each of which may be several with spaces between them, as OAuth writes them.
func (o *OIDC) scopes(r doc.Reader) func(*doc.Node) {
	return func(n *doc.Node) {
		var texts []string
		r.Texts(&texts)(n)
		o.Scopes = strings.Fields(strings.Join(texts, " "))
	}
}

// mapping reads a list of grants. From the environment, that comes as YAML in a text.
func (o *OIDC) mapping(r doc.Reader) func(*doc.Node) {
	return func(n *doc.Node) {
		o.Mapping = nil
		if n.Kind == doc.String {
			n = r.Parse([]byte(n.Text))
		}
		if n != nil {
			r.List(func(item *doc.Node) { o.Mapping = append(o.Mapping, readGrant(r, item)) })(n)
		}
	}
}

func readGrant(r doc.Reader, n *doc.Node) (g Grant) {
	g.At = r.At(n)
	r.Object(n, doc.Fields{
		"domain": r.Text(&g.Domain), "group": r.Text(&g.Group.Name), "claim": r.Text(&g.Group.Claim),
		"role": r.Text(&g.Role), "reviewer": r.Bool(&g.Reviewer), "admin": r.Bool(&g.Admin),
	})
	if g.Domain == "" || g.Group.Name == "" || (g.Role == "" && !g.Reviewer && !g.Admin) {
		r.Fail(n, "Write one such as {domain: vet, group: nurses, role: staff}.", "an entry of auth.oidc.mapping needs a domain, a group, and a role or a right")
	}
	return g
}

// notInScope matches what RFC 6749, section 3.3, keeps out of a scope.
var notInScope = regexp.MustCompile(`[^!-~]|["\\]`)

func (c *Config) checkOIDC(k checker) {
	k.needs("auth.oidc.", "auth.oidc.issuer")
	k.needs("auth.oidc.clientSecret", "auth.oidc.clientId")
	if c.URL == "" && c.OIDC.ClientID == "" {
		k.needs("auth.oidc.", "auth.oidc.audience")
	}
	k.valid("auth.oidc.issuer", isHTTP(c.OIDC.Issuer), "Write the issuer's URL, as its JWTs have it.")
	k.valid("auth.oidc.audience", c.OIDC.Audience != "", "Write what the JWTs for this server have in aud.")
	k.valid("auth.oidc.scopes", !slices.ContainsFunc(c.OIDC.Scopes, notInScope.MatchString), "Write scopes in ASCII, without quotes or backslashes.")
}
