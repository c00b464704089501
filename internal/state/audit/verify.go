package audit

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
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
func Verify(ctx context.Context, db *state.DB, domain, known string) (Head, error) {
	v := &verifier{domain: domain, altered: map[int64]string{}, vouched: map[int64]string{}}
	sawKnown := known == ""
	err := db.Read(ctx, func(tx *state.Tx) error {
		err := tx.Query(ctx, "SELECT "+columns+" FROM ontogate_audit WHERE domain = $1 ORDER BY seq", state.Args(domain), func(row state.Scanner) error {
			s, err := scan(row)
			if err != nil {
				return err
			}
			if err := v.checkLink(s); err != nil {
				return err
			}
			v.notePayload(s)
			sawKnown = sawKnown || strings.EqualFold(known, v.head.Hash)
			return nil
		})
		if err != nil {
			return err
		}
		if err := v.checkPayloads(); err != nil {
			return err
		}
		stored, err := head(ctx, tx, domain)
		switch {
		case err != nil:
			return err
		case stored.Head != v.head:
			return broken("it ends at record %d, but its head is at record %d", v.head.Seq, stored.Seq)
		case v.lastErased > v.erasedByRetention:
			return broken("the payload of record %d was removed, and not by retention", v.lastErased)
		case !sawKnown:
			return broken("no record has the hash %s, so the log was cut or rewritten since that was its head", known)
		}
		return nil
	})
	v.head.Redacted = len(v.altered)
	return v.head, err
}

// A verifier follows a chain from its start.
type verifier struct {
	domain                        string
	head                          Head
	lastErased, erasedByRetention int64
	// coversProposers says that a hash has covered one. A migration has added those of earlier decisions.
	coversProposers bool
	// altered holds the hashes of the payloads that are not as they were written, and vouched those that the last erasure of each left.
	altered, vouched map[int64]string
}

func (v *verifier) checkLink(s storedRecord) error {
	next := v.head.next(v.domain, &s.Entry, s.payloadHash)
	if named := s.Proposer != (sif.Caller{}); named && s.Hash == next.Hash {
		v.coversProposers = true
	} else if named && s.Kind == Decision && !v.coversProposers {
		s.Proposer = sif.Caller{}
		next = v.head.next(v.domain, &s.Entry, s.payloadHash)
	}
	v.head = next
	switch {
	case s.Seq != next.Seq:
		return broken("record %d is missing", next.Seq)
	case s.Hash != next.Hash:
		return broken("record %d, or the one before it, was edited", s.Seq)
	}
	return nil
}

// notePayload heeds what a record says of earlier ones only if it is as it was written.
func (v *verifier) notePayload(s storedRecord) {
	if s.Erased {
		v.lastErased = s.Seq
		return
	}
	switch hash := digest(s.ID, s.payload.String); {
	case hash != s.payloadHash:
		v.altered[s.Seq] = hash
	case s.Kind == Retention && s.decode() == nil:
		v.erasedByRetention = s.Through
	case s.Kind == Erasure && s.decode() == nil && s.Erasure != nil:
		for _, place := range s.Erasure.Places {
			if seq, err := strconv.ParseInt(place.ID, 10, 64); err == nil && place.Store == storeName && seq < s.Seq {
				v.vouched[seq] = place.Hash
			}
		}
	}
}

func (v *verifier) checkPayloads() error {
	for _, seq := range slices.Sorted(maps.Keys(v.altered)) {
		if v.altered[seq] != v.vouched[seq] {
			return broken("the payload of record %d was edited", seq)
		}
	}
	for _, seq := range slices.Sorted(maps.Keys(v.vouched)) {
		if v.altered[seq] == "" && seq > v.lastErased {
			return broken("the payload of record %d was put back after its erasure", seq)
		}
	}
	return nil
}
