package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"strings"

	"github.com/ncruces/go-sqlite3/driver"

	"github.com/ontogate/ontogate/internal/app"
	"github.com/ontogate/ontogate/internal/app/scaffold"
	"github.com/ontogate/ontogate/internal/domain/access"
	"github.com/ontogate/ontogate/internal/memory"
	"github.com/ontogate/ontogate/sif"
)

// A workspace holds the legal domain, seeded.
type workspace struct {
	d                         *app.Domain
	who                       access.Principal
	home                      string
	rowProposal, factProposal string
}

func newWorkspace(ctx context.Context) *workspace {
	dir, err := os.MkdirTemp("", "ontogate-bench-")
	must(err)
	files, err := scaffold.Template("legal")
	must(err)
	_, err = scaffold.Write(dir, "legal", files)
	must(err)
	env := map[string]string{"ONTOGATE_LIMITS_RATE": "1000000"}
	w, err := app.Open(ctx, dir, app.Options{Resident: true, Env: func(name string) (string, bool) { return env[name], env[name] != "" }})
	must(err)
	s := new(workspace)
	s.d, err = w.Acquire("legal")
	must(err)
	s.who = s.d.Local(sif.Caller{User: "agent"}, app.CLI)
	p, err := s.d.Provisioner(s.who)
	must(err)
	_, err = p.Install(ctx, false)
	must(err)
	_, err = p.Seed(ctx)
	must(err)
	return s
}

func (s *workspace) close() {
	must(s.d.Workspace.Close())
	must(os.RemoveAll(s.d.Workspace.Dir))
}

// addRows writes to the source's file itself: one client for ten matters, and the rest as their time entries.
func (s *workspace) addRows(ctx context.Context, n int) {
	db, err := driver.Open("file:" + s.d.Workspace.EmbeddedPath("legal", "primary"))
	must(err)
	defer db.Close()
	clients := n / 200
	matters := n / 20
	insert := func(count int, into, values string) {
		_, err := db.ExecContext(ctx, fmt.Sprintf("WITH RECURSIVE n(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i + 1 < %d) INSERT INTO %s SELECT %s FROM n", count, into, values))
		must(err)
	}
	insert(clients, "client (client_number, name, kind, email)", "'CL-9' || i, 'Client ' || i, 'company', i || '@clients.example'")
	insert(matters, "matter (matter_number, title, practice_area, status, client, lead_lawyer, opened_date)",
		fmt.Sprintf("'MTR-2025-' || i, 'Matter ' || i, 'litigation', 'active', 'CL-9' || (i %% %d), 'derek@hartwell-okafor.example', '2025-01-01'", clients))
	insert(n-clients-matters, "time_entry (id, date, hours, description, rate, amount, matter, timekeeper)",
		fmt.Sprintf(`100 + i, date('2025-01-01', (i %% 365) || ' days'), '2.00', 'Work ' || i, '100.00', '200.00', 'MTR-2025-' || (i %% %d),
			json_array('miriam', 'derek', 'priya', 'tom', 'sofia', 'jonah') ->> (i %% 6) || '@hartwell-okafor.example'`, matters))
}

// parties returns four statements for each of so many parties, each of which opposes the next of its hundred.
func parties(prefix string, n int) string {
	var ttl strings.Builder
	for i := range n {
		fmt.Fprintf(&ttl, `party:%s-%d a l:Party ; l:handle "%[1]s-%[2]d" ; l:name "Holding %[1]s %[2]d" ; l:opposes party:%[1]s-%[3]d .`+"\n", prefix, i, i/100*100+(i+1)%min(n, 100))
	}
	return ttl.String()
}

func (s *workspace) stage(ctx context.Context, ttl string) string {
	m, err := s.d.Graph()
	must(err)
	response, err := m.Propose(ctx, s.who, memory.Turtle(sif.Facts{TTL: ttl, Reason: "From the register of companies."}))
	must(err)
	if response.Status != sif.Pending {
		log.Panic(response)
	}
	return response.Proposal
}

// addFacts takes the path of any import: proposed, validated and approved.
func (s *workspace) addFacts(ctx context.Context, n int) {
	for i := 0; i < n; i += 100_000 {
		_, err := s.d.Inbox.Approve(ctx, s.who, s.stage(ctx, parties(fmt.Sprint("p", i), min(n-i, 100_000)/4)), sif.Decision{})
		must(err)
	}
}

// propose leaves proposals waiting, of rows and of facts in turn, from as many agents as their limit asks for.
// Two are about one client's invoice, and a tenth about another's.
func (s *workspace) propose(ctx context.Context, n int) {
	const writeOff = "{op: transition, entity: Invoice, filters: {invoiceNumber: %s}, transition: WriteOff}"
	for i := range n / 2 {
		s.who.User = fmt.Sprint("agent", i/250)
		op := fmt.Sprintf("{op: delete, entity: Task, filters: {id: %d}}", 1+i%8)
		if i == 1 || i == 2 {
			op = fmt.Sprintf(writeOff, "INV-2024-0002")
		} else if i%5 == 3 {
			op = fmt.Sprintf(writeOff, "INV-2024-0003")
		}
		response := s.d.Submit(ctx, s.who, app.Submission{YAML: true, Text: fmt.Appendf(nil, "{reason: It was entered twice., operations: [%s]}", op)})
		if response.Status != sif.Pending {
			log.Panic(response.Errors)
		}
		facts := s.stage(ctx, fmt.Sprintf(`party:new-%d a l:Party ; l:handle "new-%[1]d" ; l:name "Newcomer %[1]d" ; l:owns party:frostway .`, i))
		if i == 0 {
			s.rowProposal = response.Proposal
			s.factProposal = facts
		}
	}
}
