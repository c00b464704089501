package audit

import (
	"context"
	"fmt"
	"strings"

	"github.com/ontogate/ontogate/internal/state"
	"github.com/ontogate/ontogate/sif"
)

// A BrokenError says where a log differs from what was written.
type BrokenError struct{ Message string }

func (e *BrokenError) Error() string { return "the audit log is broken: " + e.Message }

func broken(format string, args ...any) error { return &BrokenError{fmt.Sprintf(format, args...)} }

// Verify checks a domain's whole chain and returns its head. Known, unless it
// is empty, is a head from an earlier time, which the chain must pass through.
func Verify(ctx context.Context, db *state.DB, domain, known string) (h Head, err error) {
	var lastErased, erasedByRetention int64
	sawKnown := known == ""
	// A migration has added the proposers of the oldest decisions, so their hashes are without them.
	coversProposers := false
	err = db.Read(ctx, func(tx *state.Tx) error {
		err := tx.Query(ctx, "SELECT "+columns+" FROM ontogate_audit WHERE domain = $1 ORDER BY seq", state.Args(domain), func(row state.Scanner) error {
			s, err := scan(row)
			if err != nil {
				return err
			}
			before := h
			h = before.next(domain, &s.Entry, s.payloadHash)
			if named := s.Proposer != (sif.Caller{}); named && s.Hash == h.Hash {
				coversProposers = true
			} else if named && s.Kind == Decision && !coversProposers {
				s.Proposer = sif.Caller{}
				h = before.next(domain, &s.Entry, s.payloadHash)
			}
			switch {
			case s.Seq != h.Seq:
				return broken("record %d is missing", h.Seq)
			case s.Hash != h.Hash:
				return broken("record %d, or the one before it, was edited", s.Seq)
			case s.Erased:
				lastErased = s.Seq
			case digest(s.ID, s.payload.String) != s.payloadHash:
				return broken("the payload of record %d was edited", s.Seq)
			case s.Kind == Retention && s.decode() == nil:
				erasedByRetention = s.Through
			}
			sawKnown = sawKnown || strings.EqualFold(known, h.Hash)
			return nil
		})
		if err != nil {
			return err
		}
		stored, err := head(ctx, tx, domain)
		switch {
		case err != nil:
			return err
		case stored.Head != h:
			return broken("it ends at record %d, but its head is at record %d", h.Seq, stored.Seq)
		case lastErased > erasedByRetention:
			return broken("the payload of record %d was removed, and not by retention", lastErased)
		case !sawKnown:
			return broken("no record has the hash %s, so the log was cut or rewritten since that was its head", known)
		}
		return nil
	})
	return h, err
}
