package sourcetest

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/ontogate/ontogate/internal/testutil/testmode"
	"github.com/ontogate/ontogate/ontology"
	"github.com/ontogate/ontogate/sif"
	"github.com/ontogate/ontogate/source"
)

// randomBatches sends the same batches to the source and to the reference, and
// wants the same answers. ONTOGATE_TEST_SEED chooses other batches.
func (s *suite) randomBatches(t *testing.T) {
	const creations = 70
	others := testmode.Rounds(60, 400, 4000)
	seed, _ := strconv.ParseUint(os.Getenv("ONTOGATE_TEST_SEED"), 10, 64)
	g := generator{rand.New(rand.NewPCG(seed, 1)), s.Ontology}
	model := open(t, func(*testing.T, source.Config) source.Source {
		return &reference{source.Capabilities{Transactions: s.capabilities.Transactions, Supports: s.capabilities.Supports}, map[*ontology.Entity][]source.Row{}}
	})
	withRows := 0
	for i := range creations + others {
		var text string
		switch {
		case i < creations:
			text = batch(g.create([]string{"Owner", "Vet", "Pet", "Pet", "Pet", "Order", "Order"}[i*7/creations]))
		case i%4 == 0:
			text = batch(g.write(), g.find())
		default:
			text = batch(g.find())
		}
		got := s.Submit(t.Context(), text)
		want := model.Submit(t.Context(), text)
		if comparableText(t, got) != comparableText(t, want) {
			t.Fatalf("batch %d of seed %d: %s\n got %s %v\nwant %s %v\nqueries: %v", i, seed, text, comparableText(t, got), got.Errors, comparableText(t, want), want.Errors, got.Trace)
		}
		if got.Status == sif.OK && i >= creations && len(got.Results[len(got.Results)-1].Rows) > 0 {
			withRows++
		}
	}
	if withRows < others/4 {
		t.Errorf("only %d of %d batches found rows, which proves little", withRows, others)
	}
}

// comparableText returns a response as text, without the messages of its errors, which
// differ between adapters.
func comparableText(t *testing.T, r sif.Response) string {
	if r.Status != sif.OK {
		return fmt.Sprint(r.Status, " ", r.Errors[0].Code)
	}
	text, err := json.Marshal(r.Results)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// A generator writes intents as JSON, from few values, so that they often meet.
type generator struct {
	*rand.Rand
	*ontology.Ontology
}

func pick[T any](g generator, items []T) T { return items[g.IntN(len(items))] }

func (g generator) oneIn(n int) bool { return g.IntN(n) == 0 }

var (
	texts = []string{"", "a", "A", "a ", "b", "Z", "élan", "ÉLAN", "Straße", "STRASSE", "ǅ", "ΟΔΟΣ", "οδος", "İ", "50%", "a_b", `q'"\`, "$a", "🐕", "ｚ", "{x,y}", "NULL"}
	// Sums of these floats are exact in any order.
	pools = map[ontology.Type][]string{
		ontology.String: texts, ontology.Text: texts,
		ontology.Integer:  {"0", "1", "2", "3", "-7", "10", "9007199254740992", "9007199254740993"},
		ontology.Decimal:  {"0", "0.1", "0.2", "-0.1", "0.5", "9", "10", "-10.5", "123456789012345.6", "123456789012345.7"},
		ontology.Float:    {"0", "0.5", "-2.25", "1024", "3"},
		ontology.Boolean:  {"true", "false"},
		ontology.Date:     {"1582-10-10", "1999-12-31", "2024-02-29", "2024-03-01"},
		ontology.DateTime: {"1960-06-01T11:59:59.5Z", "2023-12-31T10:59:59.999Z", "2023-12-31T11:00:00Z", "2024-06-30T11:30:00Z", "2024-06-30T12:00:00.001Z"},
		ontology.UUID:     {"00000000-0000-1000-8000-0000000000ff", "0000000a-0000-4000-8000-000000000000", "f0000000-0000-4000-8000-000000000001"},
		ontology.JSON:     {"x"},
	}
)

func quote(text string) string {
	quoted, _ := json.Marshal(text) // cannot fail on a string
	return string(quoted)
}

func (g generator) value(p *ontology.Property) string {
	switch {
	case p.Values != nil:
		return quote(pick(g, p.Values.Members))
	case p.Relation != nil && p.Type == ontology.Integer, p.Name == "id":
		return strconv.Itoa(1 + g.IntN(20))
	case p.Relation != nil:
		return quote(g.email(p.Relation.To.Name))
	case p.Name == "email":
		return quote(g.email(pick(g, []string{"Owner", "Vet"})))
	case p.Name == "select":
		return strconv.Itoa(g.IntN(4))
	}
	return quote(pick(g, pools[p.Type]))
}

func (g generator) email(entity string) string {
	return entity + pick(g, []string{"a", "A", "a ", "é", "z"})
}

func (g generator) data(e *ontology.Entity, creating bool) string {
	var members []string
	for _, p := range e.Properties {
		switch {
		case p.ReadOnly || p.Name == "status" || (!creating && (p.Required || g.oneIn(2))):
		case p.Name == "email":
			members = append(members, `"email":`+quote(g.email(e.Name)))
		case !p.Required && g.oneIn(4), p.Name == "mother" && g.oneIn(2):
			members = append(members, quote(p.Name)+":null")
		default:
			members = append(members, quote(p.Name)+":"+g.value(p))
		}
	}
	return "{" + strings.Join(members, ",") + "}"
}

func (g generator) create(entity string) string {
	return fmt.Sprintf(`{"op":"create","entity":%q,"data":%s}`, entity, g.data(g.Entity(entity), true))
}

// createRows returns a create of up to four rows, which is an upsert if they give their key.
func (g generator) createRows(e *ontology.Entity) string {
	rows := make([]string, 1+g.IntN(4))
	for i := range rows {
		rows[i] = g.data(e, true)
	}
	onExisting := ""
	if !e.Key[0].ReadOnly {
		onExisting = pick(g, []string{"", "update", "skip"})
	}
	return fmt.Sprintf(`{"op":"create","entity":%q,"onExisting":%q,"rows":[%s]}`, e.Name, onExisting, strings.Join(rows, ","))
}

func (g generator) write() string {
	e := g.Entity(pick(g, []string{"Owner", "Vet", "Pet", "Pet", "Order", "Order"}))
	target := fmt.Sprintf(`"entity":%q,"filters":{%q:%s}`, e.Name, e.Key[0].Name, g.value(e.Key[0]))
	switch g.IntN(16) {
	case 0:
		return `{"op":"delete",` + target + `}`
	case 1:
		return fmt.Sprintf(`{"op":"transition","entity":"Order","filters":{"id":%d},"transition":"Pay"}`, 1+g.IntN(20))
	case 2, 3, 4:
		return `{"op":"update",` + target + `,"data":` + g.data(e, false) + `}`
	case 5, 6, 7:
		return g.create(e.Name)
	case 8, 9, 10, 11:
		return g.createRows(e)
	}
	return fmt.Sprintf(`{"op":%q,"relation":"treatedBy","from":{"entity":"Pet","filters":{"id":%d}},"to":{"entity":"Vet","filters":{"email":%q}}}`,
		pick(g, []string{"link", "link", "link", "unlink"}), 1+g.IntN(10), g.email("Vet"))
}

// path returns a property of e, or of a row that its to-one relations lead to.
func (g generator) path(e *ontology.Entity) (string, *ontology.Property) {
	p := pick(g, slices.DeleteFunc(slices.Clone(e.Properties), func(p *ontology.Property) bool { return p.Type == ontology.JSON || p.Name == ontology.TypeName }))
	if p.Relation == nil || g.oneIn(4) {
		return p.Name, p
	}
	rest, end := g.path(p.Relation.To)
	return p.Name + "." + rest, end
}

func (g generator) filter(e *ontology.Entity) string {
	path, p := g.path(e)
	operators := []string{"eq", "ne", "in", "notIn", "null", "gt", "gte", "lt", "lte"}
	if p.Type == ontology.Boolean || p.Type == ontology.UUID || p.Values != nil {
		operators = operators[:5]
	} else if p.Type.Textual() {
		operators = append(operators, "contains", "contains", "startsWith")
	}
	op := pick(g, operators)
	operand := g.value(p)
	switch op {
	case "null":
		op = pick(g, operators[:2])
		operand = "null"
	case "in", "notIn":
		operand = "[" + operand + "," + g.value(p) + "," + g.value(p) + "]"
	case "contains", "startsWith":
		operand = quote(pick(g, []string{"a", "S", "ss", "ß", "É", "ς", "i", "%", "_", `\`, "$", "ǆ", "{", " ", "N"}))
	}
	return fmt.Sprintf(`{%q:{%q:%s}}`, path, op, operand)
}

// selection returns the members that a find and a step have in common, each after a comma.
func (g generator) selection(e *ontology.Entity, depth int) (text string) {
	if !g.oneIn(3) {
		text += `,"filters":` + g.filter(e)
	}
	if g.oneIn(5) {
		text += `,"either":[` + g.filter(e) + "," + g.filter(e) + "]"
	}
	if depth > 0 && len(e.Relations) > 0 && g.oneIn(2) {
		r := pick(g, e.Relations)
		text += fmt.Sprintf(`,"relations":[{"rel":%q,"match":%q%s`, r.Name, pick(g, []string{"some", "none", "optional"}), g.selection(r.To, depth-1))
		if r.Many && g.oneIn(2) {
			text += g.order(r.To)
		}
		text += "}]"
	}
	return text
}

func (g generator) order(e *ontology.Entity) string {
	path, _ := g.path(e)
	return fmt.Sprintf(`,"sort":{"field":%q,"dir":%q},"limit":%d`, path, pick(g, []string{"asc", "desc"}), 1+g.IntN(8))
}

func (g generator) find() string {
	e := g.Entity(pick(g, []string{"Person", "Owner", "Vet", "Pet", "Pet", "Pet", "Order", "Order"}))
	text := fmt.Sprintf(`{"op":"find","entity":%q`, e.Name)
	if !g.oneIn(3) {
		return text + g.selection(e, 2) + g.order(e) + fmt.Sprintf(`,"offset":%d}`, pick(g, []int{0, 0, 0, 1, 5}))
	}
	field, p := g.path(e)
	fn := pick(g, slices.DeleteFunc(sif.Functions(), func(fn sif.Function) bool { return !p.Type.Allows(fn) }))
	text += g.selection(e, 0) + fmt.Sprintf(`,"aggregate":{"fn":%q,"field":%q`, fn, field)
	if g.oneIn(3) {
		return text + "}}"
	}
	by, p := g.path(e)
	if p.Type.Temporal() {
		by += pick(g, []string{"", ":day", ":month", ":year"})
	}
	return text + fmt.Sprintf(`,"by":[%q]},"sort":{"field":%q,"dir":%q},"limit":6}`, by, pick(g, []string{by, "value"}), pick(g, []string{"asc", "desc"}))
}
