package main

import (
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/ontogate/ontogate/bench/rig"
	"github.com/ontogate/ontogate/internal/app"
	"github.com/ontogate/ontogate/internal/state"
	"github.com/ontogate/ontogate/internal/state/audit"
	"github.com/ontogate/ontogate/sif"
)

// relayBatchSize is how many receipts a relay takes at a time when it is behind.
const relayBatchSize = 256

// measureChain appends copies of an update's audit record from both workspaces, as their relays do.
// That is the one step of a write which a domain's replicas cannot do side by side.
func measureChain(domains [2]*app.Domain, updates float64) {
	page, err := domains[0].Audit(ctx, domains[0].Local(sif.Caller{}, app.CLI), audit.Filter{Kind: audit.Write, Status: string(sif.OK), Limit: relayBatchSize})
	rig.Must(err)
	var appended atomic.Int64
	var all sync.WaitGroup
	start := time.Now()
	for _, d := range domains {
		all.Go(func() {
			for time.Since(start) < *duration/turns {
				entries := make([]audit.Entry, len(page.Records))
				ids := make([]string, len(entries))
				for i, r := range page.Records {
					entries[i] = audit.New(r.Kind, "copy", d.Local(r.Caller, app.CLI), time.Now())
					entries[i].Payload = r.Payload
					rig.Must(entries[i].Seal())
					ids[i] = entries[i].ID
				}
				rig.Must(d.Workspace.DB.Write(ctx, d.ID, func(tx *state.Tx) error {
					if _, err := audit.Logged(ctx, tx, ids...); err != nil {
						return err
					}
					return audit.Append(ctx, tx, d.ID, entries...)
				}))
				appended.Add(int64(len(entries)))
			}
		})
	}
	all.Wait()
	rate := float64(appended.Load()) / time.Since(start).Seconds()
	mustEqual("audit records", auditRecords(domains[0], "copy"), appended.Load())
	fmt.Printf("| %s | the chain's step, beside ontogate's updates | %.0f | %.0f | %.1f | |\n", rig.StoreName(*postgres), rate, updates, rate/updates)
}
