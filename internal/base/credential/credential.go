// Package credential recognises keys, tokens and passwords in text, by the forms that their issuers give them.
package credential

import (
	"regexp"
	"strings"
)

// A form is one kind of credential. A text that lacks its marker is not matched against its pattern, which would be slow.
type form struct {
	name, marker string
	pattern      *regexp.Regexp
}

func token(name, marker, pattern string) form {
	return form{name, marker, regexp.MustCompile(`(?:^|[^A-Za-z0-9]|\\[nrt])` + pattern)}
}

var forms = []form{
	{"a private key", "PRIVATE KEY", regexp.MustCompile(`-----BEGIN [A-Z ]*PRIVATE KEY( BLOCK)?-----`)},
	token("an AWS access key", "IA", `A[KS]IA[A-Z0-9]{16}\b`),
	token("a GitHub token", "gh", `gh[pousr]_[A-Za-z0-9]{36}`),
	token("a GitHub token", "github_pat_", `github_pat_\w{22}`),
	token("a GitLab token", "glpat-", `glpat-[\w-]{20}`),
	token("a Slack token", "xox", `xox[abeprs]-\d[\w-]{15}`),
	token("a Slack webhook", "hooks.slack.com", `hooks\.slack\.com/services/T\w+/B\w+/\w{20}`),
	token("a Stripe key", "k_", `[sr]k_(?:live|test)_[A-Za-z0-9]{16}`),
	token("a model provider's key", "sk-", `sk-(?:(?:ant|proj|svcacct|admin|or)-[\w-]{24}|[A-Za-z0-9]{32})`),
	token("a Google API key", "AIza", `AIza[\w-]{35}`),
	token("an npm token", "npm_", `npm_[A-Za-z0-9]{36}`),
	token("a PyPI token", "pypi-", `pypi-AgE[\w-]{40}`),
	token("a Hugging Face token", "hf_", `hf_[A-Za-z]{34}`),
	token("a SendGrid key", "SG.", `SG\.[\w-]{22}\.[\w-]{43}`),
	token("an Azure storage key", "AccountKey=", `AccountKey=[A-Za-z0-9+/]{40}`),
	token("a JSON Web Token", "eyJ", `eyJ[\w-]{10,}\.eyJ[\w-]{10,}\.[\w-]{16}`),
	token("an ontogate token", "ogt_", `ogt_[A-Z2-7]{52}`),
}

var (
	urlPassword = regexp.MustCompile(`[a-z]://[^\s/:@"]*:([^\s/@"]+)@`)
	// placeholder matches what people write where a password would stand.
	placeholder = regexp.MustCompile(`(?i)^(?:[$<{%\[].*[>}\]]|\$[a-z_]+|[*x.…]+|(?:my|your)?[_-]?(?:pass|password|pw|pwd|secret|token))$`)
)

// shortest is the length of the shortest text that any form matches.
const shortest = len("a://:b@c")

// Find names the kind of a credential that a text holds, or returns "". The text may be escaped, as in JSON or Turtle.
func Find(text string) string {
	if len(text) < shortest {
		return ""
	}
	for _, f := range forms {
		if strings.Contains(text, f.marker) && f.pattern.MatchString(text) {
			return f.name
		}
	}
	if strings.Contains(text, "@") && strings.Contains(text, "://") {
		for _, m := range urlPassword.FindAllStringSubmatch(text, -1) {
			if !placeholder.MatchString(m[1]) {
				return "a URL with a password"
			}
		}
	}
	return ""
}

// Hint is what a refusal of a credential advises.
const Hint = "Say where it is kept instead. If it is real, revoke it."
