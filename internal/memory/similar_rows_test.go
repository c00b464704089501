package memory_test

import (
	"fmt"
	"testing"

	"github.com/ontogate/ontogate/internal/app"
	"github.com/ontogate/ontogate/internal/domain/access"
	"github.com/ontogate/ontogate/internal/testutil/testserver"
	"github.com/ontogate/ontogate/internal/testutil/testspace"
	"github.com/ontogate/ontogate/sif"
)

const deskOntology = `entities:
  Agent: {key: name, properties: {name: string}}
  Ticket:
    key: id
    properties: {id: integer, body: text, secret: text, opened: date}
    relations: {agent: {to: Agent, inverse: tickets}}
`

const deskRoles = `name: Desk
ontology: desk.yaml
defaultRole: boss
roles:
  boss: {allow: {"*": {verbs: ["*"]}}}
  agent: {identity: Agent, allow: {Agent: {verbs: [find], scope: self}, Ticket: {verbs: [find], scope: agent, hide: [secret]}}}
`

// desk opens a domain whose tickets are in the memory or, given its URL, in PostgreSQL.
func desk(t *testing.T, database string, opts app.Options) *app.Domain {
	dir := testspace.Dir(t)
	where := "memory: {entities: [Agent, Ticket]}"
	if database != "" {
		where = fmt.Sprintf("sources: {primary: {url: %q, managed: false}}\nmapping: mapping.yaml", database)
		testspace.Write(t, dir, "domains/desk/mapping.yaml", "Ticket: {columns: {body: {vector: meaning}, secret: {vector: half}, agent: agent}}")
	}
	testspace.Write(t, dir, "domains/desk/desk.yaml", deskOntology)
	testspace.Write(t, dir, "domains/desk/domain.yaml", deskRoles+where)
	return testspace.Domain(t, testspace.Open(t, dir, opts), "desk")
}

func deskDatabase(t *testing.T) string {
	database := testserver.Pgvector(t)
	testserver.Exec(t, database, `CREATE TABLE agent (name text PRIMARY KEY);
		CREATE TABLE ticket (id integer PRIMARY KEY, body text, secret text, opened date, agent text REFERENCES agent, meaning vector(256), half halfvec(256));
		CREATE INDEX ON ticket USING hnsw (meaning vector_cosine_ops)`)
	return database
}

// land runs a batch, and approves it if it waits.
func land(t *testing.T, d *app.Domain, batch string) {
	who := testspace.As(d, "", "")
	response := testspace.Run(d, who, batch)
	if response.Status == sif.Pending {
		_, err := d.Inbox.Approve(t.Context(), who, response.Proposal, sif.Decision{})
		testspace.Must(t, err)
	} else if response.Status != sif.OK {
		t.Fatal(response.Errors)
	}
}

func fillDesk(t *testing.T, d *app.Domain) {
	land(t, d, `[{op: create, entity: Agent, data: {name: ann}}, {op: create, entity: Agent, data: {name: bo}},
		{op: create, entity: Ticket, data: {id: 1, agent: ann, opened: 2025-01-05}},
		{op: create, entity: Ticket, data: {id: 2, agent: ann, opened: 2025-01-05, body: The invoice charges me twice, secret: A kitten}},
		{op: create, entity: Ticket, data: {id: 3, agent: bo, opened: 2025-02-05, body: My dog barks at the courier, secret: A refund}},
		{op: create, entity: Ticket, data: {id: 4, agent: ann, opened: 2025-01-05, body: My dog barks at the courier}}]`)
}

// tickets returns the ids that a find gives, or its errors.
func tickets(t *testing.T, d *app.Domain, who access.Principal, find string) (ids, next string) {
	response := testspace.Run(d, who, "[{op: find, entity: Ticket, "+find+"}]")
	if response.Status != sif.OK {
		return testspace.JSON(t, response.Errors), ""
	}
	for _, row := range response.Results[0].Rows {
		ids += sif.Format(row.Get("id"))
	}
	return ids, response.Results[0].Next
}

func TestSimilarRows(t *testing.T) {
	for name, database := range map[string]func(*testing.T) string{"memory": func(*testing.T) string { return "" }, "pgvector": deskDatabase} {
		t.Run(name, func(t *testing.T) {
			endpoint := newRelay(t)
			d := desk(t, database(t), withEmbeddings(endpoint.url))
			fillDesk(t, d)
			boss := testspace.As(d, "", "")
			ann := testspace.As(d, "agent", "ann")
			find := func(who access.Principal, find string) string {
				ids, _ := tickets(t, d, who, find)
				return ids
			}
			const puppy = "similar: {field: body, text: a noisy puppy}"
			equal(t, "nearest first, ties by key, and no text last", find(boss, puppy), "3421")
			equal(t, "another property", find(boss, "similar: {field: secret, text: money back}"), "3214")
			equal(t, "a scope", find(ann, puppy), "421")
			equal(t, "a filter", find(boss, puppy+", filters: {agent.name: ann, id: {gt: 1}}"), "42")
			equal(t, "a filter that is worked out", find(boss, puppy+`, filters: {"opened:monthOfYear": 1}`), "421")
			equal(t, "no match", find(boss, puppy+`, filters: {"opened:monthOfYear": 9}`), "")
			equal(t, "a step", find(boss, puppy+", fields: [id], relations: [{rel: agent}], offset: 1"), "421")
			var paged, after string
			for range 4 {
				id, next := tickets(t, d, boss, fmt.Sprintf("%s, limit: 1, after: %q", puppy, after))
				paged += id
				after = next
			}
			equal(t, "pages", paged+after, "3421")

			land(t, d, `[{op: update, entity: Ticket, filters: {id: 1}, data: {body: A loud puppy}}, {op: update, entity: Ticket, filters: {id: 3}, data: {body: null}}]`)
			equal(t, "after a write", find(boss, puppy), "1423")

			contains(t, find(ann, "similar: {field: secret, text: cat}"), "unknown_field")
			contains(t, find(ann, "similar: {field: opened, text: cat}"), "Use one of: body.")
			contains(t, find(boss, "similar: {field: agent.name, text: cat}"), "unsupported")
			contains(t, find(boss, "similar: {field: body}"), "similar.text")
			contains(t, find(boss, puppy+", sort: [id]"), "malformed")
			contains(t, find(boss, puppy+", aggregate: {fn: count}"), "malformed")
			contains(t, find(boss, puppy+"}, {op: delete, entity: Ticket, filters: {id: 1}"), "a batch that writes")
			endpoint.down.Store(true)
			contains(t, find(boss, puppy), "unavailable", "embeddings")
		})
	}
}

func TestSimilarRowsWithoutAnEndpoint(t *testing.T) {
	d := desk(t, "", app.Options{})
	fillDesk(t, d)
	ids, _ := tickets(t, d, testspace.As(d, "", ""), "similar: {field: body, text: the barking dogs}")
	equal(t, "the memory goes by words", ids, "3421")

	d = desk(t, deskDatabase(t), app.Options{})
	ids, _ = tickets(t, d, testspace.As(d, "", ""), "similar: {field: body, text: dogs}")
	contains(t, ids, "embeddings.baseURL")
	testspace.Want(t, d, sif.OK, "[{op: create, entity: Ticket, data: {id: 1}}]")
	testspace.Want(t, d, sif.Refused, "[{op: update, entity: Ticket, filters: {id: 1}, data: {body: It would keep a stale vector}}]")
}

// An HNSW index yields 40 candidates, and here none of those is the caller's.
func TestAnIndexHidesNoSimilarRow(t *testing.T) {
	database := deskDatabase(t)
	testserver.Exec(t, database, "DO $$ BEGIN EXECUTE format('ALTER DATABASE %I SET enable_seqscan = off', current_database()); END $$")
	d := desk(t, database, withEmbeddings(testserver.Embeddings(t)))
	fillDesk(t, d)
	testserver.Exec(t, database, `INSERT INTO ticket (id, agent, meaning) SELECT i, 'bo', meaning + array_fill(i / 1e6, '{256}')::vector FROM ticket, generate_series(10, 500) i WHERE id = 3; ANALYZE`)
	ids, _ := tickets(t, d, testspace.As(d, "", ""), "similar: {field: body, text: puppy}, filters: {agent: ann}, limit: 2")
	equal(t, "the rows", ids, "42")
}
