package search

import (
	"maps"
	"math"
	"slices"
)

// Overlap scores some texts that are in no index by BM25 over the stems of a query's keywords, each counted once.
func Overlap(texts []string, query, language string) []float64 {
	having := map[string][]int{}
	for _, word := range Keywords(Words(query), language) {
		having[Stem(word, language)] = nil
	}
	stems := map[string]string{}
	lengths := make([]float64, len(texts))
	var total float64
	for i, text := range texts {
		lengths[i] = float64(analyse(text, true, func(word string) {
			if stems[word] == "" {
				stems[word] = Stem(word, language)
			}
			if some, wanted := having[stems[word]]; wanted && (some == nil || some[len(some)-1] != i) {
				having[stems[word]] = append(some, i)
			}
		}))
		total += lengths[i]
	}
	n := float64(len(texts))
	scores := make([]float64, len(texts))
	for _, stem := range slices.Sorted(maps.Keys(having)) { // so that a sum is the same from page to page
		found := float64(len(having[stem]))
		rarity := math.Log(1 + (n-found+0.5)/(found+0.5))
		for _, i := range having[stem] {
			scores[i] += rarity / (1 + k1*(1-lengthWeight+lengthWeight*lengths[i]*n/total))
		}
	}
	return scores
}
