package config

// The providers of models.
const (
	Anthropic = "anthropic"
	OpenAI    = "openai"
)

// OpenAI's APIs.
const (
	Responses   = "responses"
	Completions = "completions"
)

// Chat says which model the chat agent talks to. Keys for it come only from the environment.
type Chat struct {
	// Provider and Model may be empty: they then follow from the key that is set.
	Provider, Model, BaseURL string
	// API is which of OpenAI's to speak, or empty for the one that the server asks for.
	API string
	// MaxTokens bounds one reply and Window one request with its reply. Rounds bounds the replies of one turn.
	MaxTokens, Window, Rounds int
}

func (c Chat) check(k checker) {
	k.valid("chat.baseURL", isHTTP(c.BaseURL), "Write the API's address, such as http://127.0.0.1:11434/v1.")
	if c.Provider != Anthropic {
		k.needs("chat.baseURL", "chat.model")
	}
	k.valid("chat.api", c.Provider != Anthropic, "Remove it: it chooses among the APIs of OpenAI.")
	const hint = "chat.window must be at least twice chat.maxTokens."
	k.valid("chat.window", c.Window >= 2*c.MaxTokens, hint)
	k.valid("chat.maxTokens", c.Window >= 2*c.MaxTokens, hint)
}
