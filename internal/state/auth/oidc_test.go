package auth

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-jose/go-jose/v4"

	"github.com/ontogate/ontogate/internal/base/fault"
	"github.com/ontogate/ontogate/internal/config"
)

// An issuer is an OpenID Connect provider on loopback, which its fixture trusts.
type issuer struct {
	*fixture
	url string
	log strings.Builder
	key atomic.Pointer[jose.JSONWebKey]
	// failing is a path that it answers with status 503.
	failing atomic.Value
}

const (
	discoveryPath = "/.well-known/openid-configuration"
	keysPath      = "/keys"
)

func newIssuer(t *testing.T) *issuer {
	t.Parallel()
	i := &issuer{fixture: onSQLite(t)}
	i.key.Store(i.newKey("first"))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		switch r.URL.Path {
		case i.failing.Load():
			w.WriteHeader(http.StatusServiceUnavailable)
		case discoveryPath:
			fmt.Fprintf(w, `{"issuer": %[3]q, "jwks_uri": "http://%[1]s%[2]s", "id_token_signing_alg_values_supported": ["ES256"]}`, r.Host, keysPath, i.url)
		case keysPath:
			_ = json.NewEncoder(w).Encode(jose.JSONWebKeySet{Keys: []jose.JSONWebKey{i.key.Load().Public()}})
		}
	}))
	t.Cleanup(server.Close)
	i.url = server.URL
	i.OIDC = &OIDC{
		Config: config.OIDC{Issuer: server.URL, Audience: "gate", UserClaim: "sub", RoleClaim: "role", GroupsClaim: "groups"},
		Origin: func() string { return "https://gate.example" },
		Log:    slog.New(slog.NewTextHandler(&i.log, nil)),
	}
	return i
}

func (i *issuer) newKey(id string) *jose.JSONWebKey {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	i.must(err)
	return &jose.JSONWebKey{Key: key, KeyID: id, Algorithm: string(jose.ES256)}
}

// claims returns those of a valid JWT for ann, overridden by some JSON members.
func (i *issuer) claims(members string) []byte {
	var claims map[string]json.RawMessage
	i.must(json.Unmarshal(fmt.Appendf(nil, `{"iss": %q, "aud": "gate", "sub": "ann", "exp": %d}`, i.url, start.Add(time.Hour).Unix()), &claims))
	i.must(json.Unmarshal([]byte("{"+members+"}"), &claims))
	text, err := json.Marshal(claims)
	i.must(err)
	return text
}

func (i *issuer) jwt(members string) string { return i.sign(i.key.Load(), members) }

func (i *issuer) sign(key *jose.JSONWebKey, members string) string {
	signer, err := jose.NewSigner(jose.SigningKey{Algorithm: jose.SignatureAlgorithm(key.Algorithm), Key: key}, nil)
	i.must(err)
	signed, err := signer.Sign(i.claims(members))
	i.must(err)
	text, err := signed.CompactSerialize()
	i.must(err)
	return text
}

// acceptSoon allows for a request that shares the answer of a fetch of the keys which is just ending.
func (i *issuer) acceptSoon(jwt string) {
	i.Helper()
	for range 100 {
		if _, err := i.Authenticate(i.Context(), jwt); err == nil {
			return
		}
		time.Sleep(10 * time.Millisecond)
	}
	i.accept(jwt)
}

func TestInvalidJWTsAreRefused(t *testing.T) {
	i := newIssuer(t)
	valid := i.jwt("")
	if c := i.accept(valid); c.User != "ann" || c.Domain != AnyDomain || !c.Expires.Equal(start.Add(time.Hour)) {
		t.Errorf("a valid JWT gives %+v", c)
	}
	encode := base64.RawURLEncoding.EncodeToString
	parts := strings.Split(valid, ".")
	for name, jwt := range map[string]string{
		"another issuer":   i.jwt(`"iss": "https://other.example"`),
		"another audience": i.jwt(`"aud": "other"`),
		"another server":   i.jwt(`"aud": "https://gate.example.org/mcp/shop"`),
		"no domain":        i.jwt(`"aud": "https://gate.example/mcp/"`),
		"no audience":      i.jwt(`"aud": []`),
		"expired":          i.jwt(fmt.Sprintf(`"exp": %d`, start.Unix()-1)),
		"no expiry":        i.jwt(`"exp": 0`),
		"not yet valid":    i.jwt(fmt.Sprintf(`"nbf": %d`, start.Add(30*time.Minute).Unix())),
		"another key":      i.sign(i.newKey("first"), ""),
		"a shared secret":  i.sign(&jose.JSONWebKey{Key: make([]byte, 32), Algorithm: string(jose.HS256)}, ""),
		"no signature":     encode([]byte(`{"alg":"none"}`)) + "." + parts[1] + ".",
		"edited claims":    parts[0] + "." + encode(i.claims(`"sub": "ben"`)) + "." + parts[2],
		"no JWT":           "hello",
		"no user":          i.jwt(`"sub": ""`),
	} {
		if _, err := i.Authenticate(t.Context(), jwt); !errors.Is(err, fault.Unauthenticated) {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestClaimsGiveRolesAndRights(t *testing.T) {
	i := newIssuer(t)
	if c := i.accept(i.jwt(`"": true, "admin": true, "reviewer": true`)); c.Admin || c.Reviewer {
		t.Errorf("claims that the settings do not name give %+v", c)
	}
	i.OIDC.Config.RoleClaim = "realm.roles"
	i.OIDC.Config.ReviewerClaim = "https://shop.example/reviewer"
	i.OIDC.Config.AdminClaim = "admin"
	for _, c := range []struct {
		members         string
		roles           []string
		reviewer, admin bool
	}{
		{members: ``},
		{members: `"realm": {"roles": "staff"}`, roles: []string{"staff"}},
		{members: `"realm": {"roles": ["guest", "staff"]}`, roles: []string{"guest", "staff"}},
		{members: `"realm": "staff"`},
		{members: `"realm": {"roles": 7}`},
		{members: `"https://shop.example/reviewer": true`, reviewer: true},
		{members: `"admin": true`, admin: true},
		{members: `"admin": "true", "https://shop.example/reviewer": 1`},
	} {
		got := i.accept(i.jwt(c.members))
		if !slices.Equal(got.Roles, c.roles) || got.Reviewer != c.reviewer || got.Admin != c.admin || got.Local || got.Role != "" {
			t.Errorf("%s gives %+v", c.members, got)
		}
	}
	i.OIDC.Config.UserClaim = "email"
	i.refuse(i.jwt(`"email": 7`), "claim email")
}

func TestIssuerOutageIsNotBlamedOnTheJWT(t *testing.T) {
	i := newIssuer(t)
	token := i.create(&Token{Domain: "shop", Caller: ann})
	for _, path := range []string{discoveryPath, keysPath} {
		i.failing.Store(path)
		if _, err := i.Authenticate(t.Context(), i.jwt("")); !errors.Is(err, fault.Unavailable) {
			t.Errorf("without %s: %v", path, err)
		}
		i.accept(token)
	}
	i.failing.Store("")
	i.acceptSoon(i.jwt(""))
	i.failing.Store(keysPath)
	i.accept(i.jwt("")) // the keys are cached
}

func TestRotatedKeyIsFetchedAfterTheFirstRequestHasEnded(t *testing.T) {
	i := newIssuer(t)
	first, cancel := context.WithCancel(t.Context())
	_, err := i.Authenticate(first, i.jwt(""))
	cancel()
	i.must(err)
	i.key.Store(i.newKey("second"))
	i.acceptSoon(i.jwt(""))
}

func TestWithdrawnKeyExpires(t *testing.T) {
	i := newIssuer(t)
	jwt := i.jwt("")
	i.accept(jwt)
	i.key.Store(i.newKey("second"))
	i.now = start.Add(keysTTL)
	i.refuse(jwt, "signature")
	i.accept(i.jwt(""))
}

func TestIssuerMayDifferByATrailingSlash(t *testing.T) {
	for name, slashes := range map[string][2]string{"in the setting": {"/", ""}, "at the issuer": {"", "/"}} {
		t.Run(name, func(t *testing.T) {
			i := newIssuer(t)
			i.OIDC.Config.Issuer += slashes[0]
			i.url += slashes[1]
			i.accept(i.jwt(""))
			if got := i.OIDC.Issuer(t.Context()); got != i.url {
				t.Errorf("clients are sent to %s, not %s", got, i.url)
			}
		})
	}
}

func TestAnotherIssuerIsLogged(t *testing.T) {
	i := newIssuer(t)
	i.url += "/tenant"
	if _, err := i.Authenticate(t.Context(), i.jwt("")); !errors.Is(err, fault.Unavailable) || !strings.Contains(i.log.String(), i.url) {
		t.Errorf("got %v, and the log %q", err, i.log.String())
	}
}

func TestEmailMustBeVerified(t *testing.T) {
	i := newIssuer(t)
	const email = `"email": "ann@mail.example"`
	for _, c := range []struct {
		claim, members string
		trust          bool
		refusal        string
	}{
		{"email", email + `, "email_verified": true`, false, ""},
		{"email", email + `, "email_verified": "true"`, false, ""},
		{"email", email + `, "email_verified": false`, true, "not verified"},
		{"email", email + `, "email_verified": "false"`, true, "not verified"},
		{"email", email, false, "does not say"},
		{"email", email, true, ""},
		{"upn", email + `, "email_verified": true, "upn": "ben@mail.example"`, false, "does not say"},
		{"upn", email + `, "email_verified": true, "upn": "Ann@mail.example"`, false, ""},
		{"my.email", `"my": {` + email + `, "email_verified": true}`, false, ""},
		{"my.email", `"my": {` + email + `}, "email_verified": false`, true, "not verified"},
		{"sub", email + `, "email_verified": false`, false, ""},
	} {
		i.OIDC.Config.UserClaim = c.claim
		i.OIDC.Config.TrustEmail = c.trust
		if c.refusal == "" {
			i.accept(i.jwt(c.members))
		} else {
			i.refuse(i.jwt(c.members), c.refusal)
		}
	}
}

func TestAJWTStatesItsSingleValues(t *testing.T) {
	i := newIssuer(t)
	c := i.accept(i.jwt(`"org": 12345678901234567890, "paid": true, "https://x.example/a": "b", "app": {"team": {"id": "t"}, "x": "path"}, "app.x": "name",
		"orgs": ["a"], "none": null, "email": "ann@x.example", "email_verified": false`))
	const want = "app.team.id=t, app.x=name, https://x.example/a=b, org=12345678901234567890, paid=true"
	names := []string{"org", "paid", "https://x.example/a", "app", "app.team.id", "app.x", "orgs", "none", "email"}
	resumed, err := i.Resume(i.Context(), i.startSession(c).Secret)
	i.must(err)
	if got := c.Stated.Only(names).String(); got != want || resumed.Stated != c.Stated {
		t.Errorf("got %s, and in its session %s", got, resumed.Stated)
	}
}
