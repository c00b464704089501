package web

import (
	"cmp"
	"fmt"
	"html/template"
	"regexp"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/ontogate/ontogate/sif"
)

func functions(now func() time.Time, zone *time.Location) template.FuncMap {
	return template.FuncMap{
		"icon": icon, "escapeText": escapeText, "humanize": humanize, "sentence": sentence, "thousands": thousands, "count": count, "who": who, "link": link,
		"home": home, "initial": initial, "join": strings.Join, "badge": badge, "code": highlight, "millis": millis,
		"lower": strings.ToLower, "markdown": markdown, "day": func(t time.Time) string { return t.In(zone).Format("2 Jan 2006") },
		"capital": capital, "figure": figure, "list": func(texts ...string) []string { return texts }, "seeded": seeded,
		"when":   func(t time.Time) template.HTML { return when(t, now().In(zone)) },
		"moment": func(t time.Time) string { return formatTime(t.Truncate(time.Second), zone) },
		"local":  func(s string) string { return inZone(s, zone) },
		"title":  func(s string) template.HTML { return escapeText(capital(inZone(s, zone))) },
	}
}

// escapeText escapes a text, and spells out the characters that would hide, or reorder what surrounds them.
func escapeText(s string) template.HTML {
	var out strings.Builder
	start := 0
	for i, r := range s {
		if invisible(r) && !inEmoji(s[:i], r) {
			fmt.Fprintf(&out, `%s<mark class="invisible" title="An invisible character">U+%04X</mark>`, template.HTMLEscapeString(s[start:i]), r)
			start = i + utf8.RuneLen(r)
		}
	}
	return template.HTML(out.String() + template.HTMLEscapeString(s[start:]))
}

func invisible(r rune) bool {
	if r < unicode.MaxASCII {
		return r < ' ' && r != '\n' && r != '\t' && r != '\r'
	}
	return !unicode.IsPrint(r) || unicode.In(r, unicode.Other_Default_Ignorable_Code_Point, unicode.Variation_Selector)
}

// inEmoji reports whether a character only colours the symbol before it, or joins that to the next.
func inEmoji(before string, r rune) bool {
	const colours, joins = '\uFE0F', '\u200D'
	if r == joins {
		before = strings.TrimSuffix(before, string(colours))
	}
	last, _ := utf8.DecodeLastRuneInString(before)
	return (r == colours || r == joins) && last > unicode.MaxLatin1 && last != utf8.RuneError && unicode.In(last, unicode.So, unicode.Sk)
}

// humanize spells a name of the ontology for a heading: matterNumber and matter_number are "Matter number".
func humanize(name string) string {
	var out []rune
	runes := []rune(strings.Trim(name, "_"))
	for i, r := range runes {
		lowerFollows := i+1 < len(runes) && unicode.IsLower(runes[i+1])
		switch {
		case i == 0:
			r = unicode.ToUpper(r)
		case r == '_':
			r = ' '
		case unicode.IsUpper(r) && runes[i-1] != '_' && (lowerFollows || unicode.IsLower(runes[i-1])):
			out = append(out, ' ')
			if lowerFollows {
				r = unicode.ToLower(r)
			}
		}
		out = append(out, r)
	}
	if string(out) == "Id" {
		return "ID"
	}
	return string(out)
}

var plainStart = regexp.MustCompile(`^[a-z]+ `)

// capital starts a text with a capital, unless it starts with a name.
func capital(s string) string {
	if plainStart.MatchString(s) {
		return strings.ToUpper(s[:1]) + s[1:]
	}
	return s
}

func sentence(s string) string {
	s = capital(s)
	if s == "" || strings.ContainsAny(s[len(s)-1:], ".?!") {
		return s
	}
	return s + "."
}

func thousands(n int) string { return markThousands(strconv.Itoa(n)) }

func markThousands(whole string) string {
	sign := len(whole) - len(strings.TrimPrefix(whole, "-"))
	for i := len(whole) - 3; i > sign; i -= 3 {
		whole = whole[:i] + "," + whole[i:]
	}
	return whole
}

var wholeOrDecimal = regexp.MustCompile(`^-?\d+(\.\d+)?$`)

// figure writes a number with its thousands marked, and any other text as it is.
func figure(text string) string {
	if !wholeOrDecimal.MatchString(text) {
		return text
	}
	whole, places, _ := strings.Cut(text, ".")
	return strings.TrimSuffix(markThousands(whole)+"."+places, ".")
}

func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return thousands(n) + " " + noun
}

func millis(ms float64) string {
	if ms < 10 {
		return fmt.Sprintf("%.1f ms", ms)
	}
	return fmt.Sprintf("%.0f ms", ms)
}

func who(c sif.Caller) string {
	if !c.Claims.IsZero() {
		return who(sif.Caller{User: c.User, Role: c.Role}) + " (" + c.Claims.String() + ")"
	}
	if c.User == "" || c.Role == "" {
		return cmp.Or(c.User+c.Role, "ontogate")
	}
	return c.User + " as " + c.Role
}

func initial(s string) string { return strings.ToUpper(fmt.Sprintf("%.1s", s)) }

func formatTime(t time.Time, zone *time.Location) string {
	if t.Equal(t.Truncate(time.Minute)) {
		return t.In(zone).Format("2006-01-02 15:04 MST")
	}
	return t.In(zone).Format("2006-01-02 15:04:05.999999 MST")
}

var utcTime = regexp.MustCompile(`\b\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?Z\b`)

// inZone rewrites the times in a text from the engine, which gives them in UTC.
func inZone(text string, zone *time.Location) string {
	if !strings.Contains(text, "Z") {
		return text
	}
	return utcTime.ReplaceAllStringFunc(text, func(found string) string {
		if t, err := time.Parse(time.RFC3339, found); err == nil {
			return formatTime(t, zone)
		}
		return found
	})
}

// when shows how long ago a time was or, after a month, its day in the zone of now.
func when(t, now time.Time) template.HTML {
	age := now.Sub(t)
	pattern := "%s ago"
	if age < -time.Minute {
		age = -age
		pattern = "in %s"
	}
	text := t.In(now.Location()).Format("2 Jan 2006")
	switch {
	case age < time.Minute:
		text = "just now"
	case age < time.Hour:
		text = fmt.Sprintf(pattern, strconv.Itoa(int(age.Minutes()))+" min")
	case age < 48*time.Hour:
		text = fmt.Sprintf(pattern, count(int(age.Hours()), "hour"))
	case age < 31*24*time.Hour:
		text = fmt.Sprintf(pattern, count(int(age.Round(24*time.Hour).Hours()/24), "day"))
	}
	stamp := t.UTC().Format(time.RFC3339)
	return template.HTML(`<time datetime="` + stamp + `" title="` + formatTime(t.Truncate(time.Second), now.Location()) + `">` + text + `</time>`)
}

var tones = map[string]string{
	"ok": "good", "approved": "good", "delivered": "good", "create": "good", "link": "good",
	"pending": "wait", "stale": "wait", "reverted": "wait", "unknown": "wait",
	"refused": "bad", "failed": "bad", "rejected": "bad", "delete": "bad", "unlink": "bad",
	"update": "info", "transition": "info",
}

// badge shows a status, a state or a verb in its colour.
func badge(word any) template.HTML {
	text := fmt.Sprint(word)
	return template.HTML(`<span class="badge ` + tones[text] + `">` + template.HTMLEscapeString(text) + `</span>`)
}
