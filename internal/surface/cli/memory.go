package cli

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/schollz/progressbar/v3"
	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/ontogate/ontogate/internal/base/doc"
	"github.com/ontogate/ontogate/internal/base/fault"
	"github.com/ontogate/ontogate/internal/base/nearest"
	"github.com/ontogate/ontogate/internal/memory"
	"github.com/ontogate/ontogate/internal/memory/vocabulary"
	"github.com/ontogate/ontogate/internal/rdf"
	"github.com/ontogate/ontogate/internal/rdf/sparql"
	"github.com/ontogate/ontogate/internal/rdf/sparql/results"
	"github.com/ontogate/ontogate/internal/rdf/syntax"
	"github.com/ontogate/ontogate/sif"
)

func (p *program) memory() *cobra.Command {
	return group("memory", "Add notes and facts to a domain's memory, and recall them", p.memoryRemember(),
		p.memoryPropose(&cobra.Command{
			Use: "ingest DOMAIN [FILE]", Short: "Propose facts",
			Example: `  ontogate memory ingest team facts.ttl --reason "From the deploy manifests"
  ontogate memory ingest team right.ttl --retract wrong.ttl
  ontogate memory ingest team --forget service:fraud
  ontogate memory ingest team --merge service:pay --into service:payments
  ontogate memory ingest team export.ttl --restore`,
		}, false),
		p.memoryPropose(&cobra.Command{Use: "lint DOMAIN [FILE]", Short: "Check facts without staging them", Example: "  ontogate memory lint team facts.ttl"}, true),
		p.memoryQuery(), p.memorySearch(), p.memoryDescribe(), p.memoryChanges(), p.memoryExport(), p.memoryStats())
}

func (p *program) onMemory(cmd *cobra.Command, work func(invocation, *memory.Memory) error) *cobra.Command {
	return p.onDomain(cmd, func(v invocation) error {
		m, err := v.d.Graph()
		if err != nil {
			return err
		}
		return work(v, m)
	})
}

func (p *program) memoryPropose(cmd *cobra.Command, lint bool) *cobra.Command {
	r := memory.Request{Lint: lint}
	var retract, format string
	var merge sif.Merge
	cmd.Long = cmd.Short + `. The extension of a file gives its syntax: Turtle unless it says otherwise.
The FILE "-" is standard input. The ontology's prefixes are predeclared.`
	p.onMemory(cmd, func(v invocation, m *memory.Memory) error {
		add := strings.Join(v.args, "")
		if merge.From != "" {
			r.Merge = &merge
		}
		if add+retract == "" && r.Forget == nil && r.Merge == nil {
			return usage(cmd, "give a FILE, --retract FILE, --forget IRI or --merge IRI")
		} else if add == "-" && retract == "-" {
			return usage(cmd, "only one of the files can be standard input")
		}
		for name, text := range map[*string]*memory.Text{&add: &r.Add, &retract: &r.Retract} {
			if *name == "" {
				continue
			}
			in, err := p.upload(*name)
			if err != nil {
				return err
			}
			defer in.Close()
			*text = memory.Text{Reader: in, Name: *name, Format: vocabulary.FormatOf(*name)}
			if *name == "-" {
				text.Name = "stdin"
			}
			if format != "" {
				if text.Format, err = graphFormat(format); err != nil {
					return err
				}
			}
		}
		response, err := m.Propose(v, v.who, r)
		if lint && response.Status == sif.OK && response.Added != nil {
			return p.print(response, func(t *text) { t.lintResponse(response) })
		}
		return p.printFacts(v, response, err)
	})
	cmd.Flags().StringVar(&retract, "retract", "", "a file of statements to withdraw")
	cmd.Flags().StringArrayVar(&r.Forget, "forget", nil, "retract all about this `IRI`")
	cmd.Flags().StringVar(&merge.From, "merge", "", "move the facts of this `IRI`, and the references to it")
	cmd.Flags().StringVar(&merge.Into, "into", "", "the `IRI` that --merge moves them to")
	cmd.MarkFlagsRequiredTogether("merge", "into")
	cmd.Flags().StringVar(&r.Reason, "reason", "", "why, for the reviewer")
	cmd.Flags().StringVar(&r.Amend, "amend", "", "extend this pending proposal of yours")
	cmd.Flags().BoolVar(&r.Restore, "restore", false, "bring back rows in any state, as an export has them")
	cmd.Flags().StringVar(&format, "format", "", "the syntax, whatever the extension: ttl, nt, nq, trig, jsonld or rdf")
	return cmd
}

// upload opens a file, or standard input. A large file shows on a terminal how far it has been read.
func (p *program) upload(name string) (io.ReadCloser, error) {
	if name == "-" {
		return io.NopCloser(p.in), nil
	}
	f, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	const large = 8 << 20
	errs, isFile := p.errs.(*os.File)
	if info, err := f.Stat(); err == nil && info.Size() > large && isFile && term.IsTerminal(int(errs.Fd())) {
		bar := progressbar.NewOptions64(info.Size(), progressbar.OptionSetWriter(errs), progressbar.OptionShowBytes(true),
			progressbar.OptionSetDescription("reading"), progressbar.OptionClearOnFinish())
		return new(progressbar.NewReader(f, bar)), nil
	}
	return f, nil
}

func graphFormat(name string) (syntax.Format, error) {
	format, known := syntax.FormatNamed(name)
	if !known {
		return "", fmt.Errorf("there is no syntax %q. Use ttl, nt, nq, trig, jsonld or rdf", nearest.Clip(name))
	}
	return format, nil
}

func (p *program) printFacts(v invocation, r sif.FactsResponse, err error) error {
	if err != nil {
		return err
	}
	return cmp.Or(p.print(r, func(t *text) { t.factsResponse(v.d.ID, r) }), exitFor(r.Status))
}

func (p *program) memoryQuery() *cobra.Command {
	var format, asOf string
	cmd := p.onMemory(&cobra.Command{
		Use: "query DOMAIN FILE", Short: "Run a SPARQL query",
		Long:    `Run a SPARQL query over the approved and the inferred facts. The FILE "-" is standard input.` + "\nThe ontology's prefixes are predeclared.",
		Example: `  echo 'SELECT ?s { ?s t:dependsOn service:ledger }' | ontogate memory query team -`,
	}, func(v invocation, m *memory.Memory) error {
		maxBytes := v.d.Workspace.Config.Limits.RequestBytes
		file, err := p.readFile(v.args[0], maxBytes)
		if err != nil {
			return err
		} else if len(file) > maxBytes {
			return fault.New(fault.TooLarge, "", "the query has more than %d bytes (limits.requestBytes)", maxBytes)
		}
		q, err := m.QueryAsOf(v, v.who, string(doc.Text(file)), asOf)
		if err != nil {
			return asAnswered(err)
		}
		for _, warning := range q.Warnings() {
			p.note("warning: %s", escapeInvisible(warning.String()))
		}
		if format == "" && q.Tabular() && p.humanOutput() {
			return p.printAnswer(v, q, m.Vocabulary().Prefixes)
		}
		out := bufio.NewWriter(p.out)
		if q.Tabular() {
			table := results.Format(strings.ToLower(cmp.Or(format, "json")))
			if table.MediaType() == "" {
				return fmt.Errorf("the answer of a SELECT or an ASK has no format %q. Use json, xml, csv or tsv", nearest.Clip(format))
			}
			return cmp.Or(q.WriteTable(v, out, table), out.Flush())
		}
		graph, err := graphFormat(cmp.Or(format, "ttl"))
		if err != nil {
			return err
		}
		return cmp.Or(q.WriteGraph(v, out, graph), out.Flush())
	})
	cmd.Flags().StringVar(&format, "format", "", "json, xml, csv or tsv; for CONSTRUCT and DESCRIBE ttl, nt or jsonld")
	addAsOfFlag(cmd, &asOf)
	completeFlag(cmd, "format", "json", "xml", "csv", "tsv", "ttl", "nt", "jsonld")
	return cmd
}

func (p *program) printAnswer(v invocation, q *memory.Query, prefixes rdf.Prefixes) error {
	if q.Form() == sparql.Ask {
		answer, err := q.Ask(v)
		if err != nil {
			return err
		}
		return p.print(nil, func(t *text) { t.line("%t", answer) })
	}
	table := [][]string{q.Vars()}
	err := q.Select(v, func(row []rdf.Term) error {
		cells := make([]string, len(row))
		for i, term := range row {
			if !term.IsZero() {
				cells[i] = prefixes.Format(term)
			}
		}
		table = append(table, cells)
		return nil
	})
	if err != nil {
		return err
	}
	return p.print(nil, func(t *text) {
		t.table("", table)
		t.line("%s", plural(len(table)-1, "row"))
	})
}

func (p *program) memoryDescribe() *cobra.Command {
	var opts memory.DescribeOptions
	cmd := p.onMemory(&cobra.Command{
		Use: "describe DOMAIN IRI", Short: "Show a resource's facts, and where each comes from", Example: "  ontogate memory describe team service:checkout --why",
	}, func(v invocation, m *memory.Memory) error {
		d, err := m.Describe(v, v.who, v.args[0], opts)
		if err != nil {
			return err
		}
		return p.print(d, func(t *text) { t.description(d) })
	})
	addAsOfFlag(cmd, &opts.AsOf)
	cmd.Flags().BoolVar(&opts.Why, "why", false, "follow each inferred fact down to assertions")
	cmd.Flags().IntVar(&opts.Limit, "limit", 100, "how many facts of each list to show at most")
	cmd.Flags().IntVar(&opts.Offset, "offset", 0, "how many facts of each list to skip")
	return cmd
}

func (p *program) memoryExport() *cobra.Command {
	var format string
	cmd := p.onMemory(&cobra.Command{
		Use: "export DOMAIN", Short: "Write the assertions as RDF", Example: "  ontogate memory export team > team.ttl",
	}, func(v invocation, m *memory.Memory) error {
		f, err := graphFormat(format)
		if err != nil {
			return err
		}
		out := bufio.NewWriter(p.out)
		return cmp.Or(m.Export(v, v.who, out, f), out.Flush())
	})
	cmd.Flags().StringVar(&format, "format", "ttl", "ttl, nt, nq, trig, jsonld or rdf")
	completeFlag(cmd, "format", syntax.Turtle, syntax.NTriples, syntax.NQuads, syntax.TriG, syntax.JSONLD)
	return cmd
}

func (p *program) memoryStats() *cobra.Command {
	return p.onMemory(&cobra.Command{Use: "stats DOMAIN", Short: "Count the facts", Example: "  ontogate memory stats team"}, func(v invocation, m *memory.Memory) error {
		stats, err := m.Stats(v, v.who)
		if err != nil {
			return err
		}
		return p.print(stats, func(t *text) { t.stats(stats, m.Vocabulary().Prefixes) })
	})
}
