// Command retrieval measures how well and how fast the memory's search finds a note, and prints the tables of
// docs/performance-memory.md: retrieval BANKING77_DIR EMBEDDINGS_URL.
package main

import (
	"bytes"
	"context"
	"encoding/csv"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/ontogate/ontogate/internal/base/embedding"
)

const (
	model     = "wordllama"
	depth     = 10
	manyNotes = 100_000
)

// A sample is relevant to another of its category.
type sample struct{ text, category string }

// A ranker returns the categories of the best hits.
type ranker func(query string) []string

func main() {
	if len(os.Args) != 3 {
		log.Fatal("usage: retrieval BANKING77_DIR EMBEDDINGS_URL")
	}
	ctx := context.Background()
	texts := read("texts.csv")
	queries := read("queries.csv")
	endpoint := embedding.Endpoint{BaseURL: os.Args[2], Model: model}

	notes := newNotebook(ctx, texts, endpoint)
	fmt.Print("| search | first hit relevant | relevant of the first 5 | reciprocal rank |\n| --- | ---: | ---: | ---: |\n")
	judge("BM25 alone (SQLite FTS5, Porter stems)", fullText(ctx, texts), queries)
	judge("ontogate, by words", notes.words, queries)
	judge("embeddings alone (cosine)", cosine(ctx, texts, endpoint), queries)
	judge("ontogate, fused", notes.fused, queries)
	fmt.Print("\n| notes | by words | fused | ratio | the endpoint, apart |\n| ---: | ---: | ---: | ---: | ---: |\n")
	clock(notes, len(texts), queries)
	notes.close()

	notes = newNotebook(ctx, pairs(texts, manyNotes), endpoint)
	clock(notes, manyNotes, queries)
	notes.close()
}

func read(name string) (samples []sample) {
	text, err := os.ReadFile(filepath.Join(os.Args[1], name))
	must(err)
	rows, err := csv.NewReader(bytes.NewReader(text)).ReadAll()
	must(err)
	for _, row := range rows[1:] {
		samples = append(samples, sample{row[0], row[1]})
	}
	return samples
}

// pairs makes so many different texts, each of two.
func pairs(texts []sample, n int) (many []sample) {
	for i := range n {
		first := texts[i%len(texts)]
		second := texts[(i+1+i/len(texts)*97)%len(texts)]
		many = append(many, sample{first.text + " " + second.text, first.category})
	}
	return many
}

func judge(name string, rank ranker, queries []sample) {
	var first, five, reciprocal float64
	for _, q := range queries {
		hits := rank(q.text)
		at := slices.Index(hits, q.category)
		if at == 0 {
			first++
		}
		if at >= 0 {
			reciprocal += 1 / float64(at+1)
		}
		for _, category := range hits[:min(5, len(hits))] {
			if category == q.category {
				five += 0.2
			}
		}
	}
	n := float64(len(queries))
	fmt.Printf("| %s | %.3f | %.3f | %.3f |\n", name, first/n, five/n, reciprocal/n)
}

// clock takes turns, so that both searches meet the same machine.
func clock(notes *notebook, size int, queries []sample) {
	var words, fused, endpoint []time.Duration
	for _, q := range queries {
		words = append(words, timed(notes.words, q.text))
		notes.waited.Store(0)
		whole := timed(notes.fused, q.text)
		waited := time.Duration(notes.waited.Load())
		fused = append(fused, whole-waited)
		endpoint = append(endpoint, waited)
	}
	fmt.Printf("| %d | %.3g ms | %.3g ms | %.1fx | %.3g ms |\n", size, median(words), median(fused), median(fused)/median(words), median(endpoint))
}

func timed(rank ranker, query string) time.Duration {
	start := time.Now()
	rank(query)
	return time.Since(start)
}

// median is in milliseconds.
func median(times []time.Duration) float64 {
	return slices.Sorted(slices.Values(times))[len(times)/2].Seconds() * 1000
}

func must(err error) {
	if err != nil {
		log.Panic(err)
	}
}
