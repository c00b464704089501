package app

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"time"

	"github.com/ontogate/ontogate/internal/base/fault"
	"github.com/ontogate/ontogate/internal/base/limit"
	"github.com/ontogate/ontogate/internal/base/nearest"
	"github.com/ontogate/ontogate/internal/domain/access"
	"github.com/ontogate/ontogate/internal/domain/rowfile"
	"github.com/ontogate/ontogate/internal/records/engine"
	"github.com/ontogate/ontogate/internal/records/gate"
	"github.com/ontogate/ontogate/internal/state"
	"github.com/ontogate/ontogate/sif"
)

type (
	// FileOptions settle what a file of rows does not say by itself.
	FileOptions = rowfile.Options
	// An ImportedColumn says what a heading of such a file stands for.
	ImportedColumn = rowfile.Column
)

// An ImportRequest asks for the rows of a file to be created.
type ImportRequest struct {
	Entity string
	// Name is that of the file, and may be empty.
	Name string
	File io.Reader
	FileOptions
	// OnExisting and On make it an upsert, as in a [sif.Op].
	OnExisting sif.OnExisting
	On         []string
	DryRun     bool
	// Previews asks for [Imported.Shown] in place of the write. With its stamp as Previewed, the import does exactly that or nothing.
	Previews  bool
	Previewed string
	// Reason is for the reviewer and the audit log. If it is empty, it names the file.
	Reason, IdempotencyKey string
	// Progress, unless it is nil, is told from time to time how many of all the rows have been written.
	Progress func(done, rows int)
}

// Imported says what an import did, or as a dry run or a proposal would do.
type Imported struct {
	// Response has the first rows in its one result. The path of each of its errors is a place in the file: "row 7, column Price".
	Response sif.Response `json:"response"`
	// Skipped counts the rows that exist and stay as they are.
	Created int              `json:"created"`
	Updated int              `json:"updated"`
	Skipped int              `json:"skipped"`
	Columns []ImportedColumn `json:"columns,omitempty"`
	// Needs names the option that would settle the first error that has one: column, dateOrder, decimalMark, sheet or encoding.
	Needs string `json:"needs,omitempty"`
	// Shown is set for a request that previews.
	Shown Preview `json:"-"`
}

// Import writes the rows of a CSV, TSV, xlsx, JSON or JSON Lines file with the caller's rights, as one transaction or one proposal.
func (d *Domain) Import(ctx context.Context, who access.Principal, r ImportRequest) (imported Imported) {
	defer func(start time.Time) { d.Workspace.Meter.batch(d.ID, who.Surface, imported.Response.Status, start) }(time.Now())
	ctx, span := d.Workspace.Tracer.Start(ctx, "import")
	defer func() { d.endSpan(span, who, imported.Response) }()
	if err := d.installEmbedded(ctx); err != nil {
		return Imported{Response: d.engine.Answer(err)}
	}
	memory := d.Workspace.Config.Limits.Reserve()
	defer memory.Release()
	_, name := filepath.Split(r.Name)
	in := gate.Import{File: engine.Import{File: nearest.Clip(state.Text(name))}, Previews: r.Previews, Previewed: r.Previewed}
	file, err := d.readRows(who, r, &in.File, memory)
	imported.Columns = file.Columns
	in.Unreadable = err
	if mistakes, ok := errors.AsType[rowfile.Mistakes](err); ok {
		in.Unreadable = mistakes.Refusals()
		imported.Needs = mistakes.Option()
	}
	in.Batch = sif.Batch{
		Operations: []sif.Op{{Op: sif.Create, Entity: r.Entity, Rows: file.Rows, OnExisting: r.OnExisting, On: r.On}},
		DryRun:     r.DryRun, Reason: r.Reason, IdempotencyKey: r.IdempotencyKey,
	}
	if r.Reason == "" && r.Name != "" {
		in.Batch.Reason = "Import of " + in.File.File
	}
	if r.Progress != nil {
		in.Progress = func(done int) { r.Progress(done, len(file.Rows)) }
	}
	imported.Shown = d.gate.Import(ctx, who, in)
	imported.Response = imported.Shown.Response
	if err == nil {
		imported.Response.Errors = file.LocateAll(imported.Response.Errors)
	}
	for _, result := range imported.Response.Results {
		imported.Created = result.Count - result.Updated
		imported.Updated = result.Updated
		imported.Skipped = result.Unchanged
	}
	return imported
}

// readRows reads the file of an import in the words of the caller's role, and notes which file it was.
func (d *Domain) readRows(who access.Principal, r ImportRequest, about *engine.Import, memory *limit.Reservation) (*rowfile.File, error) {
	vis := d.policy.For(who)
	e, err := d.engine.Creatable(vis, r.Entity)
	if err != nil {
		return new(rowfile.File), err
	}
	role, _ := vis.Role() // the engine has had it
	limits := d.Workspace.Config.Limits
	data, err := io.ReadAll(&chargedReader{io.LimitReader(r.File, int64(limits.UploadBytes)+1), memory})
	if err == nil && len(data) > limits.UploadBytes {
		err = limit.Exceeded("uploadBytes", "Split it.", "the file has more than %d bytes", limits.UploadBytes)
	}
	if err != nil {
		return new(rowfile.File), err
	}
	file, err := rowfile.Read(r.Name, data, rowfile.Target{Entity: e, Properties: role.Shown, Location: d.Location, Limits: limits, Memory: memory}, r.FileOptions)
	about.SHA256 = fmt.Sprintf("%x", sha256.Sum256(data))
	about.Rows = len(file.Rows)
	return file, err
}

// copiesOfText is how often the text of a file is in memory at once: as it came, in its cells, and in its audit record.
const copiesOfText = 3

// A chargedReader charges a reservation with what is read.
type chargedReader struct {
	io.Reader
	memory *limit.Reservation
}

func (r *chargedReader) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	if err != nil && err != io.EOF {
		return n, fault.New(fault.Malformed, "", "the file cannot be read to its end: %v", err)
	}
	if refused := rowfile.Charge(r.memory, copiesOfText*n); refused != nil {
		return n, refused
	}
	return n, err
}
