package engine

import (
	"fmt"
	"slices"
	"strings"

	"github.com/ontogate/ontogate/sif"
)

// maxCandidates is how many rows the error of an ambiguous match lists.
const maxCandidates = 5

// targets returns the rows that a write is about, if the caller may do it to each.
func (t *Tx) targets(w *write) ([]*record, error) {
	records, err := t.locate(w.view, w.target)
	for _, r := range records {
		if err := t.checkTarget(w, r); err != nil {
			return nil, err
		}
	}
	return records, err
}

// checkTarget refuses a write of a row that has been found for it. A subtype may have a narrower grant than the entity that
// the intent named, and the role may find more rows than it writes.
func (t *Tx) checkTarget(w *write, r *record) (err error) {
	readOnly := func(a assignment) bool { return !w.view.role.Writes(r.entity, w.verb, a.property) }
	allowed := w.view.can(r.entity, w.verb) && !slices.ContainsFunc(w.data, readOnly)
	if allowed && w.view.hasSeveralEntries(r.entity) {
		allowed, err = t.entryAllows(w.view, w.need(), r)
	}
	if allowed || err != nil {
		return err
	}
	return refuse(sif.Forbidden, "op", "", "the role %s may not do this to %s", w.view.role.Name, r.describe(w.view))
}

func (t *Tx) one(v *view, target *target) (*record, error) {
	if known := t.lookahead.target(target); known != nil {
		return known, nil
	}
	records, err := t.locate(v, target)
	if err != nil {
		return nil, err
	}
	t.lookahead.keepTarget(target, records[0])
	return records[0], nil
}

// locate returns exactly as many rows as the target expects.
func (t *Tx) locate(v *view, target *target) ([]*record, error) {
	if target.ref != nil {
		r := t.created[target.ref]
		if r == nil || r.deleted {
			return nil, refuse(sif.NotFound, target.path, "Name it with filters if it exists.", "the %s that this refers to was deleted, or not created in this transaction", target.ref.entity.Name)
		}
		if target.table != nil && r.original != nil {
			target = new(*target)
			target.ref = nil
			target.where = r.identity()
			return t.locate(v, target)
		}
		return []*record{r}, nil
	}
	e := target.table.entity
	records, err := t.load(target.table, target.where, target.expect+maxCandidates)
	switch n := len(records); {
	case err != nil || n == target.expect:
		return records, err
	case target.implied && target.path != "":
		return nil, refuse(sif.NotFound, target.path, "No other batch fixes this: connect as a user whose id names one row.", "the caller is not exactly one %s", e.Name)
	case target.implied && n == 0:
		return nil, refuse(sif.NotFound, "entity", "", "the caller has no %s", e.Name)
	case target.implied:
		return nil, refuse(sif.TargetRequired, "filters", strings.TrimSpace(filterHint(e)+" "+describeCandidates(v, records)), "the caller has several rows of %s", e.Name)
	case n == 0:
		return nil, refuse(sif.NotFound, target.path, "Equality is exact: look for the row with a find, using contains for text.", "no %s matches", e.Name)
	case n < target.expect:
		return nil, refuse(sif.NotFound, target.path, "Count them with a find, and set expect to that.", "the filters match %d of %s, not the %d expected", n, e.Name, target.expect)
	}
	count := fmt.Sprint(len(records))
	hint := filterHint(e)
	if len(records) == target.expect+maxCandidates {
		count += " or more"
	}
	if target.path == "filters" || target.path == "from.filters" || target.path == "to.filters" {
		hint += ` To write them all, say how many with "expect".`
	}
	return nil, refuse(sif.Ambiguous, target.path, strings.TrimSpace(describeCandidates(v, records)+" "+hint), "%s rows of %s match, not %d", count, e.Name, target.expect)
}

// describeCandidates names a few rows, of those that the caller could find.
func describeCandidates(v *view, records []*record) string {
	var names []string
	for _, r := range records[:min(len(records), maxCandidates)] {
		if v.can(r.entity, sif.Find) {
			names = append(names, r.describe(v))
		}
	}
	if len(names) == 0 {
		return ""
	}
	return "Among them: " + strings.Join(names, "; ") + "."
}
