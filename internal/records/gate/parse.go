package gate

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/ontogate/ontogate/internal/base/doc"
	"github.com/ontogate/ontogate/internal/base/limit"
	"github.com/ontogate/ontogate/sif"
)

// valueBytes is about how much memory one value of a batch takes on its way from text to plan.
const valueBytes = 300

// parse takes the batch out of a submission, and returns what is wrong with its form.
func (r *batchRun) parse(s Submission) (malformed sif.Errors) {
	batch := &r.request.Batch
	text := doc.Text(s.Text)
	switch {
	case s.Text == nil:
		r.intent = intentOf(r.request)
	case len(text) > r.Limits.RequestBytes:
		return sif.Errors{limit.Exceeded("requestBytes", "Split it.", "the batch has more than %d bytes", r.Limits.RequestBytes)}
	default:
		parser := sif.Parser{Nesting: r.Limits.Nesting, Values: r.Limits.Values}
		parse := parser.JSON
		if s.YAML {
			parse = parser.YAML
		}
		var err error
		*batch, err = parse(text)
		malformed, _ = errors.AsType[sif.Errors](err)
		r.intent = text
		if s.YAML || len(batch.Operations) == 0 { // the log keeps text that may not be JSON as a string
			r.intent = doc.AppendString(nil, string(text))
		}
	}
	batch.DryRun = batch.DryRun || s.DryRun
	for _, tooLong := range []*sif.Error{limit.Note("reason", batch.Reason), limit.Note("idempotencyKey", batch.IdempotencyKey)} {
		if tooLong != nil {
			malformed = append(malformed, tooLong)
		}
	}
	for i, op := range batch.Operations {
		if s.ReadOnly && op.Op != "" && r.Domain.Ontology.Writes(op.Op, op.Command) && len(malformed) < r.Limits.Operations {
			malformed = append(malformed, &sif.Error{Index: &i, Path: "op", Code: sif.Forbidden, Message: fmt.Sprintf("this tool only finds, and cannot %s", op.Op), Hint: "Use submit_sif."})
		}
	}
	return malformed
}

// nameAndValueCodes are the planner's errors that hold even for an operation that was parsed only in part.
var nameAndValueCodes = []sif.Code{sif.UnknownEntity, sif.UnknownField, sif.UnknownRelation, sif.UnknownTransition, sif.UnknownCommand, sif.InvalidValue}

// mergeErrors adds the planner's errors to the parser's, apart from those that may only follow from what could not be parsed.
func mergeErrors(malformed sif.Errors, planErr error) sif.Errors {
	planned, _ := errors.AsType[sif.Errors](planErr)
	all := slices.Clone(malformed)
	for _, e := range planned {
		sameOperation := func(m *sif.Error) bool { return m.Index != nil && e.Index != nil && *m.Index == *e.Index }
		samePlace := func(m *sif.Error) bool { return sameOperation(m) && m.Path == e.Path }
		parsedWhole := !slices.ContainsFunc(malformed, sameOperation)
		if parsedWhole || (slices.Contains(nameAndValueCodes, e.Code) && !slices.ContainsFunc(malformed, samePlace)) {
			all = append(all, e)
		}
	}
	index := func(e *sif.Error) int { return *cmp.Or(e.Index, new(-1)) }
	slices.SortStableFunc(all, func(a, b *sif.Error) int { return index(a) - index(b) })
	return all
}
