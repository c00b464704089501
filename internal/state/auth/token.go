// Package auth turns a bearer credential into a principal: a token of the workspace's own, or an OIDC JWT.
package auth

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"strings"
	"time"

	"github.com/ontogate/ontogate/internal/base/fault"
	"github.com/ontogate/ontogate/internal/base/nearest"
	"github.com/ontogate/ontogate/internal/config"
	"github.com/ontogate/ontogate/internal/domain/access"
	"github.com/ontogate/ontogate/internal/state"
	"github.com/ontogate/ontogate/sif"
)

// tokenPrefix makes a token recognisable to secret scanners, and distinguishes it from a JWT.
const tokenPrefix = "ogt_"

// AnyDomain is the domain of a token that holds for the whole workspace.
const AnyDomain = "*"

// A Token is the stored description of a bearer token. Its secret is kept only as a hash.
type Token struct {
	ID     string `json:"id"`
	Domain string `json:"domain"`
	sif.Caller
	Reviewer bool      `json:"reviewer"`
	Admin    bool      `json:"admin"`
	Created  time.Time `json:"created"`
	Expires  time.Time `json:"expires,omitzero"`
	Revoked  time.Time `json:"revoked,omitzero"`
}

// hash is what the store keeps of a secret. Secrets are long and random, so a fast unsalted hash is enough.
func hash(secret string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(secret))) }

// Create stores a new token, fills in its id, and returns its secret.
func Create(ctx context.Context, tx *state.Tx, t *Token) (secret string, err error) {
	t.ID = strings.ToLower(rand.Text()[:10])
	secret = tokenPrefix + rand.Text() + rand.Text()
	_, err = tx.Exec(ctx, "INSERT INTO ontogate_tokens (hash, "+columns+") VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, 0, $10)",
		hash(secret), t.ID, t.Domain, t.User, t.Role, t.Reviewer, t.Admin, state.Millis(t.Created), state.Millis(t.Expires), t.Claims.Key())
	return secret, err
}

const columns = "id, domain, caller_user, caller_role, reviewer, admin, created, expires, revoked, caller_claims"

func query(ctx context.Context, q state.Querier, w *state.Where) ([]Token, error) {
	tokens := []Token{}
	err := q.Query(ctx, "SELECT "+columns+" FROM ontogate_tokens"+w.String()+" ORDER BY created, id", w.Args, func(row state.Scanner) error {
		var t Token
		var created, expires, revoked int64
		var claims string
		err := row.Scan(&t.ID, &t.Domain, &t.User, &t.Role, &t.Reviewer, &t.Admin, &created, &expires, &revoked, &claims)
		if err == nil && claims != "" {
			err = t.Claims.UnmarshalJSON([]byte(claims))
		}
		t.Created = state.Time(created)
		t.Expires = state.Time(expires)
		t.Revoked = state.Time(revoked)
		tokens = append(tokens, t)
		return err
	})
	return tokens, err
}

// List returns the tokens of a domain, or of all if that is empty.
func List(ctx context.Context, q state.Querier, domain string) ([]Token, error) {
	var w state.Where
	w.And(true, "created >= ?", 0)
	w.And(domain != "", "domain = ?", domain)
	return query(ctx, q, &w)
}

// ByID returns the token with that id.
func ByID(ctx context.Context, q state.Querier, id string) (Token, error) {
	var w state.Where
	w.And(true, "id = ?", state.Text(strings.ToLower(id)))
	tokens, err := query(ctx, q, &w)
	if err != nil {
		return Token{}, err
	} else if len(tokens) == 0 {
		return Token{}, fault.New(fault.NotFound, "`ontogate token list` shows their ids.", "there is no token %s", nearest.Clip(id))
	}
	return tokens[0], nil
}

// Revoke ends a token, at once and in every process.
func Revoke(ctx context.Context, tx *state.Tx, id string, now time.Time) error {
	_, err := tx.Exec(ctx, "UPDATE ontogate_tokens SET revoked = $1 WHERE id = $2 AND revoked = 0", state.Millis(now), id)
	return err
}

// A Credential is the identity and rights that a valid token, JWT or session gives.
type Credential struct {
	access.Principal
	// TokenID is empty for a JWT.
	TokenID string
	// Domain is the one that it holds for, or [AnyDomain].
	Domain string
	// Roles, for a JWT, are those that it claims.
	Roles []string
	// Stated, for a JWT, are all its claims that have one value. A caller gets only those that its domain reads, since the rest differ from one JWT to the next.
	Stated sif.Claims `json:",omitzero"`
	// Audiences, for a JWT, are the domains whose MCP addresses it is for.
	Audiences []string `json:",omitempty"`
	// Groups, for a JWT, are those of the mapping that it is in.
	Groups  []config.Group `json:",omitempty"`
	Expires time.Time
	// Local says that it stands for someone who can write the workspace, and so may take any role.
	Local bool
}

// Local returns the credential of someone who can write the workspace.
func Local(caller sif.Caller) Credential {
	return Credential{Principal: access.Principal{Caller: caller, Reviewer: true, Admin: true}, Domain: AnyDomain, Local: true}
}

// An Authenticator checks bearer credentials. It is safe for concurrent use.
type Authenticator struct {
	DB   *state.DB
	OIDC *OIDC // nil if only tokens are accepted
	Now  func() time.Time
}

func unauthenticated(format string, args ...any) error {
	return fault.New(fault.Unauthenticated, "Send `Authorization: Bearer TOKEN`; `ontogate token create` makes one.", format, args...)
}

// Authenticate returns what a credential says, if it is valid now.
func (a *Authenticator) Authenticate(ctx context.Context, bearer string) (Credential, error) {
	switch {
	case bearer == "":
		return Credential{}, unauthenticated("the request has no credential")
	case !strings.HasPrefix(bearer, tokenPrefix) && a.OIDC != nil:
		return a.OIDC.verify(ctx, bearer, a.Now)
	}
	var w state.Where
	w.And(true, "hash = ?", hash(bearer))
	tokens, err := query(ctx, a.DB, &w)
	if err != nil {
		return Credential{}, err
	} else if len(tokens) == 0 {
		return Credential{}, unauthenticated("the token is not known")
	}
	return tokens[0].Credential(a.Now())
}

// Credential returns what the token says, if it is valid at that time.
func (t Token) Credential(now time.Time) (Credential, error) {
	switch {
	case !t.Revoked.IsZero():
		return Credential{}, unauthenticated("the token has been revoked")
	case !t.Expires.IsZero() && !now.Before(t.Expires):
		return Credential{}, unauthenticated("the token has expired")
	}
	return Credential{
		Principal: access.Principal{Caller: t.Caller, Reviewer: t.Reviewer, Admin: t.Admin},
		TokenID:   t.ID, Domain: t.Domain, Expires: t.Expires, Local: t.Domain == AnyDomain && t.Admin,
	}, nil
}
