// Package embedding gets the vectors of texts from an endpoint that speaks OpenAI's embeddings API.
package embedding

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
)

// An Endpoint serves one model. It is off without a BaseURL.
type Endpoint struct{ BaseURL, Model, APIKey string }

// On reports whether there is an endpoint to ask.
func (e Endpoint) On() bool { return e.BaseURL != "" }

const (
	// MaxBatch is how many texts go into one request.
	MaxBatch = 128
	// maxTextBytes is how much of a text is embedded. Models take a few thousand tokens at most.
	maxTextBytes   = 6000
	maxAnswerBytes = 64 << 20
)

// ErrRefused says that the endpoint took the request for a bad one, which may be for a text that it cannot embed.
var ErrRefused = errors.New("the embeddings endpoint refused the request")

// client follows no redirect: the texts and the key go only where the settings say.
var client = &http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}

// Embed returns a vector for each text, all of one length.
func (e Endpoint) Embed(ctx context.Context, texts ...string) (vectors [][]float32, _ error) {
	for batch := range slices.Chunk(texts, MaxBatch) {
		some, err := e.request(ctx, batch)
		if err != nil {
			return nil, err
		}
		vectors = append(vectors, some...)
	}
	if slices.ContainsFunc(vectors, func(v []float32) bool { return len(v) == 0 || len(v) != len(vectors[0]) }) {
		return nil, errors.New("the embeddings endpoint did not give each text a vector of the same length")
	}
	return vectors, nil
}

// EmbedOne is [Endpoint.Embed] for one text.
func (e Endpoint) EmbedOne(ctx context.Context, text string) ([]float32, error) {
	vectors, err := e.Embed(ctx, text)
	if err != nil {
		return nil, err
	}
	return vectors[0], nil
}

func (e Endpoint) request(ctx context.Context, texts []string) ([][]float32, error) {
	input := make([]string, len(texts))
	for i, text := range texts {
		input[i] = strings.ToValidUTF8(text[:min(len(text), maxTextBytes)], "")
	}
	body, _ := json.Marshal(struct { // it holds only text
		Model string   `json:"model"`
		Input []string `json:"input"`
	}{e.Model, input})
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, strings.TrimSuffix(e.BaseURL, "/")+"/embeddings", bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	if e.APIKey != "" {
		request.Header.Set("Authorization", "Bearer "+e.APIKey)
	}
	response, err := client.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	// The body of an error is not passed on, since it may quote a private text.
	switch response.StatusCode {
	case http.StatusOK:
	case http.StatusBadRequest, http.StatusRequestEntityTooLarge, http.StatusUnprocessableEntity:
		return nil, fmt.Errorf("%w with %s", ErrRefused, response.Status)
	default:
		return nil, fmt.Errorf("the embeddings endpoint answered %s", response.Status)
	}
	var answer struct {
		Data []struct {
			Index     int       `json:"index"`
			Embedding []float32 `json:"embedding"`
		} `json:"data"`
	}
	if err := json.NewDecoder(io.LimitReader(response.Body, maxAnswerBytes)).Decode(&answer); err != nil {
		return nil, fmt.Errorf("read the answer of the embeddings endpoint: %w", err)
	}
	vectors := make([][]float32, len(texts))
	for _, item := range answer.Data {
		if item.Index >= 0 && item.Index < len(vectors) {
			vectors[item.Index] = item.Embedding
		}
	}
	return vectors, nil
}
