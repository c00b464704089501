package domain

import (
	"errors"
	"path"
	"slices"
	"strings"

	"github.com/ontogate/ontogate/internal/base/doc"
	"github.com/ontogate/ontogate/internal/base/limit"
	"github.com/ontogate/ontogate/internal/base/nearest"
	"github.com/ontogate/ontogate/internal/base/tabular"
	"github.com/ontogate/ontogate/internal/domain/rowfile"
	"github.com/ontogate/ontogate/ontology"
	"github.com/ontogate/ontogate/sif"
)

// holdsRows reports whether a seed is a file of rows. One in JSON is if it is named after an entity, and has no operations.
func (d *Domain) holdsRows(name string, data []byte) bool {
	extension := strings.ToLower(path.Ext(name))
	if extension == ".json" {
		batch, _ := sif.Parse(doc.Text(data)) // what can be read of it is enough
		return d.entityOfFile(name) != nil && !slices.ContainsFunc(batch.Operations, func(op sif.Op) bool { return op.Op != "" })
	}
	return slices.Contains([]string{".csv", ".tsv", ".xlsx", ".jsonl", ".ndjson"}, extension)
}

// entityOfFile returns the entity that a file is named after, in the singular or the plural, or nil.
func (d *Domain) entityOfFile(name string) *ontology.Entity {
	stem := rowfile.Loose(strings.TrimSuffix(path.Base(name), path.Ext(name)))
	for _, ending := range [][2]string{{"", ""}, {"s", ""}, {"es", ""}, {"ies", "y"}} {
		for _, e := range d.Ontology.Entities {
			if singular, has := strings.CutSuffix(stem, ending[0]); has && singular+ending[1] == rowfile.Loose(e.Name) {
				return e
			}
		}
	}
	return nil
}

func (d *Domain) readRows(name string, data []byte, problems *doc.Problems) (_ Seed, ok bool) {
	e := d.entityOfFile(name)
	if e == nil {
		problems.Add(doc.Position{File: name}, "Name it after one of: "+nearest.List(nearest.Names(d.Ontology.Entities))+".", "the name of this file does not say whose rows it holds")
		return Seed{}, false
	}
	all := func(e *ontology.Entity) []*ontology.Property { return e.Properties }
	file, err := rowfile.Read(name, data, rowfile.Target{Entity: e, Properties: all, Location: d.Location, Limits: limit.Defaults()}, rowfile.Options{})
	mistakes, _ := errors.AsType[rowfile.Mistakes](err) // it has no memory to charge
	for _, m := range mistakes {
		if m.Option != "" {
			m.Hint = "A seed takes no options. Save it in UTF-8 with one sheet, a property for each column, dates as 2024-03-01, and numbers as 1250 or 1.2500."
		}
		*problems = append(*problems, problemOf(name, m))
	}
	return Seed{File: name, Rows: file, Operations: []sif.Op{{Op: sif.Create, Entity: e.Name, Rows: file.Rows}}}, err == nil
}

func problemOf(file string, m *tabular.Mistake) doc.Problem {
	problem := doc.Problem{Position: doc.Position{File: file, Line: m.Row}, Message: m.Message, Hint: m.Hint}
	if m.Column != "" {
		problem.Message = "column " + nearest.Clip(m.Column) + ": " + m.Message
	}
	return problem
}

// Problem returns an error of one of the seed's operations, at its line.
func (s Seed) Problem(operation int, e *sif.Error) doc.Problem {
	if s.Rows != nil {
		return problemOf(s.File, s.Rows.Locate(e))
	}
	return doc.Problem{Position: doc.Position{File: s.File, Line: s.Node.Items[operation].LineOf(e.Path)}, Message: e.Message, Hint: e.Hint}
}
