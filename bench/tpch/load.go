package main

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/ontogate/ontogate/internal/app"
	"github.com/ontogate/ontogate/internal/records/adopt"
)

//go:embed schema.sql
var schema string

// load generates the rows and loads them.
func load(ctx context.Context, conn *pgx.Conn) error {
	dir, err := os.MkdirTemp("", "ontogate-tpch")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	generate := exec.CommandContext(ctx, "go", "run", "-C", "bench/tpch/dbgen", ".", "-scale", fmt.Sprint(*scale), dir)
	generate.Stderr = os.Stderr
	if err := generate.Run(); err != nil {
		return err
	}
	tables, keys, _ := strings.Cut(schema, "-- once the rows are in")
	if _, err := conn.Exec(ctx, "BEGIN; "+tables); err != nil {
		return err
	}
	files, _ := filepath.Glob(filepath.Join(dir, "*.tsv")) // the pattern is valid
	for _, name := range files {
		if err := copyIn(ctx, conn, name); err != nil {
			return err
		}
	}
	if _, err := conn.Exec(ctx, keys+"COMMIT"); err != nil {
		return err
	}
	_, err = conn.Exec(ctx, "ANALYZE")
	return err
}

func copyIn(ctx context.Context, conn *pgx.Conn, name string) error {
	file, err := os.Open(name)
	if err != nil {
		return err
	}
	defer file.Close()
	_, err = conn.PgConn().CopyFrom(ctx, file, "COPY "+strings.TrimSuffix(filepath.Base(name), ".tsv")+" FROM STDIN (FREEZE)")
	return err
}

// region is the one that the scoped role has. The queries that name a region of customers name this one.
const region = "EUROPE"

const scopedRole = `roles:
  regional:
    identity: {entity: Region, by: name}
    allow:
      "*": {verbs: [find], scope: all}
      Customer: {verbs: [find], scope: nation.region}
      Order: {verbs: [find], scope: customer.nation.region}
      Line: {verbs: [find], scope: order.customer.nation.region}
`

// open opens the domain that init writes for the database, with the scoped role added.
func open(ctx context.Context, dir, address string) (*app.Workspace, error) {
	a, err := adopt.Database(ctx, "tpch", address, nil, nil)
	if err != nil {
		return nil, err
	}
	folder := filepath.Join(dir, app.DomainsDir, "tpch")
	err = os.MkdirAll(folder, 0o700)
	for _, f := range a.Files {
		text := strings.Replace(string(f.Data), "\nroles:\n", "\n"+scopedRole, 1)
		err = errors.Join(err, os.WriteFile(filepath.Join(folder, f.Path), []byte(text), 0o600))
	}
	if err != nil {
		return nil, err
	}
	env := map[string]string{a.Variable: address, "ONTOGATE_LIMITS_ROWS": "20000", "ONTOGATE_LIMITS_TIME": "5m"} // one answer has 18,314 rows
	return app.Open(ctx, dir, app.Options{Resident: true, Env: func(name string) (string, bool) { return env[name], env[name] != "" }})
}
