package store

import (
	"strings"
	"sync"

	"github.com/ontogate/ontogate/internal/rdf"
	"github.com/ontogate/ontogate/internal/rdf/xsd"
)

// spellings indexes the numbers of a dictionary that are not in canonical form. It is filled when it is first needed.
type spellings struct {
	mu      sync.Mutex
	indexed ID // how many of the dictionary's own terms it has seen
	others  map[rdf.Term][]ID
}

// canonicalNumber returns the one term for a number's value. Integers and decimals share their values; floats and doubles have their own.
func canonicalNumber(t rdf.Term) (_ rdf.Term, isNumber bool) {
	v := xsd.Parse(t)
	if !v.IsNumeric() {
		return t, false
	}
	t = v.Term()
	if whole, ok := strings.CutSuffix(t.Value, ".0"); ok && v.Kind == xsd.Decimal {
		return rdf.NewLiteral(whole, rdf.XSDInteger), true
	}
	return t, true
}

// Spellings returns the terms that are the same number as id, such as 5, 5.0 and "05"^^xsd:int, or nil if it is no number.
func (d *Dict) Spellings(id ID) (ids []ID) {
	if d.Kind(id) != rdf.Literal {
		return nil
	}
	canonical, isNumber := canonicalNumber(d.Term(id))
	if !isNumber {
		return nil
	}
	if id, known := d.Lookup(canonical); known {
		ids = append(ids, id)
	}
	for upTo := ID(d.Len()); d != nil; d = d.parent {
		ids = d.appendOtherSpellings(ids, canonical, upTo)
		upTo = d.inherited
	}
	return ids
}

func (d *Dict) appendOtherSpellings(ids []ID, canonical rdf.Term, upTo ID) []ID {
	s := &d.spellings
	s.mu.Lock()
	defer s.mu.Unlock()
	for d.inherited+s.indexed < upTo {
		s.indexed++
		id := d.inherited + s.indexed
		if value, isNumber := canonicalNumber(d.Term(id)); isNumber && value != d.Term(id) {
			if s.others == nil {
				s.others = map[rdf.Term][]ID{}
			}
			s.others[value] = append(s.others[value], id)
		}
	}
	for _, id := range s.others[canonical] {
		if id <= upTo {
			ids = append(ids, id)
		}
	}
	return ids
}
