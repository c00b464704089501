package audit

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/ontogate/ontogate/internal/base/fault"
	"github.com/ontogate/ontogate/internal/base/limit"
	"github.com/ontogate/ontogate/internal/base/nearest"
	"github.com/ontogate/ontogate/internal/state"
)

// List returns a page of a domain's records. It ends early with the one that takes it past [limit.PageBytes].
func List(ctx context.Context, q state.Querier, domain string, f Filter) ([]Record, error) {
	if f.Kind != "" && !slices.Contains(Kinds(), f.Kind) {
		return nil, fault.New(fault.Malformed, nearest.Hint(f.Kind, Kinds()), "there is no kind of record %q", nearest.Clip(f.Kind))
	}
	l := &listing{Filter: f, q: q, domain: domain, left: span{after: f.After, before: math.MaxInt64, oldest: f.Oldest}}
	if f.Before > 0 {
		l.left.before = f.Before
	}
	err := l.skipEarlier(ctx)
	switch {
	case err != nil:
	case len(f.Rows)+len(f.Seen) > 0:
		err = l.addCandidates(ctx, l.ofRows)
	case f.User != "" && f.Proposal == "" && f.Conversation == "":
		err = l.addCandidates(ctx, l.ofUser)
	default:
		w := l.where()
		l.whereParty(w)
		l.left.confine(w)
		err = l.add(ctx, w)
	}
	return l.records, err
}

// A span is the positions between two others, and the end from which they are read.
type span struct {
	after, before int64
	oldest        bool
}

func (s span) holds(seq int64) bool { return seq > s.after && seq < s.before }

func (s span) order() string {
	if s.oldest {
		return "ASC"
	}
	return "DESC"
}

func (s span) confine(w *state.Where) {
	w.And(true, "seq > ?", s.after)
	w.And(true, "seq < ?", s.before)
}

// beyond returns what is left of the span once it has been read up to a position.
func (s span) beyond(seq int64) span {
	if s.oldest {
		s.after = seq
	} else {
		s.before = seq
	}
	return s
}

// A listing is a page that is being filled.
type listing struct {
	Filter
	q       state.Querier
	domain  string
	left    span
	records []Record
	size    int
}

func (l *listing) full() bool { return len(l.records) >= l.Limit || l.size > limit.PageBytes }

// skipEarlier moves the start of the span to near the first record that can be as late as Since.
func (l *listing) skipEarlier(ctx context.Context) error {
	if l.Since.IsZero() {
		return nil
	}
	var earlier int64
	_, err := l.q.Get(ctx, "SELECT seq FROM ontogate_audit_times WHERE domain = $1 AND latest < $2 ORDER BY latest DESC, seq DESC LIMIT 1",
		state.Args(l.domain, state.Millis(l.Since)), &earlier)
	l.left.after = max(l.left.after, earlier)
	return err
}

// where returns the filter's condition, but for its rows, its span, and who took part.
func (l *listing) where() *state.Where {
	w := new(state.Where)
	w.And(true, "domain = ?", l.domain)
	if l.Kind == Read || l.Kind == Write {
		w.And(true, "kind = ?", l.Kind)
	} else {
		w.And(l.Kind != "", "kind = ? AND kind <> 'read' AND kind <> 'write'", l.Kind)
	}
	w.And(l.SkipKind != "", "kind <> ?", l.SkipKind)
	w.And(l.Status != "", "status = ?", state.Text(l.Status))
	w.And(l.Proposal != "", "proposal = ? AND proposal <> ''", state.Text(l.Proposal))
	w.And(l.Conversation != "", "conversation = ? AND conversation <> ''", state.Text(l.Conversation))
	w.And(l.SkipBrowsing != "", "(kind <> 'read' OR conversation <> '' OR surface <> ?)", l.SkipBrowsing)
	w.And(!l.Since.IsZero(), "at >= ?", state.Millis(l.Since))
	if c := l.OnlyReadsOf; c != nil {
		w.And(true, "(kind <> 'read' OR caller_user = ?)", state.Text(c.User))
		w.And(true, "(kind <> 'read' OR caller_role = ?)", state.Text(c.Role))
	}
	return w
}

// whereParty adds the condition on User and Role.
func (l *listing) whereParty(w *state.Where) {
	switch {
	case l.User == "":
		w.And(l.Role != "", "caller_role = ?", state.Text(l.Role))
	case l.Role == "":
		w.And(true, "? IN (caller_user, proposer_user)", state.Text(l.User))
	default:
		w.Args = append(w.Args, state.Text(l.Role))
		w.And(true, fmt.Sprintf("(caller_user = ? AND caller_role = $%[1]d OR proposer_user = ? AND proposer_role = $%[1]d)", len(w.Args)), state.Text(l.User))
	}
}

// add puts the records that meet a condition on the page, until that is full.
func (l *listing) add(ctx context.Context, w *state.Where) error {
	query := fmt.Sprintf("SELECT %s FROM ontogate_audit%s ORDER BY seq %s LIMIT $%d", columns, w, l.left.order(), len(w.Args)+1)
	return l.q.Query(ctx, query, append(w.Args, l.Limit-len(l.records)), func(row state.Scanner) error {
		s, err := scan(row)
		if err == nil {
			err = s.decode()
		}
		l.records = append(l.records, s.Record)
		l.size += s.Bytes
		if err == nil && l.full() {
			return state.ErrEnough
		}
		return err
	})
}

// fetchSize is how many records one statement asks for by their positions. It is fixed, so that there are few statements to prepare.
const fetchSize = 32

// addCandidates fills the page from some indexes. Lookup returns positions in what is left of the span:
// of each index, at least the first so many. Those are merged here, since neither store plans an OR in the order of the chain.
func (l *listing) addCandidates(ctx context.Context, lookup func(context.Context, int) ([]int64, error)) error {
	for count := max(l.Limit, 1); ; count = max(count, min(4*count, 1<<16)) {
		seqs, err := lookup(ctx, count)
		if err != nil {
			return err
		}
		slices.SortFunc(seqs, cmp.Compare)
		seqs = slices.Compact(seqs)
		if !l.Oldest {
			slices.Reverse(seqs)
		}
		for some := range slices.Chunk(seqs[:min(count, len(seqs))], fetchSize) {
			if err := l.add(ctx, l.whereAmong(some)); err != nil || l.full() {
				return err
			}
		}
		if len(seqs) < count {
			return nil
		}
		l.left = l.left.beyond(seqs[count-1])
	}
}

func (l *listing) whereAmong(seqs []int64) *state.Where {
	w := l.where()
	l.whereParty(w)
	var places strings.Builder
	for i := 1; i < fetchSize; i++ {
		w.Args = append(w.Args, seqs[i%len(seqs)])
		fmt.Fprintf(&places, ", $%d", len(w.Args))
	}
	w.And(true, "seq IN (?"+places.String()+")", seqs[0])
	return w
}

// positions returns the first so many in what is left of the span, of the rows of a table that meet a condition.
func (l *listing) positions(ctx context.Context, table string, w *state.Where, count int) (seqs []int64, _ error) {
	l.left.confine(w)
	query := fmt.Sprintf("SELECT seq FROM %s%s ORDER BY seq %s LIMIT $%d", table, w, l.left.order(), len(w.Args)+1)
	err := l.q.Query(ctx, query, append(w.Args, count), func(row state.Scanner) error {
		var seq int64
		err := row.Scan(&seq)
		seqs = append(seqs, seq)
		return err
	})
	return seqs, err
}

func (l *listing) ofUser(ctx context.Context, count int) (all []int64, _ error) {
	for _, party := range []string{"caller", "proposer"} {
		w := l.where()
		w.And(true, party+"_user = ? AND "+party+"_user <> ''", state.Text(l.User))
		w.And(l.Role != "", party+"_role = ?", state.Text(l.Role))
		seqs, err := l.positions(ctx, "ontogate_audit", w, count)
		if err != nil {
			return nil, err
		}
		all = append(all, seqs...)
	}
	return all, nil
}

func (l *listing) ofRows(ctx context.Context, count int) (all []int64, _ error) {
	for _, name := range l.Rows {
		w := new(state.Where)
		w.And(true, "domain = ?", l.domain)
		w.And(true, "row_hash = ?", name)
		seqs, err := l.positions(ctx, "ontogate_audit_rows", w, count)
		if err != nil {
			return nil, err
		}
		all = append(all, seqs...)
	}
	for _, name := range l.Seen {
		seqs, err := whoSaw(ctx, l.q, l.domain, name, l.left, count)
		if err != nil {
			return nil, err
		}
		all = append(all, seqs...)
	}
	return all, nil
}
