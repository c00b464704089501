package app

import (
	"slices"
	"testing"

	"github.com/ontogate/ontogate/internal/state"
)

func TestEachTableIsDeclaredToErasure(t *testing.T) {
	declared := slices.Clone(valuelessTables)
	for _, store := range new(Domain).erasableStores() {
		declared = append(declared, store.Tables...)
	}
	for _, table := range declared {
		if !slices.Contains(state.Tables(), table) {
			t.Errorf("%s is declared, and no migration creates it", table)
		}
	}
	for _, table := range state.Tables() {
		if i := slices.Index(declared, table); i < 0 {
			t.Errorf("an erasure does not know %s: add it to a store of erasableStores or, if it can hold no one's data, to valuelessTables", table)
		} else if slices.Contains(declared[i+1:], table) {
			t.Errorf("%s is declared twice", table)
		}
	}
}
