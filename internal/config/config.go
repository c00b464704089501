// Package config reads a workspace's settings from ontogate.yaml and from the environment.
package config

import (
	"math"
	"time"

	"github.com/ontogate/ontogate/internal/base/doc"
	"github.com/ontogate/ontogate/internal/base/embedding"
	"github.com/ontogate/ontogate/internal/base/limit"
)

// The values of Config.State that are not a URL.
const (
	Embedded  = "embedded"
	Throwaway = "memory"
)

// A Config is the settings of a workspace.
type Config struct {
	Addr string
	// URL is where people reach the server, for links in notifications. It is empty if that is Addr.
	URL    string
	State  string
	OIDC   OIDC
	SMTP   SMTP
	Limits limit.Set
	// Retention is how long the audit log keeps payloads; zero for ever.
	Retention time.Duration
	// ViewHalfLife is the half-life of the search boost that a resource gets from being described; zero for no decay.
	ViewHalfLife time.Duration
	Embeddings   embedding.Endpoint
	// SPARQLOrigins are those whose pages may query a memory.
	SPARQLOrigins []string
	Chat          Chat
	Backup        Backup
	S3            S3
	Log           Log
	// MetricsToken, unless it is empty, is a bearer token that reads /metrics and nothing else.
	MetricsToken string
	// TracesEndpoint, unless it is empty, is the OTLP/HTTP address that gets spans.
	TracesEndpoint string
	MCP, Web       bool
}

// Log says what is logged, and in which form.
type Log struct{ Level, Format string }

// SMTP is the server that mail is handed to. It is off without a Host.
type SMTP struct {
	Host               string
	Port               int
	From               string
	Username, Password string
	TLS                string // starttls, implicit or none
}

func defaults() Config {
	return Config{
		Addr: "127.0.0.1:8080", State: Embedded, Limits: limit.Defaults(), MCP: true, Web: true, ViewHalfLife: 30 * 24 * time.Hour,
		OIDC: OIDC{UserClaim: "sub", RoleClaim: "role", GroupsClaim: "groups"},
		Chat: Chat{MaxTokens: 8192, Window: 128_000, Rounds: 20},
		SMTP: SMTP{Port: 587, TLS: "starttls"},
		Log:  Log{Level: "info", Format: "text"},

		Backup: Backup{Interval: time.Hour, Keep: 48, When: WhenEmpty},
		S3:     S3{Endpoint: "https://s3.amazonaws.com", Region: "us-east-1", Auth: AuthStatic},
	}
}

// keys says how each setting is read, by its dotted path.
func (c *Config) keys(r doc.Reader) doc.Fields {
	count := func(to *int) func(*doc.Node) { return r.Int(to, 1, math.MaxInt32) }
	return doc.Fields{
		"addr":            r.Text(&c.Addr),
		"url":             r.Text(&c.URL),
		"state":           r.Text(&c.State),
		"audit.retention": r.Duration(&c.Retention),
		"mcp.enabled":     r.Bool(&c.MCP),
		"web.enabled":     r.Bool(&c.Web),

		"log.level":       doc.Choice(r, &c.Log.Level, "debug", "info", "warn", "error"),
		"log.format":      doc.Choice(r, &c.Log.Format, "text", "json"),
		"traces.endpoint": r.Text(&c.TracesEndpoint),
		"metrics.token":   r.Text(&c.MetricsToken),

		"backup.enabled":       r.Bool(&c.Backup.Enabled),
		"backup.dir":           r.Text(&c.Backup.Dir),
		"backup.interval":      r.Duration(&c.Backup.Interval),
		"backup.keep":          r.Int(&c.Backup.Keep, 0, math.MaxInt32),
		"backup.recipients":    c.Backup.recipients(r),
		"restore.identityFile": r.Text(&c.Backup.IdentityFile),
		"restore.enabled":      r.Bool(&c.Backup.Restore),
		"restore.when":         doc.Choice(r, &c.Backup.When, WhenEmpty, WhenAlways),

		"s3.enabled":   r.Bool(&c.S3.Enabled),
		"s3.endpoint":  r.Text(&c.S3.Endpoint),
		"s3.region":    r.Text(&c.S3.Region),
		"s3.bucket":    r.Text(&c.S3.Bucket),
		"s3.prefix":    r.Text(&c.S3.Prefix),
		"s3.pathStyle": r.Bool(&c.S3.PathStyle),
		"s3.auth":      doc.Choice(r, &c.S3.Auth, AuthStatic, AuthEnv, AuthIAM, AuthAnonymous),
		"s3.accessKey": r.Text(&c.S3.AccessKey),
		"s3.secretKey": r.Text(&c.S3.SecretKey),

		"chat.provider":  doc.Choice(r, &c.Chat.Provider, Anthropic, OpenAI),
		"chat.api":       doc.Choice(r, &c.Chat.API, Responses, Completions),
		"chat.model":     r.Text(&c.Chat.Model),
		"chat.baseURL":   r.Text(&c.Chat.BaseURL),
		"chat.maxTokens": count(&c.Chat.MaxTokens),
		"chat.window":    count(&c.Chat.Window),
		"chat.rounds":    count(&c.Chat.Rounds),

		"search.viewHalfLife": r.Duration(&c.ViewHalfLife),
		"embeddings.baseURL":  r.Text(&c.Embeddings.BaseURL),
		"embeddings.model":    r.Text(&c.Embeddings.Model),
		"embeddings.apiKey":   r.Text(&c.Embeddings.APIKey),
		"sparql.origins":      c.origins(r),

		"auth.oidc.issuer":        r.Text(&c.OIDC.Issuer),
		"auth.oidc.audience":      r.Text(&c.OIDC.Audience),
		"auth.oidc.clientId":      r.Text(&c.OIDC.ClientID),
		"auth.oidc.clientSecret":  r.Text(&c.OIDC.ClientSecret),
		"auth.oidc.userClaim":     r.Text(&c.OIDC.UserClaim),
		"auth.oidc.roleClaim":     r.Text(&c.OIDC.RoleClaim),
		"auth.oidc.reviewerClaim": r.Text(&c.OIDC.ReviewerClaim),
		"auth.oidc.adminClaim":    r.Text(&c.OIDC.AdminClaim),
		"auth.oidc.groupsClaim":   r.Text(&c.OIDC.GroupsClaim),
		"auth.oidc.trustEmail":    r.Bool(&c.OIDC.TrustEmail),
		"auth.oidc.scopes":        c.OIDC.scopes(r),
		"auth.oidc.mapping":       c.OIDC.mapping(r),

		"smtp.host":     r.Text(&c.SMTP.Host),
		"smtp.port":     r.Int(&c.SMTP.Port, 1, math.MaxUint16),
		"smtp.from":     r.Text(&c.SMTP.From),
		"smtp.username": r.Text(&c.SMTP.Username),
		"smtp.password": r.Text(&c.SMTP.Password),
		"smtp.tls":      doc.Choice(r, &c.SMTP.TLS, "starttls", "implicit", "none"),

		"limits.requestBytes":     size(r, &c.Limits.RequestBytes),
		"limits.uploadBytes":      size(r, &c.Limits.UploadBytes),
		"limits.resultBytes":      size(r, &c.Limits.ResultBytes),
		"limits.queryBytes":       size(r, &c.Limits.QueryBytes),
		"limits.operations":       count(&c.Limits.Operations),
		"limits.relationDepth":    r.Int(&c.Limits.RelationDepth, 1, 20),
		"limits.inList":           count(&c.Limits.InList),
		"limits.nesting":          r.Int(&c.Limits.Nesting, 8, 5000),
		"limits.values":           count(&c.Limits.Values),
		"limits.rate":             r.Int(&c.Limits.Rate, 1, 1_000_000),
		"limits.concurrency":      r.Int(&c.Limits.Concurrency, 4, math.MaxInt32),
		"limits.lockTime":         r.Duration(&c.Limits.LockTime),
		"limits.defaultRows":      count(&c.Limits.DefaultRows),
		"limits.rows":             count(&c.Limits.Rows),
		"limits.stepRows":         count(&c.Limits.StepRows),
		"limits.rowsWritten":      count(&c.Limits.RowsWritten),
		"limits.rowsHeld":         count(&c.Limits.RowsHeld),
		"limits.pendingProposals": count(&c.Limits.PendingProposals),
		"limits.importRows":       count(&c.Limits.ImportRows),
		"limits.importTime":       r.Duration(&c.Limits.ImportTime),
		"limits.time":             r.Duration(&c.Limits.Time),
	}
}
