// Package audit keeps each domain's hash-chained log of batches and decisions.
package audit

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"slices"
	"strconv"
	"time"

	"github.com/google/uuid"

	"github.com/ontogate/ontogate/internal/base/doc"
	"github.com/ontogate/ontogate/internal/domain/access"
	"github.com/ontogate/ontogate/internal/state"
	"github.com/ontogate/ontogate/sif"
)

// The kinds of entry.
const (
	Read      = "read"      // a batch of finds, or a question to the memory
	Write     = "write"     // any other batch, or facts for the memory
	Decision  = "decision"  // on a proposal, with what that applied
	Seed      = "seed"      // of one source
	Provision = "provision" // an install or a drop
	Token     = "token"     // created or revoked
	Retention = "retention" // payloads were erased
	Erasure   = "erasure"   // someone's values were erased
	Restore   = "restore"   // of a backup
	Domain    = "domain"    // a version of the domain's files was loaded
)

// An Entry is something that happened.
type Entry struct {
	ID           string     `json:"id"`
	Time         time.Time  `json:"time"`
	Kind         string     `json:"kind"`
	Status       string     `json:"status"` // of the batch, or the state that a decision led to
	Caller       sif.Caller `json:"caller"`
	Surface      string     `json:"surface,omitempty"`
	Conversation string     `json:"conversation,omitempty"`
	Proposal     string     `json:"proposal,omitempty"`
	// Proposer is whose proposal a decision is on. Caller is then who decided.
	Proposer sif.Caller `json:"proposer,omitzero"`
	// Payload is hashed apart from the rest, so that it can be erased. It is then nil.
	*Payload
	// Sealed, unless it is nil, stands for Payload on the entry's way to the log.
	Sealed *Sealed `json:"sealed,omitempty"`
}

// A Sealed is a payload as the log stores it, so that it is encoded once, and not while the domain's lock is held.
type Sealed struct {
	Text json.RawMessage `json:"text"`
	// Rows holds the [RowName] of each change.
	Rows []string `json:"rows,omitempty"`
	// Seen holds the name of each row that was seen.
	Seen []SeenName `json:"seen,omitempty"`
}

// Seal sets Sealed. The payload must not change afterwards.
func (e *Entry) Seal() error {
	rest := *e.Payload
	rest.Seen = nil
	if len(e.Changes) > manyChanges {
		rest.Changes = nil
	}
	text, err := json.Marshal(&rest)
	if err == nil && len(e.Changes) > manyChanges {
		text, err = appendChanges(text, e.Changes)
	}
	if err != nil {
		return err
	}
	e.Sealed = &Sealed{Text: appendSeen(text, e.Seen), Rows: rowNames(e.Changes), Seen: seenNames(e.Seen)}
	return nil
}

func rowNames(changes []sif.Change) (names []string) {
	for _, c := range changes {
		if c.Relation == "" && !slices.Contains(c.Key.Values, nil) {
			names = append(names, RowName(c.Entity, c.Key.Values...))
		}
	}
	return names
}

// reopen takes the end off a JSON object, so that another member can follow.
func reopen(object []byte) []byte {
	b := object[:len(object)-1]
	if len(b) > len("{") {
		b = append(b, ',')
	}
	return b
}

// appendSeen adds [Payload.Seen] to the JSON of the rest, in a third of the time that reflection takes.
func appendSeen(object []byte, seen []sif.Seen) []byte {
	if len(seen) == 0 {
		return object
	}
	size := 0
	for _, s := range seen {
		size += 32 + len(s.Entity)
		for _, key := range s.Keys {
			size += len(key) + len(`"",`)
		}
	}
	b := append(slices.Grow(reopen(object), size), `"seen":[`...)
	for i, s := range seen {
		if i > 0 {
			b = append(b, ',')
		}
		b = append(doc.AppendString(append(b, `{"entity":`...), s.Entity), `,"keys":[`...)
		for j, key := range s.Keys {
			if j > 0 {
				b = append(b, ',')
			}
			b = doc.AppendString(b, key)
		}
		b = append(b, "]}"...)
	}
	return append(b, "]}"...)
}

// A Payload is the part of an entry that may hold people's data.
type Payload struct {
	// Claims are the caller's.
	Claims sif.Claims `json:"claims,omitzero"`
	// Intent is the batch as it was sent: JSON, or a JSON string of any other text.
	Intent  json.RawMessage `json:"intent,omitempty"`
	Errors  sif.Errors      `json:"errors,omitempty"`
	Comment string          `json:"comment,omitempty"`
	Source  string          `json:"source,omitempty"` // that was written, seeded or provisioned
	Changes []sif.Change    `json:"changes,omitempty"`
	// Seen lists the rows that the results showed, but for those in Changes. An entity may come more than once.
	Seen []sif.Seen `json:"seen,omitempty"`
	// SideEffects are what the source wrote by itself, by triggers and foreign keys.
	SideEffects []sif.SideEffect `json:"sideEffects,omitempty"`
	// Undoes holds the records whose writes it takes back.
	Undoes []int64 `json:"undoes,omitempty"`
	// Deliveries holds the action of each delivery that it set off, by the delivery's id.
	Deliveries map[string]string `json:"deliveries,omitempty"`
	Trace      []sif.Statement   `json:"trace,omitempty"`
	// Fixture is the text of the native seed file that ran before the changes.
	Fixture string `json:"fixture,omitempty"`
	// Through is the last record whose payload a retention entry erased.
	Through int64 `json:"through,omitempty"`
	// Erasure is what an erasure entry has redacted, and Redacted says that one has removed values from this payload.
	Erasure  *Erased `json:"erasure,omitempty"`
	Redacted bool    `json:"redacted,omitempty"`
	// Clipped is set if a request that changed nothing was too large to keep whole.
	Clipped *Clipped `json:"clipped,omitempty"`
	// Version is what a domain entry has loaded.
	Version *Version `json:"version,omitempty"`
}

// New starts an entry.
func New(kind, status string, who access.Principal, now time.Time) Entry {
	return Entry{
		ID: uuid.Must(uuid.NewV7()).String(), Time: now.UTC().Truncate(time.Millisecond), Kind: kind, Status: status,
		Caller:  sif.Caller{User: state.Text(who.User), Role: state.Text(who.Role)},
		Surface: who.Surface, Conversation: state.Text(who.Conversation), Payload: &Payload{Claims: who.Claims},
	}
}

// CallerWithClaims returns the caller with the claims that the payload has, unless that is erased.
func (e *Entry) CallerWithClaims() sif.Caller {
	caller := e.Caller
	if e.Payload != nil {
		caller.Claims = e.Claims
	}
	return caller
}

// A Record is an entry at its place in the chain.
type Record struct {
	Seq int64 `json:"seq"`
	Entry
	Hash   string `json:"hash"`
	Erased bool   `json:"erased,omitempty"`
	// Bytes is the size of its stored payload.
	Bytes int `json:"-"`
}

// A Head is the end of a chain. Kept elsewhere, it proves that the log up to there is unchanged.
type Head struct {
	Seq  int64  `json:"records"`
	Hash string `json:"head"`
	// Redacted, from [Verify], counts the payloads whose hashes an erasure has replaced.
	Redacted int `json:"redacted,omitempty"`
}

// digest hashes a list of texts. Each has a length prefix, so that moving a boundary changes the hash.
func digest(texts ...string) string {
	size := 0
	for _, text := range texts {
		size += len(text) + 12
	}
	joined := make([]byte, 0, 1024)
	joined = slices.Grow(joined, size)
	for _, text := range texts {
		joined = append(strconv.AppendInt(joined, int64(len(text)), 10), ':')
		joined = append(joined, text...)
	}
	sum := sha256.Sum256(joined)
	return hex.EncodeToString(sum[:])
}

func (h Head) next(domain string, e *Entry, payloadHash string) Head {
	texts := []string{
		h.Hash, domain, strconv.FormatInt(h.Seq+1, 10), e.ID, strconv.FormatInt(state.Millis(e.Time), 10),
		e.Kind, e.Status, e.Caller.User, e.Caller.Role, e.Surface, e.Conversation, e.Proposal, payloadHash, e.Proposer.User, e.Proposer.Role,
	}
	if e.Proposer == (sif.Caller{}) {
		texts = texts[:len(texts)-2]
	}
	return Head{Seq: h.Seq + 1, Hash: digest(texts...)}
}

// A storedHead is a head with what else an append must know. Its times are in milliseconds.
type storedHead struct {
	Head
	// latest is the greatest time of any record, and erasedAt when the last erasure began.
	latest, erasedAt int64
}

func head(ctx context.Context, q state.Querier, domain string) (h storedHead, err error) {
	_, err = q.Get(ctx, "SELECT seq, hash, latest, erased_at FROM ontogate_audit_heads WHERE domain = $1", state.Args(domain), &h.Seq, &h.Hash, &h.latest, &h.erasedAt)
	return h, err
}

// timeInterval is how many records lie between two rows of ontogate_audit_times.
const timeInterval = 256

// Continues returns the head of a domain's chain in one store, and whether that chain passes through its head in an earlier one.
func Continues(ctx context.Context, later, earlier state.Querier, domain string) (_ Head, continues bool, _ error) {
	from, err := head(ctx, earlier, domain)
	if err != nil {
		return Head{}, false, err
	}
	continues, err = later.Get(ctx, "SELECT 1 FROM ontogate_audit WHERE domain = $1 AND seq = $2 AND hash = $3", state.Args(domain, from.Seq, from.Hash), new(int))
	if err != nil {
		return Head{}, false, err
	}
	h, err := head(ctx, later, domain)
	return h.Head, continues, err
}

// Has reports whether the entry with that id is in the log.
func Has(ctx context.Context, q state.Querier, id string) (bool, error) {
	logged, err := Logged(ctx, q, id)
	return logged[id], err
}

// Logged returns those of some entries' ids that are in the log.
func Logged(ctx context.Context, q state.Querier, ids ...string) (map[string]bool, error) {
	logged := map[string]bool{}
	rows := make([][]any, len(ids))
	for i, id := range ids {
		rows[i] = state.Args(id)
	}
	return logged, state.Tabulate(q, rows, func(table string, args []any) error {
		return q.Query(ctx, "SELECT id FROM ontogate_audit WHERE id IN ("+table+")", args, func(row state.Scanner) error {
			var id string
			err := row.Scan(&id)
			logged[id] = true
			return err
		})
	})
}

// Append adds entries to a domain's chain, in a transaction that holds the domain's lock.
func Append(ctx context.Context, tx *state.Tx, domain string, entries ...Entry) error {
	if len(entries) == 0 {
		return nil
	}
	h, err := head(ctx, tx, domain)
	if err != nil {
		return err
	}
	erasures, err := erasuresSince(ctx, tx, domain, h, entries)
	if err != nil {
		return err
	}
	var records, changed, times [][]any
	var seen postings
	first := h.Seq + 1
	for _, e := range entries {
		if e.Sealed == nil {
			if err := e.Seal(); err != nil {
				return err
			}
		}
		if err := e.redactLate(erasures); err != nil {
			return err
		}
		payload := state.Text(string(e.Sealed.Text))
		payloadHash := digest(e.ID, payload)
		e.Proposer.User = state.Text(e.Proposer.User)
		h.Head = h.next(domain, &e, payloadHash)
		h.latest = max(h.latest, state.Millis(e.Time))
		records = append(records, state.Args(domain, h.Seq, e.ID, state.Millis(e.Time), e.Kind, e.Status, e.Caller.User, e.Caller.Role,
			e.Surface, e.Conversation, e.Proposal, e.Proposer.User, e.Proposer.Role, payloadHash, h.Hash, payload))
		for _, row := range slices.Sorted(slices.Values(e.Sealed.Rows)) { // an index takes many rows fastest in its own order
			changed = append(changed, state.Args(domain, row, h.Seq))
		}
		for _, name := range e.Sealed.Seen {
			seen = seen.with(name, h.Seq-first)
		}
		if h.Seq%timeInterval == 0 {
			times = append(times, state.Args(domain, h.latest, h.Seq))
		}
	}
	if err := insert(ctx, tx, "ontogate_audit (domain, "+columns+")", records, ""); err != nil {
		return err
	}
	if err := insert(ctx, tx, "ontogate_audit_rows (domain, row_hash, seq)", changed, " ON CONFLICT DO NOTHING"); err != nil {
		return err
	}
	if err := insert(ctx, tx, "ontogate_audit_times (domain, latest, seq)", times, ""); err != nil {
		return err
	}
	if err := addRun(ctx, tx, domain, first, h.Seq, seen); err != nil {
		return err
	}
	_, err = tx.Exec(ctx, `INSERT INTO ontogate_audit_heads (domain, seq, hash, latest) VALUES ($1, $2, $3, $4)
		ON CONFLICT (domain) DO UPDATE SET seq = excluded.seq, hash = excluded.hash, latest = excluded.latest`, domain, h.Seq, h.Hash, h.latest)
	return err
}

func insert(ctx context.Context, tx *state.Tx, into string, rows [][]any, ending string) error {
	return state.Tabulate(tx, rows, func(table string, args []any) error {
		_, err := tx.Exec(ctx, "INSERT INTO "+into+" "+table+ending, args...)
		return err
	})
}

// RowName returns the hash that identifies a row in [Filter.Rows], from its concrete entity and its key.
func RowName(entity string, key ...sif.Value) string {
	texts := []string{entity}
	for _, v := range key {
		texts = append(texts, sif.Format(v))
	}
	return digest(texts...)[:32]
}

// Operations returns as much of the intent as can be read as a batch.
func (p *Payload) Operations() []sif.Op {
	batch, _ := sif.Parse(p.Intent) // a record of another kind has none
	var yaml string
	if json.Unmarshal(p.Intent, &yaml) == nil {
		batch, _ = sif.Parser{}.YAML([]byte(yaml))
	}
	return batch.Operations
}
