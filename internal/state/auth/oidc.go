package auth

import (
	"cmp"
	"context"
	"log/slog"
	"maps"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/ontogate/ontogate/internal/base/fault"
	"github.com/ontogate/ontogate/internal/config"
	"github.com/ontogate/ontogate/sif"
)

// An OIDC accepts the JWTs of one issuer.
type OIDC struct {
	Config config.OIDC
	// Origin returns the server's address. It must not come from a request, whose sender could name another server's.
	Origin func() string
	Log    *slog.Logger

	discovery atomic.Pointer[discovery]
	keys      atomic.Pointer[keyCache]
}

func (o *OIDC) verify(ctx context.Context, jwt string, now func() time.Time) (Credential, error) {
	token, err := o.checkSignature(ctx, jwt, now)
	if err != nil {
		return Credential{}, err
	}
	c := Credential{Domain: AnyDomain, Expires: token.Expiry, Audiences: o.domainsIn(token.Audience)}
	if len(c.Audiences) == 0 && !slices.ContainsFunc(token.Audience, o.isWorkspace) {
		return Credential{}, fault.New(fault.Unauthenticated, "Check the settings url and auth.oidc.audience.",
			"the JWT's audience %q is neither auth.oidc.audience, the server's address nor a domain's MCP address", token.Audience)
	}
	var claims claimSet
	if err := token.Claims(&claims); err != nil {
		return Credential{}, err
	}
	return o.identify(claims, c)
}

// isWorkspace reports whether an audience stands for the server as a whole.
func (o *OIDC) isWorkspace(audience string) bool {
	return audience != "" && (audience == o.Config.Audience || canonical(audience) == canonical(o.Origin()))
}

// identify adds to a credential the user, roles, groups and single values that some claims of the issuer's give.
func (o *OIDC) identify(claims claimSet, c Credential) (Credential, error) {
	if !claims.read(o.Config.UserClaim, &c.User) || c.User == "" {
		return Credential{}, fault.New(fault.Unauthenticated, "Check auth.oidc.userClaim.", "the JWT has no text in its claim %s", o.Config.UserClaim)
	}
	if err := o.checkEmail(claims, o.Config.UserClaim, c.User); err != nil {
		return Credential{}, err
	}
	c.Roles = claims.texts(o.Config.RoleClaim)
	claims.read(o.Config.ReviewerClaim, &c.Reviewer)
	claims.read(o.Config.AdminClaim, &c.Admin)
	c.Groups = o.groupsIn(claims)
	stated := claims.scalars(maxClaimDepth)
	maps.DeleteFunc(stated, func(name, value string) bool { return o.checkEmail(claims, name, value) != nil })
	c.Stated = sif.NewClaims(stated)
	return c, nil
}

// domainsIn returns the domains whose MCP addresses are among the audiences (RFC 8707).
func (o *OIDC) domainsIn(audiences []string) (domains []string) {
	for _, audience := range audiences {
		domain, ok := strings.CutPrefix(canonical(audience), canonical(o.Origin())+"/mcp/")
		if ok {
			domains = append(domains, domain)
		}
	}
	return domains
}

// canonical gives one spelling to the addresses that mean the same.
func canonical(address string) string {
	u, err := url.Parse(strings.TrimSuffix(address, "/"))
	if err != nil {
		return address
	}
	u.Host = strings.TrimSuffix(strings.ToLower(u.Host), map[string]string{"http": ":80", "https": ":443"}[u.Scheme])
	if u.Hostname() == "localhost" {
		u.Host = strings.Replace(u.Host, "localhost", "127.0.0.1", 1)
	}
	return u.String()
}

// checkEmail refuses a claim's value if it is an e-mail address that anyone could have entered as theirs.
// The issuer assigns sub itself, whatever that looks like.
func (o *OIDC) checkEmail(claims claimSet, claim, value string) error {
	if claim == "sub" || (claim != "email" && !strings.Contains(value, "@")) {
		return nil
	}
	verified, stated := claims.flag(claim + "_verified")
	if !stated {
		verified, stated = claims.flag("email_verified")
		// That claim vouches only for the address in email.
		if verified && !strings.EqualFold(strings.Join(claims.texts("email"), " "), value) {
			stated = false
		}
	}
	switch {
	case stated && !verified:
		return fault.New(fault.Unauthenticated, "Verify it with the identity provider, and sign in again.", "the e-mail address in the JWT's claim %s is not verified", claim)
	case !stated && !o.Config.TrustEmail:
		return fault.New(fault.Unauthenticated, "Have the issuer send email_verified or, if users cannot choose their address there, set auth.oidc.trustEmail.",
			"the JWT does not say that the e-mail address in its claim %s is verified", claim)
	}
	return nil
}

func (o *OIDC) groupOf(g config.Grant) config.Group {
	return config.Group{Claim: cmp.Or(g.Group.Claim, o.Config.GroupsClaim), Name: g.Group.Name}
}

// groupsIn returns the groups of the mapping that the claims hold.
func (o *OIDC) groupsIn(claims claimSet) (groups []config.Group) {
	values := map[string][]string{}
	for _, grant := range o.Config.Mapping {
		g := o.groupOf(grant)
		if _, ok := values[g.Claim]; !ok {
			values[g.Claim] = claims.texts(g.Claim)
		}
		// A directory's groups may be named by addresses, which no user chooses.
		if slices.Contains(values[g.Claim], g.Name) && (g.Claim == o.Config.GroupsClaim || o.checkEmail(claims, g.Claim, g.Name) == nil) {
			groups = append(groups, g)
		}
	}
	return groups
}
