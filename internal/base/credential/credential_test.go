package credential_test

import (
	"crypto/rand"
	"strings"
	"testing"

	"github.com/ontogate/ontogate/internal/base/credential"
)

func TestFind(t *testing.T) {
	random := strings.Repeat("aB3dE6", 8)
	for text, want := range map[string]string{
		"use AKIA" + strings.Repeat("Q7", 8) + " for S3":   "an AWS access key",
		`line\nghp_` + random[:36]:                         "a GitHub token",
		"KEY=sk-ant-api03-" + random:                       "a model provider's key",
		"sk_live_" + random[:24]:                           "a Stripe key",
		"-----BEGIN OPENSSH " + "PRIVATE KEY-----":         "a private key",
		"eyJ" + random + ".eyJ" + random + "." + random:    "a JSON Web Token",
		"ogt_" + rand.Text() + rand.Text():                 "an ontogate token",
		"postgres://app:" + random[:9] + "@db.example/app": "a URL with a password",
		"redis://:" + random[:9] + "@cache":                "a URL with a password",

		"postgres://app:${DB_PASSWORD}@db/app and mysql://user:password@db and amqp://u:***@q": "",
		"https://example.org:8443/a@b, git@example.org:a/b.git, ssh://git@example.org":         "",
		"the risk-assessment-of-the-payments-service-for-the-next-quarter":                     "",
		"commit " + strings.Repeat("0a1b2", 8) + ", keys start with sk-ant- or AKIA":           "",
		"The PRIVATE KEY is in the vault.":                                                     "",
	} {
		if got := credential.Find(text); got != want {
			t.Errorf("%s: got %q, want %q", text, got, want)
		}
	}
}
