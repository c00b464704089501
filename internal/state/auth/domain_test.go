package auth

import (
	"errors"
	"strings"
	"testing"

	"github.com/ontogate/ontogate/internal/base/fault"
	"github.com/ontogate/ontogate/internal/config"
)

// wantIn checks the roles and rights that a JWT gives in shop, which is one of the domains. Nothing stands for a refusal.
func (i *issuer) wantIn(domains, members, want string) {
	i.Helper()
	c, err := i.In(i.accept(i.jwt(members)), "shop", func() ([]string, error) { return strings.Fields(domains), nil })
	got := c.Role + strings.Join(c.Roles, " ")
	if c.Reviewer {
		got += " reviewer"
	}
	if c.Admin {
		got += " admin"
	}
	if got != want || errors.Is(err, fault.Forbidden) != (want == "") {
		i.Errorf("%s gives %q, %v; want %q", members, got, err, want)
	}
}

func TestJWTMustSayItsDomain(t *testing.T) {
	i := newIssuer(t)
	i.OIDC.Config.AdminClaim = "admin"
	const admin = `"role": "staff", "admin": true`
	i.wantIn("shop", admin, "staff admin")
	i.wantIn("shop bank", admin, "")
	i.wantIn("shop", admin+`, "aud": "https://gate.example/"`, "staff admin")
	i.wantIn("shop bank", admin+`, "aud": "https://gate.example"`, "")
	i.wantIn("shop bank", admin+`, "aud": "https://gate.example/mcp/shop"`, "staff admin")
	i.wantIn("shop bank", admin+`, "aud": ["other", "https://GATE.example:443/mcp/shop/"]`, "staff admin")
	i.wantIn("shop bank", admin+`, "aud": "https://gate.example/mcp/shopping"`, "")
	i.wantIn("shop", admin+`, "aud": ["gate", "https://gate.example/mcp/bank"]`, "")
}

func TestMappingAloneDecidesInItsOwnOrder(t *testing.T) {
	i := newIssuer(t)
	i.OIDC.Config.AdminClaim = "admin"
	i.OIDC.Config.Mapping = []config.Grant{
		{Domain: "bank", Group: config.Group{Name: "bankers"}, Role: "staff", Admin: true},
		{Domain: "shop", Group: config.Group{Name: "clerks"}, Role: "staff"},
		{Domain: "shop", Group: config.Group{Name: "all"}, Role: "guest"},
		{Domain: "shop", Group: config.Group{Name: "leads"}, Reviewer: true},
		{Domain: "shop", Group: config.Group{Claim: "email", Name: "ann@mail.example"}, Admin: true},
	}
	for members, want := range map[string]string{
		`"groups": ["all", "clerks"]`:                                          "staff",
		`"groups": ["clerks", "all"]`:                                          "staff",
		`"groups": ["leads", "all", "bankers"]`:                                "guest reviewer",
		`"groups": ["leads", "bankers"]`:                                       "",
		`"groups": "all", "role": "staff", "admin": true`:                      "guest",
		`"groups": "all", "aud": "https://gate.example/mcp/bank"`:              "",
		`"role": "staff", "aud": "https://gate.example/mcp/shop"`:              "",
		`"groups": "all", "email": "ann@mail.example"`:                         "guest",
		`"groups": "all", "email": "ann@mail.example", "email_verified": true`: "guest admin",
	} {
		i.wantIn("shop bank", members, want)
	}
}

func TestTokensAsProvidersShapeThem(t *testing.T) {
	const (
		entra = `"ver": "2.0", "oid": "7b1e", "tid": "90ac", "scp": "use", "preferred_username": "ann@mail.example", "roles": ["Shop.Staff"], "groups": ["5f0c-11"]`
		okta  = `"ver": 1, "sub": "ann@mail.example", "uid": "00u1", "cid": "0oa1", "scp": ["openid"], "groups": ["Everyone", "Shop Staff"]`
		auth0 = `"sub": "auth0|65f", "aud": ["gate", "https://tenant.example/userinfo"], "permissions": ["use:shop"],
			"https://shop.example/roles": ["Staff"], "https://shop.example/app": {"teams": ["sales"]}`
		keycloak = `"typ": "Bearer", "aud": ["gate", "account"], "preferred_username": "ann", "email_verified": false, "groups": ["/shop/staff"],
			"realm_access": {"roles": ["offline_access", "staff"]}, "resource_access": {"gate.example": {"roles": ["clerk"]}}`
		google = `"sub": "1076", "azp": "gate", "hd": "mail.example", "email": "ann@mail.example", "email_verified": true`
	)
	i := newIssuer(t)
	for _, c := range []struct{ members, userClaim, user, claim, group string }{
		{entra, "oid", "7b1e", "roles", "Shop.Staff"},
		{entra, "oid", "7b1e", "", "5f0c-11"},
		{okta, "sub", "ann@mail.example", "", "Shop Staff"},
		{auth0, "sub", "auth0|65f", "permissions", "use:shop"},
		{auth0, "sub", "auth0|65f", "https://shop.example/roles", "Staff"},
		{auth0, "sub", "auth0|65f", "https://shop.example/app.teams", "sales"},
		{keycloak, "preferred_username", "ann", "", "/shop/staff"},
		{keycloak, "preferred_username", "ann", "realm_access.roles", "staff"},
		{keycloak, "preferred_username", "ann", "resource_access.gate.example.roles", "clerk"},
		{google, "email", "ann@mail.example", "hd", "mail.example"},
	} {
		i.OIDC.Config.UserClaim = c.userClaim
		i.OIDC.Config.Mapping = []config.Grant{{Domain: "shop", Group: config.Group{Claim: c.claim, Name: c.group}, Role: "staff", Reviewer: true}}
		if got := i.accept(i.jwt(c.members)).User; got != c.user {
			t.Errorf("%s is the user %q", c.members, got)
		}
		i.wantIn("shop bank", c.members, "staff reviewer")
		i.OIDC.Config.Mapping[0].Group.Name = "another"
		i.wantIn("shop bank", c.members, "")
	}
}
