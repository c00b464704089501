// Package rig sets up the workspace of a benchmark that runs ontogate in its own process. Any error ends the program.
package rig

import (
	"context"
	"log"
	"os"
	"path/filepath"
	"runtime/pprof"

	"github.com/ontogate/ontogate/internal/app"
	"github.com/ontogate/ontogate/sif"
)

// Must ends the program unless err is nil.
func Must(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

// NewDir returns the folder for a workspace whose state is in a PostgreSQL database or, if that URL is empty, in SQLite.
func NewDir(postgres string) string {
	Must(os.Setenv("ONTOGATE_STATE", postgres))
	dir, err := os.MkdirTemp("", "ontogate-bench-")
	Must(err)
	return dir
}

// StoreName returns how a table of results calls the store that [NewDir] takes for a URL.
func StoreName(postgres string) string {
	if postgres != "" {
		return "PostgreSQL"
	}
	return "SQLite"
}

// WriteDomain writes a domain's files, by their names.
func WriteDomain(dir, domain string, files map[string]string) {
	folder := filepath.Join(dir, app.DomainsDir, domain)
	Must(os.MkdirAll(folder, 0o777))
	for name, text := range files {
		Must(os.WriteFile(filepath.Join(folder, name), []byte(text), 0o666))
	}
}

// Open opens a workspace, and returns one of its domains.
func Open(ctx context.Context, dir, domain string, opts app.Options) *app.Domain {
	w, err := app.Open(ctx, dir, opts)
	Must(err)
	d, err := w.Acquire(domain)
	Must(err)
	return d
}

// Install creates a domain's tables and loads its seeds.
func Install(ctx context.Context, d *app.Domain) *app.Provisioner {
	p, err := d.Provisioner(d.Local(sif.Caller{}, app.CLI))
	Must(err)
	_, err = p.Install(ctx, false)
	Must(err)
	_, err = p.Seed(ctx)
	Must(err)
	return p
}

// StartProfile profiles the CPU until [pprof.StopCPUProfile], unless the file's name is empty.
func StartProfile(name string) {
	if name != "" {
		file, err := os.Create(name)
		Must(err)
		Must(pprof.StartCPUProfile(file))
	}
}
