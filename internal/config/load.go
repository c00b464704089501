package config

import (
	"errors"
	"io/fs"
	"maps"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/ontogate/ontogate/internal/doc"
	"github.com/ontogate/ontogate/internal/nearest"
)

// File is the name of the settings in a workspace.
const File = "ontogate.yaml"

// Load reads the settings of a workspace. The environment wins over the file.
// If settings are at fault, the error is of type [doc.Problems].
func Load(dir string, env func(string) (string, bool)) (Config, error) {
	c, problems := defaults(), new(doc.Problems)
	set := origins{}
	data, err := os.ReadFile(filepath.Join(dir, File))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return c, err
	}
	r := doc.Reader{File: File, Problems: problems}
	if err == nil {
		if root := r.Parse(data); root != nil {
			set.read(r, c.keys(r), "", root)
		}
	}
	for key := range c.keys(r) {
		if value, _ := env(Variable(key)); value != "" {
			r := doc.Reader{File: Variable(key), Problems: problems}
			c.keys(r)[key](&doc.Node{Kind: doc.String, Key: key, Text: value})
			set[key] = doc.Position{File: r.File}
		}
	}
	c.check(checker{set, problems})
	return c, problems.Err()
}

// Keys lists the dotted paths of all settings.
func Keys() []string { return slices.Sorted(maps.Keys(new(Config).keys(doc.Reader{}))) }

var wordStart = regexp.MustCompile(`([a-z0-9])([A-Z])`)

// Variable returns the environment's name for a setting: ONTOGATE_CHAT_BASE_URL for chat.baseURL.
func Variable(key string) string {
	return "ONTOGATE_" + strings.ToUpper(strings.ReplaceAll(wordStart.ReplaceAllString(key, "${1}_$2"), ".", "_"))
}

// origins holds where each setting was given.
type origins map[string]doc.Position

// read takes the settings under a prefix from an object. A key may be nested or dotted.
func (set origins) read(r doc.Reader, keys doc.Fields, prefix string, n *doc.Node) {
	all := slices.Sorted(maps.Keys(keys))
	r.Each(func(m *doc.Node) {
		path := prefix + m.Key
		below := func(key string) bool { return strings.HasPrefix(strings.ToLower(key), strings.ToLower(path)+".") }
		i := slices.IndexFunc(all, func(key string) bool { return strings.EqualFold(key, path) })
		switch {
		case i >= 0 && set[all[i]] != doc.Position{}:
			r.Fail(m, "Keep one.", "%s is set twice", all[i])
		case i >= 0 && m.Kind != doc.Null:
			keys[all[i]](m)
			set[all[i]] = r.At(m)
		case i >= 0:
		case slices.ContainsFunc(all, below):
			set.read(r, keys, path+".", m)
		default:
			var siblings []string
			for _, key := range all {
				if len(key) > len(prefix) && strings.EqualFold(key[:len(prefix)], prefix) {
					name, _, _ := strings.Cut(key[len(prefix):], ".")
					siblings = append(siblings, name)
				}
			}
			r.Fail(m, nearest.Hint(m.Key, slices.Compact(siblings)), "unknown key %q", nearest.Clip(path))
		}
	})(n)
}

var sizePattern = regexp.MustCompile(`^(\d{1,12}) ?(|b|kb|mb|gb|kib|mib|gib)$`)

var units = map[string]int64{"": 1, "b": 1, "kb": 1e3, "mb": 1e6, "gb": 1e9, "kib": 1 << 10, "mib": 1 << 20, "gib": 1 << 30}

func size(r doc.Reader, to *int) func(*doc.Node) {
	return func(n *doc.Node) {
		if m := sizePattern.FindStringSubmatch(strings.ToLower(n.Text)); m != nil {
			if count, _ := strconv.ParseInt(m[1], 10, 64); count > 0 && count <= math.MaxInt/units[m[2]] {
				*to = int(count * units[m[2]])
				return
			}
		}
		r.Fail(n, "Write a size such as 4MiB or 100KB.", "%s is not a size: %q", n.Key, nearest.Clip(n.Text))
	}
}
