package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ontogate/ontogate/internal/app"
	"github.com/ontogate/ontogate/internal/base/nearest"
	"github.com/ontogate/ontogate/internal/state/audit"
	"github.com/ontogate/ontogate/sif"
)

func (p *program) audit() *cobra.Command {
	return group("audit", "Read, verify and replay the audit log, and undo writes", p.auditList(), p.auditUndo(), p.auditVerify(), p.auditReplay())
}

func (p *program) auditList() *cobra.Command {
	var f audit.Filter
	var since, entity, key string
	cmd := p.onDomain(&cobra.Command{
		Use: "list DOMAIN", Short: "List records, newest first",
		Long:    "List records, newest first. With --json each has its intent, its rows before and after, and its trace.",
		Example: "  ontogate audit list legal --kind write --since 7d\n  ontogate audit list legal --entity Client --key 42",
	}, func(v invocation) (err error) {
		if since != "" {
			if f.Since, err = audit.Since(since, v.d.Workspace.Now().In(v.d.Location)); err != nil {
				return err
			}
		}
		subject, err := v.d.AuditSubject(v.who, entity, []string{key})
		if err != nil {
			return err
		}
		page, err := v.d.AuditOf(v, v.who, subject, f)
		if err != nil {
			return err
		}
		return p.print(page, func(t *text) {
			table := [][]string{{"SEQ", "TIME", "KIND", "STATUS", "CALLER", "VIA", "WHAT"}}
			for _, r := range page.Records {
				table = append(table, []string{fmt.Sprint(r.Seq), formatTime(r.Time), r.Kind, r.Status, formatCallers(r), r.Surface, summarizeRecord(v.d, r)})
			}
			t.table("", table)
			if f.Kind == audit.Domain {
				printRuleChanges(t, page.Records)
			}
			if page.Next != 0 {
				t.line("More follow with --before %d.", page.Next)
			}
		})
	})
	flags := cmd.Flags()
	flags.StringVar(&f.Kind, "kind", "", "only this kind: "+strings.Join(audit.Kinds(), ", "))
	flags.StringVar(&f.Status, "status", "", "only this outcome, such as ok, refused or approved")
	flags.StringVar(&f.User, "by", "", "only what this user did, proposed or decided")
	flags.StringVar(&f.Proposal, "proposal", "", "only what concerns this proposal")
	flags.StringVar(&entity, "entity", "", "only what changed or saw rows of this entity")
	flags.StringVar(&key, "key", "", "only its row with this key, whose parts have commas between them")
	flags.StringVar(&since, "since", "", "only from this time on: 2024-03-01, or an age such as 2h")
	flags.Int64Var(&f.Before, "before", 0, "continue a list from this position")
	addLimitFlag(cmd, &f.Limit)
	completeFlag(cmd, "kind", audit.Kinds()...)
	return cmd
}

// formatCallers names who made a record and, for a decision, whose proposal it was.
func formatCallers(r audit.Record) string {
	switch {
	case r.Proposer == (sif.Caller{}):
		return formatCaller(r.Caller)
	case r.Caller == (sif.Caller{}): // it expired
		return formatCaller(r.Proposer)
	}
	return formatCaller(r.Proposer) + ", decided by " + formatCaller(r.Caller)
}

// printRuleChanges shows each rule before and after. It leaves out a first version, all of whose rules are new.
func printRuleChanges(t *text, records []audit.Record) {
	for _, r := range records {
		if r.Payload == nil || r.Version == nil || r.Version.Previous == "" {
			continue
		}
		for _, c := range r.Version.Changes {
			t.line("")
			t.line("Record %d %s %s", r.Seq, c.Verb(), c.Rule)
			for line := range strings.Lines(c.Before) {
				t.line("  - %s", strings.TrimSpace(line))
			}
			for line := range strings.Lines(c.After) {
				t.line("  + %s", strings.TrimSpace(line))
			}
		}
	}
}

// summarizeRecord describes an audit record in one line.
func summarizeRecord(d *app.Domain, r audit.Record) string {
	switch {
	case r.Payload == nil:
		return "(erased)"
	case r.Erasure != nil:
		return r.Erasure.Summary()
	case r.Version != nil:
		return r.Version.Summary()
	case len(r.Errors) > 0:
		return r.Errors[0].Message
	case len(r.Changes) > 0:
		parts := []string{d.Summarize(r.Changes, r.Operations()...)}
		for _, effect := range r.SideEffects {
			parts = append(parts, effect.String())
		}
		return strings.Join(parts, "; ")
	}
	var parts []string
	for _, op := range r.Operations() {
		parts = append(parts, strings.TrimSpace(string(op.Op)+" "+op.Entity+op.Command))
	}
	return strings.TrimSpace(r.Proposal + " " + nearest.List(parts) + " " + r.Comment)
}

func (p *program) auditVerify() *cobra.Command {
	var known string
	cmd := p.onDomain(&cobra.Command{
		Use: "verify DOMAIN", Short: "Check the hash chain, and print its head",
		Long: `Check the hash chain, and print its head. Keep the head somewhere else: without it,
a log that was truncated or rewritten from the start cannot be detected.`,
		Example: "  ontogate audit verify legal --head 9f2c...",
	}, func(v invocation) error {
		head, err := v.d.VerifyAudit(v, known)
		if err != nil {
			return err
		}
		return p.print(head, func(t *text) {
			t.line("The chain of %s is whole. Its head is %s", plural(int(head.Seq), "record"), head.Hash)
			if head.Redacted > 0 {
				t.line("Erasures have redacted %s.", plural(head.Redacted, "record"))
			}
		})
	})
	cmd.Flags().StringVar(&known, "head", "", "an earlier head that the chain must pass through")
	return cmd
}

func (p *program) auditReplay() *cobra.Command {
	var into string
	cmd := p.onDomain(&cobra.Command{
		Use: "replay DOMAIN", Short: "Make the recorded changes again in a fresh workspace",
		Example: "  ontogate audit replay legal --into ../rebuilt",
	}, func(v invocation) error {
		done, err := v.d.Replay(v, into)
		if err != nil {
			return err
		}
		return p.print(done, func(t *text) {
			t.line("Replayed %s from %s into %s.", plural(done.Changes, "change"), plural(done.Records, "record"), into)
			if len(done.Embedded) > 0 {
				t.line("These sources went into embedded files there, since their URL is the original's: %s", nearest.List(done.Embedded))
			}
			if len(done.Skipped) > 0 {
				t.line("These sources are not managed, and were left out: %s", nearest.List(done.Skipped))
			}
		})
	})
	cmd.Flags().StringVar(&into, "into", "", "the new workspace's folder")
	_ = cmd.MarkFlagRequired("into") // it was just defined
	return cmd
}
