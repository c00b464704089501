package domain

import (
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ontogate/ontogate/internal/base/doc"
	"github.com/ontogate/ontogate/sif"
)

const (
	shopHead     = "name: Shop\nontology: shop.yaml\n"
	shopOntology = `entities:
  Customer:
    key: login
    properties:
      login: string
      credit: decimal
      double: {type: decimal, compute: "row.credit * 2"}
    relations: {tags: {to: Tag, many: true, inverse: customers}}
  Member: {extends: Customer, properties: {level: integer}}
  Tag: {key: name, properties: {name: string}}
  Order:
    properties: {total: {type: decimal, rollup: {fn: sum, path: lines.net}}}
    relations: {customer: {to: Customer, inverse: orders}}
    lifecycle: {property: status, initial: open, transitions: {Ship: {from: [open], to: shipped}, Cancel: {from: [open], to: cancelled}}}
  Line:
    properties: {net: decimal}
    relations: {order: {to: Order, inverse: lines, onDelete: cascade}}
`
)

// folder holds the text of a domain's files, by name.
type folder map[string]string

var variables = map[string]string{"HOST": "db.example", "EMPTY": "", "NESTED": "${env.HOST}", "LINES": "a\r\nb"}

func writeFile(t *testing.T, path, text string) {
	t.Helper()
	if err := os.WriteFile(path, []byte(text), 0o666); err != nil {
		t.Fatal(err)
	}
}

// load reads a folder that has the shop's ontology, unless files replace it.
func load(t *testing.T, files folder) (*Domain, doc.Problems) {
	t.Helper()
	dir := t.TempDir()
	writeFile(t, filepath.Join(dir, "shop.yaml"), shopOntology)
	for name, text := range files {
		writeFile(t, filepath.Join(dir, name), text)
	}
	return Load(dir, func(name string) (string, bool) {
		value, ok := variables[name]
		return value, ok
	})
}

func loadValid(t *testing.T, files folder) *Domain {
	t.Helper()
	d, problems := load(t, files)
	if len(problems) > 0 {
		t.Fatal(problems)
	}
	return d
}

func shop(descriptor string) folder { return folder{"domain.yaml": shopHead + descriptor} }

func wantMistake(t *testing.T, files folder, says string) {
	t.Helper()
	if _, problems := load(t, files); len(problems) == 0 || !strings.Contains(problems.Error(), says) {
		t.Errorf("%q\ngives %v\nwant  %s", files, problems, says)
	}
}

func TestDefaults(t *testing.T) {
	d := loadValid(t, shop(""))
	if len(d.Sources) != 1 || d.Sources[0].Name != "primary" || d.Sources[0].URL != Embedded || !d.Sources[0].Managed {
		t.Errorf("the sources are %+v", d.Sources)
	}
	if d.Location != time.UTC || d.Memory != nil || d.DefaultRole == nil || !d.DefaultRole.Can(d.Ontology.Entity("Order"), sif.Delete) {
		t.Errorf("the domain is %+v", d)
	}
}

func TestFilesAsEditorsSaveThem(t *testing.T) {
	for name, text := range map[string]string{
		"domain.yml":  "\uFEFFName: Shop\r\nONTOLOGY: shop.yaml\r\nrules: rules.txt\r\ntimezone: Asia/Tokyo\r\n",
		"domain.json": `{"rules": "rules.txt", "timezone": "Asia/Tokyo", "ontology": "shop.yaml", "name": "Shop"}`,
	} {
		d := loadValid(t, folder{name: text, "rules.txt": "\uFEFFOne\r\nTwo\r\n"})
		if d.Name != "Shop" || d.Rules != "One\nTwo" || d.Location.String() != "Asia/Tokyo" || len(d.Ontology.Entities) != 5 {
			t.Errorf("%s gives %+v", name, d)
		}
	}
}

func TestFolderMistakes(t *testing.T) {
	wantMistake(t, nil, "domain.yaml: there is no such file")
	wantMistake(t, folder{"domain.yaml": shopHead, "domain.json": "{}"}, "both domain.yaml and domain.json")
	wantMistake(t, folder{"domain.yaml": "name: Shop"}, "neither records nor a memory")
	wantMistake(t, folder{"domain.yaml": "name: Shop\nontology: absent.yaml"}, "domain.yaml:2: cannot read absent.yaml")
	wantMistake(t, folder{"domain.yaml": shopHead, "shop.yaml": "entities:\n  A: {properties: {b: strng}}"}, "shop.yaml:2:")
}

func TestDescriptorMistakes(t *testing.T) {
	const buyer = "roles: {buyer: {identity: Customer, allow: "
	for descriptor, says := range map[string]string{
		"format: 2":                 "Upgrade ontogate",
		"aprovals: []":              "Did you mean approvals?",
		"timezone: Local":           "no time zone",
		"timezone: Mars/Olympus":    "no time zone",
		"timezone: [Europe/Berlin]": "domain.yaml:3:",
		"seed: [absent.yaml]":       "there is no file absent.yaml",
		"memory: {}":                "no vocabulary",

		`authorizer: {url: "https://${env.ABSENT}"}`:                           "ABSENT is not set",
		`authorizer: {url: "https://${env.EMPTY}"}`:                            "EMPTY is not set",
		`authorizer: {url: "https://${HOST}"}`:                                 "Write ${env.NAME}",
		`authorizer: {url: "https://a.example", secret: "${env.HOST"}`:         "Write ${env.NAME}",
		`authorizer: {url: "https://a.example", headers: {A: "${env.LINES}"}}`: "line break",
		`authorizer: {url: "a.example"}`:                                       "not an HTTP address",

		"sources: {primary: {managed: false}}":                                                           "url",
		"sources: {primary: 'redis://a.example'}":                                                        "names no kind of store",
		"sources: {'a/b': embedded}":                                                                     "cannot be the name",
		"sources: {one: embedded, two: embedded}":                                                        "both one and two",
		"sources: {primary: {url: embedded, headers: {A: b}}}":                                           "only to an HTTP source",
		"sources: {primary: {url: embedded, session: {role: a}}}":                                        "only to PostgreSQL",
		"sources: {primary: {url: 'postgres://h/d', managed: false, session: {search_path: a}}}":         "cannot set",
		"sources: {primary: {url: 'postgres://h/d', managed: false, session: {app.u: '${caller.usr}'}}}": "usr",
		"sources: {primary: {url: embedded, receipts: log}}":                                             "its own table of receipts",
		"sources: {b: {url: 'go:b', entities: [Tag], managed: true}}":                                    "only to a database",
		"sources: {b: {url: embedded, entities: [Tagg]}}":                                                "Did you mean Tag?",
		"sources: {b: {url: embedded, entities: [Member]}}":                                              "stored with Customer",
		"sources: {b: {url: embedded, entities: [Tag, Tag]}}":                                            "already in the source b",
		"sources: {b: {url: embedded, entities: [Line]}}":                                                "the rollup total reaches",
		"sources: {b: {url: embedded, entities: [Order]}}":                                               "onDelete: cascade",
		"sources: {b: {url: 'https://a.example', entities: [Tag]}}":                                      "no request is mapped",

		"roles: {}":                                                                             "there are no roles",
		"defaultRole: boss":                                                                     `no role "boss"`,
		"roles: {a: {memory: [read]}}":                                                          "a memory that the domain does not have",
		"roles: {a: {allow: {Ordr: {verbs: [find]}}}}":                                          "Did you mean Order?",
		"roles: {a: {allow: {Order: {verbs: [fnd]}}}}":                                          "find",
		"roles: {a: {allow: {Order: {verbs: [find], scope: customer}}}}":                        "needs an identity",
		"roles: {a: {allow: {Order: {verbs: [find], transitions: [Ship]}}}}":                    "the verb transition is not",
		"roles: {a: {allow: {Customer: {verbs: [find], hide: [credt]}}}}":                       "Did you mean credit?",
		"roles: {a: {allow: {Customer: {verbs: [find], hide: [login]}}}}":                       "cannot be hidden",
		"roles: {a: {allow: {Customer: {verbs: [find], mask: {login: email}}}}}":                "cannot be masked",
		"roles: {a: {allow: {Customer: {verbs: [find], mask: {credit: last4}}}}}":               "is not stored text",
		"roles: {a: {allow: {Order: {verbs: [find], mask: {customer: email}}}}}":                "is not stored text",
		"roles: {a: {allow: {Order: {verbs: [find], mask: {status: lats4}}}}}":                  "Did you mean last4?",
		"roles: {a: {allow: {Order: []}}}":                                                      "the list of entries for Order is empty",
		"roles: {a: {allow: {Order: [find, update]}}}":                                          "must be a set of keys and values",
		"roles: {a: {allow: {Customer: [{verbs: [find]}, {verbs: [update], hide: [credit]}]}}}": "holds for all rows",
		buyer + "{Order: [{verbs: [find], scope: all}, {verbs: [update]}]}}}":                   "so Order needs a scope",
		"roles: {a: {identity: {entity: Order, by: total}}}":                                    "stores no property",
		buyer + "{Order: {verbs: [find]}}}}":                                                    "needs a scope",
		buyer + "{Line: {verbs: [find], scope: order}}}}":                                       "ends at Order",
		buyer + "{Line: {verbs: [find], scope: order.owner}}}}":                                 `no relation "owner"`,
		buyer + "{'*': {verbs: [find], scope: nobody}}}}":                                       "no entity has",

		"approvals: [{verbs: [delete]}]":                   "entity",
		"approvals: [{entity: Order, verbs: []}]":          "verbs is empty",
		"approvals: [{entity: Order, verbs: [find]}]":      "find",
		"approvals: [{entity: Order, by: [boss]}]":         `no role "boss"`,
		"approvals: [{entity: Line, transitions: [Ship]}]": `no transition "Ship"`,
		"review: {notify: [{}]}":                           "goes nowhere",
	} {
		wantMistake(t, shop(descriptor), says)
	}
}

func TestAllMistakesAreListedAtOnceWithoutSecrets(t *testing.T) {
	_, problems := load(t, shop("timezone: Nowhere\nsources: {primary: 'redis://ann:hunter2@a.example'}\nauthorizer: {url: 'ftp://ann:hunter2@a.example'}\ndefaultRole: boss"))
	text := problems.Error()
	for _, place := range []string{"domain.yaml:3:", "domain.yaml:4:", "domain.yaml:5:", "domain.yaml:6:"} {
		if !strings.Contains(text, place) || strings.Contains(text, "hunter2") {
			t.Errorf("want %s and no password in\n%s", place, text)
		}
	}
}

func TestEnvironmentVariables(t *testing.T) {
	for written, want := range map[string]string{
		"${env.HOST}":                  "db.example",
		"${env.HOST:-other}":           "db.example",
		"${env.ABSENT:-a:-b}":          "a:-b",
		"${env.EMPTY:-other}":          "other",
		"x${env.ABSENT:-}y${env.HOST}": "xydb.example",
		"${env.NESTED}":                "${env.HOST}", // a value is not expanded again
	} {
		d := loadValid(t, shop(`description: "${env.HOST}"`+"\nauthorizer: {url: 'https://a.example', secret: '"+written+"', headers: {Key: '"+written+"'}}"))
		if d.Authorizer.Secret != want || d.Authorizer.Headers["Key"] != want || d.Description != "${env.HOST}" {
			t.Errorf("%s gives %+v and the description %q, want %q", written, d.Authorizer, d.Description, want)
		}
	}
}

func TestEachEntityHasOneSource(t *testing.T) {
	d := loadValid(t, shop(`memory: {entities: [Tag]}
sources:
  crm: {url: "postgres://${env.HOST}/crm", managed: false, entities: [customer]}`))
	for entity, want := range map[string]string{"Customer": "crm", "Member": "crm", "Tag": "memory", "Order": "primary", "Line": "primary"} {
		if got := d.Home(d.Ontology.Entity(entity)).Name; got != want {
			t.Errorf("%s is in %s, want %s", entity, got, want)
		}
	}
	if crm := d.Home(d.Ontology.Links[0]); crm.URL != "postgres://db.example/crm" || crm.Managed || !crm.Database() {
		t.Errorf("the junction is in %+v, want the source of the entity that declares it", crm)
	}
}

func TestMapping(t *testing.T) {
	mapped := func(text string) folder {
		return folder{"domain.yaml": shopHead + "mapping: map.yaml", "map.yaml": text}
	}
	d := loadValid(t, mapped(`customer: {table: people, columns: {LOGIN: user_name}}
Member: {columns: {level: rank}}
Tag:
  links: {customers: {table: tagged, from: tag_name, to: person}}
  http: {get: {path: "/tags/{name}"}, update: {path: "/tags/{name}", method: PUT}}`))
	mappings := d.Sources[0].Mappings
	if m := mappings["Customer"]; m.Table != "people" || m.Columns["login"].Name != "user_name" || m.Columns["level"].Name != "rank" {
		t.Errorf("Customer is mapped as %+v", m)
	}
	// The link was mapped from its inverse, so its ends are swapped.
	if m := mappings[d.Ontology.Links[0].Name]; m.Table != "tagged" || m.Columns["from"].Name != "person" || m.Columns["to"].Name != "tag_name" {
		t.Errorf("the link is mapped as %+v", m)
	}
	if requests := mappings["Tag"].HTTP; requests["get"].Method != http.MethodGet || requests["update"].Method != http.MethodPut {
		t.Errorf("the requests are %+v", requests)
	}
	for text, says := range map[string]string{
		"Ordr: {table: a}":                                      `map.yaml:1: there is no entity "Ordr"`,
		"Member: {table: a}":                                    "stored with Customer",
		"Order: {columns: {total: a}}":                          `stores no property "total"`,
		"Line: {columns: {net: {expression: a}}}":               "cannot be written",
		"Order: {links: {lines: {table: a}}}":                   "no many-to-many relation",
		"Tag: {table: a, collection: b}":                        "collection",
		"Tag: {http: {get: {path: /tags}}}":                     "It needs {name}",
		"Tag: {http: {find: {path: '/tags/{name}'}}}":           "Remove the {…}",
		"Tag: {http: {find: {path: /tags, firstPage: 0}}}":      "page",
		"Tag: {http: {find: {path: /tags, cursor: c}}}":         "next",
		"Tag: {http: {find: {path: /t, filters: {name: [a]}}}}": "map.yaml:1:",
	} {
		wantMistake(t, mapped(text), says)
	}
}

func TestRoles(t *testing.T) {
	d := loadValid(t, shop(`roles:
  staff: {allow: {"*": {verbs: [find]}, Order: {verbs: ["*"]}}}
  buyer:
    identity: Customer
    allow:
      Customer: {verbs: [find], scope: self, hide: [CREDIT]}
      Line: {verbs: [find], scope: order.customer}`))
	entity := d.Ontology.Entity
	staff := d.Role("STAFF")
	buyer := d.Role("buyer")
	member := entity("Member")
	for what, holds := range map[string]bool{
		"several roles have no default":             d.DefaultRole == nil,
		"an entity's own entry wins over *":         staff.Can(entity("Order"), sif.Delete) && !staff.Can(entity("Line"), sif.Delete) && staff.Can(entity("Line"), sif.Find),
		"an entity without an entry is denied":      !buyer.Can(entity("Tag"), sif.Find),
		"a subtype has its parent's entry":          buyer.Can(member, sif.Find) && buyer.Sees(member, member.Property("level")) && !buyer.Sees(member, member.Property("credit")),
		"what is computed from a hidden value goes": !buyer.Sees(member, member.Property("double")),
		"the user id is the identity's key":         buyer.By == entity("Customer").Key[0],
	} {
		if !holds {
			t.Errorf("it should hold that %s", what)
		}
	}
}

func TestApprovalRulesMatch(t *testing.T) {
	for rule, want := range map[string][]string{
		"{entity: '*'}":                                         {"update Member", "delete Order", "Ship Order", "Cancel Order"},
		"{entity: Customer}":                                    {"update Member"},
		"{entity: Order, verbs: [update]}":                      nil,
		"{entity: Order, transitions: [ship]}":                  {"Ship Order"},
		"{entity: Order, verbs: [delete], transitions: [Ship]}": {"delete Order", "Ship Order"},
	} {
		d := loadValid(t, shop("approvals: ["+rule+"]"))
		var got []string
		for _, write := range []string{"update Member", "delete Order", "Ship Order", "Cancel Order"} {
			name, entity, _ := strings.Cut(write, " ")
			verb := sif.Verb(name)
			if !slices.Contains(sif.Verbs(), verb) {
				verb = sif.Transition
			}
			if d.Approvals[0].Matches(d.Ontology.Entity(entity), verb, name) {
				got = append(got, write)
			}
		}
		if !slices.Equal(got, want) {
			t.Errorf("%s matches %q, want %q", rule, got, want)
		}
	}
}

func TestEditedNoticesEachFileThatLoadingReads(t *testing.T) {
	for name, want := range map[string]bool{"domain.yaml": true, "domain.json": true, "shop.yaml": true, "seed.yaml": true, "absent.txt": true, "notes.txt": false} {
		d, _ := load(t, folder{"domain.yaml": shopHead + "seed: [seed.yaml]\nrules: absent.txt", "seed.yaml": "[]"})
		before := d.Edited()
		writeFile(t, d.Path(name), "changed")
		if before || d.Edited() != want {
			t.Errorf("%s: edited is %t before and %t after", name, before, d.Edited())
		}
	}
}

func TestSeeds(t *testing.T) {
	const create = "[{op: create, entity: Tag, data: {name: a}}]"
	files := folder{"domain.yaml": shopHead + "seed: [a.yaml, b.YML, c.ttl]", "a.yaml": create, "b.YML": "operations: " + create, "c.ttl": "<a> <b> <c> ."}
	seeds, _, problems := loadValid(t, files).ReadSeeds()
	if len(seeds) != 2 || len(seeds[1].Operations) != 1 || !strings.Contains(problems.Error(), "c.ttl: the domain has no memory") {
		t.Errorf("got %+v and %v", seeds, problems)
	}
	files["domain.yaml"] += "\nmemory: {entities: [Tag]}"
	if _, graphs, problems := loadValid(t, files).ReadSeeds(); len(graphs) != 1 || len(problems) > 0 {
		t.Errorf("got %+v and %v", graphs, problems)
	}
}
