package adapter_test

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ontogate/ontogate/internal/state/audit"
	"github.com/ontogate/ontogate/internal/testutil/testserver"
	"github.com/ontogate/ontogate/internal/testutil/testspace"
	"github.com/ontogate/ontogate/internal/testutil/trial"
)

// caseless holds, for each database, the types of a key that ignores letter case, each with that of a column that refers to it.
var caseless = map[string][][2]string{
	"sqlite":   {{"text COLLATE nocase", "text"}, {"text COLLATE nocase", "text COLLATE nocase"}},
	"postgres": {{"citext", "citext"}, {"text COLLATE caseless", "text COLLATE caseless"}},
	"mysql":    {{"varchar(20)", "varchar(20)"}},
	"mariadb":  {{"varchar(20)", "varchar(20)"}},
}

const accountRows = `INSERT INTO acct VALUES ('Ann@x', 'pro'), ('bo@x', 'PRO'), ('cy@x', 'free');
	INSERT INTO note VALUES (1, 'ann@x'), (2, 'Ann@x'), (3, 'BO@X'), (4, 'ANN@x'); INSERT INTO remark VALUES (1, 1), (2, 3)`

func accounts(t *testing.T, url string, types [2]string) {
	testserver.Exec(t, url, fmt.Sprintf(`DROP TABLE IF EXISTS remark; DROP TABLE IF EXISTS note; DROP TABLE IF EXISTS acct;
		CREATE TABLE acct (email %s PRIMARY KEY, tier %[1]s);
		CREATE TABLE note (id integer PRIMARY KEY, acct %s, FOREIGN KEY (acct) REFERENCES acct (email) ON DELETE CASCADE); CREATE INDEX by_acct ON note (acct);
		CREATE TABLE remark (id integer PRIMARY KEY, note_id integer, FOREIGN KEY (note_id) REFERENCES note (id) ON DELETE CASCADE);`, types[0], types[1])+accountRows)
}

func TestAnUpsertMatchesByTheColumnsCollation(t *testing.T) {
	t.Parallel()
	eachSQL(t, func(t *testing.T, kind, url string) {
		accounts(t, url, caseless[kind][0])
		s, _ := adopted(t, url)
		s.Expect(`{"op":"create","entity":"Acct","onExisting":"update","rows":[{"email":"ANN@X","tier":"gold"},{"email":"di@x","tier":"new"},{"email":"cy@x","tier":"paid"}]}`,
			`[{"email":"Ann@x","tier":"gold"},{"email":"di@x","tier":"new"},{"email":"cy@x","tier":"paid"}]`)
		s.Expect(`{"op":"create","entity":"Acct","onExisting":"skip","data":{"email":"BO@x","tier":"lost"}}`, `[{"email":"bo@x","tier":"PRO"}]`)
		s.Expect(`{"op":"find","entity":"Acct"}`, `[{"email":"Ann@x","tier":"gold"},{"email":"bo@x","tier":"PRO"},{"email":"cy@x","tier":"paid"},{"email":"di@x","tier":"new"}]`)
	})
}

func TestRelationsFollowTheForeignKeysCollation(t *testing.T) {
	t.Parallel()
	eachSQL(t, func(t *testing.T, kind, url string) {
		for _, types := range caseless[kind] {
			accounts(t, url, types)
			s, _ := adopted(t, url)
			const find = `{"op":"find","entity":"Acct","fields":["email"],`
			s.Expect(find+`"relations":[{"rel":"notes","match":"none"}]}`, `[{"email":"cy@x","notes":[]}]`)
			s.Expect(find+`"relations":[{"rel":"notes","fields":["id"],"limit":2}]}`,
				`[{"email":"Ann@x","notes":[{"id":1},{"id":2}]},{"email":"bo@x","notes":[{"id":3}]},{"email":"cy@x","notes":[]}]`)
			s.Expect(`{"op":"find","entity":"Note","filters":{"id":{"lt":4}},"fields":["id"],"relations":[{"rel":"acct","fields":["email"]}]}`,
				`[{"id":1,"acct":{"email":"Ann@x"}},{"id":2,"acct":{"email":"Ann@x"}},{"id":3,"acct":{"email":"bo@x"}}]`)
			s.Expect(`{"op":"find","entity":"Remark","fields":["id"],"relations":[{"rel":"note","fields":["id"],"relations":[{"rel":"acct","fields":["email"]}]}]}`,
				`[{"id":1,"note":{"id":1,"acct":{"email":"Ann@x"}}},{"id":2,"note":{"id":3,"acct":{"email":"bo@x"}}}]`)
			s.Expect(`{"op":"find","entity":"Note","aggregate":{"fn":"count","by":["acct.email"]}}`, `[{"acct.email":"Ann@x","value":3},{"acct.email":"bo@x","value":1}]`)
			s.Expect(`{"op":"create","entity":"Note","data":{"id":5,"acct":"CY@X"}}`, `[{"id":5,"acct":"cy@x"}]`)

			s.Expect(`{"op":"delete","entity":"Acct","filters":{"email":"ann@x"}}`, `[{"email":"Ann@x","tier":"pro"}]`)
			log, err := s.Audit(t.Context(), s.Who, audit.Filter{Kind: audit.Write, Limit: 1})
			if err != nil || len(log.Records[0].Changes) != 5 || log.Records[0].SideEffects != nil {
				t.Errorf("an account, three notes and a remark should be logged: %s %v", testspace.JSON(t, log), err)
			}
		}
	})
}

func TestARelationOverSeveralColumnsFollowsTheirCollation(t *testing.T) {
	t.Parallel()
	eachSQL(t, func(t *testing.T, kind, url string) {
		for _, types := range caseless[kind] {
			testserver.Exec(t, url, fmt.Sprintf(`DROP TABLE IF EXISTS book; DROP TABLE IF EXISTS shelf;
				CREATE TABLE shelf (site %s, code %[1]s, PRIMARY KEY (site, code));
				CREATE TABLE book (id integer PRIMARY KEY, site %s, code %[2]s, FOREIGN KEY (site, code) REFERENCES shelf (site, code) ON DELETE CASCADE);
				INSERT INTO shelf VALUES ('Rome', 'A'), ('Rome', 'B'), ('Rome', 'C'), ('Oslo', 'A');
				INSERT INTO book VALUES (1, 'rome', 'a'), (2, 'Rome', 'A'), (3, 'Rome', 'b'), (4, 'OSLO', 'A'), (5, 'Rome', 'a')`, types[0], types[1]))
			s, _ := adoptedWith(t, url, func(files map[string]string) {
				files["app.ontology.yaml"] = strings.Replace(files["app.ontology.yaml"], "  Book:\n", `  Book:
    checks: [{check: "row.shelf != null", message: It needs a shelf.}]
`, 1)
			})
			s.Expect(find("Shelf", `"fields":["code"],"relations":[{"rel":"books","match":"none"}]`), `[{"code":"C","books":[]}]`)
			s.Expect(find("Shelf", `"fields":["code"],"relations":[{"rel":"books","fields":["id"],"limit":2}]`),
				`[{"code":"A","books":[{"id":4}]},{"code":"A","books":[{"id":1},{"id":2}]},{"code":"B","books":[{"id":3}]},{"code":"C","books":[]}]`)
			s.Expect(find("Book", `"fields":["id"],"filters":{"id":{"gte":2}},"relations":[{"rel":"shelf","fields":["code"],"relations":[{"rel":"books","fields":["id"],"limit":1}]}]`),
				`[{"id":2,"shelf":{"code":"A","books":[{"id":1}]}},{"id":3,"shelf":{"code":"B","books":[{"id":3}]}},`+
					`{"id":4,"shelf":{"code":"A","books":[{"id":4}]}},{"id":5,"shelf":{"code":"A","books":[{"id":1}]}}]`)
			s.Expect(find("Shelf", `"fields":["code"],"filters":{"site":"Rome","code":"A"},"relations":[{"rel":"books","fields":["id"],"relations":[{"rel":"shelf","fields":["code"]}]}]`),
				`[{"code":"A","books":[{"id":1,"shelf":{"code":"A"}},{"id":2,"shelf":{"code":"A"}},{"id":5,"shelf":{"code":"A"}}]}]`)
			s.Expect(`{"op":"create","entity":"Book","data":{"id":6,"site":"ROME","code":"c"}}`, `[{"id":6,"site":"ROME","code":"c"}]`)
		}
	})
}

func TestAShortSpellingDoesNotCutATime(t *testing.T) {
	t.Parallel()
	url := testserver.SQLite(t)
	testserver.Exec(t, url, `CREATE TABLE visit (id integer PRIMARY KEY, came datetime, went datetime);
		INSERT INTO visit VALUES (1, '2024-03-01', '2024-03-01T10:00')`)
	s, _ := adopted(t, url)
	for _, row := range []string{`{"id":2,"came":"2024-05-05T11:22:00Z","went":"2024-05-05T11:22:33Z"}`, `{"id":3,"came":"2024-05-05T00:00:00Z","went":"2024-05-05T11:22:00Z"}`} {
		s.Expect(`{"op":"create","entity":"Visit","data":`+row+`}`, "["+row+"]")
	}
	got := fmt.Sprint(testserver.Query(t, url, "SELECT came || ', ' || went FROM visit WHERE id > 1"))
	if want := "[[2024-05-05 11:22:00, 2024-05-05T11:22:33] [2024-05-05, 2024-05-05T11:22]]"; got != want {
		t.Errorf("the table has %s, want %s", got, want)
	}
}

func TestNoCascadeGoesUnseen(t *testing.T) {
	t.Parallel()
	eachSQL(t, func(t *testing.T, _, url string) {
		testserver.Exec(t, url, `CREATE TABLE site (id integer PRIMARY KEY, code varchar(9) UNIQUE);
			CREATE TABLE page (id integer PRIMARY KEY, site_id integer, deleted_at timestamp NULL, FOREIGN KEY (site_id) REFERENCES site (id) ON DELETE CASCADE);
			CREATE TABLE image (id integer PRIMARY KEY, page_id integer, FOREIGN KEY (page_id) REFERENCES page (id) ON DELETE CASCADE);
			CREATE TABLE host (id integer PRIMARY KEY, site_code varchar(9), FOREIGN KEY (site_code) REFERENCES site (code) ON UPDATE CASCADE);
			CREATE TABLE menu (site_id integer, number integer, PRIMARY KEY (site_id, number), FOREIGN KEY (site_id) REFERENCES site (id));
			CREATE TABLE item (id integer PRIMARY KEY, site_id integer, number integer, FOREIGN KEY (site_id) REFERENCES site (id),
			  FOREIGN KEY (site_id, number) REFERENCES menu (site_id, number) ON DELETE CASCADE);
			INSERT INTO site VALUES (1, 'a'), (2, 'b'); INSERT INTO page VALUES (1, 1, NULL), (2, 1, '2024-01-01 00:00:00'); INSERT INTO image VALUES (1, 1), (2, 2);
			INSERT INTO host VALUES (1, 'b'); INSERT INTO menu VALUES (2, 1); INSERT INTO item VALUES (1, 2, 1)`)
		s, _ := adoptedWith(t, url, func(files map[string]string) {
			files["domain.yaml"] = strings.Replace(files["domain.yaml"], "roles:\n", "roles:\n  author: {allow: {Site: {verbs: [find, delete]}, Page: {verbs: [find, delete]}}}\n", 1)
		})
		logged := func(intent, result string) audit.Record {
			t.Helper()
			s.Expect(intent, result)
			log, err := s.Audit(t.Context(), s.Who, audit.Filter{Kind: audit.Write, Status: "ok", Limit: 1})
			if err != nil || len(log.Records) == 0 {
				t.Fatal("nothing is logged", err)
			}
			return log.Records[0]
		}
		if r := logged(`{"op":"update","entity":"Site","filters":{"id":2},"data":{"code":"c"}}`, `[{"id":2,"code":"c"}]`); len(r.SideEffects) != 1 || r.SideEffects[0].Entity != "Host" {
			t.Errorf("the hosts change too: %s", testspace.JSON(t, r))
		}
		if r := logged(`{"op":"delete","entity":"Menu","filters":{"number":1}}`, `[{"number":1,"site":2}]`); len(r.SideEffects) != 1 || r.SideEffects[0].Entity != "Item" {
			t.Errorf("the items go too: %s", testspace.JSON(t, r))
		}
		const deleteSite = `{"op":"delete","entity":"Site","filters":{"id":1}}`
		editor := s.Who
		s.As("al", "author")
		s.Expect(deleteSite, "refused conflict")
		s.Who = editor
		if r := logged(deleteSite, `[{"id":1,"code":"a"}]`); len(r.Changes) != 5 || r.SideEffects != nil {
			t.Errorf("a site, two pages and two images should be logged: %s", testspace.JSON(t, r))
		}
	})
}

func TestWhatGrantsAccessIgnoresTheCollation(t *testing.T) {
	t.Parallel()
	eachSQL(t, func(t *testing.T, kind, url string) {
		accounts(t, url, caseless[kind][0])
		s, _ := adoptedWith(t, url, func(files map[string]string) {
			files["domain.yaml"] = strings.Replace(files["domain.yaml"], "roles:\n", `roles:
  owner: {identity: {entity: Acct, by: email}, allow: {Acct: {verbs: [find], scope: self}, Note: {verbs: [find], scope: acct}}}
  pros: {allow: {Acct: {verbs: [find], where: {tier: {in: [pro, gold]}}}}}
`, 1)
			files["app.ontology.yaml"] = strings.Replace(files["app.ontology.yaml"], "  Note:\n", `  Note:
    checks: [{find: {entity: Acct, filters: {email: "${row.acct.email}", tier: pro}}, match: some, message: Only for pro.}]
`, 1)
		})
		const find = `{"op":"find","entity":"Acct","fields":["email"]}`
		s.Expect(`{"op":"find","entity":"Acct","filters":{"tier":"pro"},"fields":["email"]}`, `[{"email":"Ann@x"},{"email":"bo@x"}]`)
		s.Expect(`{"op":"create","entity":"Note","data":{"id":8,"acct":"Ann@x"}}`, `[{"id":8,"acct":"Ann@x"}]`)
		s.Expect(`{"op":"create","entity":"Note","data":{"id":9,"acct":"bo@x"}}`, "refused check_failed")
		s.As("pat", "pros")
		s.Expect(find, `[{"email":"Ann@x"}]`)
		s.As("Ann@x", "owner")
		s.Expect(find, `[{"email":"Ann@x"}]`)
		const countNotes = `{"op":"find","entity":"Note","aggregate":{"fn":"count"}}`
		s.Expect(countNotes, "4")
		s.As("ann@x", "owner")
		s.Expect(find, "[]")
		s.Expect(countNotes, "0")
	})
}

func TestAnEnumInARoleKeepsItsOrder(t *testing.T) {
	t.Parallel()
	url := testserver.Postgres(t)
	testserver.Exec(t, url, postgresTypes+"; CREATE TABLE ticket (id int PRIMARY KEY, level priority); INSERT INTO ticket VALUES (1, 'low'), (2, 'high')")
	s, _ := adoptedWith(t, url, func(files map[string]string) {
		files["domain.yaml"] = strings.Replace(files["domain.yaml"], "roles:\n", "roles:\n  junior: {allow: {Ticket: {verbs: [find], where: {level: {lte: medium}}}}}\n", 1)
	})
	s.As("jo", "junior")
	s.Expect(`{"op":"find","entity":"Ticket","fields":["id"]}`, `[{"id":1}]`)
}

func TestANaNCanBeReadAndRepaired(t *testing.T) {
	t.Parallel()
	url := testserver.Postgres(t)
	testserver.Exec(t, url, "CREATE TABLE probe (id int PRIMARY KEY, f float8, d numeric(10, 2)); INSERT INTO probe VALUES (1, 'NaN', 'NaN'), (2, 1, 1)")
	s, _ := adopted(t, url)
	s.Expect(`{"op":"find","entity":"Probe","filters":{"f":"NaN"}}`, `[{"id":1,"f":"NaN","d":"NaN"}]`)
	s.Expect(`{"op":"find","entity":"Probe","aggregate":{"fn":"avg","field":"d"}}`, `"NaN"`)
	s.Expect(`{"op":"update","entity":"Probe","filters":{"id":1},"data":{"f":{"add":1}}}`, "refused invalid_value")
	s.Expect(`{"op":"update","entity":"Probe","filters":{"id":1},"data":{"f":2}}`, `[{"id":1,"f":2,"d":"NaN"}]`)
}

func TestNumbersThatAColumnCannotHoldAreRefused(t *testing.T) {
	t.Parallel()
	eachSQL(t, func(t *testing.T, kind, url string) {
		testserver.Exec(t, url, "CREATE TABLE price (id int PRIMARY KEY, net decimal(65, 30)); INSERT INTO price VALUES (1, 0), (2, 21.5)")
		s, _ := adopted(t, url)
		s.Expect(`{"op":"find","entity":"Price","aggregate":{"fn":"avg","field":"net"}}`, `"10.75`+strings.Repeat("0", 28)+`"`)
		s.Expect(`{"op":"create","entity":"Price","data":{"id":3,"net":"`+strings.Repeat("7", 36)+`"}}`, "refused invalid_value")
		if kind != "postgres" {
			s.Expect(`{"op":"find","entity":"Price","filters":{"net":"NaN"}}`, "refused invalid_value")
		}
	})
}

func TestSQLiteColumnsAreSpeltAsInitDecided(t *testing.T) {
	t.Parallel()
	url := testserver.SQLite(t)
	testserver.Exec(t, url, `CREATE TABLE sale (id integer PRIMARY KEY, amount INTEGER NOT NULL, at DATETIME, paid boolean, refunded DATETIME);
		CREATE INDEX by_paid ON sale (paid);
		INSERT INTO sale VALUES (1, 9, '2024-03-01 11:00:00.033 +00:00', 't', NULL), (2, '', '2024-03-01 08:00:00.000 +00:00', 'f', NULL), (3, 100, '', 't', NULL), (4, 30, NULL, NULL, NULL)`)
	s, a := adopted(t, url)
	for _, want := range []string{"An empty text reads as null: sale.amount, sale.at", "Read and written as YYYY-MM-DD HH:MM:SS.SSS +00:00: sale.at, sale.refunded", "Read and written as t/f: sale.paid"} {
		if !slices.Contains(a.Notes, want) {
			t.Errorf("%q is not among %q", want, a.Notes)
		}
	}
	const find = `{"op":"find","entity":"Sale",`
	s.Expect(find+`"aggregate":{"fn":"max","field":"amount"}}`, "100")
	s.Expect(find+`"aggregate":{"fn":"count","field":"amount"}}`, "3")
	s.Expect(find+`"fields":["amount"],"sort":{"field":"amount","dir":"desc"}}`, `[{"amount":100},{"amount":30},{"amount":9},{"amount":null}]`)
	s.Expect(find+`"fields":["id"],"filters":{"amount":{"gt":50}}}`, `[{"id":3}]`)
	s.Expect(find+`"fields":["id"],"filters":{"at":null}}`, `[{"id":3},{"id":4}]`)
	s.Expect(find+`"fields":["id"],"filters":{"at":{"gte":"2024-03-01T09:00:00Z"},"paid":true}}`, `[{"id":1}]`)

	// The mapping holds the spelling, so it does not depend on the rows that are left.
	testserver.Exec(t, url, "DELETE FROM sale")
	s, _ = adoptedWith(t, url, func(files map[string]string) {
		for _, f := range a.Files[1:] {
			files[f.Path] = string(f.Data)
		}
	})
	s.Expect(`{"op":"create","entity":"Sale","data":{"amount":null,"at":"2024-05-01T12:00:00+02:00","paid":false,"refunded":"2024-05-02T00:00:00.5Z"}}`,
		`[{"id":1,"amount":null,"at":"2024-05-01T10:00:00Z","paid":false,"refunded":"2024-05-02T00:00:00.5Z"}]`)
	stored := testserver.Query(t, url, "SELECT amount || '|' || at || '|' || paid || '|' || refunded FROM sale")[0][0]
	if want := "|2024-05-01 10:00:00.000 +00:00|f|2024-05-02 00:00:00.500 +00:00"; stored != want {
		t.Errorf("the row is stored as %s, want %s", stored, want)
	}
}

func TestTimesWithoutAZoneAreOnTheDatabasesClock(t *testing.T) {
	t.Parallel()
	eachSQL(t, func(t *testing.T, kind, url string) {
		zone := `"+08:00"`
		switch kind {
		case "sqlite":
			testserver.Exec(t, url, "CREATE TABLE visit (id integer PRIMARY KEY, at datetime DEFAULT (datetime('now', '+8 hours')), instant datetime)")
			testserver.Exec(t, url, "INSERT INTO visit VALUES (1, '2024-03-01 02:00:00', '2024-02-29T18:00:00Z')")
		case "postgres":
			zone = "Asia/Shanghai"
			testserver.Exec(t, url, `DO 'BEGIN EXECUTE format(''ALTER DATABASE %I SET timezone = %L'', current_database(), ''Asia/Shanghai''); END';
				CREATE TABLE visit (id integer PRIMARY KEY, at timestamp DEFAULT now(), instant timestamptz); INSERT INTO visit VALUES (1, '2024-03-01 02:00:00', '2024-02-29 18:00:00Z')`)
		default: // the server is shared, so it is the session that is put in that zone
			testserver.Exec(t, url, `CREATE TABLE visit (id integer PRIMARY KEY, at datetime DEFAULT now(), instant timestamp NULL);
				INSERT INTO visit VALUES (1, '2024-03-01 02:00:00', FROM_UNIXTIME(1709229600))`)
		}
		address := url
		if kind == "mysql" || kind == "mariadb" {
			address += "?time_zone=%27%2B08%3A00%27"
		}
		s, _ := adoptedWith(t, address, func(files map[string]string) {
			if kind == "sqlite" {
				files["domain.yaml"] = strings.Replace(files["domain.yaml"], "timezone: UTC", "timezone: "+zone, 1)
			}
			if !strings.Contains(files["domain.yaml"], "timezone: "+zone) {
				t.Errorf("init has not written the zone:\n%s", files["domain.yaml"])
			}
			files["domain.yaml"] += "timezone: America/New_York\n"
		})
		const find = `{"op":"find","entity":"Visit",`
		const moment = `"2024-02-29T18:00:00Z"`
		s.Expect(find+`"filters":{"at":`+moment+`,"instant":{"in":[`+moment+`,"2000-01-01T00:00:00Z"]}}}`, `[{"id":1,"at":`+moment+`,"instant":`+moment+`}]`)
		s.Expect(find+`"aggregate":{"fn":"max","field":"at","by":["at","instant"]}}`, `[{"at":`+moment+`,"instant":`+moment+`,"value":`+moment+`}]`)
		s.Expect(find+`"aggregate":{"fn":"count","by":["at:day","instant:day"]}}`, `[{"at:day":"2024-02-29","instant:day":"2024-02-29","value":1}]`)
		s.Expect(`{"op":"create","entity":"Visit","data":{"id":2,"at":`+moment+`,"instant":`+moment+`}}`, `[{"id":2,"at":`+moment+`,"instant":`+moment+`}]`)
		if n := testserver.Query(t, url, "SELECT count(*) FROM (SELECT DISTINCT at, instant FROM visit) spellings")[0][0]; n != "1" {
			t.Errorf("the two rows are stored in %s ways", n)
		}
		stamped := s.Send(trial.Batch(`{"op":"create","entity":"Visit","data":{"id":3}}`)).Results[0].Rows[0].Get("at").(time.Time)
		if time.Since(stamped).Abs() > time.Hour {
			t.Errorf("the default is read as %v", stamped)
		}
		if kind == "sqlite" {
			return
		}
		s, _ = adoptedWith(t, address, func(files map[string]string) {
			files["domain.yaml"] = regexp.MustCompile(`.*timezone:.*\n`).ReplaceAllString(files["domain.yaml"], "")
		})
		s.Expect(find+`"filters":{"id":1}}`, `[{"id":1,"at":"2024-03-01T02:00:00Z","instant":`+moment+`}]`)
		if r, err := s.Provision().Reconcile(t.Context()); !strings.Contains(testspace.JSON(t, r), `visit.at has no time zone`) {
			t.Error(r, err)
		}
	})
}

func TestATextThatAColumnsCharacterSetLacksIsRefused(t *testing.T) {
	t.Parallel()
	for _, kind := range []string{"mysql", "mariadb"} {
		t.Run(kind, func(t *testing.T) {
			url := testserver.SQL[kind](t)
			testserver.Exec(t, url, "CREATE TABLE pet (id integer PRIMARY KEY, name varchar(20) CHARACTER SET utf8mb3)")
			s, _ := adopted(t, url)
			s.Expect(`{"op":"create","entity":"Pet","data":{"id":1,"name":"🐕"}}`, "refused invalid_value")
		})
	}
}
