package exec

import (
	"context"
	"slices"

	"github.com/ontogate/ontogate/internal/formula"
	"github.com/ontogate/ontogate/sif"
	"github.com/ontogate/ontogate/source"
)

// A join is a left join of the evaluator. Until it has run, each of its columns holds the value that its last hop starts from.
type join struct {
	path    []source.Hop
	columns []int
	fields  []source.Field // as seen from where the path leads
}

// entityJoinAt returns the hop of a field that a plain query of an entity cannot follow, or -1.
func entityJoinAt(f source.Field) int {
	i := slices.IndexFunc(f.Via, func(hop source.Hop) bool { return hop.Relation.Many })
	if f.Formula != nil {
		return max(i, 0)
	}
	return i
}

// planJoins returns what to read for each field at first, and the joins that then finish them. Those that repeat rows come last.
func planJoins(fields []source.Field, joinAt func(source.Field) int) (direct []source.Field, joins []*join) {
	direct = slices.Clone(fields)
	for column, f := range fields {
		at := joinAt(f)
		if at < 0 {
			continue
		}
		path := f.Via[:at+1]
		i := slices.IndexFunc(joins, func(j *join) bool { return formula.SamePath(j.path, path) })
		if i < 0 {
			i = len(joins)
			if !path[at].Relation.Many {
				i = 0
			}
			joins = slices.Insert(joins, i, &join{path: path})
		}
		direct[column] = source.Field{Via: orNil(path[:at]), Property: path[at].Relation.Local}
		f.Via = orNil(f.Via[at+1:])
		joins[i].columns = append(joins[i].columns, column)
		joins[i].fields = append(joins[i].fields, f)
	}
	return direct, joins
}

// join applies joins to a batch of rows. The rows of the last one stream, however many there are.
func (s *Session) join(ctx context.Context, rows [][]sif.Value, joins []*join, emit sink) (err error) {
	if err := ctx.Err(); err != nil {
		return err
	}
	out := streamOf(rows)
	for i, j := range joins {
		if i > 0 {
			if rows, err = s.collect(out); err != nil {
				return err
			}
			defer s.refund(rows)
		}
		out = s.joined(ctx, j, rows)
	}
	return out(emit)
}

func (s *Session) refund(rows [][]sif.Value) {
	for _, row := range rows {
		s.Memory.Refund(sizeOf(row))
	}
}

// joined returns rows with the columns of one join filled in. A to-one join keeps their order.
func (s *Session) joined(ctx context.Context, j *join, rows [][]sif.Value) stream {
	hop := j.path[len(j.path)-1]
	none := make([]sif.Value, len(j.columns))
	with := func(row, values []sif.Value) []sif.Value {
		row = slices.Clone(row)
		for i, column := range j.columns {
			row[column] = values[i]
		}
		return row
	}
	return func(emit sink) error {
		if hop.Relation.On != nil {
			return errNeedsJoin(hop.Relation)
		}
		parents := map[sif.Value][][]sif.Value{}
		var keys []sif.Value
		for _, row := range rows {
			key := unranked(row[j.columns[0]])
			if key != nil && parents[key] == nil {
				keys = append(keys, key)
			}
			parents[key] = append(parents[key], row)
		}
		matched := map[sif.Value][]sif.Value{}
		err := s.targets(ctx, hop, keys, j.fields, func(target []sif.Value) (err error) {
			matched[target[0]] = target[1:]
			for _, row := range parents[target[0]] {
				if err == nil && hop.Relation.Many {
					err = emit(with(row, target[1:]))
				}
			}
			return err
		})
		for _, row := range rows {
			switch target, found := matched[unranked(row[j.columns[0]])]; {
			case err != nil:
			case !found:
				err = emit(with(row, none))
			case !hop.Relation.Many:
				err = emit(with(row, target))
			}
		}
		return err
	}
}

// targets passes on the rows that a hop reaches from some keys: each as that key, and then some fields.
func (s *Session) targets(ctx context.Context, hop source.Hop, keys []sif.Value, fields []source.Field, emit sink) error {
	if len(keys) == 0 {
		return nil
	}
	remote := source.Field{Property: hop.Relation.Remote}
	block := &source.Select{Entity: hop.Relation.To, Where: source.All(Among(remote, keys), hop.Where)}
	for _, f := range append([]source.Field{remote}, fields...) {
		formula.Add(block, f)
	}
	block, err := s.prepare(ctx, block)
	if err != nil {
		return err
	}
	return s.stream(ctx, block, false)(emit)
}
