package app_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ontogate/ontogate/internal/app"
	"github.com/ontogate/ontogate/internal/base/fault"
	"github.com/ontogate/ontogate/internal/state/audit"
	"github.com/ontogate/ontogate/internal/testutil/testserver"
	"github.com/ontogate/ontogate/internal/testutil/testspace"
	"github.com/ontogate/ontogate/sif"
)

func TestEditsArePickedUp(t *testing.T) {
	t.Parallel()
	dir := testspace.Dir(t, shop)
	w := testspace.Open(t, dir, app.Options{})
	const ontology, colours = "domains/shop/shop.ontology.yaml", "[{op: find, entity: Tag, fields: [colour]}]"

	testspace.Edit(t, dir, ontology, "properties: {name: string}", "properties: {name: string, colour: strnig}")
	testspace.Eventually(t, "the mistake shows", func() bool { return w.Status("shop").Err != nil })
	if err := w.Status("shop").Err; !strings.Contains(err.Error(), ontology+":") || !strings.Contains(err.Error(), "Did you mean string?") {
		t.Errorf("got %v", err)
	}
	last := testspace.Domain(t, w, "shop")
	testspace.Want(t, last, sif.OK, "[{op: find, entity: Tag}]")

	testspace.Edit(t, dir, ontology, "strnig", "string")
	testspace.Eventually(t, "the new version is served", func() bool { return testspace.Domain(t, w, "shop") != last })
	d := testspace.Domain(t, w, "shop")
	if e := testspace.Want(t, d, sif.Failed, colours).Errors[0]; !strings.Contains(e.Error(), "ontogate provision install") {
		t.Errorf("a store that is behind says %v", e)
	}
	p, err := d.Provisioner(testspace.As(d, "", ""))
	testspace.Must(t, err)
	_, err = p.Install(t.Context(), false)
	testspace.Must(t, err)
	testspace.Want(t, d, sif.OK, colours)

	testspace.Must(t, os.CopyFS(filepath.Join(dir, "domains/second"), os.DirFS(shop)))
	testspace.Want(t, testspace.Domain(t, w, "Second"), sif.OK, "[{op: create, entity: Tag, data: {name: first}}]")
	testspace.Must(t, os.RemoveAll(filepath.Join(dir, "domains/second")))
	testspace.Eventually(t, "the domain is gone", func() bool { return errors.Is(w.Status("second").Err, fault.NotFound) })
}

func TestUnreachableSourceAffectsOnlyItselfAndRecovers(t *testing.T) {
	t.Parallel()
	proxy := testserver.NewProxy(t, testserver.Postgres(t))
	w := testspace.Open(t, testspace.Dir(t, shop), app.Options{Env: testspace.Env(map[string]string{"SHOP_REVIEWS": proxy.URL})})
	d := testspace.Domain(t, w, "shop")
	const write = "{idempotencyKey: k, operations: [{op: create, entity: Review, data: {author: cy@x}}]}"

	proxy.Cut()
	if r := testspace.Want(t, d, sif.Failed, write); !r.Retryable || strings.Contains(testspace.JSON(t, r), "127.0.0.1") {
		t.Errorf("got %s", testspace.JSON(t, r))
	}
	testspace.Want(t, d, sif.OK, "[{op: create, entity: Tag, data: {name: meanwhile}}]")
	proxy.Restore()

	// The commit arrives, and its answer does not.
	proxy.CutAt("COMMIT\x00", true)
	testspace.Want(t, d, sif.Unknown, write)
	proxy.Restore()
	testspace.Eventually(t, "a repeat is answered", func() bool { return testspace.Run(d, testspace.As(d, "", ""), write).Status == sif.OK })
	if r := testspace.Want(t, d, sif.OK, "[{op: find, entity: Review, filters: {author: cy@x}}]"); len(r.Results[0].Rows) != 1 {
		t.Errorf("got %s", testspace.JSON(t, r))
	}
	if records := logged(t, d, audit.Filter{Rows: []string{audit.RowName("Review", int64(4))}}); len(records) != 1 {
		t.Errorf("the write has %d records", len(records))
	}
}

func TestUnreachableStateStoreLosesNoRecord(t *testing.T) {
	t.Parallel()
	proxy := testserver.NewProxy(t, testserver.Postgres(t))
	w := testspace.Open(t, testspace.Dir(t, shop), app.Options{Resident: true, Env: testspace.Env(map[string]string{"ONTOGATE_STATE": proxy.URL})})
	d := testspace.Domain(t, w, "shop")
	proxy.Cut()
	testspace.Want(t, d, sif.OK, "[{op: create, entity: Tag, data: {name: meanwhile}}]")
	if r := testspace.Want(t, d, sif.Failed, takeTwoCups); !r.Retryable {
		t.Errorf("got %s", testspace.JSON(t, r))
	}
	proxy.Restore()
	testspace.Eventually(t, "the write is in the log", func() bool {
		records, _ := audit.List(t.Context(), w.DB, "shop", audit.Filter{Rows: []string{audit.RowName("Tag", "meanwhile")}, Limit: 9})
		return len(records) == 1
	})
}

func TestAReplacedVersionClosesWithItsLastUser(t *testing.T) {
	t.Parallel()
	dir := testspace.Dir(t, shop)
	w := testspace.Open(t, dir, app.Options{})
	first, err := w.Acquire("shop")
	testspace.Must(t, err)
	second, err := w.Acquire("shop")
	testspace.Must(t, err)
	testspace.Edit(t, dir, "domains/shop/domain.yaml", "name: Shop", "name: The shop")
	testspace.Eventually(t, "the new version is served", func() bool { return w.Status("shop").Served.Name == "The shop" })

	const find = "[{op: find, entity: Tag}]"
	first.Release()
	testspace.Want(t, second, sif.OK, find)
	second.Release()
	testspace.Want(t, second, sif.Failed, find)
	testspace.Want(t, testspace.Domain(t, w, "shop"), sif.OK, find)
}
