// Package domain reads a domain's folder: its descriptor and the files that this names.
package domain

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/ontogate/ontogate/internal/base/doc"
	"github.com/ontogate/ontogate/internal/domain/access"
	"github.com/ontogate/ontogate/internal/domain/expr"
	"github.com/ontogate/ontogate/ontology"
	"github.com/ontogate/ontogate/sif"
	"github.com/ontogate/ontogate/source"
)

// A Domain is the content of one folder. It is not changed once it is loaded.
type Domain struct {
	ID          string // the folder's name, by which commands and routes know it
	Dir         string
	Name        string
	Description string
	Location    *time.Location
	// These are the names of its files. The last two may be empty.
	DescriptorFile, OntologyFile, MappingFile string

	// Ontology has no entities in a domain that is only a memory.
	Ontology *ontology.Ontology
	Exprs    *expr.Compiler
	Rules    string // business rules, for the agent
	Prompt   string // the agent's persona
	Examples []Example
	Seeds    []string // the names of the seed files, which are read when they are needed
	Sources  []*Source
	Memory   *Memory // nil if there is none

	Roles       []*access.Role
	DefaultRole *access.Role // nil if callers must name theirs
	Authorizer  *ontology.Endpoint
	Approvals   []*Approval
	// Notify is sent for each new proposal, which expires after Expires unless that is zero.
	Notify  []*ontology.Action
	Expires time.Duration

	// Warnings are what its files say that may not be meant.
	Warnings doc.Problems

	drafts       map[string][]byte
	sourceOf     map[*ontology.Entity]*Source
	fileVersions map[string]fileVersion
	// fileHashes holds the hash of each file that was read, by its name, and addressHashes the [addressHash] of each endpoint.
	fileHashes    map[string]string
	addressHashes map[*ontology.Endpoint]string
}

// An Example is a batch that shows what the domain can do.
type Example struct {
	Title      string   `json:"title"`
	Prompt     string   `json:"prompt,omitempty"`
	Operations []sif.Op `json:"operations"`
	// Node is where the operations stand in File.
	Node *doc.Node `json:"-"`
	File string    `json:"-"`
}

// The URLs that name no outside store.
const (
	Embedded = "embedded" // a SQLite file in the workspace
	Graph    = "memory:"  // the domain's memory
)

// A Source is a store and the entities that it holds.
type Source struct {
	source.Config
	Fixture  string // the name of a native seed file, or empty
	Receipts string // the table that holds the receipts of an unmanaged source, or empty
	Pos      doc.Position
}

func (s *Source) String() string { return s.Name }

// A Memory is the files of a knowledge graph, and the entities that live in it.
type Memory struct {
	Ontologies, Shapes, Rules []File
	Entities                  []*ontology.Entity // roots
	Namespace, Base           string
	// HasBase says that the descriptor gives the Base.
	HasBase bool
	// Documents holds the files that URLs stand for: JSON-LD contexts, and imports.
	Documents map[string]File
	// Entailment names a set of standard rules, or is empty. Language is that of the texts without a tag.
	Entailment, Language string
	AutoApprove          []AutoApproval
	Pos                  doc.Position
}

// An AutoApproval lets some roles add resources of some classes to the memory without a review.
type AutoApproval struct {
	Classes, Roles []string
	Pos            doc.Position
}

// A File is the content of one of the domain's files, without a byte order mark.
type File struct {
	Name string
	Data []byte
}

// An Approval makes a batch wait for a person if it does this to any row, or calls this command.
type Approval struct {
	Command     *ontology.Command // if it is set, there are no verbs
	Entity      *ontology.Entity  // nil for any
	Verbs       []sif.Verb
	Transitions []string // if any, the only transitions that match
	When        string   // a CEL condition, or empty
	Over        *Amount  // nil if any row is enough
	By          []string // the roles that may decide; empty for any
	FourEyes    bool
	Pos         doc.Position
}

// Matches reports whether the rule is about that verb or transition on rows of e.
func (a *Approval) Matches(e *ontology.Entity, verb sif.Verb, transition string) bool {
	return (a.Entity == nil || e.Is(a.Entity)) && slices.Contains(a.Verbs, verb) &&
		(verb != sif.Transition || len(a.Transitions) == 0 || slices.Contains(a.Transitions, transition))
}

// Stored returns what a proposal keeps of the rule, which may be edited or removed while it waits.
func (a *Approval) Stored() access.ApprovalRule {
	r := access.ApprovalRule{When: a.When, Over: a.Over.String(), By: a.By, FourEyes: a.FourEyes}
	if a.HasBudget() {
		r.Budget = a.BudgetID()
	}
	if a.Command != nil {
		r.Command = a.Command.Name
	}
	if a.Entity != nil {
		r.Entity = a.Entity.Name
	}
	for _, verb := range a.Verbs {
		if verb != sif.Transition || len(a.Transitions) == 0 {
			r.Writes = append(r.Writes, string(verb))
		}
	}
	if len(r.Writes) == len(sif.Verbs())-1 {
		r.Writes = nil // every verb but find
	}
	r.Writes = append(r.Writes, slices.Compact(slices.Clone(a.Transitions))...)
	return r
}

// Home returns the source that holds the rows of e.
func (d *Domain) Home(e *ontology.Entity) *Source { return d.sourceOf[e.Root()] }

// Role returns the role of that name in any letter case, or nil.
func (d *Domain) Role(name string) *access.Role {
	for _, r := range d.Roles {
		if strings.EqualFold(r.Name, name) {
			return r
		}
	}
	return nil
}

// Path returns where the file of that name, as the descriptor spells it, lies.
func (d *Domain) Path(name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(d.Dir, filepath.FromSlash(name))
}

// A fileVersion is a file's size and modification time, by which an edit is noticed. It is zero for a missing file.
type fileVersion struct{ size, modified int64 }

func versionOf(path string) fileVersion {
	info, err := os.Stat(path)
	if err != nil {
		return fileVersion{}
	}
	return fileVersion{info.Size(), info.ModTime().UnixNano()}
}

// Edited reports whether loading the folder again could give something else.
func (d *Domain) Edited() bool {
	for path, was := range d.fileVersions {
		if versionOf(path) != was {
			return true
		}
	}
	return false
}
