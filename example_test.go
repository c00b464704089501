package ontogate_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/ontogate/ontogate"
	"github.com/ontogate/ontogate/domains"
	"github.com/ontogate/ontogate/sif"
)

// An agent asks to write an invoice off, and a person approves.
func Example() {
	ctx := context.Background()
	dir, _ := os.MkdirTemp("", "workspace")
	defer os.RemoveAll(dir)
	check(os.CopyFS(filepath.Join(dir, "domains"), domains.Files))

	workspace, err := ontogate.Open(ctx, dir)
	check(err)
	defer workspace.Close()
	legal, err := workspace.Domain("legal")
	check(err)
	check(legal.Seed(ctx))

	response := legal.Submit(ctx, sif.Caller{User: "assistant"}, sif.Batch{
		Reason: "The client has closed down",
		Operations: []sif.Op{{
			Op: sif.Transition, Entity: "Invoice", Transition: "WriteOff",
			Filters: sif.Filters{"invoiceNumber": sif.Is("INV-2024-0003")},
		}},
	})
	fmt.Println(response.Status)

	miriam := sif.Caller{User: "miriam", Role: "manager"}
	waiting, err := legal.Proposals(ctx, miriam, sif.StatePending)
	check(err)
	approved, err := legal.Approve(ctx, waiting[0].ID, sif.Decision{Caller: miriam})
	check(err)
	fmt.Println(approved.Summary, "is", approved.State)

	_, err = legal.Reject(ctx, approved.ID, sif.Decision{Caller: miriam})
	fmt.Println(errors.Is(err, ontogate.ErrConflict))
	// Output:
	// pending
	// WriteOff Invoice INV-2024-0003 (total 1440.00) is approved
	// true
}

func check(err error) {
	if err != nil {
		log.Panic(err)
	}
}

// noDeletes is an authorizer.
type noDeletes struct{}

func (noDeletes) Authorize(_ context.Context, plan sif.Plan) (sif.Ruling, error) {
	for _, use := range plan.Uses {
		if use.Op == sif.Delete {
			return sif.Ruling{Message: "Nothing is deleted during the audit."}, nil
		}
	}
	return sif.Ruling{Allow: true}, nil
}

func ExampleWithAuthorizer() {
	ctx := context.Background()
	dir, _ := os.MkdirTemp("", "workspace")
	defer os.RemoveAll(dir)
	check(os.CopyFS(filepath.Join(dir, "domains"), domains.Files))

	workspace, err := ontogate.Open(ctx, dir, ontogate.WithAuthorizer(noDeletes{}))
	check(err)
	defer workspace.Close()
	vet, err := workspace.Domain("vet")
	check(err)

	batch, err := sif.Parse([]byte(`[{"op": "delete", "entity": "Pet", "filters": {"name": "Rex"}}]`))
	check(err)
	fmt.Println(vet.Submit(ctx, sif.Caller{}, batch).Errors[0].Message)
	// Output: Nothing is deleted during the audit.
}
