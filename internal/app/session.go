package app

import (
	"context"
	"errors"
	"net/url"
	"time"

	"github.com/ontogate/ontogate/internal/base/fault"
	"github.com/ontogate/ontogate/internal/domain/access"
	"github.com/ontogate/ontogate/internal/state"
	"github.com/ontogate/ontogate/internal/state/auth"
	"github.com/ontogate/ontogate/sif"
)

// SignIn trades a token or a JWT for a browser's session.
func (w *Workspace) SignIn(ctx context.Context, bearer string) (s auth.Session, err error) {
	c, err := w.Auth.Authenticate(ctx, bearer)
	if err != nil {
		return s, err
	}
	return w.startSession(ctx, c)
}

// FinishLogin starts the session of a person whom the identity provider has sent back with these parameters.
func (w *Workspace) FinishLogin(ctx context.Context, l auth.Login, answer url.Values) (auth.Session, error) {
	c, err := w.Auth.FinishLogin(ctx, l, answer)
	if err != nil {
		return auth.Session{}, err
	}
	domains, err := w.List(c)
	if err == nil && len(domains) == 0 {
		err = fault.New(fault.Unauthenticated, "", "%s has no role in any domain here. An administrator gives one by auth.oidc.mapping", c.User)
	}
	if err != nil {
		return auth.Session{}, err
	}
	return w.startSession(ctx, c)
}

func (w *Workspace) startSession(ctx context.Context, c auth.Credential) (s auth.Session, err error) {
	if c.Stated, err = w.claimsInUse(c.Stated); err != nil {
		return s, err
	}
	err = w.DB.Write(ctx, auth.SessionLock, func(tx *state.Tx) (err error) {
		s, err = auth.StartSession(ctx, tx, c, w.Now())
		return err
	})
	return s, err
}

// claimsInUse returns the claims that some domain reads, so that a session stores no more of a person than it needs.
func (w *Workspace) claimsInUse(stated sif.Claims) (sif.Claims, error) {
	if stated.IsZero() {
		return stated, nil
	}
	statuses, err := w.Statuses()
	var names []string
	for _, s := range statuses {
		if s.Served != nil {
			names = append(names, s.Served.Exprs.Claims()...)
		}
	}
	return stated.Only(names), err
}

// ID returns a random name that the replicas of a workspace share, and no other workspace has. It is no secret.
func (w *Workspace) ID(ctx context.Context) (string, error) {
	if id := w.id.Load(); id != nil {
		return *id, nil
	}
	id, err := w.DB.RandomSetting(ctx, "workspace.id")
	if err != nil {
		return "", err
	}
	w.id.Store(&id)
	return id, nil
}

// Invite returns a secret that makes one browser the workspace's administrator. Only the
// first call for a state store gets one, so that a server's later starts print no secret.
func (w *Workspace) Invite(ctx context.Context) (secret string, err error) {
	const setting = "web.invited"
	err = w.DB.Write(ctx, auth.SessionLock, func(tx *state.Tx) error {
		if when, err := state.Setting(ctx, tx, setting); err != nil || when != "" {
			return err
		}
		if secret, err = auth.Invite(ctx, tx, w.Now()); err != nil {
			return err
		}
		return tx.Set(ctx, setting, w.Now().UTC().Format(time.RFC3339))
	})
	return secret, err
}

// Redeem trades an invitation for a session. Behind that stands a token whose secret no one has, so that it can be listed and revoked.
func (w *Workspace) Redeem(ctx context.Context, secret, surface string) (s auth.Session, err error) {
	now := w.Now().UTC().Truncate(time.Millisecond)
	t := auth.Token{Domain: auth.AnyDomain, Caller: sif.Caller{User: "admin"}, Reviewer: true, Admin: true, Created: now, Expires: now.Add(7 * 24 * time.Hour)}
	err = w.DB.Write(ctx, auth.SessionLock, func(tx *state.Tx) error {
		if err := auth.Redeem(ctx, tx, secret, now); err != nil {
			return err
		}
		if _, err := auth.Create(ctx, tx, &t); err != nil {
			return err
		}
		c, err := t.Credential(now)
		if err == nil {
			s, err = auth.StartSession(ctx, tx, c, now)
		}
		return err
	})
	if err == nil {
		err = w.logInEveryDomain(ctx, access.Principal{Caller: t.Caller, Reviewer: true, Admin: true, Surface: surface}, t, "created")
	}
	if err != nil {
		return auth.Session{}, err // no one gets a session that is not on record
	}
	return s, nil
}

// logInEveryDomain records a change to a token that holds for the whole workspace, where each domain's reviewers see it.
func (w *Workspace) logInEveryDomain(ctx context.Context, who access.Principal, t auth.Token, status string) error {
	names, err := w.Names()
	for _, name := range names {
		t.Domain = name
		err = errors.Join(err, w.DB.Write(ctx, name, func(tx *state.Tx) error { return w.logToken(ctx, tx, who, t, status) }))
	}
	return err
}
