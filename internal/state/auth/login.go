package auth

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"errors"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"

	"github.com/ontogate/ontogate/internal/base/fault"
	"github.com/ontogate/ontogate/internal/base/nearest"
)

const (
	// CallbackPath is where the issuer sends a browser back to.
	CallbackPath = "/signin/callback"
	// LoginTTL is how long a person may take at the issuer.
	LoginTTL = 15 * time.Minute
	// loginSessionTTL is how long such a session lasts. An ID token's own expiry, often minutes, is for its delivery.
	loginSessionTTL = 8 * time.Hour
)

// A Login is a sign-in at the issuer that is under way: the authorization code flow with PKCE (RFC 7636).
// Only the browser that began it keeps these secrets.
type Login struct{ State, Nonce, Verifier string }

func (o *OIDC) client(d *discovery) *oauth2.Config {
	scopes := []string{oidc.ScopeOpenID, "profile", "email"}
	for _, scope := range o.Config.Scopes {
		if !slices.Contains(scopes, scope) {
			scopes = append(scopes, scope)
		}
	}
	endpoint := d.provider.Endpoint()
	if o.Config.ClientSecret == "" {
		endpoint.AuthStyle = oauth2.AuthStyleInParams
	}
	return &oauth2.Config{ClientID: o.Config.ClientID, ClientSecret: o.Config.ClientSecret, Endpoint: endpoint, RedirectURL: o.Origin() + CallbackPath, Scopes: scopes}
}

// OffersLogin reports whether people can sign in at an issuer.
func (a *Authenticator) OffersLogin() bool { return a.OIDC != nil && a.OIDC.Config.ClientID != "" }

var errNoLogin = fault.New(fault.NotFound, "Set auth.oidc.clientId.", "this server has no identity provider to sign in at")

// BeginLogin returns a new login, and the issuer's page to send the browser to.
func (a *Authenticator) BeginLogin(ctx context.Context) (_ Login, address string, _ error) {
	if !a.OffersLogin() {
		return Login{}, "", errNoLogin
	}
	d, err := a.OIDC.discover(ctx)
	if err != nil {
		return Login{}, "", err
	}
	l := Login{State: rand.Text(), Nonce: rand.Text(), Verifier: oauth2.GenerateVerifier()}
	return l, a.OIDC.client(d).AuthCodeURL(l.State, oidc.Nonce(l.Nonce), oauth2.S256ChallengeOption(l.Verifier)), nil
}

func loginFailed(format string, args ...any) error {
	return fault.New(fault.Unauthenticated, "Sign in again.", format, args...)
}

// FinishLogin returns the credential of the person whom the issuer has sent back with these parameters.
func (a *Authenticator) FinishLogin(ctx context.Context, l Login, answer url.Values) (Credential, error) {
	switch {
	case !a.OffersLogin():
		return Credential{}, errNoLogin
	case l.State == "" || subtle.ConstantTimeCompare([]byte(l.State), []byte(answer.Get("state"))) != 1:
		return Credential{}, loginFailed("this sign-in was not begun in this browser, or has taken too long")
	case answer.Has("error"):
		return Credential{}, loginFailed("the identity provider did not sign you in: %s", nearest.Clip(answer.Get("error")))
	}
	o := a.OIDC
	d, err := o.discover(ctx)
	if err != nil {
		return Credential{}, err
	}
	ctx = oidc.ClientContext(ctx, issuerClient)
	tokens, err := o.client(d).Exchange(ctx, answer.Get("code"), oauth2.VerifierOption(l.Verifier))
	if refusal, ok := errors.AsType[*oauth2.RetrieveError](err); ok && refusal.ErrorCode != "" {
		o.Log.Warn("the identity provider refused to finish a sign-in", "error", refusal.ErrorCode, "description", refusal.ErrorDescription)
		return Credential{}, loginFailed("the identity provider refused the code: %s. An administrator can check auth.oidc.clientId and clientSecret", nearest.Clip(refusal.ErrorCode))
	} else if err != nil {
		return Credential{}, o.unavailable(ctx, err)
	}
	jwt, _ := tokens.Extra("id_token").(string)
	id, err := o.checkSignature(ctx, jwt, a.Now)
	if err != nil {
		return Credential{}, err
	}
	if id.Nonce != l.Nonce || !slices.Contains(id.Audience, o.Config.ClientID) {
		return Credential{}, loginFailed("the ID token is for another client, or another sign-in")
	}
	var claims claimSet
	if err := id.Claims(&claims); err != nil {
		return Credential{}, err
	}
	// Issuers differ in where they put roles and addresses. Where these two cannot be read, the ID token stands alone.
	if access, err := o.checkSignature(ctx, tokens.AccessToken, a.Now); err == nil && access.Subject == id.Subject {
		claims.add(access.Claims)
	}
	if info, err := d.provider.UserInfo(ctx, oauth2.StaticTokenSource(tokens)); err == nil && info.Subject == id.Subject {
		claims.add(info.Claims)
	}
	return o.identify(claims, Credential{Domain: AnyDomain, Expires: a.Now().Add(loginSessionTTL)})
}

// add takes from another set the claims that c lacks. One that calls a value verified comes only with that same value.
func (c claimSet) add(read func(into any) error) {
	var other claimSet
	_ = read(&other) // one that cannot be read adds nothing
	for name, value := range other {
		subject, vouches := strings.CutSuffix(name, "_verified")
		differs := vouches && c[subject] != nil && !slices.Equal(c.texts(subject), other.texts(subject))
		if c[name] == nil && !differs {
			c[name] = value
		}
	}
}
