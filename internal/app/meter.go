package app

import (
	"sync/atomic"
	"time"

	"github.com/ontogate/ontogate/sif"
)

// A Meter is told what this process does, for its metrics.
type Meter struct {
	BackupFailures atomic.Int64
	// Batch, once it is set, is called after each batch.
	Batch atomic.Pointer[func(domain, surface string, status sif.Status, took time.Duration)]
}

func (m *Meter) batch(domain, surface string, status sif.Status, start time.Time) {
	if observe := m.Batch.Load(); observe != nil {
		(*observe)(domain, surface, status, time.Since(start))
	}
}
