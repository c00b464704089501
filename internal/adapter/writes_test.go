package adapter_test

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/ontogate/ontogate/internal/state/audit"
	"github.com/ontogate/ontogate/internal/testutil/site"
	"github.com/ontogate/ontogate/internal/testutil/testserver"
	"github.com/ontogate/ontogate/internal/testutil/testspace"
	"github.com/ontogate/ontogate/internal/testutil/trial"
	"github.com/ontogate/ontogate/sif"
)

func wantRows(t *testing.T, address, query, want string) {
	t.Helper()
	if got := fmt.Sprint(testserver.Query(t, address, query)); got != want {
		t.Errorf("%s\n got %s\nwant %s", query, got, want)
	}
}

// items opens an existing table item, whose key the database makes.
func items(t *testing.T, address, keyType string, env map[string]string) *site.Site {
	return site.Open(t, "shop", map[string]string{
		"domain.yaml": fmt.Sprintf("{name: Shop, ontology: o.yaml, sources: {primary: {url: %q, managed: false}}}", address),
		"o.yaml":      "entities: {Item: {key: id, properties: {id: {type: " + keyType + ", generate: database}, name: string}}}",
	}, env)
}

const (
	createItem = `{"op":"create","entity":"Item","data":{"name":"new"}}`
	updateItem = `{"op":"update","entity":"Item","filters":{"id":1},"data":{"name":"new"}}`
	deleteItem = `{"op":"delete","entity":"Item","filters":{"id":1}}`
)

func onMySQLServers(t *testing.T, test func(t *testing.T, kind, address string)) {
	for _, kind := range []string{"mariadb", "mysql"} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			test(t, kind, testserver.SQL[kind](t))
		})
	}
}

func TestAKeyThatTheDatabaseMakesIsReturned(t *testing.T) {
	t.Parallel()
	const trigger = "CREATE TRIGGER t BEFORE INSERT ON item FOR EACH ROW SET NEW.id = uuid()"
	onMySQLServers(t, func(t *testing.T, _, address string) {
		for _, c := range []struct{ keyType, column, trigger, spelling string }{
			{"string", "char(36) DEFAULT (uuid()) COMMENT 'on default'", "", "id"},
			{"string", `varchar(60) DEFAULT (concat('é''s ', uuid()))`, "", "id"},
			{"string", "varchar(60) DEFAULT (concat(name, uuid()))", "", "id"},
			{"uuid", "binary(16) DEFAULT (unhex(replace(uuid(), '-', '')))", "", "lower(insert(insert(insert(insert(hex(id), 21, 0, '-'), 17, 0, '-'), 13, 0, '-'), 9, 0, '-'))"},
			{"integer", "bigint DEFAULT (uuid_short())", "", "id"},
			{"string", "char(36)", trigger, "id"},
			{"string", "char(36) DEFAULT ''", trigger, "id"},
		} {
			testserver.Exec(t, address, "DROP TABLE IF EXISTS item; CREATE TABLE item (name varchar(9), id "+c.column+", PRIMARY KEY (id));"+c.trigger)
			s := items(t, address, c.keyType, nil)
			var keys []string
			for range 2 {
				r := s.Send(trial.Batch(createItem))
				if r.Status != sif.OK {
					t.Fatalf("%s: %v", c.column, r.Errors)
				}
				keys = append(keys, "["+sif.Format(r.Results[0].Rows[0].Get("id"))+"]")
			}
			slices.Sort(keys)
			wantRows(t, address, "SELECT "+c.spelling+" FROM item ORDER BY 1", fmt.Sprint(keys))
		}
	})
}

func TestAWriteThatCountsNoRowIsJudgedByItsRow(t *testing.T) {
	t.Parallel()
	before := func(event, body string) string {
		return "CREATE FUNCTION f() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN " + body + " RETURN NULL; END $$;" +
			"CREATE TRIGGER t BEFORE " + event + " ON item FOR EACH ROW WHEN (pg_trigger_depth() = 0) EXECUTE FUNCTION f();"
	}
	ignore := func(event, body string) string {
		return "CREATE TRIGGER t BEFORE " + event + " ON item BEGIN " + body + " SELECT RAISE(IGNORE); END;"
	}
	const (
		mark      = "UPDATE item SET gone = 1 WHERE id = old.id;"
		logOnly   = "INSERT INTO log VALUES (1);"
		child     = "CREATE TABLE part () INHERITS (item);"
		route     = "INSERT INTO part VALUES (new.*);"
		untouched = "[[1 old null]]"
		marked    = "[[1 old 1]]"
		created   = "[[1 old null] [2 new null]]"
	)
	for name, c := range map[string]struct{ kind, schema, operation, refusal, rows string }{
		"a soft delete by a trigger":     {"postgres", before("DELETE", mark), deleteItem, "", marked},
		"a soft delete by a rule":        {"postgres", "CREATE RULE r AS ON DELETE TO item DO INSTEAD " + mark, deleteItem, "", marked},
		"a soft delete in SQLite":        {"sqlite", ignore("DELETE", mark), deleteItem, "", marked},
		"a delete that is only logged":   {"postgres", before("DELETE", logOnly), deleteItem, "a trigger of the source primary prevents the delete of this Item", untouched},
		"a delete that SQLite ignores":   {"sqlite", ignore("DELETE", logOnly), deleteItem, "a trigger of the source primary prevents the delete", untouched},
		"an update that a trigger makes": {"postgres", before("UPDATE", "UPDATE item SET name = new.name WHERE id = old.id;"), updateItem, "", "[[1 new null]]"},
		"an update that a trigger skips": {"postgres", before("UPDATE", mark), updateItem, "a trigger of the source primary prevents the update", untouched},
		"an update that a rule drops":    {"postgres", "CREATE RULE r AS ON UPDATE TO item DO INSTEAD NOTHING", updateItem, "a rule of the source primary prevents", untouched},
		"a routed insert":                {"postgres", child + before("INSERT", route), createItem, "", created},
		"a routed identity":              {"postgres", "ALTER TABLE item ALTER id DROP DEFAULT; DROP SEQUENCE item_id_seq; ALTER TABLE item ALTER id ADD GENERATED ALWAYS AS IDENTITY (START 2);" + child + before("INSERT", route), createItem, "", created},
		"a routed default":               {"postgres", "ALTER TABLE item ALTER id SET DEFAULT length(random()::text) * 0 + 2;" + child + before("INSERT", route), createItem, "", created},
		"an insert that a rule routes":   {"postgres", child + "CREATE RULE r AS ON INSERT TO item DO INSTEAD " + route, createItem, "", created},
		"an insert that a rule drops":    {"postgres", "CREATE RULE r AS ON INSERT TO item DO INSTEAD NOTHING", createItem, "a rule of the source primary dropped the new Item", untouched},
		"an insert routed out of sight":  {"postgres", before("INSERT", logOnly), createItem, "a trigger of the source primary dropped the new Item", untouched},
		"a duplicate that is dropped":    {"postgres", "ALTER TABLE item ALTER id SET DEFAULT 1;" + before("INSERT", ""), createItem, "dropped the new Item", untouched},
		"an insert that SQLite ignores":  {"sqlite", ignore("INSERT", logOnly), createItem, "a trigger of the source primary dropped the new Item", untouched},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			address := testserver.SQL[c.kind](t)
			key := map[string]string{"postgres": "serial", "sqlite": "integer"}[c.kind]
			testserver.Exec(t, address, "CREATE TABLE item (id "+key+" PRIMARY KEY, name text, gone integer); CREATE TABLE log (n integer); INSERT INTO item (name) VALUES ('old');"+c.schema)
			r := items(t, address, "integer", nil).Send(trial.Batch(c.operation))
			if (r.Status == sif.OK) != (c.refusal == "") || !strings.Contains(fmt.Sprint(r.Errors), c.refusal) {
				t.Errorf("got %s %v, want %q", r.Status, r.Errors, c.refusal)
			}
			if got := trial.Gist(t, r); c.rows == created && got != `[{"id":2,"name":"new"}]` {
				t.Errorf("created %s", got)
			}
			wantRows(t, address, "SELECT * FROM item ORDER BY id", c.rows)
			wantRows(t, address, "SELECT * FROM log", "[]")
		})
	}
}

func TestAStatementPastTheLimitIsEndedInTheServer(t *testing.T) {
	t.Parallel()
	// SLEEP would notice by itself that its client has gone.
	const mysqlSlow = "CREATE TRIGGER t BEFORE UPDATE ON item FOR EACH ROW SET NEW.name = IF(NEW.name = 'new', BENCHMARK(1e12, 1 + 1), NEW.name)"
	const mysqlRunning = "SELECT count(*) FROM information_schema.processlist WHERE db = DATABASE() AND command <> 'Sleep' AND id <> CONNECTION_ID()"
	const postgresSlow = `CREATE FUNCTION f() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM pg_sleep(600); RETURN new; END';
		CREATE TRIGGER t BEFORE UPDATE ON item FOR EACH ROW WHEN (new.name = 'new') EXECUTE FUNCTION f()`
	const postgresRunning = "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'PgSleep'"
	for name, c := range map[string]struct {
		database      func(testing.TB) string
		slow, running string
	}{
		"mariadb":  {testserver.MariaDB, mysqlSlow, mysqlRunning},
		"mysql":    {testserver.MySQL, mysqlSlow, mysqlRunning},
		"postgres": {postgresRoutes["direct"], postgresSlow, postgresRunning},
		"pooled":   {postgresRoutes["pooled"], postgresSlow, postgresRunning},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			address := c.database(t)
			testserver.Exec(t, address, "CREATE TABLE item (id integer PRIMARY KEY, name varchar(9)); INSERT INTO item VALUES (1, 'old');"+c.slow)
			items(t, address, "integer", map[string]string{"ONTOGATE_LIMITS_TIME": "1s"}).Expect(updateItem, "failed limit_exceeded")
			testspace.Eventually(t, "the statement has ended", func() bool { return testserver.Query(t, address, c.running)[0][0] == "0" })
			items(t, address, "integer", nil).Expect(strings.Replace(updateItem, "new", "next", 1), `[{"id":1,"name":"next"}]`)
		})
	}
}

func TestForeignKeysAddedToManagedTablesHold(t *testing.T) {
	t.Parallel()
	onMySQLServers(t, func(t *testing.T, _, address string) {
		s := site.Open(t, "staff", map[string]string{
			"domain.yaml": fmt.Sprintf("{name: Staff, ontology: o.yaml, sources: {primary: %q}}", address),
			"o.yaml":      "entities: {Person: {key: n, properties: {n: integer, room: integer}, relations: {boss: {to: Person, onDelete: cascade}}}}",
		}, nil)
		s.Install()
		testserver.Exec(t, address, `CREATE TABLE room (id bigint PRIMARY KEY); INSERT INTO room VALUES (1);
			ALTER TABLE person ADD FOREIGN KEY (room) REFERENCES room (id);
			CREATE TABLE badge (person bigint, CONSTRAINT worn FOREIGN KEY (person) REFERENCES person (n) ON DELETE CASCADE);
			CREATE TABLE loan (person bigint, FOREIGN KEY (person) REFERENCES person (n));
			INSERT INTO person (n) VALUES (1), (2), (3), (4), (5), (6);
			UPDATE person SET boss = n + IF(n % 2, 1, -1) WHERE n > 2;
			INSERT INTO badge VALUES (1), (5), (6); INSERT INTO loan VALUES (2)`)
		remove := func(n int) string { return fmt.Sprintf(`{"op":"delete","entity":"Person","filters":{"n":%d}}`, n) }
		s.Expect(`{"op":"create","entity":"Person","data":{"n":7,"room":9}}`, "refused conflict")
		s.Expect(`{"op":"update","entity":"Person","filters":{"n":1},"data":{"room":9}}`, "refused conflict")
		s.Expect(remove(2), "refused conflict")
		s.Expect(remove(1), `[{"n":1,"room":null,"boss":null}]`)
		// Each of these is its boss's boss, so our own foreign key has to wait. A cascade cannot run then.
		s.Expect(remove(3), `[{"n":3,"room":null,"boss":4}]`)
		s.Expect(remove(5), "refused conflict")
		s.Expect(remove(2), "refused conflict")
		wantRows(t, address, "SELECT n, (SELECT count(*) FROM badge) FROM person ORDER BY n", "[[2 2] [5 2] [6 2]]")
	})
}

// A writer asks for triggers in the round trip of its write, once it has seen a table without any.
func TestATriggerThatIsAddedBetweenTwoWritesIsSeen(t *testing.T) {
	t.Parallel()
	url := testserver.Postgres(t)
	s := site.Open(t, "log", map[string]string{
		"domain.yaml": "{name: Log, ontology: o.yaml, sources: {primary: {url: '${env.URL}'}}}",
		"o.yaml":      "entities: {Visit: {properties: {n: integer}}}",
	}, map[string]string{"URL": url})
	s.Install()
	s.Expect(`{"op":"create","entity":"Visit","data":{"n":0}}`, `[{"id":1,"n":0}]`)
	testserver.Exec(t, url, `CREATE TABLE copy (n bigint);
		CREATE FUNCTION copy() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN INSERT INTO copy VALUES (NEW.n); RETURN NEW; END';
		CREATE TRIGGER copy AFTER UPDATE ON visit FOR EACH ROW EXECUTE FUNCTION copy()`)
	s.Expect(`{"op":"update","entity":"Visit","filters":{"id":1},"data":{"n":7}}`, `[{"id":1,"n":7}]`)
	log, err := s.Audit(t.Context(), s.Who, audit.Filter{Kind: audit.Write, Limit: 1})
	if err != nil || len(log.Records[0].SideEffects) != 1 || len(testserver.Query(t, url, "SELECT n FROM copy")) != 1 {
		t.Errorf("the log has %+v, %v", log.Records[0].Payload, err)
	}
}

// Writers that follow each other hand the shared lock on, and still let a migration in and leave no lock behind.
func TestBusyWritersLetGoOfTheirLock(t *testing.T) {
	t.Parallel()
	url := testserver.Postgres(t)
	files := map[string]string{
		"domain.yaml": "{name: Log, ontology: o.yaml, sources: {primary: {url: '${env.URL}', pool: 4}}}",
		"o.yaml":      "entities: {Visit: {key: id, properties: {id: {type: uuid, generate: uuid}, n: integer}}}",
	}
	s := site.Open(t, "log", files, map[string]string{"URL": url})
	s.Install()
	var written atomic.Int64
	var stop atomic.Bool
	var writers sync.WaitGroup
	for range 8 {
		writers.Go(func() {
			for !stop.Load() {
				if r := s.Send(`[{"op":"create","entity":"Visit"}]`); r.Status == sif.OK {
					written.Add(1)
				}
			}
		})
	}
	testspace.Eventually(t, "the writers are under way", func() bool { return written.Load() > 50 })
	_, err := site.Open(t, "log", files, map[string]string{"URL": url}).Provision().Install(t.Context(), false)
	stop.Store(true)
	writers.Wait()
	testspace.Must(t, err)
	testspace.Eventually(t, "no lock is left", func() bool {
		return testserver.Query(t, url, "SELECT count(*) FROM pg_locks JOIN pg_database d ON d.oid = database WHERE locktype = 'advisory' AND datname = current_database()")[0][0] == "0"
	})
	if rows := testserver.Query(t, url, "SELECT count(*) FROM visit")[0][0]; rows != fmt.Sprint(written.Load()) {
		t.Errorf("%d writes have left %s rows", written.Load(), rows)
	}
}
