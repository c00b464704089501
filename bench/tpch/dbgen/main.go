// Command dbgen writes the tables of TPC-H into a folder, each as a file for PostgreSQL's COPY.
// It is a module of its own, so that the product does not depend on the generator.
package main

import (
	"bufio"
	"flag"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/pingcap/go-tpc/tpch/dbgen"
)

// A table is a [dbgen.Loader] that writes the rows which each generated item has.
type table[T any] struct {
	*bufio.Writer
	rows func(item T) [][]any
}

func open[T any](name string, rows func(T) [][]any) table[T] {
	file, err := os.Create(filepath.Join(flag.Arg(0), name+".tsv"))
	if err != nil {
		log.Fatal(err)
	}
	return table[T]{bufio.NewWriterSize(file, 1<<20), rows}
}

func (t table[T]) Load(item any) (err error) {
	for _, row := range t.rows(item.(T)) {
		for _, cell := range row[:len(row)-1] {
			fmt.Fprint(t, cell, "\t")
		}
		_, err = fmt.Fprintln(t, row[len(row)-1]) // an error stays with the writer
	}
	return err
}

func main() {
	scale := flag.Int64("scale", 1, "the scale factor")
	flag.Parse()
	money := dbgen.FmtMoney
	tables := map[dbgen.Table]dbgen.Loader{
		dbgen.TRegion: open("regions", func(r *dbgen.Region) [][]any { return [][]any{{r.Code, r.Text, r.Comment}} }),
		dbgen.TNation: open("nations", func(n *dbgen.Nation) [][]any { return [][]any{{n.Code, n.Text, n.Join, n.Comment}} }),
		dbgen.TSupp: open("suppliers", func(s *dbgen.Supp) [][]any {
			return [][]any{{s.SuppKey, s.Name, s.Address, s.NationCode, s.Phone, money(s.Acctbal), s.Comment}}
		}),
		dbgen.TCust: open("customers", func(c *dbgen.Cust) [][]any {
			return [][]any{{c.CustKey, c.Name, c.Address, c.NationCode, c.Phone, money(c.Acctbal), c.MktSegment, c.Comment}}
		}),
		dbgen.TPart: open("parts", func(p *dbgen.Part) [][]any {
			return [][]any{{p.PartKey, p.Name, p.Mfgr, p.Brand, p.Type, p.Size, p.Container, money(p.RetailPrice), p.Comment}}
		}),
		dbgen.TPsupp: open("supplies", func(p *dbgen.Part) (rows [][]any) {
			for _, s := range p.S {
				rows = append(rows, []any{s.PartKey, s.SuppKey, s.Qty, money(s.SCost), s.Comment})
			}
			return rows
		}),
		dbgen.TOrder: open("orders", func(o *dbgen.Order) [][]any {
			return [][]any{{o.OKey, o.CustKey, string(o.Status), money(o.TotalPrice), o.Date, o.OrderPriority, o.Clerk, o.ShipPriority, o.Comment}}
		}),
		dbgen.TLine: open("lines", func(o *dbgen.Order) (rows [][]any) {
			for _, l := range o.Lines {
				rows = append(rows, []any{
					l.OKey, l.PartKey, l.SuppKey, l.LCnt, l.Quantity, money(l.EPrice), money(l.Discount), money(l.Tax),
					string(l.RFlag), string(l.LStatus), l.SDate, l.CDate, l.RDate, l.ShipInstruct, l.ShipMode, l.Comment,
				})
			}
			return rows
		}),
	}
	dbgen.InitDbGen(*scale)
	if err := dbgen.DbGen(tables, []dbgen.Table{dbgen.TNation, dbgen.TRegion, dbgen.TCust, dbgen.TSupp, dbgen.TPartPsupp, dbgen.TOrderLine}); err != nil {
		log.Fatal(err)
	}
	for _, t := range tables {
		if err := t.Flush(); err != nil {
			log.Fatal(err)
		}
	}
}
