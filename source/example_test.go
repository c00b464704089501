package source_test

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"os"

	"github.com/ontogate/ontogate"
	"github.com/ontogate/ontogate/sif"
	"github.com/ontogate/ontogate/source"
)

func ExampleServe() {
	dir, err := os.MkdirTemp("", "example")
	if err == nil {
		err = os.CopyFS(dir, os.DirFS("testdata/workspace"))
	}
	if err != nil {
		log.Panic(err)
	}
	defer os.RemoveAll(dir)
	ctx := context.Background()

	rates := source.Serve(map[string]source.Funcs{"Rate": {
		Find: func(context.Context, source.Row) ([]source.Row, error) {
			return []source.Row{
				{"currency": "CHF", "perEuro": "0.9412"},
				{"currency": "JPY", "perEuro": 163},
				{"currency": "USD", "perEuro": "1.0845"},
			}, nil
		},
	}})
	workspace, err := ontogate.Open(ctx, dir, ontogate.WithSource("rates", rates))
	if err != nil {
		log.Panic(err)
	}
	defer workspace.Close()

	bank, err := workspace.Domain("bank")
	if err != nil {
		log.Panic(err)
	}
	batch, err := sif.Parse([]byte(`[{"op": "find", "entity": "Rate", "filters": {"perEuro": {"gt": 1}}, "sort": {"field": "perEuro"}}]`))
	if err != nil {
		log.Panic(err)
	}
	rows, _ := json.Marshal(bank.Submit(ctx, sif.Caller{}, batch).Results[0].Rows)
	fmt.Println(string(rows))
	// Output: [{"currency":"USD","perEuro":"1.0845"},{"currency":"JPY","perEuro":"163.0000"}]
}
