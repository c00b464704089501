// Package limit holds the bounds on what one request may ask for, and on what the requests of a process take together.
package limit

import (
	"errors"
	"fmt"
	"time"

	"github.com/ontogate/ontogate/internal/base/doc"
	"github.com/ontogate/ontogate/internal/base/fault"
	"github.com/ontogate/ontogate/sif"
)

// A Set is the limits of a workspace. Each is configured as limits.NAME, where
// NAME is the field's name in camelCase.
type Set struct {
	RequestBytes     int // of an HTTP body or MCP message
	UploadBytes      int // of an RDF upload, or of a file of rows
	Operations       int // in a batch
	RelationDepth    int // of steps and paths
	InList           int // values of in and notIn, and alternatives of either
	Nesting          int // of JSON, YAML, Turtle and SPARQL
	Values           int // in the JSON or YAML of a request
	DefaultRows      int // of a find without a limit
	Rows             int // of a find or a step
	StepRows         int // of a step without a limit
	RowsWritten      int // by one operation, cascades and actions included
	ImportRows       int // that one import writes, actions included
	RowsHeld         int // in memory for a join or a result
	ResultBytes      int // handed to a model
	QueryBytes       int // of memory for all queries together
	PendingProposals int // of one caller
	Rate             int // requests of one caller in a second
	Concurrency      int // requests that run at once, which the callers share
	Time             time.Duration
	ImportTime       time.Duration // takes the place of Time for an import
	LockTime         time.Duration // for which a batch may keep other writers waiting

	// Budget keeps count of QueryBytes. An open workspace has one, which all copies of its set share.
	Budget *Budget
}

// Defaults returns the limits that hold unless they are configured.
func Defaults() Set {
	return Set{
		RequestBytes: 4 << 20, UploadBytes: 256 << 20,
		Operations: 200, RelationDepth: 5, InList: 1000, Nesting: 128, Values: 250_000,
		DefaultRows: 50, Rows: 1000, StepRows: 20, RowsWritten: 1000, RowsHeld: 100_000,
		ResultBytes: 39_000, QueryBytes: 512 << 20, PendingProposals: 1000, Time: 30 * time.Second,
		Rate: 1000, Concurrency: 16, LockTime: 5 * time.Second, ImportRows: 200_000, ImportTime: 10 * time.Minute,
	}
}

// Exceeded returns the refusal for going past the limit of that name.
func Exceeded(name, hint, format string, args ...any) *sif.Error {
	return &sif.Error{Code: sif.LimitExceeded, Message: fmt.Sprintf(format, args...) + " (limits." + name + ")", Hint: hint}
}

// PageBytes is the size after which a page of a list ends, however few items it has.
const PageBytes = 4 << 20

// maxNoteBytes is the size of the longest reason, comment or idempotency key.
const maxNoteBytes = 16 << 10

// Note returns the refusal for a reason, a comment or an idempotency key that is too long to store, or nil.
func Note(name, text string) *sif.Error {
	if len(text) <= maxNoteBytes {
		return nil
	}
	return &sif.Error{Path: name, Code: sif.LimitExceeded, Message: fmt.Sprintf("the %s has more than %d bytes", name, maxNoteBytes), Hint: "Shorten it."}
}

// ParseJSON reads the JSON of a request. If it is past a limit the error is a [fault.TooLarge], and otherwise a *[doc.SyntaxError].
func (s Set) ParseJSON(text []byte) (*doc.Node, error) {
	root, err := (&doc.Parser{Depth: s.Nesting, Values: s.Values}).JSON(text)
	if e, ok := errors.AsType[*doc.SyntaxError](err); ok && e.Limit == "values" {
		return nil, fault.New(fault.TooLarge, "Split it.", "%s (limits.values)", e.Message)
	}
	return root, err
}
