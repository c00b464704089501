package limit_test

import (
	"errors"
	"testing"

	"github.com/ontogate/ontogate/internal/base/fault"
	"github.com/ontogate/ontogate/internal/base/limit"
	"github.com/ontogate/ontogate/sif"
)

func TestQueriesShareOneBudget(t *testing.T) {
	const mib = 1 << 20
	budget := limit.NewBudget(64 * mib)
	greedy := budget.Reserve()
	var err error
	for err == nil {
		err = greedy.Charge(1000)
	}
	if e, ok := errors.AsType[*sif.Error](err); !ok || e.Code != sif.LimitExceeded || greedy.Used() < 59*mib || greedy.Used() > 60*mib {
		t.Fatalf("alone it got %d bytes, and then %v", greedy.Used(), err)
	}
	other := budget.Reserve()
	if err := other.Charge(mib / 2); err != nil {
		t.Errorf("a small query beside it: %v", err)
	}
	if err := other.Charge(2 * mib); !errors.Is(err, fault.Busy) || other.Used() != mib/2 {
		t.Errorf("a large query beside it holds %d bytes, after %v", other.Used(), err)
	}
	greedy.Refund(10 * mib)
	if err := other.Charge(2 * mib); err != nil {
		t.Errorf("after a refund: %v", err)
	}
	greedy.Release()
	other.Release()
	if err := other.Charge(60 * mib); err != nil {
		t.Errorf("after both have ended: %v", err)
	}
}
