package backup

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/ontogate/ontogate/internal/domain/access"
	"github.com/ontogate/ontogate/internal/state"
	"github.com/ontogate/ontogate/internal/state/audit"
	"github.com/ontogate/ontogate/internal/state/auth"
	"github.com/ontogate/ontogate/internal/state/budget"
	"github.com/ontogate/ontogate/internal/state/erasure"
	"github.com/ontogate/ontogate/internal/state/outbox"
	"github.com/ontogate/ontogate/internal/state/review"
	"github.com/ontogate/ontogate/sif"
)

// keptReceiptsVersion is the first version of the state store whose programs have the sources keep proof of approvals.
const keptReceiptsVersion = 5

// A restoration is a restore whose backup has been unpacked.
type restoration struct {
	Restore
	manifest manifest
	done     Restored
}

// carryOverFromFile is [restoration.carryOver] from a SQLite store. One that is missing or damaged counts as empty.
func (r *restoration) carryOverFromFile(ctx context.Context, dir, file string) error {
	from := func(file string) error {
		replaced, err := state.Open(ctx, file)
		if err != nil {
			return err
		}
		defer replaced.Close()
		return r.carryOver(ctx, dir, replaced)
	}
	if exists(file) {
		err := from(file)
		if err == nil || !state.Unreadable(err) {
			return err
		}
	}
	empty := filepath.Join(dir, "empty.db")
	return errors.Join(from(empty), os.Remove(empty))
}

// carryOver edits the unpacked state store in dir. It adds what a restore must not undo, from the store that it replaces, and the record of the restore.
func (r *restoration) carryOver(ctx context.Context, dir string, replaced state.Querier) error {
	return state.Edit(ctx, filepath.Join(dir, StateFile), func(tx *state.Tx) (err error) {
		if r.done.Held, err = r.domains(ctx, tx); err != nil {
			return err
		}
		if r.done.Tokens, err = auth.CarryOver(ctx, tx, replaced, r.Now); err != nil {
			return err
		}
		for _, domain := range r.done.Held {
			if err := r.carryOverDomain(ctx, tx, replaced, domain); err != nil {
				return err
			}
		}
		if err := budget.CarryOver(ctx, tx, replaced); err != nil {
			return err
		}
		if r.done.Erased, err = erasure.CarryOver(ctx, tx, replaced); err != nil {
			return err
		}
		return carryOverAnswers(ctx, tx, replaced)
	})
}

// domains lists those that the workspace or the backup has.
func (r *restoration) domains(ctx context.Context, tx *state.Tx) ([]string, error) {
	domains := append([]string{}, r.Domains...)
	for _, source := range r.manifest.Sources {
		domains = append(domains, strings.Split(source, "/")[0])
	}
	err := tx.Query(ctx, "SELECT domain FROM ontogate_audit_heads WHERE domain <> $1", state.Args(auth.AnyDomain), func(row state.Scanner) error {
		var domain string
		err := row.Scan(&domain)
		domains = append(domains, domain)
		return err
	})
	slices.Sort(domains)
	return slices.Compact(domains), err
}

func (r *restoration) carryOverDomain(ctx context.Context, tx *state.Tx, replaced state.Querier, domain string) error {
	replacedHead, continues, err := audit.Continues(ctx, replaced, tx, domain)
	if err != nil {
		return err
	}
	if err := audit.Append(ctx, tx, domain, r.auditEntry(domain, replacedHead)); err != nil {
		return err
	}
	proposals := review.Store{Domain: domain}
	doubt := review.Doubt{Backup: r.manifest.Created, ReceiptsKept: r.manifest.State >= keptReceiptsVersion}
	if err := proposals.CarryOver(ctx, tx, replaced, continues, doubt); err != nil {
		return err
	}
	if err := outbox.CarryOver(ctx, tx, replaced, domain, continues); err != nil {
		return err
	}
	return outbox.Hold(ctx, tx, domain)
}

func (r *restoration) auditEntry(domain string, replaced audit.Head) audit.Entry {
	entry := audit.New(audit.Restore, string(sif.OK), access.Principal{Surface: r.Surface}, r.Now)
	entry.Comment = fmt.Sprintf("Restored the backup of %s.", r.manifest.Created.Format(time.RFC3339))
	if replaced.Seq > 0 {
		entry.Comment += fmt.Sprintf(" The log that it replaced ended at record %d, with the hash %s.", replaced.Seq, replaced.Hash)
	}
	var revived []string
	for _, t := range r.done.Tokens {
		if t.Domain == domain || t.Domain == auth.AnyDomain {
			revived = append(revived, t.ID)
		}
	}
	if len(revived) > 0 {
		entry.Comment += " Tokens brought back: " + strings.Join(revived, ", ") + "."
	}
	return entry
}

// carryOverAnswers copies the idempotency keys of the writes that the restore does not undo.
func carryOverAnswers(ctx context.Context, tx *state.Tx, replaced state.Querier) error {
	return replaced.Query(ctx, "SELECT domain, name, batch_hash, expires, response FROM ontogate_answers WHERE external", nil, func(row state.Scanner) error {
		var domain, name, batchHash, response string
		var expires int64
		if err := row.Scan(&domain, &name, &batchHash, &expires, &response); err != nil {
			return err
		}
		var first struct {
			Status   sif.Status
			Proposal string
		}
		if err := json.Unmarshal([]byte(response), &first); err != nil {
			return err
		}
		if first.Status == sif.Pending { // it has been applied since, and the backup may not have the proposal
			applied, _ := json.Marshal(sif.Response{Status: sif.OK, Proposal: first.Proposal}) // it holds only text
			response = string(applied)
		}
		_, err := tx.Exec(ctx, `INSERT INTO ontogate_answers (domain, name, batch_hash, expires, response, external) VALUES ($1, $2, $3, $4, $5, TRUE)
			ON CONFLICT (domain, name) DO UPDATE SET batch_hash = excluded.batch_hash, expires = excluded.expires, response = excluded.response, external = TRUE
			WHERE excluded.expires >= ontogate_answers.expires`, domain, name, batchHash, expires, response)
		return err
	})
}
