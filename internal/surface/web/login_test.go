package web_test

import (
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"

	"github.com/ontogate/ontogate/internal/app"
	"github.com/ontogate/ontogate/internal/state/auth"
	"github.com/ontogate/ontogate/internal/surface/server"
	"github.com/ontogate/ontogate/internal/testutil/issuer"
	"github.com/ontogate/ontogate/internal/testutil/testspace"
)

// newSiteWithIssuer serves vet and legal to the users of a real OpenID Connect server.
func newSiteWithIssuer(t *testing.T, client, secret string) *site {
	t.Parallel()
	listener := httptest.NewUnstartedServer(nil)
	root := "http://" + listener.Listener.Addr().String()
	w := testspace.Open(t, testspace.Dir(t, "vet", "legal"), app.Options{Env: testspace.Env(map[string]string{
		"ONTOGATE_URL": root, "ONTOGATE_AUTH_OIDC_ISSUER": issuer.Start(t, root+auth.CallbackPath),
		"ONTOGATE_AUTH_OIDC_CLIENT_ID": client, "ONTOGATE_AUTH_OIDC_CLIENT_SECRET": secret,
		"ONTOGATE_AUTH_OIDC_USER_CLAIM": "email", "ONTOGATE_AUTH_OIDC_SCOPES": issuer.Scope,
		"ONTOGATE_AUTH_OIDC_MAPPING": "[{domain: vet, group: vets, role: staff, reviewer: true}, {domain: vet, group: customers, role: owner}]",
	})})
	listener.Config.Handler = server.Handler(w, server.Options{})
	listener.Start()
	t.Cleanup(listener.Close)
	return &site{T: t, d: testspace.Domain(t, w, "vet"), root: root, home: root + "/d/vet/"}
}

func TestABrowserSignsInAtTheIssuer(t *testing.T) {
	s := newSiteWithIssuer(t, issuer.ConfidentialClient, issuer.Secret)
	s.loadsMayFail = true // the issuer has no icon
	b := s.browse()
	b.Go(s.home + "records/Pet")
	b.Click("a.button", "Sign in with")
	b.Fill("input[name=login]", "fiona/customers")
	b.Click("button", "Continue")
	b.See("main", "Haggis")
	b.Until(`location.pathname === '/d/vet/records/Pet' && !document.body.innerText.includes('Rex')`)
}

func TestTheOfficialMCPClientSignsInByOAuth(t *testing.T) {
	s := newSiteWithIssuer(t, "", "")
	s.loadsMayFail = true
	b := s.browse()
	for _, revision := range []string{"legacy", "2026-07-28"} {
		client := issuer.Connect(t, s.root+"/mcp/vet", revision, `{"operations": [{"op": "find", "entity": "Pet", "fields": ["name"]}]}`)
		b.Go(client.Read())
		b.Fill("input[name=login]", "fiona/customers")
		b.Click("button", "Continue")
		if got := client.Read(); !strings.Contains(got, "Haggis") || strings.Contains(got, "Rex") {
			t.Errorf("in the revision %s, an owner finds %s", revision, got)
		}
	}
}

// A visitor follows redirects with cookies of its own, and stops before the one that ends a sign-in.
type visitor struct {
	*site
	client *http.Client
}

func (s *site) newVisitor() visitor {
	jar, _ := cookiejar.New(nil) // it has no options to get wrong
	return visitor{s, &http.Client{Jar: jar, CheckRedirect: func(r *http.Request, _ []*http.Request) error {
		if r.URL.Path == auth.CallbackPath {
			return http.ErrUseLastResponse
		}
		return nil
	}}}
}

// open returns the page that an address leads to, and where that is or leads on to.
func (v visitor) open(address string) (page, at string) {
	response, err := v.client.Get(address)
	testspace.Must(v, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	testspace.Must(v, err)
	if next := response.Header.Get("Location"); next != "" {
		return string(text), next
	}
	return string(text), response.Request.URL.String()
}

// callback signs in at the issuer, and returns the address that it sends the visitor back to.
func (v visitor) callback(account, next string) string {
	_, form := v.open(v.root + "/signin/oidc?next=" + url.QueryEscape(next))
	_, address := v.open(form + "?login=" + url.QueryEscape(account))
	return address
}

func TestASignInThatGoesWrongSaysWhy(t *testing.T) {
	s := newSiteWithIssuer(t, issuer.PublicClient, "")
	refused := func(v visitor, address, why string) {
		t.Helper()
		page, _ := v.open(address)
		if _, at := v.open(s.home); !strings.Contains(page, why) || !strings.Contains(at, "/signin") {
			t.Errorf("want %q, and no session; got %s, after\n%s", why, at, page)
		}
	}
	for account, why := range map[string]string{"": "access_denied", "unverified/vets": "is not verified", "guest/others": "guest@mail.example has no role"} {
		v := s.newVisitor()
		refused(v, v.callback(account, ""), why)
	}

	ann := s.newVisitor()
	anns := ann.callback("ann/vets", "https://elsewhere.example/")
	refused(s.newVisitor(), anns, "not begun in this browser")
	// Another browser's code, with its own state, fails by PKCE.
	ben := s.newVisitor()
	bens, _ := url.Parse(ben.callback("ben/vets", ""))
	stolen, _ := url.Parse(s.newVisitor().callback("cy/vets", ""))
	refused(ben, s.root+auth.CallbackPath+"?"+url.Values{"state": bens.Query()["state"], "code": stolen.Query()["code"]}.Encode(), "invalid_grant")

	if page, at := ann.open(anns); at != s.home || !strings.Contains(page, "ann@mail.example") {
		t.Errorf("a sign-in ends at %s:\n%s", at, page)
	}
	if page, _ := ann.open(s.root + "/d/legal/"); !strings.Contains(page, "does not say that it is for this domain") {
		t.Errorf("in a domain that the mapping does not name:\n%s", page)
	}
}

func TestEveryUnknownPageIsTheAppsOwn404(t *testing.T) {
	s := newSite(t, "vet", open, nil)
	for _, request := range []string{"GET /nothing", "GET /d/", "GET /d/none/", "GET /d/vet/nothing/more", "POST /d/vet/nothing", "GET /static/none.css", "GET /static/", "GET /signin/nothing"} {
		method, path, _ := strings.Cut(request, " ")
		r, err := http.NewRequest(method, s.root+path, nil)
		testspace.Must(t, err)
		response, err := s.client.Do(r)
		testspace.Must(t, err)
		page, _ := io.ReadAll(response.Body)
		response.Body.Close()
		if response.StatusCode != http.StatusNotFound || !strings.Contains(string(page), "Not found</h1>") {
			t.Errorf("%s: %s\n%.300s", request, response.Status, page)
		}
	}
}
