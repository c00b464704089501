package api

import (
	"net/http"
	"strings"

	"github.com/ontogate/ontogate/internal/app"
	"github.com/ontogate/ontogate/internal/base/tabular"
	"github.com/ontogate/ontogate/sif"
)

func fileRoutes() []Route {
	return []Route{
		{
			Method: http.MethodPost, Path: "/import/{entity}", Summary: "Create the rows of a CSV, TSV, xlsx, JSON or JSON Lines file", handle: importRows,
			Query: []string{"onExisting", "on", "dryRun", "name", "column", "ignore", "dateOrder", "decimalMark", "sheet", "encoding", "reason", "idempotencyKey"},
		},
		{Method: http.MethodPost, Path: "/export", Summary: "All the rows of a find, as CSV or JSON Lines", Query: []string{"format"}, handle: exportRows},
	}
}

// repeatable lists the parameters of an import that may be given more than once.
var repeatable = []string{"on", "column", "ignore"}

// rowFileTypes are the media types of the files that can be imported. The content tells which one a body is.
var rowFileTypes = []string{"text/csv", "text/tab-separated-values", "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet", "application/json", "application/jsonl"}

func importRows(r *request) (_ any, err error) {
	query := r.URL.Query()
	in := app.ImportRequest{
		Entity: r.PathValue("entity"), Name: query.Get("name"), File: r.Body, Reason: query.Get("reason"), IdempotencyKey: query.Get("idempotencyKey"),
		OnExisting: sif.OnExisting(query.Get("onExisting")), On: query["on"],
		FileOptions: app.FileOptions{DateOrder: query.Get("dateOrder"), DecimalMark: query.Get("decimalMark"), Sheet: query.Get("sheet"), Encoding: query.Get("encoding")},
	}
	if in.DryRun, err = r.flag("dryRun"); err != nil {
		return nil, err
	}
	if err := in.MapColumns(query["column"], query["ignore"]); err != nil {
		return nil, err
	}
	imported := r.d.Import(r.Context(), r.who, in)
	if imported.Response.RetryAfter > 0 {
		return imported.Response, nil
	}
	return reply{statusOf(imported.Response.Status), imported}, nil
}

func exportRows(r *request) (any, error) {
	text, err := r.body(r.d.Workspace.Config.Limits.RequestBytes)
	if err != nil {
		return nil, err
	}
	return negotiate(r, r.URL.Query().Get("format"), tabular.Formats(), func(w *stream, format tabular.Format) error {
		_, err := r.d.Export(r.Context(), r.who, app.ExportRequest{Text: text, YAML: strings.Contains(r.Header.Get("Content-Type"), "yaml"), Format: format}, w)
		return err
	})
}
