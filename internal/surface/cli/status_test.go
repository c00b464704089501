package cli_test

import (
	"strings"
	"testing"

	"github.com/ontogate/ontogate/internal/app"
	"github.com/ontogate/ontogate/internal/surface/cli"
	"github.com/ontogate/ontogate/internal/testutil/testspace"
)

func TestExitStatusesAreThoseOfTheManual(t *testing.T) {
	t.Parallel()
	dir := testspace.Dir(t, "vet", "team")
	const oidc = "url: http://127.0.0.1\nauth.oidc.issuer: http://127.0.0.1\nauth.oidc.mapping: "
	for _, c := range []struct {
		status                         int
		command, says, input, settings string
	}{
		{0, "help review", "Look at proposals", "", ""},
		{0, "completion bash", "bash completion", "", ""},
		{1, "run vet -", "unknown_entity", "[{op: find, entity: None}]", ""},
		{1, "run vet - --role none", "has no role", "[]", ""},
		{1, "review approve vet none", "no proposal", "", ""},
		{1, "review revert team none", "no proposal", "", ""},
		{1, "memory ingest team -", "syntax", "note:a a", ""},
		{1, "memory query team -", "expected SELECT", "SELEC", ""},
		{1, "provision drop vet", "--yes", "", ""},
		{1, "init vet", "exists already", "", ""},
		{1, "check", "unknown key", "", "none: 1"},
		{1, "check", `"vte", which does not exist. Did you mean vet?`, "", oidc + "[{domain: vte, group: g, role: staff}]"},
		{2, "serve --addr 127.0.0.1:0", `ontogate.yaml:3: auth.oidc.mapping names the role "stff"`, "", oidc + "[{domain: vet, group: g, role: stff}]"},
		{2, "serve --addr 127.0.0.1:0", "OPENAI_API_KEY", "", "chat.provider: openai"},
		{2, "run vet -", "unknown key", "[]", "none: 1"},
		{2, "none", "unknown command", "", ""},
		{2, "help none", "unknown command", "", ""},
		{2, "completion none", "unknown command", "", ""},
		{2, "review show vet none", "no proposal", "", ""},
		{2, "run none -", "no domain", "[]", ""},
	} {
		testspace.Write(t, dir, "ontogate.yaml", c.settings)
		var out strings.Builder
		status := cli.Run(t.Context(), append([]string{"-C", dir}, strings.Fields(c.command)...), strings.NewReader(c.input), &out, &out, app.Options{Env: testspace.Env(nil)})
		if status != c.status || !strings.Contains(out.String(), c.says) {
			t.Errorf("ontogate %s: status %d, want %d and %q\n%.300s", c.command, status, c.status, c.says, &out)
		}
	}
}
