package rowfile

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/ontogate/ontogate/internal/base/decimal"
	"github.com/ontogate/ontogate/internal/base/tabular"
	"github.com/ontogate/ontogate/ontology"
)

// isPlainNumber reports whether a text is digits, with at most a minus before them and a point between them.
func isPlainNumber(text string) bool {
	whole, fraction, hasPoint := strings.Cut(strings.TrimPrefix(text, "-"), ".")
	return isDigits(whole) && (!hasPoint || isDigits(fraction))
}

func isDigits(text string) bool {
	for i := range len(text) {
		if text[i] < '0' || text[i] > '9' {
			return false
		}
	}
	return text != ""
}

var (
	numberMarks  = strings.NewReplacer("\u2212", "-", "\u00a0", " ", "\u202f", " ", "\u2009", " ", "\u2019", "'")
	currencySign = regexp.MustCompile(` ?\p{Sc} ?`)
	// spellings holds that with a decimal point, and that with a decimal comma. Digits are grouped in threes, or as in India.
	spellings = [2]*regexp.Regexp{
		regexp.MustCompile(`^(\d*|[1-9]\d{0,2}(?:[, ']\d{3})+|[1-9]\d?(?:,\d\d)+,\d{3})(?:\.(\d*))?([eE][-+]?\d+)?$`),
		regexp.MustCompile(`^(\d*|[1-9]\d{0,2}(?:[. ']\d{3})+)(?:,(\d*))?([eE][-+]?\d+)?$`),
	}
	groupMarks = strings.NewReplacer(",", "", ".", "", " ", "", "'", "")
)

// readNumber reads a number with a decimal point and with a decimal comma.
func (c *column) readNumber(text string) (read reading, _ *ontology.ValueError) {
	switch isPlain := isPlainNumber(text); {
	case isPlain && !strings.Contains(text, "."), !isPlain && decimal.NonFinite(text) != "":
		read[0] = text
		read[1] = read[0]
		return read, nil
	case isPlain && !tabular.MayBeGrouped(text):
		return reading{text, nil}, nil
	}
	text = numberMarks.Replace(text)
	if at := currencySign.FindStringIndex(text); at != nil {
		sign := strings.TrimSpace(text[at[0]:at[1]])
		if c.currency != "" && c.currency != sign {
			return read, &ontology.ValueError{Message: fmt.Sprintf("is in another currency than the %s above it", c.currency), Hint: "Convert it."}
		}
		c.currency = sign
		if before, after := text[:at[0]], text[at[1]:]; strings.Trim(before, "(-+") == "" || strings.Trim(after, ")-") == "" {
			text = before + after
		}
	}
	sign, digits := cutSign(text)
	for way, spelling := range spellings {
		parts := spelling.FindStringSubmatch(digits)
		if parts == nil || parts[1]+parts[2] == "" {
			continue
		}
		// A spreadsheet that shows a long whole number so has cut its digits.
		if parts[3] != "" && c.typed.Type == ontology.Integer {
			return read, &ontology.ValueError{Message: "may have lost some of its digits", Hint: "Write them all out."}
		}
		whole := groupMarks.Replace(parts[1])
		if whole == "" {
			whole = "0"
		}
		read[way] = sign + strings.TrimSuffix(whole+"."+parts[2], ".") + parts[3]
	}
	if read == (reading{}) {
		return read, &ontology.ValueError{Message: "is not a number", Hint: "Write one such as -1234.5, or leave the cell empty."}
	}
	return read, nil
}

// cutSign also takes the ways in which accounts show a negative amount: (12) and 12-.
func cutSign(text string) (sign, digits string) {
	for _, around := range [][2]string{{"-", ""}, {"(", ")"}, {"", "-"}} {
		rest, starts := strings.CutPrefix(text, around[0])
		if digits, ends := strings.CutSuffix(rest, around[1]); starts && ends {
			return "-", digits
		}
	}
	return "", strings.TrimPrefix(text, "+")
}
