package app

import (
	"errors"
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ontogate/ontogate/internal/adapter/layout"
	"github.com/ontogate/ontogate/internal/base/doc"
	"github.com/ontogate/ontogate/internal/base/nearest"
	"github.com/ontogate/ontogate/internal/domain"
	"github.com/ontogate/ontogate/internal/records/engine"
)

// A BrokenError lists the mistakes in a domain's files, whose names are relative to the workspace.
type BrokenError struct {
	Domain   string
	Problems doc.Problems
}

func (e *BrokenError) Error() string {
	return fmt.Sprintf("the domain %s has mistakes:\n%v", e.Domain, e.Problems)
}

func (e *BrokenError) Unwrap() error { return e.Problems }

func broken(d *domain.Domain, problems doc.Problems) error {
	sorted, ok := errors.AsType[doc.Problems](problems.Err())
	if !ok {
		return nil
	}
	return &BrokenError{Domain: d.ID, Problems: inWorkspace(d, sorted)}
}

// inWorkspace makes the names of the files of some problems relative to the workspace.
func inWorkspace(d *domain.Domain, problems doc.Problems) doc.Problems {
	for i, p := range problems {
		if !filepath.IsAbs(p.File) {
			problems[i].File = path.Join(DomainsDir, d.ID, p.File)
		}
	}
	return problems
}

// load reads a domain and lists its mistakes, apart from those in its seeds.
func (f *Folder) load(id string) (*domain.Domain, doc.Problems) { return f.loadDraft(id, nil) }

// CheckDraft returns the mistakes that a domain would have if some of its files had other contents.
func (f *Folder) CheckDraft(id string, drafts map[string][]byte) error {
	return broken(f.loadDraft(id, drafts))
}

func (f *Folder) loadDraft(id string, drafts map[string][]byte) (*domain.Domain, doc.Problems) {
	d, problems := domain.LoadDraft(f.domainDir(id), f.Env, drafts)
	if !domain.ValidID.MatchString(id) {
		problems.Add(doc.Position{File: "."}, "Start it with a letter, and use up to 40 letters, digits, - and _.", "%q cannot be the name of a domain's folder", id)
	}
	valid := len(problems) == 0
	problems = append(problems, checkMemory(d, valid)...)
	for _, s := range d.Sources {
		if valid && s.Database() {
			if _, err := layout.Derive(s.Config); err != nil {
				problems.Add(s.Pos, "", "%v", err)
			}
		}
		if name := goSource(s); name != "" && f.Sources[name] == nil {
			problems.Add(s.Pos, "Register it with ontogate.WithSource in a binary of your own.", "this program has no Go source %q", nearest.Clip(name))
		}
	}
	return d, append(problems, engine.New(d, nil, f.engineOptions(d)).Check(slices.Collect(maps.Keys(f.Actions)))...)
}

func goSource(s *domain.Source) string {
	if s.Scheme() != "go" {
		return ""
	}
	_, name, _ := strings.Cut(s.URL, ":")
	return name
}

// Load reads a domain without opening its stores. If its files have mistakes, the error is a *[BrokenError].
func (f *Folder) Load(name string) (*domain.Domain, error) {
	id, err := f.Name(name)
	if err != nil {
		return nil, err
	}
	d, problems := f.load(id)
	return d, broken(d, problems)
}

// Check is Load, and also reads the seeds.
func (f *Folder) Check(name string) (*domain.Domain, error) {
	id, err := f.Name(name)
	if err != nil {
		return nil, err
	}
	d, problems := f.load(id)
	seeds, graphs, unread := d.ReadSeeds()
	if len(problems) == 0 { // or each row would repeat them
		_, problems = engine.New(d, nil, f.engineOptions(d)).PlanSeeds(seeds)
		problems = append(problems, f.checkGraphSeeds(d, graphs)...)
	}
	return d, broken(d, append(problems, unread...))
}

func isBroken(err error) bool {
	_, ok := errors.AsType[*BrokenError](err)
	return ok
}

// Warnings lists what the files of a valid domain say that may not be meant.
func (f *Folder) Warnings(d *domain.Domain) doc.Problems {
	return append(inWorkspace(d, slices.Concat(d.Warnings, engine.New(d, nil, f.engineOptions(d)).Warnings())), memoryWarnings(d)...)
}
