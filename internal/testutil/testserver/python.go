package testserver

import (
	"os/exec"
	"testing"
)

// Python runs a script with SPARQLWrapper, rdflib and owlrl at hand, and returns what it prints.
func Python(t testing.TB, script string, args ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), variable(t, "PYTHON"), append([]string{"-c", script}, args...)...)
	cmd.Stderr = t.Output()
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("python: %v\n%s", err, out)
	}
	return string(out)
}

// Embeddings returns the base URL of an endpoint with a real model of 256 dimensions.
func Embeddings(t testing.TB) string {
	t.Helper()
	return variable(t, "EMBEDDINGS")
}
