package sparql

import (
	"cmp"
	"context"
	"slices"

	"github.com/ontogate/ontogate/internal/base/limit"
	"github.com/ontogate/ontogate/internal/rdf"
	"github.com/ontogate/ontogate/internal/rdf/sparql/algebra"
	"github.com/ontogate/ontogate/internal/rdf/sparql/eval"
	"github.com/ontogate/ontogate/internal/rdf/sparql/parser"
	"github.com/ontogate/ontogate/internal/rdf/store"
)

// An Update is a parsed request of SPARQL Update: INSERT DATA, DELETE DATA, and DELETE and INSERT with WHERE.
type Update struct{ operations []algebra.Modification }

// ParseUpdate reads an update. Its error is a *SyntaxError.
func ParseUpdate(text string, opts ParseOptions) (*Update, error) {
	operations, err := parser.ParseUpdate(text, opts)
	return &Update{operations}, err
}

// Reads reports whether what the update does depends on the data.
func (u *Update) Reads() bool {
	return slices.ContainsFunc(u.operations, func(m algebra.Modification) bool {
		bgp, isBGP := m.Where.Select.Input.(*algebra.BGP)
		return !isBGP || len(bgp.Triples) > 0
	})
}

// Changes returns what each operation would delete from the default graph, and then insert. Each sees the changes of those before.
// New terms go into that graph's dictionary, and newBlank names the new blank nodes.
func (u *Update) Changes(ctx context.Context, data Dataset, opts Options, newBlank func() rdf.Term) ([]store.Change, error) {
	// A statement costs about this much by the time that it has been validated.
	const statementBytes = 256
	memory := cmp.Or(opts.Budget, limit.NewBudget(int(cmp.Or(opts.MaxMemory, eval.DefaultMaxMemory)))).Reserve()
	defer memory.Release()
	var changes []store.Change
	for _, m := range u.operations {
		if n := len(changes); n > 0 && u.Reads() {
			data.Default = data.Default.Apply(store.Change{Remove: changes[n-1].Remove}).Apply(store.Change{Add: changes[n-1].Add})
		}
		var c store.Change
		in := &instantiator{dict: data.Default.Dict(), vars: m.Where.Select.Vars, newBlank: newBlank, computed: map[rdf.Term]rdf.Term{}}
		err := eval.Select(ctx, m.Where, data, opts, func(row []rdf.Term) error {
			c.Remove = in.instantiate(c.Remove, m.Delete, row)
			c.Add = in.instantiate(c.Add, m.Insert, row)
			return memory.Charge(statementBytes * (len(m.Delete) + len(m.Insert)))
		})
		if err != nil {
			return nil, err
		}
		changes = append(changes, c)
	}
	return changes, nil
}

// An instantiator makes statements of templates and solutions.
type instantiator struct {
	dict     *store.Dict
	vars     []algebra.Var
	newBlank func() rdf.Term
	// computed renames the blank nodes that BNODE has made.
	computed map[rdf.Term]rdf.Term
}

// instantiate leaves out a statement that has an unbound variable, or is not RDF.
func (in *instantiator) instantiate(into []store.Triple, template []algebra.Triple, row []rdf.Term) []store.Triple {
	own := map[rdf.Term]rdf.Term{}
	rename := func(names map[rdf.Term]rdf.Term, blank rdf.Term) rdf.Term {
		if names[blank].IsZero() {
			names[blank] = in.newBlank()
		}
		return names[blank]
	}
	term := func(n algebra.Node) rdf.Term {
		switch i := slices.Index(in.vars, n.Var); {
		case n.Term.Kind == rdf.Blank:
			return rename(own, n.Term)
		case i < 0:
			return n.Term
		case row[i].Kind != rdf.Blank:
			return row[i]
		default:
			if _, known := in.dict.Lookup(row[i]); known {
				return row[i]
			}
			return rename(in.computed, row[i])
		}
	}
	for _, pattern := range template {
		t := rdf.Triple{S: term(pattern.S), P: term(pattern.P), O: term(pattern.O)}
		if (t.S.Kind == rdf.IRI || t.S.Kind == rdf.Blank) && t.P.Kind == rdf.IRI && !t.O.IsZero() {
			into = append(into, in.dict.Encode(t))
		}
	}
	return into
}
