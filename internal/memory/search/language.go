package search

import (
	"maps"
	"slices"
	"strings"
	"unicode"

	snowball "github.com/blevesearch/snowballstem"
	"github.com/blevesearch/snowballstem/arabic"
	"github.com/blevesearch/snowballstem/danish"
	"github.com/blevesearch/snowballstem/dutch"
	"github.com/blevesearch/snowballstem/english"
	"github.com/blevesearch/snowballstem/finnish"
	"github.com/blevesearch/snowballstem/french"
	"github.com/blevesearch/snowballstem/german"
	"github.com/blevesearch/snowballstem/hungarian"
	"github.com/blevesearch/snowballstem/italian"
	"github.com/blevesearch/snowballstem/norwegian"
	"github.com/blevesearch/snowballstem/portuguese"
	"github.com/blevesearch/snowballstem/romanian"
	"github.com/blevesearch/snowballstem/russian"
	"github.com/blevesearch/snowballstem/spanish"
	"github.com/blevesearch/snowballstem/swedish"
	"github.com/blevesearch/snowballstem/turkish"
)

var stemmers = map[string]func(*snowball.Env) bool{
	"ar": arabic.Stem, "da": danish.Stem, "de": german.Stem, "en": english.Stem, "es": spanish.Stem, "fi": finnish.Stem,
	"fr": french.Stem, "hu": hungarian.Stem, "it": italian.Stem, "nb": norwegian.Stem, "nl": dutch.Stem, "no": norwegian.Stem,
	"pt": portuguese.Stem, "ro": romanian.Stem, "ru": russian.Stem, "sv": swedish.Stem, "tr": turkish.Stem,
}

// Languages lists those that have a stemmer.
func Languages() []string { return slices.Sorted(maps.Keys(stemmers)) }

// primary returns "en" for "en-gb".
func primary(tag string) string {
	language, _, _ := strings.Cut(tag, "-")
	return language
}

// Stem returns the Snowball stem of a folded word. A code such as s3 or c++ is its own stem.
func Stem(word, language string) string {
	stemmer := stemmers[primary(language)]
	if stemmer == nil || len(word) > longestWord || strings.ContainsFunc(word, func(r rune) bool { return !unicode.IsLetter(r) }) {
		return word
	}
	env := snowball.NewEnv(word)
	stemmer(env)
	return env.Current()
}

// stopWords holds, folded, the articles, pronouns, prepositions, auxiliaries and question words of some languages.
// Negations are not among them: they turn a note into its opposite.
var stopWords = map[string]map[string]bool{
	"en": wordSet(`a about am an and any anything are as at be been being but by can could d did do does for from had has have he her him his how i if
		in into is it its ll m me my of on or our please re s shall she should so some that the their them there these they this those
		to us ve was we were what when where which who whom whose why will with would you your`),
	"de": wordSet(`am an auf aus bei bin das dass dem den der des die du ein eine einem einen einer er es fur haben hat ich im in ist kann mein meine
		mit oder sie sind soll uber um und uns von wann war warum was welche welcher wer wie wir wird wo zu zum zur`),
	"es": wordSet(`a al como con cual cuando de del donde el ella en es esta este ha hay la las lo los me mi o para por que quien se son su un una y yo`),
	"fr": wordSet(`a au aux avec c ce ces comment d dans de des du elle en est et il j je l la le les ma mes mon nous on ou par pour pourquoi
		qu quand que quel quelle qui quoi s se sont sur un une vous`),
	"it": wordSet(`a al che chi come con cosa da del della di dove e gli ha i il in io l la le lo mi o per perche quale quando si sono su un una`),
	"nl": wordSet(`aan de dat die dit een en er heeft het hoe ik in is je met mijn of om op te van voor waar waarom wanneer was wat we welke wie zijn`),
	"pt": wordSet(`a ao as com como da das de do dos e ele ela em eu meu minha na o onde os ou para por qual quando que quem sao se um uma`),
}

func wordSet(text string) map[string]bool {
	set := map[string]bool{}
	for _, word := range strings.Fields(text) {
		set[word] = true
	}
	return set
}

// Keywords returns the words that are no stop words, sorted and once each; or all of them if no others are left.
func Keywords(words []string, language string) []string {
	words = slices.Compact(slices.Sorted(slices.Values(words)))
	stop := stopWords[primary(language)]
	if telling := slices.DeleteFunc(slices.Clone(words), func(word string) bool { return stop[word] }); len(telling) > 0 {
		return telling
	}
	return words
}
