package web

import (
	"cmp"
	"fmt"
	"html/template"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/ontogate/ontogate/internal/base/fault"
	"github.com/ontogate/ontogate/internal/base/nearest"
	"github.com/ontogate/ontogate/internal/memory"
	"github.com/ontogate/ontogate/internal/state/review"
	"github.com/ontogate/ontogate/sif"
)

const (
	inboxRows = 30
	// maxSelected is how many proposals "all that match" selects at a time.
	maxSelected = 500
	// maxTrail is how many pages back the address remembers.
	maxTrail = 20
)

// inboxFilters are the parameters that narrow the list within a tab.
var inboxFilters = []string{"q", "kind", "agent", "entity", "verb"}

// inboxView is the data of the template "inbox".
type inboxView struct {
	queueView
	Action string // of the form that decides
	// Scope is the address of the tab and the filters, for which a selection holds.
	Scope        string
	Query        url.Values
	FilterFields string // the address of the rest of the form
	// Open is the proposal beside the list. Asked says that the address names it.
	Open  *proposalView
	Asked bool
	Flash *flash
}

// queueView is the data of the template "queue": the part of the inbox that is replaced when proposals change.
type queueView struct {
	State        sif.State // empty for all
	Tabs         []tab
	Items        []inboxItem
	Filters      []filter
	Unfiltered   string // the address without filters, if there are any
	Newer, Older string
	// Selectable says that the items have checkboxes.
	Selectable bool
	// Stamp is the [review.Pulse.Stamp] from before the list was read.
	Stamp string
}

// A tab is a link in a row of tabs.
type tab struct {
	Name, Href string
	Current    bool
}

// An inboxItem is a proposal in the inbox's list.
type inboxItem struct {
	sif.Proposal
	Href                string
	Current, Selectable bool
	Age                 template.HTML
}

// HTML renders the item. It is Go and not a template for speed: items are most of a full inbox.
func (i inboxItem) HTML() template.HTML {
	attribute := func(s string) template.HTML { return template.HTML(template.HTMLEscapeString(s)) }
	text := `<li data-id="` + attribute(i.ID) + `"`
	if i.Current {
		text += ` aria-current="true"`
	}
	text += `>`
	if i.Selectable {
		text += `<label><input type="checkbox" value="` + attribute(strconv.Itoa(i.Revision)) + `" aria-label="Select ` + attribute(i.Summary) + `"></label>`
	}
	text += `<a href="` + attribute(i.Href) + `"><b>` + escapeText(capital(i.Summary)) + `</b>`
	if i.Reason != "" {
		text += `<span class="muted clip">` + escapeText(fmt.Sprintf("%.200s", i.Reason)) + `</span>`
	}
	kind := "table"
	if i.Kind == memory.Kind {
		kind = "graph"
	}
	text += `<small>` + icon(kind) + `<span class="clip">` + escapeText(who(i.Caller)) + `</span>`
	if i.State != sif.StatePending {
		text += badge(i.State)
	}
	return text + i.Age + `</small></a></li>`
}

// trail returns where each page up to this one began. The parameter "after" holds them with dots between.
func (v *viewRequest) trail() []string {
	return strings.FieldsFunc(v.param("after"), func(r rune) bool { return r == '.' })
}

// inboxQuery returns the list that the address asks for.
func (v *viewRequest) inboxQuery() (q review.Query, err error) {
	q = review.Query{Kind: v.param("kind"), Agent: strings.TrimSpace(v.param("agent")), Verb: v.param("verb"), Text: strings.TrimSpace(v.param("q"))}
	q.Limit = inboxRows
	if v.param("state") != "all" {
		q.State = sif.State(cmp.Or(v.param("state"), string(sif.StatePending)))
	}
	if name := v.param("entity"); name != "" {
		q.Entities = []string{name}
		if e := v.d.Ontology.Entity(name); e != nil {
			q.Entities = nearest.Names(e.Tree())
		}
	}
	if trail := v.trail(); len(trail) > 0 {
		if q.After, err = strconv.ParseInt(trail[len(trail)-1], 10, 64); err != nil {
			return q, fault.New(fault.Malformed, "Check the address.", "after must be whole numbers")
		}
	}
	return q, nil
}

// inboxLink returns a path with the inbox's current tab, filters and page, and with some parameters changed.
func (v *viewRequest) inboxLink(path string, pairs ...string) string {
	query := v.URL.Query()
	var kept []string
	for _, name := range append([]string{"state", "after"}, inboxFilters...) {
		kept = append(kept, name, query.Get(name))
	}
	return link(path, append(kept, pairs...)...)
}

func (v *viewRequest) inbox() error { return v.showInbox(v.PathValue("id"), nil, nil) }

// showInbox shows the list with one proposal open: that of the id or, without one, the first.
func (v *viewRequest) showInbox(id string, f *flash, refusal error) error {
	asked := v.param("after")
	queue, err := v.queue()
	if err != nil {
		return err
	}
	view := inboxView{
		queueView: queue, Action: v.inboxLink("branches"), Scope: v.inboxLink("branches", "after", "", "state", string(queue.State)),
		Query: v.URL.Query(), FilterFields: v.inboxLink("inbox/filters"), Asked: id != "", Flash: f,
	}
	p := page{Title: "Inbox", Section: "branches", Script: "inbox", Fills: true}
	if v.Method != http.MethodGet || v.param("after") != asked {
		p.Address = v.inboxLink(strings.TrimSuffix("branches/"+id, "/"))
	}
	if id == "" && len(view.Items) > 0 {
		id = view.Items[0].ID
	}
	if id != "" {
		if view.Open, err = v.proposal(id); err != nil {
			return err
		}
		view.Open.Refusal = v.problems(refusal)
		for i := range view.Items {
			view.Items[i].Current = view.Items[i].ID == view.Open.ID
		}
	}
	return v.renderPage(p, "inbox", view)
}

// queuePage returns the page of proposals that the address asks for. If none is left on it, the request moves to the one before.
func (v *viewRequest) queuePage() (review.Query, review.Page, error) {
	for {
		q, err := v.inboxQuery()
		if err != nil {
			return q, review.Page{}, err
		}
		list, err := v.d.Inbox.Search(v.Context(), v.who, q)
		trail := v.trail()
		if err != nil || len(list.Proposals) > 0 || len(trail) == 0 {
			return q, list, err
		}
		v.setParam("after", strings.Join(trail[:len(trail)-1], "."))
	}
}

func (v *viewRequest) queue() (view queueView, _ error) {
	pulse, err := v.pulse()
	if err != nil {
		return view, err
	}
	q, list, err := v.queuePage()
	if err != nil {
		return view, err
	}
	view = queueView{State: q.State, Selectable: v.who.Reviewer && q.State == sif.StatePending, Stamp: pulse.Stamp}
	if view.Tabs, err = v.inboxTabs(q.State); err != nil {
		return view, err
	}
	for _, name := range inboxFilters {
		if value := v.param(name); value != "" {
			view.Unfiltered = link("branches", "state", v.param("state"))
			if name != "q" {
				view.Filters = append(view.Filters, filter{humanize(name) + " is " + value, v.inboxLink("branches", name, "", "after", "")})
			}
		}
	}
	trail := v.trail()
	if len(trail) > 0 {
		view.Newer = v.inboxLink("branches", "after", strings.Join(trail[:len(trail)-1], "."))
	}
	if list.Next != 0 {
		trail = append(trail[max(0, len(trail)-maxTrail):], strconv.FormatInt(list.Next, 10))
		view.Older = v.inboxLink("branches", "after", strings.Join(trail, "."))
	}
	query := v.inboxLink("")
	now := v.Workspace.Now().In(v.d.Location)
	for _, p := range list.Proposals {
		p.Summary = inZone(p.Summary, v.d.Location)
		view.Items = append(view.Items, inboxItem{Proposal: p, Href: "branches/" + p.ID + query, Selectable: view.Selectable, Age: when(p.Created, now)})
	}
	return view, nil
}

func (v *viewRequest) inboxTabs(current sif.State) (tabs []tab, _ error) {
	states := []string{"pending", "approved", "rejected", "stale", "all"}
	unknown, err := v.d.Inbox.List(v.Context(), v.who, review.Filter{State: sif.StateUnknown, Limit: 1})
	if len(unknown.Proposals) > 0 { // these are rare, and need a person too
		states = slices.Insert(states, 1, "unknown")
	}
	for _, state := range states {
		tabs = append(tabs, tab{humanize(state), v.inboxLink("branches", "state", state, "after", ""), state == cmp.Or(string(current), "all")})
	}
	return tabs, err
}

func (v *viewRequest) queueFragment() error {
	view, err := v.queue()
	if err != nil {
		return err
	}
	return v.renderFragment("queue", view)
}

// inboxFilterFields renders the choices of the filters, once their menu is opened.
func (v *viewRequest) inboxFilterFields() error {
	verbs := []string{string(sif.Create), string(sif.Update), string(sif.Delete), string(sif.Transition), string(sif.Link), string(sif.Unlink)}
	for _, e := range v.entities() {
		for _, t := range v.role.Transitions(e) {
			if !slices.Contains(verbs, t.Name) {
				verbs = append(verbs, t.Name)
			}
		}
	}
	verbs = append(verbs, nearest.Names(v.d.Ontology.Commands)...)
	return v.renderFragment("inbox-filters", []choice{
		v.choice("kind", sortedKeys(v.d.Inbox.Kinds)), v.choice("entity", nearest.Names(v.entities())), v.choice("verb", verbs),
	})
}

// matching sends the revisions of the proposals on all pages, by their ids, for a selection.
func (v *viewRequest) matching() error {
	q, err := v.inboxQuery()
	if err != nil {
		return err
	}
	q.After = 0
	q.Limit = maxSelected
	list, err := v.d.Inbox.Search(v.Context(), v.who, q)
	if err != nil {
		return err
	}
	revisions := map[string]string{}
	for _, p := range list.Proposals {
		revisions[p.ID] = strconv.Itoa(p.Revision)
	}
	return v.sendJSON(struct {
		Revisions map[string]string `json:"revisions"`
		More      bool              `json:"more"`
	}{revisions, list.Next != 0})
}

func (v *viewRequest) pane() error {
	view, err := v.proposal(v.PathValue("id"))
	if err != nil {
		return err
	}
	return v.renderFragment("proposal", view)
}

// A standing is what may change about a proposal while it is open.
type standing struct {
	State    sif.State `json:"state"`
	Revision int       `json:"revision"`
	Outdated bool      `json:"outdated"`
}

func (v *viewRequest) standing() error {
	p, err := v.d.Inbox.Get(v.Context(), v.who, v.PathValue("id"))
	if err != nil {
		return err
	}
	return v.sendJSON(standing{p.State, p.Revision, outdated(p)})
}

func outdated(p sif.Proposal) bool { return p.Current != nil && !*p.Current }
