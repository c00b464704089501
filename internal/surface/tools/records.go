package tools

import (
	"context"
	"encoding/json"
	"slices"
	"sort"

	"github.com/ontogate/ontogate/internal/app"
	"github.com/ontogate/ontogate/internal/domain"
	"github.com/ontogate/ontogate/internal/surface/describe"
	"github.com/ontogate/ontogate/ontology"
	"github.com/ontogate/ontogate/sif"
)

// A reader's whole list of tools stays under readerBytes, and a writer's under writerBytes, since every request to a model carries it.
const (
	readerBytes = 8000
	writerBytes = 16_000
	// toolBytes is about what a tool takes in a list besides its description and its schema.
	toolBytes = 210
)

// records returns the tools for records. Their schemas list as many names as fit beside the other tools.
func (s *Set) records(others []Tool) (tools []Tool) {
	room := readerBytes - size(others...)
	if s.changes() || s.Role.MemoryPropose {
		room += writerBytes - readerBytes
	}
	read := Tool{
		Name: "read_sif", Title: "Read records", ReadOnly: true,
		Description: "Finds records and works out answers, and changes nothing. Let it count, sum, compare and rank: do not fetch rows to do that yourself.",
		run:         func(ctx context.Context, c call) (Result, error) { return c.submit(ctx, true) },
	}
	if slices.Contains(describe.Verbs(s.Role), sif.Find) {
		share := room
		if s.writes() {
			share = room * 3 / 5
		}
		read.Schema = describe.ReadBatch(s.Role, share-size(read))
		room -= size(read)
		tools = append(tools, read)
	}
	submit := Tool{
		Name: "submit_sif", Title: "Change records", Destructive: slices.ContainsFunc(describe.Verbs(s.Role), overwrites) || s.calls(), OpenWorld: s.hasExternalEffects(),
		Description: "Runs operations on the records as one transaction: all happen, or none. A state changes only by a transition. " +
			`Status "ok" is done; "pending" waits for a person, and nothing is written yet; "refused" wrote nothing, and its errors say how to fix the batch.`,
		run: func(ctx context.Context, c call) (Result, error) { return c.submit(ctx, false) },
	}
	if !s.writes() {
		if len(s.Role.Commands) > 0 { // for the console, where a person writes the batch
			s.unlisted = []Tool{submit}
		}
		return tools
	}
	submit.Schema = describe.WriteBatch(s.Role, room-size(submit))
	return append([]Tool{submit}, tools...)
}

// size returns about how many bytes some tools take in a list.
func size(tools ...Tool) (bytes int) {
	for _, t := range tools {
		schema, _ := json.Marshal(t.Schema) // it holds only strings
		bytes += toolBytes + len(t.Description) + len(schema)
	}
	return bytes
}

// ForBatch returns the name of the tool that takes any batch of the role.
func (s *Set) ForBatch() string {
	if s.writes() || len(s.Role.Commands) > 0 {
		return "submit_sif"
	}
	return "read_sif"
}

func (s *Set) writes() bool {
	return slices.ContainsFunc(describe.Verbs(s.Role), func(v sif.Verb) bool { return v != sif.Find })
}

// calls reports whether the role has a command that writes.
func (s *Set) calls() bool { return slices.ContainsFunc(s.Role.Commands, (*ontology.Command).Writes) }

// changes reports whether the role can change records, by verbs or by commands.
func (s *Set) changes() bool { return s.writes() || s.calls() }

func overwrites(v sif.Verb) bool { return v != sif.Find && v != sif.Create && v != sif.Link }

// hasExternalEffects reports whether a write may trigger something outside the domain's databases.
func (s *Set) hasExternalEffects() bool {
	d := s.Domain
	return s.changes() && (slices.ContainsFunc(d.Ontology.Actions, func(a *ontology.Action) bool { return a.Steps == nil }) ||
		slices.ContainsFunc(d.Sources, func(src *domain.Source) bool { return !src.Database() && src.URL != domain.Graph }))
}

func (c call) submit(ctx context.Context, readOnly bool) (Result, error) {
	response := c.Domain.Submit(ctx, c.who, app.Submission{Text: c.arguments, ReadOnly: readOnly, Trace: c.trace})
	text, err := truncateResults(response.Results, c.Domain.Workspace.Config.Limits.ResultBytes, func(results []sif.Result) ([]byte, error) {
		shown := response
		shown.Results = results
		shown.Trace = nil
		return shown.MarshalJSON()
	})
	wrote := slices.ContainsFunc(response.Results, func(r sif.Result) bool { return c.Domain.Ontology.Writes(r.Op, r.Command) })
	return Result{
		JSON: text, IsError: response.Status != sif.OK && response.Status != sif.Pending,
		Batch: &response, Committed: wrote && response.Status == sif.OK && !response.DryRun,
	}, err
}

// truncateResults encodes a value that holds results in at most so many bytes, if dropping rows can
// achieve that. Each result keeps up to the same size, so that a large one does not crowd out the others.
func truncateResults(whole []sif.Result, most int, encode func([]sif.Result) ([]byte, error)) ([]byte, error) {
	text, err := encode(whole)
	if err != nil || len(text) <= most {
		return text, err
	}
	sizes := make([][]int, len(whole)) // of each result's first rows, summed up
	for i, r := range whole {
		total := 0
		for _, row := range r.Rows {
			text, _ := row.MarshalJSON() // it has just been encoded
			total += len(text) + 1
			if total > most {
				break
			}
			sizes[i] = append(sizes[i], total)
		}
	}
	keep := func(share int) ([]byte, error) {
		results := slices.Clone(whole)
		for i, r := range whole {
			if kept := sort.SearchInts(sizes[i], share+1); kept < len(r.Rows) {
				r.Cut = len(r.Rows) - kept
				r.Rows = r.Rows[:kept]
				r.More = r.More || r.Op == sif.Find
				r.Next = ""
				if r.Pager != nil {
					r.Next = r.Pager.After(kept)
				}
				results[i] = r
			}
		}
		return encode(results)
	}
	return keep(sort.Search(most, func(share int) bool {
		text, _ := keep(share + 1)
		return len(text) > most
	}))
}
