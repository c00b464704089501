package main

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strings"

	"github.com/ncruces/go-sqlite3/driver"
	"github.com/ncruces/go-sqlite3/ext/fts5"

	"github.com/ontogate/ontogate/internal/base/embedding"
)

var word = regexp.MustCompile(`[\pL\pN]+`)

// fullText ranks the texts that have any word of the query.
func fullText(ctx context.Context, texts []sample) ranker {
	db, err := driver.Open(":memory:", fts5.Register)
	must(err)
	db.SetMaxOpenConns(1)
	_, err = db.ExecContext(ctx, "CREATE VIRTUAL TABLE texts USING fts5(text, category UNINDEXED, tokenize = porter)")
	must(err)
	for _, s := range texts {
		_, err = db.ExecContext(ctx, "INSERT INTO texts VALUES (?, ?)", s.text, s.category)
		must(err)
	}
	return func(query string) (categories []string) {
		match := `"` + strings.Join(word.FindAllString(query, -1), `" OR "`) + `"`
		rows, err := db.QueryContext(ctx, "SELECT category FROM texts WHERE texts MATCH ? ORDER BY rank LIMIT ?", match, depth)
		must(err)
		defer rows.Close()
		for rows.Next() {
			var category string
			must(rows.Scan(&category))
			categories = append(categories, category)
		}
		must(rows.Err())
		return categories
	}
}

// cosine takes the endpoint's vectors as they are, which have unit length.
func cosine(ctx context.Context, texts []sample, endpoint embedding.Endpoint) ranker {
	var plain []string
	for _, s := range texts {
		plain = append(plain, s.text)
	}
	vectors, err := endpoint.Embed(ctx, plain...)
	must(err)
	return func(query string) (categories []string) {
		asked, err := endpoint.Embed(ctx, query)
		must(err)
		order := make([]int, len(texts))
		scores := make([]float32, len(texts))
		for i, vector := range vectors {
			order[i] = i
			for d, x := range vector {
				scores[i] += x * asked[0][d]
			}
		}
		slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(scores[b], scores[a]) })
		for _, i := range order[:depth] {
			categories = append(categories, texts[i].category)
		}
		return categories
	}
}
