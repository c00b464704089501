package access_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/ontogate/ontogate/internal/base/fault"
	"github.com/ontogate/ontogate/internal/base/nearest"
	"github.com/ontogate/ontogate/internal/domain"
	"github.com/ontogate/ontogate/internal/domain/access"
	"github.com/ontogate/ontogate/sif"
)

const ontologyText = `entities:
  Person:
    properties:
      name: string
      salary: integer
      yearly: {type: integer, compute: "row.salary * 12"}
      spent: {type: integer, rollup: {fn: sum, path: expenses.amount}}
      joined: {type: date, readOnly: true}
  Executive: {extends: Person, properties: {bonus: integer}}
  Expense: {properties: {amount: integer}, relations: {person: {to: Person, inverse: expenses}}}
  Note: {properties: {text: string}}`

const descriptor = `name: Staff
ontology: o.yaml
memory: {namespace: "https://staff.example/terms#", base: "https://staff.example/", entities: [Note]}
roles:
  all: {allow: {"*": {verbs: ["*"]}}, memory: [read, propose]}
  records: {allow: {"*": {verbs: ["*"]}}}
  hiding: {allow: {"*": {verbs: [find, update]}, Executive: {verbs: [find], hide: [salary]}}}
  people: {allow: {Person: {verbs: [update], readOnly: [name]}}}
  own: {identity: Person, allow: {Person: {verbs: [find], scope: self}, "*": {verbs: [find], scope: all}}}`

func load(t *testing.T, authorizers ...access.Authorizer) *access.Policy {
	dir := t.TempDir()
	for name, text := range map[string]string{"domain.yaml": descriptor, "o.yaml": ontologyText} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	d, problems := domain.Load(dir, func(string) (string, bool) { return "", false })
	if err := problems.Err(); err != nil {
		t.Fatal(err)
	}
	return d.Policy(authorizers, slog.New(slog.DiscardHandler))
}

func as(role string) access.Principal {
	return access.Principal{Caller: sif.Caller{User: "1", Role: role}, Reviewer: true, Admin: true, Surface: "http"}
}

func denying(denied func(sif.Use) bool) access.Authorizer {
	return func(_ context.Context, plan sif.Plan) (sif.Ruling, error) {
		return sif.Ruling{Allow: !slices.ContainsFunc(plan.Uses, denied)}, nil
	}
}

func answering(ruling sif.Ruling, err error) access.Authorizer {
	return func(context.Context, sif.Plan) (sif.Ruling, error) { return ruling, err }
}

func TestHidingTakesWhatDerivesFromIt(t *testing.T) {
	policy := load(t)
	person := policy.Ontology.Entity("Person")
	for name, want := range map[string]string{
		"all":    "_type id joined name salary spent yearly",
		"hiding": "_type id joined name spent", // a find of Person returns executives too
		"people": "_type id joined name salary yearly",
	} {
		role, _ := policy.For(as(name)).Role()
		if got := strings.Join(slices.Sorted(slices.Values(nearest.Names(role.Properties(person)))), " "); got != want {
			t.Errorf("%s has %s, want %s", name, got, want)
		}
	}
}

func TestReadingAndWritingAreApart(t *testing.T) {
	policy := load(t)
	person := policy.Ontology.Entity("Person")
	role, _ := policy.For(as("people")).Role()
	if salary := person.Property("salary"); !role.Writes(person, sif.Update, salary) || role.Reads(person, salary) {
		t.Error("a role without find must write a property, and not read it")
	}
	joined := person.Property("joined")
	if role.Writes(person, sif.Update, person.Property("name")) || role.Writes(person, sif.Update, joined) {
		t.Error("a role writes what is readOnly")
	}
	if !access.Author(policy.Ontology).Writes(person, sif.Update, joined) || access.Everything("x", policy.Ontology).Writes(person, sif.Update, joined) {
		t.Error("only the author writes what the ontology makes readOnly")
	}
}

func TestOneAnswerHoldsForEveryCopyOfTheData(t *testing.T) {
	allow := answering(sif.Ruling{Allow: true}, nil)
	confine := func(entity string) access.Authorizer {
		return answering(sif.Ruling{Allow: true, Where: map[string]sif.Filters{entity: {"id": sif.Is(1)}}}, nil)
	}
	for name, c := range map[string]struct {
		role            string
		authorizer      access.Authorizer
		records, memory bool
	}{
		"a role with everything":    {"all", allow, true, true},
		"no memory":                 {"records", allow, true, false},
		"a hidden property":         {"hiding", allow, false, false},
		"no find":                   {"people", allow, false, false},
		"a scope":                   {"own", allow, false, false},
		"no such role":              {"root", allow, false, false},
		"no role":                   {"", allow, false, false},
		"a denied subtype":          {"all", denying(func(u sif.Use) bool { return u.Entity == "Executive" }), false, true},
		"a denied field":            {"all", denying(func(u sif.Use) bool { return slices.Contains(u.Fields, "bonus") }), false, true},
		"a denied memory entity":    {"all", denying(func(u sif.Use) bool { return u.Entity == "Note" }), false, false},
		"denied writes":             {"all", denying(func(u sif.Use) bool { return u.Op != sif.Find }), true, true},
		"a where on a record":       {"all", confine("Expense"), false, true},
		"a where on the memory":     {"all", confine("Note"), false, false},
		"an authorizer that fails":  {"all", answering(sif.Ruling{Allow: true}, errors.New("down")), false, false},
		"a where on no such entity": {"all", confine("Nobody"), false, false},
	} {
		ctx := t.Context()
		vis := load(t, c.authorizer).For(as(c.role))
		got := []bool{vis.SeesAllRecords(ctx), vis.MayReadOutbox(ctx) == nil, vis.SeesWholeAuditRecord(ctx, false), vis.SeesWholeAuditRecord(ctx, true), vis.SeesMemory(ctx)}
		if want := []bool{c.records, c.records, c.records, c.records && c.memory, c.memory}; !slices.Equal(got, want) {
			t.Errorf("%s: got %v, want %v", name, got, want)
		}
	}
}

func TestACredentialWithoutFlagsSeesOnlyItsOwn(t *testing.T) {
	agent := access.Principal{Caller: sif.Caller{User: "bot", Role: "all"}, Surface: "mcp"}
	other := sif.Caller{User: "bot", Role: "records"}
	vis := load(t).For(agent)
	for i, err := range []error{vis.MayDecide(), vis.MayReadAudit(), vis.MayReadOutbox(t.Context())} {
		if !errors.Is(err, fault.Forbidden) {
			t.Errorf("right %d: got %v", i, err)
		}
	}
	if vis.SeesNativeQueries() || vis.SeesProposal(other, true) || !vis.SeesProposal(agent.Caller, false) || *vis.OnlyProposalsOf() != agent.Caller {
		t.Error("an agent sees more than its own proposals, or less")
	}
	if reviewer := load(t).For(as("all")); !reviewer.SeesProposal(other, true) || reviewer.SeesProposal(other, false) {
		t.Error("a reviewer must see another's proposal exactly if it sees the whole diff")
	}
}

func TestTheAuthorizerIsAskedAboutEachConcreteType(t *testing.T) {
	var asked []string
	policy := load(t, func(_ context.Context, plan sif.Plan) (sif.Ruling, error) {
		asked = append(asked, fmt.Sprint(plan.Uses))
		return sif.Ruling{Allow: !slices.ContainsFunc(plan.Uses, func(u sif.Use) bool { return u.Entity == "Executive" && u.Op == sif.Update })}, nil
	})
	executive := policy.Ontology.Entity("Executive")
	find := sif.Use{Op: sif.Find, Entity: "Person"}
	r, err := policy.For(as("all")).Authorize(t.Context(), []sif.Use{find, {Op: sif.Create, Entity: "Person"}})
	if err != nil || r.Narrows(executive) || len(asked) != 1 || strings.Count(asked[0], "Executive") != 1 {
		t.Errorf("got %v, %v after %v", r, err, asked)
	}
	r, err = policy.For(as("all")).Authorize(t.Context(), []sif.Use{find, {Op: sif.Update, Entity: "Person"}})
	if err != nil || !r.Denies(executive, sif.Update) || r.Denies(executive, sif.Find) {
		t.Errorf("got %v, %v", r, err)
	}
	if _, err := policy.For(as("all")).Authorize(t.Context(), []sif.Use{{Op: sif.Update, Entity: "Executive"}}); !errors.Is(err, fault.Forbidden) {
		t.Errorf("a type that the batch names: got %v", err)
	}
}

func TestAnAuthorizersFailureIsNotShown(t *testing.T) {
	policy := load(t, answering(sif.Ruling{}, errors.New("dial tcp opa.internal")))
	_, err := policy.For(as("all")).Authorize(t.Context(), []sif.Use{{Op: sif.Find, Entity: "Person"}})
	if !errors.Is(err, fault.Unavailable) || strings.Contains(err.Error(), "opa.internal") {
		t.Errorf("got %v", err)
	}
}

func TestARuleIsWordedForItsReader(t *testing.T) {
	rule := access.ApprovalRule{Writes: []string{"update", "Issue"}, Entity: "Invoice", When: "row.risk > 3", By: []string{"boss"}}
	for detail, want := range map[access.Detail]string{
		access.PartOfDiff: "", access.WholeDiff: "update or Issue of Invoice", access.AllData: "update or Issue of Invoice when row.risk > 3",
	} {
		if got := rule.Show(detail); got.Why != want || len(got.By) != 1 {
			t.Errorf("got %+v, want %q", got, want)
		}
	}
}
