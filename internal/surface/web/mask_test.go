package web_test

import (
	"net/url"
	"testing"

	"github.com/ontogate/ontogate/internal/app"
	"github.com/ontogate/ontogate/internal/testutil/testspace"
	"github.com/ontogate/ontogate/sif"
)

func TestAMaskedValueIsShownButNeitherSearchedNorEdited(t *testing.T) {
	t.Parallel()
	dir := testspace.Dir(t)
	testspace.Write(t, dir, "domains/club/domain.yaml", `
name: Club
ontology: club.yaml
roles: {support: {allow: {Member: {verbs: ["*"], mask: {email: email}}, Visit: {verbs: ["*"]}}}}`)
	testspace.Write(t, dir, "domains/club/club.yaml", `
entities:
  Member: {label: [email, name], properties: {email: string, name: string}}
  Visit: {relations: {member: {to: Member, inverse: visits}}}`)
	s := serve(t, dir, "club", open, app.Options{})
	testspace.Want(t, s.d, sif.OK, "[{op: create, entity: Member, data: {name: Ann, email: alee77@x.example}}, {op: create, entity: Visit, data: {member: 1}}]")
	const masked, secret = "a•••@x.example", "!lee77"
	for _, page := range []string{
		"Member", "Member?q=ann", "Member?key=1", "Member/choices?q=ann", "Visit?sort=member", "Visit?q=ann", "Visit?member.eq=1", "Visit?by=member", "Visit/edit?key=1",
	} {
		s.ask(s.home+"records/"+page, nil, 200, masked, secret)
	}
	s.ask(s.home+"records/Member", nil, 200, `!sort=email`, `!<option value="email"`)
	s.ask(s.home+"records/Member?q=lee77", nil, 200, "!"+masked)
	for _, query := range []string{"email.contains=lee", "sort=email", "by=email"} {
		s.ask(s.home+"records/Member?"+query, nil, 200, "is masked", "!"+masked)
	}
	s.ask(s.home+"records/Member/new", nil, 200, `name="f.email"`)
	s.ask(s.home+"records/Member/edit?key=1", nil, 200, `name="f.name"`, `!name="f.email"`, secret)
	s.ask(s.home+"records/Member/edit?key=1", url.Values{"f.name": {"Anna"}, "was.f.name": {"Ann"}, "f.email": {"b•••@x.example"}}, 200, "Anna", secret, "!b•••")
}
