package server_test

import (
	"context"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"

	"github.com/go-jose/go-jose/v4"

	"github.com/ontogate/ontogate/internal/app"
	"github.com/ontogate/ontogate/internal/state/auth"
	"github.com/ontogate/ontogate/internal/surface/server"
	"github.com/ontogate/ontogate/internal/testutil/testspace"
	"github.com/ontogate/ontogate/sif"
)

type site struct {
	t *testing.T
	*app.Workspace
	url    string
	client *http.Client
}

func newSite(t *testing.T, opts server.Options, with app.Options) site {
	w := testspace.Open(t, testspace.Dir(t, "legal", "vet"), with)
	s := httptest.NewServer(server.Handler(w, opts))
	t.Cleanup(s.Close)
	return site{t, w, s.URL, s.Client()}
}

// want sends "METHOD PATH BODY" with headers of the form "Name: value", and returns the answer if it has that status and holds that text.
func (s site) want(status int, holds, request string, headers ...string) string {
	s.t.Helper()
	parts := append(strings.SplitN(request, " ", 3), "")
	r, err := http.NewRequest(parts[0], s.url+strings.Replace(parts[1], "~", "/api/domains/legal", 1), strings.NewReader(parts[2]))
	testspace.Must(s.t, err)
	for _, header := range headers {
		if name, value, _ := strings.Cut(header, ": "); name == "Host" {
			r.Host = value
		} else {
			r.Header.Set(name, value)
		}
	}
	response, err := s.client.Do(r)
	testspace.Must(s.t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	testspace.Must(s.t, err)
	if all := response.Header.Get("WWW-Authenticate") + string(body); response.StatusCode != status || !strings.Contains(all, holds) {
		s.t.Errorf("%.200s %v\n got %d %.700s\nwant %d with %s", request, headers, response.StatusCode, all, status, holds)
	}
	return string(body)
}

// agentToken returns the header of a new token for a manager of the legal domain.
func (s site) agentToken() string {
	d := testspace.Domain(s.t, s.Workspace, "legal")
	secret, err := d.CreateToken(s.t.Context(), testspace.As(d, "", ""), &auth.Token{Caller: sif.Caller{Role: "manager", User: "bot"}}, 0)
	testspace.Must(s.t, err)
	return "Authorization: Bearer " + secret
}

const (
	countMatters = `POST ~/sif [{"op": "find", "entity": "Matter", "aggregate": {"fn": "count"}}]`
	meridian     = "legal@meridian-foods.example"
)

func TestProbesNeedNoTokenAndMCPDoes(t *testing.T) {
	t.Parallel()
	s := newSite(t, server.Options{}, app.Options{})
	s.want(200, `"ok"`, "GET /healthz")
	s.want(200, `"ok"`, "GET /readyz")
	agent := s.agentToken()
	const ping = ` {"jsonrpc": "2.0", "id": 1, "method": "ping"}`
	s.want(200, `"result":{}`, "POST /mcp/legal"+ping, agent, "Content-Type: application/json")
	s.want(401, "Bearer", "POST /mcp/legal"+ping, "X-Role: manager")
	s.want(401, "not known", "POST /mcp/legal"+ping, agent+"x")
	s.want(403, "another domain", "POST /mcp/vet"+ping, agent)
}

func TestBrowsersCannotBeUsed(t *testing.T) {
	t.Parallel()
	public := app.Options{Env: testspace.Env(map[string]string{"ONTOGATE_URL": "https://gate.example.org"})}
	s := newSite(t, server.Options{NoAuth: true}, public)
	for _, request := range []string{countMatters, "POST /mcp/legal {}"} {
		s.want(403, "another origin", request, "Origin: https://other.example.org")
		s.want(403, "another origin", request, "Sec-Fetch-Site: cross-site")
		s.want(403, "Host", request, "Host: other.example.org")
		s.want(403, "Host", request, "Host: gate.example.org")
	}
	s.want(200, `"value":9`, countMatters, "Origin: "+s.url)
	newSite(t, server.Options{}, public).want(200, "ok", "GET /healthz", "Host: gate.example.org")

	if _, err := server.Listen(":0", server.Options{NoAuth: true}); err == nil || !strings.Contains(err.Error(), "loopback") {
		t.Errorf("listening everywhere without authentication: %v", err)
	}
}

func TestJWTs(t *testing.T) {
	t.Parallel()
	var keys [2]*rsa.PrivateKey
	for i := range keys {
		keys[i], _ = rsa.GenerateKey(rand.Reader, 2048)
	}
	issuer := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/keys" {
			_ = json.NewEncoder(w).Encode(jose.JSONWebKeySet{Keys: []jose.JSONWebKey{{Key: keys[0].Public(), Algorithm: "RS256"}}})
			return
		}
		fmt.Fprintf(w, `{"issuer": "http://%s", "jwks_uri": "http://%[1]s/keys"}`, r.Host)
	}))
	t.Cleanup(issuer.Close)
	s := newSite(t, server.Options{}, app.Options{Env: testspace.Env(map[string]string{
		"ONTOGATE_AUTH_OIDC_ISSUER": issuer.URL, "ONTOGATE_AUTH_OIDC_AUDIENCE": "gate", "ONTOGATE_AUTH_OIDC_USER_CLAIM": "email",
		"ONTOGATE_AUTH_OIDC_ROLE_CLAIM": "access.roles", "ONTOGATE_AUTH_OIDC_ADMIN_CLAIM": "admin",
		"ONTOGATE_AUTH_OIDC_SCOPES": "openid api://gate/use", "ONTOGATE_AUTH_OIDC_MAPPING": "[{domain: vet, group: nurses, role: staff}]",
	})})
	s.Address = s.url
	resource := s.url + "/mcp/legal"
	good := fmt.Sprintf(`{"iss": %q, "aud": %q, "exp": 9999999999, "email_verified": true, "email": %q, "access": {"roles": ["other", "client"]}}`, issuer.URL, resource, meridian)
	jwt := func(key int, edits ...string) string {
		signer, err := jose.NewSigner(jose.SigningKey{Algorithm: jose.RS256, Key: keys[key]}, nil)
		testspace.Must(t, err)
		signed, err := signer.Sign([]byte(strings.NewReplacer(edits...).Replace(good)))
		testspace.Must(t, err)
		text, err := signed.CompactSerialize()
		testspace.Must(t, err)
		return "Authorization: Bearer " + text
	}
	s.want(200, `"value":2`, countMatters, jwt(0))
	s.want(401, "signature", countMatters, jwt(1))
	s.want(401, "audience", countMatters, jwt(0, resource, "shop"))
	s.want(401, "audience", countMatters, jwt(0, s.url, "http://localhost:1"), "Host: localhost:1")
	s.want(200, `"value":2`, countMatters, jwt(0, resource, strings.Replace(resource, "127.0.0.1", "localhost", 1)))
	s.want(200, "tools", `POST /mcp/legal {"jsonrpc": "2.0", "id": 1, "method": "tools/list"}`, jwt(0), "Content-Type: application/json", "Accept: application/json, text/event-stream")
	s.want(403, "does not say", countMatters, jwt(0, resource, "gate"))
	s.want(403, "another domain", countMatters, jwt(0, "/mcp/legal", "/mcp/vet"))
	s.want(403, "several roles", countMatters, jwt(0, `"other"`, `"manager"`))
	nurse := jwt(0, resource, "gate", `"aud"`, `"admin": true, "groups": ["nurses"], "aud"`)
	if list := s.want(200, `"vet"`, "GET /api/domains", nurse); strings.Contains(list, `"id":"legal"`) {
		t.Errorf("a JWT for vet lists %s", list)
	}
	s.want(403, "does not say", "GET ~/audit", nurse)
	s.want(403, "cannot", "GET /api/domains/vet/audit", nurse)
	s.want(403, "cannot read", "GET /metrics", nurse)
	s.want(200, `domain="legal"`, "GET /metrics", jwt(0, `"aud"`, `"admin": true, "aud"`))
	s.want(401, "expired", countMatters, jwt(0, "9999999999", "1000000000"))
	s.want(401, "different provider", countMatters, jwt(0, issuer.URL, issuer.URL+"/other"))
	s.want(401, "email", countMatters, jwt(0, `"email"`, `"mail"`))
	// Not even an administrator's JWT falls back to the default role.
	s.want(403, "no role", countMatters, jwt(0, `"client"]}`, `"guest"]}, "admin": true`))
	s.want(403, "cannot", "GET ~/audit", jwt(0, `"aud"`, `"reviewer": true, "aud"`))

	metadata := "/.well-known/oauth-protected-resource/mcp/legal"
	s.want(401, `scope="openid api://gate/use"`, "POST /mcp/legal {}")
	s.want(200, `"scopes_supported":["openid","api://gate/use"]`, "GET "+metadata)
	s.want(401, `resource_metadata="`+s.url+metadata, "POST /mcp/legal {}")
	s.want(401, `resource_metadata="`+s.url+`/.well-known/oauth-protected-resource"`, "GET ~/schema")
	s.want(200, fmt.Sprintf(`"resource":%q`, s.url), "GET /.well-known/oauth-protected-resource")
	s.want(404, "not_found", "GET /.well-known/oauth-protected-resource/api/domains/legal")
	s.want(200, fmt.Sprintf(`"resource":"%s/mcp/legal","authorization_servers":[%q]`, s.url, issuer.URL), "GET "+metadata)
}

func TestTLS(t *testing.T) {
	t.Parallel()
	lender := httptest.NewTLSServer(nil) // of a certificate for loopback, and a client that trusts it
	lender.Close()
	dir := testspace.Dir(t, "legal")
	pair := lender.TLS.Certificates[0]
	key, err := x509.MarshalPKCS8PrivateKey(pair.PrivateKey)
	testspace.Must(t, err)
	testspace.Write(t, dir, "cert.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: pair.Certificate[0]})))
	testspace.Write(t, dir, "key.pem", string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})))

	listening, err := server.Listen("127.0.0.1:0", server.Options{TLSCert: filepath.Join(dir, "cert.pem"), TLSKey: filepath.Join(dir, "key.pem")})
	testspace.Must(t, err)
	s := site{t, testspace.Open(t, dir, app.Options{}), listening.URL, lender.Client()}
	ctx, stop := context.WithCancel(t.Context())
	ended := make(chan error)
	go func() { ended <- listening.Run(ctx, s.Workspace) }()
	agent := s.agentToken()
	s.want(200, `"value":9`, countMatters, agent)
	if !strings.HasPrefix(s.url, "https://") {
		t.Errorf("it serves %s", s.url)
	}
	stop()
	testspace.Must(t, <-ended)
}
