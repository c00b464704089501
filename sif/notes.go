package sif

// A Note is a text to remember. It needs no term of the memory's ontology.
type Note struct {
	Text string `json:"text,omitempty"`
	// About names resources: by IRI, by label or key, or a row as Entity/key.
	About []string `json:"about,omitempty"`
	Tags  []string `json:"tags,omitempty"`
	// Source is the file, commit or thread that shows it.
	Source string `json:"source,omitempty"`
	// Supersedes names what it replaces. Expires is a time, a date, or a duration from now, such as 14d.
	Supersedes []string `json:"supersedes,omitempty"`
	Expires    string   `json:"expires,omitempty"`
	// Private stores it at once, for the caller's user alone. Any other note is a proposal.
	Private bool `json:"private,omitempty"`
	// Share, in place of all the rest, proposes a private note of the caller's as a shared one.
	Share string `json:"share,omitempty"`
}

// Hits is the answer to a search of a memory, the best first.
type Hits struct {
	Results []Hit `json:"results"`
	// More says that the limit, or the budget of tokens, has left some out.
	More bool `json:"more,omitempty"`
	// Notices tell of what the search could not take into account.
	Notices []string `json:"notices,omitempty"`
}

// A Hit is a resource that a search has found. An answer to a model has prefixed names, and neither Match nor Score.
type Hit struct {
	URI   string   `json:"uri"`
	Types []string `json:"types,omitempty"`
	Label string   `json:"label,omitempty"`
	// Text is its comments, or a note's text: around the words that were found, if it is long.
	Text  string  `json:"text,omitempty"`
	Match string  `json:"match,omitempty"` // the label or the text that matched best
	Score float64 `json:"score,omitempty"`
	// Facts holds the values of those of its properties that the search names. "is P of" has the resources that lead to it.
	Facts map[string][]string `json:"facts,omitempty"`
	State string              `json:"state,omitempty"`
	// Date is its own, or else the day on which the memory last learnt something of it.
	Date         string   `json:"date,omitempty"`
	Source       string   `json:"source,omitempty"`
	About        []string `json:"about,omitempty"`
	Tags         []string `json:"tags,omitempty"`
	SupersededBy []string `json:"supersededBy,omitempty"`
	Expires      string   `json:"expires,omitempty"`
	Expired      bool     `json:"expired,omitempty"`
	// Unreviewed says that some of it is in a proposal of the caller's that waits.
	Unreviewed bool `json:"unreviewed,omitempty"`
	Private    bool `json:"private,omitempty"`
}
