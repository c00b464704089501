// Package sourcetest checks an adapter against the contract of package source.
//
// It sends real intents through the engine, and holds the adapter to what it
// declares: one without transactions or queries passes too, if it does the rest.
package sourcetest

import (
	_ "embed" // for the suite's ontology and cases
	"strings"
	"testing"
	_ "time/tzdata" // for the suite's zone

	"github.com/ontogate/ontogate/internal/testutil/trial"
	"github.com/ontogate/ontogate/sif"
	"github.com/ontogate/ontogate/source"
)

// A Fresh returns a source for config's entities that holds no rows and is
// ready for some. It is given a configuration without a URL. The suite closes the source.
type Fresh func(t *testing.T, config source.Config) source.Source

var (
	//go:embed suite.ontology.yaml
	suiteOntology string
	//go:embed cases.txt
	cases string
	//go:embed questions.txt
	questions string
)

// Run runs the suite as subtests of t. The source must support Find and Create
// for every entity; Update and Delete are checked to work, or to be refused as unsupported.
func Run(t *testing.T, fresh Fresh) {
	t.Run("intents", func(t *testing.T) {
		s := open(t, fresh)
		s.runCases(t, cases)
		if s.capabilities.Queries {
			t.Run("a long list is one query", s.longList)
			t.Run("a step keeps a few rows for each", s.firstOfEach)
		}
		t.Run("transactions", s.transactions)
	})
	t.Run("questions", func(t *testing.T) { open(t, fresh).runCases(t, questions) })
	t.Run("random batches", func(t *testing.T) { open(t, fresh).randomBatches(t) })
}

// A suite is the test domain on one source.
type suite struct {
	*trial.Domain
	source       source.Source
	capabilities source.Capabilities
}

func open(t *testing.T, fresh Fresh) *suite {
	s := new(suite)
	s.Domain = trial.Load(t, map[string]string{
		"domain.yaml":         "name: Suite\ntimezone: Pacific/Auckland\nontology: suite.ontology.yaml\n",
		"suite.ontology.yaml": suiteOntology,
	}, nil, func(config source.Config) source.Source {
		config.URL = ""
		s.source = fresh(t, config)
		return s.source
	})
	err := s.source.Ping(t.Context())
	if err == nil {
		s.capabilities, err = s.source.Capabilities(t.Context())
	}
	if err != nil {
		t.Fatal(err)
	}
	return s
}

var batch = trial.Batch

func (s *suite) runCases(t *testing.T, cases string) {
	for _, section := range strings.Split(strings.ReplaceAll(cases, "\r", ""), "\n== ")[1:] {
		lines := strings.Split(section+"\n", "\n")
		t.Run(lines[0], func(t *testing.T) {
			for i, line := range lines {
				if !strings.HasPrefix(line, "{") {
					continue
				}
				if !s.supports(t, line) {
					s.Expect(t, batch(line), "refused unsupported")
					return // the rest of the case builds on it
				}
				if want, ok := strings.CutPrefix(lines[i+1], "= "); ok {
					s.Expect(t, batch(line), want)
				} else {
					s.Must(t, batch(line))
				}
			}
		})
	}
}

func (s *suite) supports(t *testing.T, operation string) bool {
	parsed, err := sif.Parse([]byte(batch(operation)))
	if err != nil {
		t.Fatal(err)
	}
	op := parsed.Operations[0]
	verb := map[sif.Verb]sif.Verb{sif.Update: sif.Update, sif.Transition: sif.Update, sif.Delete: sif.Delete}[op.Op]
	if op.OnExisting == sif.UpdateExisting {
		verb = sif.Update
	}
	return verb == "" || s.capabilities.Supports == nil || s.capabilities.Supports(s.Ontology.Entity(op.Entity).Root(), verb)
}
