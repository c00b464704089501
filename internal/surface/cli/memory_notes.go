package cli

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ontogate/ontogate/internal/memory"
	"github.com/ontogate/ontogate/sif"
)

func (p *program) memoryRemember() *cobra.Command {
	var n sif.Note
	cmd := p.onMemory(&cobra.Command{
		Use: "remember DOMAIN [TEXT...]", Short: "Propose a note, or store a private one",
		Example: `  ontogate memory remember team "Refunds over 500 EUR need a second pair of eyes" --about payments
  ontogate memory remember team "I want small commits" --private --user mei`,
	}, func(v invocation, m *memory.Memory) error {
		n.Text = strings.Join(v.args, " ")
		response, err := m.Remember(v, v.who, n)
		return p.printFacts(v, response, err)
	})
	cmd.Flags().StringArrayVar(&n.About, "about", nil, "a `RESOURCE`: its IRI, label or key, or Entity/key")
	cmd.Flags().StringSliceVar(&n.Tags, "tag", nil, "a `WORD` to find it by")
	cmd.Flags().StringVar(&n.Source, "source", "", "the file, commit or thread that shows it")
	cmd.Flags().StringArrayVar(&n.Supersedes, "supersedes", nil, "the `IRI` of what it replaces")
	cmd.Flags().StringVar(&n.Expires, "expires", "", "a date, a time, or a duration such as 14d")
	cmd.Flags().BoolVar(&n.Private, "private", false, "store it at once, for the user alone")
	cmd.Flags().StringVar(&n.Share, "share", "", "propose the private note with this `IRI` as a shared one")
	return cmd
}

func addAsOfFlag(cmd *cobra.Command, to *string) {
	cmd.Flags().StringVar(to, "as-of", "", "answer as at this `TIME`, or just after this proposal")
}

func (p *program) memorySearch() *cobra.Command {
	var opts memory.SearchOptions
	cmd := p.onMemory(&cobra.Command{
		Use: "search DOMAIN [TEXT...]", Short: "Rank notes and facts by a question or some words", Example: "  ontogate memory search team who owns payments",
	}, func(v invocation, m *memory.Memory) error {
		opts.Brief = p.humanOutput()
		hits, err := m.Search(v, v.who, strings.Join(v.args, " "), opts)
		if err != nil {
			return err
		}
		return p.print(hits, func(t *text) {
			if len(hits.Results) == 0 {
				t.line("Nothing was found.")
			}
			t.hits("", hits.Results)
			for _, notice := range hits.Notices {
				t.line("%s", notice)
			}
		})
	})
	cmd.Flags().StringVar(&opts.Class, "class", "", "only resources of this class or entity")
	cmd.Flags().StringVar(&opts.About, "about", "", "only those about this `RESOURCE`")
	cmd.Flags().StringVar(&opts.Tag, "tag", "", "only those with this tag")
	cmd.Flags().StringVar(&opts.Since, "since", "", "only those that have gained a fact since this `TIME`")
	cmd.Flags().BoolVar(&opts.Outdated, "outdated", false, "also the notes that are superseded or have expired")
	cmd.Flags().IntVar(&opts.Limit, "limit", 10, "how many to list at most")
	cmd.Flags().IntVar(&opts.Tokens, "tokens", 0, "about how many tokens the answer may have")
	addAsOfFlag(cmd, &opts.AsOf)
	return cmd
}

func (p *program) memoryChanges() *cobra.Command {
	var since string
	var limit int
	cmd := p.onMemory(&cobra.Command{
		Use: "changes DOMAIN", Short: "List what was added and retracted", Example: "  ontogate memory changes team --since 2026-03-02",
	}, func(v invocation, m *memory.Memory) error {
		list, err := m.Changes(v, v.who, since, limit)
		if err != nil {
			return err
		}
		return p.print(list, func(t *text) { t.memoryChanges(list) })
	})
	cmd.Flags().StringVar(&since, "since", "7d", "from this `TIME` on, or after this proposal")
	cmd.Flags().IntVar(&limit, "limit", 20, "how many to list at most")
	return cmd
}

// hits writes each as a line of what it is, and its text and facts below that.
func (t *text) hits(indent string, hits []sif.Hit) {
	for _, h := range hits {
		var marks []string
		mark := func(applies bool, text string) {
			if applies {
				marks = append(marks, text)
			}
		}
		mark(h.State != "", h.State)
		mark(h.Date != "", h.Date)
		mark(h.About != nil, "about "+strings.Join(h.About, " "))
		mark(h.Source != "", "from "+h.Source)
		mark(h.SupersededBy != nil, "superseded by "+strings.Join(h.SupersededBy, " "))
		mark(h.Expired, "expired")
		mark(h.Unreviewed, "unreviewed")
		mark(h.Private, "private")
		t.line("%s%s", indent, strings.TrimSuffix(h.URI+"  "+strings.Join(marks, ", "), "  "))
		for line := range strings.Lines(strings.TrimSpace(h.Label + "\n" + h.Text)) {
			t.line("%s  %s", indent, strings.TrimSpace(line))
		}
		for _, property := range slices.Sorted(maps.Keys(h.Facts)) {
			t.line("%s  %s %s", indent, property, strings.Join(h.Facts[property], ", "))
		}
	}
}

func (t *text) memoryChanges(list memory.Changes) {
	if len(list.Changes) == 0 {
		t.line("Nothing has changed.")
	}
	for _, c := range list.Changes {
		t.line("%s", strings.TrimSuffix(fmt.Sprintf("%s  %s  by %s, approved by %s: %s", formatTime(c.At), c.ID, c.By, c.ApprovedBy, c.Reason), ": "))
		for _, line := range c.Retracted {
			t.line("  - %s", line)
		}
		for _, line := range c.Added {
			t.line("  + %s", line)
		}
	}
	if list.Next != "" {
		t.line("More follow with --since %s.", list.Next)
	}
}
