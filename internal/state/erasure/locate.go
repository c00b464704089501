package erasure

import (
	"cmp"
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"github.com/ontogate/ontogate/internal/base/doc"
	"github.com/ontogate/ontogate/ontology"
	"github.com/ontogate/ontogate/sif"
)

// This file finds the subject's row in a document, and blanks it.

// An Image is the values of a row at one place of a document.
type Image struct {
	Entity string // in lower case
	Values *doc.Node
	// Own says that it is the subject's, by its key. Any other is certainly another row's.
	Own bool
}

// locate walks the part of a document that is about an entity, unless it names another.
func (w *walk) locate(n *doc.Node, entity string) {
	if n.Kind == doc.String {
		w.about = w.about || len(w.find(n.Text, naming)) > 0
		if inner := w.expand(n); inner != nil {
			w.locate(inner, "")
		}
		return
	}
	if named := textOf(n, "entity"); named != "" {
		entity = strings.ToLower(named)
	} else if step := textOf(n, "rel"); step != "" {
		entity = w.target(entity, step)
	}
	if dryRun := n.Member("dryRun"); dryRun != nil && dryRun.Text == "true" {
		w.rehearsal = true
	}
	if n.Member("payload") != nil && n.Member("retries") != nil {
		w.messages[n] = string(n.JSON())
	}
	if isChange(n) {
		w.locateChange(n, entity)
		return
	}
	keyed := !w.rehearsal || textOf(n, "op") != string(sif.Create)
	targeted := false
	if filters := n.Member("filters"); filters != nil {
		targeted = w.locateFilters(filters, entity)
	}
	for _, m := range n.Items {
		switch name := strings.ToLower(m.Key); {
		case name == "data" && targeted:
			w.report(Image{Entity: entity, Values: m, Own: true})
			w.blankRow(m, entity, true)
		case name == "data" && m.Kind == doc.Object:
			w.locateRow(m, entity, false, true)
		case name == "rows" && m.Kind == doc.List, (name == "row" || name == "old") && m.Kind == doc.Object && !isRowRef(m):
			w.locateRows(m, entity, keyed)
		case name == "args":
			w.locate(m, entity)
			w.locateArguments(m, textOf(n, "command"))
		case name == "arguments": // of a tool, which may be a command
			w.locate(m, entity)
			w.locateArguments(cmp.Or(w.embedded[m].root, m), textOf(n, "name"))
		case name == "row" && m.Kind == doc.String:
			w.locateDelivery(m)
		case name == "keys" && w.inFamily(entity):
			w.seen = append(w.seen, m)
		case name == "key" && isRowRef(n) && w.inFamily(entity) && w.isQuotedKey(m.Text):
			w.about = true
			w.pinned = true
		default:
			w.locate(m, entity)
		}
	}
}

func textOf(object *doc.Node, member string) string {
	if m := object.Member(member); m != nil && m.Kind == doc.String {
		return m.Text
	}
	return ""
}

// isChange reports whether a node is a [sif.Change].
func isChange(n *doc.Node) bool {
	key := n.Member("key")
	return key != nil && key.Kind == doc.Object && textOf(n, "op") != "" && textOf(n, "entity") != ""
}

// isRowRef reports whether a node is how a fingerprint names a row.
func isRowRef(n *doc.Node) bool {
	return len(n.Items) == 2 && textOf(n, "entity") != "" && textOf(n, "key") != ""
}

// expand returns the document that a text holds, or nil: a batch as it was sent, or the arguments or the answer of a tool.
func (w *walk) expand(n *doc.Node) (root *doc.Node) {
	switch {
	case !sentMembers[n.Key] && n.Key != "text":
	case json.Valid([]byte(n.Text)):
		root, _ = parse(n.Text) // it is valid
	case n.Key == "intent":
		root, _ = doc.ParseYAML([]byte(n.Text), doc.DefaultDepth) // what is neither is prose
	}
	if root == nil || len(root.Items) == 0 {
		return nil
	}
	w.embedded[n] = embedded{root, string(root.JSON())}
	return root
}

func (w *walk) inFamily(entity string) bool {
	return w.Row != nil && slices.Contains(w.Row.Family, entity)
}

// target returns the entity that a relation leads to, or "".
func (w *walk) target(entity, relation string) string {
	if w.Row == nil {
		return ""
	}
	return w.Row.Relations[entity+"."+strings.ToLower(relation)]
}

func (w *walk) isKey(parts ...sif.Value) bool { return w.Exact[w.exact("key", sif.KeyText(parts...))] }

// isQuotedKey is isKey for a key whose texts are quoted, with ", " between its parts.
func (w *walk) isQuotedKey(text string) bool {
	var parts []sif.Value
	for text != "" {
		part, rest, _ := strings.Cut(text, ", ")
		if quoted, err := strconv.QuotedPrefix(text); err == nil {
			part, _ = strconv.Unquote(quoted) // it has just been found to be quoted
			rest = strings.TrimPrefix(text[len(quoted):], ", ")
		}
		parts = append(parts, part)
		text = rest
	}
	return w.isKey(parts...)
}

// keyIn returns the key that some values of the family have, or nil.
func (w *walk) keyIn(values *doc.Node) (key []sif.Value) {
	for _, name := range w.Row.Key {
		part := scalarOf(values.Member(name))
		if part == nil {
			return nil
		}
		key = append(key, part.Text)
	}
	return key
}

// scalarOf returns a value, or the one that a condition asks for, or nil.
func scalarOf(n *doc.Node) *doc.Node {
	if n != nil && n.Kind == doc.Object {
		n = n.Member(string(sif.Eq))
	}
	if n == nil || !n.Scalar() {
		return nil
	}
	return n
}

// identify reports whether some values are the subject's, and whether their key says so. A key that is not certain counts as none.
func (w *walk) identify(values *doc.Node, entity string, keyed bool) (own, byKey bool) {
	if !w.inFamily(entity) {
		return false, false
	}
	if key := w.keyIn(values); key != nil && keyed {
		own = w.isKey(key...)
		return own, own
	}
	return slices.ContainsFunc(values.Items, func(m *doc.Node) bool {
		value := scalarOf(m)
		return value != nil && w.Exact[w.exact("identifier "+strings.ToLower(m.Key), value.Text)]
	}), false
}

func (w *walk) report(image Image) {
	if w.watch != nil && image.Values != nil {
		w.watch(image)
	}
}

func (w *walk) locateFilters(filters *doc.Node, entity string) (targeted bool) {
	targeted, _ = w.identify(filters, entity, true)
	if targeted {
		w.blankRow(filters, entity, true)
	}
	return targeted
}

// locateArguments blanks those of a call that names the subject's row. As with the data of an update, they may never have been written.
func (w *walk) locateArguments(args *doc.Node, command string) {
	if w.Row != nil && w.namesRow(args, w.Row.Params[strings.ToLower(command)], "") {
		w.blankRow(args, "", true)
	}
}

// namesRow reports whether the argument at a path gives the subject's key to one of some parameters.
func (w *walk) namesRow(arg *doc.Node, params []string, path string) bool {
	if arg.Scalar() {
		return slices.Contains(params, path) && w.isKey(arg.Text)
	}
	return slices.ContainsFunc(arg.Items, func(item *doc.Node) bool {
		return w.namesRow(item, params, strings.Trim(path+"."+strings.ToLower(item.Key), "."))
	})
}

// locateRows takes a row of a result or an event, or a list of them.
func (w *walk) locateRows(n *doc.Node, entity string, keyed bool) {
	if n.Kind == doc.Object {
		w.locateRow(n, entity, keyed, false)
		return
	}
	for _, row := range n.Items {
		w.locateRow(row, entity, keyed, false)
	}
}

func (w *walk) locateRow(row *doc.Node, entity string, keyed, inRequest bool) {
	own, byKey := w.identify(row, entity, keyed)
	if byKey {
		w.report(Image{Entity: entity, Values: row, Own: true})
	}
	if own {
		w.blankRow(row, entity, inRequest)
	} else if keyed && (!w.inFamily(entity) || w.keyIn(row) != nil) {
		w.report(Image{Entity: entity, Values: row})
	}
	for _, m := range row.Items {
		if target := w.target(entity, m.Key); target != "" {
			w.locateRows(m, target, keyed)
		}
	}
}

// blankRow empties each value of the subject's. The rows that are nested in it are others.
func (w *walk) blankRow(row *doc.Node, entity string, inRequest bool) {
	w.about = true
	for _, m := range row.Items {
		nested := !inRequest && !m.Scalar() && w.target(entity, m.Key) != ""
		if m.Key != ontology.TypeName && !nested {
			blank(m, inRequest)
		}
	}
}

func (w *walk) locateChange(change *doc.Node, entity string) {
	key := change.Member("key")
	images := slices.DeleteFunc([]*doc.Node{change.Member("before"), change.Member("after")}, func(n *doc.Node) bool { return n == nil })
	var own, byKey bool
	keyed := !w.rehearsal || !hasProvisionalKey(change)
	if relation := textOf(change, "relation"); relation != "" {
		isEnd := func(end, entity string) bool {
			value := scalarOf(key.Member(end))
			return value != nil && w.inFamily(entity) && w.isKey(value.Text)
		}
		own = isEnd("from", entity) || isEnd("to", w.target(entity, relation))
	} else if len(images) > 0 {
		own, byKey = w.identify(key, entity, keyed)
		if !own && !keyed {
			own, _ = w.identify(images[len(images)-1], entity, false)
		}
	}
	for _, image := range images {
		if byKey || !own && keyed {
			w.report(Image{Entity: entity, Values: image, Own: own})
		}
	}
	if !own {
		w.others = append(w.others, images...)
		return
	}
	for _, values := range append(images, key) {
		w.blankRow(values, "", false)
	}
	put(change, &doc.Node{Kind: doc.String, Key: "label", Text: Marker})
	markErased(change)
}

func hasProvisionalKey(change *doc.Node) bool {
	provisional := change.Member("provisional")
	return provisional != nil && slices.ContainsFunc(provisional.Items, func(name *doc.Node) bool { return change.Member("key").Member(name.Text) != nil })
}

// locateDelivery takes the name of the row that a delivery is about.
func (w *walk) locateDelivery(name *doc.Node) {
	if entity, key, _ := strings.Cut(name.Text, " "); w.inFamily(strings.ToLower(entity)) && w.isQuotedKey(key) {
		w.about = true
		name.Text = entity + " " + Marker
	}
}

// dropSeen removes the subject's key from the lists of the rows that were seen.
func (w *walk) dropSeen() {
	for _, keys := range w.seen {
		keys.Items = slices.DeleteFunc(keys.Items, func(key *doc.Node) bool { return w.isKey(key.Text) })
	}
}
