package doc_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"reflect"
	"strings"
	"testing"

	"github.com/ontogate/ontogate/internal/base/doc"
)

func decode(t *testing.T, text []byte) (v any) {
	dec := json.NewDecoder(bytes.NewReader(text))
	dec.UseNumber()
	if err := dec.Decode(&v); err != nil {
		t.Fatalf("%q: %v", text, err)
	}
	return v
}

// What ParseJSON accepts, it reads as encoding/json does.
func FuzzJSON(f *testing.F) {
	for _, seed := range []string{`{"a": [1, -2.50e+3, true, false, null], "b\"\\": {"": "\u00e9\n"}}`, "\ufeff[\r\n]", `7`, `"`, `{"a": 1, "a": 2}`, `[1] 2`, "\xff", ""} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		n, err := doc.ParseJSON(data, 16)
		if err == nil && !reflect.DeepEqual(decode(t, n.JSON()), decode(t, doc.Text(data))) {
			t.Errorf("%q was read as %s", data, n.JSON())
		} else if err != nil && !errors.As(err, new(*doc.SyntaxError)) {
			t.Errorf("%q: %v", data, err)
		}
	})
}

func FuzzYAML(f *testing.F) {
	for _, seed := range []string{"a: &x [1, 0x1f, 1_000, .inf, ~]\nb: *x", "a: &x {b: *x}", "? [a]\n: b", "<<: {a: 1}", "a: !!binary x", "--- a\n--- b"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		if n, err := doc.ParseYAML(data, 16); err == nil && !json.Valid(n.JSON()) {
			t.Errorf("%q was read as %s", data, n.JSON())
		}
	})
}

func TestYAMLKeepsWhatWasWritten(t *testing.T) {
	for text, want := range map[string]string{
		"[1.10, 007, no, 2024-01-02, 12345678901234567.89, '5', null]": `[1.10,"007","no","2024-01-02",12345678901234567.89,"5",null]`,
		"\ufeffa: 1\r\n\r\nb: |\r\n  x\r\n":                            `{"a":1,"b":"x\n"}`,
		"\xff\xfea\x00:\x00 \x001\x00":                                 `{"a":1}`,
	} {
		if n, err := doc.ParseYAML([]byte(text), 16); err != nil || string(n.JSON()) != want {
			t.Errorf("%q: got %v, %v", text, n, err)
		}
	}
}

func TestSyntaxErrorsHaveTheirLine(t *testing.T) {
	bomb := "a0: &a0 [x, x, x, x, x, x, x, x, x]\n"
	for i := range 9 {
		bomb += "a" + string(rune('1'+i)) + ": &a" + string(rune('1'+i)) + " [" + strings.Repeat("*a"+string(rune('0'+i))+", ", 9) + "]\n"
	}
	for _, c := range []struct {
		parse      func([]byte, int) (*doc.Node, error)
		text, want string
	}{
		{doc.ParseJSON, "{\n\"a\": 1,\n}", "line 3: invalid character '}'"},
		{doc.ParseJSON, "[\n1", "line 2: the JSON ends"},
		{doc.ParseJSON, "{\"a\": 1,\n\"a\": 2}", `line 2: the key "a" appears twice`},
		{doc.ParseJSON, strings.Repeat("[", 1e6), "nest more than 16 deep"},
		{doc.ParseYAML, "a: 1\nb: [\n", "line "},
		{doc.ParseYAML, "a: 1\na: 2", `line 2: the key "a" appears twice`},
		{doc.ParseYAML, strings.Repeat("[", 1e6), "nest more than 16 deep"},
		{doc.ParseYAML, "a:\n\tb: 1", "line 2: the line is indented with a tab"},
		{doc.ParseYAML, "a:\u00a01\nb: 2", "no-break space"},
		{doc.ParseYAML, bomb, "alias"},
	} {
		if _, err := c.parse([]byte(c.text), 16); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%.40q: got %v, want %s", c.text, err, c.want)
		}
	}
}

func TestValuesAreCountedExactlyInJSON(t *testing.T) {
	for text, values := range map[string]int{`[1,1,1]`: 4, `{"a": ",,,\",,,,,,", "b": [[], {}]}`: 5, `[[[[1]]]]`: 5} {
		_, fits := (&doc.Parser{Depth: 9, Values: values}).JSON([]byte(text))
		_, past := (&doc.Parser{Depth: 9, Values: values - 1}).JSON([]byte(text))
		if e, ok := errors.AsType[*doc.SyntaxError](past); fits != nil || !ok || e.Limit != "values" {
			t.Errorf("%s: at %d values %v, and below %v", text, values, fits, past)
		}
	}
}
