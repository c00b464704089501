// Web times pages of the legal domain on its demo data and, in the same run, on a million rows and a million facts.
//
//	go run ./bench/web [-rows N] [-facts N] [-pending N] [-profile FILE]
package main

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"runtime"
	"runtime/pprof"
	"slices"
	"strings"
	"time"

	"github.com/ontogate/ontogate/internal/surface/server"
)

// A page's address may hold {rows} and {facts}, for the oldest proposal of that kind.
type page struct{ name, address string }

// These end the address of a page that is asked for in the role client, and name the user.
const (
	asClient     = "#legal@meridian-foods.example"
	asBusyClient = "#owner@tallgrass-brewing.example"
)

var (
	listsAndDetails = []page{
		{"overview", ""},
		{"list of time entries", "records/TimeEntry"},
		{"list of matters", "records/Matter"},
		{"list of one matter's time entries", "records/TimeEntry?matter.eq=MTR-2023-001"},
		{"list of parties, from the memory", "records/Party"},
		{"a time entry", "records/TimeEntry?key=1"},
		{"a matter, with 8 relations", "records/Matter?key=MTR-2023-001"},
		{"a paralegal, who has a sixth of all time entries", "records/Paralegal?key=sofia@hartwell-okafor.example"},
		{"a lawyer, who also leads all 50,000 matters", "records/Lawyer?key=derek@hartwell-okafor.example"},
		{"a party", "records/Party?key=frostway"},
		{"inbox", "branches"},
		{"a proposal of rows", "branches/{rows}"},
		{"a proposal of facts", "branches/{facts}"},
		{"instances of a class", "assertions?class=l:Party"},
		{"a resource's facts", "describe?uri=party:frostway"},
		{"search of the memory", "search?q=frostway"},
		{"audit log", "audit"},
		{"a client's matters", "records/Matter" + asClient},
		{"a client's time entries", "records/TimeEntry" + asClient},
		{"inbox of a client as reviewer, who sees two proposals", "branches" + asClient},
		{"inbox of another, who sees a tenth of them", "branches" + asBusyClient},
		{"what an open page asks every three seconds", "live"},
		{"the same for a client as reviewer", "live" + asClient},
	}
	scans = []page{
		{"counts of rows, which follow the overview", "counts"},
		{"search of the records, which follows that of the memory", "search/records?q=frostway"},
		{"time entries sorted by date, which has no index", "records/TimeEntry?sort=-date"},
		{"time entries by a filter through a relation that all of them meet", "records/TimeEntry?matter.leadLawyer.eq=derek@hartwell-okafor.example"},
		{"inbox by a text that no proposal holds", "branches?q=zebra"},
		{"all proposals, decided ones too, for a client as reviewer", "branches?state=all" + asClient},
	}
)

func must(err error) {
	if err != nil {
		log.Panic(err)
	}
}

func main() {
	rows := flag.Int("rows", 1_000_000, "rows to add")
	facts := flag.Int("facts", 1_000_000, "facts to add")
	pending := flag.Int("pending", 10_000, "proposals that wait")
	profile := flag.String("profile", "", "a file for a CPU profile of the lists and details")
	flag.Parse()
	ctx := context.Background()
	demo := newWorkspace(ctx)
	large := newWorkspace(ctx)
	defer demo.close()
	defer large.close()
	demo.propose(ctx, 8)
	large.addRows(ctx, *rows)
	large.addFacts(ctx, *facts)
	large.propose(ctx, *pending)
	for _, s := range []*workspace{demo, large} {
		listener := httptest.NewServer(server.Handler(s.d.Workspace, server.Options{NoAuth: true}))
		defer listener.Close()
		s.home = listener.URL + "/d/legal/"
	}
	runtime.GC()
	if *profile != "" {
		f, err := os.Create(*profile)
		must(cmp.Or(err, pprof.StartCPUProfile(f)))
	}
	compare(listsAndDetails, demo, large, 41)
	pprof.StopCPUProfile()
	compare(scans, demo, large, 3)

	id := large.stage(ctx, parties("late", 25_000))
	fmt.Println("| a proposal of 100,000 triples | ms | KB |\n|---|--:|--:|")
	for _, p := range []page{{"first page", "branches/" + id}, {"last page", "branches/" + id + "?offset=24980"}} {
		var times []float64
		size := 0
		for range 5 {
			ms, n := large.get(p.address)
			times = append(times, ms)
			size = n
		}
		fmt.Printf("| %s | %.0f | %d |\n", p.name, median(times), size/1000)
	}
}

// compare asks both workspaces in turn, so that a busy machine slows both.
func compare(pages []page, demo, large *workspace, rounds int) {
	fmt.Println("| page | demo, ms | large, ms | ratio | large, first request, ms |\n|---|--:|--:|--:|--:|")
	for _, p := range pages {
		demo.get(p.address)
		first, _ := large.get(p.address)
		var small, big []float64
		for start := time.Now(); len(big) < rounds && (len(big) < 3 || time.Since(start) < 3*time.Second); {
			a, _ := demo.get(p.address)
			b, _ := large.get(p.address)
			small = append(small, a)
			big = append(big, b)
		}
		fmt.Printf("| %s | %.1f | %.1f | %.1f | %.0f |\n", p.name, median(small), median(big), median(big)/median(small), first)
	}
	fmt.Println()
}

func median(times []float64) float64 { return slices.Sorted(slices.Values(times))[len(times)/2] }

func (s *workspace) get(address string) (ms float64, size int) {
	address = strings.NewReplacer("{rows}", s.rowProposal, "{facts}", s.factProposal).Replace(address)
	request, err := http.NewRequest(http.MethodGet, s.home+address, nil)
	must(err)
	if _, user, scoped := strings.Cut(address, "#"); scoped {
		request.Header.Set("X-Role", "client")
		request.Header.Set("X-User-Id", user)
	}
	start := time.Now()
	response, err := http.DefaultClient.Do(request)
	must(err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	ms = float64(time.Since(start).Microseconds()) / 1000
	must(err)
	if response.StatusCode != http.StatusOK || strings.Contains(string(body), "notice bad") {
		_, shown, _ := strings.Cut(string(body), "notice bad")
		log.Panicf("%s: status %d\n%.600s", address, response.StatusCode, shown)
	}
	return ms, len(body)
}
