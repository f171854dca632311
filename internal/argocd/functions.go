package argocd

import (
	"errors"
	"strings"
	"sync"
	"text/template"

	"github.com/Masterminds/sprig/v3"
	"sigs.k8s.io/yaml"
)

// functions are those that Argo CD gives Go templates.
var functions = sync.OnceValue(func() template.FuncMap {
	all := sprig.TxtFuncMap()
	delete(all, "env")
	delete(all, "expandenv")
	delete(all, "getHostByName")
	all["normalize"], all["slugify"] = normalize, slugify
	all["toYaml"] = func(value any) (string, error) {
		text, err := yaml.Marshal(value)
		return strings.TrimSuffix(string(text), "\n"), err
	}
	all["fromYaml"], all["fromYamlArray"] = fromYAML[fields], fromYAML[[]any]
	return all
})

func fromYAML[T any](text string) (T, error) {
	parsed, err := parseYAML([]byte(text))
	value, fits := withFloats(parsed).(T)
	if err == nil && parsed != nil && !fits {
		err = errors.New("the YAML has another shape")
	}
	return value, err
}

// normalize turns text into a DNS subdomain name.
func normalize(text string) string {
	name := strings.Map(func(r rune) rune {
		if r == '.' || 'a' <= r && r <= 'z' || '0' <= r && r <= '9' {
			return r
		}
		return '-'
	}, strings.ToLower(text))
	return strings.Trim(name[:min(len(name), 253)], "-.")
}

// slugify takes an optional length, an optional "cut between words" and, last, the text.
func slugify(arguments ...any) (string, error) {
	length, keepWords, text, fits := 50, true, "", true
	for i, argument := range arguments {
		switch i {
		case len(arguments) - 1:
			text, fits = argument.(string)
		case 0:
			length, fits = argument.(int)
		case 1:
			keepWords, fits = argument.(bool)
		}
		if !fits {
			return "", errors.New("it takes a length, a boolean and a string")
		}
	}
	if text = normalize(text); !keepWords {
		text = text[:max(0, min(length, len(text)))]
	}
	slug := strings.Join(strings.FieldsFunc(text, func(r rune) bool { return r == '-' || r == '.' }), "-")
	if length <= 0 || len(slug) <= length {
		return slug, nil
	}
	if words, _, found := strings.CutLast(slug[:length+1], "-"); found {
		return words, nil
	}
	return slug[:length], nil
}
