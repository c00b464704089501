package app_test

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/ontogate/ontogate/internal/app"
	"github.com/ontogate/ontogate/internal/base/doc"
	"github.com/ontogate/ontogate/internal/domain/access"
	"github.com/ontogate/ontogate/internal/state/audit"
	"github.com/ontogate/ontogate/internal/state/review"
	"github.com/ontogate/ontogate/internal/testutil/testserver"
	"github.com/ontogate/ontogate/internal/testutil/testspace"
	"github.com/ontogate/ontogate/sif"
)

var update = flag.Bool("update", false, "write the answers into the scenarios")

const shop = "testdata/shop"

// onEachStore runs a test with the shop's sources and the state on SQLite, and then on PostgreSQL.
func onEachStore(t *testing.T, test func(t *testing.T, env map[string]string)) {
	t.Run("sqlite", func(t *testing.T) { test(t, map[string]string{}) })
	t.Run("postgres", func(t *testing.T) {
		test(t, map[string]string{"ONTOGATE_STATE": testserver.Postgres(t), "SHOP_PRIMARY": testserver.Postgres(t)})
	})
}

// A scenario is commands on the shop, each followed by its answers on lines that start with an arrow.
func TestScenarios(t *testing.T) {
	files, err := filepath.Glob("testdata/scenarios/*.txt")
	if err != nil || len(files) == 0 {
		t.Fatal("no scenarios", err)
	}
	for _, file := range files {
		t.Run(filepath.Base(file), func(t *testing.T) {
			t.Parallel()
			onEachStore(t, func(t *testing.T, env map[string]string) {
				script, err := os.ReadFile(file)
				testspace.Must(t, err)
				want := strings.Split(string(script), "\n")
				got := play(t, env, want)
				if *update && len(env) == 0 {
					testspace.Must(t, os.WriteFile(file, []byte(strings.Join(got, "\n")), 0o666))
					return
				}
				for i, line := range got {
					if i >= len(want) || line != want[i] {
						t.Fatalf("%s:%d\n got %s\nwant %s", file, i+1, line, want[min(i, len(want)-1)])
					}
				}
			})
		})
	}
}

type player struct {
	t         *testing.T
	d         *app.Domain
	who       access.Principal
	now       time.Time
	proposals []string // P1 is the first
}

func play(t *testing.T, env map[string]string, script []string) (transcript []string) {
	p := &player{t: t, now: time.Date(2024, 6, 10, 20, 0, 0, 0, time.UTC)}
	w := testspace.Open(t, testspace.Dir(t, shop), app.Options{Env: testspace.Env(env), Now: func() time.Time { return p.now }})
	p.d = testspace.Domain(t, w, "shop")
	p.who = testspace.As(p.d, "", "")
	for _, line := range script {
		if strings.HasPrefix(line, "→") {
			continue
		}
		transcript = append(transcript, line)
		if line == "" || line[0] == '#' {
			continue
		}
		verb, rest, _ := strings.Cut(line, " ")
		for _, answer := range p.do(verb, rest) {
			for i, id := range p.proposals {
				answer = strings.ReplaceAll(answer, id, fmt.Sprint("P", i+1))
			}
			transcript = append(transcript, "→ "+answer)
		}
	}
	_, err := p.d.VerifyAudit(t.Context(), "")
	testspace.Must(t, err)
	return transcript
}

func (p *player) do(verb, rest string) (answers []string) {
	ctx := p.t.Context()
	switch verb {
	case "as", "agent":
		role, user, _ := strings.Cut(rest, " ")
		p.who = testspace.As(p.d, role, user)
		p.who.Reviewer = verb == "as"
		p.who.Admin = verb == "as"
	case "run", "json":
		return p.response(p.d.Submit(ctx, p.who, app.Submission{Text: []byte(rest), YAML: verb == "run"}))
	case "wait":
		pause, err := doc.ParseDuration(rest)
		testspace.Must(p.t, err)
		p.now = p.now.Add(pause)
	case "show":
		return p.proposal(p.d.Inbox.Get(ctx, p.who, p.id(rest)))
	case "approve":
		return p.proposal(p.d.Inbox.Approve(ctx, p.who, p.id(rest), sif.Decision{}))
	case "reject":
		return p.proposal(p.d.Inbox.Reject(ctx, p.who, p.id(rest), sif.Decision{Comment: "no"}))
	case "withdraw":
		return p.proposal(p.d.Inbox.Withdraw(ctx, p.who, p.id(rest), sif.Decision{}))
	case "list":
		page, err := p.d.Inbox.List(ctx, p.who, review.Filter{Limit: 100})
		testspace.Must(p.t, err)
		for _, s := range page.Proposals {
			answers = append(answers, fmt.Sprintf("%s %s: %s", s.ID, s.State, s.Summary))
		}
	case "audit":
		most, _ := strconv.Atoi(rest)
		page, err := p.d.Audit(ctx, p.who, audit.Filter{Limit: most})
		if err != nil {
			return []string{err.Error()}
		}
		for _, r := range slices.Backward(page.Records) {
			answers = append(answers, fmt.Sprintf("%s %s by {%s %s} %s", r.Kind, r.Status, r.Caller.User, r.Caller.Role, testspace.JSON(p.t, r.Changes)))
		}
	default:
		p.t.Fatalf("unknown command %q", verb)
	}
	return answers
}

func (p *player) id(name string) string {
	n, err := strconv.Atoi(strings.TrimPrefix(name, "P"))
	if err != nil || n > len(p.proposals) {
		p.t.Fatalf("there is no proposal %s", name)
	}
	return p.proposals[n-1]
}

func (p *player) response(r sif.Response) (answers []string) {
	if r.Proposal != "" && !slices.Contains(p.proposals, r.Proposal) {
		p.proposals = append(p.proposals, r.Proposal)
	}
	results := r.Results
	errs := r.Errors
	r.Results = nil
	r.Errors = nil
	if r.Status != sif.OK && r.Status != sif.Refused || r.DryRun {
		answers = append(answers, testspace.JSON(p.t, r))
	}
	for _, result := range results {
		answers = append(answers, testspace.JSON(p.t, result))
	}
	for _, e := range errs {
		answers = append(answers, fmt.Sprintf("%s: %v", e.Code, e))
	}
	return answers
}

func (p *player) proposal(s sif.Proposal, err error) (answers []string) {
	if err != nil {
		answers = append(answers, err.Error())
	}
	if s.ID == "" {
		return answers
	}
	answers = append(answers, fmt.Sprintf("%s %s: %s %s", s.ID, s.State, s.Summary, testspace.JSON(p.t, s.Rules)))
	for _, c := range s.Changes {
		if s.State == sif.StatePending {
			answers = append(answers, testspace.JSON(p.t, c))
		}
	}
	return append(answers, s.Difference...)
}
