package validate

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/kubevet/kubevet/internal/finding"
	"github.com/kubevet/kubevet/internal/manifest"
)

const (
	sopsKey = "sops"
	// fluxSubstitute, set to "disabled", turns Flux's variables off for one resource.
	fluxSubstitute = "kustomize.toolkit.fluxcd.io/substitute"
	// vaultPath makes argocd-vault-plugin fill every <key>, and not only <path:…>.
	vaultPath = "avp.kubernetes.io/path"

	encryptedMessage = "the encrypted values were not checked"
)

var variable = regexp.MustCompile(`\$\{[A-Za-z_][^{}]*\}`)

// isPlaceholder reports whether something will replace all or part of a text before it is applied.
func isPlaceholder(r *manifest.Resource, scope Scope, text string) bool {
	if scope.Literal {
		return scope.Decrypts && isEncrypted(text) || scope.HasVariables && variable.MatchString(text)
	}
	_, inBrackets, hasOpening := strings.Cut(text, "<")
	switch {
	case isEncrypted(text):
		return true
	case hasOpening && strings.Contains(inBrackets, ">") && (strings.Contains(text, "<path:") || r.Annotation(vaultPath) != ""):
		return true
	case !strings.Contains(text, "${"):
		return false
	}
	isOff := r.Annotation(fluxSubstitute) == "disabled" || manifest.Get[string](r.Object, "metadata", "labels", fluxSubstitute) == "disabled"
	return !isOff && variable.MatchString(text)
}

func isEncrypted(text string) bool {
	return strings.HasPrefix(text, "ENC[") && strings.HasSuffix(text, "]")
}

func (c *resourceCheck) isPlaceholder(value any) bool {
	text, isText := value.(string)
	return isText && isPlaceholder(c.resource, c.scope, text)
}

// placeholderNotice says that the value at a path was waived. All that SOPS encrypted share one notice.
func placeholderNotice(r *manifest.Resource, path manifest.Path) manifest.Problem {
	notice := manifest.Problem{Severity: finding.Notice, Rule: finding.Placeholder, Path: path, Message: "the value is filled in later, so it was not checked"}
	if value, _ := valueAt(r.Object, path); isEncrypted(manifest.Get[string](value)) || path[0].Key == sopsKey {
		if notice.Message = encryptedMessage; r.Object[sopsKey] != nil {
			notice.Path, notice.AtKey = manifest.Keys(sopsKey), true
		}
	}
	return notice
}

func (c *resourceCheck) waive(path manifest.Path) {
	c.problems = append(c.problems, placeholderNotice(c.resource, path))
}

// waiveMistake reports whether a mistake will be gone by the time the server sees the resource.
func (c *resourceCheck) waiveMistake(found mistake) bool {
	key := found.path[len(found.path)-1].Key
	switch {
	case found.rule != finding.UnknownField:
		if !c.isPlaceholder(found.value) {
			return false
		}
	case c.scope.Partial && strings.HasPrefix(key, "$"):
		return true // a directive of a strategic merge patch
	case len(found.path) == 1 && key == sopsKey && manifest.Get[any](found.value, "mac") != nil:
		if c.scope.Literal && !c.scope.Decrypts {
			c.refuse(found.rule, found.path, true, fmt.Sprintf("unknown field %q: the resource is encrypted, and nothing here decrypts it", key))
			return true
		}
	case !c.isPlaceholder(key):
		return false
	}
	c.waive(found.path)
	return true
}

// placeholderBelow finds a placeholder at or below a path, in a field that passes a test.
func (c *resourceCheck) placeholderBelow(path manifest.Path, matters func(manifest.Path) bool) manifest.Path {
	root, _ := valueAt(c.resource.Object, path)
	for at, value := range below(root, path) {
		if (c.isPlaceholder(value) || len(at) > 0 && c.isPlaceholder(at[len(at)-1].Key)) && matters(at) {
			return at
		}
	}
	return nil
}

// below visits a value and all inside it, parents first and keys in order.
func below(value any, path manifest.Path) func(yield func(manifest.Path, any) bool) {
	return func(yield func(manifest.Path, any) bool) { visitBelow(value, path, yield) }
}

func visitBelow(value any, path manifest.Path, yield func(manifest.Path, any) bool) bool {
	if !yield(path, value) {
		return false
	}
	switch value := value.(type) {
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			if !visitBelow(value[key], path.Key(key), yield) {
				return false
			}
		}
	case []any:
		for i, item := range value {
			if !visitBelow(item, path.Index(i), yield) {
				return false
			}
		}
	}
	return true
}
