package sif

import "strings"

// Seen lists rows that a caller was shown, in whole or in part.
type Seen struct {
	// Entity is the root of their family.
	Entity string `json:"entity"`
	// Keys holds the [KeyText] of each.
	Keys []string `json:"keys"`
}

var keyPartEscaper = strings.NewReplacer(`\`, `\\`, ",", `\,`)

// KeyText returns a key as one text. The parts of a composite key have commas between them, and a backslash before their own.
func KeyText(parts ...Value) string {
	if len(parts) == 1 {
		if text, ok := parts[0].(string); ok {
			return text
		}
		return Format(parts[0])
	}
	texts := make([]string, len(parts))
	for i, part := range parts {
		texts[i] = keyPartEscaper.Replace(Format(part))
	}
	return strings.Join(texts, ",")
}
