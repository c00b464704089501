package config

import (
	"net/url"
	"strings"
	"time"

	"filippo.io/age"

	"github.com/ontogate/ontogate/internal/base/doc"
)

// The values of restore.when.
const (
	WhenEmpty  = "empty"
	WhenAlways = "always"
)

// Backup configures a server's automatic backups and restore. They are kept in the bucket if S3 is on, and else in Dir.
type Backup struct {
	Enabled bool
	Dir     string
	// Interval is zero for backups only at shutdown, and Keep for keeping all.
	Interval time.Duration
	Keep     int
	Restore  bool
	When     string
	// Recipients, if there are any, are whom backups are encrypted to. IdentityFile holds the key of one, for a restore.
	Recipients   []age.Recipient
	IdentityFile string
}

// recipients reads public keys of age. Its message repeats none, since one may be a secret key by mistake.
func (b *Backup) recipients(r doc.Reader) func(*doc.Node) {
	return func(n *doc.Node) {
		var texts []string
		r.Texts(&texts)(n)
		keys := strings.Fields(strings.ReplaceAll(strings.Join(texts, " "), ",", " "))
		var err error
		if b.Recipients, err = age.ParseRecipients(strings.NewReader(strings.Join(keys, "\n"))); err != nil {
			r.Fail(n, "List public keys as age-keygen prints them, which start with age1.", "backup.recipients is not valid")
		}
	}
}

// The values of s3.auth. Only the one that is named is tried.
const (
	AuthStatic    = "static"
	AuthEnv       = "env"
	AuthIAM       = "iam"
	AuthAnonymous = "anonymous"
)

// S3 is an object store for backups.
type S3 struct {
	Enabled                    bool
	Endpoint, Region           string
	Bucket, Prefix             string
	PathStyle                  bool
	Auth, AccessKey, SecretKey string
}

func (c *Config) checkBackup(k checker) {
	k.needs("backup.interval", "backup.enabled")
	k.needs("restore.when", "restore.enabled")
	if c.Backup.Restore {
		k.needs("backup.recipients", "restore.identityFile")
	}
	k.needs("s3.", "s3.enabled")
	k.valid("backup.interval", c.Backup.Interval == 0 || c.Backup.Interval >= time.Second, "Give a time of 1s or more, or 0 for backups only at shutdown.")
	k.valid("backup.dir", !strings.Contains(c.Backup.Dir, "://"), "Name a folder. For a bucket, set s3.enabled and s3.bucket.")
	k.valid("backup.dir", !strings.HasPrefix(c.Backup.Dir, "~"), "Write the path in full: only a shell knows ~.")
	for key, on := range map[string]bool{"backup.enabled": c.Backup.Enabled, "restore.enabled": c.Backup.Restore} {
		if on && c.Backup.Dir == "" && !c.S3.Enabled {
			k.problems.Add(k.set[key], "Set backup.dir, or turn on s3.enabled.", "%s is on, but backups have no place", key)
		}
	}
	if !c.S3.Enabled {
		return
	}
	k.needs("s3.enabled", "s3.bucket")
	k.valid("s3.bucket", c.S3.Bucket != "" && !strings.ContainsAny(c.S3.Bucket, "/: "), "Write the bucket's name alone, and any folder as s3.prefix.")
	u, err := url.Parse(c.S3.Endpoint)
	k.valid("s3.endpoint", err == nil && isHTTP(c.S3.Endpoint) && u.User == nil && strings.Trim(u.Path, "/") == "", "Write the server's address alone, such as https://s3.example.org.")
	if c.S3.Auth == AuthStatic {
		k.needs("s3.enabled", "s3.accessKey", "s3.secretKey")
	}
	for key, value := range map[string]string{"s3.accessKey": c.S3.AccessKey, "s3.secretKey": c.S3.SecretKey} {
		k.valid(key, c.S3.Auth == AuthStatic && value != "", "Keys go with `s3.auth: static`, and cannot be empty.")
	}
}
