// Package web is the application for people: pages that the server renders, and that hold no logic of their own.
//
// Under a domain every page has that domain's address as its <base>, so links are written relative to it.
package web

import (
	"context"
	"errors"
	"io/fs"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/ontogate/ontogate/internal/app"
	"github.com/ontogate/ontogate/internal/base/fault"
	"github.com/ontogate/ontogate/internal/base/limit"
	"github.com/ontogate/ontogate/internal/domain/access"
	"github.com/ontogate/ontogate/internal/memory"
	"github.com/ontogate/ontogate/internal/state/auth"
	"github.com/ontogate/ontogate/internal/state/review"
	"github.com/ontogate/ontogate/internal/surface/api"
)

// Surface is the name of this interface in the audit log.
const Surface = "web"

// contentSecurityPolicy allows no inline code and nothing from another origin.
const contentSecurityPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; form-action 'self'; base-uri 'self'; frame-ancestors 'none'"

// A webApp holds what all requests share.
type webApp struct {
	api.Authenticator
	*templates
}

// A viewRequest is one HTTP request for a page or a fragment, with its caller and domain. The handlers are its methods.
type viewRequest struct {
	*webApp
	*http.Request
	workspaceID string
	w           http.ResponseWriter
	credential  auth.Credential
	// These are set under a domain. The role is nil only on the page that chooses one.
	d          *app.Domain
	who        access.Principal
	role       *access.Role
	seesMemory bool
	// references are the cells that name another row, whose label [viewRequest.resolveReferences] fills in.
	references []reference
	// waiting caches [viewRequest.pulse].
	waiting *review.Pulse
	// lost says that the form before this page was not carried out, and done what it did.
	lost, done string
}

// Mount adds the pages to a mux.
func Mount(mux *http.ServeMux, authenticator api.Authenticator) {
	s := &webApp{authenticator, &templates{now: authenticator.Workspace.Now}}
	notFound := func(*viewRequest) error { return fault.New(fault.NotFound, "", "there is no such page") }
	mux.HandleFunc("/", s.handler(notFound))
	mux.HandleFunc("GET /static/{file}", func(w http.ResponseWriter, r *http.Request) {
		if _, err := fs.Stat(files, "static/"+r.PathValue("file")); err != nil {
			s.handler(notFound)(w, r)
		} else {
			serveStatic(w, r)
		}
	})
	for pattern, handle := range map[string]func(*viewRequest) error{
		"GET /{$}": (*viewRequest).index, "GET /signin": (*viewRequest).signInForm, "POST /signin": (*viewRequest).signIn, "POST /signout": (*viewRequest).signOut,
		"GET " + loginPath: (*viewRequest).beginLogin, "GET " + auth.CallbackPath: (*viewRequest).finishLogin,
		"GET /d/{domain}": func(v *viewRequest) error { return v.redirect(home(v.PathValue("domain"))) },
	} {
		mux.HandleFunc(pattern, s.handler(handle))
	}
	for _, r := range []struct {
		methods, path string
		handle        func(*viewRequest) error
	}{
		{"GET", "{$}", (*viewRequest).overview}, {"GET", "counts", (*viewRequest).counts}, {"GET", "measures", (*viewRequest).measures}, {"GET", "live", (*viewRequest).live},
		{"GET", "act", (*viewRequest).actForm}, {"POST", "act", (*viewRequest).actAs},
		{"GET", "chat", (*viewRequest).chat}, {"POST", "chat", (*viewRequest).sendMessage}, {"POST", "chat/run", (*viewRequest).runConsole}, {"POST", "chat/delete", (*viewRequest).deleteConversation},
		{"GET", "branches", (*viewRequest).inbox}, {"GET", "branches/{id}", (*viewRequest).inbox}, {"GET", "branches/{id}/pane", (*viewRequest).pane},
		{"GET", "branches/{id}/standing", (*viewRequest).standing}, {"GET", "inbox/queue", (*viewRequest).queueFragment},
		{"GET", "inbox/filters", (*viewRequest).inboxFilterFields}, {"GET", "inbox/matching", (*viewRequest).matching},
		{"POST", "branches", (*viewRequest).decide}, {"POST", "branches/{id}/edit", (*viewRequest).edit},
		{"POST", "branches/{id}/revert", (*viewRequest).revert}, {"POST", "branches/{id}/settle", (*viewRequest).settle},
		{"GET", "records", (*viewRequest).firstEntity}, {"GET", "records/{entity}", (*viewRequest).records},
		{"GET", "records/{entity}/readers", (*viewRequest).readers},
		{"GET", "records/{entity}/import", (*viewRequest).importRowsForm}, {"POST", "records/{entity}/import", (*viewRequest).importRows},
		{"GET", "records/{entity}/control", (*viewRequest).filterControl}, {"GET", "records/{entity}/choices", (*viewRequest).choices},
		{"GET POST", "records/{entity}/new", (*viewRequest).createForm}, {"GET POST", "records/{entity}/edit", (*viewRequest).editForm}, {"GET POST", "records/{entity}/delete", (*viewRequest).deleteForm},
		{"GET POST", "records/{entity}/transition", (*viewRequest).transitionForm}, {"GET POST", "commands/{name}", (*viewRequest).commandForm},
		{"GET POST", "records/{entity}/link", (*viewRequest).linkForm}, {"GET POST", "records/{entity}/unlink", (*viewRequest).unlinkForm},
		{"GET", "ontology", (*viewRequest).ontology},
		{"GET", "assertions", (*viewRequest).assertions}, {"GET", "export", (*viewRequest).export}, {"GET", "import", (*viewRequest).importForm}, {"POST", "import", (*viewRequest).importFacts},
		{"GET", "notes", (*viewRequest).notes}, {"POST", "notes", (*viewRequest).changeNotes},
		{"GET", "describe", (*viewRequest).describe}, {"GET", "describe/why", (*viewRequest).why},
		{"GET", "search", (*viewRequest).search}, {"GET", "search/records", (*viewRequest).searchRecords},
		{"GET", "sparql", (*viewRequest).sparql},
		{"GET", "audit", (*viewRequest).audit}, {"GET", "audit/{seq}", (*viewRequest).auditRecord}, {"POST", "audit/retry", (*viewRequest).retry},
		{"POST", "audit/undo", (*viewRequest).undo},
		{"GET", "", notFound},
	} {
		for method := range strings.FieldsSeq(r.methods) {
			mux.HandleFunc(method+" /d/{domain}/"+r.path, s.handler(inDomain(r.handle, r.path == "act")))
		}
	}
}

// inDomain opens the domain of a page, and finds the caller's role. Only the page that chooses a role does without one.
func inDomain(handle func(*viewRequest) error, choosesRole bool) func(*viewRequest) error {
	return func(v *viewRequest) (err error) {
		if err := v.openDomain(); err != nil {
			return err
		}
		v.role, err = v.d.RoleOf(v.who)
		if err != nil && !v.credential.Local {
			return err
		} else if err != nil && !choosesRole {
			return v.redirect(v.base() + "act")
		}
		v.seesMemory = v.d.SeesMemory(v.Context(), v.who)
		v.lost = v.takeNotice(lostParam, lostNotices)
		v.done = v.takeNotice(noticeParam, doneNotices)
		return handle(v)
	}
}

func (s *webApp) handler(handle func(*viewRequest) error) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Security-Policy", contentSecurityPolicy)
		w.Header().Set("Referrer-Policy", "same-origin")
		w.Header().Set("Cache-Control", "no-store")
		v := &viewRequest{webApp: s, Request: r, w: w}
		defer func() { limit.Leave(v.Context()) }()
		defer func() { v.d.Release() }() // an error's page still needs the domain
		var err error
		v.workspaceID, err = v.Workspace.ID(r.Context())
		if err == nil {
			err = handle(v)
		}
		if err != nil && !errors.Is(r.Context().Err(), context.Canceled) {
			v.renderError(err)
		}
	}
}

// openDomain authenticates the request, and acquires the domain in its path. The handler releases it.
func (v *viewRequest) openDomain() (err error) {
	if v.credential, err = v.identify(); err != nil {
		return err
	}
	d, who, err := v.Workspace.Enter(v.credential, v.PathValue("domain"), Surface)
	if err != nil {
		return err
	}
	v.d = d
	v.who = who
	if caller, ok := v.impersonated(); ok && v.credential.Local {
		v.who = d.Local(caller, Surface)
	}
	v.Request, err = api.Admit(v.Request, d, v.who)
	return err
}

func home(domain string) string { return "/d/" + url.PathEscape(domain) + "/" }

func (v *viewRequest) base() string { return home(v.d.ID) }

func (v *viewRequest) redirect(to string) error {
	http.Redirect(v.w, v.Request, to, http.StatusSeeOther)
	return nil
}

func (v *viewRequest) param(name string) string { return v.URL.Query().Get(name) }

// setParam changes a parameter for the rest of the request. An empty value removes it.
func (v *viewRequest) setParam(name, value string) {
	v.URL.RawQuery = strings.TrimPrefix(linkWith("", v.URL.Query(), name, value), "?")
}

// intParam returns a query parameter that is a non-negative integer, or zero if it is absent.
func (v *viewRequest) intParam(name string) (int, error) {
	if v.param(name) == "" {
		return 0, nil
	}
	n, err := strconv.ParseUint(v.param(name), 10, 31)
	if err != nil {
		return 0, fault.New(fault.Malformed, "Check the address.", "%s must be a whole number", name)
	}
	return int(n), nil
}

// link returns a path with parameters, given as names and values. Empty ones are left out.
func link(path string, pairs ...string) string { return linkWith(path, url.Values{}, pairs...) }

func linkWith(path string, query url.Values, pairs ...string) string {
	for i := 0; i < len(pairs); i += 2 {
		query.Set(pairs[i], pairs[i+1])
		if pairs[i+1] == "" {
			query.Del(pairs[i])
		}
	}
	if len(query) == 0 {
		return path
	}
	return path + "?" + query.Encode()
}

// currentURL returns this page's address with some parameters changed.
func (v *viewRequest) currentURL(pairs ...string) string {
	return linkWith(v.URL.EscapedPath(), v.URL.Query(), pairs...)
}

// readForm reads a posted form.
func (v *viewRequest) readForm() error {
	most := v.Workspace.Config.Limits.RequestBytes
	v.Body = http.MaxBytesReader(v.w, v.Body, int64(most))
	if err := v.ParseForm(); err != nil {
		return formError(err, most, "limits.requestBytes")
	}
	return v.checkCaller()
}

// readUpload reads a posted form that has a file. The caller must clean up.
func (v *viewRequest) readUpload() (cleanUp func(), _ error) {
	limits := v.Workspace.Config.Limits
	v.Body = http.MaxBytesReader(v.w, v.Body, int64(limits.UploadBytes+limits.RequestBytes))
	if err := v.ParseMultipartForm(int64(limits.RequestBytes)); err != nil {
		return nil, formError(err, limits.UploadBytes, "limits.uploadBytes")
	}
	cleanUp = func() { _ = v.MultipartForm.RemoveAll() } // they are temporary files
	if err := v.checkCaller(); err != nil {
		cleanUp()
		return nil, err
	}
	return cleanUp, nil
}

func formError(err error, most int, setting string) error {
	if _, large := errors.AsType[*http.MaxBytesError](err); large {
		return fault.New(fault.TooLarge, "Send less at a time.", "the form has more than %d bytes (%s)", most, setting)
	} else if err != nil {
		return fault.New(fault.Malformed, "Send it again.", "the form cannot be read")
	}
	return nil
}

// memory returns the domain's memory if the caller may read it, and otherwise nil.
func (v *viewRequest) memory() *memory.Memory {
	if m, err := v.d.Graph(); err == nil && v.seesMemory {
		return m
	}
	return nil
}

// A pager holds the position in a paginated list, and the links to the adjacent pages.
type pager struct {
	From, To, Total int // Total is zero if it is not known
	Previous, Next  string
}

func (v *viewRequest) pager(param string, offset, size, shown, total int, more bool) pager {
	p := pager{From: offset + 1, To: offset + shown, Total: total}
	if offset > 0 {
		p.Previous = v.currentURL(param, strconv.Itoa(max(0, offset-size)))
	}
	if more || p.To < total {
		p.Next = v.currentURL(param, strconv.Itoa(p.To))
	}
	return p
}
