package spans

import "testing"

func TestLiteralsAreLeftOut(t *testing.T) {
	for query, want := range map[string]string{
		`SELECT t1."it's 2" FROM "a" t1 WHERE t1."n" = $12::bigint LIMIT 51`:  `SELECT t1."it's 2" FROM "a" t1 WHERE t1."n" = $12::bigint LIMIT ?`,
		"SELECT `a` FROM t WHERE b IN (7, -1.5e3, X'6162', 0x63, 'it''s \"')": "SELECT `a` FROM t WHERE b IN (?, -?, X?, ?, ?)",
		"/* custom plan */SELECT '/*', '*/'":                                  "SELECT ?, ?",
	} {
		if got := withoutLiterals(query); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
