package engine

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/ontogate/ontogate/internal/base/nearest"
	"github.com/ontogate/ontogate/internal/domain/access"
	"github.com/ontogate/ontogate/ontology"
	"github.com/ontogate/ontogate/sif"
	"github.com/ontogate/ontogate/source"
)

// This file runs a create with rows, or an upsert. Each row is a create or an update like any other.

const (
	// chunkRows is how many new rows are queued at most.
	chunkRows = 1000
	// previewRows is how many rows the result of an import has, and importedStatements how many statements its trace.
	previewRows, importedStatements = 20, 20
)

// An Import says which file the rows of a batch come from.
type Import struct {
	File   string `json:"file,omitempty"`
	SHA256 string `json:"sha256"`
	Rows   int    `json:"rows"`
}

// Creatable returns the entity of that name, or the error that a create of it would get for its verb.
func (e *Engine) Creatable(vis *access.Visibility, name string) (*ontology.Entity, error) {
	v, err := e.callerView(vis)
	if err != nil {
		return nil, err
	}
	p := v.planner()
	if entity := p.entity(name, ""); entity != nil && p.allowed(entity, sif.Create, "") {
		return entity, nil
	}
	return nil, p.errs
}

// ReportProgress has the plan say from time to time how many of its rows it has written. A new attempt starts over.
func (p *Plan) ReportProgress(to func(rows int)) { p.progress = to }

// withoutRows leaves out of an import's statement what would repeat its file.
func withoutRows(s sif.Statement) sif.Statement {
	const mostBytes = 500
	s.Args = nil
	if len(s.Query) > mostBytes {
		s.Query = strings.ToValidUTF8(s.Query[:mostBytes], "") + "…"
	}
	return s
}

// A rowError is an error of one of the rows of a create.
type rowError struct {
	index int
	err   error
}

func (e *rowError) Error() string { return fmt.Sprintf("rows.%d: %v", e.index, e.err) }
func (e *rowError) Unwrap() error { return e.err }

// atRow ties an error to the row at a place, counted from 1, unless that is zero or the error is another row's.
func atRow(place int, err error) error {
	if err == nil || place == 0 || errors.As(err, new(*rowError)) {
		return err
	}
	return &rowError{place - 1, err}
}

// pathOf returns where in its operation an error is, given the path that it has for a row by itself.
func pathOf(err error, path string) string {
	if e, ok := errors.AsType[*rowError](err); ok {
		return rowPathOf(e.index, path)
	}
	return path
}

func rowPathOf(index int, path string) string {
	row := "rows." + strconv.Itoa(index)
	switch head, name, _ := strings.Cut(path, "."); {
	case head == "resolve":
		return path
	case head == "data" && name != "":
		return row + "." + name
	}
	return row
}

// A rowWriter writes the rows of one operation.
type rowWriter struct {
	*Tx
	w *write
	// records holds the row that each planned one has created or matched.
	records []*record
	// seen holds the values by which rows have been matched.
	seen   map[sif.Value]bool
	buffer []assignment

	creates, updates int
}

func (t *Tx) writeRows(w *write) (sif.Result, error) {
	b := w.bulk
	result := sif.Result{Op: w.verb, Entity: w.entity.Name}
	rw := &rowWriter{Tx: t, w: w, records: make([]*record, 0, len(b.rows)), seen: map[sif.Value]bool{}}
	outer := t.lookahead
	defer func() { t.lookahead = outer }()
	if err := t.lookAhead(w); err != nil {
		return result, err
	}
	for chunk := range slices.Chunk(b.rows, chunkRows) {
		if err := rw.writeChunk(chunk); err != nil {
			return result, err
		}
		if t.plan.progress != nil && t.depth == 0 {
			t.plan.progress(len(rw.records))
		}
	}
	t.created[w] = rw.records[0]
	result.Count = rw.creates + rw.updates
	if b.onExisting != "" {
		result.Created = rw.creates
		result.Updated = rw.updates
		result.Unchanged = len(b.rows) - result.Count
	}
	var err error
	result.Rows, err = rw.resultRows()
	return result, err
}

// place returns what the errors of a row name. Those of a step are the call's.
func (rw *rowWriter) place(index int) int {
	if rw.w.bulk.single || rw.w.view.rights == AuthorRights {
		return 0
	}
	return index + 1
}

func (rw *rowWriter) writeChunk(rows []plannedRow) error {
	start := len(rw.records)
	queues := rw.mayQueue(rw.w)
	for i, row := range rows {
		if rw.plan.imported && rw.depth == 0 {
			rw.steps = 0
		}
		r, err := rw.write(row, rw.place(start+i), queues && !rw.insertFailedHere())
		if err != nil {
			// An earlier row that is still queued may be at fault too, and comes first.
			if refusal(err) != nil && rw.storeErr == nil {
				if earlier := rw.flush(); earlier != nil {
					return earlier
				}
			}
			return atRow(rw.place(start+i), err)
		}
		rw.records = append(rw.records, r)
	}
	if err := rw.flush(); err != nil {
		return err
	}
	for i, row := range rows {
		if r := rw.records[start+i]; r.original == nil {
			if err := rw.checkFixed(row, r); err != nil {
				return atRow(rw.place(start+i), err)
			}
		}
	}
	// No later operation can bring an import's rows into the scope, and each that waits costs all that follow.
	if rw.plan.imported && len(rw.unscoped) >= chunkRows {
		if err := rw.checkUnscoped(); err != nil {
			return err
		}
		rw.unscoped = nil
	}
	return rw.ctx.Err()
}

// write creates a row, or does to its match what the upsert says.
func (rw *rowWriter) write(row plannedRow, place int, mayQueue bool) (*record, error) {
	create := rw.w.ofRow(row, sif.Create, rw.buffer)
	rw.buffer = create.data
	match, err := rw.match(row, create)
	switch {
	case err != nil:
		return nil, err
	case match != nil && rw.w.bulk.onExisting == sif.UpdateExisting:
		return match, rw.updateMatch(row, match)
	case match != nil:
		return match, nil
	case row.incomplete != nil:
		return nil, refuse(row.incomplete.Code, row.incomplete.Path, row.incomplete.Hint, "no row matches, and a new %s", row.incomplete.Message)
	}
	r := rw.newRecord(rw.w.entity)
	r.place = place
	rw.creates++
	return r, rw.create(create, r, mayQueue)
}

// match returns the row that agrees with a planned one on the set of an upsert, or nil.
func (rw *rowWriter) match(row plannedRow, create *write) (*record, error) {
	b := rw.w.bulk
	e := rw.w.entity
	if b.onExisting == "" {
		return nil, nil
	}
	values, err := rw.valuesToMatch(row, create)
	id := tupleOf(b.on, values)
	if err != nil || id == nil {
		return nil, err
	}
	path := at("data", b.on[len(b.on)-1].Name)
	names := strings.Join(nearest.Names(b.on), " and ")
	if rw.seen[id] {
		return nil, refuse(sif.Conflict, path, "Keep one of them.", "an earlier one of these rows has the same %s", names)
	}
	rw.seen[id] = true
	if rw.lookahead.isVacant(e, b.on, values) {
		return nil, nil
	}
	if known := rw.lookahead.matches[id]; known != nil && tupleOf(b.on, known.values) == id {
		return known, nil
	}
	found, err := rw.load(b.existing, equalTo(b.on, values), 2)
	if len(found) == 0 && err == nil && slices.ContainsFunc(b.on, (*ontology.Property).Collated) {
		found, err = rw.load(b.existing, collatedEqualTo(b.on, values), 2)
	}
	switch {
	case err != nil:
		return nil, err
	case len(found) == 1:
		return found[0], nil
	case len(found) > 1:
		return nil, refuse(sif.Ambiguous, path, describeCandidates(rw.w.view, found), "several rows of %s have this %s", e.Name, names)
	}
	taken, err := rw.exists(rw.allRows(e.Root()), collatedEqualTo(b.on, values))
	if taken {
		return nil, refuse(sif.Conflict, path, "Choose another value.", "the row with this %s is not one of the caller's rows of %s", names, e.Name)
	}
	return nil, err
}

// valuesToMatch returns at least the values that a new row would have in the set of an upsert, unless they would be generated.
func (rw *rowWriter) valuesToMatch(row plannedRow, create *write) (source.Row, error) {
	on := rw.w.bulk.on
	draft := rw.change(create.view, sif.Create, rw.newRecord(create.entity))
	draft.after = source.Row{}
	fixed := row.assignments(nil, func(c *column) bool { return c.fixed })
	isWorkedOut := func(p *ontology.Property) bool {
		return (p.DefaultFrom != "" || p.Compute != "") && !assigns(create.data, p) && !assigns(fixed, p)
	}
	needsAll := slices.ContainsFunc(on, isWorkedOut)
	for _, p := range create.entity.Properties {
		if p.Default != nil {
			draft.after[p.Name] = p.Default
		}
	}
	for i, a := range create.data {
		if !needsAll && !slices.Contains(on, a.property) {
			continue
		}
		if err := rw.assign(draft, create.data[i:i+1]); err != nil {
			return nil, err
		}
	}
	for _, a := range fixed {
		draft.after[a.property.Name] = a.value
	}
	for _, p := range on {
		var err error
		if isWorkedOut(p) && p.Compute != "" {
			err = rw.compute(draft)
		} else if isWorkedOut(p) {
			err = rw.applyDefaultExpression(draft, p)
		}
		if err != nil {
			return nil, err
		}
	}
	return draft.after, nil
}

// updateMatch leaves a row alone that has the values already, unless that would tell them to a caller who may not read them.
func (rw *rowWriter) updateMatch(row plannedRow, r *record) error {
	w := rw.w.ofRow(row, sif.Update, rw.buffer)
	// The row keeps its own spelling of what it was matched by.
	w.data = slices.DeleteFunc(w.data, func(a assignment) bool { return slices.Contains(rw.w.bulk.on, a.property) })
	for _, a := range w.data {
		if w.view.role.Mask(r.entity, a.property) != "" {
			return refuse(sif.Forbidden, a.path, "Leave it out. It can only be given to a new row.",
				"%s exists, and its %s is masked for the role %s", r.describe(w.view), a.property.Name, w.view.role.Name)
		}
	}
	if err := rw.checkTarget(w, r); err != nil {
		return err
	}
	if err := rw.checkFixed(row, r); err != nil {
		return err
	}
	c := rw.changeBy(w, r)
	if err := rw.assign(c, w.data); err != nil {
		return err
	}
	unreadable := func(a assignment) bool {
		i := slices.IndexFunc(row.columns, func(c column) bool { return c.property == a.property })
		return !w.view.reads(r.entity, a.property) || (i >= 0 && !row.columns[i].comparable)
	}
	if maps.Equal(c.before, c.after) && !slices.ContainsFunc(w.data, unreadable) {
		return nil
	}
	rw.updates++
	return rw.apply(c)
}

// checkFixed refuses a value that cannot be written and that the row does not have. Of a row that exists, that includes the key.
func (rw *rowWriter) checkFixed(row plannedRow, r *record) error {
	isNew := r.original == nil
	for i := range row.columns {
		c := &row.columns[i]
		p := c.property
		v := row.values[i].value
		isMatched := slices.Contains(rw.w.bulk.on, p)
		switch {
		case !c.fixed && (isNew || !c.isKey()), v == r.values[p.Name] && c.naming == nil, v == nil && (isNew || p.Generate != ""), isMatched && !isNew:
		case isNew && isMatched:
			return refuse(sif.NotFound, c.path, "Leave it empty for a new row.", "no %s has the %s %s, and a new one cannot choose it", r.entity.Name, p.Name, nearest.Clip(quote(v)))
		case isNew:
			return refuse(sif.InvalidValue, c.path, "Leave it out.", "%s cannot be written, and a new %s would not have %s there", p.Name, r.entity.Name, nearest.Clip(quote(v)))
		default:
			return refuse(sif.InvalidValue, c.path, "Leave it out.", "%s cannot be changed, and %s does not have %s there", p.Name, r.describe(rw.w.view), nearest.Clip(quote(v)))
		}
	}
	return nil
}

// resultRows returns the rows in the order in which they were given. A caller who cannot find them gets only those of its own making.
func (rw *rowWriter) resultRows() ([]sif.Row, error) {
	records := rw.records
	if rw.plan.imported {
		records = records[:min(len(records), previewRows)]
	}
	if rw.w.view.can(rw.w.entity, sif.Find) {
		return rw.result(rw.w, records)
	}
	rows := []sif.Row{}
	for i, r := range records {
		if r.original == nil {
			rows = append(rows, rw.sentValues(rw.w.ofRow(rw.w.bulk.rows[i], sif.Create, nil), r))
		}
	}
	return rows, nil
}
