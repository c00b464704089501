package exec_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/ontogate/ontogate/internal/adapter"
	"github.com/ontogate/ontogate/internal/base/limit"
	"github.com/ontogate/ontogate/internal/records/provision"
	"github.com/ontogate/ontogate/internal/testutil/testserver"
	"github.com/ontogate/ontogate/internal/testutil/trial"
	"github.com/ontogate/ontogate/sif"
	"github.com/ontogate/ontogate/source"
)

var files = map[string]string{"domain.yaml": `
name: Firm
ontology: firm.yaml
sources:
  primary: "${env.NEAR}"
  far: {url: "${env.FAR}", entities: [Note, Tag]}
defaultRole: staff
roles:
  staff: {allow: {"*": {verbs: ["*"]}}}
  client:
    identity: Client
    allow:
      Client: {verbs: [find], scope: self}
      Matter: {verbs: [find], scope: client}
      Note: {verbs: [find, create, update], scope: matter.client}
      Reply: {verbs: [find], scope: note.matter.client}
`, "firm.yaml": `
entities:
  Client: {key: name, properties: {name: string}}
  Matter:
    key: code
    properties: {code: string, title: string}
    relations:
      client: {to: Client, inverse: matters}
      tags: {to: Tag, many: true, inverse: matters}
  Note:
    key: n
    properties: {n: integer, hours: decimal}
    relations: {matter: {to: Matter, inverse: notes}}
  Reply:
    key: n
    properties: {n: integer}
    relations: {note: {to: Note, inverse: replies}}
  Tag: {key: name, properties: {name: string}}
`}

var stores = map[string]func(testing.TB) string{
	"sqlite": testserver.SQLite, "postgres": testserver.Postgres, "mariadb": testserver.MariaDB, "mysql": testserver.MySQL, "mongodb": testserver.Mongo,
	"go": func(testing.TB) string { return "go:shelves" },
}

// each runs a test on pairs of stores, with every kind on both sides.
func each(t *testing.T, test func(*testing.T, *trial.Domain), pairs ...string) {
	for _, pair := range pairs {
		t.Run(pair, func(t *testing.T) {
			t.Parallel()
			near, far, _ := strings.Cut(pair, "+")
			test(t, trial.Load(t, files, map[string]string{"NEAR": stores[near](t), "FAR": stores[far](t)}, func(config source.Config) source.Source {
				open := adapter.Open
				if !config.Managed {
					open = source.Serve(trial.MemTables(config))
				}
				s, err := open(t.Context(), config)
				if err == nil {
					_, err = provision.Install(t.Context(), []provision.Target{{Config: config, Source: s}}, false)
				}
				if err != nil {
					t.Fatal(err)
				}
				return s
			}))
		})
	}
}

// insert writes n rows straight to an entity's store.
func insert(t *testing.T, d *trial.Domain, entity string, n int, row func(int) source.Row) {
	e := d.Ontology.Entity(entity)
	tx, err := d.Opened[slices.Index(d.Sources, d.Home(e))].Begin(t.Context(), source.Write)
	if err != nil {
		t.Fatal(err)
	}
	defer tx.Rollback()
	for i := 0; i < n && err == nil; i++ {
		_, err = tx.Insert(t.Context(), e, row(i))
	}
	if err != nil || tx.Commit(t.Context()) != nil {
		t.Fatal(entity, err)
	}
}

// A line is an operation and, after =, the gist of its answer; or it names the caller of those that follow.
const across = `
{"op":"create","entity":"Client","data":{"name":"Ann"}}
{"op":"create","entity":"Client","data":{"name":"Bob"}}
{"op":"create","entity":"Matter","data":{"code":"a","title":"Zoning","client":"Ann"}}
{"op":"create","entity":"Matter","data":{"code":"b","title":"Lease","client":"Bob"}}
{"op":"create","entity":"Matter","data":{"code":"c","title":"Will","client":"Ann"}}
{"op":"create","entity":"Note","data":{"n":1,"hours":"0.10","matter":"a"}}
{"op":"create","entity":"Note","data":{"n":2,"hours":"0.20"},"resolve":{"matter":{"filters":{"title":"Zoning"}}}} = [{"n":2,"hours":"0.20","matter":"a"}]
{"op":"create","entity":"Note","data":{"n":3,"hours":"4","matter":"b"}}
{"op":"create","entity":"Note","data":{"n":4}}
{"op":"create","entity":"Note","data":{"n":5,"matter":"A"}} = refused not_found
{"op":"create","entity":"Note","data":{"n":5},"resolve":{"matter":{"filters":{"client":"Ann"}}}} = refused ambiguous
{"op":"create","entity":"Reply","data":{"n":1,"note":2}}
{"op":"create","entity":"Reply","data":{"n":2},"resolve":{"note":{"filters":{"matter.client.name":"Bob"}}}} = [{"n":2,"note":3}]
{"op":"create","entity":"Tag","data":{"name":"urgent"}}
{"op":"link","relation":"tags","from":{"entity":"Matter","filters":{"code":"c"}},"to":{"entity":"Tag","filters":{"name":"urgent"}}}
{"op":"create","entity":"Tag","data":{"name":"x"}},{"op":"create","entity":"Client","data":{"name":"x"}} = refused cross_source_write
{"op":"find","entity":"Matter","fields":["code"],"relations":[{"rel":"notes","fields":["n"],"sort":{"field":"hours","dir":"desc"},"limit":1,"relations":[{"rel":"replies","fields":["n"]}]}]} = [{"code":"a","notes":[{"n":2,"replies":[{"n":1}]}]},{"code":"b","notes":[{"n":3,"replies":[{"n":2}]}]},{"code":"c","notes":[]}]
{"op":"find","entity":"Matter","fields":["code"],"relations":[{"rel":"notes","match":"none","fields":[]}]} = [{"code":"c"}]
{"op":"find","entity":"Client","relations":[{"rel":"matters","fields":[],"relations":[{"rel":"notes","filters":{"hours":{"gt":1}}}]}]} = [{"name":"Bob"}]
{"op":"find","entity":"Matter","fields":["code"],"relations":[{"rel":"tags","match":"some"}]} = [{"code":"c","tags":[{"name":"urgent"}]}]
{"op":"find","entity":"Tag","relations":[{"rel":"matters","fields":["title"]}]} = [{"name":"urgent","matters":[{"title":"Will"}]}]
{"op":"find","entity":"Note","fields":["n"],"sort":{"field":"matter.title"},"offset":1} = [{"n":1},{"n":2},{"n":4}]
{"op":"find","entity":"Note","fields":["n"],"filters":{"matter.client.name":{"ne":"Ann"}}} = [{"n":3},{"n":4}]
{"op":"find","entity":"Note","fields":["n"],"either":[{"matter.title":"Lease"},{"hours":"0.1"}]} = [{"n":1},{"n":3}]
{"op":"find","entity":"Reply","filters":{"note.matter.title":{"contains":"ZON"}}} = [{"n":1,"note":2}]
{"op":"find","entity":"Note","aggregate":{"fn":"sum","field":"hours","by":["matter.client"]}} = [{"matter.client":"Ann","value":"0.30"},{"matter.client":"Bob","value":"4.00"},{"matter.client":null,"value":"0.00"}]
{"op":"delete","entity":"Matter","filters":{"code":"b"}} = refused conflict
{"op":"delete","entity":"Tag","filters":{"name":"urgent"}} = refused conflict
{"op":"delete","entity":"Note","filters":{"n":3}} = refused conflict
{"op":"delete","entity":"Note","filters":{"n":4}}
Ann
{"op":"find","entity":"Note","fields":["n"]} = [{"n":1},{"n":2}]
{"op":"find","entity":"Note","filters":{"n":3}} = []
{"op":"find","entity":"Reply"} = [{"n":1,"note":2}]
{"op":"find","entity":"Note","aggregate":{"fn":"sum","field":"hours"}} = "0.30"
{"op":"create","entity":"Note","data":{"n":5,"matter":"b"}} = refused not_found
{"op":"update","entity":"Note","filters":{"n":3},"data":{"hours":0}} = refused not_found
{"op":"update","entity":"Note","filters":{"n":1},"data":{"matter":null}} = refused forbidden
{"op":"update","entity":"Note","filters":{"n":2},"data":{"matter":"c"}} = [{"n":2,"hours":"0.20","matter":"c"}]
Nobody
{"op":"find","entity":"Reply"} = []
{"op":"find","entity":"Note","aggregate":{"fn":"count"}} = 0`

func TestAcrossSources(t *testing.T) {
	each(t, func(t *testing.T, d *trial.Domain) {
		for line := range strings.SplitSeq(across[1:], "\n") {
			switch operation, want, checked := strings.Cut(line, " = "); {
			case line[0] != '{':
				d.Caller = sif.Caller{User: line, Role: "client"}
			case checked:
				d.Expect(t, trial.Batch(operation), want)
			default:
				d.Must(t, trial.Batch(operation))
			}
		}
	}, "sqlite+sqlite", "postgres+mongodb", "mongodb+mysql", "mariadb+go", "go+postgres")
}

// fill adds n matters, each with a note that has a reply.
func fill(t *testing.T, d *trial.Domain, n int, code func(int) string) {
	insert(t, d, "Matter", n, func(i int) source.Row { return source.Row{"code": code(i), "title": fmt.Sprint("t", i%2)} })
	insert(t, d, "Note", n, func(i int) source.Row { return source.Row{"n": int64(i), "matter": code(i)} })
	insert(t, d, "Reply", n, func(i int) source.Row { return source.Row{"n": int64(i), "note": int64(i)} })
}

func short(i int) string { return fmt.Sprintf("%04d", i) }

func TestStepsCostTheSameForAnyNumberOfRows(t *testing.T) {
	each(t, func(t *testing.T, d *trial.Domain) {
		fill(t, d, 1000, short)
		for _, n := range []int{10, 1000} {
			r := d.Must(t, trial.Batch(fmt.Sprintf(`{"op":"find","entity":"Matter","limit":%d,"relations":[{"rel":"notes","relations":[{"rel":"replies"}]}]}`, n)))
			rows := r.Results[0].Rows
			replies := rows[n-1].Get("notes").([]sif.Row)[0].Get("replies").([]sif.Row)
			if len(rows) != n || replies[0].Get("n") != int64(n-1) || len(r.Trace) != 3 {
				t.Errorf("%d rows took %d queries, and the last has the replies %v", len(rows), len(r.Trace), replies)
			}
		}
	}, "sqlite+postgres", "mysql+mongodb")
}

func TestRowsHeld(t *testing.T) {
	each(t, func(t *testing.T, d *trial.Domain) {
		fill(t, d, 40, short)
		limits := limit.Defaults()
		limits.RowsHeld = 10
		d.Limit(limits)
		for operation, want := range map[string]string{
			// Either side may be the one with few rows.
			`"fields":["n"],"filters":{"matter.code":{"lt":"0001"}}`:         `[{"n":0}]`,
			`"fields":["n"],"filters":{"matter.title":"t1","n":{"lt":3}}`:    `[{"n":1}]`,
			`"fields":["n"],"filters":{"matter.title":"t1"}`:                 "refused limit_exceeded",
			`"fields":["n"],"sort":{"field":"matter.title"},"limit":1`:       "refused limit_exceeded",
			`"aggregate":{"fn":"count","by":["matter.title"]}`:               `[{"matter.title":"t0","value":20},{"matter.title":"t1","value":20}]`,
			`"limit":6,"relations":[{"rel":"matter"},{"rel":"replies"}]`:     "refused limit_exceeded",
			`"aggregate":{"fn":"count"},"filters":{"matter":{"gte":"0010"}}`: "30",
		} {
			d.Expect(t, trial.Batch(`{"op":"find","entity":"Note",`+operation+`}`), want)
		}
	}, "sqlite+sqlite")
}

func TestLongListsOfKeysGoInChunks(t *testing.T) {
	each(t, func(t *testing.T, d *trial.Domain) {
		fill(t, d, 60, func(i int) string { return short(i) + strings.Repeat("x", 320<<10) }) // more than MongoDB takes at once
		const note = `{"op":"find","entity":"Note","filters":{"matter.title":{"startsWith":"t"}},`
		d.Expect(t, trial.Batch(note+`"fields":["n"],"sort":{"field":"n","dir":"desc"},"offset":19,"limit":2}`), `[{"n":40},{"n":39}]`)
		d.Expect(t, trial.Batch(note+`"aggregate":{"fn":"sum","field":"n"}}`), "1770")
	}, "sqlite+mongodb")
}

// Notes are grouped by their matter's title, which is in the other store, so the evaluator does it.
func TestTheEvaluatorHoldsGroupsAndNotRows(t *testing.T) {
	each(t, func(t *testing.T, d *trial.Domain) {
		fill(t, d, 400, short)
		limits := limit.Defaults()
		limits.RowsHeld = 50
		limits.QueryBytes = 20_000
		d.Limit(limits)
		const notes = `{"op":"find","entity":"Note",`
		d.Expect(t, trial.Batch(notes+`"aggregate":{"by":["matter.title"],"fn":"sum","field":"n"}}`), `[{"matter.title":"t0","value":39800},{"matter.title":"t1","value":40000}]`)
		r := d.Submit(t.Context(), trial.Batch(notes+`"aggregate":{"by":["matter.title","n"],"fn":"count"},"limit":1}`))
		if len(r.Errors) != 1 || !strings.Contains(r.Errors[0].Message, "limits.queryBytes") {
			t.Errorf("400 groups in 20 KB: %s %v", r.Status, r.Errors)
		}
	}, "sqlite+sqlite")
}
