// Package testserver gives tests the servers that scripts/test starts and the
// data sets that it finds. A test that asks for one that is not there is
// skipped, or fails if CI is true.
package testserver

import (
	"context"
	"crypto/rand"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"
)

// SQLite returns the URL of a database file that does not exist yet.
func SQLite(t testing.TB) string { return "sqlite:" + filepath.Join(t.TempDir(), "test.db") }

// Postgres returns the URL of an empty database that is dropped after the test.
// Like most in production, it sorts text by the rules of a language.
func Postgres(t testing.TB) string {
	t.Helper()
	server := variable(t, "POSTGRES")
	name := newName()
	Exec(t, server, "CREATE DATABASE "+name+" TEMPLATE template0 LOCALE_PROVIDER icu ICU_LOCALE 'en-US'")
	t.Cleanup(func() { Exec(t, server, "DROP DATABASE "+name+" WITH (FORCE)") })
	return withDatabase(t, server, name)
}

// Pgvector returns the URL of an empty PostgreSQL database with that extension, which is dropped after the test.
func Pgvector(t testing.TB) string {
	t.Helper()
	server := variable(t, "PGVECTOR")
	name := newName()
	Exec(t, server, "CREATE DATABASE "+name)
	t.Cleanup(func() { Exec(t, server, "DROP DATABASE "+name+" WITH (FORCE)") })
	address := withDatabase(t, server, name)
	Exec(t, address, "CREATE EXTENSION vector")
	return address
}

// Pooled is [Postgres] behind a PgBouncer that hands out a session for each transaction.
func Pooled(t testing.TB) string {
	t.Helper()
	pooler := variable(t, "POOLER")
	u := parse(t, Postgres(t))
	u.Host = pooler
	return u.String()
}

// MySQL returns the URL of an empty database that is dropped after the test.
func MySQL(t testing.TB) string {
	t.Helper()
	return mysqlDatabase(t, variable(t, "MYSQL_SERVER"))
}

// MariaDB is [MySQL] on a MariaDB server.
func MariaDB(t testing.TB) string {
	t.Helper()
	return mysqlDatabase(t, variable(t, "MARIADB"))
}

func mysqlDatabase(t testing.TB, server string) string {
	t.Helper()
	name := newName()
	Exec(t, server, "CREATE DATABASE "+name+" CHARACTER SET utf8mb4") // the default differs from build to build
	t.Cleanup(func() { Exec(t, server, "DROP DATABASE "+name) })
	return withDatabase(t, server, name)
}

// Mongo returns the URL of an empty database on a replica set, which is dropped after the test.
func Mongo(t testing.TB) string {
	t.Helper()
	return mongoDatabase(t, variable(t, "MONGO"))
}

// MongoStandalone is [Mongo] on a server that has no transactions.
func MongoStandalone(t testing.TB) string {
	t.Helper()
	return mongoDatabase(t, variable(t, "MONGO_STANDALONE"))
}

// Mongos is [Mongo] behind the router of a cluster with two shards.
func Mongos(t testing.TB) string {
	t.Helper()
	return mongoDatabase(t, variable(t, "MONGOS"))
}

// S3 returns the endpoint of an S3 server in the region us-east-1, with the
// access key as its user and the secret key as its password.
func S3(t testing.TB) *url.URL {
	t.Helper()
	return parse(t, variable(t, "S3"))
}

// Dataset returns the folder of a data set: "w3c" or "databases".
func Dataset(t testing.TB, name string) string {
	t.Helper()
	folder := variable(t, strings.ToUpper(name))
	if _, err := os.Stat(folder); err != nil {
		t.Fatal(err)
	}
	return folder
}

func variable(t testing.TB, suffix string) string {
	t.Helper()
	name := "ONTOGATE_TEST_" + suffix
	// The race detector runs with -short, and keeps PostgreSQL because writers run concurrently only there.
	if testing.Short() && suffix != "POSTGRES" {
		t.Skipf("-short does not use %s", name)
	}
	value := os.Getenv(name)
	if value == "" && os.Getenv("CI") == "true" {
		t.Fatalf("%s is not set, and CI skips nothing", name)
	} else if value == "" {
		t.Skipf("%s is not set: run scripts/test", name)
	}
	return value
}

func mongoDatabase(t testing.TB, server string) string {
	name := newName()
	t.Cleanup(func() {
		ctx := context.Background()
		client, err := mongo.Connect(options.Client().ApplyURI(server))
		if err != nil {
			t.Fatal(err)
		}
		defer func() { _ = client.Disconnect(ctx) }()
		if err := client.Database(name).Drop(ctx); err != nil {
			t.Error(err)
		}
	})
	return withDatabase(t, server, name)
}

func newName() string { return "test_" + strings.ToLower(rand.Text()[:12]) }

func parse(t testing.TB, server string) *url.URL {
	t.Helper()
	u, err := url.Parse(server)
	if err != nil {
		t.Fatal(err)
	}
	return u
}

func withDatabase(t testing.TB, server, name string) string {
	u := parse(t, server)
	u.Path = "/" + name
	return u.String()
}
