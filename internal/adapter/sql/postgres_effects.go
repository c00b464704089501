package sql

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"sync"

	"github.com/ontogate/ontogate/sif"
	"github.com/ontogate/ontogate/source"
)

// A postgresTracker takes the difference in the transaction's own row statistics, less the rows that it was told to write.
// Reading those takes time for every table of the database, so it starts only at the first write that can set anything off.
type postgresTracker struct {
	tx *tx
	// quiet is that of the dialect, and confirmed the writes for which that has been found true in this transaction.
	quiet     *sync.Map
	confirmed []tableVerb
	// tables holds what has been looked up in the catalog.
	tables map[*table]postgresTableFacts
	// expected is the statistics before that first write, plus the engine's rows since. It is nil until then.
	expected rowCounts
	// uncounted names what may fire, on a server that keeps no statistics.
	uncounted []sif.SideEffect
}

func (d *postgres) newTracker(t *tx) effectTracker {
	return &postgresTracker{tx: t, quiet: &d.quiet, tables: map[*table]postgresTableFacts{}}
}

// postgresTableFacts is the answer to [postgresFacts].
type postgresTableFacts struct {
	mayFire, counted, rowSecurity bool
	// triggers and rules are the verbs that one may intercept, as bits of pg_trigger.tgtype.
	triggers, rules int
	columns         string
}

var postgresVerbBits = map[sif.Verb]int{sif.Create: 4, sif.Delete: 8, sif.Update: 16}

// postgresMayFire asks whether a write to a table can reach further: by a trigger, a rule, a foreign key
// that does more than check, or because it is a view or has partitions. It is asked in each transaction,
// since a trigger may be added at any time.
const postgresMayFire = `SELECT c.relkind <> 'r' OR c.relhasrules OR c.relhassubclass OR c.relispartition
  OR EXISTS (SELECT FROM pg_trigger t WHERE t.tgrelid = c.oid AND (NOT t.tgisinternal OR t.tgfoid IN (
    '"RI_FKey_cascade_del"'::regproc, '"RI_FKey_setnull_del"'::regproc, '"RI_FKey_setdefault_del"'::regproc,
    '"RI_FKey_cascade_upd"'::regproc, '"RI_FKey_setnull_upd"'::regproc, '"RI_FKey_setdefault_upd"'::regproc)))`

// postgresInsertMayFire also asks for a function in a default.
const postgresInsertMayFire = postgresMayFire + `
  OR EXISTS (SELECT FROM pg_attrdef a JOIN pg_depend d ON d.classid = 'pg_attrdef'::regclass AND d.objid = a.oid
    WHERE a.adrelid = c.oid AND d.refclassid = 'pg_proc'::regclass)`

const postgresOfTable = ` FROM pg_class c WHERE c.oid = $1::text::regclass`

// postgresFacts also asks what may intercept the write: a row trigger that runs before or instead of it, on the table or one below it, or a rule.
const postgresFacts = postgresInsertMayFire + `,
  current_setting('track_counts'), row_security_active(c.oid),
  (WITH RECURSIVE tree(rel) AS (SELECT c.oid UNION SELECT inhrelid FROM pg_inherits JOIN tree ON inhparent = rel)
    SELECT bit_or(tgtype) FROM pg_trigger WHERE tgrelid = ANY (ARRAY(SELECT rel FROM tree)) AND tgenabled <> 'D' AND tgtype & 1 <> 0 AND tgtype & 66 <> 0),
  (SELECT bit_or(CASE ev_type WHEN '3' THEN 4 WHEN '4' THEN 8 WHEN '2' THEN 16 END) FROM pg_rewrite WHERE ev_class = c.oid AND is_instead),
  (SELECT string_agg(quote_ident(attname), ', ' ORDER BY attnum) FROM pg_attribute
    WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped AND has_column_privilege(attrelid, attnum, 'SELECT'))` + postgresOfTable

// postgresPlainName spells the table c as [table.plainName] does.
const postgresPlainName = `CASE WHEN pg_table_is_visible(c.oid) THEN '' ELSE (SELECT nspname FROM pg_namespace WHERE oid = c.relnamespace) || '.' END || c.relname`

// postgresCounts credits a partition's rows to its table. The counts may include earlier transactions of the session.
const postgresCounts = `SELECT ` + postgresPlainName + `, s.n_tup_ins, s.n_tup_upd, s.n_tup_del
FROM pg_stat_xact_user_tables s JOIN pg_class c ON c.oid = coalesce(pg_partition_root(s.relid), s.relid)
WHERE s.n_tup_ins + s.n_tup_upd + s.n_tup_del > 0`

// postgresNames lists a table's triggers, and the tables that its foreign keys write to, by the verb that fires them.
const postgresNames = `SELECT 'trigger ' || tgname, '', '' FROM pg_trigger
WHERE tgrelid = $1::text::regclass AND NOT tgisinternal AND tgtype & CASE $2 WHEN 'create' THEN 4 WHEN 'delete' THEN 8 ELSE 16 END <> 0
UNION ALL SELECT 'foreign key ' || conname, ` + postgresPlainName + `, CASE WHEN $2 = 'delete' AND confdeltype = 'c' THEN 'delete' ELSE 'update' END
FROM pg_constraint JOIN pg_class c ON c.oid = conrelid
WHERE confrelid = $1::text::regclass AND CASE $2 WHEN 'delete' THEN confdeltype WHEN 'update' THEN confupdtype ELSE 'a' END NOT IN ('a', 'r')`

func (p *postgresTracker) track(ctx context.Context, target *table, verb sif.Verb, rows int, _ []string, statement func() error) error {
	if p.expected == nil && !slices.Contains(p.confirmed, tableVerb{target.name, verb}) {
		_, known := p.tables[target]
		needsFacts := verb == sif.Create && !p.tx.config.Managed
		if quiet, _ := p.quiet.Load(target.name); quiet == true && p.tx.pipelined && !known && !needsFacts {
			return p.confirmQuiet(target, verb, statement)
		}
		if err := p.prepare(ctx, target, verb); err != nil {
			return err
		}
	}
	if p.expected != nil {
		p.expected[tableVerb{target.plainName, verb}] += rows
	}
	return statement()
}

// confirmQuiet asks [postgresMayFire] in the round trip of the write itself. If the answer has
// changed, it is too late to count what the write sets off, so the transaction must start over.
func (p *postgresTracker) confirmQuiet(target *table, verb sif.Verb, statement func() error) error {
	question := postgresMayFire + postgresOfTable
	if verb == sif.Create {
		question = postgresInsertMayFire + postgresOfTable
	}
	mayFire := false
	p.tx.holdBack(call{question, []any{target.name}, func(cells [][]byte) error {
		mayFire = string(cells[0]) == "t"
		return nil
	}})
	err := statement()
	if mayFire {
		p.quiet.Delete(target.name)
		return &source.Error{Failure: source.Contended, Err: errors.New("a write to " + target.name + " has come to have side effects")}
	}
	p.confirmed = append(p.confirmed, tableVerb{target.name, verb})
	return err
}

func (p *postgresTracker) noteIntercepted(target *table, verb sif.Verb) {
	if p.expected != nil {
		p.expected[tableVerb{target.plainName, verb}]--
	}
}

func (p *postgresTracker) interception(ctx context.Context, target *table, verb sif.Verb) (interception, error) {
	facts, err := p.facts(ctx, target)
	bit := postgresVerbBits[verb]
	return interception{possible: (facts.triggers|facts.rules)&bit != 0, byRule: facts.rules&bit != 0, rowSecurity: facts.rowSecurity, columns: facts.columns}, err
}

func (p *postgresTracker) facts(ctx context.Context, target *table) (postgresTableFacts, error) {
	facts, known := p.tables[target]
	if known {
		return facts, nil
	}
	answer, err := p.tx.queryStrings(ctx, postgresFacts, target.name)
	if err != nil {
		return facts, err
	}
	r := answer[0]
	facts = postgresTableFacts{mayFire: r[0] == "t", counted: r[1] == "on", rowSecurity: r[2] == "t", columns: r[5]}
	facts.triggers, _ = strconv.Atoi(r[3]) // null if there is none
	facts.rules, _ = strconv.Atoi(r[4])
	p.tables[target] = facts
	p.quiet.Store(target.name, !facts.mayFire)
	return facts, nil
}

// postgresKeyDefault gives a column's sequence, and its default, each if the user has the right to use it.
const postgresKeyDefault = `SELECT CASE WHEN has_sequence_privilege(s.oid, 'USAGE, SELECT') THEN s.oid END,
  CASE WHEN a.attgenerated = '' AND has_column_privilege(a.attrelid, a.attnum, 'INSERT')
    THEN '(' || pg_get_expr(d.adbin, d.adrelid) || ')::' || format_type(a.atttypid, a.atttypmod) END
FROM pg_attribute a LEFT JOIN pg_attrdef d ON d.adrelid = a.attrelid AND d.adnum = a.attnum
CROSS JOIN LATERAL (SELECT coalesce(substring(pg_get_expr(d.adbin, d.adrelid) FROM '^nextval\(''([^'']*)''::regclass\)$'),
  CASE WHEN a.attidentity <> '' THEN pg_get_serial_sequence($1, a.attname) END)::regclass::oid) s(oid)
WHERE a.attrelid = $1::text::regclass AND '"' || replace(a.attname, '"', '""') || '"' = $2`

func (*postgres) keyDefault(ctx context.Context, t *tx, target *table, c *column) (keyDefault, error) {
	rows, err := t.queryStrings(ctx, postgresKeyDefault, target.name, c.name)
	if err != nil || len(rows) == 0 {
		return keyDefault{}, err
	}
	if sequence := rows[0][0]; sequence != "" {
		return keyDefault{expression: rows[0][1], serial: true, last: "(SELECT currval(" + sequence + "::oid::regclass))"}, nil
	}
	return keyDefault{expression: rows[0][1]}, nil
}

func (p *postgresTracker) prepare(ctx context.Context, target *table, verb sif.Verb) error {
	facts, err := p.facts(ctx, target)
	if err != nil || !facts.mayFire {
		return err
	}
	if facts.counted {
		p.expected, err = p.counts(ctx)
		return err
	}
	named, err := p.tx.queryStrings(ctx, postgresNames, target.name, string(verb))
	for _, row := range named {
		p.uncounted = append(p.uncounted, sif.SideEffect{Cause: row[0], Table: row[1], Op: sif.Verb(row[2])})
	}
	return err
}

func (p *postgresTracker) counts(ctx context.Context) (rowCounts, error) {
	rows, err := p.tx.queryStrings(ctx, postgresCounts)
	counts := rowCounts{}
	for _, row := range rows {
		for i, verb := range []sif.Verb{sif.Create, sif.Update, sif.Delete} {
			n, _ := strconv.Atoi(row[1+i]) // a bigint
			counts[tableVerb{row[0], verb}] += n
		}
	}
	return counts, err
}

func (p *postgresTracker) effects(ctx context.Context, final bool) ([]sif.SideEffect, error) {
	if p.expected == nil {
		return p.uncounted, nil
	}
	if final { // deferred triggers would otherwise run only in the commit
		if _, err := p.tx.query(ctx, nil, "SET CONSTRAINTS ALL IMMEDIATE", nil, nil); err != nil {
			return nil, err
		}
	}
	counts, err := p.counts(ctx)
	for key, rows := range p.expected {
		counts[key] -= rows
	}
	for key, rows := range counts {
		// An update that moves a row to another partition is counted as a delete and an insert.
		if key.verb == sif.Update && rows < 0 {
			counts[tableVerb{key.table, sif.Create}] += rows
			counts[tableVerb{key.table, sif.Delete}] += rows
		}
	}
	return counts.effects(), err
}
