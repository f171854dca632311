package validate

import (
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/kubevet/kubevet/internal/manifest"
	"github.com/kubevet/kubevet/internal/schema"
	"github.com/kubevet/kubevet/internal/spelling"
)

// A hint may guess. A correction is made without asking, so it is given only where there is one reading.

// correct gives the latest problem a correction, which may be the zero one.
func (c *resourceCheck) correct(correction manifest.Correction) {
	c.problems[len(c.problems)-1].Correction = correction
}

// replacement is no correction if nothing is meant.
func replacement(written, meant string) manifest.Correction {
	if meant == "" || meant == written {
		return manifest.Correction{}
	}
	return manifest.Correction{Action: manifest.Replace, From: written, To: meant}
}

// fieldCorrection renames or moves an unknown field.
func (c *resourceCheck) fieldCorrection(found mistake, guesses []guess) manifest.Correction {
	parent, key := found.path[:len(found.path)-1], lastKey(found.path)
	names := found.node.FieldNames()
	if len(parent) == 0 && found.node.Field("metadata") == nil {
		names = append(names, "metadata")
	}
	// A field that is written already counts too: the typo may be in a patch or in values, which are merged into it.
	checker := c.fieldChecker()
	meant := spelling.Certain(key, names, func(name string) bool {
		node := c.nodeAt(parent.Key(name))
		return node == nil || found.value == nil || checker.hasType(found.value, node)
	})
	var moves []manifest.Correction
	for _, guessed := range guesses {
		if node := c.nodeAt(guessed.path); guessed.move.Action != 0 && found.value != nil && node != nil && c.fits(found.value, node) {
			moves = append(moves, guessed.move)
		}
	}
	switch {
	case len(moves) == 0:
		return replacement(key, meant)
	case len(moves) == 1 && meant == "":
		return moves[0]
	}
	return manifest.Correction{}
}

// typeCorrection adds or removes a scalar's quotes.
func typeCorrection(value any, wanted []string) manifest.Correction {
	wantsNumber := slices.Contains(wanted, "integer") || slices.Contains(wanted, "number")
	switch value := value.(type) {
	case bool, int64, float64:
		if slices.Contains(wanted, "string") && !wantsNumber {
			return manifest.Correction{Action: manifest.Quote}
		}
	case string:
		// Without its quotes, 0644 would be octal.
		number, _ := strconv.ParseInt(value, 10, 64)
		if wantsNumber && strconv.FormatInt(number, 10) == value || slices.Contains(wanted, "boolean") && (value == "true" || value == "false") {
			return manifest.Correction{Action: manifest.Unquote, From: value}
		}
	}
	return manifest.Correction{}
}

// allowedValues returns the values that a refusal lists, or nil.
func allowedValues(found located) []string {
	switch {
	case found.atKey || found.Rule != "":
		return nil
	case found.Err.Type == field.ErrorTypeNotSupported:
		return supportedValues(found.Err.Detail)
	}
	return choicesIn(found.Err.Detail)
}

// valueCorrection respells a value that is none of those allowed. An acronym that
// differs by a letter is another one, as HTTPS is beside HTTP.
func valueCorrection(value any, allowed []string) manifest.Correction {
	written := manifest.Get[string](value)
	return replacement(written, spelling.Certain(written, allowed, func(meant string) bool {
		return strings.EqualFold(meant, written) || meant != strings.ToUpper(meant) && len(meant) > 3
	}))
}

// kindCorrection respells a kind, or renames its apiVersion. known has the likeliest first.
func kindCorrection(kind schema.Kind, known []schema.Kind) manifest.Correction {
	if len(known) > 0 && known[0].Kind == kind.Kind {
		isRival := func(other schema.Kind) bool { return other.Kind == kind.Kind && other.Group != known[0].Group }
		if known[0].Group != kind.Group && slices.ContainsFunc(known, isRival) {
			return manifest.Correction{}
		}
		return replacement(kind.APIVersion(), known[0].APIVersion())
	}
	var names []string
	for _, other := range known {
		if other.APIVersion() == kind.APIVersion() {
			names = append(names, other.Kind)
		}
	}
	return replacement(kind.Kind, spelling.Certain(kind.Kind, names, func(string) bool { return true }))
}

// changesMeaning reports whether a resource of a removed beta version would be valid as v1, but act otherwise.
func changesMeaning(r *manifest.Resource) bool {
	spec := manifest.Get[map[string]any](r.Object, "spec")
	switch r.Kind {
	case "PodDisruptionBudget": // an empty selector selected no pods, and now selects all
		return len(manifest.Get[map[string]any](spec, "selector", "matchLabels"))+len(manifest.Get[[]any](spec, "selector", "matchExpressions")) == 0
	case "DaemonSet", "StatefulSet": // the default was OnDelete
		return r.APIVersion != "apps/v1beta2" && manifest.Get[string](spec, "updateStrategy", "type") == ""
	case "MutatingWebhookConfiguration", "ValidatingWebhookConfiguration": // by default a failure was ignored
		return true
	case "CustomResourceDefinition": // unknown fields were kept
		return true
	}
	return false
}
