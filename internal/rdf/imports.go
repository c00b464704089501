package rdf

import (
	"slices"
	"strings"
)

// Documents holds what some URLs stand for, so that nothing need be fetched.
type Documents[T any] map[string]T

// Find returns the document of a URL. A final slash or # makes no difference.
func (d Documents[T]) Find(url string) (document T, found bool) {
	bare := strings.TrimRight(url, "/#")
	for _, spelling := range []string{url, bare, bare + "/", bare + "#"} {
		if document, found := d[spelling]; found {
			return document, true
		}
	}
	return document, false
}

// Imports collects the owl:imports of some files, and the ontologies that those files are. The zero value is empty.
type Imports struct {
	wanted []string
	have   Documents[bool]
}

// Note takes a statement of one of the files.
func (im *Imports) Note(t Triple) {
	switch {
	case t.P.Value == OWLNS+"imports" && t.O.Kind == IRI:
		im.wanted = append(im.wanted, strings.Clone(t.O.Value))
	case t.P.Value == OWLNS+"versionIRI":
		im.add(t.O.Value)
	case t.P == Type && t.O.Value == OWLNS+"Ontology":
		im.add(t.S.Value)
	}
}

func (im *Imports) add(url string) {
	if im.have == nil {
		im.have = Documents[bool]{}
	}
	im.have[strings.Clone(url)] = true
}

// Follow calls read for each import that no file has met, also for those of the files which that notes.
// It returns the URLs for which read reports that it has no document.
func (im *Imports) Follow(read func(url string) bool) (missing []string) {
	for i := 0; i < len(im.wanted); i++ {
		url := im.wanted[i]
		if _, met := im.have.Find(url); !met && !slices.Contains(missing, url) {
			if read(url) {
				im.add(url)
			} else {
				missing = append(missing, url)
			}
		}
	}
	return slices.DeleteFunc(missing, func(url string) bool {
		_, met := im.have.Find(url)
		return met
	})
}
