package state

import (
	"fmt"
	"strconv"
	"strings"
)

// Tabulate calls send, once or more often, with a query that gives some of the rows, and its arguments.
// Each column is of strings, of int64s or of byte slices. It needs few distinct statements, however many rows there are.
func Tabulate(q Querier, rows [][]any, send func(table string, args []any) error) error {
	if q.Postgres() && len(rows) > 1 {
		return send(asArrays(rows))
	}
	for len(rows) > 0 {
		size := 64
		for size > len(rows) {
			size /= 4
		}
		if err := send(asValues(rows[:size])); err != nil {
			return err
		}
		rows = rows[size:]
	}
	return nil
}

func asValues(rows [][]any) (table string, args []any) {
	var text []byte
	for _, row := range rows {
		text = append(text, ", ("...)
		for _, v := range row {
			args = append(args, v)
			text = append(strconv.AppendInt(append(text, '$'), int64(len(args)), 10), ',')
		}
		text[len(text)-1] = ')'
	}
	return "VALUES" + string(text[1:]), args
}

func asArrays(rows [][]any) (table string, args []any) {
	var arrays []string
	for i, first := range rows[0] {
		switch first.(type) {
		case string:
			args = append(args, columnOf[string](rows, i))
			arrays = append(arrays, fmt.Sprintf("$%d::text[]", i+1))
		case []byte:
			args = append(args, columnOf[[]byte](rows, i))
			arrays = append(arrays, fmt.Sprintf("$%d::bytea[]", i+1))
		default:
			args = append(args, columnOf[int64](rows, i))
			arrays = append(arrays, fmt.Sprintf("$%d::bigint[]", i+1))
		}
	}
	return "SELECT * FROM unnest(" + strings.Join(arrays, ", ") + ")", args
}

func columnOf[T any](rows [][]any, i int) []T {
	values := make([]T, len(rows))
	for n, row := range rows {
		values[n] = row[i].(T)
	}
	return values
}
