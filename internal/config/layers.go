package config

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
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
	scopes := map[string]scope{"check": inCheck, "targets": inTargets, "render": inRender, "schemas": inSchemas, "diff": inDiff}
	for _, row := range settingsIn(scopes[command]) {
		usage := row.usage
		switch {
		case row.field.shape == repeated:
			usage += " (repeatable)"
		case row.field.choices != nil:
			usage += ": " + oneOf(row.field.choices)
		}
		flag := flags.VarPF(&flagValues{setting: row}, row.name, "", usage)
		if row.field.shape == onOff {
			flag.NoOptDefVal = "true"
		}
	}
}

// flagValues keeps every value of a flag, so that a second one cannot replace the first unnoticed.
type flagValues struct {
	setting setting
	given   []string
}

func (f *flagValues) Set(text string) error { f.given = append(f.given, text); return nil }

// String and Type are for the help text and for completion.
func (f *flagValues) String() string { return f.setting.fallback }

func (f *flagValues) Type() string {
	return map[shape]string{single: "string", onOff: "bool", repeated: "stringArray"}[f.setting.field.shape]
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
	layers := Layers{entries: map[string][]entry{}}
	if err := layers.readEnvironment(environ, "KUBEVET_", commandLine); err != nil {
		return Layers{}, err
	}
	flags.Visit(func(flag *pflag.Flag) {
		if values, isSetting := flag.Value.(*flagValues); isSetting {
			layers.put(flag.Name, "--"+flag.Name, values.given)
		}
	})
	layers.put("path", "PATH", flags.Args())
	return layers, nil
}

// FromInputs reads the Action's INPUT_* and the variables.
func FromInputs(environ []string) (Layers, error) {
	layers := Layers{entries: map[string][]entry{}}
	return layers, cmp.Or(layers.readEnvironment(environ, "KUBEVET_", inAction), layers.readEnvironment(environ, "INPUT_", inAction))
}

// readEnvironment takes the variables or the inputs. Of unknown names it refuses only typos,
// as a script may have its own KUBEVET_VERSION, and a composite action leaves its own inputs.
func (l Layers) readEnvironment(environ []string, prefix string, where scope) error {
	names, describe := namesIn(where), variable
	if prefix == "INPUT_" {
		describe = func(name string) string { return "input " + name }
	}
	for _, pair := range environ {
		key, value, _ := strings.Cut(pair, "=")
		name, found := strings.CutPrefix(key, prefix)
		if !found {
			continue
		}
		name = strings.ReplaceAll(strings.ToLower(name), "_", "-")
		switch meant := spelling.Closest(name, names); {
		case meant == name:
			l.put(name, describe(name), splitLines(value))
		case meant != "" && spelling.Distance(name, meant) <= 1+len(name)/10: // "command" is no typo of "comment".
			return fmt.Errorf("unknown %s; did you mean %s?", describe(name), describe(meant))
		}
	}
	return nil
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

// WithPaths returns the layers with other paths to check.
func (l Layers) WithPaths(paths []string) Layers {
	l.entries = maps.Clone(l.entries)
	delete(l.entries, "path")
	l.put("path", "PATH", paths)
	return l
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
			entries[row.name] = []entry{{Text: row.fallback}}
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
			if err := row.field.set(e.Value); err != nil && row.secret {
				return fmt.Errorf("%s: value %d: %w", e.where, i+1, err)
			} else if err != nil {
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
