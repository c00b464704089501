package erasure

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/ontogate/ontogate/internal/base/doc"
)

// A Document is stored JSON: an audit payload, a proposal, a receipt, an answer, a delivery or a message.
//
// They are all made of the types of package sif, so one walk serves them all, by the names of their members. A member
// that it does not know counts as prose. So a new field cannot keep a value, and stored data of any age needs no ontology.
type Document struct {
	Text string
	// About says that it is about the subject: it holds the row, or the name of the resource. Redact may set it.
	About bool
	// Rehearsal says that it was not committed, so that the generated keys of its new rows may since have gone to others.
	Rehearsal bool
	// Changed is set by Redact.
	Changed bool
}

// Redact removes the subject from a document.
func (s *Subject) Redact(d Document) (Document, error) { return s.redact(d, nil) }

func (s *Subject) redact(d Document, watch func(Image)) (Document, error) {
	if d.Text == "" || !d.About && !s.mayBeIn(d.Text) {
		return d, nil
	}
	root, err := parse(d.Text)
	if err != nil {
		return d, fmt.Errorf("it is damaged: %w", err)
	}
	original := root.JSON()
	w := &walk{Subject: s, about: d.About, rehearsal: d.Rehearsal, watch: watch, embedded: map[*doc.Node]embedded{}, messages: map[*doc.Node]string{}}
	w.locate(root, "")
	d.About = w.about
	if watch != nil {
		return d, nil
	}
	w.scrub(root, frame)
	if w.pinned || !bytes.Equal(root.JSON(), original) {
		dropDerived(root)
	}
	w.dropSeen() // a read that has only come upon the row keeps its trace
	if text := root.JSON(); !bytes.Equal(text, original) {
		d.Text = string(text)
		d.Changed = true
	}
	return d, nil
}

// parse reads any JSON. The parser of package doc refuses what a store may hold: a repeated name, or great depth.
func parse(text string) (*doc.Node, error) {
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	return parseValue(decoder)
}

func parseValue(decoder *json.Decoder) (*doc.Node, error) {
	token, err := decoder.Token()
	switch token := token.(type) {
	case string:
		return &doc.Node{Kind: doc.String, Text: token}, nil
	case json.Number:
		return &doc.Node{Kind: doc.Number, Text: string(token)}, nil
	case bool:
		return &doc.Node{Kind: doc.Bool, Text: strconv.FormatBool(token)}, nil
	case json.Delim:
		return parseItems(decoder, token == '{')
	}
	return new(doc.Node), err
}

func parseItems(decoder *json.Decoder, named bool) (*doc.Node, error) {
	n := &doc.Node{Kind: doc.List}
	if named {
		n.Kind = doc.Object
	}
	for decoder.More() {
		name := new(doc.Node)
		var err error
		if named {
			if name, err = parseValue(decoder); err != nil {
				return nil, err
			}
		}
		item, err := parseValue(decoder)
		if err != nil {
			return nil, err
		}
		item.Key = name.Text
		n.Items = append(n.Items, item)
	}
	_, err := decoder.Token()
	return n, err
}

// A walk goes over a document twice: to locate the subject's row, and then to scrub the rest.
type walk struct {
	*Subject
	about, rehearsal bool
	watch            func(Image)
	// embedded holds the documents that are stored as text within this one.
	embedded map[*doc.Node]embedded
	// quoting says that one of those is being scrubbed.
	quoting bool
	// messages holds the deliveries that a receipt has yet to enqueue, as they were.
	messages map[*doc.Node]string
	// pinned says that a fingerprint has the row, and seen holds the lists of the keys that were seen of its family.
	pinned bool
	seen   []*doc.Node
	// others holds the recorded images of all other rows, and othersHave their values once that is needed.
	others     []*doc.Node
	othersHave map[string]bool
}

type embedded struct {
	root     *doc.Node
	original string
}

// A place says whose words a part of a document is.
type place int

const (
	frame   place = iota // ontogate's own structure
	sent                 // what a caller sent, in any form
	request              // values that a caller gave, which are not known to be of any row
	stored               // values of other rows
)

func set(names string) map[string]bool {
	members := map[string]bool{}
	for name := range strings.FieldsSeq(names) {
		members[name] = true
	}
	return members
}

var (
	// callerMembers name who acted or may, and what they have spent. The chain's hashes cover those names, and budgets and ownership rest on them.
	callerMembers = set("caller proposer approver editors claims rules reserved")
	// wordMembers hold, in the frame, a name of the ontology's or of ontogate's, an id or a hash.
	wordMembers = set("op entity relation transition command cause action kind status state role code id proposal hash name answers source surface conversation domain " +
		"fn dir unit match expect onExisting")
	sentMembers    = set("intent arguments similar")
	requestMembers = set("data filters either having args resolve")
	storedMembers  = set("before after key row old rows values value label keys")
	// derivedMembers repeat the rest in forms in which a value cannot be told from another row's.
	derivedMembers = set("trace queries fingerprint facts staleBecause difference")
	// resourceMembers say which resource a statement, a finding or a hit is about.
	resourceMembers = set("subject object uri")
)

func (p place) of(member string) place {
	member = strings.ToLower(member)
	switch {
	case p >= request:
		return p
	case requestMembers[member]:
		return request
	case p == sent && member == "rows":
		return request
	case p == frame && storedMembers[member]:
		return stored
	case sentMembers[member]:
		return sent
	}
	return p
}

// scrub removes the subject's values from all that is not the row itself, and reports whether there were any.
func (w *walk) scrub(n *doc.Node, at place) (changed bool) {
	if n.Kind != doc.Object && n.Kind != doc.List {
		return w.scrubScalar(n, at)
	}
	n.Items = slices.DeleteFunc(n.Items, func(item *doc.Node) bool {
		switch {
		case at == frame && w.isStructure(item):
			return false
		case at != frame && w.StandsIn(item.Key), n.Kind == doc.List && w.isOfResource(item), n.Key == "keys" && w.StandsIn(item.Text):
			changed = true
			return true
		}
		changed = w.scrub(item, at.of(item.Key)) || changed
		return false
	})
	if changed && at == frame && isChange(n) {
		markErased(n)
	}
	if original, isMessage := w.messages[n]; isMessage && original != string(n.JSON()) {
		put(n, &doc.Node{Kind: doc.String, Key: "state", Text: "cancelled"})
	}
	return changed
}

// isStructure reports whether a member of the frame must stay as it is. Nothing rests on those that a chat has quoted.
func (w *walk) isStructure(m *doc.Node) bool {
	if w.quoting && (callerMembers[m.Key] || w.StandsIn(m.Text)) {
		return false
	}
	return callerMembers[m.Key] || wordMembers[m.Key] && isWord(m)
}

func isWord(n *doc.Node) bool { return n.Kind == doc.String && !strings.ContainsAny(n.Text, " @/") }

func (w *walk) isOfResource(n *doc.Node) bool {
	return slices.ContainsFunc(n.Items, func(m *doc.Node) bool {
		return resourceMembers[m.Key] && w.IsResource(strings.TrimSuffix(strings.TrimPrefix(m.Text, "<"), ">"))
	})
}

func (w *walk) scrubScalar(n *doc.Node, at place) (changed bool) {
	before := n.Text
	if inner, isEmbedded := w.embedded[n]; isEmbedded {
		innerPlace := max(at, sent)
		if n.Key == "text" { // a tool's answer
			innerPlace = frame
		}
		quoting := w.quoting
		w.quoting = true
		w.scrub(inner.root, innerPlace)
		w.quoting = quoting
		if text := string(inner.root.JSON()); text != inner.original {
			n.Text = text
			return true
		} else if innerPlace == frame {
			return false
		}
	}
	switch {
	case n.Kind == doc.Null || n.Kind == doc.Bool:
	case at == request && w.about && w.Exact[w.exact("value", n.Text)] && !w.othersHas(n.Text):
		blank(n, true)
	case n.Kind == doc.Number:
		if at != frame && w.StandsIn(n.Text) {
			blank(n, at != stored)
		}
	case at >= request:
		n.Text = w.Value(n.Text)
	case at == frame && isTime(n.Text):
	default:
		n.Text = w.Prose(n.Text, w.about && n.Key != "fixture")
	}
	return n.Text != before
}

func isTime(text string) bool {
	_, err := time.Parse(time.RFC3339, text)
	return err == nil
}

func (w *walk) othersHas(value string) bool {
	if w.othersHave == nil {
		w.othersHave = map[string]bool{}
		for _, image := range w.others {
			for _, m := range image.Items {
				w.othersHave[m.Text] = true
			}
		}
	}
	return w.othersHave[value]
}

// dropDerived removes the derived members of a document that has changed, and of the receipt within a proposal.
func dropDerived(n *doc.Node) {
	n.Items = slices.DeleteFunc(n.Items, func(m *doc.Node) bool { return derivedMembers[m.Key] })
	for _, m := range n.Items {
		if m.Key == "attempt" || m.Key == "entry" {
			dropDerived(m)
		}
	}
}

// blank empties a value. In a request it gets the marker, since null would mean something there.
func blank(n *doc.Node, inRequest bool) {
	*n = doc.Node{Key: n.Key}
	if inRequest {
		n.Kind = doc.String
		n.Text = Marker
	}
}

// put adds a member to an object, in place of any of its name.
func put(object, member *doc.Node) {
	object.Items = append(slices.DeleteFunc(object.Items, func(m *doc.Node) bool { return m.Key == member.Key }), member)
}

func markErased(change *doc.Node) {
	put(change, &doc.Node{Kind: doc.Bool, Key: "erased", Text: "true"})
}
