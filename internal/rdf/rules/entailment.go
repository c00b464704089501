package rules

import (
	_ "embed"
	"fmt"
	"strings"

	"github.com/ontogate/ontogate/internal/rdf"
	"github.com/ontogate/ontogate/internal/rdf/store"
)

// The entailment regimes that have standard rules.
const (
	RDFS  = "rdfs"
	OWLRL = "owl-rl"
)

// Inconsistent is the predicate of what the rules of OWL conclude from a contradiction. Its subject is a resource that is part of it.
var Inconsistent = rdf.NewIRI("ontogate://inconsistent")

var (
	//go:embed rdfs.rules
	rdfsRules string
	//go:embed owl-rl.rules
	owlRules string
)

// Entailment returns the rules of a regime, for the graphs whose axioms are those of an ontology.
func Entailment(regime string, ontology *store.Graph) ([]*Rule, error) {
	switch regime {
	case RDFS:
		return Parse(regime, rdfsRules, nil)
	case OWLRL:
		text, err := listRules(ontology)
		if err != nil {
			return nil, err
		}
		return Parse(regime, owlRules+text, rdf.Prefixes{"og": "ontogate://"})
	}
	return nil, fmt.Errorf("there is no entailment %q; use %s or %s", regime, RDFS, OWLRL)
}

// maxListLength is the longest list whose rule stays within maxClauses.
const maxListLength = 12

// listRules writes out the rules that need every member of a list, for each length that the ontology has.
func listRules(ontology *store.Graph) (string, error) {
	var text strings.Builder
	for _, r := range []struct{ name, axiom, start, member, head string }{
		{"cls-int1", "intersectionOf", "", "(?x rdf:type ?m%[1]d)", "(?x rdf:type ?c)"},
		{"prp-spo2", "propertyChainAxiom", "", "(?x%[1]d ?m%[1]d ?x%[2]d)", "(?x0 ?c ?xN)"},
		{"prp-key", "hasKey", "(?x rdf:type ?c) (?y rdf:type ?c) notEqual(?x ?y)", "(?x ?m%[1]d ?v%[1]d) (?y ?m%[1]d ?v%[1]d)", "(?x owl:sameAs ?y)"},
	} {
		written := map[int]bool{0: true}
		for _, t := range ontology.Match(store.Any, ontology.Dict().Intern(rdf.NewIRI(rdf.OWLNS+r.axiom)), store.Any) {
			n := listLength(ontology, t.O)
			if n > maxListLength {
				return "", fmt.Errorf("the owl:%s of %s has more than %d members; split it", r.axiom, ontology.Dict().Term(t.S), maxListLength)
			} else if written[n] {
				continue
			}
			written[n] = true
			body := "(?c owl:" + r.axiom + " ?l0) " + r.start
			for i := range n {
				body += fmt.Sprintf(" (?l%[1]d rdf:first ?m%[1]d) (?l%[1]d rdf:rest ?l%[2]d) "+r.member, i, i+1)
			}
			body = strings.ReplaceAll(body, fmt.Sprintf("?l%d)", n), "rdf:nil)")
			fmt.Fprintf(&text, "[%s: %s -> %s]\n", r.name, body, strings.ReplaceAll(r.head, "?xN", fmt.Sprint("?x", n)))
		}
	}
	return text.String(), nil
}

// listLength counts the cells of a list, up to one more than maxListLength.
func listLength(g *store.Graph, cell store.ID) (n int) {
	rest := g.Dict().Intern(rdf.Rest)
	for ; n <= maxListLength; n++ {
		next := g.Match(cell, rest, store.Any)
		if len(next) == 0 {
			break
		}
		cell = next[0].O
	}
	return n
}
