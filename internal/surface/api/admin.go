package api

import (
	"errors"
	"net/http"

	"github.com/ontogate/ontogate/internal/app"
	"github.com/ontogate/ontogate/internal/base/doc"
	"github.com/ontogate/ontogate/internal/base/fault"
	"github.com/ontogate/ontogate/internal/records/provision"
	"github.com/ontogate/ontogate/sif"
)

func adminRoutes() []Route {
	step := func(path, summary string, run func(*request, *app.Provisioner) (any, error)) Route {
		return Route{Method: http.MethodPost, Path: "/provision/" + path, Summary: summary, handle: func(r *request) (any, error) {
			p, err := r.d.Provisioner(r.who)
			if err != nil {
				return nil, err
			}
			return provisioningReply(run(r, p))
		}}
	}
	return []Route{
		step("plan", "The tables that the ontology needs", func(_ *request, p *app.Provisioner) (any, error) { return p.Plan() }),
		step("build", "Their columns, constraints, indexes and DDL", func(_ *request, p *app.Provisioner) (any, error) { return p.Build() }),
		step("reconcile", "How the stores differ from the ontology", func(r *request, p *app.Provisioner) (any, error) { return p.Reconcile(r.Context()) }),
		step("install", "Bring the managed sources up to the ontology", install),
		step("install/seed", "Load the seed files, once", func(r *request, p *app.Provisioner) (any, error) { return p.Seed(r.Context()) }),
		step("install/drop", "Remove what ontogate has created, with its rows", drop),
		{Method: http.MethodGet, Path: "/outbox", Summary: "List deliveries, newest first", Query: []string{"state", "limit"}, handle: listOutbox},
		{Method: http.MethodPost, Path: "/outbox/retry", Summary: "Try deliveries again", handle: retry},
		{Method: http.MethodPost, Path: "/erase", Summary: "Remove a row's, a resource's or a text's traces from all that ontogate stores", handle: erase},
	}
}

// An installRefusal is the body of an install that was refused, with the differences that stopped it.
type installRefusal struct {
	Status sif.Status `json:"status"`
	Errors sif.Errors `json:"errors"`
	*provision.Refusal
}

// provisioningReply answers a step of provisioning. The caller is an administrator, so it includes the causes that others are not shown.
func provisioningReply(result any, err error) (any, error) {
	if refusal, ok := errors.AsType[*provision.Refusal](err); ok {
		return reply{http.StatusConflict, installRefusal{sif.Refused, sif.Errors{{Code: sif.Conflict, Message: refusal.Error()}}, refusal}}, nil
	}
	if err != nil && fault.KindOf(err) == "" {
		err = fault.New(fault.Unavailable, "", "%v", err)
	}
	return result, err
}

func install(r *request, p *app.Provisioner) (any, error) {
	var destructive bool
	if err := r.read(func(in doc.Reader) doc.Fields { return doc.Fields{"allowDestructive": in.Bool(&destructive)} }); err != nil {
		return nil, err
	}
	return p.Install(r.Context(), destructive)
}

func drop(r *request, p *app.Provisioner) (any, error) {
	var yes bool
	if err := r.read(func(in doc.Reader) doc.Fields { return doc.Fields{"yes": in.Bool(&yes)} }); err != nil {
		return nil, err
	}
	if !yes {
		return nil, fault.New(fault.Malformed, `Send {"yes": true} to go ahead.`, "this removes every row of the domain's managed sources")
	}
	return p.Drop(r.Context())
}

func erase(r *request) (any, error) {
	var e app.EraseRequest
	err := r.read(func(in doc.Reader) doc.Fields {
		return doc.Fields{"entity": in.Text(&e.Entity), "key": in.Text(&e.Key), "uri": in.Text(&e.URI), "text": in.Text(&e.Text), "yes": in.Bool(&e.Yes)}
	})
	if err != nil {
		return nil, err
	}
	return r.d.Erase(r.Context(), r.who, e)
}

func listOutbox(r *request) (any, error) {
	limit, err := r.limit()
	if err != nil {
		return nil, err
	}
	return r.d.Outbox(r.Context(), r.who, r.URL.Query().Get("state"), limit)
}

func retry(r *request) (any, error) {
	var ids []string
	if err := r.read(func(in doc.Reader) doc.Fields { return doc.Fields{"ids": in.Texts(&ids)} }); err != nil {
		return nil, err
	}
	return r.d.Retry(r.Context(), r.who, ids...)
}
