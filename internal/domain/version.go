package domain

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/ontogate/ontogate/internal/base/doc"
	"github.com/ontogate/ontogate/internal/base/nearest"
	"github.com/ontogate/ontogate/internal/domain/access"
	"github.com/ontogate/ontogate/ontology"
)

// Hash identifies the version: it covers each file that loading has read, as it is written. Seeds and the environment are no part of it.
func (d *Domain) Hash() string {
	h := sha256.New()
	for _, name := range slices.Sorted(maps.Keys(d.fileHashes)) {
		_, _ = fmt.Fprintf(h, "%q %s\n", name, d.fileHashes[name]) // a hash takes every write
	}
	return fmt.Sprintf("%x", h.Sum(nil))
}

// hashText ignores line endings, so that checkouts on different systems are one version.
func hashText(text string) string {
	return fmt.Sprintf("%x", sha256.Sum256([]byte(strings.ReplaceAll(text, "\r\n", "\n"))))
}

// urlCredentials matches the user, the password and the query of a URL. A short secret there could be guessed from its hash.
var urlCredentials = regexp.MustCompile(`//[^/]*@|\?.*`)

// addressHash tells one endpoint from another without showing it. The URL is as written, before ${env.NAME} is filled in.
func addressHash(url string) string { return hashText(urlCredentials.ReplaceAllString(url, "//")) }

// Enforced describes all that the domain enforces, each rule by a name that stays the same between versions.
// No text holds a URL, the value of a header, a secret, or anything from the environment.
func (d *Domain) Enforced() map[string]string {
	r := ruleBook{d: d, rules: map[string][]string{}}
	r.addAccess()
	r.addReview()
	for _, e := range d.Ontology.Entities {
		r.addEntity(e)
	}
	for _, g := range d.Ontology.Guards {
		r.add("guard "+g.Name, r.guard(g))
	}
	for _, a := range d.Ontology.Actions {
		r.add("action "+a.Name, r.action(a))
	}
	for _, c := range d.Ontology.Commands {
		r.add("command "+c.Name, describeParams(c.Params), jsonClause("steps", c.Steps), jsonClause("returns", c.Returns), jsonClause("values", c.Values))
	}
	r.addStores()
	texts := map[string]string{}
	for name, parts := range r.rules {
		slices.Sort(parts)
		texts[name] = strings.Join(parts, "\n")
	}
	return texts
}

// A ruleBook collects descriptions. Several rules may share a name, as the approvals of one entity do.
type ruleBook struct {
	d     *Domain
	rules map[string][]string
}

// add leaves out empty clauses, and a rule that has no others.
func (r ruleBook) add(name string, clauses ...string) {
	if text := joinClauses(clauses...); text != "" {
		r.rules[name] = append(r.rules[name], text)
	}
}

func joinClauses(clauses ...string) string {
	return strings.Join(slices.DeleteFunc(clauses, func(c string) bool { return c == "" }), "; ")
}

// clause returns "key: value", or "" for an empty value.
func clause(key, value string) string {
	if value == "" {
		return ""
	}
	return key + ": " + value
}

// setClause is [clause] for a list whose order means nothing.
func setClause[T any](key string, items []T) string {
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = fmt.Sprint(item)
	}
	slices.Sort(texts)
	return clause(key, strings.Join(texts, ", "))
}

// jsonClause is [clause] for a value that was read from the domain's files.
func jsonClause(key string, value any) string {
	text, _ := doc.Marshal(value)
	if slices.Contains([]string{"null", "{}", "[]"}, string(text)) {
		return ""
	}
	return clause(key, string(text))
}

func clauseIf(holds bool, text string) string {
	if holds {
		return text
	}
	return ""
}

func (r ruleBook) addAccess() {
	r.add("authorizer", r.endpoint(r.d.Authorizer))
	if r.d.DefaultRole != nil {
		r.add("default role", r.d.DefaultRole.Name)
	}
	for _, role := range r.d.Roles {
		identity := "no identity"
		if role.Identity != nil {
			identity = fmt.Sprintf("identity: %s by %v", role.Identity, role.By)
		}
		r.add("role "+role.Name, identity, setClause("claims", role.Claims), setClause("commands", role.Commands), clauseIf(role.MemoryRead, "memory: read"), clauseIf(role.MemoryPropose, "memory: propose"))
		for _, e := range role.Entities() {
			r.add("role "+role.Name+" on "+e.Name, describeGrant(role.Grant(e)))
		}
	}
}

func describeGrant(g *access.Grant) string {
	var masks, entries []string
	for name, mask := range g.Masks {
		masks = append(masks, name+" as "+string(mask))
	}
	for _, e := range g.Entries {
		var scopes []string
		for _, path := range e.Scopes {
			scopes = append(scopes, cmp.Or(strings.Join(nearest.Names(path), "."), "self"))
		}
		entries = append(entries, joinClauses(setClause("verbs", e.Verbs), clauseIf(e.Transitions != nil, cmp.Or(setClause("transitions", e.Transitions), "transitions: none")),
			setClause("scope", scopes), jsonClause("where", e.Where), setClause("hide", g.Hide), setClause("mask", masks), setClause("readOnly", e.ReadOnly)))
	}
	slices.Sort(entries)
	return strings.Join(entries, " | ")
}

func (r ruleBook) addReview() {
	for _, a := range r.d.Approvals {
		subject := "any entity"
		if a.Entity != nil {
			subject = a.Entity.Name
		}
		if a.Command != nil {
			subject = "the command " + a.Command.Name
		}
		r.add("approval of "+subject, setClause("verbs", a.Verbs), setClause("transitions", a.Transitions), clause("when", a.When), a.Over.String(), setClause("by", a.By), clauseIf(a.FourEyes, "fourEyes"))
	}
	r.add("expiry of proposals", clauseIf(r.d.Expires > 0, r.d.Expires.String()))
	for _, a := range r.d.Notify {
		r.add("notice of proposals", r.action(a))
	}
}

func (r ruleBook) addEntity(e *ontology.Entity) {
	r.add("entity "+e.Name, setClause("key", e.Key), setClause("unique", e.Unique), clauseIf(e.ReadOnly, "readOnly"), clauseIf(e.Abstract, "abstract"))
	for _, p := range e.Properties {
		if p.Entity == e {
			r.add("property "+e.Name+"."+p.Name, describeConstraints(p))
		}
	}
	for _, c := range e.Checks {
		r.add("checks of "+e.Name, r.guardUse(c.Guard), setClause("on", c.On))
	}
	for verb, actions := range e.Then {
		r.add("actions of "+e.Name, setClause(string(verb), actions))
	}
	if e.Lifecycle == nil {
		return
	}
	r.add("lifecycle of "+e.Name, clause("property", e.Lifecycle.Property.Name), clause("initial", e.Lifecycle.Initial))
	for _, t := range e.Lifecycle.Transitions {
		var guards []string
		for _, g := range t.Require {
			guards = append(guards, r.guardUse(g))
		}
		r.add("transition "+t.Name+" of "+e.Name, setClause("from", t.From), clause("to", t.To), setClause("require", guards), setClause("then", t.Then))
	}
}

// describeConstraints includes how a value is derived, since guards and approvals depend on it.
func describeConstraints(p *ontology.Property) string {
	clauses := []string{
		clauseIf(p.Required, "required"), clauseIf(p.ReadOnly, "readOnly"), jsonClause("min", p.Min), jsonClause("max", p.Max),
		clauseIf(p.MaxLength > 0, fmt.Sprint("maxLength: ", p.MaxLength)), clause("compute", p.Compute),
	}
	if p.Pattern != nil {
		clauses = append(clauses, clause("pattern", p.Pattern.String()))
	}
	if p.Values != nil {
		clauses = append(clauses, setClause("values", p.Values.Members))
	}
	if p.Rollup != nil {
		path := p.Rollup.Relation.Name
		if p.Rollup.Of != nil {
			path += "." + p.Rollup.Of.Name
		}
		clauses = append(clauses, fmt.Sprintf("rollup: %s of %s", p.Rollup.Fn, path))
		if len(p.Rollup.Filters) > 0 {
			clauses = append(clauses, jsonClause("filters", p.Rollup.Filters))
		}
	}
	if p.Relation != nil {
		clauses = append(clauses, clause("to", p.Relation.To.Name), clause("onDelete", string(p.Relation.OnDelete)))
	}
	return joinClauses(clauses...)
}

func describeParams(params []*ontology.Param) string {
	var described []string
	for _, p := range params {
		typ := cmp.Or(describeParams(p.Fields), string(p.Type))
		if p.Row != nil {
			typ = p.Row.Name
		}
		items := joinClauses(clauseIf(p.Many, fmt.Sprint("minItems: ", p.MinItems)), clauseIf(p.MaxItems > 0, fmt.Sprint("maxItems: ", p.MaxItems)))
		described = append(described, p.Name+" ("+joinClauses(typ, items, describeConstraints(p.Property), clause("default", p.DefaultFrom), jsonClause("default", p.Default))+")")
	}
	return strings.Join(described, ", ")
}

// guardUse names a guard that is described by itself, and describes one that is written in place.
func (r ruleBook) guardUse(g *ontology.Guard) string {
	return cmp.Or(clause("guard", g.Name), r.guard(g))
}

func (r ruleBook) guard(g *ontology.Guard) string {
	switch {
	case g.Check != "":
		return clause("check", g.Check)
	case g.Find != nil:
		return joinClauses(jsonClause("find", g.Find), clause("match", string(g.Match)))
	case g.Ask != "":
		return joinClauses(clause("ask", g.Ask), jsonClause("bind", g.Bind), jsonClause("answer", g.Answer))
	}
	return cmp.Or(r.endpoint(g.HTTP), "a Go function")
}

func (r ruleBook) action(a *ontology.Action) string {
	if a.Email != nil {
		return setClause("mail to", a.Email.To)
	}
	return cmp.Or(jsonClause("operations", a.Steps), r.endpoint(a.Webhook), "a Go function")
}

func (r ruleBook) endpoint(e *ontology.Endpoint) string {
	if e == nil {
		return ""
	}
	return joinClauses(fmt.Sprintf("the HTTP address with the hash %.12s", r.d.addressHashes[e]),
		setClause("headers", slices.Collect(maps.Keys(e.Headers))), clauseIf(e.Secret != "", "signed"))
}

// addStores gives the memory's files by their hashes, since they can be of any size.
func (r ruleBook) addStores() {
	for _, s := range r.d.Sources {
		r.add("source "+s.Name, clauseIf(s.ReadOnly, "readOnly"), clause("receipts", s.Receipts))
	}
	m := r.d.Memory
	if m == nil {
		return
	}
	r.add("memory entailment", m.Entailment)
	for _, a := range m.AutoApprove {
		r.add("automatic approval of facts", setClause("classes", a.Classes), setClause("roles", a.Roles))
	}
	for kind, files := range map[string][]File{"document": slices.Collect(maps.Values(m.Documents)), "ontology": m.Ontologies, "shapes": m.Shapes, "rules": m.Rules} {
		for _, file := range files {
			r.add("memory "+kind+" "+file.Name, fmt.Sprintf("the file with the hash %.12s", r.d.fileHashes[file.Name]))
		}
	}
}
