package erasure

import "slices"

// A Value is one that a row or a resource has had.
type Value struct {
	// Property says which it is, as "Customer.email". Among is the same for rows or resources of one kind.
	Property, Among string
	Text            string
	Kind            Kind
}

// A Kind says how well a value tells its row from others.
type Kind int

// The kinds.
const (
	Plain Kind = iota // a number, a time or a member of a set
	Free              // any other text
	Name              // a label, a key or a unique text
)

// distinctive is the number of letters and digits from which a free text within another is taken for a quotation.
const distinctive = 8

// A Survey finds out which of a subject's values are its alone. Only those can be erased wherever they stand.
// It is told all of the subject's values, and then those of others.
type Survey struct {
	own    []Value
	byFold map[string][]Value
	probe  *Subject
	// shared holds folded texts, and spared others' values that contain one of the subject's.
	shared, spared map[string]bool
}

// NewSurvey returns one that knows of no value.
func NewSurvey() *Survey {
	return &Survey{byFold: map[string][]Value{}, probe: NewSubject(), shared: map[string]bool{}, spared: map[string]bool{}}
}

// AddOwn adds a value of the subject's.
func (s *Survey) AddOwn(v Value) {
	folded := Fold(v.Text)
	if v.Text == "" || v.Text == Marker || slices.Contains(s.byFold[folded], v) {
		return
	}
	s.own = append(s.own, v)
	s.byFold[folded] = append(s.byFold[folded], v)
	if v.Kind != Plain {
		s.probe.AddText(v.Text)
	}
}

// Probe returns a subject by which a pass shows the other rows that may have one of the values. Row says which is the subject's.
func (s *Survey) Probe(row *Subject) *Subject {
	probe := row.clone()
	for _, v := range s.own {
		if v.Kind != Plain {
			probe.AddText(v.Text)
		}
	}
	return probe
}

// Concerns reports whether one of the subject's texts stands in another.
func (s *Survey) Concerns(text string) bool { return s.probe.StandsIn(text) }

// AddOther adds a value of someone else's. A name that it repeats under another property counts as a copy, and is erased there too.
func (s *Survey) AddOther(other Value) {
	for _, m := range s.probe.find(other.Text, everywhere) {
		folded := Fold(other.Text[m.start:m.end])
		equal := folded == Fold(other.Text)
		for _, own := range s.byFold[folded] {
			alike := own.Among == other.Among && (own.Property == other.Property || other.Kind == Name || len(folded) < distinctive)
			switch {
			case equal && (alike || other.Kind == Name || own.Kind != Name), own.Kind != Name && len(folded) < distinctive:
				s.shared[folded] = true
			case alike:
				s.spared[other.Text] = true
			}
		}
	}
}

// Reserve keeps a word of the domain's whole: no value within it is the subject's alone.
func (s *Survey) Reserve(word string) {
	for _, m := range s.probe.find(word, everywhere) {
		s.Share(word[m.start:m.end])
	}
}

// Share says that a text is not the subject's alone.
func (s *Survey) Share(text string) { s.shared[Fold(text)] = true }

// Alone reports whether a value of the subject's is erased wherever it stands.
func (s *Survey) Alone(v Value) bool {
	folded := Fold(v.Text)
	return v.Kind != Plain && len(folded) >= MinPhrase && !s.shared[folded]
}

// Identifies reports whether a row that comes without its key is the subject if it has this value.
func (s *Survey) Identifies(v Value) bool {
	return s.Alone(v) && (v.Kind == Name || len(Fold(v.Text)) >= distinctive)
}

// Teach has a subject recognise the values. It returns the properties of the texts that are
// erased wherever they stand, and of those that are erased only from what is about the subject.
func (s *Survey) Teach(subject *Subject) (alone, shared []string) {
	for _, v := range s.own {
		subject.AddValue(v.Text)
		if s.Alone(v) {
			subject.AddText(v.Text)
			alone = append(alone, v.Property)
		} else if v.Kind != Plain {
			shared = append(shared, v.Property)
		}
	}
	for text := range s.spared {
		subject.Spare(text)
	}
	slices.Sort(alone)
	slices.Sort(shared)
	return slices.Compact(alone), slices.Compact(shared)
}
