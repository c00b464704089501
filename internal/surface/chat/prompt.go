package chat

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"github.com/ontogate/ontogate/internal/base/doc"
	"github.com/ontogate/ontogate/internal/domain/access"
	"github.com/ontogate/ontogate/internal/surface/chat/model"
	"github.com/ontogate/ontogate/internal/surface/describe"
	"github.com/ontogate/ontogate/internal/surface/tools"
)

// request returns what a model is told before any message.
func (a *Agent) request(set *tools.Set, who access.Principal) (model.Request, error) {
	d := set.Domain
	r := model.Request{Model: a.Model, MaxTokens: a.MaxTokens}
	for _, t := range set.Tools {
		schema, err := doc.Marshal(t.Schema)
		if err != nil {
			return r, err
		}
		r.Tools = append(r.Tools, model.Tool{Name: t.Name, Description: t.Description, Schema: schema})
	}
	vocabulary, err := a.vocabulary(set)
	parts := []string{
		strings.TrimSpace(d.Prompt), set.Instructions(),
		"You talk with a person. Answer briefly, in Markdown and in their words, without JSON. They see each call and its rows beside your reply.",
		section("Business rules", describe.Text(describe.Rules(d.Domain, set.Role))), vocabulary,
	}
	r.System = strings.Join(slices.DeleteFunc(parts, func(s string) bool { return s == "" }), "\n\n")
	r.CacheKey = fmt.Sprintf("%.16x", sha256.Sum256([]byte(r.System)))
	r.CallerContext = fmt.Sprintf("Today is %s in %s. The person has the role %s", d.Workspace.Now().In(d.Location).Format("Monday, 2006-01-02"), d.Location, who.Role)
	if who.User != "" {
		r.CallerContext += fmt.Sprintf(" and the user id %q", who.User)
	}
	r.CallerContext += "."
	return r, err
}

// vocabulary returns the role's vocabulary in as much detail as fits a quarter of the window.
func (a *Agent) vocabulary(set *tools.Set) (string, error) {
	d := set.Domain.Domain
	all := set.Role.Entities()
	for i, v := range []describe.Domain{describe.Whole(d, set.Role), describe.Sketch(d, set.Role, all, true), describe.Sketch(d, set.Role, all, false)} {
		v.Rules = nil
		text, err := doc.Marshal(v)
		switch {
		case err != nil:
			return "", err
		case len(text) > a.Window*bytesPerToken/4:
		case i == 0:
			return section("Vocabulary", "This is all that describe_domain says of the entities, so you need not call it for them.\n"+string(text)), nil
		default:
			return section("Vocabulary, in outline", string(text)), nil
		}
	}
	return "", nil
}

func section(title, text string) string {
	if text == "" {
		return ""
	}
	return "# " + title + "\n\n" + text
}
