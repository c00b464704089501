package memory_test

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/ontogate/ontogate/internal/testutil/testmode"
	"github.com/ontogate/ontogate/internal/testutil/testprocess"
	"github.com/ontogate/ontogate/internal/testutil/testspace"
)

var (
	// block matches a fenced block, with the file name that ends the paragraph before it, if one does.
	block       = regexp.MustCompile("(?s)(?:`([\\w./]+)`:\n\n)?```(\\w+)\n(.*?)```")
	generatedID = regexp.MustCompile(`(?:review show \w+ |Remembered as og:note-)(\w+)`)
	moment      = regexp.MustCompile(`\d{4}-\d\d-\d\d( \d\d:\d\d:\d\d)?`)
)

// TestManual saves the files of the manual and runs its commands. A line of "..." stands for any lines.
func TestManual(t *testing.T) {
	testmode.Slow(t)
	t.Parallel()
	var page []byte
	for _, name := range []string{"memory.md", "facts.md"} {
		text, err := os.ReadFile("../../docs/" + name)
		testspace.Must(t, err)
		page = append(page, text...)
	}
	legal, err := os.ReadFile("../../domains/legal/legal.ontology.yaml")
	testspace.Must(t, err)
	dir := t.TempDir()
	ran := 0
	var ids []string // the manual's, each followed by the real one
	for _, m := range block.FindAllStringSubmatch(string(page), -1) {
		if file, language, text := m[1], m[2], m[3]; file != "" {
			testspace.Write(t, dir, file, text)
			continue
		} else if language == "text" {
			continue
		} else if language != "console" {
			contains(t, string(legal), text)
			continue
		}
		for _, step := range strings.Split("\n"+m[3], "\n$ ontogate ")[1:] {
			line, want, _ := strings.Cut(strings.TrimSuffix(step, "\n")+"\n", "\n")
			cmd := testprocess.Program{Dir: ".", Env: map[string]string{"ONTOGATE_OUTPUT": "text"}}.Command(strings.Fields(strings.NewReplacer(ids...).Replace(line))...)
			cmd.Dir = dir
			out, err := cmd.CombinedOutput()
			shown := generatedID.FindAllStringSubmatch(want, -1)
			for i, given := range generatedID.FindAllSubmatch(out, len(shown)) {
				ids = append(ids, shown[i][1], string(given[1]))
			}
			want = moment.ReplaceAllString(strings.NewReplacer(ids...).Replace(want), "TIME")
			pattern := strings.ReplaceAll(regexp.QuoteMeta(want), `\.\.\.`+"\n", `(.*\n)*`)
			if !regexp.MustCompile(`^`+pattern+`$`).Match(moment.ReplaceAll(out, []byte("TIME"))) || (err != nil) != strings.HasPrefix(want, "Refused") {
				t.Errorf("%s: got (%v)\n%s\nwant\n%s", line, err, out, want)
			}
			ran++
		}
	}
	if ran == 0 {
		t.Error("the page has no commands")
	}
}
