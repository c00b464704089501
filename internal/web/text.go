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

func functions(now func() time.Time) template.FuncMap {
	return template.FuncMap{
		"icon": icon, "reveal": reveal, "words": words, "sentence": sentence, "thousands": thousands, "count": count, "who": who, "link": link,
		"home": home, "initial": initial, "join": strings.Join, "badge": badge, "code": highlight, "millis": millis,
		"lower": strings.ToLower, "markdown": markdown, "day": func(t time.Time) string { return t.UTC().Format("2 Jan 2006") },
		"capital": capital, "seeded": seeded,
		"when": func(t time.Time) template.HTML { return when(t, now()) },
	}
}

// reveal escapes a text, and spells out the characters that would hide, or reorder what surrounds them.
func reveal(s string) template.HTML {
	var out strings.Builder
	start := 0
	for i, r := range s {
		if invisible(r) {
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

// words spells a name of the ontology for a heading: matterNumber and matter_number are "Matter number".
func words(name string) string {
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
			if out = append(out, ' '); lowerFollows {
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
	if s = capital(s); s == "" || strings.ContainsAny(s[len(s)-1:], ".?!") {
		return s
	}
	return s + "."
}

func thousands(n int) string {
	s := strconv.Itoa(n)
	for i := len(s) - 3; i > 0; i -= 3 {
		s = s[:i] + "," + s[i:]
	}
	return s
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
	if c.User == "" || c.Role == "" {
		return cmp.Or(c.User+c.Role, "ontogate")
	}
	return c.User + " as " + c.Role
}

func initial(s string) string { return strings.ToUpper(fmt.Sprintf("%.1s", s)) }

func when(t, now time.Time) template.HTML {
	age, pattern := now.Sub(t), "%s ago"
	if age < -time.Minute {
		age, pattern = -age, "in %s"
	}
	text := t.UTC().Format("2 Jan 2006")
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
	return template.HTML(`<time datetime="` + stamp + `" title="` + stamp + `">` + text + `</time>`)
}

var tones = map[string]string{
	"ok": "good", "approved": "good", "delivered": "good", "create": "good", "link": "good",
	"pending": "wait", "stale": "wait", "unknown": "wait",
	"refused": "bad", "failed": "bad", "rejected": "bad", "delete": "bad", "unlink": "bad",
	"update": "info", "transition": "info",
}

// badge shows a status, a state or a verb in its colour.
func badge(word any) template.HTML {
	text := fmt.Sprint(word)
	return template.HTML(`<span class="badge ` + tones[text] + `">` + template.HTMLEscapeString(text) + `</span>`)
}

// icons are strokes on a grid of 24.
var icons = map[string]string{
	"home":     "M4 11l8-7 8 7v9h-5v-6H9v6H4z",
	"chat":     "M5 5h14a1 1 0 0 1 1 1v9a1 1 0 0 1-1 1h-8l-4 4v-4H5a1 1 0 0 1-1-1V6a1 1 0 0 1 1-1z",
	"inbox":    "M4 13l2.5-8h11L20 13v6H4zM4 13h5l1 2.5h4l1-2.5h5",
	"ontology": "M9 4h6v5H9zM3 15h6v5H3zM15 15h6v5h-6zM12 9v3M6 15v-3h12v3",
	"audit":    "M12 3l7 3v6c0 4-3 7.5-7 9-4-1.5-7-5-7-9V6zM9 12l2 2 4-4",
	"graph":    "M8.5 12a2.5 2.5 0 1 1-5 0 2.5 2.5 0 0 1 5 0M20 6a2.5 2.5 0 1 1-5 0 2.5 2.5 0 0 1 5 0M20 18a2.5 2.5 0 1 1-5 0 2.5 2.5 0 0 1 5 0M8.3 10.8l7-3.6M8.3 13.2l7 3.6",
	"code":     "M8 7l-5 5 5 5M16 7l5 5-5 5M13.5 5l-3 14",
	"upload":   "M12 15V4M8 8l4-4 4 4M4 15v5h16v-5",
	"download": "M12 4v11M8 11l4 4 4-4M4 15v5h16v-5",
	"table":    "M4 5h16v14H4zM4 10h16M10 10v9",
	"search":   "M17 10.5a6.5 6.5 0 1 1-13 0 6.5 6.5 0 0 1 13 0M15.5 15.5L20 20",
	"check":    "M5 12.5l4.5 4.5L19 7",
	"cross":    "M6 6l12 12M18 6L6 18",
	"plus":     "M12 5v14M5 12h14",
	"arrow":    "M5 12h14M13 6l6 6-6 6",
	"back":     "M19 12H5M11 6l-6 6 6 6",
	"send":     "M12 19V5M6 11l6-6 6 6",
	"stop":     "M7 7h10v10H7z",
	"play":     "M8 5l11 7-11 7z",
	"down":     "M7 10l5 5 5-5",
	"switch":   "M8 9l4-4 4 4M8 15l4 4 4-4",
	"edit":     "M4 20l1-4L16 5l3 3L8 19zM14 7l3 3",
	"trash":    "M5 7h14M9 7V4h6v3M7 7l1 13h8l1-13",
	"warn":     "M12 4l9 16H3zM12 10v4M12 17v.1",
	"info":     "M21 12a9 9 0 1 1-18 0 9 9 0 0 1 18 0M12 11v5M12 8v.1",
	"clock":    "M21 12a9 9 0 1 1-18 0 9 9 0 0 1 18 0M12 7v5l3 2",
	"theme":    "M20 14.5A8.5 8.5 0 0 1 9.5 4 8.5 8.5 0 1 0 20 14.5z",
	"menu":     "M4 7h16M4 12h16M4 17h16",
	"user":     "M16 8a4 4 0 1 1-8 0 4 4 0 0 1 8 0M5 20c1-3.5 3.5-5 7-5s6 1.5 7 5",
	"out":      "M10 4H5v16h5M10 12h10M16 8l4 4-4 4",
	"bolt":     "M13 3L5 13.5h6L11 21l8-10.5h-6z",
	"copy":     "M9 9h11v11H9zM15 9V4H4v11h5",
	"gate":     "M5 20V11a7 7 0 0 1 14 0v9M9.5 13l2 2 3.5-4",
}

func icon(name string) template.HTML {
	return template.HTML(`<svg class="icon" viewBox="0 0 24 24" aria-hidden="true"><path d="` + icons[name] + `"/></svg>`)
}
