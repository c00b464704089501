// Package engine decides what a batch of intents means and runs it.
//
// [Engine.Plan] resolves every name and value against the caller's role, and binds
// the caller's scope to each table of the plan, without touching a store.
// [Engine.Transact] runs the plan. Every write passes Tx.apply, with its checks,
// guards, cascades and actions. The engine reports what a batch changed and which
// approval rules that matched; whether to commit is its caller's decision.
package engine

import (
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/ontogate/ontogate/internal/base/limit"
	"github.com/ontogate/ontogate/internal/domain"
	"github.com/ontogate/ontogate/internal/domain/access"
	"github.com/ontogate/ontogate/internal/records/exec"
	"github.com/ontogate/ontogate/ontology"
	"github.com/ontogate/ontogate/sif"
	"github.com/ontogate/ontogate/source"
)

// A Guard decides about a write. An error counts as a denial.
type Guard func(context.Context, sif.Event) (sif.Verdict, error)

// Options are what an engine takes from outside its domain.
type Options struct {
	Limits limit.Set
	Now    func() time.Time
	Log    *slog.Logger
	// Guard returns what decides a guard that is an HTTP call or a Go function, or nil if there is no such function.
	Guard func(*ontology.Guard) Guard
	// Ask answers a SPARQL ASK on the domain's memory. A value of bind may also be an [expr.Row].
	Ask         func(ctx context.Context, query string, bind map[string]sif.Value) (bool, error)
	Authorizers []access.Authorizer
}

// An Engine runs the batches of one version of a domain. It is safe for concurrent use.
type Engine struct {
	opts   Options
	domain *domain.Domain
	policy *access.Policy
	// author is the role of guards, actions and seeds.
	author       *access.Role
	stores       map[*domain.Source]*store
	schemes      map[string]string // of the sources' URLs, by name
	rollupChecks []domain.RollupCheck
	// infersKeys says that some entity has a key which nothing keeps unique.
	infersKeys bool
	stored     map[*ontology.Entity][]source.Field       // the stored properties, by root
	computed   map[*ontology.Entity][]*ontology.Property // each after those that it is computed from
	outlines   sync.Map                                  // by outlineKey
}

// A store is an open source, with what the domain says about it.
type store struct {
	exec.Store
	config *domain.Source
	// serializedUntil is the time, in Unix nanoseconds, until which its writers are serialized because of contention.
	serializedUntil atomic.Int64
}

// New returns the engine of a domain whose sources are open. Without them it is good only for [Engine.Check].
func New(d *domain.Domain, sources map[*domain.Source]source.Source, opts Options) *Engine {
	e := &Engine{
		opts: opts, domain: d, rollupChecks: d.RollupChecks(), policy: d.Policy(opts.Authorizers, opts.Log), author: access.Author(d.Ontology), stores: map[*domain.Source]*store{},
		stored: map[*ontology.Entity][]source.Field{}, computed: map[*ontology.Entity][]*ontology.Property{},
	}
	e.schemes = map[string]string{}
	for _, s := range d.Sources {
		e.schemes[s.Name] = s.Scheme()
		e.stores[s] = &store{Store: exec.Store{Name: s.Name, Source: sources[s]}, config: s}
		for _, root := range s.Entities {
			for _, p := range root.Stored() {
				e.stored[root] = append(e.stored[root], source.Field{Property: p})
			}
		}
	}
	for _, entity := range d.Ontology.Entities {
		e.computed[entity], _ = e.computeOrder(entity)
		e.infersKeys = e.infersKeys || entity.InferredKey
	}
	return e
}

func (e *Engine) home(entity *ontology.Entity) *store { return e.stores[e.domain.Home(entity)] }

func (e *Engine) now() time.Time { return e.opts.Now().In(e.domain.Location) }
