package flux

import (
	"bytes"
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/fluxcd/pkg/envsubst"
	"sigs.k8s.io/yaml"

	"github.com/kubevet/kubevet/internal/manifest"
	"github.com/kubevet/kubevet/internal/recipe"
)

const substituteKey = kustomizeGroup + "/substitute"

var (
	variableName = regexp.MustCompile(`^[_a-zA-Z]\w*$`)
	// expression matches an escaped dollar sign, or else the innermost ${…} and the name in it.
	expression = regexp.MustCompile(`\$\$|\$\{#?(\w*)[^{}]*\}`)
)

// variables are those of one build. The nil one substitutes nothing.
type variables struct {
	values map[string]string
	// isEncrypted holds the names whose values are not known, and isOpen says that any other name may be one of them.
	isEncrypted      map[string]bool
	isOpen, isStrict bool
}

func variablesOf(build *recipe.PostBuild) (*variables, error) {
	if build == nil {
		return nil, nil
	}
	v := &variables{values: map[string]string{}, isEncrypted: map[string]bool{}, isStrict: build.IsStrict}
	for _, from := range append(slices.Clip(build.From), recipe.Variables{Data: build.Substitute}) {
		v.isOpen = v.isOpen || from.IsUnknown
		for name, value := range from.Data {
			v.values[name], v.isEncrypted[name] = strings.ReplaceAll(value, "\n", ""), false
		}
		for _, name := range from.Encrypted {
			v.values[name], v.isEncrypted[name] = "", true
		}
	}
	for _, name := range slices.Sorted(maps.Keys(v.values)) {
		if !variableName.MatchString(name) {
			return nil, failure(name, "Flux refuses the variable name %q: it takes only letters, digits and underscores, and no digit first", name)
		}
	}
	if len(v.values) == 0 && !v.isOpen && !build.Always {
		return nil, nil
	}
	return v, nil
}

func (v *variables) isUnknown(name string) bool {
	_, isSet := v.values[name]
	return v.isEncrypted[name] || v.isOpen && !isSet
}

// substitute fills in the variables of one object, which is JSON. One whose value is not known stays as ${NAME}.
func (v *variables) substitute(text []byte) ([]byte, error) {
	if v == nil || !bytes.ContainsRune(text, '$') {
		return text, nil
	}
	var object map[string]any
	if err := json.Unmarshal(text, &object); err != nil {
		return nil, err
	}
	r := manifest.NewResource(object)
	if r.Annotation(substituteKey) == "disabled" || manifest.Get[string](object, "metadata", "labels", substituteKey) == "disabled" {
		return text, nil
	}
	printed, err := yaml.JSONToYAML(text)
	if err != nil {
		return nil, err
	}
	if _, err := envsubst.Parse(string(printed)); err != nil {
		return nil, failure(badExpression(string(printed)), "Flux cannot parse a ${…} in %s %s; write $${…} to keep it, or annotate the object with %s: disabled", r.Kind, r.Name, substituteKey)
	}
	// A function would cut the stand-in for an unknown value to pieces.
	simplified := expression.ReplaceAllStringFunc(string(printed), func(written string) string {
		if name := expression.FindStringSubmatch(written)[1]; name != "" && (v.isUnknown(name) || strings.Contains(v.values[name], "${")) {
			return "${" + name + "}"
		}
		return written
	})
	var last string
	filled, err := envsubst.Eval(simplified, func(name string) (string, bool) {
		if last = name; v.isUnknown(name) {
			return "${" + name + "}", true
		}
		value, isSet := v.values[name]
		return value, isSet || !v.isStrict
	})
	if err != nil {
		return nil, failure("${"+last, "the variable %s in %s %s is not set and has no default; write $${%[1]s} to keep the text", last, r.Kind, r.Name)
	}
	if text, err = yaml.YAMLToJSON([]byte(filled)); err != nil {
		return nil, failure(v.breaker(simplified), "%s %s is no longer valid YAML once its variables are filled in; put quotes inside the value", r.Kind, r.Name)
	}
	return text, nil
}

// badExpression returns the start of the first expression that does not parse.
func badExpression(text string) string {
	for _, written := range regexp.MustCompile(`\$\$|\$\{[^{}\s]*\}?`).FindAllString(text, -1) {
		if _, err := envsubst.Parse(written); err != nil && (strings.HasSuffix(written, "}") || !strings.ContainsAny(written, ":=")) {
			return written
		}
	}
	return "${"
}

// breaker returns the first variable whose value alone makes a text invalid YAML, or "".
func (v *variables) breaker(text string) string {
	for _, suspect := range slices.Sorted(maps.Keys(v.values)) {
		filled, _ := envsubst.Eval(text, func(name string) (string, bool) { // it has parsed before
			if name == suspect {
				return v.values[name], true
			}
			return "x", true
		})
		if _, err := yaml.YAMLToJSON([]byte(filled)); err != nil {
			return suspect
		}
	}
	return ""
}
