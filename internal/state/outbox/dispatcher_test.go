package outbox_test

import (
	"context"
	"log/slog"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ontogate/ontogate/internal/state"
	"github.com/ontogate/ontogate/internal/state/outbox"
	"github.com/ontogate/ontogate/internal/testutil/testspace"
)

func TestOneCourierAtATime(t *testing.T) {
	db, err := state.Open(t.Context(), filepath.Join(t.TempDir(), "state.db"))
	testspace.Must(t, err)
	defer db.Close()
	enqueue := func(id string) error {
		return db.Write(t.Context(), "d", func(tx *state.Tx) error {
			return outbox.Enqueue(t.Context(), tx, "d", outbox.Message{ID: id, Queue: id})
		})
	}
	var delivered []string
	now := time.Now()
	first := outbox.Dispatcher{DB: db, Domain: "d", Receiver: strings.ToLower, Now: func() time.Time { return now }, Log: slog.Default()}
	second := first
	second.Deliver = func(_ context.Context, m outbox.Message) error {
		delivered = append(delivered, m.ID+" by the second")
		return nil
	}
	first.Deliver = func(ctx context.Context, m outbox.Message) error {
		delivered = append(delivered, m.ID)
		if m.ID != "a" {
			return nil
		}
		if err := enqueue("b"); err != nil {
			return err
		}
		return second.Run(ctx)
	}
	testspace.Must(t, enqueue("a"))
	testspace.Must(t, first.Run(t.Context()))
	if !slices.Equal(delivered, []string{"a", "b"}) {
		t.Error(delivered)
	}
}
