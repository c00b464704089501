package web

import (
	"net/http"
	"net/url"

	"github.com/ontogate/ontogate/internal/state/auth"
)

// loginPath sends a browser to the identity provider.
const loginPath = "/signin/oidc"

// loginCookie holds a sign-in that is under way at the identity provider, so any replica can finish it.
func (v *viewRequest) loginCookie(value string) *http.Cookie {
	return &http.Cookie{Name: "ontogate_login_" + v.workspaceID, Value: value, Path: auth.CallbackPath, MaxAge: int(auth.LoginTTL.Seconds())}
}

// loginLink is at the address that the provider sends the browser back to, which must get the cookie. It is empty without a provider.
func (v *viewRequest) loginLink() string {
	if !v.Workspace.Auth.OffersLogin() {
		return ""
	}
	return v.Workspace.Auth.OIDC.Origin() + link(loginPath, "next", v.param("next"))
}

func (v *viewRequest) beginLogin() error {
	l, address, err := v.Workspace.Auth.BeginLogin(v.Context())
	if err != nil {
		return err
	}
	v.setCookie(v.loginCookie(url.Values{"state": {l.State}, "nonce": {l.Nonce}, "verifier": {l.Verifier}, "next": {v.param("next")}}.Encode()))
	return v.redirect(address)
}

func (v *viewRequest) finishLogin() error {
	kept, _ := url.ParseQuery(v.cookie(v.loginCookie("").Name)) // what cannot be read matches no state
	v.setCookie(v.loginCookie(""))
	l := auth.Login{State: kept.Get("state"), Nonce: kept.Get("nonce"), Verifier: kept.Get("verifier")}
	answer := v.URL.Query()
	v.URL.RawQuery = url.Values{"next": {kept.Get("next")}}.Encode()
	return v.startSession(v.Workspace.FinishLogin(v.Context(), l, answer))
}

func hostOf(address string) string {
	u, _ := url.Parse(address) // the setting has been checked
	return u.Hostname()
}
