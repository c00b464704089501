package testserver

import (
	"database/sql"
	"strings"
	"testing"

	"github.com/go-sql-driver/mysql"
	_ "github.com/jackc/pgx/v5/stdlib"       // registers the driver
	_ "github.com/ncruces/go-sqlite3/driver" // registers the driver
	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"
)

// SQL makes an empty database of each kind that speaks SQL.
var SQL = map[string]func(testing.TB) string{"sqlite": SQLite, "postgres": Postgres, "mariadb": MariaDB, "mysql": MySQL}

// Databases is [SQL] and MongoDB.
var Databases = map[string]func(testing.TB) string{"sqlite": SQLite, "postgres": Postgres, "mariadb": MariaDB, "mysql": MySQL, "mongodb": Mongo}

// Dialect returns the kind of source that opens a kind of database: "mysql" for "mariadb", and otherwise the same.
func Dialect(kind string) string {
	if kind == "mariadb" {
		return "mysql"
	}
	return kind
}

// Exec runs statements on the SQL database at a URL, through none of our own code.
func Exec(t testing.TB, address, script string) {
	t.Helper()
	db := connect(t, address)
	defer db.Close()
	if _, err := db.Exec(script); err != nil {
		t.Fatalf("%.200s: %v", script, err)
	}
}

// Query is [Exec] for one statement, whose rows it returns as text, with "null" for null.
func Query(t testing.TB, address, query string) (all [][]string) {
	t.Helper()
	db := connect(t, address)
	defer db.Close()
	rows, err := db.Query(query)
	if err != nil {
		t.Fatalf("%s: %v", query, err)
	}
	defer rows.Close()
	columns, err := rows.Columns()
	for err == nil && rows.Next() {
		cells := make([]any, len(columns))
		row := make([]string, len(columns))
		texts := make([]sql.NullString, len(columns))
		for i := range texts {
			cells[i] = &texts[i]
		}
		err = rows.Scan(cells...)
		for i, text := range texts {
			row[i] = text.String
			if !text.Valid {
				row[i] = "null"
			}
		}
		all = append(all, row)
	}
	if err != nil || rows.Err() != nil {
		t.Fatal(query, err, rows.Err())
	}
	return all
}

// Insert adds documents, in Extended JSON, to a collection of the MongoDB database at a URL.
func Insert(t testing.TB, address, collection string, documents ...string) {
	t.Helper()
	client, err := mongo.Connect(options.Client().ApplyURI(address))
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = client.Disconnect(t.Context()) }()
	for _, text := range documents {
		var document bson.D
		err = bson.UnmarshalExtJSON([]byte(text), false, &document)
		if err == nil {
			_, err = client.Database(parse(t, address).Path[1:]).Collection(collection).InsertOne(t.Context(), document)
		}
		if err != nil {
			t.Fatalf("%s: %v", text, err)
		}
	}
}

// Shard spreads a collection of the database at a [Mongos] URL over the shards, by the hash of a field.
func Shard(t testing.TB, address, collection, field string) {
	t.Helper()
	client, err := mongo.Connect(options.Client().ApplyURI(address))
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = client.Disconnect(t.Context()) }()
	command := bson.D{{Key: "shardCollection", Value: parse(t, address).Path[1:] + "." + collection}, {Key: "key", Value: bson.M{field: "hashed"}}}
	if err := client.Database("admin").RunCommand(t.Context(), command).Err(); err != nil {
		t.Fatalf("shard %s: %v", collection, err)
	}
}

func connect(t testing.TB, address string) *sql.DB {
	t.Helper()
	driver := "pgx"
	dsn := address
	if file, ok := strings.CutPrefix(address, "sqlite:"); ok {
		driver = "sqlite3"
		dsn = "file:" + file + "?_pragma=busy_timeout(10000)&_pragma=synchronous(off)"
	} else if strings.HasPrefix(address, "mysql:") {
		u := parse(t, address)
		config := mysql.NewConfig()
		config.Net = "tcp"
		config.Addr = u.Host
		config.User = u.User.Username()
		config.DBName = strings.TrimPrefix(u.Path, "/")
		config.Passwd, _ = u.User.Password()
		config.MultiStatements = true
		driver = "mysql"
		dsn = config.FormatDSN()
	}
	db, err := sql.Open(driver, dsn)
	if err != nil {
		t.Fatal(err)
	}
	return db
}
