package config

import (
	"net/url"
	"strings"

	"github.com/ontogate/ontogate/internal/base/doc"
)

// origins reads a list, or a text of several as the environment gives it.
func (c *Config) origins(r doc.Reader) func(*doc.Node) {
	return r.Names(func(n *doc.Node) {
		for _, origin := range strings.Fields(strings.ReplaceAll(n.Text, ",", " ")) {
			origin = strings.ToLower(strings.TrimSuffix(origin, "/"))
			if u, err := url.Parse(origin); err != nil || !isHTTP(origin) || origin != u.Scheme+"://"+u.Host || strings.Contains(origin, "*") {
				r.Fail(n, "Write a scheme and a host, such as https://yasgui.example.org.", "%q is not an origin", origin)
			}
			c.SPARQLOrigins = append(c.SPARQLOrigins, origin)
		}
	})
}

func (c *Config) checkEmbeddings(k checker) {
	k.needs("embeddings.", "embeddings.baseURL", "embeddings.model")
	k.valid("embeddings.baseURL", isHTTP(c.Embeddings.BaseURL), "Write the API's address, such as http://127.0.0.1:11434/v1.")
}
