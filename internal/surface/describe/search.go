package describe

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/ontogate/ontogate/internal/base/nearest"
	"github.com/ontogate/ontogate/internal/domain/access"
	"github.com/ontogate/ontogate/ontology"
)

// A word counts for more in an entity's name than in a member's, and least in a description.
const nameWeight, memberWeight, textWeight = 4, 2, 1

// wordPattern also splits names such as "invoiceNumber" and "VATRate2".
var wordPattern = regexp.MustCompile(`\p{Lu}?[\p{Ll}\p{Lo}]+|\pN+|\p{Lu}+`)

var wordStart = regexp.MustCompile(`(\p{Lu})(\p{Lu}\p{Ll}{2})`)

func wordsOf(text string) []string {
	words := wordPattern.FindAllString(wordStart.ReplaceAllString(text, "$1 $2"), -1)
	for i, w := range words {
		words[i] = strings.TrimSuffix(strings.ToLower(w), "s") // near enough to the singular
		if stem, plural := strings.CutSuffix(words[i], "ie"); plural {
			words[i] = stem + "y"
		}
	}
	return words
}

// Search returns the role's entities that some words occur in, the best first. A word may start a longer one, or have a typo.
func Search(role *access.Role, query string) (found []*ontology.Entity) {
	const mostWords = 20
	wanted := wordsOf(nearest.Clip(query))
	wanted = wanted[:min(len(wanted), mostWords)]
	scores := map[*ontology.Entity]int{}
	for _, e := range role.Entities() {
		weights := weightsOf(role, e)
		for _, w := range wanted {
			best := 0
			for word, weight := range weights {
				if word == w {
					best = max(best, 2*weight)
				} else if (len(w) > 2 && strings.HasPrefix(word, w)) || nearest.Typo(w, word) {
					best = max(best, weight)
				}
			}
			scores[e] += best
		}
		if scores[e] > 0 {
			found = append(found, e)
		}
	}
	slices.SortStableFunc(found, func(a, b *ontology.Entity) int {
		return cmp.Or(scores[b]-scores[a], len(a.Name)-len(b.Name))
	})
	return found
}

// weightsOf returns the words of an entity as the role sees it.
func weightsOf(role *access.Role, e *ontology.Entity) map[string]int {
	weights := map[string]int{}
	add := func(weight int, texts ...string) {
		for _, w := range wordsOf(strings.Join(texts, " ")) {
			weights[w] = max(weights[w], weight)
		}
	}
	add(nameWeight, e.Name)
	add(textWeight, e.Description)
	add(memberWeight, transitionNames(role, e)...)
	for _, p := range valueProperties(role, e) {
		add(memberWeight, p.Name)
		add(textWeight, append(property(role, e, p).Values, p.Description)...)
	}
	for _, r := range role.Relations(e) {
		add(textWeight, r.Name, r.Description)
	}
	for _, d := range role.Definitions(e) {
		add(memberWeight, d.Name)
		add(textWeight, d.Description)
	}
	return weights
}
