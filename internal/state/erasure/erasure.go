package erasure

import (
	"context"
	"encoding/json"
	"slices"
	"time"

	"github.com/ontogate/ontogate/internal/domain/access"
	"github.com/ontogate/ontogate/internal/state"
)

// A Stage says how far an erasure has come.
type Stage string

// The stages.
const (
	Begun    Stage = "begun"    // it is under way, or was interrupted
	Restored Stage = "restored" // a backup from before it has been restored, so it must be repeated before anything is served
	Done     Stage = "done"
)

// An Erasure is one that was asked for.
type Erasure struct {
	ID, Domain string
	Time       time.Time
	Who        access.Principal
	Stage      Stage
	*Subject
}

// Save stores an erasure at its stage. From then on the audit log redacts the earlier entries that have yet to arrive.
func (e Erasure) Save(ctx context.Context, tx *state.Tx) error {
	subject, _ := json.Marshal(e.Subject) // it holds only texts and numbers
	_, err := tx.Exec(ctx, `INSERT INTO ontogate_erasures (id, domain, at, caller_user, caller_role, surface, stage, subject) VALUES ($1, $2, $3, $4, $5, $6, $7, $8)
		ON CONFLICT (id) DO UPDATE SET stage = excluded.stage`,
		e.ID, e.Domain, state.Millis(e.Time), state.Text(e.Who.User), state.Text(e.Who.Role), e.Who.Surface, string(e.Stage), string(subject))
	if err != nil {
		return err
	}
	_, err = tx.Exec(ctx, `INSERT INTO ontogate_audit_heads (domain, seq, hash, erased_at) VALUES ($1, 0, '', $2)
		ON CONFLICT (domain) DO UPDATE SET erased_at = excluded.erased_at WHERE ontogate_audit_heads.erased_at < excluded.erased_at`, e.Domain, state.Millis(e.Time))
	return err
}

// At returns a domain's erasures that are at a stage, the oldest first.
func At(ctx context.Context, q state.Querier, domain string, stage Stage) ([]Erasure, error) {
	return list(ctx, q, "domain = $1 AND stage = $2", domain, string(stage))
}

// Since returns a domain's erasures from a time on.
func Since(ctx context.Context, q state.Querier, domain string, t time.Time) ([]Erasure, error) {
	return list(ctx, q, "domain = $1 AND at >= $2", domain, state.Millis(t))
}

func list(ctx context.Context, q state.Querier, condition string, args ...any) (all []Erasure, _ error) {
	err := q.Query(ctx, "SELECT id, domain, at, caller_user, caller_role, surface, stage, subject FROM ontogate_erasures WHERE "+condition+" ORDER BY at, id", args, func(row state.Scanner) error {
		e := Erasure{Subject: new(Subject)}
		var at int64
		var subject []byte
		if err := row.Scan(&e.ID, &e.Domain, &at, &e.Who.User, &e.Who.Role, &e.Who.Surface, &e.Stage, &subject); err != nil {
			return err
		}
		e.Time = state.Time(at)
		all = append(all, e)
		return json.Unmarshal(subject, e.Subject)
	})
	return all, err
}

// CarryOver gives a backup the erasures of the store that it replaces, and returns the domain of each that must be repeated in it.
func CarryOver(ctx context.Context, tx *state.Tx, replaced state.Querier) (domains []string, _ error) {
	known, err := list(ctx, replaced, "TRUE")
	if err != nil {
		return nil, err
	}
	for _, e := range known {
		e.Stage = Restored
		done, err := tx.Get(ctx, "SELECT 1 FROM ontogate_erasures WHERE id = $1 AND stage = $2", state.Args(e.ID, string(Done)), new(int))
		if err == nil && !done {
			err = e.Save(ctx, tx)
		}
		if err != nil {
			return nil, err
		}
	}
	// A backup that was taken during an erasure has half of it.
	if _, err := tx.Exec(ctx, "UPDATE ontogate_erasures SET stage = $1 WHERE stage <> $2", string(Restored), string(Done)); err != nil {
		return nil, err
	}
	due, err := list(ctx, tx, "stage = $1", string(Restored))
	for _, e := range due {
		domains = append(domains, e.Domain)
	}
	slices.Sort(domains)
	return slices.Compact(domains), err
}
