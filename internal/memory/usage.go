package memory

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"maps"
	"math"
	"sync"
	"sync/atomic"
	"time"

	"github.com/ontogate/ontogate/internal/memory/binding"
	"github.com/ontogate/ontogate/internal/memory/journal"
	"github.com/ontogate/ontogate/internal/rdf"
	"github.com/ontogate/ontogate/internal/rdf/store"
	"github.com/ontogate/ontogate/internal/state"
)

// usage counts how often each resource was opened, by its IRI.
type usage struct {
	halfLife time.Duration
	// syncLock is held while counts move to or from the state store. pulled is the last flush that stored has.
	syncLock sync.Mutex
	pulled   atomic.Int64
	// rewrites is the log's since which these counts were taken.
	rewrites atomic.Int64

	mu                sync.RWMutex
	stored, unflushed map[string]weight
	flushing          map[string]weight
}

// A weight is a count of opens, as it stood at the time of the last.
type weight struct {
	score float64
	at    int64 // in Unix milliseconds
}

func (u *usage) decayed(w weight, at int64) float64 {
	if u.halfLife == 0 || w.score == 0 || at <= w.at {
		return w.score
	}
	return w.score * math.Exp2(-float64(at-w.at)*float64(time.Millisecond)/float64(u.halfLife))
}

func (u *usage) sum(a, b weight) weight {
	at := max(a.at, b.at)
	return weight{u.decayed(a, at) + u.decayed(b, at), at}
}

func (u *usage) open(iri string, now time.Time) {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.unflushed[iri] = u.sum(u.unflushed[iri], weight{1, now.UnixMilli()})
}

// of needs the lock.
func (u *usage) of(iri string) weight {
	return u.sum(u.sum(u.stored[iri], u.flushing[iri]), u.unflushed[iri])
}

// halfBoost is the score that multiplies relevance by one and a half.
const halfBoost = 5

// boost needs the lock.
func (u *usage) boost(iri string, now int64) float64 {
	s := u.decayed(u.of(iri), now)
	return 1 + s/(s+halfBoost)
}

func (u *usage) graph(now time.Time) *store.Graph {
	u.mu.RLock()
	defer u.mu.RUnlock()
	var triples []rdf.Triple
	for _, weights := range []map[string]weight{u.stored, u.flushing, u.unflushed} {
		for iri := range weights {
			s := rdf.NewIRI(iri)
			w := u.of(iri)
			triples = append(triples,
				rdf.Triple{S: s, P: og("score"), O: binding.Literal(u.decayed(w, now.UnixMilli()))},
				rdf.Triple{S: s, P: og("lastOpened"), O: binding.Literal(state.Time(w.at))})
		}
	}
	return store.FromTriples(store.NewDict(), triples)
}

// restart drops the counts from before an erasure, whose IRIs it may have removed.
func (u *usage) restart(rewrites int64) {
	if u.rewrites.Load() >= rewrites {
		return
	}
	u.syncLock.Lock()
	defer u.syncLock.Unlock()
	u.mu.Lock()
	defer u.mu.Unlock()
	clear(u.stored)
	clear(u.unflushed)
	u.pulled.Store(0)
	u.rewrites.Store(rewrites)
}

// pullUsage reads what other processes have flushed, unless an exchange is under way.
func (m *Memory) pullUsage(ctx context.Context, head journal.Head) error {
	u := &m.usage
	u.restart(head.Rewrites)
	flushes := head.Flushes
	if u.pulled.Load() >= flushes || !u.syncLock.TryLock() {
		return nil
	}
	defer u.syncLock.Unlock()
	newer := map[string]weight{}
	err := m.opts.DB.Query(ctx, "SELECT iri, score, at FROM ontogate_memory_usage WHERE domain = $1 AND flush > $2",
		state.Args(m.log.Domain, u.pulled.Load()), func(row state.Scanner) error {
			var iri string
			var w weight
			err := row.Scan(&iri, &w.score, &w.at)
			newer[iri] = w
			return err
		})
	if err == nil {
		u.mu.Lock()
		defer u.mu.Unlock()
		maps.Copy(u.stored, newer)
		u.pulled.Store(flushes)
	}
	return err
}

// FlushUsage adds the opens that this process has counted to those in the state store.
func (m *Memory) FlushUsage(ctx context.Context) error {
	u := &m.usage
	u.syncLock.Lock()
	defer u.syncLock.Unlock()
	u.mu.Lock()
	opens := u.unflushed
	u.flushing = opens
	u.unflushed = map[string]weight{}
	u.mu.Unlock()
	if len(opens) == 0 {
		return nil
	}
	totals := map[string]weight{}
	err := m.write(ctx, func(ctx context.Context, tx *state.Tx) error { return m.addUsage(ctx, tx, opens, totals) })
	u.mu.Lock()
	defer u.mu.Unlock()
	u.flushing = nil
	if err == nil {
		maps.Copy(u.stored, totals)
		return nil
	}
	for iri, w := range opens {
		u.unflushed[iri] = u.sum(u.unflushed[iri], w)
	}
	return err
}

func (m *Memory) addUsage(ctx context.Context, tx *state.Tx, opens, totals map[string]weight) error {
	head, err := m.log.Head(ctx, tx)
	if err != nil || head.Rewrites != m.usage.rewrites.Load() {
		return err
	}
	head.Flushes++
	for iri, opened := range opens {
		sum := sha256.Sum256([]byte(iri)) // an IRI may be too long for an index
		hash := hex.EncodeToString(sum[:16])
		w := weight{}
		if _, err := tx.Get(ctx, "SELECT score, at FROM ontogate_memory_usage WHERE domain = $1 AND iri_hash = $2", state.Args(m.log.Domain, hash), &w.score, &w.at); err != nil {
			return err
		}
		w = m.usage.sum(w, opened)
		if _, err := tx.Exec(ctx, `INSERT INTO ontogate_memory_usage (domain, iri_hash, iri, score, at, flush) VALUES ($1, $2, $3, $4, $5, $6)
			ON CONFLICT (domain, iri_hash) DO UPDATE SET score = excluded.score, at = excluded.at, flush = excluded.flush`,
			m.log.Domain, hash, iri, w.score, w.at, head.Flushes); err != nil {
			return err
		}
		totals[iri] = w
	}
	return m.log.SetHead(ctx, tx, head)
}
