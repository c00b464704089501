package vocabulary

import (
	_ "embed"
	"regexp"
	"slices"

	"github.com/ontogate/ontogate/internal/rdf"
)

//go:embed notes.ttl
var notesOntology []byte

// The terms of notes.
var (
	Note       = rdf.NewIRI(Reserved + "Note")
	Text       = rdf.NewIRI(Reserved + "text")
	About      = rdf.NewIRI(Reserved + "about")
	Tag        = rdf.NewIRI(Reserved + "tag")
	Source     = rdf.NewIRI(Reserved + "source")
	Supersedes = rdf.NewIRI(Reserved + "supersedes")
	Expires    = rdf.NewIRI(Reserved + "expires")
)

// NotePrefix starts the IRI that is made for a note.
const NotePrefix = Reserved + "note-"

var noteIRI = regexp.MustCompile(`^` + NotePrefix + `[a-z0-9-]+$`)

// MayBeStated reports whether a term may stand in an assertion: it is not reserved, or is a note or a term of notes.
func MayBeStated(t rdf.Term) bool {
	if t.Kind != rdf.IRI {
		return !IsReserved(t.Datatype)
	}
	return !IsReserved(t.Value) || noteIRI.MatchString(t.Value) || slices.Contains([]rdf.Term{Note, Text, About, Tag, Source, Supersedes, Expires}, t)
}
