package config

import (
	"maps"
	"net"
	"net/mail"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/ontogate/ontogate/internal/base/doc"
)

// A checker reports invalid settings at the place where each was given.
type checker struct {
	set      origins
	problems *doc.Problems
}

// valid reports a setting that was given, unless ok holds.
func (k checker) valid(key string, ok bool, hint string) {
	if at, given := k.set[key]; given && !ok {
		k.problems.Add(at, hint, "%s is not valid", key)
	}
}

// needs reports each of the keys that is missing, if any setting under the prefix is given.
func (k checker) needs(prefix string, keys ...string) {
	for _, given := range slices.Sorted(maps.Keys(k.set)) {
		if !strings.HasPrefix(given, prefix) {
			continue
		}
		for _, key := range keys {
			if _, ok := k.set[key]; !ok {
				k.problems.Add(k.set[given], "Set it in "+File+" or as "+Variable(key)+".", "%s is set, so %s is needed too", given, key)
			}
		}
		return
	}
}

func isHTTP(address string) bool {
	u, err := url.Parse(address)
	return err == nil && (u.Scheme == "http" || u.Scheme == "https") && u.Host != ""
}

// check refuses a feature that is half configured.
func (c *Config) check(k checker) {
	_, port, _ := net.SplitHostPort(c.Addr)
	_, err := strconv.ParseUint(port, 10, 16)
	k.valid("addr", err == nil, "Write HOST:PORT, such as 127.0.0.1:8080.")
	k.valid("url", isHTTP(c.URL), "Write the address at which people reach the server, such as https://ontogate.example.org.")
	if u, err := url.Parse(c.URL); err == nil && isHTTP(c.URL) && c.Web {
		k.valid("url", strings.Trim(u.Path, "/") == "", "Leave out the path: the web app needs a host or a port of its own.")
	}
	if strings.EqualFold(c.State, Embedded) || strings.EqualFold(c.State, Throwaway) {
		c.State = strings.ToLower(c.State)
	} else {
		k.valid("state", strings.HasPrefix(c.State, "postgres://") || strings.HasPrefix(c.State, "postgresql://"), "Use embedded, memory or a postgres:// URL.")
	}
	k.valid("limits.importTime", c.Limits.ImportTime > 0, "Give a time such as 10m.")
	k.valid("limits.time", c.Limits.Time > 0, "Give a time such as 30s.")

	k.valid("limits.lockTime", c.Limits.LockTime >= 10*time.Millisecond, "Give a time such as 5s.")
	k.valid("metrics.token", len(c.MetricsToken) >= 16, "Use 16 random characters or more.")

	k.valid("traces.endpoint", isHTTP(c.TracesEndpoint), "Write the collector's OTLP/HTTP address, such as http://127.0.0.1:4318.")
	c.Chat.check(k)
	c.checkEmbeddings(k)
	c.checkBackup(k)
	c.checkOIDC(k)

	k.needs("smtp.", "smtp.host", "smtp.from")
	k.valid("smtp.host", c.SMTP.Host != "" && strings.Count(c.SMTP.Host, ":") != 1, "Write the server's name alone, and its port as smtp.port.")
	k.needs("smtp.username", "smtp.password")
	k.needs("smtp.password", "smtp.username")
	_, err = mail.ParseAddress(c.SMTP.From)
	k.valid("smtp.from", err == nil, "Write one mail address.")
}
