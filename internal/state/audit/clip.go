package audit

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"

	"github.com/ontogate/ontogate/internal/base/doc"
	"github.com/ontogate/ontogate/internal/state"
	"github.com/ontogate/ontogate/sif"
)

// What the log keeps of a request that has changed nothing.
const (
	// MaxReadBytes bounds the intent of a request that was served, and its trace.
	MaxReadBytes = 80 << 10
	// maxRefusedBytes bounds the intent of one that was refused, and its errors.
	maxRefusedBytes = 8 << 10
)

// Clipped says what was left out of a payload.
type Clipped struct {
	// Bytes and SHA256 are those of the whole intent. The payload then has its start, as a JSON string.
	Bytes  int    `json:"bytes,omitempty"`
	SHA256 string `json:"sha256,omitempty"`
	// Errors counts those that were left out, and Statements those of the trace that were, or lost their arguments.
	Errors     int `json:"errors,omitempty"`
	Statements int `json:"statements,omitempty"`
}

// clip bounds the payload of an entry that has changed nothing.
func (e *Entry) clip() {
	p := *e.Payload
	var clipped Clipped
	most := MaxReadBytes
	if e.Status == string(sif.Refused) {
		most = maxRefusedBytes
	}
	if len(p.Intent) > most {
		p.Intent, clipped = clipIntent(p.Intent, most)
	}
	errorBytes := 0
	for i, problem := range p.Errors {
		errorBytes += 64 + len(problem.Path) + len(problem.Message) + len(problem.Hint)
		if errorBytes > maxRefusedBytes {
			clipped.Errors = len(p.Errors) - i
			p.Errors = p.Errors[:i:i]
			break
		}
	}
	p.Trace, clipped.Statements = clipTrace(p.Trace)
	if clipped != (Clipped{}) {
		p.Clipped = &clipped
	}
	e.Payload = &p
}

// clipIntent drops white space first, which could otherwise push what was asked out of the log.
func clipIntent(intent json.RawMessage, most int) (json.RawMessage, Clipped) {
	text := []byte(intent)
	var other string
	var compact bytes.Buffer
	if intent[0] == '"' && json.Unmarshal(intent, &other) == nil {
		text = []byte(other)
	} else if json.Compact(&compact, intent) == nil {
		text = compact.Bytes()
		if len(text) <= most {
			return bytes.Clone(text), Clipped{}
		}
	}
	start := state.Text(string(text[:min(most, len(text))]))
	return doc.AppendString(nil, start), Clipped{Bytes: len(text), SHA256: fmt.Sprintf("%x", sha256.Sum256(text))}
}

// clipTrace leaves out the arguments that do not fit, and then the statements.
func clipTrace(trace []sif.Statement) (kept []sif.Statement, clipped int) {
	size := 0
	for _, s := range trace {
		text := 64 + len(s.Query)
		args := 0
		for _, arg := range s.Args {
			long, _ := arg.(string)
			args += 16 + len(long)
		}
		if size+text+args > MaxReadBytes {
			clipped++
			s.Args = nil
			args = 0
		}
		if size+text <= MaxReadBytes {
			size += text + args
			kept = append(kept, s)
		}
	}
	return kept, clipped
}
