package config_test

import (
	"strings"
	"testing"
	"time"

	"github.com/ontogate/ontogate/internal/config"
	"github.com/ontogate/ontogate/internal/testspace"
)

func load(t *testing.T, file string, env map[string]string) (config.Config, error) {
	dir := t.TempDir()
	testspace.Write(t, dir, config.File, file)
	return config.Load(dir, testspace.Env(env))
}

func TestEnvironmentWinsOverTheFile(t *testing.T) {
	c, err := load(t, "\ufeffAddr: ':9'\r\nlimits: {rows: 7, time: 2m, requestBytes: 1 MiB}\r\nmcp.enabled: false\r\n", map[string]string{"ONTOGATE_LIMITS_ROWS": "8", "ONTOGATE_STATE": "Memory"})
	if err != nil || c.Addr != ":9" || c.Limits.Rows != 8 || c.Limits.Time != 2*time.Minute || c.Limits.RequestBytes != 1<<20 || c.MCP || c.State != config.Throwaway {
		t.Errorf("got %+v, %v", c, err)
	}
	if c, err := load(t, "# nothing yet\n", nil); err != nil || c.Addr != "127.0.0.1:8080" {
		t.Errorf("a file of comments gives %+v, %v", c, err)
	}
}

func TestMistakesStopTheStart(t *testing.T) {
	for file, want := range map[string]string{
		"\nlimits: {rwos: 1}":                 `ontogate.yaml:2: unknown key "limits.rwos". Did you mean rows?`,
		"limits: {rows: 1}\nlimits.rows: 2":   "set twice",
		"limits: {requestBytes: lots}":        "4MiB",
		"smtp: {host: localhost}":             "smtp.from is needed too",
		"auth: {oidc: {issuer: 'https://x'}}": "auth.oidc.audience is needed too",
		"state: mysql://u:hunter2@x/y":        "state is not valid",
	} {
		if _, err := load(t, file, nil); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q: got %v, want %s", file, err, want)
		}
	}
	if _, err := load(t, "", map[string]string{"ONTOGATE_MCP_ENABLED": "maybe"}); err == nil || !strings.Contains(err.Error(), "ONTOGATE_MCP_ENABLED") {
		t.Errorf("got %v", err)
	}
}
