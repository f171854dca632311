package config

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/kubevet/kubevet/internal/fetch"
	"github.com/kubevet/kubevet/internal/spelling"
)

// Layers is what flags or inputs, and variables, said: all but the config file.
type Layers struct {
	entries map[string][]entry
}

// entry is one value of a setting, and where it was given, for errors.
type entry struct {
	Value
	where string
}

// AddFlags declares the flags of check, targets, render or schemas.
func AddFlags(flags *pflag.FlagSet, command string) {
	scopes := map[string]scope{"check": inCheck, "targets": inTargets, "render": inRender, "schemas": inSchemas}
	for _, row := range settingsIn(scopes[command]) {
		switch {
		case row.field.shape == onOff:
			flags.Bool(row.name, row.fallback == "true", row.usage)
		case row.field.shape == repeated:
			flags.StringArray(row.name, nil, row.usage+" (repeatable)")
		case row.field.choices != nil:
			flags.String(row.name, row.fallback, row.usage+": "+oneOf(row.field.choices))
		default:
			flags.String(row.name, row.fallback, row.usage)
		}
	}
}

// Choices maps each flag that takes one of a few words to those words.
func Choices() map[string][]string {
	choices := map[string][]string{}
	for _, row := range settingsIn(everywhere) {
		if row.field.choices != nil {
			choices[row.name] = row.field.choices
		}
	}
	return choices
}

// FromFlags reads parsed flags, their arguments as paths, and the variables.
func FromFlags(flags *pflag.FlagSet, environ []string) (Layers, error) {
	commandLine := everywhere &^ inAction
	layers, err := fromVariables(environ, commandLine)
	if err != nil {
		return Layers{}, err
	}
	for _, row := range settingsIn(commandLine) {
		flag := flags.Lookup(row.name)
		if flag == nil || !flag.Changed {
			continue
		}
		given := []string{flag.Value.String()}
		if slice, isSlice := flag.Value.(pflag.SliceValue); isSlice {
			given = slice.GetSlice()
		}
		layers.put(row.name, "--"+row.name, given)
	}
	layers.put("path", "PATH", flags.Args())
	return layers, nil
}

// FromInputs reads the Action's INPUT_* and the variables.
func FromInputs(environ []string) (Layers, error) {
	layers, err := fromVariables(environ, inAction)
	if err != nil {
		return Layers{}, err
	}
	names := namesIn(inAction)
	for name, value := range withPrefix(environ, "INPUT_") {
		switch {
		case slices.Contains(names, name):
			layers.put(name, "input "+name, splitLines(value))
		case name != "args" && name != "entrypoint": // The runner's own, for `uses: docker://`.
			return Layers{}, unknown("input", name, names)
		}
	}
	return layers, nil
}

func fromVariables(environ []string, where scope) (Layers, error) {
	layers := Layers{entries: map[string][]entry{}}
	names := namesIn(where)
	for name, value := range withPrefix(environ, "KUBEVET_") {
		if slices.Contains(names, name) {
			layers.put(name, variable(name), splitLines(value))
		} else if meant := spelling.Closest(name, names); meant != "" {
			// Only a near miss is refused, as scripts have KUBEVET_VERSION and the like of their own.
			return Layers{}, fmt.Errorf("unknown variable %s; did you mean %s?", variable(name), variable(meant))
		}
	}
	return layers, nil
}

// withPrefix yields variables by the name of the setting they would mean.
func withPrefix(environ []string, prefix string) func(yield func(name, value string) bool) {
	return func(yield func(name, value string) bool) {
		for _, pair := range environ {
			rest, found := strings.CutPrefix(pair, prefix)
			name, value, _ := strings.Cut(rest, "=")
			if found && !yield(strings.ReplaceAll(strings.ToLower(name), "_", "-"), value) {
				return
			}
		}
	}
}

func variable(name string) string {
	return "KUBEVET_" + strings.ToUpper(strings.ReplaceAll(name, "-", "_"))
}

func splitLines(value string) []string {
	lines := strings.Split(value, "\n")
	for i := range lines {
		lines[i] = strings.TrimSpace(lines[i])
	}
	return lines
}

// put overrides a setting. An empty value counts as not given: a runner passes
// every input that the workflow left out as one.
func (l Layers) put(name, where string, given []string) {
	var entries []entry
	for _, text := range given {
		if text != "" {
			entries = append(entries, entry{Value{Text: text}, where})
		}
	}
	if entries != nil {
		l.entries[name] = entries
	}
}

// Resolve lays the layers over a config file, which is nil when there is none.
func (l Layers) Resolve(fileName string, file []byte) (Settings, error) {
	s := Settings{given: map[string]bool{}}
	entries, err := s.readFile(fileName, file)
	if err != nil {
		return Settings{}, err
	}
	// A bad value in the file is refused even where a flag hides it.
	if err := new(Settings).assign(entries); err != nil {
		return Settings{}, err
	}
	maps.Copy(entries, l.entries)
	for name, given := range entries {
		s.given[name] = given[0].FromFile
	}
	for _, row := range s.table() {
		if entries[row.name] == nil && row.fallback != "" {
			entries[row.name] = []entry{{Value: Value{Text: row.fallback}}}
		}
	}
	if err := s.assign(entries); err != nil {
		return Settings{}, err
	}
	if userCache, err := os.UserCacheDir(); err == nil {
		s.CacheDir = cmp.Or(s.CacheDir, filepath.Join(userCache, "kubevet"))
	}
	return s, s.checkTogether()
}

func (s *Settings) assign(entries map[string][]entry) error {
	for _, row := range s.table() {
		for i, e := range entries[row.name] {
			if i > 0 && row.field.shape != repeated {
				return fmt.Errorf("%s: want one value, not several", e.where)
			}
			if err := row.field.set(e.Value); err != nil {
				return fmt.Errorf("%s: bad value %.200q: %w", e.where, fetch.Redact(e.Text), err)
			}
		}
	}
	return nil
}

func (s *Settings) checkTogether() error {
	switch {
	case s.ProxyToken != "" && s.ProxyUsername != "":
		return errors.New("give proxy-token or proxy-username, not both")
	case s.ProxyPassword != "" && s.ProxyUsername == "":
		return errors.New("proxy-password needs proxy-username")
	}
	return nil
}

func unknown(what, name string, allowed []string) error {
	hint := ""
	if meant := spelling.Closest(name, allowed); meant != "" {
		hint = fmt.Sprintf(" (did you mean %q?)", meant)
	}
	return fmt.Errorf("unknown %s %.80q%s; want %s", what, name, hint, oneOf(allowed))
}
