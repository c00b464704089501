package engine

import (
	"slices"
	"strings"

	"github.com/ontogate/ontogate/internal/base/nearest"
	"github.com/ontogate/ontogate/internal/records/exec"
	"github.com/ontogate/ontogate/ontology"
	"github.com/ontogate/ontogate/sif"
)

const maxSimilarBytes = 1000

// similar plans the order by nearness that a find asks for. It returns nil if there is none, or after an error.
func (d *draft) similar() *exec.Similar {
	if d == nil || d.op.Similar == nil {
		return nil
	}
	op := d.op
	if d.entity == nil || d.grouped || len(op.Sort) > 0 || op.As != "" || d.last.From != nil {
		d.fail(sif.Malformed, "similar", "Remove aggregate, sort, as, from and any window.", "similar orders the rows of an entity, and returns them")
		return nil
	}
	if strings.TrimSpace(op.Similar.Text) == "" || len(op.Similar.Text) > maxSimilarBytes {
		d.fail(sif.InvalidValue, "similar.text", "Give a short text.", "the text must have 1 to %d bytes", maxSimilarBytes)
	}
	t, ok := d.resolve(op.Similar.Field, "similar.field")
	if !ok {
		return nil
	}
	if !t.Property.Rankable || t.Via != nil || t.Formula != nil || t.Rollup != nil {
		hint := `Filter with "contains".`
		rankable := slices.DeleteFunc(slices.Clone(d.role.Properties(d.entity)), func(p *ontology.Property) bool { return !p.Rankable })
		if len(rankable) > 0 {
			hint = "Use one of: " + strings.Join(nearest.Names(rankable), ", ") + "."
		}
		d.fail(sif.Unsupported, "similar.field", hint, "%s cannot be searched by similarity", nearest.Clip(op.Similar.Field))
		return nil
	}
	return &exec.Similar{Property: t.Property, Text: op.Similar.Text}
}

// checkSimilarOnlyReads keeps similar out of a batch that writes. The memory stores vectors as it ranks, which
// must not be those of texts that are only rehearsed.
func (p *planner) checkSimilarOnlyReads(b sif.Batch) {
	if i := slices.IndexFunc(b.Operations, func(op sif.Op) bool { return op.Op == sif.Find && op.Similar != nil }); i >= 0 && p.writes > 0 {
		p.index = &i
		p.fail(sif.Unsupported, "similar", "Send the find in a batch of its own.", "a batch that writes cannot use similar")
	}
}
