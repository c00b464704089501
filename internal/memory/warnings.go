package memory

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"

	"github.com/ontogate/ontogate/internal/base/nearest"
	"github.com/ontogate/ontogate/internal/memory/search"
	"github.com/ontogate/ontogate/internal/memory/vocabulary"
	"github.com/ontogate/ontogate/internal/rdf"
	"github.com/ontogate/ontogate/internal/rdf/store"
	"github.com/ontogate/ontogate/internal/state"
	"github.com/ontogate/ontogate/internal/state/review"
	"github.com/ontogate/ontogate/sif"
)

// maxDuplicateChecks is how many of a change's labels and statements are looked for elsewhere.
const maxDuplicateChecks = 2000

// A newLabel is a label of a resource that the memory has nothing about yet.
type newLabel struct {
	store.Triple
	words []string
}

func (t *checkedDraft) newLabels() (all []newLabel) {
	for _, triple := range t.difference.Add {
		if !slices.Contains(t.base.labels, triple.P) || t.terms.Kind(triple.O) != rdf.Literal || t.base.closure.Asserted().Count(triple.S, store.Any, store.Any) > 0 {
			continue
		}
		all = append(all, newLabel{triple, search.Words(t.terms.Term(triple.O).Value)})
		if len(all) == maxDuplicateChecks {
			break
		}
	}
	return all
}

// normalized is the same for labels that differ only in case, accents, punctuation and the order of their words.
func (n newLabel) normalized() string {
	return strings.Join(slices.Sorted(slices.Values(n.words)), " ")
}

// warn adds the warnings about duplicates and undescribed resources.
func (t *checkedDraft) warn() {
	t.warnOfDuplicates()
	t.warnOfRepeatedNotes()
	after := t.closure.Asserted()
	warned := map[store.ID]bool{}
	described := func(id store.ID) bool { return after.Count(id, store.Any, store.Any) > 0 || t.isExternalRow(id) }
	for _, triple := range t.change.Add {
		if triple.P == t.base.rdfType || t.terms.Kind(triple.O) != rdf.IRI || warned[triple.O] || described(triple.O) || t.leadsOutside(triple) {
			continue
		}
		warned[triple.O] = true
		t.warnings.add(sif.UndescribedTarget, func() sif.Finding {
			f := t.findingAt(triple, "Check its spelling with a search, or describe it too.", "nothing is known about %s", t.name(triple.O))
			f.Related = t.terms.Term(triple.O).Value
			return f
		})
	}
	for _, triple := range t.change.Remove {
		if n := after.Count(store.Any, store.Any, triple.S); n > 0 && !warned[triple.S] && !described(triple.S) {
			warned[triple.S] = true
			t.warnings.add(sif.UndescribedTarget, func() sif.Finding {
				return t.findingAt(triple, "Retract those too.", "nothing would be known about %s, to which %d statements still lead", t.name(triple.S), n)
			})
		}
	}
}

// leadsOutside reports whether the object of a statement is not one that the memory would describe.
func (d *draft) leadsOutside(t store.Triple) bool {
	p := d.terms.Term(t.P).Value
	return d.vocab.Attributes[p] || strings.HasPrefix(p, rdf.OWLNS) || p == rdf.RDFSNS+"seeAlso" || p == rdf.RDFSNS+"isDefinedBy" || d.terms.Term(t.O) == rdf.Nil
}

// isExternalRow reports whether a resource stands for a row that is outside the memory.
func (d *draft) isExternalRow(id store.ID) bool {
	b := d.vocab.Binding
	if iri := d.terms.Term(id).Value; strings.HasPrefix(iri, b.Base) {
		for _, e := range d.opts.Domain.Ontology.Entities {
			if !b.Holds(e) && strings.HasPrefix(iri, b.Folder(e)) {
				return true
			}
		}
	}
	return false
}

func (t *checkedDraft) warnOfDuplicates() {
	graph := t.closure.Graph()
	warned := map[store.ID]bool{}
	earlier := map[string]store.Triple{}
	for _, n := range t.newLabels() {
		consider := func(other store.Triple) {
			if warned[n.S] || other.S == n.S || t.base.declared[other.S] || !slices.Contains(t.base.labels, other.P) || !t.shareClass(n.S, other.S) {
				return
			}
			warned[n.S] = true
			t.warnings.add(sif.PossibleDuplicate, func() sif.Finding {
				f := t.findingAt(n.Triple, "If they are the same, say it about that one instead.", "%s, %s, may be %s, %s", t.name(n.S), t.name(n.O), t.name(other.S), t.name(other.O))
				f.Related = t.terms.Term(other.S).Value
				return f
			})
		}
		// Labels that differ in a digit are of different things.
		lenient := !strings.ContainsAny(n.normalized(), "0123456789")
		t.base.index.Alike(t.base.source(t.base.closure), n.words, lenient, func(other store.Triple) bool {
			if graph.Has(other) {
				consider(other)
			}
			return !warned[n.S]
		})
		if other, found := earlier[n.normalized()]; found && len(n.words) > 0 {
			consider(other)
		}
		earlier[n.normalized()] = n.Triple
	}
}

// shareClass reports whether two resources share a class, or one of them has none.
func (t *checkedDraft) shareClass(a, b store.ID) bool {
	graph := t.closure.Graph()
	classes := graph.Match(a, t.base.rdfType, store.Any)
	return len(classes) == 0 || graph.Count(b, t.base.rdfType, store.Any) == 0 ||
		slices.ContainsFunc(classes, func(c store.Triple) bool { return graph.Has(store.Triple{S: b, P: c.P, O: c.O}) })
}

// maxMarks is how many marks a proposal keeps: the lowest, so that two large ones which overlap keep the same.
const maxMarks = 100

// A mark is the hash of a statement, of a note's text, or of a new resource's class and label, by which other proposals are recognised as repeats.
type mark struct {
	hash   int64
	triple store.Triple
}

func (t *checkedDraft) marks(proposer sif.Caller) (marks []mark) {
	add := func(triple store.Triple, kind, text string) {
		sum := sha256.Sum256([]byte(t.log.Domain + "\x00" + kind + text))
		marks = append(marks, mark{int64(binary.BigEndian.Uint64(sum[:])), triple})
	}
	for i, triples := range [][]store.Triple{t.change.Add, t.change.Remove} {
		for _, triple := range triples[:min(maxDuplicateChecks, len(triples))] {
			statement := t.terms.Decode(triple)
			if i == 1 || !strings.HasPrefix(statement.S.Value, vocabulary.NotePrefix) {
				add(triple, "+-"[i:i+1], statement.String())
			} else if statement.P == vocabulary.Text { // only its proposer may learn of a note that is not approved
				add(triple, "~", fmt.Sprintf("%q %q", proposer, search.Words(statement.O.Value)))
			}
		}
	}
	for _, n := range t.newLabels() {
		classes := []string{}
		for _, class := range t.closure.Asserted().Match(n.S, t.base.rdfType, store.Any) {
			classes = append(classes, t.terms.Term(class.O).Value)
		}
		slices.Sort(classes)
		add(n.Triple, "=", strings.Join(append(classes, n.normalized()), " "))
	}
	slices.SortFunc(marks, func(a, b mark) int { return cmp.Compare(a.hash, b.hash) })
	marks = slices.CompactFunc(marks, func(a, b mark) bool { return a.hash == b.hash })
	return marks[:min(maxMarks, len(marks))]
}

// parameters returns "$2, $3" in that form for each mark, and the arguments, of which the proposal is the first.
func parameters(form, proposal string, marks []mark) (string, []any) {
	parts := make([]string, len(marks))
	args := state.Args(proposal)
	for i, m := range marks {
		parts[i] = fmt.Sprintf(form, i+2)
		args = append(args, m.hash)
	}
	return strings.Join(parts, ", "), args
}

// maxRepeats is how many other proposals one is said to repeat.
const maxRepeats = 5

// warnOfRepeats looks for the marks in the proposals, other than this one, that wait or were rejected.
func (t *checkedDraft) warnOfRepeats(ctx context.Context, tx *state.Tx, proposal string, marks []mark) error {
	type repeat struct {
		proposal string
		mark     int64
	}
	if len(marks) == 0 {
		return nil
	}
	var repeats []repeat
	list, args := parameters("$%d", proposal, marks)
	err := tx.Query(ctx, fmt.Sprintf(`SELECT proposal, min(mark) FROM ontogate_memory_marks JOIN ontogate_proposals ON id = proposal
		WHERE proposal <> $1 AND mark IN (%s) AND state IN ('pending', 'rejected') GROUP BY proposal ORDER BY max(seq) DESC LIMIT %d`, list, maxRepeats),
		args, func(row state.Scanner) error {
			var r repeat
			err := row.Scan(&r.proposal, &r.mark)
			repeats = append(repeats, r)
			return err
		})
	if err != nil {
		return err
	}
	for _, r := range repeats {
		other, err := review.Load(ctx, tx, t.log.Domain, r.proposal)
		if err != nil {
			return err
		}
		triple := marks[slices.IndexFunc(marks, func(m mark) bool { return m.hash == r.mark })].triple
		code := sif.DuplicatePending
		outcome := "is waiting for review"
		hint := "Wait for that one or, if it is yours, amend it."
		if other.State == sif.StateRejected {
			code = sif.PreviouslyRejected
			outcome = "was rejected"
			hint = ""
			if other.Decision.Comment != "" {
				hint = "The reviewer said: " + nearest.Clip(other.Decision.Comment)
			}
		}
		t.warnings.add(code, func() sif.Finding {
			f := t.findingAt(triple, hint, "the proposal %s says some of the same about %s, and %s", other.ID, t.name(triple.S), outcome)
			f.Related = other.ID
			return f
		})
	}
	return nil
}

// saveMarks replaces those of a proposal.
func saveMarks(ctx context.Context, tx *state.Tx, proposal string, marks []mark) error {
	_, err := tx.Exec(ctx, "DELETE FROM ontogate_memory_marks WHERE proposal = $1", proposal)
	if err == nil && len(marks) > 0 {
		list, args := parameters("($1, $%d)", proposal, marks)
		_, err = tx.Exec(ctx, "INSERT INTO ontogate_memory_marks (proposal, mark) VALUES "+list, args...)
	}
	return err
}
