// Vehicle is ontogate with guards and an action of its own, which stand between an agent and a cruise control.
package main

import (
	"context"
	"fmt"
	"io"
	"os"

	"github.com/ontogate/ontogate"
	"github.com/ontogate/ontogate/sif"
)

func main() { ontogate.Main(options(os.Stderr)...) }

// A reading is what a vehicle's sensors say.
type reading struct{ limit, metresAhead int64 }

// readings stands in for the sensors.
var readings = map[sif.Value]reading{"VAN-1": {limit: 100, metresAhead: 200}, "VAN-2": {limit: 100, metresAhead: 30}}

// guard asks a question about the requested speed. For a vehicle without readings it denies.
func guard(decide func(r reading, speed int64) sif.Verdict) func(context.Context, sif.Event) (sif.Verdict, error) {
	return func(_ context.Context, e sif.Event) (sif.Verdict, error) {
		r, ok := readings[e.Row.Get("plate")]
		if !ok {
			return sif.Verdict{}, fmt.Errorf("%s sends no readings", e.Row.Get("plate"))
		}
		return decide(r, e.Row.Get("requestedSpeed").(int64)), nil
	}
}

func options(controller io.Writer) []ontogate.Option {
	return []ontogate.Option{
		ontogate.WithGuard("withinSpeedLimit", guard(func(r reading, speed int64) sif.Verdict {
			return sif.Verdict{Allow: speed <= r.limit, Message: fmt.Sprintf("The limit here is %d km/h.", r.limit)}
		})),
		ontogate.WithGuard("safeDistance", guard(func(r reading, speed int64) sif.Verdict {
			return sif.Verdict{Allow: speed <= 2*r.metresAhead, Message: fmt.Sprintf("The gap ahead allows %d km/h.", 2*r.metresAhead)}
		})),
		// An action may be delivered twice, so it sets a speed and never adds to one.
		ontogate.WithAction("sendToController", func(_ context.Context, e sif.Event) error {
			_, err := fmt.Fprintf(controller, "%s: cruise at %d km/h\n", e.Row.Get("plate"), e.Row.Get("speed"))
			return err
		}),
	}
}
