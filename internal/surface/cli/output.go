package cli

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"
	"unicode"

	"golang.org/x/term"

	"github.com/ontogate/ontogate/sif"
)

// humanOutput reports whether results are printed as text rather than JSON: on a terminal, or with ONTOGATE_OUTPUT=text.
func (p *program) humanOutput() bool {
	f, ok := p.out.(*os.File)
	return !p.json && (os.Getenv("ONTOGATE_OUTPUT") == "text" || (ok && term.IsTerminal(int(f.Fd()))))
}

// print writes a result as JSON, or on a terminal as the text that render builds.
func (p *program) print(result any, render func(*text)) error {
	if !p.humanOutput() {
		return writeJSON(p.out, result)
	}
	var t text
	render(&t)
	_, err := t.WriteTo(p.out)
	return err
}

func writeJSON(w io.Writer, v any) error {
	enc := json.NewEncoder(w)
	enc.SetEscapeHTML(false)
	enc.SetIndent("", "  ")
	return enc.Encode(v)
}

// note writes a line to standard error.
func (p *program) note(format string, args ...any) { fmt.Fprintf(p.errs, format+"\n", args...) }

// A text builds terminal output. It escapes control and invisible characters, so that stored data cannot move the cursor,
// forge a line or hide itself.
type text struct{ bytes.Buffer }

func (t *text) line(format string, args ...any) {
	t.WriteString(escapeInvisible(fmt.Sprintf(format, args...)) + "\n")
}

// table writes rows in columns. The first is the heading.
func (t *text) table(indent string, rows [][]string) {
	var aligned bytes.Buffer
	w := tabwriter.NewWriter(&aligned, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		for _, cell := range row {
			fmt.Fprint(w, escapeInvisible(cell), "\t")
		}
		fmt.Fprintln(w)
	}
	_ = w.Flush() // into memory
	for line := range strings.Lines(aligned.String()) {
		t.WriteString(indent + strings.TrimRight(line, " \n") + "\n")
	}
}

func (t *text) errors(errs sif.Errors) {
	for _, e := range errs {
		t.line("  %v", e)
	}
}

// escapeInvisible spells out the characters that a terminal would not show as they are.
func escapeInvisible(s string) string {
	var b strings.Builder
	for _, r := range s {
		if unicode.IsPrint(r) && !unicode.In(r, unicode.Other_Default_Ignorable_Code_Point, unicode.Variation_Selector) {
			b.WriteRune(r)
		} else {
			b.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		}
	}
	return b.String()
}

func formatTime(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.Local().Format(time.DateTime)
}

func formatCaller(c sif.Caller) string {
	if !c.Claims.IsZero() {
		return formatCaller(sif.Caller{User: c.User, Role: c.Role}) + " (" + c.Claims.String() + ")"
	}
	if c.User == "" || c.Role == "" {
		return c.User + c.Role
	}
	return c.User + " as " + c.Role
}

func plural(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}
