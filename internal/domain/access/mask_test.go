package access_test

import (
	"testing"

	"github.com/ontogate/ontogate/internal/domain/access"
	"github.com/ontogate/ontogate/sif"
)

func TestMasks(t *testing.T) {
	for _, c := range []struct {
		mask        access.Mask
		value, want sif.Value
	}{
		{access.Email, "ann@mail.example", "a•••@mail.example"},
		{access.Email, " élodie.martin@mail.example ", "é•••@mail.example"},
		{access.Email, "jo@mail.example", "•••@mail.example"},
		{access.Email, "ann@mail.example, bo@mail.example", "•••"},
		{access.Email, "ann@mail.example (Ann Lee)", "•••"},
		{access.Email, "no address", "•••"},
		{access.Last4, "4242 4242 4242 1881", "••••1881"},
		{access.Last4, "東京都千代田区", "••••千代田区"},
		{access.Last4, "1234", "••••"},
		{access.Last4, "", ""},
		{access.Last4, nil, nil},
		{"", "whole", "whole"},
	} {
		got := c.mask.Apply(c.value)
		if got != c.want || c.mask.Covers(c.value) || c.mask.Covers(got) != (got != c.value) {
			t.Errorf("%s of %q is %q, want %q; or Covers confuses the two", c.mask, c.value, got, c.want)
		}
	}
}
