package limit_test

import (
	"context"
	"errors"
	"io"
	"runtime"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/ontogate/ontogate/internal/base/fault"
	"github.com/ontogate/ontogate/internal/base/limit"
)

// These tests run on a simulated clock.

func TestCallersShareWhatIsInFlight(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a := limit.NewAdmission(limit.Defaults())
		fill := func(user string) (running []context.Context) {
			for {
				ctx, err := a.Enter(t.Context(), limit.Caller{User: user})
				if errors.Is(err, fault.Busy) {
					return running
				}
				running = append(running, ctx)
			}
		}
		first := fill("first")
		for range 10 { // quick requests earn it its share
			ctx, _ := a.Enter(t.Context(), limit.Caller{User: "second"})
			limit.Leave(ctx)
		}
		if second := fill("second"); len(first) != 8 || len(second) != 5 {
			t.Fatalf("the callers got %d and %d", len(first), len(second))
		}
		admitted := make(chan error, 1)
		go func() {
			_, err := a.Enter(t.Context(), limit.Caller{User: "first"})
			admitted <- err
		}()
		for i, ctx := range first {
			synctest.Wait()
			if len(admitted) > 0 {
				t.Fatalf("one more started beside %d", 8-i)
			}
			limit.Leave(ctx)
			limit.Leave(ctx)
		}
		if err := <-admitted; err != nil {
			t.Error(err)
		}
	})
}

func TestAbandonedRequestsEarnNoPlace(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a := limit.NewAdmission(limit.Defaults())
		_, _ = a.Enter(t.Context(), limit.Caller{User: "other"})
		for range 10 {
			ctx, hangUp := context.WithCancel(t.Context())
			ctx, _ = a.Enter(ctx, limit.Caller{})
			hangUp()
			limit.Leave(ctx)
		}
		_, first := a.Enter(t.Context(), limit.Caller{})
		_, second := a.Enter(t.Context(), limit.Caller{})
		if first != nil || !errors.Is(second, fault.Busy) {
			t.Errorf("its next two requests got %v and %v", first, second)
		}
	})
}

func TestAFastCallerIsSlowedToItsRate(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a := limit.NewAdmission(limit.Defaults())
		start := time.Now()
		for i := range 3000 {
			ctx, err := a.Enter(t.Context(), limit.Caller{})
			if err != nil {
				t.Fatal(i, err)
			}
			if i == 0 { // as much as a thousand more
				_, _ = io.Copy(io.Discard, limit.Metered(ctx, io.NopCloser(strings.NewReader(strings.Repeat("x", 1000*16<<10)))))
			}
			limit.Leave(ctx)
		}
		if took := time.Since(start).Round(10 * time.Millisecond); took != 3900*time.Millisecond {
			t.Errorf("with a burst of a hundred, that took %s", took)
		}
	})
}

func TestAWriteCountsAsFourBesideOtherCallers(t *testing.T) {
	for others, want := range []time.Duration{900 * time.Millisecond, 3900 * time.Millisecond} {
		synctest.Test(t, func(t *testing.T) {
			a := limit.NewAdmission(limit.Defaults())
			for range others {
				_, _ = a.Enter(t.Context(), limit.Caller{User: "other"})
			}
			start := time.Now()
			for range 1000 {
				ctx, _ := a.Enter(t.Context(), limit.Caller{})
				limit.CountWrite(ctx)
				limit.Leave(ctx)
			}
			if took := time.Since(start).Round(100 * time.Millisecond); took != want {
				t.Errorf("beside %d other callers, a thousand writes took %s", others, took)
			}
		})
	}
}

func TestLongComputationsLeaveAProcessorToOthers(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(2))
	for others, want := range []time.Duration{time.Second, 4 * time.Second} {
		synctest.Test(t, func(t *testing.T) {
			a := limit.NewAdmission(limit.Defaults())
			for range others {
				_, _ = a.Enter(t.Context(), limit.Caller{User: "other"})
			}
			start := time.Now()
			var all sync.WaitGroup
			for range 4 {
				all.Go(func() {
					ctx, _ := a.Enter(t.Context(), limit.Caller{})
					defer limit.Leave(ctx)
					ctx = limit.Paced(ctx)
					for i := 0; i < 10_000 && ctx.Err() == nil; i++ {
						time.Sleep(100 * time.Microsecond)
					}
				})
			}
			all.Wait()
			if took := time.Since(start).Round(time.Second); took != want {
				t.Errorf("beside %d other callers, four seconds of work took %s", others, took)
			}
		})
	}
}
