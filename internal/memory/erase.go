package memory

import (
	"context"
	"encoding/json"
	"slices"
	"strings"

	"github.com/ontogate/ontogate/internal/memory/journal"
	"github.com/ontogate/ontogate/internal/rdf"
	"github.com/ontogate/ontogate/internal/rdf/store"
	"github.com/ontogate/ontogate/internal/state"
	"github.com/ontogate/ontogate/internal/state/erasure"
)

// The memory as stores of people's data. They need no vocabulary, so they also serve a domain that has given up its memory.
var (
	// ErasableNotes must come before ErasableLog, which makes every process drop what it holds of both.
	ErasableNotes = erasure.Store{Name: "private notes", Tables: []string{"ontogate_memory_notes"}, Erase: eraseNotes}
	// ErasableLog must come before the proposals, which it tells the pass of.
	ErasableLog = erasure.Store{
		Name:   "changes to the memory",
		Tables: []string{"ontogate_memory_log", "ontogate_memory_blocks", "ontogate_memory_marks", "ontogate_memory_usage", "ontogate_memory_vectors"},
		Erase:  eraseLog,
	}
)

func eraseNotes(ctx context.Context, p *erasure.Pass) error {
	redact := func(cells []string) (*erasure.Edit, error) {
		iri := cells[0]
		var n privateNote
		if err := json.Unmarshal([]byte(cells[3]), &n.Note); err != nil {
			return nil, err
		}
		before, _ := json.Marshal(n.Note) // it holds only text
		n.redact(p.Subject)
		after, _ := json.Marshal(n.Note)
		gone := p.IsResource(iri)
		if !gone && slices.Equal(before, after) {
			return nil, nil
		}
		edit := new(erasure.Edit)
		if !gone {
			edit.Hash = erasure.Hash(string(after))
		}
		edit.Save = func(ctx context.Context, tx *state.Tx) error {
			if err := deleteNote(ctx, tx, p.Domain, cells[1], iri); err != nil || gone {
				return err
			}
			// A note never changes under its number.
			_, err := tx.Exec(ctx, "INSERT INTO ontogate_memory_notes (domain, owner, iri, created, note) VALUES ($1, $2, $3, CAST(CAST($4 AS TEXT) AS BIGINT), $5)",
				p.Domain, cells[1], iri, cells[2], string(after))
			return err
		}
		return edit, nil
	}
	return p.Rewrite(ctx, erasure.Table{Name: "ontogate_memory_notes", Key: "seq", First: int64(0), Columns: "iri, owner, created, note", Redact: redact})
}

func (n *privateNote) redact(s *erasure.Subject) {
	n.Text = s.Prose(n.Text, slices.ContainsFunc(n.About, s.IsResource))
	n.Source = s.Value(n.Source)
	n.Tags = slices.DeleteFunc(n.Tags, s.StandsIn)
	for _, iris := range []*[]string{&n.About, &n.Supersedes} {
		*iris = slices.DeleteFunc(*iris, s.IsResource)
		for i, iri := range *iris {
			(*iris)[i] = s.IRI(iri)
		}
	}
}

// A logErasure works out what becomes of the log, and of the statements of proposals.
type logErasure struct {
	*erasure.Pass
	log  journal.Log
	dict *store.Dict
	// read is the last change that it has seen.
	read  int64
	terms map[store.ID]redactedTerm
	// standing counts, for each statement with a marker, the assertions that have become it. The log may assert it only once.
	standing map[store.Triple]int
	edits    []changeEdit
	// touched holds the resources of the statements that change.
	touched map[string]bool
}

// A redactedTerm is what becomes of a term: [store.Any] if its statements go.
type redactedTerm struct {
	id     store.ID
	marked bool
}

// A changeEdit is a change or a proposal as it is to be. Blocks is nil if its statements stay.
type changeEdit struct {
	journal.Change
	blocks [][]byte
	about  bool
}

// eraseLog rewrites the log in one transaction, since a change retracts what an earlier one asserts. That reads only what is new or touched.
func eraseLog(ctx context.Context, p *erasure.Pass) error {
	e := &logErasure{
		Pass: p, log: journal.Log{Domain: p.Domain}, dict: store.NewDict(),
		terms: map[store.ID]redactedTerm{}, standing: map[store.Triple]int{}, touched: map[string]bool{},
	}
	ids, err := e.log.Unlogged(ctx, p.DB)
	if err != nil {
		return err
	}
	proposals, err := e.redactProposals(ctx, p.DB, ids)
	if err != nil {
		return err
	}
	if err := e.readLog(ctx, p.DB); err != nil {
		return err
	}
	if p.Preview {
		e.note(append(e.edits, proposals...))
		return nil
	}
	ids = nil
	for _, edit := range proposals {
		ids = append(ids, edit.ID)
	}
	return p.DB.Write(ctx, p.Domain, func(tx *state.Tx) error { return e.save(ctx, tx, ids) })
}

func (e *logErasure) readLog(ctx context.Context, q state.Querier) error {
	return e.log.Read(ctx, q, e.read, e.dict, func(c journal.Change, statements store.Change) error {
		e.read = c.Seq
		if edit, changed := e.redactChange(c, statements, e.standing); changed {
			e.edits = append(e.edits, edit)
		}
		return nil
	})
}

// redactProposals returns the edits of those among some proposals that are touched, and not in the log.
func (e *logErasure) redactProposals(ctx context.Context, q state.Querier, ids []string) (edits []changeEdit, _ error) {
	for _, id := range ids {
		statements, editors, err := e.log.LoadWithEditors(ctx, q, id, e.dict)
		if err != nil {
			return nil, err
		}
		edit, changed := e.redactChange(journal.Change{ID: id, Editors: editors}, statements, nil)
		if !changed {
			continue
		}
		if logged, err := e.log.Has(ctx, q, id); err != nil {
			return nil, err
		} else if !logged {
			edits = append(edits, edit)
		}
	}
	return edits, nil
}

// redactChange takes the changes of the log in their order. Standing is nil for a proposal.
func (e *logErasure) redactChange(c journal.Change, statements store.Change, standing map[store.Triple]int) (edit changeEdit, changed bool) {
	editors := journal.Editors{}
	// net holds what the change does to each statement with a marker, and marked their order.
	net := map[store.Triple]int{}
	var marked []store.Triple
	redact := func(triples []store.Triple, step int) (kept []store.Triple) {
		for _, t := range triples {
			s := e.term(t.S)
			p := e.term(t.P)
			o := e.term(t.O)
			next := store.Triple{S: s.id, P: p.id, O: o.id}
			if editor, edited := c.Editors[t]; edited {
				editors[next] = editor
			}
			if next != t {
				changed = true
				e.touched[fullName(e.dict.Term(t.S))] = true
				e.touched[fullName(e.dict.Term(t.O))] = true // a rule may have given it the texts
			}
			switch {
			case s.id == store.Any || p.id == store.Any || o.id == store.Any:
				edit.about = edit.about || s.id == store.Any
			case s.marked || p.marked || o.marked:
				net[next] += step
				marked = append(marked, next)
			default:
				kept = append(kept, next)
			}
		}
		return kept
	}
	kept := store.Change{Add: redact(statements.Add, 1), Remove: redact(statements.Remove, -1)}
	for _, t := range marked {
		step := net[t]
		delete(net, t)
		before := standing[t]
		if step > 0 && before == 0 {
			kept.Add = append(kept.Add, t)
		} else if step < 0 && before+step <= 0 {
			kept.Remove = append(kept.Remove, t)
		}
		if standing != nil {
			standing[t] += step
		}
	}
	if changed || len(kept.Add) != len(statements.Add) || len(kept.Remove) != len(statements.Remove) {
		edit.blocks = journal.Encode(e.dict, kept, editors)
	}
	edit.Change = c
	edit.Reason = e.Prose(c.Reason, edit.about)
	edit.Comment = e.Prose(c.Comment, edit.about)
	return edit, edit.blocks != nil || edit.Reason != c.Reason || edit.Comment != c.Comment
}

func (e *logErasure) term(id store.ID) redactedTerm {
	if known, found := e.terms[id]; found {
		return known
	}
	t := e.dict.Term(id)
	gone := false
	switch {
	case t.Kind != rdf.Literal && e.IsResource(fullName(t)):
		gone = true
	case t.Kind != rdf.Literal:
		t.Value = e.IRI(t.Value)
	case isText(t):
		t.Value = e.Value(t.Value)
	default: // a number or a time has no room for the marker
		gone = e.StandsIn(t.Value)
	}
	redacted := redactedTerm{id: store.Any}
	if !gone {
		redacted = redactedTerm{e.dict.Intern(t), erasure.Marked(t.Value)}
	}
	e.terms[id] = redacted
	return redacted
}

func isText(t rdf.Term) bool { return t.Datatype == rdf.XSDString || t.Lang != "" }

func (e *logErasure) note(edits []changeEdit) {
	for _, edit := range edits {
		texts := []string{edit.Reason, edit.Comment}
		for _, block := range edit.blocks {
			texts = append(texts, string(block))
		}
		e.Proposals[edit.ID] = edit.about
		e.Note(erasure.Place{ID: edit.ID, Hash: erasure.Hash(texts...)})
	}
}

// save takes the ids of the proposals that were touched when they were read.
func (e *logErasure) save(ctx context.Context, tx *state.Tx, ids []string) error {
	if err := e.readLog(ctx, tx); err != nil {
		return err
	}
	proposals, err := e.redactProposals(ctx, tx, ids)
	if err != nil {
		return err
	}
	edits := slices.Concat(e.edits, proposals)
	for _, edit := range edits {
		if err := e.saveEdit(ctx, tx, edit); err != nil {
			return err
		}
	}
	e.note(edits)
	for _, table := range []string{"ontogate_memory_usage", "ontogate_memory_vectors"} {
		if err := e.deleteByResource(ctx, tx, table); err != nil {
			return err
		}
	}
	// The vectors of what callers have proposed may be of any row. Those that are still needed are made again.
	if _, err := tx.Exec(ctx, "DELETE FROM ontogate_memory_vectors WHERE domain = $1 AND owner <> '' AND iri NOT IN (SELECT iri FROM ontogate_memory_notes)", e.Domain); err != nil {
		return err
	}
	return e.log.MarkRewritten(ctx, tx)
}

func (e *logErasure) saveEdit(ctx context.Context, tx *state.Tx, edit changeEdit) error {
	if edit.blocks != nil {
		if err := e.log.Save(ctx, tx, edit.ID, edit.blocks); err != nil {
			return err
		}
	}
	if err := saveMarks(ctx, tx, edit.ID, nil); err != nil {
		return err
	}
	return e.log.Reword(ctx, tx, edit.Change)
}

// deleteByResource removes the rows of the resources that are erased or renamed, and the vectors of all that are touched.
func (e *logErasure) deleteByResource(ctx context.Context, tx *state.Tx, table string) error {
	var rows [][]any
	err := tx.Query(ctx, "SELECT DISTINCT iri FROM "+table+" WHERE domain = $1", state.Args(e.Domain), func(row state.Scanner) error {
		var iri string
		err := row.Scan(&iri)
		if e.IsResource(iri) || e.StandsIn(iri) || e.touched[iri] && strings.HasSuffix(table, "vectors") {
			rows = append(rows, state.Args(e.Domain, iri))
		}
		return err
	})
	if err != nil {
		return err
	}
	return state.Tabulate(tx, rows, func(list string, args []any) error {
		_, err := tx.Exec(ctx, "DELETE FROM "+table+" WHERE (domain, iri) IN ("+list+")", args...)
		return err
	})
}
