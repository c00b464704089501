package review

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/ontogate/ontogate/internal/domain/access"
	"github.com/ontogate/ontogate/internal/state"
	"github.com/ontogate/ontogate/sif"
)

// Whether a scoped reviewer sees a proposal depends on rows and on authorizers, and takes a query to find out.
// So the verdicts on a long queue are cached for each reader. They only count proposals and say which to try:
// what is shown or decided is checked each time.
const (
	// maxUncached is the longest queue that is judged anew on each request.
	maxUncached = 10
	// [Inbox.Watch] judges up to maxRefreshed proposals again, of those whose verdicts are older than verdictAge.
	maxRefreshed = 500
	verdictAge   = time.Minute
	maxReaders   = 256
)

// A verdict says whether a pending proposal exists for a reader. Its time is zero until that is known.
type verdict struct {
	seq     int64
	id      string
	visible bool
	time    time.Time
}

// A queue is what one reader has of the pending proposals, at one version of the store.
type queue struct {
	mu       sync.Mutex
	version  string
	verdicts []verdict // newest first, and nil until they are loaded
	// refreshed is the position at which the next refresh goes on.
	refreshed int
	used      time.Time // guarded by the cache's mutex
}

// A waitingCache holds each reader's queue, and the number of all pending proposals.
type waitingCache struct {
	mu     sync.Mutex
	queues map[access.Principal]*queue
	// total was counted at version, unless it is zero.
	total   int
	version string
}

// A Pulse is how many proposals wait for a reader. Its Stamp changes when they do, in any process.
type Pulse struct {
	Waiting int
	Stamp   string
}

// Pulse returns how the principal's pending proposals stand.
func (in *Inbox) Pulse(ctx context.Context, who access.Principal) (Pulse, error) {
	return in.pulse(ctx, who, 0)
}

// Watch is [Inbox.Pulse] for a page that asks every few seconds. It also refreshes some of the reader's cached verdicts.
func (in *Inbox) Watch(ctx context.Context, who access.Principal) (Pulse, error) {
	return in.pulse(ctx, who, maxRefreshed)
}

func (in *Inbox) pulse(ctx context.Context, who access.Principal, refresh int) (Pulse, error) {
	if err := in.Expire(ctx); err != nil {
		return Pulse{}, err
	}
	vis := in.Policy.For(who)
	if in.seesAll(ctx, vis) {
		return in.countAll(ctx)
	}
	// The store's version would tell of proposals that are hidden.
	visible, err := in.visiblePending(ctx, vis, refresh)
	var ids []byte
	for _, v := range visible {
		ids = append(ids, v.id...)
	}
	sum := sha256.Sum256(ids)
	return Pulse{len(visible), hex.EncodeToString(sum[:8])}, err
}

func (in *Inbox) seesAll(ctx context.Context, vis *access.Visibility) bool {
	all := vis.OnlyProposalsOf() == nil
	for _, kind := range in.Kinds {
		all = all && kind.SeesAll(ctx, vis)
	}
	return all
}

func (in *Inbox) countAll(ctx context.Context) (Pulse, error) {
	version, err := in.Store.version(ctx)
	if err != nil {
		return Pulse{}, err
	}
	c := &in.cache
	c.mu.Lock()
	total := c.total
	current := c.version == version && total > 0
	c.mu.Unlock()
	if current {
		return Pulse{total, version}, nil
	}
	if total, err = Count(ctx, in.Store.DB, in.Store.Domain, Filter{State: sif.StatePending}); err != nil {
		return Pulse{}, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.total = total
	c.version = version
	return Pulse{total, version}, nil
}

// queueOf returns a reader's queue. A new one takes the place of the one that has been unused for longest.
func (c *waitingCache) queueOf(who access.Principal, now time.Time) *queue {
	who.Conversation = ""
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.queues == nil {
		c.queues = map[access.Principal]*queue{}
	}
	if c.queues[who] == nil {
		if len(c.queues) == maxReaders {
			delete(c.queues, slices.MinFunc(slices.Collect(maps.Keys(c.queues)), func(a, b access.Principal) int { return c.queues[a].used.Compare(c.queues[b].used) }))
		}
		c.queues[who] = new(queue)
	}
	c.queues[who].used = now
	return c.queues[who]
}

// visiblePending returns the pending proposals that exist for a reader, newest first, after refreshing up to so many verdicts.
func (in *Inbox) visiblePending(ctx context.Context, vis *access.Visibility, refresh int) (visible []verdict, _ error) {
	now := in.Store.Now()
	q := in.cache.queueOf(vis.Principal, now)
	q.mu.Lock()
	defer q.mu.Unlock()
	if err := in.sync(ctx, vis, q); err != nil {
		return nil, err
	}
	for range min(refresh, len(q.verdicts)) {
		q.refreshed = (q.refreshed + 1) % len(q.verdicts)
		if v := &q.verdicts[q.refreshed]; now.Sub(v.time) > verdictAge {
			v.time = time.Time{}
		}
	}
	for i := range q.verdicts {
		v := &q.verdicts[i]
		if vis.OnlyProposalsOf() != nil { // the queue holds only its own
			v.visible = true
		} else if v.time.IsZero() || len(q.verdicts) <= maxUncached {
			_, _, _, err := in.show(ctx, vis, v.id)
			if err != nil && !Missing(err) {
				return nil, err
			}
			v.visible = err == nil
			v.time = now
		}
		if v.visible {
			visible = append(visible, *v)
		}
	}
	return visible, nil
}

// sync brings a queue to the store's version, and keeps the verdicts on the proposals that still wait.
func (in *Inbox) sync(ctx context.Context, vis *access.Visibility, q *queue) error {
	version, err := in.Store.version(ctx)
	if err != nil || (version == q.version && q.verdicts != nil) {
		return err
	}
	known := q.verdicts
	verdicts := make([]verdict, 0, len(known))
	w := Filter{State: sif.StatePending, Caller: vis.OnlyProposalsOf()}.where(in.Store.Domain)
	err = in.Store.DB.Query(ctx, "SELECT seq, id FROM ontogate_proposals"+w.String()+" ORDER BY seq DESC", w.Args, func(row state.Scanner) error {
		var v verdict
		err := row.Scan(&v.seq, &v.id)
		for len(known) > 0 && known[0].seq > v.seq {
			known = known[1:]
		}
		if len(known) > 0 && known[0].id == v.id {
			v = known[0]
		}
		verdicts = append(verdicts, v)
		return err
	})
	if err == nil {
		q.version = version
		q.verdicts = verdicts
	}
	return err
}

// versionSetting names a random text that each change to a domain's proposals replaces.
func (st *Store) versionSetting() string { return "review.version." + st.Domain }

func (st *Store) version(ctx context.Context) (string, error) {
	return state.Setting(ctx, st.DB, st.versionSetting())
}
