package eval

import "github.com/ontogate/ontogate/internal/rdf/sparql/optimizer"

// selection returns a function that passes each projected row to emit, which
// must not keep it.
func (f frame) selection(s *optimizer.Select, emit func([]id) bool) func() {
	distinct := rowSet{run: f.run, width: len(s.Vars)}
	var count int64
	output := func(row []id) bool {
		if s.Distinct {
			if _, isNew := distinct.add(row...); !isNew {
				return true
			}
		}
		count++
		// A step that failed may have let a wrong row through on its way out.
		if f.err != nil {
			return false
		}
		if count <= s.Offset {
			return true
		}
		more := emit(row)
		return more && count-s.Offset != s.Limit
	}
	var source step
	if s.Order != nil {
		source = f.sorted(s, output)
	} else {
		row := make([]id, len(s.Vars))
		source = f.source(s.Pipeline, func() bool {
			f.gather(row, s.Vars)
			return output(row)
		})
	}
	return func() {
		count = 0
		distinct.reset()
		if s.Limit != 0 && f.err == nil {
			source()
		}
	}
}
