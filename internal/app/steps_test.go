package app_test

import (
	"context"
	"slices"
	"strings"
	"testing"

	"github.com/ontogate/ontogate/internal/app"
	"github.com/ontogate/ontogate/internal/testutil/site"
	"github.com/ontogate/ontogate/internal/testutil/testspace"
	"github.com/ontogate/ontogate/sif"
	"github.com/ontogate/ontogate/source"
)

const shelves = `
entities:
  Shelf:
    properties: {count: {type: integer, default: 0}, note: string}
    lifecycle:
      initial: open
      transitions: {Close: {from: [open], to: closed, then: [noteClosing]}}
  Book:
    properties: {title: string}
    relations:
      shelf: {to: Shelf, inverse: books, onDelete: cascade}
      tags: {to: Tag, many: true, inverse: books}
    then: {delete: [recount], update: [dropOthers]}
  Tag: {key: name, properties: {name: string}}
actions:
  recount: {operations: [{op: update, ref: row.shelf, data: {count: "${row.shelf.books.size()}"}}]}
  dropOthers: {operations: [{for: b, in: "row.shelf.books.filter(b, b != row)", steps: [{op: delete, ref: b}]}]}
  noteClosing:
    operations:
      - {op: update, ref: old, data: {note: "was ${old.status}"}}
      - {op: update, ref: row, data: {note: "${row.note}, is ${row.status}"}}
commands:
  count_books:
    steps:
      - {op: find, entity: Book, aggregate: {fn: count}, as: n}
      - {op: create, entity: Shelf, data: {note: "${n} at ${now}"}}
  list_books:
    steps:
      - {op: find, entity: Book, as: all}
      - {op: create, entity: Shelf, data: {note: "${all.size()} at ${now}"}}
  tag:
    params: {book: Book, tags: {type: Tag, many: true}}
    steps: [{for: t, in: tags, steps: [{op: link, relation: tags, from: {ref: book}, to: {ref: t}}]}]
    returns: {values: {tags: book.tags, books: "tags[0].books"}}
`

func openShelves(t *testing.T) *site.Site {
	s := site.Open(t, "shelves", map[string]string{
		"domain.yaml":  "{name: Shelves, ontology: shelves.yaml, approvals: [{command: count_books}, {command: list_books}]}",
		"shelves.yaml": shelves,
	}, nil)
	s.Install()
	const book = `{"op":"create","entity":"Book","data":{"shelf":1}},`
	s.Expect(`{"op":"create","entity":"Shelf"},`+book+book+`{"op":"find","entity":"Book","fields":["id"]}`, `[{"id":1},{"id":2}]`)
	return s
}

func TestARefToOldWritesTheRowAsItIsNow(t *testing.T) {
	answerHas(t, openShelves(t), `[{"op":"transition","entity":"Shelf","filters":{"id":1},"transition":"Close"}]`, `"note":"was open, is closed"`)
}

func TestAnActionOnDeleteDoesNotStopACascade(t *testing.T) {
	s := openShelves(t)
	s.Expect(`{"op":"delete","entity":"Book","filters":{"id":1}},{"op":"find","entity":"Shelf","fields":["count"]}`, `[{"count":1}]`)
	s.Expect(`{"op":"delete","entity":"Shelf","filters":{"id":1}},{"op":"find","entity":"Book"}`, `[]`)
}

func TestARowThatAnActionHasDeletedIsNotWritten(t *testing.T) {
	answerHas(t, openShelves(t), `[{"op":"update","entity":"Book","filters":{"shelf":1},"expect":2,"data":{"title":"x"}}]`, "deleted one of the rows of Book before its turn")
}

func TestWhatAStepFindsForAVolatileValueIsPinned(t *testing.T) {
	for command, basis := range map[string]string{"count_books": "n is 2", "list_books": "Book 2: id is 2"} {
		s := openShelves(t)
		if p := s.Approve(callOf(command, "")); !slices.Contains(p.Basis, basis) {
			t.Errorf("%s rests on %v", command, p.Basis)
		}
		id := s.Expect(callOf(command, ""), "pending").Proposal
		s.Send(`[{"op":"create","entity":"Book"}]`)
		if p, _ := s.Inbox.Approve(t.Context(), s.Who, id, sif.Decision{}); p.State != sif.StateStale {
			t.Errorf("%s is %s", command, p.State)
		}
	}
}

func TestAManyToManyRelationIsAList(t *testing.T) {
	const tags = `{"op":"create","entity":"Tag","data":{"name":"b"}},{"op":"create","entity":"Tag","data":{"name":"a"}},`
	answerHas(t, openShelves(t), "["+tags+callOf("tag", `"book":2,"tags":["b","a"]`)+"]", `"values":{"tags":["a","b"],"books":[2]}`)
}

func TestACommandOnAStoreWithoutTransactions(t *testing.T) {
	dir := writeBank(t, map[string]string{
		"domain.yaml": "{name: Notes, ontology: notes.yaml, sources: {primary: {url: 'go:notes'}}, approvals: [{command: drop}]}",
		"notes.yaml": `
entities:
  Note: {key: id, properties: {id: {type: string, generate: database}, text: string}}
commands:
  add: {steps: [{op: create, entity: Note, as: n, data: {text: new}}], returns: {ref: n}}
  add_for_key: {steps: [{op: create, entity: Note, as: n, data: {text: new}}], returns: {values: {id: n.id}}}
  drop: {params: {note: Note}, steps: [{op: delete, ref: note}]}
`})
	notes := source.Serve(map[string]source.Funcs{"Note": {
		Find: func(context.Context, source.Row) ([]source.Row, error) {
			return []source.Row{{"id": "a", "text": "old"}}, nil
		},
		Create: func(context.Context, source.Row) (source.Row, error) { return source.Row{"id": "b"}, nil },
	}})
	d := testspace.Domain(t, testspace.Open(t, dir, app.Options{Sources: map[string]source.Opener{"notes": notes}}), "bank")
	for call, want := range map[string]string{
		callOf("add", ""):            `"rows":[{"id":"b","text":"new"}]`,
		callOf("add_for_key", ""):    "generates too late",
		callOf("drop", `"note":"a"`): "the store of Note cannot take its delete",
	} {
		r := testspace.Run(d, testspace.As(d, "", ""), "["+call+"]")
		r.Trace = nil
		if got := testspace.JSON(t, r); !strings.Contains(got, want) {
			t.Errorf("%s\n got %s\nwant %s", call, got, want)
		}
	}
}
