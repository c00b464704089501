package erasure

import (
	"encoding/json"
	"strings"
	"testing"
)

func TestATextIsFoundHoweverItIsSpelt(t *testing.T) {
	s := NewSubject()
	for _, text := range []string{"Zoë O'Neil", "0113 496 0101", "山田太郎"} {
		s.AddText(text)
	}
	s.Spare("Zoë O'Neil-Smith")
	for text, want := range map[string]string{
		"ask ZOË O'NEIL today":        "ask [erased] today",
		"Zoe\u0308 O’Neil":            "[erased]",
		`"Zo\u00eb O\u0027Neil"`:      `"[erased]"`,
		`VALUES ('Zoë O''Neil')`:      `VALUES ('[erased]')`,
		"/people/Zo%C3%AB%20O%27Neil": "/people/[erased]",
		`one\nZoë O'Neil`:             `one\n[erased]`,
		"tel:0113-4960101.":           "tel:[erased].",
		"昨日山田太郎さんが":                   "昨日[erased]さんが",
		"Zoë O'Neill, 0113 496 01012": "Zoë O'Neill, 0113 496 01012",
		"Zoë O'Neil-Smith":            "Zoë O'Neil-Smith",
	} {
		if got := s.Value(text); got != want {
			t.Errorf("%s becomes %s, want %s", text, got, want)
		}
	}
	if stored, _ := json.Marshal(s); strings.Contains(strings.ToLower(string(stored)), "neil") {
		t.Errorf("the subject holds its text: %s", stored)
	}
}

func FuzzRedact(f *testing.F) {
	f.Add(`{"intent":"[{op: find, entity: Member, filters: {id: 1}}]","seen":[{"entity":"Member","keys":["1"]}]}`)
	f.Add(`{"changes":[{"op":"create","entity":"Member","key":{"id":1},"after":{"name":"Ann Quist"}}],"comment":"\\ud83d%c3 ann quist"}`)
	f.Fuzz(func(t *testing.T, text string) {
		s := NewSubject()
		s.SetRow(Row{Family: []string{"member"}, Key: []string{"id"}}, []any{int64(1)})
		s.AddText("Ann Quist")
		if d, err := s.Redact(Document{Text: text}); err == nil && d.Changed && !json.Valid([]byte(d.Text)) {
			t.Errorf("%s becomes %s", text, d.Text)
		}
	})
}
