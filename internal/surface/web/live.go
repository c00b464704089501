package web

import (
	"encoding/json"
	"net/http"
	"net/url"
	"strings"

	"github.com/ontogate/ontogate/internal/base/fault"
)

// live tells an open page who it now is, and whether the proposals that wait for it have changed.
// It asks the state store, so any replica can answer.
func (v *viewRequest) live() error {
	pulse, err := v.d.Inbox.Watch(v.Context(), v.who)
	if err != nil {
		return err
	}
	return v.sendJSON(struct {
		Caller  string `json:"caller"`
		Waiting string `json:"waiting"`
		Stamp   string `json:"stamp"`
	}{who(v.who.Caller), thousands(pulse.Waiting), pulse.Stamp})
}

func (v *viewRequest) sendJSON(value any) error {
	v.w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(v.w).Encode(value) // a client that has gone needs no answer
	return nil
}

// checkCaller refuses a form from a page that was made for someone else: another tab may have signed in, or changed "act as".
func (v *viewRequest) checkCaller() error {
	shown := v.PostForm.Get("caller")
	if v.d == nil || shown == "" || shown == who(v.who.Caller) {
		return nil
	}
	return fault.New(fault.Conflict, "Reload the page to go on.", "nothing was done: this page was for %s, and you are now %s", shown, who(v.who.Caller))
}

// lostParam says which form was not carried out because the session had ended.
const lostParam = "lost"

var lostNotices = map[string]string{
	"approve": "Your session had ended, so nothing was approved.",
	"reject":  "Your session had ended, so nothing was rejected.",
	"form":    "Your session had ended, so what you sent was not carried out.",
}

// returnAddress returns the page to come back to after signing in: the one that was asked for, or the one that has sent a form.
func (v *viewRequest) returnAddress() string {
	if v.Method == http.MethodGet && strings.HasPrefix(v.URL.Path, "/d/") {
		return v.URL.RequestURI()
	}
	from := v.referrer()
	if !strings.HasPrefix(from.Path, "/d/") {
		return ""
	}
	_ = v.readForm() // one that cannot be read was not carried out either
	lost := v.PostForm.Get("verdict")
	if lostNotices[lost] == "" {
		lost = "form"
	} else if chosen := v.PostForm["proposal"]; len(chosen) == 1 {
		id, _, _ := strings.Cut(chosen[0], ":")
		return linkWith(v.URL.EscapedPath()+"/"+url.PathEscape(id), v.URL.Query(), lostParam, lost)
	}
	return linkWith(from.EscapedPath(), from.Query(), lostParam, lost)
}

// referrer returns the page that has led here, or an empty address. Only its path and query may be used.
func (v *viewRequest) referrer() *url.URL {
	if from, err := url.Parse(v.Referer()); err == nil {
		return from
	}
	return new(url.URL)
}

// noticeParam says what the form before a page has done.
const noticeParam = "done"

var doneNotices = map[string]string{
	"created": "Created.", "saved": "Saved.", "deleted": "Deleted.", "imported": "Imported.", "proposed": "Nothing is written yet: this waits for a person.",
}

func withNotice(address, notice string) string {
	path, query, _ := strings.Cut(address, "?")
	values, _ := url.ParseQuery(query) // this package has made it
	return linkWith(path, values, noticeParam, notice)
}

// takeNotice returns the notice that a parameter of the address asks for, and keeps that out of the page's links.
func (v *viewRequest) takeNotice(param string, notices map[string]string) string {
	notice := notices[v.param(param)]
	if notice != "" {
		v.setParam(param, "")
	}
	return notice
}

// lostBeforeSignIn returns the notice of the page that follows the sign-in.
func (v *viewRequest) lostBeforeSignIn() []problem {
	next, err := url.Parse(v.param("next"))
	if err != nil || lostNotices[next.Query().Get(lostParam)] == "" {
		return nil
	}
	return []problem{{Message: lostNotices[next.Query().Get(lostParam)], Hint: "Sign in to go back there."}}
}
