package memory

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"maps"
	"math"
	"math/bits"
	"slices"
	"strings"
	"time"

	"github.com/ontogate/ontogate/internal/base/embedding"
	"github.com/ontogate/ontogate/internal/domain/access"
	"github.com/ontogate/ontogate/internal/memory/search"
	"github.com/ontogate/ontogate/internal/rdf"
	"github.com/ontogate/ontogate/internal/state"
)

const (
	// embeddingTimeout is how long a search waits for the endpoint before it goes by words.
	embeddingTimeout = 5 * time.Second
	// vectorsPerLookup is how many stored vectors are asked for at once.
	vectorsPerLookup = 500
)

// meaningOf returns the vector of a search's text, or nil, and what the caller should know. It first gives the view
// the vectors that are stored and a few new ones, so that a note is found by its meaning at once.
func (m *Memory) meaningOf(ctx context.Context, v *view, who access.Principal, text string) (_ *search.Vector, notice string) {
	limited, cancel := context.WithTimeout(ctx, embeddingTimeout)
	defer cancel()
	vectors, err := m.opts.Embeddings.Embed(limited, text)
	if err != nil {
		m.opts.Log.Warn("a search goes by words alone", "domain", m.log.Domain, "error", err)
		return nil, "The embeddings endpoint does not answer, so this search went by words alone."
	}
	shared := v.base.shared()
	err = m.fill(limited, v, v.index.Gaps(shared.index), cmp.Or(who.User, " "+who.Role), embedding.MaxBatch)
	if m.filling.TryLock() { // or else the background is at it
		err = errors.Join(err, m.fill(limited, shared, shared.index.Gaps(search.Index{}), "", embedding.MaxBatch))
		m.filling.Unlock()
	}
	if err != nil {
		m.opts.Log.Warn("some texts have no vector yet", "domain", m.log.Domain, "error", err)
	}
	if missing := len(v.index.Gaps(search.Index{})); missing > 0 {
		notice = fmt.Sprintf("%d texts have no vector yet, and are found by their words alone.", missing)
	}
	return search.NewVector(vectors[0]), notice
}

// Embed gives a vector to each text of the graph that has none.
func (m *Memory) Embed(ctx context.Context) error {
	if !m.opts.Embeddings.On() {
		return nil
	}
	s, err := m.current(ctx)
	if err != nil {
		return err
	}
	m.filling.Lock()
	defer m.filling.Unlock()
	return m.fill(ctx, s.shared(), s.index.Gaps(search.Index{}), "", math.MaxInt)
}

// Nearness scores the texts of some resources against a text: by their meaning or, without an endpoint, by their words.
func (w *Work) Nearness(ctx context.Context, resources []rdf.Term, texts []string, to string) ([]float64, error) {
	m := w.m
	if !m.opts.Embeddings.On() {
		return search.Overlap(texts, to, m.vocab.Language), nil
	}
	values, err := m.opts.Embeddings.EmbedOne(ctx, to)
	if err != nil {
		return nil, err
	}
	meaning := search.NewVector(values)
	scores := make([]float64, len(texts))
	return scores, m.supply(ctx, vectorScope{rewrites: w.base.rewrites}, math.MaxInt, len(texts), func(i int) (string, rdf.Term, func(*search.Vector)) {
		return texts[i], resources[i], func(v *search.Vector) { scores[i] = meaning.Cosine(v) }
	})
}

// A wantedText is one that something needs the vector of.
type wantedText struct {
	text, hash, iri string
	// uses are given its vector, and are then nil.
	uses []func(*search.Vector)
}

func (w *wantedText) fill(values []float32) {
	v := search.NewVector(values)
	for _, use := range w.uses {
		use(v)
	}
	w.uses = nil
}

// fill closes gaps with the vectors that are stored for an owner, and with up to so many new ones.
func (m *Memory) fill(ctx context.Context, v *view, gaps []search.Gap, owner string, most int) error {
	return m.supply(ctx, vectorScope{state.Text(owner), v.rewrites}, most, len(gaps), func(i int) (string, rdf.Term, func(*search.Vector)) {
		return v.Text(gaps[i].Resource), v.term(gaps[i].Resource), gaps[i].Fill
	})
}

// A vectorScope says whose some texts are, and after how many erasures they were read.
type vectorScope struct {
	owner    string
	rewrites int64
}

// supply gives so many needs their vectors. Each has a text, the resource that this is of, and a use for its vector.
func (m *Memory) supply(ctx context.Context, scope vectorScope, most, needs int, need func(i int) (string, rdf.Term, func(*search.Vector))) error {
	for start := 0; start < needs; start += vectorsPerLookup {
		wanted := map[string]*wantedText{}
		var missing []*wantedText
		for i := start; i < min(needs, start+vectorsPerLookup); i++ {
			text, resource, use := need(i)
			sum := sha256.Sum256([]byte(text))
			hash := hex.EncodeToString(sum[:16])
			if wanted[hash] == nil {
				wanted[hash] = &wantedText{text: text, hash: hash, iri: fullName(resource)}
				missing = append(missing, wanted[hash])
			}
			wanted[hash].uses = append(wanted[hash].uses, use)
		}
		if err := m.loadVectors(ctx, scope.owner, wanted); err != nil {
			return err
		}
		missing = slices.DeleteFunc(missing, func(w *wantedText) bool { return w.uses == nil })
		missing = missing[:min(most, len(missing))]
		most -= len(missing)
		for batch := range slices.Chunk(missing, embedding.MaxBatch) {
			if err := m.makeVectors(ctx, scope, batch); err != nil {
				return err
			}
		}
	}
	return nil
}

func (m *Memory) loadVectors(ctx context.Context, owner string, wanted map[string]*wantedText) error {
	args := state.Args(m.log.Domain, owner, m.opts.Embeddings.Model)
	hashes := slices.Collect(maps.Keys(wanted))
	// Each length of the list is a statement that the state store keeps prepared, so there are only a few.
	places := make([]string, 1<<bits.Len(uint(len(hashes)-1)))
	for i := range places {
		args = append(args, hashes[i%len(hashes)])
		places[i] = fmt.Sprint("$", len(args))
	}
	query := "SELECT text_hash, vector FROM ontogate_memory_vectors WHERE domain = $1 AND owner = $2 AND model = $3 AND text_hash IN (" + strings.Join(places, ", ") + ")"
	return m.opts.DB.Query(ctx, query, args, func(row state.Scanner) error {
		var hash string
		var stored []byte
		if err := row.Scan(&hash, &stored); err != nil {
			return err
		}
		values := make([]float32, len(stored)/4)
		_, err := binary.Decode(stored, binary.LittleEndian, values)
		wanted[hash].fill(values)
		return err
	})
}

func (m *Memory) makeVectors(ctx context.Context, scope vectorScope, batch []*wantedText) error {
	texts := make([]string, len(batch))
	for i, w := range batch {
		texts[i] = w.text
	}
	limited, cancel := m.withTimeLimit(ctx, 0)
	defer cancel()
	vectors, err := m.opts.Embeddings.Embed(limited, texts...)
	if errors.Is(err, embedding.ErrRefused) {
		return m.isolateRefused(ctx, scope, batch)
	} else if err != nil {
		return err
	}
	err = m.write(ctx, func(ctx context.Context, tx *state.Tx) error {
		if head, err := m.log.Head(ctx, tx); err != nil || head.Rewrites != scope.rewrites {
			return err
		}
		for i, w := range batch {
			stored, _ := binary.Append(nil, binary.LittleEndian, vectors[i]) // floats have a fixed size
			if _, err := tx.Exec(ctx, "INSERT INTO ontogate_memory_vectors (domain, model, owner, text_hash, iri, vector) VALUES ($1, $2, $3, $4, $5, $6) ON CONFLICT DO NOTHING",
				m.log.Domain, m.opts.Embeddings.Model, scope.owner, w.hash, state.Text(w.iri), stored); err != nil {
				return err
			}
		}
		return nil
	})
	for i := 0; i < len(batch) && err == nil; i++ {
		batch[i].fill(vectors[i])
	}
	return err
}

// isolateRefused keeps one text that the endpoint refuses from holding up the rest. This process finds it by its words alone.
func (m *Memory) isolateRefused(ctx context.Context, scope vectorScope, batch []*wantedText) error {
	limited, cancel := m.withTimeLimit(ctx, 0)
	defer cancel()
	probe, err := m.opts.Embeddings.Embed(limited, "probe")
	switch half := len(batch) / 2; {
	case err != nil: // it refuses every text
		return err
	case half > 0:
		return errors.Join(m.makeVectors(ctx, scope, batch[:half]), m.makeVectors(ctx, scope, batch[half:]))
	}
	m.opts.Log.Warn("the embeddings endpoint refuses a text", "domain", m.log.Domain, "bytes", len(batch[0].text))
	batch[0].fill(make([]float32, len(probe[0])))
	return nil
}
