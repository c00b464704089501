package ontogate_test

import (
	"errors"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/ontogate/ontogate"
	"github.com/ontogate/ontogate/internal/testutil/testspace"
	"github.com/ontogate/ontogate/ontology"
	"github.com/ontogate/ontogate/sif"
)

func open(t *testing.T, dir string) *ontogate.Workspace {
	w, err := ontogate.Open(t.Context(), dir, ontogate.WithLogger(slog.New(slog.NewTextHandler(t.Output(), nil))))
	testspace.Must(t, err)
	t.Cleanup(func() { testspace.Must(t, w.Close()) })
	return w
}

func TestFactsAreSeenOnceApproved(t *testing.T) {
	ctx := t.Context()
	bot := sif.Caller{User: "bot"}
	team, err := open(t, testspace.Dir(t, "team")).Domain("team")
	testspace.Must(t, err)
	testspace.Must(t, errors.Join(team.Install(ctx), team.Seed(ctx)))
	staged, err := team.Ingest(ctx, bot, sif.Facts{TTL: `service:fraud a t:Service ; t:name "fraud" ; t:owner team:money .`})
	testspace.Must(t, err)
	if p, err := team.Proposal(ctx, bot, staged.Proposal); err != nil || p.Facts.Added != 3 {
		t.Fatalf("got %+v, %v", p, err)
	}
	note, err := team.Remember(ctx, bot, sif.Note{Text: "I like tabs", Private: true})
	if err != nil || note.Status != sif.OK {
		t.Fatalf("got %+v, %v", note, err)
	}
	for _, approved := range []bool{false, true} {
		if approved {
			_, err = team.Approve(ctx, staged.Proposal, sif.Decision{Caller: sif.Caller{User: "mei"}})
			testspace.Must(t, err)
		}
		hits, err := team.Search(ctx, bot, "fraud", 5)
		testspace.Must(t, err)
		var answer strings.Builder
		testspace.Must(t, team.Query(ctx, bot, "ASK { service:fraud t:owner team:money }", &answer))
		if len(hits.Results) != 1 || hits.Results[0].Unreviewed == approved || strings.Contains(answer.String(), "true") != approved {
			t.Errorf("approved %t: search gives %v, and the query %s", approved, hits, answer.String())
		}
	}
}

func TestACommandTakesGoValues(t *testing.T) {
	ctx := t.Context()
	shop, err := open(t, testspace.Dir(t, "retail")).Domain("retail")
	testspace.Must(t, err)
	testspace.Must(t, errors.Join(shop.Install(ctx), shop.Seed(ctx)))
	call := sif.Op{Op: sif.Call, Command: "return_items", Args: sif.Data{"order": "A-1001", "items": []string{"shoe-41"}, "method": "ines-card"}}
	r := shop.Submit(ctx, sif.Caller{Role: "customer", User: "ines"}, sif.Batch{Operations: []sif.Op{call}})
	if r.Status != sif.OK || r.Results[0].Rows[0].Get("status") != "returning" {
		t.Error(testspace.JSON(t, r))
	}
}

func TestErrorsCanBeToldApart(t *testing.T) {
	dir := testspace.Dir(t)
	testspace.Write(t, dir, "domains/broken/domain.yaml", "name: Broken\nontolgy: x")
	w := open(t, dir)
	if _, err := w.Domain("missing"); !errors.Is(err, ontogate.ErrNotFound) {
		t.Errorf("got %v", err)
	}
	if _, err := w.Domain("broken"); !errors.As(err, new(ontology.Problems)) {
		t.Errorf("got %v", err)
	}
}

func TestHandlerNeedsAToken(t *testing.T) {
	response := httptest.NewRecorder()
	open(t, testspace.Dir(t, "vet")).Handler().ServeHTTP(response, httptest.NewRequest(http.MethodGet, "/api/domains/vet", nil))
	if response.Code != http.StatusUnauthorized {
		t.Errorf("got %d: %s", response.Code, response.Body)
	}
}
