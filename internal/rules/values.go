package rules

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/kubevet/kubevet/internal/deploy"
	"github.com/kubevet/kubevet/internal/manifest"
)

var nameField = manifest.Keys("metadata", "name")

// isFilledLater recognises text that holds a placeholder.
func isFilledLater(text string) bool { return strings.ContainsAny(text, "{$<") }

// few lists some names for a message.
func few(names []string) string {
	const most = 8
	if names = slices.Compact(slices.Sorted(slices.Values(names))); len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return strings.Join(names, ", ")
}

// changed returns an object of a group and kind if a change adds it, removes it or alters the field under keys. Else it returns nil.
func changed(before, after *deploy.Object, group, kind string, keys ...string) *deploy.Object {
	either := cmp.Or(after, before)
	if !either.Is(group, kind) || before != nil && after != nil &&
		reflect.DeepEqual(manifest.Get[any](before.Object, keys...), manifest.Get[any](after.Object, keys...)) {
		return nil
	}
	return either
}
