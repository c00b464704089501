// Screenshots retakes the pictures in docs/images from a fresh demo. The model is a scripted stand-in; all else is real.
//
//	go run ./scripts/screenshots [-all FOLDER]
//
// With -all it also puts every page into a folder, at desktop and phone width, light and dark.
package main

import (
	"bufio"
	"bytes"
	"context"
	"flag"
	"fmt"
	"image"
	"image/color"
	"image/png"
	"io"
	"log"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/ontogate/ontogate/internal/app"
	"github.com/ontogate/ontogate/internal/config"
	"github.com/ontogate/ontogate/internal/surface/cli"
	"github.com/ontogate/ontogate/internal/testutil/browser"
	"github.com/ontogate/ontogate/internal/testutil/standin"
)

var script = []standin.Reply{
	{Calls: []standin.Call{{Name: "submit_sif", Arguments: `{"reason":"Derek's time, as he reported it.","operations":[{"op":"create","entity":"TimeEntry",
		"data":{"matter":"MTR-2023-001","hours":"3.5","description":"Prepare for the deposition"},"resolve":{"timekeeper":{"filters":{"name":"Derek Okafor"}}}}]}`}}},
	{Text: "Logged: **3.5 hours** for Derek Okafor on MTR-2023-001, at his rate of $480, which comes to **$1,680.00**."},
	{Calls: []standin.Call{{Name: "read_sif", Arguments: `{"operations":[{"op":"find","entity":"TimeEntry","filters":{"invoice":null},
		"aggregate":{"fn":"sum","field":"amount","by":["matter.client.name"]},"sort":{"field":"value","dir":"desc"}}]}`}}},
	{Text: "Three clients have unbilled work, **$5,395.00** in all:\n\n| Client | Unbilled |\n|---|--:|\n| Meridian Foods | $3,253.00 |\n| Elena Vasquez | $1,152.00 |\n" +
		"| Walter Nakamura | $990.00 |\n\nShall I draft an invoice for Meridian Foods?"},
}

func must(err error) {
	if err != nil {
		log.Panic(err)
	}
}

func main() {
	all := flag.String("all", "", "a folder for every page")
	only := flag.String("only", "", "with -all, a pattern for the names of the pages")
	flag.Parse()
	path, err := browser.Find()
	must(err)
	b := browser.Start(path, log.Panic)
	model := standin.Start(script...)
	defer b.Close()
	defer model.Close()
	site, stop := serve(model.Env(config.Anthropic), "demo")
	defer stop()

	b.Resize(1400, 875, 1.5)
	b.Prefer("light")
	b.Go(site + "/d/legal/chat")
	for _, turn := range [][2]string{{"Log 3.5 hours for Derek on MTR-2023-001, preparing for the deposition.", "Logged"}, {"How much work have we not billed yet, by client?", "Shall I"}} {
		b.Fill("#composer textarea", turn[0])
		b.Press("\r")
		b.See("#messages", turn[1])
		b.WaitLoaded()
	}
	b.See("#steps", "3253.00", "1152.00", "990.00") // the script says what the data does
	chat := browser.Eval[string](b, "location.pathname + location.search")
	b.Go(site + chat) // without the stand-in's token counts, which are made up
	browser.Eval[float64](b, "steps.scrollTop = steps.lastElementChild.offsetTop - 20")
	save(b, "docs/images/chat.png")
	b.Go(site + "/d/legal/branches")
	save(b, "docs/images/review.png")
	if *all != "" {
		must(os.MkdirAll(*all, 0o777))
		takeAll(b, site, chat, *all, regexp.MustCompile(*only))
	}
	if complaints := b.ConsoleErrors(); len(complaints) > 0 {
		log.Panic(complaints)
	}
}

// serve runs the demo in a new folder, and returns its address.
func serve(env map[string]string, command string) (address string, stop func()) {
	dir, err := os.MkdirTemp("", "ontogate-screenshots-")
	must(err)
	must(os.Mkdir(filepath.Join(dir, app.DomainsDir), 0o777))
	ctx, cancel := context.WithCancel(context.Background())
	printed, out := io.Pipe()
	ended := make(chan int)
	go func() {
		status := cli.Run(ctx, []string{"-C", dir, command, "--addr", "127.0.0.1:0"}, nil, out, os.Stderr, app.Options{Env: func(name string) (string, bool) { return env[name], env[name] != "" }})
		must(out.Close())
		ended <- status
	}()
	for lines := bufio.NewScanner(printed); address == "" && lines.Scan(); {
		address = regexp.MustCompile(`http://[\d.]+:\d+`).FindString(lines.Text())
	}
	go func() { _, _ = io.Copy(io.Discard, printed) }()
	return address, func() {
		cancel()
		<-ended
		must(os.RemoveAll(dir))
	}
}

func save(b *browser.Browser, path string) {
	picture, err := png.Decode(bytes.NewReader(b.Screenshot()))
	must(err)
	var small bytes.Buffer
	must((&png.Encoder{CompressionLevel: png.BestCompression}).Encode(&small, reduce(picture)))
	must(os.WriteFile(path, small.Bytes(), 0o666))
}

// reduce draws a picture in the 256 colours that it has most of. Near ones count as one.
func reduce(picture image.Image) *image.Paletted {
	bounds := picture.Bounds()
	counts := map[color.RGBA]int{}
	each := func(do func(x, y int, c color.RGBA)) {
		for i := range bounds.Dx() * bounds.Dy() {
			x := i % bounds.Dx()
			y := i / bounds.Dx()
			do(x, y, color.RGBAModel.Convert(picture.At(x, y)).(color.RGBA))
		}
	}
	each(func(_, _ int, c color.RGBA) { counts[c]++ })
	var palette color.Palette
	taken := map[[3]uint8]bool{}
	for _, c := range slices.SortedFunc(maps.Keys(counts), func(a, b color.RGBA) int { return counts[b] - counts[a] }) {
		if near := [3]uint8{c.R / 12, c.G / 12, c.B / 12}; len(palette) < 256 && (!taken[near] || counts[c] > 2000) {
			palette = append(palette, c)
			taken[near] = true
		}
	}
	small := image.NewPaletted(bounds, palette)
	places := map[color.RGBA]uint8{}
	for c := range counts {
		places[c] = uint8(palette.Index(c))
	}
	each(func(x, y int, c color.RGBA) { small.SetColorIndex(x, y, places[c]) })
	return small
}

func takeAll(b *browser.Browser, site, chat, dir string, only *regexp.Regexp) {
	plain, stopPlain := serve(nil, "demo")
	defer stopPlain()
	guarded, stopGuarded := serve(nil, "serve")
	defer stopGuarded()
	legal := site + "/d/legal/"
	team := site + "/d/team/"
	open := func(selector, text string) func() {
		return func() {
			b.Click(selector, text)
			b.See("#pane .title")
			b.WaitLoaded()
		}
	}
	for _, page := range []struct {
		name, address string
		then          func()
	}{
		{"signin", guarded + "/signin", nil}, {"domains", site, nil}, {"overview", legal, nil}, {"act", legal + "act", nil},
		{"chat", site + chat, nil}, {"chat-new", legal + "chat", nil},
		{"console", plain + "/d/legal/chat", func() {
			b.Click(".examples button", "with its notes")
			b.See(".step")
		}},
		{"inbox", legal + "branches", nil}, {"inbox-empty", legal + "branches?state=rejected", nil},
		{"proposal-rows", legal + "branches", open(".items a", "Tomasz")}, {"proposal-states", legal + "branches", open(".items a", "brewery")},
		{"proposal-edit", legal + "branches", func() {
			open(".items a", "landlord")()
			b.Click("#start-edit", "")
			b.Click(".drop", "")
		}},
		{"inbox-filters", legal + "branches?kind=records", func() {
			b.Click(".items input", "")
			b.Click(".narrowing summary", "")
			b.See("[name=verb]")
		}},
		{"records-filter", legal + "records/Hearing?attending.ne=Derek+Okafor", func() {
			b.Click("summary", "Filter")
			b.WaitLoaded()
			b.Choose("[name=field]", "startsAt")
			b.See("[name=time]")
		}},
		{"records", legal + "records/Matter", nil}, {"record", legal + "records/Matter?key=MTR-2023-001", nil},
		{"form-new", legal + "records/TimeEntry/new?matter=MTR-2023-001", nil},
		{"form-edit", legal + "records/Matter/edit?key=MTR-2023-001", func() {
			b.Fill(`[name="f.title"]`, "Meridian Foods v. Polar")
			b.Click("#preview", "")
			b.See(".previewed")
		}},
		{"form-command", site + "/d/retail/commands/change_order_items", func() {
			b.Click("[name=add]", "")
			b.See("legend", "Changes")
			b.WaitLoaded()
		}},
		{"form-transition", legal + "records/Invoice?key=INV-2024-0003", func() {
			b.Click("#actions button", "Write off")
			b.See(".previewed")
		}},
		{"import-rows", legal + "records/Task/import", func() {
			file := filepath.Join(dir, "tasks.csv")
			must(os.WriteFile(file, []byte("ID;Title;Due date;Matter\n1;File the motion;01/02/2031;MTR-2023-001\n;Call the court;03/02/2031;MTR-2023-001\n"), 0o666))
			b.Upload("[name=file]", file)
			b.Choose("[name=dateOrder]", "dmy")
			b.Choose("[name=onExisting]", "update")
			b.See(".previewed")
		}},
		{"group-bars", legal + "records/TimeEntry?by=matter&measure=sum:hours&measure=count", nil},
		{"group-line", legal + "records/TimeEntry?by=date:month&by=timekeeper&measure=sum:hours", func() { b.Click("summary", "Group") }},
		{"console-chart", plain + "/d/legal/chat", func() {
			b.Fill("#composer textarea", `[{"op": "find", "entity": "Invoice", "aggregate": {"fn": "sum", "field": "total", "by": ["status"]}}]`)
			b.Click("#send", "")
			b.Click("#messages [data-show]", "Bars")
		}},
		{"ontology", legal + "ontology", nil}, {"lifecycles", legal + "ontology?view=lifecycles", nil}, {"rules", legal + "ontology?view=rules", nil}, {"turtle", team + "ontology?view=turtle", nil},
		{"assertions", team + "assertions", nil},
		{"describe", legal + "describe?uri=party:frostway", func() {
			b.Click(".fact summary", "Known")
			b.Click(".why summary", "ownerOfOpponent")
			b.See(".why svg")
		}},
		{"notes", team + "notes", func() { b.Click("summary", "New note") }},
		{"as-of", team + "describe?uri=service:payments&asOf=2099-01-01", func() { b.Click("summary", "As of") }},
		{"history", legal + "records/TimeEntry?sort=-id", func() {
			b.Click("td a", "")
			b.See("#readers")
		}},
		{"describe-team", team + "describe?uri=service:payments", nil},
		{"import", team + "import", func() {
			b.Fill("[name=ttl]", "note:a a t:Pitfal ;\n  t:abuot service:ledger .")
			b.Click("#propose", "")
			b.See(".findings")
		}},
		{"search", legal + "search?q=polar", nil}, {"sparql", team + "sparql?query=" + url.QueryEscape("SELECT * { ?team t:reliesOn ?other }"), nil},
		{"audit", legal + "audit", nil}, {"audit-record", legal + "audit?kind=write&status=ok", func() {
			b.Click("td a", "")
			b.See(".change")
		}},
	} {
		if !only.MatchString(page.name) {
			continue
		}
		for name, size := range map[string][2]int64{"desktop": {1440, 900}, "phone": {390, 844}} {
			b.Resize(size[0], size[1], 1)
			b.Go(page.address)
			if page.then != nil {
				page.then()
			}
			b.Resize(size[0], browser.Eval[int64](b, "scrollTo(0, 0), document.querySelector('.fills') ? innerHeight : Math.min(1800, document.documentElement.scrollHeight)"), 1)
			for _, scheme := range []string{"light", "dark"} {
				b.Prefer(scheme)
				must(os.WriteFile(filepath.Join(dir, fmt.Sprintf("%s-%s-%s.png", page.name, name, scheme)), b.Screenshot(), 0o666))
			}
		}
	}
}
