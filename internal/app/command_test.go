package app_test

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/ontogate/ontogate/internal/app"
	"github.com/ontogate/ontogate/internal/base/nearest"
	"github.com/ontogate/ontogate/internal/domain/access"
	"github.com/ontogate/ontogate/internal/surface/tools"
	"github.com/ontogate/ontogate/internal/testutil/site"
	"github.com/ontogate/ontogate/internal/testutil/testserver"
	"github.com/ontogate/ontogate/internal/testutil/testspace"
	"github.com/ontogate/ontogate/sif"
)

const bankEntities = `
entities:
  Holder: {key: name, properties: {name: string}}
  Account:
    properties:
      balance: {type: decimal, min: 0, default: 0}
      rating: integer
      moves: {type: integer, default: 0}
    relations: {holder: {to: Holder, inverse: accounts}}
    lifecycle:
      initial: open
      transitions:
        Bump: {from: [open], to: open, then: [bump]}
        Fine: {from: [open], to: open, then: [outer]}
        Charge: {from: [open], to: open, then: [inner]}
        Close: {from: [open], to: closed, require: [isEmpty]}
  Entry:
    properties: {amount: decimal, note: string}
    relations: {account: {to: Account, inverse: entries}}
    then: {create: [count], delete: [count]}
guards:
  isEmpty: {check: row.balance == 0, message: "Over by ${row.balance}"}
actions:
  count: {operations: [{op: update, ref: row.account, data: {moves: "${row.account.entries.size()}"}}]}
  bump:
    operations:
      - {op: update, entity: Account, filters: {id: "${row.id}"}, data: {rating: 6}}
      - {op: update, entity: Account, filters: {id: "${row.id}"}, data: {rating: "${row.rating + 1}"}}
  outer: {operations: [{op: transition, ref: row, transition: Charge}]}
  inner: {operations: [{op: update, ref: row, data: {balance: {add: -1000}}}]}
`

const bankCommands = `
commands:
  pay:
    params:
      from: Account
      to: {type: string, maxLength: 10}
      amounts: {type: decimal, min: 0.01, many: true, maxItems: 3}
      note: {type: string, default: "by ${caller.user}"}
    steps:
      - {op: find, entity: Account, filters: {holder: "${to}"}, sort: {field: balance, dir: desc}, as: theirs}
      - {check: theirs.size() > 0, message: "${to} has no account."}
      - let: {total: sum(amounts), target: "theirs[0]"}
      - for: amount
        in: amounts.sort()
        steps: [{op: create, entity: Entry, data: {account: "${from}", amount: "${-amount}", note: "${note}"}}]
      - {op: update, ref: from, data: {balance: {add: "${-total}"}}}
      - {op: update, ref: target, data: {balance: {add: "${total}"}}}
      - {when: total > 50, op: create, entity: Entry, as: fee, data: {account: "${from}", amount: "${math.round(total * 0.0125, 2)}"}}
    returns: {values: {left: from.balance, fee: "fee == null ? 0 : fee.amount"}}
  deposits:
    steps: [{op: find, entity: Account, aggregate: {fn: sum, field: balance}, as: all}]
    returns: {values: {all: all, capped: "math.least(all, 120)"}}
  stamp:
    params: {account: Account}
    steps:
      - let: {text: "string(account.rating) + ' at ' + string(now)"}
      - {op: create, entity: Entry, data: {note: "${text}", account: "${account}"}}
  rate:
    params: {account: Account}
    steps: [{op: update, ref: account, data: {rating: "${100 / account.rating}"}}]
    returns: {ref: account}
`

const bankDescriptor = `
name: Bank
ontology: bank.yaml
seed: [seed.yaml]
defaultRole: clerk
roles:
  clerk: {commands: "*", allow: {"*": {verbs: ["*"]}}}
  holder:
    identity: Holder
    commands: [pay, deposits, rate]
    allow: {Account: {verbs: [find], scope: holder, hide: [rating]}}
approvals:
  - {command: pay, when: sum(amounts) > 70}
  - {command: stamp}
`

func bankFiles(more string) map[string]string {
	return map[string]string{"domain.yaml": bankDescriptor + more, "bank.yaml": bankEntities + bankCommands, "seed.yaml": `
- {op: create, entity: Holder, data: {name: ann}}
- {op: create, entity: Holder, data: {name: bo}}
- {op: create, entity: Account, data: {holder: ann, balance: 100, rating: 0}}
- {op: create, entity: Account, data: {holder: bo, balance: 5, rating: 0}}
- {op: create, entity: Account, data: {holder: bo, balance: 20, rating: 0}}
`}
}

func openBank(t *testing.T) *site.Site {
	s := site.Open(t, "bank", bankFiles(""), nil)
	s.Install()
	return s
}

func callOf(command, args string) string {
	return fmt.Sprintf(`{"op":"call","command":%q,"args":{%s}}`, command, args)
}

// answerHas sends a batch, whose answer must hold a text.
func answerHas(t *testing.T, s *site.Site, batch, want string) sif.Response {
	t.Helper()
	r := s.Send(batch)
	r.Trace = nil
	if got := testspace.JSON(t, r); !strings.Contains(got, want) {
		t.Errorf("%s\n got %s\nwant %s", batch, got, want)
	}
	return r
}

const balances = `{"op":"find","entity":"Account","fields":["balance"]}`

func TestACommandRunsOnEachKindOfStore(t *testing.T) {
	const tables = `CREATE TABLE holder (name text PRIMARY KEY);
		CREATE TABLE account (id serial PRIMARY KEY, balance numeric(12,2), rating int, moves int, holder text REFERENCES holder, status text);
		CREATE TABLE entry (id serial PRIMARY KEY, amount numeric(12,2), note text, account int REFERENCES account);
		INSERT INTO holder VALUES ('ann'), ('bo');
		INSERT INTO account (holder, balance, status) VALUES ('ann', 100, 'open'), ('bo', 5, 'open'), ('bo', 20, 'open')`
	for kind, open := range map[string]func(*testing.T) *site.Site{
		"embedded": openBank,
		"adopted": func(t *testing.T) *site.Site {
			address := testserver.Postgres(t)
			testserver.Exec(t, address, tables)
			files := bankFiles(`sources: {primary: {url: "${env.URL}", managed: false}}` + "\nmapping: mapping.yaml")
			files["mapping.yaml"] = "{Holder: {table: holder}, Account: {table: account, columns: {holder: holder}}, Entry: {table: entry, columns: {account: account}}}"
			files["domain.yaml"] = strings.Replace(files["domain.yaml"], "seed: [seed.yaml]", "", 1)
			return site.Open(t, "bank", files, map[string]string{"URL": address})
		},
		"memory": func(t *testing.T) *site.Site {
			s := site.Open(t, "bank", bankFiles("memory: {entities: [Holder, Account, Entry]}"), nil)
			s.Install()
			return s
		},
	} {
		t.Run(kind, func(t *testing.T) {
			s := open(t)
			s.As("ann", "holder")
			r := s.Send("[" + callOf("pay", `"from":1,"to":"bo","amounts":[50.40,"10"]`) + "]")
			s.As("", "clerk")
			if kind == "memory" {
				p, err := s.Inbox.Approve(t.Context(), s.Who, r.Proposal, sif.Decision{})
				testspace.Must(t, err)
				r.Results = p.Results
			}
			if got := testspace.JSON(t, r.Results); got != `[{"op":"call","command":"pay","values":{"left":"39.60","fee":"0.76"}}]` {
				t.Errorf("%s %v", got, r.Errors)
			}
			s.Expect(balances, `[{"balance":"39.60"},{"balance":"5.00"},{"balance":"80.40"}]`)
			s.Expect(`{"op":"find","entity":"Entry","fields":["amount","note","account.moves"],"limit":2}`,
				`[{"amount":"-10.00","note":"by ann","account.moves":3},{"amount":"-50.40","note":"by ann","account.moves":3}]`)
			answerHas(t, s, "["+callOf("deposits", "")+"]", `"values":{"all":"125.00","capped":"120"}`)
		})
	}
}

func TestAWrongArgumentIsRefusedBeforeAnyStep(t *testing.T) {
	s := openBank(t)
	s.As("ann", "holder")
	for args, want := range map[string]string{
		`"from":1,"to":"bo"`:                          `"path":"args.amounts","code":"required"`,
		`"from":1,"to":"bo","amounts":[1,0]`:          `"path":"args.amounts[1]","code":"invalid_value"`,
		`"from":1,"to":"bo","amounts":[1,null]`:       `"path":"args.amounts[1]","code":"required"`,
		`"from":1,"to":"bo","amounts":[1.001]`:        `"path":"args.amounts[0]","code":"invalid_value"`,
		`"from":1,"to":"bo","amounts":[]`:             "Give 1 to 3.",
		`"from":1,"to":"bo","amounts":[1,1,1,1]`:      "Give 1 to 3.",
		`"from":"x","to":"bo","amounts":1`:            "Give the id of one Account.",
		`"from":{"id":1},"to":"bo","amounts":1`:       "Give the id of one Account.",
		`"from":1,"to":"bo","amounts":1,"notes":"hi"`: "Did you mean note?",
		`"from":2,"to":"bo","amounts":1`:              `"path":"args.from","code":"not_found"`,
		`"from":1,"to":"${1}","amounts":"[1]"`:        "${1} has no account.",
		`"from":1,"to":"bo","amounts":[60,60]`:        "it would give balance of Account a value that it cannot have (min: 0.00)",
	} {
		if r := answerHas(t, s, "["+callOf("pay", args)+"]", want); r.Status != sif.Refused {
			t.Errorf("%s: %s", args, r.Status)
		}
	}
	answerHas(t, s, "["+callOf("stamp", `"account":1`)+"]", `"code":"unknown_command"`)
	// The step divides by a hidden zero, of which the caller learns nothing.
	answerHas(t, s, "["+callOf("rate", `"account":1`)+"]", `"message":"the command rate was refused","hint":"A row may lack`)
	s.As("", "clerk")
	s.Expect(balances+`,{"op":"find","entity":"Entry"}`, "[]")
}

func TestACommandGivesValuesOnlyOnceItHasCommitted(t *testing.T) {
	s := openBank(t)
	s.As("ann", "holder")
	const silent = `"results":[{"op":"call","command":"pay"}`
	answerHas(t, s, `{"dryRun":true,"operations":[`+callOf("pay", `"from":1,"to":"bo","amounts":1`)+","+callOf("deposits", "")+`]}`, silent+`,{"op":"call","command":"deposits"}]`)
	r := answerHas(t, s, "["+callOf("pay", `"from":1,"to":"bo","amounts":[40,40]`)+"]", silent+"]")
	s.As("", "clerk")
	p, err := s.Inbox.Approve(t.Context(), s.Who, r.Proposal, sif.Decision{})
	testspace.Must(t, err)
	if !strings.HasPrefix(p.Summary, "pay(from: 1, to: bo, amounts: [40,40]): ") || p.Rules[0].Why != "a call of pay when sum(amounts) > 70" || p.Results[0].Values.Get("left") != "20.00" {
		t.Error(testspace.JSON(t, p))
	}
}

func TestWhatGoesIntoAVolatileValueIsPinned(t *testing.T) {
	s := openBank(t)
	s.Approve(callOf("stamp", `"account":1`))
	id := s.Expect(callOf("stamp", `"account":1`), "pending").Proposal
	s.Send(`[{"op":"update","entity":"Account","filters":{"id":1},"data":{"rating":9}}]`)
	if p, _ := s.Inbox.Approve(t.Context(), s.Who, id, sif.Decision{}); p.State != sif.StateStale {
		t.Errorf("it is %s", p.State)
	}
}

func TestTheStepsOfAnAction(t *testing.T) {
	s := openBank(t)
	move := func(transition string) string {
		return `[{"op":"transition","entity":"Account","filters":{"id":1},"transition":"` + transition + `"}]`
	}
	answerHas(t, s, move("Close"), `"message":"Over by 100.00"`)
	answerHas(t, s, move("Bump"), `"rating":7`)
	answerHas(t, s, move("Fine"), `"message":"the action inner, after Charge, was refused: it would give balance of Account a value that it cannot have (min: 0.00)"`)
	if log := s.Log(); !strings.Contains(log, "action inner") || strings.Contains(log, "action outer") {
		t.Error(log)
	}
	const entry = `{"op":"create","entity":"Entry","data":{"account":1}},`
	s.Expect(entry+entry+`{"op":"delete","entity":"Entry","filters":{"id":1}},{"op":"find","entity":"Account","limit":1,"fields":["moves"]}`, `[{"moves":1}]`)
}

func TestTheAuthorizerRulesOnTheStepsOfACommand(t *testing.T) {
	dir := writeBank(t, bankFiles(""))
	var uses []sif.Use
	ruling := sif.Ruling{Allow: true}
	authorizer := func(_ context.Context, plan sif.Plan) (sif.Ruling, error) {
		uses = plan.Uses
		return ruling, nil
	}
	d := testspace.Domain(t, testspace.Open(t, dir, app.Options{Authorizers: []access.Authorizer{authorizer}}), "bank")
	pay := func(amount string) sif.Response {
		return testspace.Run(d, testspace.As(d, "holder", "ann"), "["+callOf("pay", `"from":1,"to":"bo","amounts":`+amount)+"]")
	}
	where := func(op sif.Operator, v int) { ruling.Where = map[string]sif.Filters{"Account": {"balance": {op: v}}} }

	where(sif.Ne, 20) // the step must not fall back on the other account
	if r := pay("1"); r.Status != sif.Refused || r.Errors[0].Code != sif.Forbidden {
		t.Error(testspace.JSON(t, r))
	}
	where(sif.Ne, 21) // nor take a row out
	if r := pay("1"); r.Status != sif.Refused || r.Errors[0].Code != sif.Forbidden {
		t.Error(testspace.JSON(t, r))
	}
	if r := pay("2"); r.Status != sif.OK {
		t.Error(testspace.JSON(t, r))
	}
	for _, want := range []string{
		`{"op":"call","entity":"","command":"pay","data":{"amounts":["2.00"],"from":1,"note":"by ann","to":"bo"}}`,
		`{"op":"update","entity":"Account","fields":["balance"]}`,
		`{"op":"create","entity":"Entry","fields":["account","amount","note"]}`,
	} {
		if got := testspace.JSON(t, uses); !strings.Contains(got, want) {
			t.Errorf("%s lacks %s", got, want)
		}
	}
}

func TestEachCommandIsATool(t *testing.T) {
	s := openBank(t)
	s.As("ann", "holder")
	set := tools.For(s.Domain, s.Role("holder"))
	if got := nearest.Names(set.Tools); !slices.Equal(got, []string{"read_sif", "pay", "deposits", "rate", "describe_domain", "proposal_status", "proposal_withdraw"}) {
		t.Error(got)
	}
	if pay, deposits := set.Tools[1], set.Tools[2]; pay.ReadOnly || !pay.Destructive || !deposits.ReadOnly || deposits.Schema.Properties["_dryRun"] != nil ||
		!slices.Equal(pay.Schema.Required, []string{"from", "to", "amounts"}) || pay.Schema.Properties["amounts"].Items.Description != "A decimal with up to 2 places. At least 0.01." {
		t.Error(testspace.JSON(t, set.Tools[1:3]))
	}
	use := func(set *tools.Set, name, arguments string) tools.Result {
		return set.Call(t.Context(), s.Who, name, json.RawMessage(arguments), false)
	}
	const args = `"from":1,"to":"bo","amounts":[1]`
	if use(set, "pay", `{"_dryRun":true,`+args+`}`).Committed || use(set, "deposits", `{}`).Committed || !use(set, "read_sif", "["+callOf("pay", args)+"]").IsError {
		t.Error("a write was reported, or read_sif took one")
	}
	for range 2 {
		if r := use(set, "pay", `{"_idempotencyKey":"k","_reason":"rent",`+args+`}`); !r.Committed || !strings.Contains(string(r.JSON), `"left":"99.00"`) {
			t.Errorf("%s", r.JSON)
		}
	}

	files := bankFiles("")
	for i := range 20 {
		files["bank.yaml"] += fmt.Sprintf("  times%d: {params: {n: integer}, returns: {values: {n: n * %[1]d}}}\n", i)
	}
	s = site.Open(t, "bank", files, nil)
	s.Install()
	set = tools.For(s.Domain, s.Role("clerk"))
	r := use(set, "call_command", `{"command":"times7","args":{"n":6}}`)
	if set.Has("pay") || !strings.Contains(string(r.JSON), `"n":42`) || !strings.Contains(set.Tools[2].Schema.Properties["command"].Description, "pay(from: Account.id, to: string, amounts: [decimal], note?: string)") {
		t.Errorf("%s %s", r.JSON, set.Tools[2].Schema.Properties["command"].Description)
	}
}

func TestMistakesInCommandsAreFoundAtLoad(t *testing.T) {
	check := func(commands string) (problems, warnings string) {
		files := bankFiles("")
		files["bank.yaml"] += "  " + commands
		files["domain.yaml"] = strings.Replace(bankDescriptor, "[pay, deposits, rate]", `"*"`, 1)
		return checkBank(t, files)
	}
	steps := func(text string) string {
		return "x: {params: {a: Account, r: {properties: {size: integer}}}, steps: [" + text + "]}"
	}
	for commands, want := range map[string]string{
		"read_sif: {returns: {values: {n: 1}}}":                                    "ontogate's own tools",
		"x: {description: y}":                                                      "does nothing",
		"x: {params: {a: Acount}, returns: {values: {n: a}}}":                      `there is no type "Acount"`,
		"x: {params: {list: integer}, returns: {values: {n: 1}}}":                  "list cannot be a name",
		"x: {params: {e: Entry}, returns: {values: {n: 1}}}":                       "no rows of Entry to give it",
		"x: {params: {a: Account}, returns: {ref: a, fields: rating}}":             "the role holder cannot read what x returns",
		"x: {returns: {entity: Entry, similar: {field: note, text: a}}}":           "similar do not apply",
		steps("{op: find, entity: Entry, as: g, similar: {field: note, text: a}}"): "similar does not apply",
		steps("{op: call, command: pay}"):                                          "cannot call a command",
		steps("{chek: 'true', message: m}"):                                        "Did you mean check?",
		steps("{check: a.balance, message: m}"):                                    "is not true or false",
		steps("{check: 'a.entries.all(e, e.amont > 0)', message: m}"):              `Entry has no property "amont"`,
		steps("{check: r.sise > 0, message: m}"):                                   "Did you mean size?",
		steps("{check: 'true', message: '${b}'}"):                                  `"b" is not known here`,
		steps("{let: {a: 1}}"):                                                     "a already has a value",
		steps("{steps: [{let: {n: 1}}]}, {check: n > 0, message: m}"):              `"n" is not known here`,
		steps("{for: e, in: a.holder, steps: [{let: {n: 1}}]}"):                    "a.holder is not a list",
		steps("{op: delete, ref: a.entries}"):                                      "is not one row",
		steps("{op: update, ref: a, data: {balance: '${true}'}}"):                  "does not yield a value for balance",
		steps("{op: update, ref: a, data: {status: closed}}"):                      "changes only by a transition",
		steps("{op: find, entity: Entry, as: g, aggregate: {by: note}}"):           "as in a step names rows",
	} {
		if problems, _ := check(commands); !strings.Contains(problems, want) || strings.Count(problems, ".yaml:") != 1 {
			t.Errorf("%s: %s", commands, problems)
		}
	}
	for _, step := range []string{"{let: {n: a.rating + 1}}", "{op: find, entity: Account, aggregate: {fn: max, field: rating}, as: n}"} {
		if problems, warnings := check(steps(step + ", {check: n > 3, message: 'Only ${n}'}")); !strings.Contains(warnings, "shows Account.rating, which the role holder cannot read") {
			t.Error(step, problems, warnings)
		}
	}
}

func TestCheckWarnsOfAGuardThatShowsAHiddenValue(t *testing.T) {
	files := bankFiles("")
	if problems, warnings := checkBank(t, files); strings.Contains(problems+warnings, ".yaml") {
		t.Error(problems, warnings)
	}
	files["bank.yaml"] = strings.Replace(files["bank.yaml"], "Over by ${row.balance}", "Rated ${row.rating}", 1)
	if _, warnings := checkBank(t, files); !strings.Contains(warnings, "shows Account.rating, which the role holder cannot read") {
		t.Error(warnings)
	}
}

func TestAMalformedActionIsReportedOnce(t *testing.T) {
	for _, malformed := range []string{"{operations: [{op: update, ref: row, expect: many}]}", "{operations: 5}", "5"} {
		files := bankFiles("")
		files["bank.yaml"] = strings.Replace(files["bank.yaml"], "{operations: [{op: transition, ref: row, transition: Charge}]}", malformed, 1)
		if problems, _ := checkBank(t, files); strings.Count(problems, ".yaml:") != 1 {
			t.Errorf("%s: %s", malformed, problems)
		}
	}
}

func writeBank(t *testing.T, files map[string]string) (dir string) {
	dir = t.TempDir()
	for name, text := range files {
		testspace.Write(t, dir, "domains/bank/"+name, text)
	}
	return dir
}

func checkBank(t *testing.T, files map[string]string) (problems, warnings string) {
	f, err := app.Read(writeBank(t, files), app.Options{Env: testspace.Env(nil)})
	testspace.Must(t, err)
	d, err := f.Check("bank")
	if err != nil {
		return err.Error(), ""
	}
	return "", fmt.Sprint(f.Warnings(d))
}
