package main

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/ontogate/ontogate/internal/app"
	"github.com/ontogate/ontogate/internal/records/adopt"
)

// adoptedSchema is an application's own, in a database that sorts text as American English does. It takes the number of orders.
const adoptedSchema = `
CREATE TABLE customers (id bigint PRIMARY KEY, region int NOT NULL);
CREATE TABLE orders (id bigint PRIMARY KEY, code text NOT NULL, email text NOT NULL, placed_at timestamptz NOT NULL, customer_id bigint NOT NULL);
INSERT INTO customers SELECT i, i FROM generate_series(0, 499) i;
INSERT INTO orders SELECT i, upper(left(md5(i::text), 1)) || substr(md5(i::text), 2, 11), 'User' || i * 7919::bigint %% %[1]d || '@example.org',
  timestamptz '2020-01-01Z' + i * interval '1 minute', i %% 500 FROM generate_series(1, %[1]d) i;
ALTER TABLE orders ADD FOREIGN KEY (customer_id) REFERENCES customers;
CREATE INDEX ON orders (code);
CREATE INDEX ON orders (lower(email) text_pattern_ops);
CREATE INDEX ON orders (customer_id, placed_at)`

type order struct {
	ID    int64  `json:"id"`
	Code  string `json:"code"`
	Email string `json:"email"`
}

type orderingCustomer struct {
	ID     int64   `json:"id"`
	Orders []order `json:"orders"`
}

const orderFields = `"fields":["id","code","email"]`

// An adoptedCase is a find beside the SQL that a person would write, which gives a customer's id or zero, and an order.
type adoptedCase struct {
	findCase
	query    string
	argument func(n int) any
}

var adoptedCases = []adoptedCase{
	{
		findCase{"one order by its key, which shows the fixed cost of a call", `"entity":"Order","filters":{"id":%d},` + orderFields},
		"SELECT 0, id, code, email FROM orders WHERE id = $1", func(n int) any { return n },
	},
	{
		findCase{"the first page, sorted by indexed text", `"entity":"Order","filters":{"id":{"ne":%d}},"sort":{"field":"code"},"limit":50,` + orderFields},
		"SELECT 0, id, code, email FROM orders WHERE id <> $1 ORDER BY code, id LIMIT 50", func(n int) any { return n },
	},
	{
		findCase{"`startsWith`, with an index on `lower(email)`", `"entity":"Order","filters":{"email":{"startsWith":"USER1%03d"}},"limit":50,` + orderFields},
		"SELECT 0, id, code, email FROM orders WHERE lower(email) LIKE $1 ORDER BY id LIMIT 50", func(n int) any { return fmt.Sprintf("user1%03d%%", n) },
	},
	{
		findCase{"the 5 newest of 2,000 orders, for each of 50 customers", `"entity":"Customer","filters":{"region":{"ne":%d}},"limit":50,"fields":["id"],` +
			`"relations":[{"rel":"orders","sort":{"field":"placedAt","dir":"desc"},"limit":5,` + orderFields + `}]`},
		`SELECT c.id, o.id, o.code, o.email FROM (SELECT id FROM customers WHERE region <> $1 ORDER BY id LIMIT 50) c,
		LATERAL (SELECT * FROM orders WHERE customer_id = c.id ORDER BY placed_at DESC, id LIMIT 5) o ORDER BY c.id, o.placed_at DESC, o.id`, func(n int) any { return n },
	},
}

func (c adoptedCase) ask(ctx context.Context, conn *pgx.Conn, n int) (any, error) {
	args := []any{c.argument(n)}
	if strings.Contains(c.query, "LIKE") { // a prepared one would get a generic plan, which scans
		args = slices.Insert(args, 0, any(pgx.QueryExecModeCacheDescribe))
	}
	rows, err := conn.Query(ctx, c.query, args...)
	if err != nil {
		return nil, err
	}
	var customers []orderingCustomer
	var id int64
	var o order
	_, err = pgx.ForEachRow(rows, []any{&id, &o.ID, &o.Code, &o.Email}, func() error {
		if len(customers) == 0 || customers[len(customers)-1].ID != id {
			customers = append(customers, orderingCustomer{ID: id})
		}
		last := &customers[len(customers)-1]
		last.Orders = append(last.Orders, o)
		return nil
	})
	if len(customers) == 1 {
		return customers[0].Orders, err
	}
	return customers, err
}

// compareAdopted measures a PostgreSQL database that ontogate has not made, with the domain that init writes for it.
func compareAdopted(ctx context.Context, name string) (err error) {
	server := os.Getenv("ONTOGATE_TEST_POSTGRES")
	u, err := url.Parse(server)
	if err != nil || server == "" {
		return errors.New("no such server: run bench/stores/run")
	}
	u.Path = "/" + database
	var p postgres
	if p.admin, err = pgx.Connect(ctx, server); err != nil {
		return err
	}
	if _, err = p.admin.Exec(ctx, "CREATE DATABASE "+database+" TEMPLATE template0 LOCALE_PROVIDER icu ICU_LOCALE 'en-US'"); err != nil {
		return err
	}
	if p.conn, err = pgx.Connect(ctx, u.String()); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, p.close(ctx, true)) }()
	for _, script := range []string{fmt.Sprintf(adoptedSchema, *sales), "VACUUM ANALYZE"} {
		if _, err := p.conn.Exec(ctx, script); err != nil {
			return err
		}
	}
	dir, err := os.MkdirTemp("", "ontogate-bench")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	w, err := openAdopted(ctx, dir, u.String())
	if err != nil {
		return err
	}
	defer w.Close()
	d, err := w.Acquire("shop")
	if err != nil {
		return err
	}
	defer d.Release()
	stop, err := startProfile()
	if err != nil {
		return err
	}
	defer stop()
	for _, c := range adoptedCases {
		figures, err := measure(ctx, d, c.find, func(n int) (any, error) { return c.ask(ctx, p.conn, n) })
		if err != nil {
			return fmt.Errorf("%s: %w", c.name, err)
		}
		fmt.Printf("| %s | %s | %s |\n", name, c.name, figures)
	}
	return nil
}

func openAdopted(ctx context.Context, dir, address string) (*app.Workspace, error) {
	a, err := adopt.Database(ctx, "shop", address, nil, nil)
	if err != nil {
		return nil, err
	}
	folder := filepath.Join(dir, app.DomainsDir, "shop")
	err = os.MkdirAll(folder, 0o700)
	for _, f := range a.Files {
		err = errors.Join(err, os.WriteFile(filepath.Join(folder, f.Path), f.Data, 0o600))
	}
	if err != nil {
		return nil, err
	}
	env := map[string]string{a.Variable: address}
	return app.Open(ctx, dir, app.Options{Resident: true, Env: func(name string) (string, bool) { return env[name], env[name] != "" }})
}
