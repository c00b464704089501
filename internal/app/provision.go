package app

import (
	"context"
	"errors"
	"strings"

	"github.com/ontogate/ontogate/internal/domain/access"
	"github.com/ontogate/ontogate/internal/records/adopt"
	"github.com/ontogate/ontogate/internal/records/gate"
	"github.com/ontogate/ontogate/internal/records/provision"
	"github.com/ontogate/ontogate/internal/state"
	"github.com/ontogate/ontogate/internal/state/audit"
)

// A Provisioner does the steps that make a domain's stores fit its ontology, for an administrator.
type Provisioner struct {
	d   *Domain
	who access.Principal
}

// Provisioner returns the provisioner, if the principal may use it.
func (d *Domain) Provisioner(who access.Principal) (*Provisioner, error) {
	if err := who.MayAdminister("provision"); err != nil {
		return nil, err
	}
	return &Provisioner{d, who}, nil
}

// Plan returns the domain's tables, and how they point at each other.
func (p *Provisioner) Plan() (*provision.Topology, error) { return provision.Plan(p.d.targets) }

// Build returns the domain's columns, constraints and indexes.
func (p *Provisioner) Build() (*provision.Blueprint, error) { return provision.Build(p.d.targets) }

// Reconcile says how the live stores differ from the ontology.
func (p *Provisioner) Reconcile(ctx context.Context) (*provision.Reconciliation, error) {
	r, err := provision.Reconcile(ctx, p.d.targets)
	if err != nil {
		return nil, err
	}
	for _, t := range p.d.targets {
		names, err := adopt.NewTables(ctx, p.d.Dir, t.Config, t.Source)
		if err != nil {
			return nil, err
		}
		for _, name := range names {
			r.NewTables = append(r.NewTables, provision.NewTable{Source: t.Config.Name, Table: name})
		}
	}
	return r, nil
}

// Install brings the managed sources up to the ontology.
func (p *Provisioner) Install(ctx context.Context, allowDestructive bool) (*provision.Installed, error) {
	installed, err := provision.Install(ctx, p.d.targets, allowDestructive)
	if err != nil || len(installed.Changes) == 0 {
		return installed, err
	}
	var lines []string
	for _, c := range installed.Changes {
		lines = append(lines, c.String())
	}
	return installed, p.log(ctx, "installed", strings.Join(lines, "\n"))
}

// Seed loads the seed files into each source that has not had them.
func (p *Provisioner) Seed(ctx context.Context) (seeded gate.Seeded, err error) {
	d := p.d
	seeds, graphs, problems := d.ReadSeeds()
	if len(problems) == 0 {
		_, problems = d.engine.PlanSeeds(seeds)
	}
	if err := errors.Join(broken(d.Domain, problems), d.installEmbedded(ctx)); err != nil {
		return seeded, err
	}
	seeded, err = d.gate.Seed(ctx, p.who, seeds)
	if err == nil {
		err = d.seedGraph(ctx, p.who, graphs, &seeded)
	}
	return seeded, err
}

// Drop removes what ontogate has created in the managed sources, with its rows.
func (p *Provisioner) Drop(ctx context.Context) (*provision.Dropped, error) {
	// The receipts go with the tables, and must have reached the log.
	if err := p.d.collect(ctx); err != nil {
		return nil, err
	}
	defer p.d.installed.Store(false)
	dropped, err := provision.Drop(ctx, p.d.targets)
	if err != nil || len(dropped.Tables) == 0 {
		return dropped, err
	}
	return dropped, errors.Join(p.d.gate.Unseed(ctx), p.log(ctx, statusDropped, strings.Join(dropped.Tables, ", ")))
}

const statusDropped = "dropped"

// lastDrop returns the position of the last drop in the audit log, or zero.
func (d *Domain) lastDrop(ctx context.Context) (int64, error) {
	drops, err := audit.List(ctx, d.Workspace.DB, d.ID, audit.Filter{Kind: audit.Provision, Status: statusDropped, Limit: 1})
	if len(drops) == 0 {
		return 0, err
	}
	return drops[0].Seq, err
}

func (p *Provisioner) log(ctx context.Context, status, comment string) error {
	w := p.d.Workspace
	entry := audit.New(audit.Provision, status, p.who, w.Now())
	entry.Comment = comment
	return w.DB.Write(ctx, p.d.ID, func(tx *state.Tx) error { return audit.Append(ctx, tx, p.d.ID, entry) })
}
