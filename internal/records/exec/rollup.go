package exec

import (
	"context"

	"github.com/ontogate/ontogate/internal/base/decimal"
	"github.com/ontogate/ontogate/internal/formula"
	"github.com/ontogate/ontogate/ontology"
	"github.com/ontogate/ontogate/sif"
	"github.com/ontogate/ontogate/source"
)

// rollups works out a rollup field for the rows with those keys.
func (s *Session) rollups(ctx context.Context, f source.Field, keys []sif.Value) (map[sif.Value]sif.Value, error) {
	r := f.Rollup
	values := make(map[sif.Value]sif.Value, len(keys))
	if len(keys) == 0 {
		return values, nil
	}
	if r.Over.Relation.On != nil {
		return nil, errNeedsJoin(r.Over.Relation)
	}
	remote := source.Field{Property: r.Over.Relation.Remote}
	block := &source.Select{Entity: r.Over.Relation.To, Where: source.All(Among(remote, keys), r.Over.Where), Grouped: true}
	formula.Add(block, remote)
	// An exact average comes from its sum and count, so that it is rounded once.
	exactAverage := r.Fn == sif.Avg && f.Property.Type != ontology.Float
	if exactAverage {
		formula.Add(block, formula.Measure(sif.Sum, r.Of, nil))
		formula.Add(block, formula.Measure(sif.Count, r.Of, nil))
	} else {
		formula.Add(block, formula.Measure(r.Fn, r.Of, nil))
	}
	groups, err := s.Select(ctx, block)
	if err != nil {
		return nil, err
	}
	for _, key := range keys {
		if values[key], err = Reduce(r.Fn, f.Property, nil); err != nil {
			return nil, err
		}
	}
	for _, g := range groups {
		v := g[1]
		if exactAverage {
			v, err = average(g[1], g[2].(int64), f.Property.Scale)
		}
		if err == nil {
			values[g[0]], err = f.Property.Parse(v)
		}
		if err != nil {
			return nil, err
		}
	}
	return values, nil
}

func average(sum sif.Value, count int64, scale int) (sif.Value, error) {
	d, err := decimal.Parse(sif.Format(sum))
	if err != nil || count == 0 {
		return nil, err
	}
	return decimal.Average(d, count, scale), nil
}
