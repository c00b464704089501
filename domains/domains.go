// Package domains holds the example domains, for `ontogate demo` and `ontogate init --template`.
package domains

import "embed"

// Files has a folder for each example.
//
//go:embed */*
var Files embed.FS
