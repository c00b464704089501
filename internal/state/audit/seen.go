package audit

import (
	"cmp"
	"context"
	"encoding/binary"
	"hash/crc32"
	"maps"
	"slices"

	"github.com/ontogate/ontogate/internal/state"
	"github.com/ontogate/ontogate/sif"
)

// This file is the index from a row to the records that have seen it.
//
// An index row for each key would cost a read several times its own time. So the index is a log-structured
// merge tree of hashes: an append writes one run for all its records, small runs are merged into larger ones,
// and a lookup reads one bucket of each run.

// A SeenName is the hash that stands for a row in [Filter.Seen]. Two rows may have the same.
type SeenName uint32

// NameSeen returns the name of the row with that [sif.KeyText], in the family whose root is entity.
func NameSeen(entity, key string) SeenName {
	return seenNames([]sif.Seen{{Entity: entity, Keys: []string{key}}})[0]
}

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

func seenNames(seen []sif.Seen) (names []SeenName) {
	var text []byte
	for _, s := range seen {
		names = slices.Grow(names, len(s.Keys))
		family := crc32.Checksum([]byte(s.Entity+" "), castagnoli)
		for _, key := range s.Keys {
			text = append(text[:0], key...)
			names = append(names, SeenName(crc32.Update(family, castagnoli, text)))
		}
	}
	return names
}

// postings is a list of them as it is stored. Each is a [SeenName] and then the distance of a record from the start
// of its run, in four bytes each, little-endian.
type postings []byte

const postingBytes = 8

func (p postings) with(name SeenName, offset int64) postings {
	return binary.LittleEndian.AppendUint64(p, uint64(name)|uint64(offset)<<32)
}

func (p postings) len() int64 { return int64(len(p) / postingBytes) }

func (p postings) at(i int64) (name SeenName, offset int64) {
	both := binary.LittleEndian.Uint64(p[i*postingBytes:])
	return SeenName(both), int64(both >> 32)
}

// A run is the postings of the records from first to last.
type run struct{ first, last, postings, buckets int64 }

const (
	// bucketPostings is about how many a lookup reads of one run.
	bucketPostings = 1000
	// minMerge is the fewest runs that are merged.
	minMerge = 8
	// fullRun is the number of postings from which a run is not merged again, so that a merge fits into a short transaction.
	fullRun = 1 << 19
	// tierRatio is how many times larger the runs of a tier are than those of the one below.
	tierRatio = 16
)

func (r run) bucketOf(name SeenName) int64 { return int64(name) * r.buckets >> 32 }

// bucketOfSQL is [run.bucketOf] for the run r and the name $2.
const bucketOfSQL = "CAST($2 AS BIGINT) * r.buckets / 4294967296"

// addRun indexes the records from first to last, together with the runs before them if those are due to be merged.
func addRun(ctx context.Context, tx *state.Tx, domain string, first, last int64, added postings) error {
	if len(added) == 0 {
		return nil
	}
	runs := []run{{first: first, last: last, postings: added.len()}}
	err := tx.Query(ctx, "SELECT first_seq, last_seq, postings FROM ontogate_audit_runs WHERE domain = $1 ORDER BY last_seq DESC LIMIT 100", state.Args(domain), func(row state.Scanner) error {
		var r run
		if err := row.Scan(&r.first, &r.last, &r.postings); err != nil {
			return err
		} else if r.postings >= fullRun {
			return state.ErrEnough
		}
		runs = append(runs, r)
		return nil
	})
	if err != nil {
		return err
	}
	runs = runs[:dueForMerge(runs)]
	merged := run{first: runs[len(runs)-1].first, last: last}
	parts := []runPart{{first, added}}
	if len(runs) > 1 {
		earlier, err := takeRuns(ctx, tx, domain, merged.first)
		if err != nil {
			return err
		}
		parts = append(parts, earlier...)
	}
	return writeRun(ctx, tx, domain, merged, parts)
}

// dueForMerge returns how many of some runs, the newest first, become one: those below a tier, once there are enough to reach it.
func dueForMerge(runs []run) int {
	for tier := int64(fullRun); tier > 1; tier /= tierRatio {
		count := 0
		var sum int64
		for count < len(runs) && runs[count].postings < tier {
			sum += runs[count].postings
			count++
		}
		if count >= minMerge && sum >= tier {
			return count
		}
	}
	return 1
}

// A runPart is some postings of a run that starts at first.
type runPart struct {
	first int64
	postings
}

// takeRuns removes the runs from a record on, and returns their postings.
func takeRuns(ctx context.Context, tx *state.Tx, domain string, from int64) (parts []runPart, _ error) {
	err := tx.Query(ctx, `SELECT r.first_seq, b.postings FROM ontogate_audit_runs r JOIN ontogate_audit_buckets b ON b.run = r.last_seq
		WHERE r.domain = $1 AND b.domain = $1 AND r.last_seq >= $2 AND b.run >= $2`, state.Args(domain, from), func(row state.Scanner) error {
		var part runPart
		err := row.Scan(&part.first, (*[]byte)(&part.postings))
		parts = append(parts, part)
		return err
	})
	if err != nil {
		return nil, err
	}
	return parts, deleteRuns(ctx, tx, domain, ">=", from)
}

// deleteRuns removes those whose last record compares so with a position.
func deleteRuns(ctx context.Context, tx *state.Tx, domain, operator string, seq int64) error {
	if _, err := tx.Exec(ctx, "DELETE FROM ontogate_audit_buckets WHERE domain = $1 AND run "+operator+" $2", domain, seq); err != nil {
		return err
	}
	_, err := tx.Exec(ctx, "DELETE FROM ontogate_audit_runs WHERE domain = $1 AND last_seq "+operator+" $2", domain, seq)
	return err
}

func writeRun(ctx context.Context, tx *state.Tx, domain string, r run, parts []runPart) error {
	for _, part := range parts {
		r.postings += part.len()
	}
	r.buckets = 1 + r.postings/bucketPostings
	sizes := make([]int, r.buckets)
	for _, part := range parts {
		for i := range part.len() {
			name, _ := part.at(i)
			sizes[r.bucketOf(name)] += postingBytes
		}
	}
	room := make(postings, r.postings*postingBytes)
	buckets := make([]postings, r.buckets)
	for i, size := range sizes {
		buckets[i] = room[:0:size]
		room = room[size:]
	}
	for _, part := range parts {
		for i := range part.len() {
			name, offset := part.at(i)
			bucket := &buckets[r.bucketOf(name)]
			*bucket = bucket.with(name, part.first+offset-r.first)
		}
	}
	var rows [][]any
	for i, bucket := range buckets {
		if len(bucket) > 0 {
			rows = append(rows, state.Args(domain, r.last, int64(i), []byte(bucket)))
		}
	}
	if err := insert(ctx, tx, "ontogate_audit_buckets (domain, run, bucket, postings)", rows, ""); err != nil {
		return err
	}
	_, err := tx.Exec(ctx, "INSERT INTO ontogate_audit_runs (domain, last_seq, first_seq, postings, buckets) VALUES ($1, $2, $3, $4, $5)", domain, r.last, r.first, r.postings, r.buckets)
	return err
}

// eachBucket visits the bucket that a name has in each run which holds some of the records between two positions.
// It is one statement, so that a merge cannot come in between, and its subquery leaves no planner a choice but the primary key.
func eachBucket(ctx context.Context, q state.Querier, domain string, name SeenName, between span, visit func(run, postings) error) error {
	return q.Query(ctx, `SELECT first_seq, last_seq, buckets, (SELECT b.postings FROM ontogate_audit_buckets b WHERE b.domain = $1 AND b.run = r.last_seq AND b.bucket = `+bucketOfSQL+`)
		FROM ontogate_audit_runs r WHERE domain = $1 AND last_seq > $3 AND first_seq < $4 ORDER BY last_seq `+between.order(),
		state.Args(domain, int64(name), between.after, between.before), func(row state.Scanner) error {
			var r run
			var bucket []byte
			if err := row.Scan(&r.first, &r.last, &r.buckets, &bucket); err != nil {
				return err
			}
			return visit(r, bucket)
		})
}

// whoSaw returns the positions of records that have seen a row of that name: in the span's order, the first so many at least.
func whoSaw(ctx context.Context, q state.Querier, domain string, name SeenName, between span, enough int) (seqs []int64, _ error) {
	err := eachBucket(ctx, q, domain, name, between, func(r run, bucket postings) error {
		for i := range bucket.len() {
			if other, offset := bucket.at(i); other == name && between.holds(r.first+offset) {
				seqs = append(seqs, r.first+offset)
			}
		}
		if len(seqs) < enough {
			return nil
		}
		slices.SortFunc(seqs, cmp.Compare)
		seqs = slices.Compact(seqs)
		if len(seqs) < enough {
			return nil
		}
		return state.ErrEnough
	})
	return seqs, err
}

// dropPostings removes those of some names, each in some records.
func dropPostings(ctx context.Context, tx *state.Tx, domain string, records map[SeenName]map[int64]bool) error {
	for name, seqs := range records {
		all := slices.Sorted(maps.Keys(seqs))
		rewritten := map[run]postings{}
		err := eachBucket(ctx, tx, domain, name, span{after: all[0] - 1, before: all[len(all)-1] + 1}, func(r run, bucket postings) error {
			kept := postings{}
			for i := range bucket.len() {
				if other, offset := bucket.at(i); other != name || !seqs[r.first+offset] {
					kept = kept.with(other, offset)
				}
			}
			if len(kept) < len(bucket) {
				rewritten[r] = kept
			}
			return nil
		})
		if err != nil {
			return err
		}
		for r, kept := range rewritten {
			const update = "UPDATE ontogate_audit_buckets SET postings = $4 WHERE domain = $1 AND run = $2 AND bucket = $3"
			if _, err := tx.Exec(ctx, update, domain, r.last, r.bucketOf(name), []byte(kept)); err != nil {
				return err
			}
		}
	}
	return nil
}
