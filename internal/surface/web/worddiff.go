package web

import (
	"html/template"
	"regexp"
	"slices"
	"strings"

	"github.com/sergi/go-diff/diffmatchpatch"
)

const (
	// minDiffedLength is the length from which a text is too long to compare at a glance.
	minDiffedLength = 60
	// wordsAround is how many unchanged words stay in sight on each side of a change.
	wordsAround = 8
	// firstToken is past the surrogates, which a string cannot hold, and maxTokens keeps the last one a valid rune.
	firstToken = 0xE000
	maxTokens  = 500_000
)

var (
	token         = regexp.MustCompile(`[\pL\pN\pM]+(?:[.,'’][\pL\pN\pM]+)*|\s+|.`)
	wordWithSpace = regexp.MustCompile(`\s*\S+\s*`)
)

// A wordDiff is the runs of words that two texts share, and that only one has.
type wordDiff []diffmatchpatch.Diff

// diffWords compares two long texts. It returns nil for short ones, and for those that share too little to be versions of one.
func diffWords(before, after string) wordDiff {
	if max(len(before), len(after)) < minDiffedLength || len(before)+len(after) > maxTokens {
		return nil
	}
	// The library compares runes, so each distinct word becomes one.
	var words []string
	runes := map[string]rune{}
	encode := func(text string) (encoded []rune) {
		for _, word := range token.FindAllString(text, -1) {
			if runes[word] == 0 {
				runes[word] = rune(firstToken + len(words))
				words = append(words, word)
			}
			encoded = append(encoded, runes[word])
		}
		return encoded
	}
	differ := diffmatchpatch.New()
	diff := differ.DiffCleanupSemantic(differ.DiffMainRunes(encode(before), encode(after), false))
	shared := 0
	for i, run := range diff {
		var text strings.Builder
		for _, r := range run.Text {
			text.WriteString(words[r-firstToken])
		}
		diff[i].Text = text.String()
		if run.Type == diffmatchpatch.DiffEqual {
			shared += text.Len()
		}
	}
	if shared == 0 || 3*shared < min(len(before), len(after)) {
		return nil
	}
	return diff
}

// before returns the runs of the old text, and after those of the new.
func (d wordDiff) before() wordDiff { return d.without(diffmatchpatch.DiffInsert) }
func (d wordDiff) after() wordDiff  { return d.without(diffmatchpatch.DiffDelete) }

func (d wordDiff) without(side diffmatchpatch.Operation) wordDiff {
	runs := slices.Clone(d)
	for i := range runs {
		if runs[i].Type == side {
			runs[i].Text = "" // it stays, so that the words around it are not folded
		}
	}
	return runs
}

// HTML marks the words that differ, and folds those that are far from any.
func (d wordDiff) HTML() template.HTML {
	var out strings.Builder
	for i, run := range d {
		switch {
		case run.Text == "":
		case run.Type == diffmatchpatch.DiffDelete:
			out.WriteString(string(`<del>` + escapeText(run.Text) + `</del>`))
		case run.Type == diffmatchpatch.DiffInsert:
			out.WriteString(string(`<ins>` + escapeText(run.Text) + `</ins>`))
		default:
			out.WriteString(string(fold(run.Text, i > 0, i < len(d)-1)))
		}
	}
	return template.HTML(`<span class="words">` + out.String() + `</span>`)
}

// fold hides an unchanged text behind a button, but for the words at the ends at which it meets a change.
func fold(text string, keepStart, keepEnd bool) template.HTML {
	words := wordWithSpace.FindAllString(text, -1)
	from := 0
	to := len(words)
	if keepStart {
		from += wordsAround
	}
	if keepEnd {
		to -= wordsAround
	}
	if to-from < wordsAround {
		return escapeText(text)
	}
	join := func(words []string) template.HTML { return escapeText(strings.Join(words, "")) }
	button := template.HTML(`<button type="button" class="unfold">` + count(to-from, "unchanged word") + `</button>`)
	return join(words[:from]) + button + `<span hidden>` + join(words[from:to]) + `</span>` + join(words[to:])
}
