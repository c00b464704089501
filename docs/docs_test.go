package docs_test

import (
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/ontogate/ontogate"
	"github.com/ontogate/ontogate/internal/testutil/testmode"
	"github.com/ontogate/ontogate/internal/testutil/testspace"
)

func TestMain(m *testing.M) {
	if filepath.Base(os.Args[0]) == "ontogate" {
		ontogate.Main()
	}
	os.Exit(m.Run())
}

// pages are those whose examples run here. The others need servers or data, and run beside the code that they describe.
var pages = []string{
	"../README.md", "first-domain.md", "domains.md", "intents.md", "import.md", "roles.md", "actions.md", "commands.md", "review.md", "audit.md", "erasure.md",
	"authentication.md", "mcp.md", "http.md", "go.md", "configuration.md", "backup.md", "operations.md",
}

func read(t *testing.T, path string) string {
	text, err := os.ReadFile(path)
	testspace.Must(t, err)
	return string(text)
}

// block matches a fenced block, with the file's name if that is the paragraph before it.
var block = regexp.MustCompile("(?s)(?:\n`([\\w./-]+)`:\n\n)?```(\\w*)\n(.*?)```")

// What a page shows in place of a proposal's id and a free port.
const (
	someID      = "k3f9x2ab7cde"
	someAddress = "127.0.0.1:8080"
)

// A reader follows a page in an empty folder.
type reader struct {
	t                *testing.T
	dir, id, address string
	env              []string
}

// TestExamples saves each page's files and runs its console blocks. In their output, … stands for any text.
func TestExamples(t *testing.T) {
	testmode.Slow(t)
	bin := t.TempDir()
	self, err := os.Executable()
	testspace.Must(t, err)
	testspace.Must(t, os.Symlink(self, filepath.Join(bin, "ontogate")))
	checkout, err := filepath.Abs("..")
	testspace.Must(t, err)
	for _, page := range pages {
		t.Run(filepath.Base(page), func(t *testing.T) {
			t.Parallel()
			port, err := net.Listen("tcp", "127.0.0.1:0")
			testspace.Must(t, err)
			testspace.Must(t, port.Close())
			r := &reader{t: t, dir: t.TempDir(), address: port.Addr().String()}
			r.env = append(os.Environ(), "PATH="+bin+":"+os.Getenv("PATH"), "ONTOGATE="+checkout, "ONTOGATE_OUTPUT=text", "ONTOGATE_ADDR="+r.address)
			ran := 0
			for _, m := range block.FindAllStringSubmatch(read(t, page), -1) {
				if m[1] != "" {
					testspace.Write(t, r.dir, m[1], m[3])
				} else if m[2] == "console" {
					for _, step := range strings.Split("\n"+m[3], "\n$ ")[1:] {
						command, want, _ := strings.Cut(step, "\n")
						r.run(command, strings.TrimSpace(want))
						ran++
					}
				}
			}
			if ran == 0 {
				t.Error("the page has no commands")
			}
		})
	}
}

func (r *reader) run(command, want string) {
	command, stays := strings.CutSuffix(strings.NewReplacer(someID, r.id, someAddress, r.address).Replace(command), " &")
	if stays {
		command = "exec " + command
	}
	cmd := exec.CommandContext(r.t.Context(), "sh", "-c", command)
	cmd.Dir = r.dir
	cmd.Env = r.env
	if stays {
		testspace.Must(r.t, cmd.Start())
		r.t.Cleanup(func() { _ = cmd.Wait() })
		testspace.Eventually(r.t, "the server answers", func() bool {
			response, err := http.Get("http://" + r.address + "/healthz")
			return err == nil && response.Body.Close() == nil
		})
		return
	}
	out, err := cmd.CombinedOutput()
	pattern := strings.NewReplacer("…", "(?s:.*)", someID, "([a-z0-9]{12})").Replace(regexp.QuoteMeta(want))
	m := regexp.MustCompile("^" + pattern + "$").FindStringSubmatch(strings.TrimSpace(string(out)))
	if m == nil || (err != nil && want == "") {
		r.t.Fatalf("$ %s\n%s(%v)\nwant\n%s", command, out, err, want)
	}
	if len(m) > 1 {
		r.id = m[1]
	}
}
