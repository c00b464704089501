package api

import (
	"fmt"
	"net/http"
	"regexp"
	"strings"

	"github.com/ontogate/ontogate/internal/app"
	"github.com/ontogate/ontogate/internal/base/fault"
	"github.com/ontogate/ontogate/internal/base/limit"
	"github.com/ontogate/ontogate/internal/domain/access"
	"github.com/ontogate/ontogate/internal/state/auth"
	"github.com/ontogate/ontogate/sif"
)

// An Authenticator finds out who sends a request, and answers those that it refuses.
type Authenticator struct {
	Workspace *app.Workspace
	// NoAuth makes every caller a local one, whose user, role and claims are in X-User-Id, X-Role and X-Claim.
	NoAuth bool
}

// Identify returns the credential of a request: what its bearer token says.
func (a Authenticator) Identify(r *http.Request) (auth.Credential, error) {
	if a.NoAuth {
		claims, err := access.ParseClaims(r.Header.Values("X-Claim"))
		if err != nil {
			return auth.Credential{}, err
		}
		return auth.Local(sif.Caller{User: r.Header.Get("X-User-Id"), Role: r.Header.Get("X-Role"), Claims: claims}), nil
	}
	scheme, bearer, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	bearer = strings.TrimSpace(bearer)
	if !strings.EqualFold(scheme, "Bearer") || bearer == "" {
		return auth.Credential{}, fault.New(fault.Unauthenticated, "Send `Authorization: Bearer TOKEN`. An administrator makes one with `ontogate token create`.", "the request has no token")
	}
	return a.Workspace.Auth.Authenticate(r.Context(), bearer)
}

// Enter returns a domain, and the principal that the request's sender is there.
// Unless there is an error, the caller must release the domain.
func (a Authenticator) Enter(r *http.Request, domain, surface string) (*app.Domain, access.Principal, error) {
	c, err := a.Identify(r)
	if err != nil {
		return nil, access.Principal{}, err
	}
	return a.Workspace.Enter(c, domain, surface)
}

// Admit is [app.Domain.Admit] for an HTTP request, whose body it makes count for the caller's rate.
func Admit(r *http.Request, d *app.Domain, who access.Principal) (*http.Request, error) {
	ctx, err := d.Admit(r.Context(), who)
	r = r.WithContext(ctx)
	r.Body = limit.Metered(ctx, r.Body)
	return r, err
}

// MetadataPath is where OAuth clients learn who issues the tokens for the path that follows (RFC 9728).
const MetadataPath = "/.well-known/oauth-protected-resource"

// Origin returns the server's address as the request's sender knows it.
func (a Authenticator) Origin(r *http.Request) string {
	switch {
	case a.Workspace.Config.URL != "":
		return strings.TrimSuffix(a.Workspace.Config.URL, "/")
	case r.TLS != nil:
		return "https://" + r.Host
	}
	return "http://" + r.Host
}

// challenge returns the WWW-Authenticate header of a 401.
func (a Authenticator) challenge(r *http.Request) string {
	if a.Workspace.Config.OIDC.Issuer == "" {
		return `Bearer realm="ontogate"`
	}
	challenge := fmt.Sprintf(`Bearer realm="ontogate", resource_metadata=%q`, a.Origin(r)+MetadataPath+resourceOf(r.URL.EscapedPath()))
	if scopes := a.Workspace.Config.OIDC.Scopes; len(scopes) > 0 {
		challenge += fmt.Sprintf(", scope=%q", strings.Join(scopes, " "))
	}
	return challenge
}

var mcpPath = regexp.MustCompile(`^/mcp/[^/]+/?$`)

// resourceOf returns the path of the resource that a JWT must be for: a domain's MCP address, or else the server as a whole.
func resourceOf(path string) string { return mcpPath.FindString(path) }

// Metadata serves the documents under [MetadataPath].
func (a Authenticator) Metadata(w http.ResponseWriter, r *http.Request) {
	oidc := a.Workspace.Auth.OIDC
	if oidc == nil {
		a.Fail(w, r, fault.New(fault.NotFound, "Use a token from `ontogate token create`.", "this server has no OAuth issuer"))
		return
	}
	resource := strings.TrimPrefix(r.URL.EscapedPath(), MetadataPath)
	if resource != resourceOf(resource) && resource != "/" {
		a.Fail(w, r, fault.New(fault.NotFound, "Ask for "+MetadataPath+".", "only the server and its MCP addresses are resources"))
		return
	}
	w.Header().Set("Access-Control-Allow-Origin", "*")
	Send(w, http.StatusOK, struct {
		Resource string   `json:"resource"`
		Servers  []string `json:"authorization_servers"`
		Methods  []string `json:"bearer_methods_supported"`
		Scopes   []string `json:"scopes_supported,omitempty"`
	}{a.Origin(r) + resource, []string{oidc.Issuer(r.Context())}, []string{"header"}, oidc.Config.Scopes})
}

// A domainList is the body of GET /api/domains.
type domainList struct {
	Domains []app.Listing `json:"domains"`
}

func (a Authenticator) listDomains(w http.ResponseWriter, r *http.Request) {
	c, err := a.Identify(r)
	var domains []app.Listing
	if err == nil {
		domains, err = a.Workspace.List(c)
	}
	if err != nil {
		a.Fail(w, r, err)
		return
	}
	Send(w, http.StatusOK, domainList{domains})
}
