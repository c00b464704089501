package sif

import (
	"fmt"
	"strings"
)

// A Code names a kind of error. Codes are stable; messages and hints are not.
type Code string

// The error codes.
const (
	Malformed         Code = "malformed"
	UnknownEntity     Code = "unknown_entity"
	UnknownField      Code = "unknown_field"
	UnknownRelation   Code = "unknown_relation"
	UnknownTransition Code = "unknown_transition"
	UnknownCommand    Code = "unknown_command"
	InvalidValue      Code = "invalid_value"
	Required          Code = "required"
	NotFound          Code = "not_found"
	Ambiguous         Code = "ambiguous"
	TargetRequired    Code = "target_required"
	Conflict          Code = "conflict"
	IllegalTransition Code = "illegal_transition"
	GuardFailed       Code = "guard_failed"
	CheckFailed       Code = "check_failed"
	Forbidden         Code = "forbidden"
	Unsupported       Code = "unsupported"
	CrossSourceWrite  Code = "cross_source_write"
	LimitExceeded     Code = "limit_exceeded"
	Stale             Code = "stale"
	Unavailable       Code = "unavailable"
)

// An Error says what is wrong with a batch and how to fix it, in the ontology's words.
type Error struct {
	Index   *int   `json:"index,omitempty"` // of the operation; nil for the batch as a whole
	Path    string `json:"path,omitempty"`  // within the operation, such as "filters.name"
	Code    Code   `json:"code"`
	Message string `json:"message"`
	Hint    string `json:"hint,omitempty"`
}

func (e *Error) Error() string {
	where := e.Path
	if e.Index != nil {
		where = strings.TrimSuffix(fmt.Sprintf("operations[%d].%s", *e.Index, e.Path), ".")
	}
	if where != "" {
		where += ": "
	}
	return strings.TrimSpace(fmt.Sprintf("%s%s (%s). %s", where, strings.TrimSuffix(e.Message, "."), e.Code, e.Hint))
}

// Errors are all the errors of one batch.
type Errors []*Error

func (es Errors) Error() string {
	lines := make([]string, len(es))
	for i, e := range es {
		lines[i] = e.Error()
	}
	return strings.Join(lines, "\n")
}
