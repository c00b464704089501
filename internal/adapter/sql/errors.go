package sql

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"strings"

	"github.com/ontogate/ontogate/internal/adapter/layout"
	"github.com/ontogate/ontogate/source"
)

// An errorClass is a dialect's classification of a driver's error.
type errorClass struct {
	failure source.Failure // empty if it is none of them
	reason  reason
	// stale says that the connection is unusable, and that a new one may succeed.
	stale bool
	// alreadyApplied says that a DDL statement failed because its change had been made before.
	alreadyApplied bool
	// column or constraint is what the store complains of, if it says.
	column, constraint string
}

// A reason completes "the source NAME …".
type reason string

const (
	unreachable     reason = "cannot be reached"
	badLogin        reason = "refused the login: check the user and password in its URL"
	noDatabase      reason = "has no database of the name in its URL"
	noSchema        reason = "has no schema of the name in its URL that its user may use"
	untrusted       reason = "has a certificate that cannot be verified: name its authority's file in the URL, and check the host's name"
	noEncryption    reason = "does not offer the encryption that its URL requires"
	timedOut        reason = "did not answer in time"
	locked          reason = "has kept a table or a row locked for longer than its lockTimeout"
	readOnly        reason = "is a standby or is read-only, and takes no writes: point its URL at the primary"
	noSpace         reason = "has run out of disk space"
	notAllowed      reason = "does not grant its user the right to do this"
	rowSecurity     reason = "does not let this caller write such a row, or read it back, by its row-level security"
	needsValue      reason = "needs a value"
	valueDoesNotFit reason = "cannot hold a value that long, that large or of that form"
	checkViolation  reason = "refused the change by a rule of its own"
	overflow        reason = "cannot hold a result that large"
)

const danglingReference = "the change would leave a row pointing at one that does not exist"

var connectionLost = errorClass{failure: source.Unreachable, reason: unreachable, stale: true}

// A dialError is a failure to connect.
type dialError struct{ error }

func (e *dialError) Unwrap() error { return e.error }

// translateError turns a driver's error into a [source.Error] in the ontology's words. It
// also marks a broken connection for disposal, and drops the cached binding if the schema
// has changed. target is the table of the statement, or nil.
func (t *tx) translateError(ctx context.Context, err error, target *table) error {
	if err == nil {
		return nil
	}
	if _, ok := errors.AsType[*source.Error](err); ok {
		return err
	}
	f := t.dialect.classify(err)
	if _, ok := errors.AsType[*dialError](err); ok && f.failure != source.Unreachable {
		f = connectionLost
	}
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		f.reason = untrusted
	}
	if ctx.Err() != nil {
		f = errorClass{failure: source.Unreachable, reason: timedOut, stale: true}
		err = ctx.Err()
	}
	t.discardConn = t.discardConn || f.stale
	e := &source.Error{Failure: f.failure, Err: err}
	switch f.failure {
	case "":
		return err
	case source.Behind:
		t.cachedBinding.Store(nil)
		if target != nil {
			return layout.Behind(t.config, target.Entity, err)
		}
		return layout.Behind(t.config, "", err)
	case source.Duplicate:
		if target != nil {
			e.Message = fmt.Sprintf("another %s already has this %s", target.Entity, target.offendingProperties(f, "key or unique value"))
		}
	case source.Referenced:
		e.Message = danglingReference
	case source.Contended:
	default:
		e.Message = fmt.Sprintf("the source %s %s", t.config.Name, f.reason)
		if target != nil && (f.reason == needsValue || f.reason == valueDoesNotFit) {
			e.Message += " for " + target.offendingProperties(f, "a part") + " of " + target.Entity
		}
	}
	return e
}

// offendingProperties names the properties of the constraint or column that an error
// reports, or returns otherwise if the ontology has none.
func (t *table) offendingProperties(f errorClass, otherwise string) string {
	for _, c := range t.Constraints {
		if c.Name == f.constraint || (f.constraint == "PRIMARY" && c.Kind == layout.Key) {
			return strings.Join(t.Properties(c.Columns), " and ")
		}
	}
	if c := t.Named(f.column); c != nil {
		return c.Property
	}
	return otherwise
}
