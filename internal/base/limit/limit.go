// Package limit holds the bounds on what one request may ask for.
package limit

import (
	"fmt"
	"time"

	"github.com/ontogate/ontogate/sif"
)

// A Set is the limits of a workspace. Each is configured as limits.NAME, where
// NAME is the field's name in camelCase.
type Set struct {
	RequestBytes     int // of an HTTP body or MCP message
	UploadBytes      int // of an RDF upload
	Operations       int // in a batch
	RelationDepth    int // of steps and paths
	InList           int // values of in and notIn, and alternatives of either
	Nesting          int // of JSON, YAML, Turtle and SPARQL
	DefaultRows      int // of a find without a limit
	Rows             int // of a find or a step
	StepRows         int // of a step without a limit
	RowsWritten      int // by one operation, cascades and actions included
	RowsHeld         int // in memory for a join or a result
	ResultBytes      int // handed to a model
	QueryBytes       int // of memory for all queries together
	PendingProposals int // of one caller
	Time             time.Duration

	// Budget keeps count of QueryBytes. An open workspace has one, which all copies of its set share.
	Budget *Budget
}

// Defaults returns the limits that hold unless they are configured.
func Defaults() Set {
	return Set{
		RequestBytes: 4 << 20, UploadBytes: 256 << 20,
		Operations: 200, RelationDepth: 5, InList: 1000, Nesting: 128,
		DefaultRows: 50, Rows: 1000, StepRows: 20, RowsWritten: 1000, RowsHeld: 100_000,
		ResultBytes: 100_000, QueryBytes: 512 << 20, PendingProposals: 1000, Time: 30 * time.Second,
	}
}

// Exceeded returns the refusal for going past the limit of that name.
func Exceeded(name, hint, format string, args ...any) *sif.Error {
	return &sif.Error{Code: sif.LimitExceeded, Message: fmt.Sprintf(format, args...) + " (limits." + name + ")", Hint: hint}
}
