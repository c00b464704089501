package app_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/ontogate/ontogate/internal/app"
	"github.com/ontogate/ontogate/internal/surface/describe"
	"github.com/ontogate/ontogate/internal/testutil/testserver"
	"github.com/ontogate/ontogate/internal/testutil/testspace"
	"github.com/ontogate/ontogate/internal/testutil/trial"
	"github.com/ontogate/ontogate/sif"
)

const (
	blogOntology = `
entities:
  Writer: {key: name, properties: {name: string, bio: string}, relations: {desk: {to: Desk, inverse: writers}}}
  Desk: {key: name, properties: {name: string, motto: string}}
  Tag: {key: name, properties: {name: string}}
  Post:
    key: slug
    properties: {slug: string, title: string, flagged: boolean}
    relations:
      author: {to: Writer, inverse: posts}
      tags: {to: Tag, many: true, inverse: posts}
    lifecycle:
      initial: draft
      transitions: {Publish: {from: [draft], to: public}, Report: {from: [public], to: reported}}
  Note:
    key: name
    properties: {name: string, text: string}
    relations:
      post: {to: Post, inverse: notes, onDelete: cascade}
      author: {to: Writer, inverse: notes}
  Wallet: {key: name, properties: {name: string, coins: integer}, relations: {owner: {to: Writer, inverse: wallets}}}
commands:
  retitle:
    params: {post: Post}
    steps: [{op: update, ref: post, data: {title: Untitled}}]
  tip:
    params: {wallet: Wallet}
    steps: [{op: update, ref: wallet, data: {coins: {add: 1}}}]
    returns: {ref: wallet}
`
	blogDomain = `
name: Blog
ontology: blog.yaml
sources: {primary: {url: "${env.BLOG}"}}
defaultRole: editor
roles:
  editor: {allow: {"*": {verbs: ["*"]}}}
  member:
    identity: Writer
    allow: {"*": [{verbs: [find], scope: all}, {verbs: [update], scope: [self, author]}]}
  writer:
    identity: Writer
    commands: ["*"]
    allow:
      Writer: [{verbs: [find], scope: all}, {verbs: [update], scope: self}]
      Desk: [{verbs: [find], scope: all}, {verbs: [update], scope: writers}]
      Tag: {verbs: [find], scope: all}
      Post:
        - {verbs: [find, call], scope: author}
        - {verbs: [find, transition], transitions: [Report], scope: all, where: {status: {ne: draft}}}
        - {verbs: [create, update, delete, transition, link, unlink], transitions: [Publish], scope: author, where: {status: draft}, readOnly: [flagged]}
        - {verbs: [update], scope: all, readOnly: [title, author]}
      Note:
        - {verbs: [find], scope: all}
        - {verbs: [create, delete], scope: author}
        - {verbs: [update], scope: post.author, where: {post.status: draft}}
      Wallet: [{verbs: [find], scope: owner}, {verbs: [call], scope: all}]
`
	blogRows = `[{op: create, entity: Desk, rows: [{name: news}, {name: sport}]}, {op: create, entity: Tag, data: {name: go}},
	{op: create, entity: Writer, rows: [{name: ann, desk: news}, {name: bo, desk: sport}]},
	{op: create, entity: Wallet, data: {name: bos, coins: 0, owner: bo}},
	{op: create, entity: Post, rows: [{slug: a1, author: ann}, {slug: a2, author: ann}, {slug: b1, author: bo}, {slug: b2, author: bo}]},
	{op: transition, entity: Post, filters: {slug: b1}, transition: Publish},
	{op: create, entity: Note, rows: [{name: n1, post: a1, author: bo}, {name: n2, post: a2, author: ann}, {name: n3, post: b1, author: bo}]}]`
)

func blogDir(t *testing.T) string {
	dir := testspace.Dir(t)
	testspace.Write(t, dir, "domains/blog/domain.yaml", blogDomain)
	testspace.Write(t, dir, "domains/blog/blog.yaml", blogOntology)
	return dir
}

// annsDay is what Ann sends in turn, in a role, with a part of each answer.
var annsDay = [][3]string{
	{"writer", "{op: find, entity: Post, fields: [slug]}", `[{"slug":"a1"},{"slug":"a2"},{"slug":"b1"}]`},
	{"writer", "{op: update, entity: Post, filters: {slug: a1}, data: {title: Mine}}", `"title":"Mine"`},
	{"writer", "{op: update, entity: Post, filters: {slug: b1}, data: {title: Mine}}", "refused forbidden"},
	{"writer", "{op: update, entity: Post, filters: {slug: b1}, data: {flagged: true}}", `"flagged":true`},
	{"writer", "{op: update, entity: Post, filters: {slug: b2}, data: {flagged: true}}", "refused not_found"},
	{"writer", "{op: update, entity: Post, filters: {slug: a1}, data: {title: Both, flagged: true}}", "refused forbidden"},
	{"writer", "{op: update, entity: Note, filters: {name: n1}, data: {post: b1}}", "refused forbidden"},
	{"writer", "{op: update, entity: Writer, data: {bio: Hello}}", `"name":"ann","bio":"Hello"`},
	{"writer", "{op: update, entity: Writer, data: {desk: sport}}", "refused forbidden"},
	{"writer", "{op: update, entity: Writer, data: {desk: null}}", `"desk":null`},

	{"writer", "{op: create, entity: Post, data: {slug: a3}}", `"author":"ann"`},
	{"writer", "{op: create, entity: Post, data: {slug: a4, flagged: true}}", "refused forbidden"},
	{"writer", "{op: create, entity: Note, data: {name: n4, author: bo}}", "refused forbidden"},
	{"writer", "{op: create, entity: Note, rows: [{name: n4}, {name: n5, author: bo}]}", "refused forbidden"},
	{"writer", "{op: create, entity: Note, data: {name: n4, author: bo, post: b1}, as: n}, {op: update, ref: n, data: {author: ann}}", "refused forbidden"},
	{"writer", "{op: create, entity: Note, data: {name: n4, post: b2}}", "refused not_found"},
	{"writer", "{op: create, entity: Post, rows: [{slug: a3, title: Again}], onExisting: update}", `"title":"Again"`},
	{"writer", "{op: create, entity: Post, rows: [{slug: b1, title: Again}], onExisting: update}", "refused forbidden"},

	{"writer", "{op: link, relation: tags, from: {entity: Post, filters: {slug: a1}}, to: {entity: Tag, filters: {name: go}}}", `"from":"a1"`},
	{"writer", "{op: link, relation: posts, from: {entity: Tag, filters: {name: go}}, to: {entity: Post, filters: {slug: b1}}}", "refused forbidden"},
	{"writer", "{op: delete, entity: Post, filters: {slug: b1}}", "refused forbidden"},
	{"writer", "{op: delete, entity: Post, filters: {slug: a1}}", "refused conflict"},
	{"writer", "{op: delete, entity: Post, filters: {slug: a2}}", `"slug":"a2"`},

	{"writer", "{op: transition, entity: Post, filters: {slug: b1}, transition: Publish}", "refused forbidden"},
	{"writer", "{op: transition, entity: Post, filters: {slug: b1}, transition: Report}", `"status":"reported"`},
	{"writer", "{op: update, entity: Note, filters: {name: n1}, data: {text: Early}}", `"text":"Early"`},
	{"writer", "{op: transition, entity: Post, filters: {slug: a1}, transition: Publish}", `"status":"public"`},
	{"writer", "{op: update, entity: Note, filters: {name: n1}, data: {text: Late}}", "refused forbidden"},
	{"writer", "{op: update, entity: Post, filters: {slug: a1}, data: {title: Late}}", "refused forbidden"},

	{"writer", "{op: call, command: retitle, args: {post: b1}}", "refused not_found"},
	{"writer", "{op: call, command: retitle, args: {post: a1}}, {op: find, entity: Post, filters: {slug: a1}}", `"title":"Untitled"`},
	{"writer", "{op: call, command: tip, args: {wallet: bos}}", "[]"},
	{"editor", "{op: find, entity: Wallet}", `"coins":1`},

	{"member", "{op: update, entity: Post, filters: {slug: a1}, data: {title: Ours}}", `"title":"Ours"`},
	{"member", "{op: update, entity: Post, filters: {slug: b2}, data: {title: Ours}}", "refused forbidden"},
	{"member", "{op: update, entity: Post, filters: {slug: a1}, data: {author: bo}}", "refused forbidden"},
	{"member", "{op: update, entity: Desk, filters: {name: news}, data: {motto: Ours}}", "refused forbidden"},
}

func TestARoleWritesByTheEntryThatHasTheRow(t *testing.T) {
	for name, newURL := range map[string]func(testing.TB) string{"sqlite": testserver.SQLite, "postgres": testserver.Postgres, "mongodb": testserver.Mongo} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			blog := testspace.Domain(t, testspace.Open(t, blogDir(t), app.Options{Env: testspace.Env(map[string]string{"BLOG": newURL(t)})}), "blog")
			testspace.Want(t, blog, sif.OK, strings.ReplaceAll(blogRows, "\t", " "))
			for _, step := range annsDay {
				r := testspace.Run(blog, testspace.As(blog, step[0], "ann"), "["+step[1]+"]")
				if got := trial.Gist(t, r); !strings.Contains(got, step[2]) {
					t.Errorf("%s\n got %s %v\nwant %s", step[1], got, r.Errors, step[2])
				}
			}
			entities := describe.Whole(blog.Domain, blog.Role("writer")).Entities
			note := entities[slices.IndexFunc(entities, func(e describe.Entity) bool { return e.Name == "Note" })]
			if got := fmt.Sprint(note.Scoped, note.SomeRows); got != "false [create update delete]" {
				t.Errorf("notes are described as %s", got)
			}
		})
	}
}

func TestSeveralEntriesMustSayWhichRowsACommandTakes(t *testing.T) {
	t.Parallel()
	dir := blogDir(t)
	testspace.Edit(t, dir, "domains/blog/domain.yaml", "[find, call]", "[find]")
	w, err := app.Open(t.Context(), dir, app.Options{Env: testspace.Env(map[string]string{"BLOG": "embedded"})})
	testspace.Must(t, err)
	defer w.Close()
	if _, err := w.Acquire("blog"); err == nil || !strings.Contains(err.Error(), "has the command retitle, and several entries for Post") {
		t.Error(err)
	}
}

// Ann finds every row of the shop, and has a customer's writes.
func TestReadingWidelyWritesNoOtherRow(t *testing.T) {
	t.Parallel()
	const reader = `  reader:
    identity: Customer
    allow:
      "*": {verbs: [find], scope: all}
      Customer: [{verbs: [find], scope: all}, {verbs: [update], scope: self, readOnly: [name, risk]}]
      Order: [{verbs: [find], scope: all}, {verbs: [create, update, delete, transition], transitions: [Place], scope: customer}]
      Line: [{verbs: [find], scope: all}, {verbs: [create, update, delete], scope: order.customer}]
      Review: [{verbs: [find], scope: all}, {verbs: [create, update, delete], scope: author}]
approvals:`
	for round := range uint64(testspace.Rounds(1, 2, 30)) {
		d := newDice(round)
		dir := testspace.Dir(t, shop)
		testspace.Write(t, dir, "domains/shop/seed.yaml", world(d))
		testspace.Edit(t, dir, "domains/shop/domain.yaml", "approvals:", reader)
		testspace.Edit(t, dir, "domains/shop/shop.ontology.yaml", "  Tag:", "  Secret: {key: name, properties: {name: string, text: string}}\n  Tag:")
		store := testspace.Domain(t, testspace.Open(t, dir, app.Options{}), "shop")
		others := func() string {
			return testspace.JSON(t, testspace.Want(t, store, sif.OK, strings.ReplaceAll(notAnns, "\t", " ")))
		}
		before := others()
		var wrote, forbidden int
		for range 300 {
			batch := "[" + d.operation() + "]"
			switch r := testspace.Run(store, testspace.As(store, "reader", "ann@x"), batch); {
			case r.Status == sif.Failed:
				t.Fatalf("round %d: %s: %v", round, batch, r.Errors)
			case r.Status == sif.Refused && strings.Contains(r.Errors[0].Message, "may not do this to"):
				forbidden++
			case r.Status == sif.OK && r.Results[0].Op != sif.Find:
				wrote++
				if after := others(); after != before {
					t.Fatalf("round %d: %s changed the rows of others:\n%s\n%s", round, batch, before, after)
				}
			}
		}
		if wrote < 5 || forbidden < 3 {
			t.Errorf("round %d reaches too little: %d wrote, and %d met another's row", round, wrote, forbidden)
		}
	}
}
