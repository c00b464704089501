package domain

import (
	"os"
	"path"
	"slices"
	"strings"

	"github.com/ontogate/ontogate/internal/base/doc"
	"github.com/ontogate/ontogate/internal/base/embedded"
	"github.com/ontogate/ontogate/internal/domain/rowfile"
	"github.com/ontogate/ontogate/sif"
)

// A Seed is the operations of one seed file.
type Seed struct {
	Operations []sif.Op
	// Node is where they stand in File.
	Node *doc.Node
	File string
	// Rows is set in place of Node if the file is one of rows, which its one operation creates.
	Rows *rowfile.File
}

// ReadSeeds reads the seed files: those that hold intents or rows, and those that hold RDF for the memory.
func (d *Domain) ReadSeeds() (seeds []Seed, graphs []File, problems doc.Problems) {
	for _, name := range d.Seeds {
		r := doc.Reader{File: name, Problems: &problems}
		data, err := os.ReadFile(d.Path(name))
		switch {
		case err != nil:
			problems.Add(doc.Position{File: name}, "", "%v", err)
		case d.holdsRows(name, data):
			if seed, ok := d.readRows(name, data, &problems); ok {
				seeds = append(seeds, seed)
			}
		case slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(path.Ext(name))):
			if seed := readSeed(r, data); seed.Operations != nil {
				d.checkOperations(&problems, seed.Operations, func(i int) doc.Position {
					if i < len(seed.Node.Items) {
						return r.At(seed.Node.Items[i])
					}
					return r.At(seed.Node)
				})
				seeds = append(seeds, seed)
			}
		case d.Memory == nil:
			problems.Add(doc.Position{File: name}, "A seed is a batch in .yaml or .json, or rows in a file such as Pet.csv; a native fixture is named by its source.", "the domain has no memory to read this file into")
		default:
			graphs = append(graphs, File{Name: name, Data: doc.Text(data)})
		}
	}
	return seeds, graphs, problems
}

func readSeed(r doc.Reader, data []byte) Seed {
	seed := Seed{File: r.File, Node: r.Parse(data)}
	if root := seed.Node; root != nil && root.Kind == doc.Object {
		seed.Node = nil
		r.Object(root, doc.Fields{"operations": doc.Keep(&seed.Node), "reason": r.Text(new(string))})
		r.Need(root, "a seed", "operations")
	}
	if seed.Node != nil {
		seed.Operations = embedded.Operations(r, seed.Node)
	}
	return seed
}
