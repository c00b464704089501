package app

import (
	"cmp"
	"context"
	"io"
	"slices"
	"strings"

	"github.com/ontogate/ontogate/internal/base/fault"
	"github.com/ontogate/ontogate/internal/base/limit"
	"github.com/ontogate/ontogate/internal/base/tabular"
	"github.com/ontogate/ontogate/internal/domain/access"
	"github.com/ontogate/ontogate/internal/domain/rowfile"
	"github.com/ontogate/ontogate/ontology"
	"github.com/ontogate/ontogate/sif"
)

// An ExportRequest asks for all the rows of a find.
type ExportRequest struct {
	// Text is a batch in JSON, or in YAML if that is set. If it is nil, Batch has it.
	// Its last find is exported, and any others are those that this one uses.
	Text  []byte
	YAML  bool
	Batch sif.Batch
	// Format is CSV if it is empty.
	Format tabular.Format
}

// Export writes all the rows of a find, or as many as its limit says, and counts them. It reads them a page at a time,
// each as a batch of the caller's. Nothing is written if the first is refused. The error is one for [Workspace.Explain].
func (d *Domain) Export(ctx context.Context, who access.Principal, r ExportRequest, to io.Writer) (rows int, _ error) {
	batch, err := d.exportBatch(r)
	if err != nil {
		return 0, err
	}
	find := &batch.Operations[len(batch.Operations)-1]
	wanted := find.Limit
	var columns []tabular.Column
	for {
		if find.Aggregate == nil || len(find.Aggregate.By) > 0 {
			find.Limit = new(d.Workspace.Config.Limits.Rows)
		}
		if wanted != nil && find.Limit != nil {
			find.Limit = new(min(*find.Limit, *wanted-rows))
		}
		page, err := d.exportPage(ctx, who, batch)
		if err == nil && r.Format != tabular.JSONLines && columns == nil {
			columns = d.exportColumns(who, find, page)
			err = tabular.WriteHeader(to, columns)
		}
		switch {
		case err != nil:
		case r.Format == tabular.JSONLines:
			err = tabular.WriteJSONLines(to, page.Rows)
		default:
			err = tabular.WriteCSV(to, columns, page.Rows)
		}
		rows += len(page.Rows)
		if err != nil || !page.More || (wanted != nil && rows >= *wanted) {
			return rows, err
		}
		if page.Next == "" {
			return rows, limit.Exceeded("rows", "Give it a limit.", "this find has more than %d rows, and no pages", rows)
		}
		find.After = page.Next
		find.Offset = 0
	}
}

// exportBatch returns a copy of the request's finds.
func (d *Domain) exportBatch(r ExportRequest) (batch sif.Batch, err error) {
	limits := d.Workspace.Config.Limits
	switch parser := (sif.Parser{Nesting: limits.Nesting, Values: limits.Values}); {
	case r.Format != "" && !slices.Contains(tabular.Formats(), r.Format):
		err = &sif.Error{Path: "format", Code: sif.Malformed, Message: "rows cannot be written in this format", Hint: "Use csv or jsonl."}
	case r.Text == nil:
		batch = r.Batch
	case len(r.Text) > limits.RequestBytes:
		err = limit.Exceeded("requestBytes", "Shorten it.", "the find has more than %d bytes", limits.RequestBytes)
	case r.YAML:
		batch, err = parser.YAML(r.Text)
	default:
		batch, err = parser.JSON(r.Text)
	}
	if err != nil {
		return batch, err
	}
	for i, op := range batch.Operations {
		if op.Op != sif.Find || (op.As == "" && i < len(batch.Operations)-1) {
			return batch, &sif.Error{Index: &i, Code: sif.Malformed, Message: "an export is of one find", Hint: "Before it may stand only finds that it uses."}
		}
	}
	if len(batch.Operations) == 0 {
		return batch, &sif.Error{Code: sif.Malformed, Message: "an export needs a find", Hint: `Send [{"op": "find", "entity": "…"}].`}
	}
	return sif.Batch{Operations: slices.Clone(batch.Operations), Reason: batch.Reason}, nil
}

// exportPage returns the result of the last find, with a single value as a row.
func (d *Domain) exportPage(ctx context.Context, who access.Principal, batch sif.Batch) (page sif.Result, _ error) {
	response := d.Submit(ctx, who, Submission{Batch: batch, ReadOnly: true})
	if response.Status == sif.Refused {
		return page, response.Errors
	} else if response.Status != sif.OK {
		return page, fault.FromResponse(response)
	}
	page = response.Results[len(response.Results)-1]
	if len(page.Truncated) > 0 {
		return sif.Result{}, &sif.Error{
			Path: "relations", Code: sif.LimitExceeded, Hint: "Raise its limit, or export the related rows by themselves.",
			Message: "the export would lack rows of the step " + strings.Join(page.Truncated, ", "),
		}
	}
	if page.Rows == nil {
		page.Rows = []sif.Row{{Names: []string{"value"}, Values: []sif.Value{page.Value}}}
	}
	return page, nil
}

// exportColumns returns the names of the first page, and those that later rows of other subtypes may have.
func (d *Domain) exportColumns(who access.Principal, find *sif.Op, first sif.Result) (columns []tabular.Column) {
	var family []*ontology.Entity
	if e := d.Ontology.Entity(first.Entity); e != nil && find.Aggregate == nil && find.From == nil {
		family = e.Tree()
	}
	add := func(name string) {
		hasDefault := func(e *ontology.Entity) bool { return e.Property(name) != nil && rowfile.HasDefault(e.Property(name)) }
		if !slices.ContainsFunc(columns, func(c tabular.Column) bool { return c.Name == name }) {
			columns = append(columns, tabular.Column{Name: name, MarksNull: slices.ContainsFunc(family, hasDefault)})
		}
	}
	for _, row := range first.Rows {
		for _, name := range row.Names {
			add(name)
		}
	}
	if role, err := d.RoleOf(who); err == nil && find.Fields == nil && (first.More || len(first.Rows) == 0) {
		for _, e := range family {
			for _, p := range role.Shown(e) {
				add(p.Name)
			}
		}
	}
	if len(first.Rows) == 0 {
		for _, name := range slices.Concat(cmp.Or(find.Aggregate, new(sif.Aggregate)).By, find.Fields) {
			add(name)
		}
	}
	return columns
}
