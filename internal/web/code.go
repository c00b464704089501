package web

import (
	"bytes"
	"html/template"
	"net/url"
	"regexp"
	"strings"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/renderer"
	"github.com/yuin/goldmark/util"

	"github.com/ontogate/ontogate/internal/doc"
)

// tokens finds, in JSON, SQL, Turtle and SPARQL alike: a member's name, a text, an IRI, a keyword and a number.
var tokens = regexp.MustCompile(`("(?:[^"\\\n]|\\.)*":)|("(?:[^"\\\n]|\\.)*"|'[^'\n]*')|(<[^<>\s]*>)|(\b[A-Z]{2,}(?: [A-Z]{2,})*\b|@prefix|\btrue\b|\bfalse\b|\bnull\b)|(\b\d+(?:\.\d+)?\b)`)

var tokenClasses = []string{"name", "text", "iri", "keyword", "number"}

// highlight escapes code, and colours it.
func highlight(code string) template.HTML {
	var out strings.Builder
	done := 0
	for _, m := range tokens.FindAllStringSubmatchIndex(code, 20000) {
		out.WriteString(string(reveal(code[done:m[0]])))
		for i, class := range tokenClasses {
			if m[2+2*i] >= 0 {
				out.WriteString(`<span class="t-` + class + `">` + string(reveal(code[m[0]:m[1]])) + `</span>`)
			}
		}
		done = m[1]
	}
	return template.HTML(out.String()) + reveal(code[done:])
}

var clauses = regexp.MustCompile(`"[^"]*"|'[^']*'| (?:FROM|(?:LEFT )?JOIN|WHERE|GROUP BY|ORDER BY|VALUES|SET|RETURNING) `)

// statement starts each clause of a native query on a line.
func statement(query string) string {
	return clauses.ReplaceAllStringFunc(query, func(m string) string {
		if m[0] != ' ' {
			return m
		}
		return "\n" + m[1:]
	})
}

// pretty writes JSON with each value on one line if it fits there.
func pretty(n *doc.Node) string {
	var out strings.Builder
	writePretty(&out, n, "\n", 0)
	return out.String()
}

func writePretty(out *strings.Builder, n *doc.Node, indent string, used int) {
	const width = 76
	if len(n.Items) == 0 {
		out.Write(n.JSON())
		return
	}
	brackets, inner := "[]", indent+" "
	if n.Kind == doc.Object {
		brackets = "{}"
	}
	inline := spare(n, width-len(indent)-used) >= 0
	out.WriteByte(brackets[0])
	if !inline && used > 0 { // a member's value starts below its name
		inner = indent + "  "
		out.WriteString(inner)
	}
	for i, item := range n.Items {
		if i > 0 && inline {
			out.WriteString(", ")
		} else if i > 0 {
			out.WriteString("," + inner)
		}
		name := ""
		if n.Kind == doc.Object {
			name = string(doc.AppendString(nil, item.Key)) + ": "
		}
		out.WriteString(name)
		writePretty(out, item, inner, len(name))
	}
	out.WriteByte(brackets[1])
}

// spare returns about how much of some room a value leaves on one line. It stops once that is below zero.
func spare(n *doc.Node, room int) int {
	room -= len(n.Text) + 2
	for _, item := range n.Items {
		if room = spare(item, room-len(item.Key)-4); room < 0 {
			break
		}
	}
	return room
}

// parseJSON reads what the program wrote or has read before. Anything else comes back as a text.
func parseJSON(text []byte) *doc.Node {
	n, err := doc.ParseJSON(text, 4*doc.DefaultDepth)
	if err != nil {
		return &doc.Node{Kind: doc.String, Text: string(text)}
	}
	return n
}

var markup = goldmark.New(
	goldmark.WithExtensions(extension.NewTable(extension.WithTableCellAlignMethod(extension.TableCellAlignAttribute)), extension.Strikethrough),
	goldmark.WithRendererOptions(renderer.WithNodeRenderers(util.Prioritized(inert{}, 0))),
)

// markdown renders a model's reply, which may repeat anything that it has read.
func markdown(text string) template.HTML {
	var out bytes.Buffer
	_ = markup.Convert([]byte(text), &out) // into memory
	return template.HTML(out.String())
}

// inert shows HTML as text and an image as its description, and links only to the web, with the host in sight.
type inert struct{}

func (inert) RegisterFuncs(r renderer.NodeRendererFuncRegisterer) {
	on := func(kind ast.NodeKind, enter, leave func(n ast.Node, source []byte) string) {
		r.Register(kind, func(w util.BufWriter, source []byte, n ast.Node, entering bool) (ast.WalkStatus, error) {
			write := leave
			if entering {
				write = enter
			}
			_, err := w.WriteString(write(n, source))
			return ast.WalkContinue, err
		})
	}
	say := func(s string) func(ast.Node, []byte) string { return func(ast.Node, []byte) string { return s } }
	escape := func(b []byte) string { return template.HTMLEscapeString(string(b)) }
	on(ast.KindImage, say(`<span class="muted">[image: `), say("]</span>"))
	on(ast.KindRawHTML, func(n ast.Node, source []byte) string { return escape(n.(*ast.RawHTML).Segments.Value(source)) }, say(""))
	on(ast.KindHTMLBlock, func(n ast.Node, source []byte) string {
		text := n.Lines().Value(source)
		if block := n.(*ast.HTMLBlock); block.HasClosure() {
			text = append(text, block.ClosureLine.Value(source)...)
		}
		return "<p>" + escape(text)
	}, say("</p>"))
	on(ast.KindAutoLink, func(n ast.Node, source []byte) string { return escape(n.(*ast.AutoLink).Label(source)) }, say(""))
	on(ast.KindLink, func(n ast.Node, _ []byte) string {
		if u := webAddress(string(n.(*ast.Link).Destination)); u != nil {
			return `<a href="` + escape([]byte(u.String())) + `" rel="noopener noreferrer nofollow" target="_blank">`
		}
		return ""
	}, func(n ast.Node, _ []byte) string {
		if u := webAddress(string(n.(*ast.Link).Destination)); u != nil {
			return `</a> <span class="muted">(` + escape([]byte(u.Host)) + `)</span>`
		}
		return ""
	})
}

// webAddress returns nil for anything but an http or https URL.
func webAddress(text string) *url.URL {
	if u, err := url.Parse(text); err == nil && (u.Scheme == "http" || u.Scheme == "https") && u.Host != "" {
		return u
	}
	return nil
}
