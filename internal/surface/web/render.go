package web

import (
	"bytes"
	"crypto/sha256"
	"embed"
	"errors"
	"fmt"
	"html/template"
	"io/fs"
	"net/http"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/ontogate/ontogate/internal/app"
	"github.com/ontogate/ontogate/internal/base/fault"
	"github.com/ontogate/ontogate/internal/state/review"
	"github.com/ontogate/ontogate/internal/surface/api"
	"github.com/ontogate/ontogate/sif"
)

//go:embed templates static
var files embed.FS

// staticTag is the ETag of all static files: a hash that changes when any of them does.
var staticTag = sync.OnceValue(func() string {
	sum := sha256.New()
	names, _ := fs.Glob(files, "static/*") // they are embedded
	for _, name := range names {
		text, _ := files.ReadFile(name)
		sum.Write(text)
	}
	return fmt.Sprintf(`"%.8x"`, sum.Sum(nil))
})

func serveStatic(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("ETag", staticTag())
	w.Header().Set("Cache-Control", "no-cache")
	http.ServeFileFS(w, r, files, "static/"+r.PathValue("file"))
}

// templates parses the HTML templates on first use, once for each zone in which they show times.
type templates struct {
	now    func() time.Time
	byZone sync.Map // of *template.Template, by the zone's name
}

func (t *templates) in(zone *time.Location) *template.Template {
	parsed, known := t.byZone.Load(zone.String())
	if !known {
		parsed, _ = t.byZone.LoadOrStore(zone.String(), template.Must(template.New("").Funcs(functions(t.now, zone)).ParseFS(files, "templates/*.html")))
	}
	return parsed.(*template.Template)
}

// html renders a template. A failure is a mistake in the program.
func (v *viewRequest) html(name string, data any) template.HTML {
	zone := time.UTC
	if v.d != nil {
		zone = v.d.Location
	}
	var out bytes.Buffer
	if err := v.templates.in(zone).ExecuteTemplate(&out, name, data); err != nil {
		panic(err)
	}
	return template.HTML(out.String())
}

// A page is what the frame needs to know about the content that it surrounds.
type page struct {
	Title string
	// Section is the link of the navigation that it belongs to.
	Section string
	// Script names its own module, if it has one.
	Script string
	// Address is the GET address of a page that answers a POST, for the browser's history.
	Address string
	// Fills says that it takes the whole window, and scrolls its own panes.
	Fills  bool
	status int
}

// A frame is the data of the layout around every page: navigation, theme and caller.
type frame struct {
	page
	Body        template.HTML
	Theme, Here string
	SignedIn    bool
	// The rest is set under a domain.
	Base, Name, Query string
	Domains           []app.Listing
	Menus             []menu
	Caller            sif.Caller
	MayAct, Acting    bool
	Lost, Done        string
}

// A menu is a titled group of links in the navigation.
type menu struct {
	Title string
	Items []item
}

// An item is a link in the navigation or on the overview, with an optional count.
type item struct{ Name, Href, Icon, Count string }

func (v *viewRequest) renderPage(p page, name string, data any) error {
	v.resolveReferences()
	f := frame{page: p, Body: v.html(name, data), Here: v.URL.RequestURI(), SignedIn: v.cookie(v.sessionCookie()) != "" && !v.NoAuth}
	if theme := v.cookie("ontogate_theme"); theme == "light" || theme == "dark" {
		f.Theme = theme
	}
	if v.d != nil {
		f.Base = v.base()
		f.Name = v.d.Name
		f.Caller = v.who.Caller
		f.MayAct = v.credential.Local
		f.Lost = v.lost
		f.Done = v.done
		if f.Lost+f.Done != "" && f.Address == "" {
			f.Address = f.Here
		}
		f.Menus = v.menus()
		f.Domains, _ = v.Workspace.List(v.credential) // the switcher can do without
		_, f.Acting = v.impersonated()
		if p.Section == "search" {
			f.Query = v.param("q")
		}
	}
	return v.send(max(p.status, http.StatusOK), v.html("frame", f))
}

// renderFragment sends a part of a page, which a script has asked for.
func (v *viewRequest) renderFragment(name string, data any) error {
	v.resolveReferences()
	return v.send(http.StatusOK, v.html(name, data))
}

func (v *viewRequest) send(status int, text template.HTML) error {
	v.w.Header().Set("Content-Type", "text/html; charset=utf-8")
	v.w.WriteHeader(status)
	_, _ = v.w.Write([]byte(text)) // a client that has gone needs no answer
	return nil
}

func (v *viewRequest) menus() []menu {
	if v.role == nil {
		return nil
	}
	inbox := item{Name: "Inbox", Href: "branches", Icon: "inbox", Count: v.pendingCount()}
	main := []item{{Name: "Overview", Href: "./", Icon: "home"}, {Name: "Chat", Href: "chat", Icon: "chat"}, inbox, {Name: "Ontology", Href: "ontology", Icon: "ontology"}}
	if v.mayReadAudit() {
		main = append(main, item{Name: "Audit log", Href: "audit", Icon: "audit"})
	}
	var facts, records, commands []item
	if v.memory() != nil {
		facts = []item{{Name: "Notes", Href: "notes", Icon: "note"}, {Name: "Assertions", Href: "assertions", Icon: "graph"}, {Name: "SPARQL", Href: "sparql", Icon: "code"}}
	}
	if _, err := v.d.Graph(); err == nil && v.role.MemoryPropose {
		facts = append(facts, item{Name: "Import", Href: "import", Icon: "upload"})
	}
	for _, e := range v.entities() {
		records = append(records, item{Name: humanize(e.Name), Href: listLink(e), Icon: "table"})
	}
	for _, c := range v.role.Commands {
		commands = append(commands, item{Name: humanize(c.Name), Href: commandLink(c), Icon: "bolt"})
	}
	return slices.DeleteFunc([]menu{{"", main}, {"Memory", facts}, {"Commands", commands}, {"Records", records}}, func(m menu) bool { return len(m.Items) == 0 })
}

// pulse returns how the caller's pending proposals stood when the request first asked.
func (v *viewRequest) pulse() (review.Pulse, error) {
	if v.waiting == nil {
		pulse, err := v.d.Inbox.Pulse(v.Context(), v.who)
		if err != nil {
			return pulse, err
		}
		v.waiting = &pulse
	}
	return *v.waiting, nil
}

// pendingCount returns the number beside the inbox, or "" for none.
func (v *viewRequest) pendingCount() string {
	if pulse, _ := v.pulse(); pulse.Waiting > 0 { // the inbox itself reports a failure
		return thousands(pulse.Waiting)
	}
	return ""
}

func (v *viewRequest) mayReadAudit() bool { return v.who.Reviewer || v.who.Admin }

// A problem is an error as a page shows it.
type problem struct{ Place, Message, Hint string }

func (v *viewRequest) problems(err error) (list []problem) {
	if findings, ok := errors.AsType[sif.Findings](err); ok {
		for _, f := range findings {
			list = append(list, problem{Message: f.Message, Hint: f.Hint})
		}
	} else if err != nil {
		list = problemsOf(v.Workspace.Explain(err).Errors)
	}
	return list
}

func problemsOf(errs sif.Errors) (list []problem) {
	for _, e := range errs {
		list = append(list, problem{e.Path, e.Message, e.Hint})
	}
	return list
}

// renderError shows an error as a page, or as a fragment if a script made the request.
func (v *viewRequest) renderError(err error) {
	status := api.Status(err)
	if busy, ok := errors.AsType[*fault.Error](err); ok && busy.RetryAfter > 0 {
		v.w.Header().Set("Retry-After", strconv.Itoa(busy.RetryAfter))
		v.role = nil // the menus would cost what the refusal spares
	}
	scripted := v.Header.Get("X-Fragment") != ""
	if errors.Is(err, fault.Unauthenticated) {
		if !scripted {
			_ = v.redirect(link("/signin", "next", v.returnAddress()))
			return
		}
		err = fault.New(fault.Unauthenticated, "Reload the page to sign in again.", "the session has ended, so nothing was done")
	}
	if scripted {
		_ = v.send(status, v.html("problems", v.problems(err)))
		return
	}
	titles := map[int]string{http.StatusNotFound: "Not found", http.StatusForbidden: "Not allowed", http.StatusServiceUnavailable: "Not available right now"}
	title, known := titles[status]
	if !known {
		title = "That did not work"
	}
	back := "/"
	if v.d != nil {
		back = "./"
	}
	_ = v.renderPage(page{Title: title, status: status}, "failure", struct {
		Title, Home string
		Problems    []problem
	}{title, back, v.problems(err)})
}
