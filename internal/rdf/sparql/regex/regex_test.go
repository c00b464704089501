package regex

import (
	"fmt"
	"strings"
	"testing"
)

func TestMatch(t *testing.T) {
	for _, c := range []struct{ pattern, flags, text, want string }{
		{`^\d+$`, "", "٣4", "true"},
		{`^\w+$`, "", "naïve_1", "true"},
		{`^[\W\d]+$`, "", "-1", "true"},
		{`[^\S]`, "", "ab", "false"},
		{`^\i\c*$`, "", "a-b", "true"},
		{`^[a-z-[aeiou]]+$`, "", "xyz", "true"},
		{`[a-z-[aeiou]]`, "", "aei1", "false"},
		{`^[a-f-[b-e-[c]]]+$`, "", "acf", "true"},
		{`[^a-[b]]`, "", "ab", "false"},
		{`\P{IsBasicLatin}`, "", "plain", "false"},
		{`^\p{Lu}\p{IsCyrillic}$`, "", "Aж", "true"},
		{`a.b`, "", "a\rb", "false"},
		{`a.b`, "s", "a\nb", "true"},
		{`^b$`, "m", "a\nb\nc", "true"},
		{`a b [ ]`, "x", "ab ", "true"},
		{`A.`, "qi", "ab", "false"},
		{`^a+b$`, "", strings.Repeat("a", 2*longText) + "b", "true"},
		{`(?=a)`, "", "", "look-ahead and look-behind are not supported"},
		{`[a`, "", "", "missing closing ]"},
		{`a`, "g", "", "only s, m, i, x and q are known"},
		{`\p{IsKlingon}`, "", "", "write its range"},
	} {
		re, err := Compile(c.pattern, c.flags)
		got := fmt.Sprint(err)
		if err == nil {
			got = fmt.Sprint(re.Match(t.Context(), c.text))
		}
		if !strings.HasSuffix(got, c.want) {
			t.Errorf("/%s/%s on %.20q: got %s, want %s", c.pattern, c.flags, c.text, got, c.want)
		}
	}
}

func TestReplace(t *testing.T) {
	for _, c := range [][4]string{
		{`^a`, "aaa", "b", "baa"},
		{`é`, "ééaé", "e", "eeae"},
		{`(a)|(b)`, "ab", `[$1$2$3]`, "[a][b]"},
		{`(a)`, "a", `$10\$\\`, `a0$\`},
		{`a*`, "a", "", "the pattern matches the empty string"},
		{`a`, "a", "$", "a bare $ in the replacement"},
		{`a`, "aaaaaaaa", "0123456789", ErrTooLong.Error()},
	} {
		re, err := Compile(c[0], "")
		if err != nil {
			t.Fatal(err)
		}
		got, err := re.Replace(t.Context(), c[1], c[2], 50)
		if err != nil {
			got = err.Error()
		}
		if got != c[3] {
			t.Errorf("/%s/ in %q by %q: got %q, want %q", c[0], c[1], c[2], got, c[3])
		}
	}
}

func FuzzCompile(f *testing.F) {
	f.Add(`^(\w|[a-z-[\d\S]])+ \P{IsGreek}.$`, "ix", "some text")
	f.Fuzz(func(t *testing.T, pattern, flags, text string) {
		re, err := Compile(pattern, flags)
		if err != nil || re.literal {
			return
		}
		if got, err := re.Replace(t.Context(), text, "$0", len(text)); err == nil && got != text {
			t.Errorf("replacing each match by itself turned %q into %q", text, got)
		}
	})
}
