// Package erasure removes the values of one row, one resource or one text from all that a workspace stores.
//
// A [Subject] recognises the values, a [Pass] takes it through the stores, and each [Store] rewrites its own tables.
// An [Erasure] is the durable note that this was asked for, by which it is finished after a crash and repeated after a restore.
package erasure

import (
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/ontogate/ontogate/internal/base/nearest"
	"github.com/ontogate/ontogate/sif"
)

// Marker stands where a text was erased.
const Marker = "[erased]"

// iriMarker starts what stands for a text in an IRI.
const iriMarker = "erased-"

// Marked reports whether an erasure may have changed a text or an IRI.
func Marked(text string) bool {
	return strings.Contains(text, Marker) || strings.Contains(text, iriMarker)
}

// A Subject recognises what is to be erased. It holds salted digests and no value, so that it can be stored.
// It is for one goroutine.
type Subject struct {
	Salt string `json:"salt"`
	// Phrases says what to do about each folded text, by its digest. Sizes holds their lengths, by a hash of their first two bytes.
	Phrases map[string]use `json:"phrases"`
	Sizes   [256][]int     `json:"sizes"`
	// Exact holds the digests of keys, IRIs and values as they are spelt.
	Exact map[string]bool `json:"exact"`
	// Row is nil unless it is one.
	Row *Row `json:"row,omitempty"`

	words  words
	buffer []byte
}

// A Row is all that it takes to tell a row in stored JSON without the ontology, but for its key. Its names are in lower case.
type Row struct {
	// Family lists the entities that share its key, the root first, and Key the properties of that.
	Family []string `json:"family"`
	Key    []string `json:"key"`
	// Relations holds the entity that each relation of the ontology leads to, by "entity.relation".
	Relations map[string]string `json:"relations"`
	// Params lists the parameters that take a row of the family, by command. A field of a record is "parameter.field".
	Params map[string][]string `json:"params,omitempty"`
}

// A use is a set of the reasons to look for a phrase.
type use uint8

const (
	everywhere use = 1 << iota // it is erased wherever it stands
	naming                     // as everywhere, and what holds it is about the subject
	nearby                     // it is erased from the prose of what is about the subject
	spared                     // it is someone else's, with all that stands within it
	rowKey                     // the row may be where both its key
	rowName                    // and a name that leads to its entity are
)

// MinPhrase is the fewest letters and digits by which a text can be told from others.
const MinPhrase = 3

// NewSubject returns one that recognises nothing yet.
func NewSubject() *Subject {
	return &Subject{Salt: rand.Text(), Phrases: map[string]use{}, Exact: map[string]bool{}}
}

func (s *Subject) clone() *Subject {
	c := &Subject{Salt: s.Salt, Phrases: maps.Clone(s.Phrases), Exact: maps.Clone(s.Exact), Row: s.Row}
	for tag, sizes := range s.Sizes {
		c.Sizes[tag] = slices.Clone(sizes)
	}
	return c
}

// SetRow makes the subject the row with that key.
func (s *Subject) SetRow(row Row, key []sif.Value) {
	s.Row = &row
	s.Exact[s.exact("key", sif.KeyText(key...))] = true
	first := sif.Format(key[0])
	if Fold(first) == "" {
		first = row.Family[0]
	}
	s.addPhrase(first, rowKey)
	for _, name := range row.Family {
		s.addPhrase(name, rowName)
	}
	for command := range row.Params {
		s.addPhrase(command, rowName)
	}
	for relation, target := range row.Relations {
		if slices.Contains(row.Family, target) {
			s.addPhrase(relation[strings.LastIndex(relation, ".")+1:], rowName)
		}
	}
}

// AddText has a text erased wherever it stands, also as a message cuts it short.
func (s *Subject) AddText(text string) {
	for _, spelling := range []string{text, nearest.Clip(text), nearest.Clip(`"` + text)} {
		if len(Fold(spelling)) >= MinPhrase {
			s.addPhrase(spelling, everywhere)
		}
	}
}

// AddValue has a value erased from what is about the subject. Others may have the same.
func (s *Subject) AddValue(text string) {
	s.Exact[s.exact("value", text)] = true
	if len(Fold(text)) >= MinPhrase {
		s.addPhrase(text, nearby)
	}
}

// AddIdentifier says that a row of the family which comes without its key is the subject if a property has this value.
func (s *Subject) AddIdentifier(property, text string) {
	s.Exact[s.exact("identifier "+strings.ToLower(property), text)] = true
}

// AddResource has the statements about a resource erased, and its IRI in each of its spellings.
func (s *Subject) AddResource(iri string, spellings ...string) {
	s.Exact[s.exact("resource", iri)] = true
	for _, spelling := range spellings {
		if len(Fold(spelling)) >= MinPhrase {
			s.addPhrase(spelling, naming)
		}
	}
}

// Spare keeps a text whole although something that is erased stands within it: another's longer name or address.
func (s *Subject) Spare(text string) { s.addPhrase(text, spared) }

// IsResource reports whether an IRI is one of the subject's.
func (s *Subject) IsResource(iri string) bool { return s.Exact[s.exact("resource", iri)] }

func (s *Subject) addPhrase(text string, u use) {
	for _, escapes := range []bool{true, false} {
		s.words.read(text, escapes)
		folded := s.words.folded
		if len(folded) == 0 {
			continue
		}
		s.Phrases[s.digest(folded)] |= u
		sizes := &s.Sizes[tagOf(folded[:min(2, len(folded))])]
		if !slices.Contains(*sizes, len(folded)) {
			*sizes = append(*sizes, len(folded))
		}
	}
}

func (s *Subject) digest(text []byte) string {
	s.buffer = append(append(s.buffer[:0], s.Salt...), text...)
	sum := sha256.Sum256(s.buffer)
	return hex.EncodeToString(sum[:12])
}

func (s *Subject) exact(kind, text string) string { return s.digest([]byte(kind + "\x00" + text)) }

// tagOf hashes the first one or two bytes of a phrase.
func tagOf(start []byte) (tag byte) {
	for _, c := range start {
		tag = tag*37 + c
	}
	return tag
}

// A match is where a phrase stands in a text.
type match struct {
	start, end int
	use
}

// matches returns all the places of all phrases. One starts and ends where a word does.
func (s *Subject) matches(text string) []match {
	found := s.appendMatches(nil, text, true)
	if s.words.ambiguous {
		found = s.appendMatches(found, text, false)
	}
	return found
}

func (s *Subject) appendMatches(found []match, text string, escapes bool) []match {
	w := &s.words
	w.read(text, escapes)
	start := 0
	for i, first := range w.list {
		for length := 1; length <= min(2, len(w.folded)-start); length++ {
			for _, size := range s.Sizes[tagOf(w.folded[start:start+length])] {
				if min(size, 2) != length {
					continue
				}
				later := w.list[i:min(i+size, len(w.list))]
				last, ends := slices.BinarySearchFunc(later, start+size, func(x word, end int) int { return cmp.Compare(x.foldedEnd, end) })
				if !ends {
					continue
				}
				if u := s.Phrases[s.digest(w.folded[start:start+size])]; u != 0 {
					found = append(found, match{first.start, later[last].end, u})
				}
			}
		}
		start = first.foldedEnd
	}
	return found
}

// find returns the places of the phrases that have one of some uses, in order, but for those within a longer one that is spared.
func (s *Subject) find(text string, uses use) []match {
	all := s.matches(text)
	slices.SortFunc(all, func(a, b match) int { return cmp.Or(cmp.Compare(a.start, b.start), cmp.Compare(b.end, a.end)) })
	sparedUntil := 0
	return slices.DeleteFunc(all, func(m match) bool {
		within := m.end <= sparedUntil
		if m.use&spared != 0 && m.use&uses == 0 {
			sparedUntil = max(sparedUntil, m.end)
		}
		return within || m.use&uses == 0
	})
}

// StandsIn reports whether a text holds something that is erased wherever it stands.
func (s *Subject) StandsIn(text string) bool { return len(s.find(text, everywhere|naming)) > 0 }

// cursorStart is how the place in a find's `next` begins, which holds the values that its last row is sorted by, in base64.
const cursorStart = "eyJ2Ijpb"

var cursors = regexp.MustCompile(`[\w-]{8}` + cursorStart + `[\w-]*`)

// mayBeIn reports whether stored JSON is worth parsing.
func (s *Subject) mayBeIn(text string) bool {
	var all use
	for _, m := range s.matches(text) {
		all |= m.use
	}
	return all&(everywhere|naming) != 0 || all&(rowKey|rowName) == rowKey|rowName || strings.Contains(text, cursorStart)
}

// replace puts a marker in place of the phrases that have one of some uses, and of the cursors that hold one.
func (s *Subject) replace(text string, uses use, marker string) string {
	if strings.Contains(text, cursorStart) {
		text = cursors.ReplaceAllStringFunc(text, func(cursor string) string {
			place, _ := base64.RawURLEncoding.DecodeString(cursor[8:]) // as much as there is
			if len(s.find(string(place), uses)) > 0 {
				return marker
			}
			return cursor
		})
	}
	found := s.find(text, uses)
	if len(found) == 0 {
		return text
	}
	var out strings.Builder
	done := 0
	for _, m := range found {
		if m.start >= done {
			out.WriteString(text[done:m.start])
			out.WriteString(marker)
		}
		done = max(done, m.end)
	}
	return out.String() + text[done:]
}

// Value returns a value of someone else's without what is erased wherever it stands.
func (s *Subject) Value(text string) string { return s.replace(text, everywhere|naming, Marker) }

// IRI returns another resource's without the texts that are erased. Two that differ stay different.
func (s *Subject) IRI(iri string) string {
	if len(s.find(iri, everywhere)) == 0 {
		return iri
	}
	return s.replace(iri, everywhere, iriMarker+s.exact("renamed", iri)[:8])
}

// clauses splits prose into lines, and the rows of an INSERT.
var clauses = regexp.MustCompile(`(?s).*?(?:\n|\)\s*,\s*\(|$)`)

// Prose returns free text without the subject. The values that others may share go only from the lines that
// name the subject or, if the text is about it, from all.
func (s *Subject) Prose(text string, about bool) string {
	if about {
		return s.replace(text, everywhere|naming|nearby, Marker)
	}
	erased := s.Value(text)
	if erased == text {
		return text
	}
	return clauses.ReplaceAllStringFunc(erased, func(clause string) string {
		if strings.Contains(clause, Marker) {
			return s.replace(clause, nearby, Marker)
		}
		return clause
	})
}
