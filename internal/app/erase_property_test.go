package app_test

import (
	"bytes"
	"database/sql"
	"encoding/json"
	"fmt"
	"io/fs"
	"log/slog"
	"maps"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/s2"

	"github.com/ontogate/ontogate/internal/app"
	"github.com/ontogate/ontogate/internal/domain/access"
	"github.com/ontogate/ontogate/internal/memory"
	"github.com/ontogate/ontogate/internal/rdf/syntax"
	"github.com/ontogate/ontogate/internal/state"
	"github.com/ontogate/ontogate/internal/state/audit"
	"github.com/ontogate/ontogate/internal/state/review"
	"github.com/ontogate/ontogate/internal/testutil/testserver"
	"github.com/ontogate/ontogate/internal/testutil/testspace"
	"github.com/ontogate/ontogate/sif"
)

// A gym is a workspace whose members are rows of a database, and whose coaches are in the memory. No delivery of its arrives.
type gym struct {
	*testing.T
	*app.Domain
	dir    string
	env    map[string]string
	opts   app.Options
	staff  access.Principal
	random *rand.Rand
}

// openGym takes settings as environment variables.
func openGym(t *testing.T, env map[string]string, opts app.Options) *gym {
	hook := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusServiceUnavailable) }))
	t.Cleanup(hook.Close)
	g := &gym{T: t, dir: testspace.Dir(t, "testdata/gym"), env: map[string]string{"GYM_HOOK": hook.URL}, opts: opts, random: rand.New(rand.NewPCG(1, 1))}
	maps.Copy(g.env, env)
	g.opts.Log = slog.New(slog.NewTextHandler(t.Output(), &slog.HandlerOptions{Level: slog.LevelError}))
	g.opts.Env = testspace.Env(g.env)
	return g.reopen()
}

// reopen returns another process's view of the workspace.
func (g *gym) reopen() *gym {
	other := *g
	other.Domain = testspace.Domain(g.T, testspace.Open(g.T, g.dir, g.opts), "gym")
	other.staff = testspace.As(other.Domain, "staff", "agent")
	return &other
}

func (g *gym) must(_ any, err error) {
	g.Helper()
	testspace.Must(g.T, err)
}

func (g *gym) run(want sif.Status, format string, args ...any) sif.Response {
	g.Helper()
	response := testspace.Run(g.Domain, g.staff, fmt.Sprintf(format, args...))
	if response.Status != want {
		g.Fatalf("%s\ngot %s, want the status %s", fmt.Sprintf(format, args...), testspace.JSON(g.T, response), want)
	}
	return response
}

func (g *gym) approve(id string) {
	g.Helper()
	g.must(g.Inbox.Approve(g.Context(), testspace.As(g.Domain, "staff", "boss"), id, sif.Decision{}))
}

// commit runs a batch, and approves it if it must be.
func (g *gym) commit(format string, args ...any) {
	g.Helper()
	response := testspace.Run(g.Domain, g.staff, fmt.Sprintf(format, args...))
	if response.Status == sif.Pending {
		g.approve(response.Proposal)
	} else if response.Status != sif.OK {
		g.Fatal(testspace.JSON(g.T, response))
	}
}

func (g *gym) memory() *memory.Memory {
	m, err := g.Graph()
	testspace.Must(g.T, err)
	return m
}

func (g *gym) note(who access.Principal, n sif.Note) {
	g.Helper()
	response, err := g.memory().Remember(g.Context(), who, n)
	if err != nil || response.Status != sif.OK && response.Status != sif.Pending {
		g.Fatal(testspace.JSON(g.T, response), err)
	}
}

func (g *gym) erase(r app.EraseRequest) app.Erased {
	g.Helper()
	r.Yes = true
	done, err := g.Erase(g.Context(), g.staff, r)
	testspace.Must(g.T, err)
	return done
}

// contents returns, in lower case, each table of the state store, each file under .ontogate, and the receipts of a source on PostgreSQL.
func (g *gym) contents() map[string]string {
	g.Helper()
	g.must(g.VerifyAudit(g.Context(), ""))
	all := g.files()
	for _, table := range state.Tables() {
		var text bytes.Buffer
		testspace.Must(g.T, g.Workspace.DB.Query(g.Context(), "SELECT * FROM "+table, nil, func(row state.Scanner) error { return dumpRow(&text, row.(*sql.Rows)) }))
		all[table] = strings.ToLower(text.String())
	}
	if url := g.env["GYM_PRIMARY"]; url != "" {
		db, err := sql.Open("pgx", url)
		testspace.Must(g.T, err)
		defer db.Close()
		var table, text string
		testspace.Must(g.T, db.QueryRowContext(g.Context(), "SELECT oid::regclass::text FROM pg_class WHERE relname LIKE '%receipts' AND relkind = 'r'").Scan(&table))
		testspace.Must(g.T, db.QueryRowContext(g.Context(), "SELECT coalesce(string_agg(r::text, ''), '') FROM "+table+" r").Scan(&text))
		all["receipts"] = strings.ToLower(text)
	}
	return all
}

// files returns those under .ontogate, in lower case.
func (g *gym) files() map[string]string {
	all := map[string]string{}
	_ = filepath.WalkDir(filepath.Join(g.dir, app.StoreDir), func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() { // with PostgreSQL there may be none
			text, err := os.ReadFile(path)
			testspace.Must(g.T, err)
			all[entry.Name()] = strings.ToLower(string(text))
		}
		return nil
	})
	return all
}

// dumpRow also writes what the memory's blocks hold compressed.
func dumpRow(to *bytes.Buffer, row *sql.Rows) error {
	columns, err := row.Columns()
	if err != nil {
		return err
	}
	cells := make([]any, len(columns))
	for i := range cells {
		cells[i] = new(sql.Null[[]byte])
	}
	if err := row.Scan(cells...); err != nil {
		return err
	}
	for i, cell := range cells {
		value := cell.(*sql.Null[[]byte]).V
		if columns[i] == "block" {
			if value, err = s2.Decode(nil, value[1:]); err != nil {
				return err
			}
		}
		to.Write(append(value, '\n'))
	}
	return nil
}

// holders returns the names of the contents that have one of some texts, and a sample of each.
func holders(contents map[string]string, texts ...string) map[string]string {
	found := map[string]string{}
	for name, content := range contents {
		for _, text := range texts {
			if i := strings.Index(content, strings.ToLower(text)); i >= 0 {
				found[name] = content[max(0, i-200):min(len(content), i+100)]
			}
		}
	}
	return found
}

func (g *gym) wantGone(texts ...string) {
	g.Helper()
	for name, sample := range holders(g.contents(), texts...) {
		g.Errorf("%s still holds one of %q: %q", name, texts, sample)
	}
}

// A person is a member or a coach. Secrets are the values that are or were theirs alone.
type person struct {
	id                        int
	first, last, email, phone string
	secrets                   []string
}

func (p *person) handle() string { return "c" + strings.ToLower(p.last[:7]) }

// secret returns a word that nothing else has.
func (g *gym) secret(p *person) string {
	word := []byte{byte('A' + g.random.IntN(26))}
	for range 9 {
		word = append(word, byte('a'+g.random.IntN(26)))
	}
	p.secrets = append(p.secrets, string(word))
	return string(word)
}

func (g *gym) newPerson(id int) *person {
	p := &person{id: id, first: []string{"Ann", "Zoë"}[id%2]}
	p.last = g.secret(p) + []string{"", "-O'Neil", ` "Jr" <é>`}[g.random.IntN(3)]
	p.email = g.secret(p) + "@mail.example"
	p.phone = g.secret(p)
	return p
}

func (p *person) data() string {
	return fmt.Sprintf(`{"first": %q, "last": %q, "email": %q, "phone": %q, "city": "Bern", "born": "198%d-03-01"}`, p.first, p.last, p.email, p.phone, p.id)
}

// memberEvents are the ways in which a member's values reach the stores.
func (g *gym) memberEvents(p *person) []func() {
	intern := testspace.As(g.Domain, "intern", "ida")
	about := []string{fmt.Sprint("Member/", p.id)}
	return []func(){
		func() { g.run(sif.OK, `[{op: find, entity: Member, filters: {email: %q}}]`, p.email) },
		func() {
			g.run(sif.OK, `[{op: find, entity: Member, filters: {last: %q}, fields: [city]}]`, strings.ToUpper(p.last))
		},
		func() { g.run(sif.Refused, `[{op: create, entity: Member, data: %s}]`, p.data()) },
		func() {
			g.run(sif.Refused, `[{op: update, entity: Member, filters: {id: %d}, data: {phone: %s, born: never}}]`, p.id, g.secret(p))
		},
		func() {
			g.run(sif.OK, `{idempotencyKey: k%d, operations: [{op: update, entity: Member, filters: {id: %d}, data: {phone: %s}}, {op: find, entity: Member, fields: [email, last]}]}`,
				g.random.Int(), p.id, g.secret(p))
		},
		func() {
			g.run(sif.OK, `[{op: call, command: change_phone, args: {member: %d, phone: %s}}]`, p.id, g.secret(p))
		},
		func() {
			g.run(sif.OK, `{idempotencyKey: k%d, operations: [{op: create, entity: Payment, data: {amount: 5, member: %d}}, {op: find, entity: Payment, fields: [member.email], relations: [{rel: member}]}]}`,
				g.random.Int(), p.id)
		},
		func() {
			g.run(sif.Pending, `{reason: %q, operations: [{op: update, entity: Member, filters: {id: %d}, data: {city: Zug, phone: %s}}]}`, "Asked for by "+p.email, p.id, g.secret(p))
		},
		func() {
			g.commit(`[{op: update, entity: Member, filters: {email: %q}, data: {city: Zug, phone: %s}}, {op: update, entity: Member, filters: {id: %d}, data: {city: Bern}}]`, p.email, g.secret(p), p.id)
		},
		func() {
			p.email = g.secret(p) + "@mail.example"
			g.run(sif.OK, `[{"op": "update", "entity": "Member", "filters": {"id": %d}, "data": {"email": %q}}]`, p.id, p.email)
		},
		func() {
			file := fmt.Sprintf("email,phone\n%s,%s\n", p.email, g.secret(p))
			r := app.ImportRequest{Entity: "Member", Name: "members.csv", File: strings.NewReader(file), OnExisting: "update", On: []string{"email"}}
			if imported := g.Import(g.Context(), g.staff, r); imported.Updated != 1 {
				g.Fatal(testspace.JSON(g.T, imported))
			}
		},
		func() {
			g.chat(fmt.Sprintf(`{"name": %q}`, p.phone), `[{op: find, entity: Payment}]`, "What about it?")
		},
		func() { g.note(g.staff, sif.Note{Text: "Allergic to " + g.secret(p), About: about}) },
		func() { g.note(intern, sif.Note{Text: "Owes money to " + g.secret(p), About: about}) },
		func() { g.note(intern, sif.Note{Text: "Dislikes " + g.secret(p), About: about, Private: true}) },
		func() {
			g.note(g.staff, sif.Note{Text: fmt.Sprintf("Locker %d was opened by %s", g.random.Int(), p.email)})
		},
		func() {
			g.chat("Who is "+p.first+" "+p.last+"?", `[{op: find, entity: Member, relations: [{rel: payments}]}]`, "Write to "+p.email+".")
		},
	}
}

// coachEvents are those of a row in the memory.
func (g *gym) coachEvents(p *person) []func() {
	intern := testspace.As(g.Domain, "intern", "ida")
	iri := "https://gym.example/Coach/" + p.handle()
	return []func(){
		func() {
			g.commit(`{reason: %q, operations: [{op: update, entity: Coach, filters: {handle: %s}, data: {phone: %s}}]}`, "For "+p.last, p.handle(), g.secret(p))
		},
		func() {
			g.run(sif.Pending, `[{op: update, entity: Coach, filters: {handle: %s}, data: {phone: %s}}]`, p.handle(), g.secret(p))
		},
		func() {
			text := fmt.Sprintf(`<%s> rdfs:comment "Trained at %s" .`, iri, g.secret(p))
			response, err := g.memory().Propose(g.Context(), g.staff, memory.Request{Add: memory.Text{Reader: strings.NewReader(text)}})
			testspace.Must(g.T, err)
			if g.random.IntN(2) == 0 {
				g.approve(response.Proposal)
			}
		},
		func() {
			g.note(intern, sif.Note{Text: "Is called " + g.secret(p), About: []string{iri}, Private: true})
		},
		func() {
			g.note(intern, sif.Note{Text: fmt.Sprint("Ask ", p.last, " for key ", g.random.Int()), Private: true})
		},
		func() { g.must(g.memory().Search(g.Context(), intern, p.last, memory.SearchOptions{})) },
		func() {
			g.must(g.memory().Describe(g.Context(), g.staff, iri, memory.DescribeOptions{}))
			testspace.Must(g.T, g.memory().FlushUsage(g.Context()))
		},
		func() { g.chat("Who coaches?", `[{op: find, entity: Coach}]`, p.last+" does.") },
	}
}

// chat stores a turn as the chat does.
func (g *gym) chat(question, batch, reply string) {
	w, err := g.Conversations(g.staff).Create(g.Context(), question)
	testspace.Must(g.T, err)
	defer w.Close()
	for _, message := range [][2]string{{"user", question}, {"result", testspace.JSON(g.T, g.run(sif.OK, "%s", batch))}, {"assistant", reply}} {
		body, _ := json.Marshal(map[string]string{"role": message[0], "text": message[1]})
		testspace.Must(g.T, w.Append(g.Context(), body))
	}
}

// populate has each event happen once to the first member and the first coach, and some to the others, in a random order.
func (g *gym) populate() (members, coaches []*person) {
	var events []func()
	var batch []string
	for id := 1; id <= 3; id++ {
		member := g.newPerson(id)
		members = append(members, member)
		batch = append(batch, fmt.Sprintf(`{op: create, entity: Member, data: %s}`, member.data()))
		coach := &person{}
		coach.last = g.secret(coach)
		coach.secrets = append(coach.secrets, coach.handle())
		coaches = append(coaches, coach)
		g.commit(`[{op: create, entity: Coach, data: {handle: %s, name: %s}}]`, coach.handle(), coach.last)
		for _, event := range append(g.memberEvents(member), g.coachEvents(coach)...) {
			if id == 1 || g.random.IntN(3) == 0 {
				events = append(events, event)
			}
		}
	}
	g.run(sif.OK, "[%s]", strings.Join(batch, ", "))
	g.random.Shuffle(len(events), func(i, j int) { events[i], events[j] = events[j], events[i] })
	for _, event := range events {
		event()
	}
	return members, coaches
}

// wantReadable reads all that an erasure has rewritten, as each role.
func (g *gym) wantReadable() {
	g.Helper()
	for _, role := range []string{"staff", "cashier"} {
		who := testspace.As(g.Domain, role, "agent")
		page, err := g.Audit(g.Context(), who, audit.Filter{Limit: 1000})
		testspace.Must(g.T, err)
		for _, r := range page.Records {
			if len(r.Changes) > 0 && g.Summarize(r.Changes, r.Operations()...) == "" {
				g.Errorf("record %d has no summary", r.Seq)
			}
		}
	}
	proposals, err := review.Heads(g.Context(), g.Workspace.DB, g.ID, review.Filter{Limit: 1000})
	testspace.Must(g.T, err)
	for _, p := range proposals {
		g.must(g.Inbox.Get(g.Context(), g.staff, p.ID))
	}
	g.must(g.Outbox(g.Context(), g.staff, "", 1000))
}

func (g *gym) export() string {
	var text strings.Builder
	testspace.Must(g.T, g.memory().Export(g.Context(), g.staff, &text, syntax.NTriples))
	return text.String()
}

func TestNoStoreKeepsAnErasedValue(t *testing.T) {
	t.Parallel()
	for seed := range testspace.Rounds(1, 1, 20) {
		for _, store := range []string{"sqlite", "postgres"} {
			t.Run(fmt.Sprint(store, seed), func(t *testing.T) {
				t.Parallel()
				env := map[string]string{"ONTOGATE_EMBEDDINGS_BASE_URL": testserver.Embeddings(t), "ONTOGATE_EMBEDDINGS_MODEL": "wordllama", "ONTOGATE_EMBEDDINGS_API_KEY": "key"}
				stores := []string{"state.db", "primary.db"}
				if store == "postgres" {
					env["ONTOGATE_STATE"] = testserver.Postgres(t)
					env["GYM_PRIMARY"] = testserver.Postgres(t)
					stores = []string{"receipts"}
				}
				g := openGym(t, env, app.Options{})
				g.random = rand.New(rand.NewPCG(uint64(seed), uint64(len(store))))
				checkErasures(g, stores)
			})
		}
	}
}

func checkErasures(g *gym, stores []string) {
	members, coaches := g.populate()
	testspace.Must(g.T, g.memory().Embed(g.Context()))
	replica := g.reopen()
	replica.export()
	g.commit(`[{op: delete, entity: Member, filters: {id: 1}}]`)
	head, err := g.VerifyAudit(g.Context(), "")
	testspace.Must(g.T, err)

	erased := slices.Concat(members[0].secrets, coaches[0].secrets)
	before := g.contents()
	held := holders(before, erased...)
	for _, table := range strings.Fields("audit proposals answers outbox conversations messages memory_log memory_blocks memory_notes memory_usage memory_vectors") {
		stores = append(stores, "ontogate_"+table)
	}
	for _, name := range stores {
		if held[name] == "" && held[name+"-wal"] == "" {
			g.Errorf("%s holds none of the values to begin with", name)
		}
	}

	for _, r := range []app.EraseRequest{{Entity: "Member", Key: "1"}, {URI: "Coach/" + coaches[0].handle()}} {
		preview, err := g.Erase(g.Context(), g.staff, r)
		testspace.Must(g.T, err)
		done := g.erase(r)
		for _, tally := range preview.Stores[:len(preview.Stores)-1] { // the log gains the decisions on what is cancelled
			if !slices.Contains(done.Stores, tally) {
				g.Errorf("the preview said %v, and the erasure %v", tally, done.Stores)
			}
		}
	}
	g.wantGone(append(erased, "1981-03-01")...)
	after := g.contents()
	for _, other := range slices.Concat(members[1:], coaches[1:]) {
		for _, secret := range other.secrets {
			for name := range holders(before, secret) {
				if strings.HasPrefix(name, "ontogate_") && name != "ontogate_memory_vectors" && holders(after, secret)[name] == "" {
					g.Errorf("%s has lost another's value: %q", name, holders(before, secret)[name])
				}
			}
		}
	}

	// A text goes from the memory's rows, but stays in a database's.
	text := coaches[1].last
	g.erase(app.EraseRequest{Text: strings.ToUpper(text)})
	g.wantGone(text)
	g.must(g.VerifyAudit(g.Context(), head.Hash))
	g.wantReadable()
	graph := replica.export()
	if found := holders(map[string]string{"": strings.ToLower(graph)}, append(erased, text)...); len(found) > 0 || !strings.Contains(graph, coaches[2].last) {
		g.Errorf("a replica has the graph\n%s", graph)
	}
	replica.commit(`[{op: update, entity: Coach, filters: {handle: %s}, data: {name: Renamed}}]`, coaches[1].handle())
	if ours, fresh := g.export(), g.reopen().export(); len(ours) != len(fresh) || !strings.Contains(ours, "Renamed") {
		g.Errorf("one process has the graph\n%s\nand another\n%s", ours, fresh)
	}
}
