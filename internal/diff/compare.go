package diff

import (
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/kubevet/kubevet/internal/deploy"
	"github.com/kubevet/kubevet/internal/finding"
	"github.com/kubevet/kubevet/internal/manifest"
	"github.com/kubevet/kubevet/internal/secret"
)

// value is a part of an object as it is, which is compared, and as it may be printed.
type value struct {
	real, shown any
	isSet       bool
}

// segment is one step of a path: a map's key or, in a list, the item with that index or whose key has that text.
type segment struct {
	key, text string
	isItem    bool
}

type path []segment

func (p path) to(next segment) path { return append(slices.Clip(p), next) }

func (p path) String() string {
	var text strings.Builder
	for i, one := range p {
		switch {
		case one.isItem && one.key != "":
			text.WriteString("[" + one.key + "=" + one.text + "]")
		case one.isItem:
			text.WriteString("[" + one.text + "]")
		default:
			key := manifest.Keys(one.key).String()
			if i > 0 && key[0] != '[' {
				text.WriteByte('.')
			}
			text.WriteString(key)
		}
	}
	return text.String()
}

// fromEnd returns the key n segments before the last, or "".
func (p path) fromEnd(n int) string {
	if n >= len(p) {
		return ""
	}
	return p[len(p)-1-n].key
}

// edit is one changed field.
type edit struct {
	path          path
	action        finding.Action
	before, after value
	// isSecret says that the values are a Secret's.
	isSecret bool
	// folded says, of a routine edit, what it is counted as.
	folded string
}

func (e edit) field() finding.Field {
	field := finding.Field{Path: e.path.String(), Action: e.action}
	if e.before.isSet && !e.isSecret {
		field.Before, _ = json.Marshal(e.before.shown) // it came from JSON or YAML
	}
	if e.after.isSet && !e.isSecret {
		field.After, _ = json.Marshal(e.after.shown)
	}
	return field
}

type comparison struct {
	screen   *screen
	isSecret bool
	edits    []edit
}

// compare lists the fields in which two objects differ.
func compare(before, after *deploy.Object, shown *screen) []edit {
	c := &comparison{screen: shown, isSecret: secret.Is(before.Resource) || secret.Is(after.Resource)}
	whole := func(o *deploy.Object) value { return value{o.Object, shown.object(o), true} }
	c.values(nil, whole(before), whole(after))
	return c.edits
}

func (c *comparison) values(at path, before, after value) {
	if before.isSet == after.isSet && reflect.DeepEqual(before.real, after.real) {
		return
	}
	oldFields, wasMap := before.shown.(map[string]any)
	newFields, isMap := after.shown.(map[string]any)
	oldItems, items := manifest.Get[[]any](before.shown), manifest.Get[[]any](after.shown)
	// The first label and a Secret's first key are named like any other.
	byKey := c.isSecret || at.fromEnd(0) == "labels" || at.fromEnd(0) == "annotations"
	switch {
	case wasMap && isMap || byKey && (len(oldFields) > 0 && after.real == nil || len(newFields) > 0 && before.real == nil):
		c.maps(at, before, after)
	case len(oldItems) > 0 && len(items) > 0 && c.lists(at, before, after):
	default:
		e := edit{path: at, action: finding.Changed, before: c.whole(before), after: c.whole(after), isSecret: c.isSecret && (before.shown == secret.Hidden || after.shown == secret.Hidden)}
		if !before.isSet {
			e.action = finding.Added
		} else if !after.isSet {
			e.action = finding.Removed
		}
		c.edits = append(c.edits, e)
	}
}

// whole hides a changed value that is all of a Secret's value, however ordinary it looks.
func (c *comparison) whole(v value) value {
	if text, isText := v.real.(string); isText && c.screen.gate.IsValue(text) {
		v.shown = secret.Hidden
	}
	return v
}

func (c *comparison) maps(at path, before, after value) {
	keys := slices.Concat(slices.Collect(maps.Keys(manifest.Get[map[string]any](before.real))), slices.Collect(maps.Keys(manifest.Get[map[string]any](after.real))))
	slices.Sort(keys)
	for _, key := range slices.Compact(keys) {
		shownKey := c.screen.gate.Text(key)
		child := func(parent value) value {
			field, isSet := manifest.Get[map[string]any](parent.real)[key]
			return value{field, manifest.Get[any](parent.shown, shownKey), isSet}
		}
		c.values(at.to(segment{key: shownKey}), child(before), child(after))
	}
}

// lists compares two lists item by item: by a key that tells the items apart or, if they are maps
// and as many as before, by position. It returns false for lists that must be shown whole.
func (c *comparison) lists(at path, before, after value) bool {
	oldItems, items := itemsOf(before), itemsOf(after)
	for _, key := range []string{"name", "mountPath", "containerPort", "port", "ip", "host", "path", "key", "secretKey", "type", "alert", "record"} {
		oldKeys, keys := keysOf(oldItems, key), keysOf(items, key)
		if oldKeys == nil || keys == nil {
			continue
		}
		oldKept, kept := c.keyed(at, key, oldItems, items, oldKeys, keys)
		if !slices.Equal(oldKept, kept) {
			c.edits = append(c.edits, edit{path: at, action: finding.Reordered, before: value{oldKept, oldKept, true}, after: value{kept, kept, true}})
		}
		return true
	}
	if _, holdsMaps := items[0].real.(map[string]any); !holdsMaps || len(oldItems) != len(items) {
		return false
	}
	for i := range items {
		c.values(at.to(segment{text: strconv.Itoa(i), isItem: true}), oldItems[i], items[i])
	}
	return true
}

// keyed compares the items that have the same key, and returns the keys that both lists have, in the order of each.
func (c *comparison) keyed(at path, key string, oldItems, items []value, oldKeys, keys map[string]int) (oldKept, kept []any) {
	item := func(one value) (segment, string) {
		return segment{key, fmt.Sprint(manifest.Get[any](one.shown, key)), true}, fmt.Sprint(manifest.Get[any](one.real, key))
	}
	for _, old := range oldItems {
		where, text := item(old)
		if _, isKept := keys[text]; isKept {
			oldKept = append(oldKept, where.text)
		} else {
			c.values(at.to(where), old, value{})
		}
	}
	for _, one := range items {
		where, text := item(one)
		var old value
		if i, wasThere := oldKeys[text]; wasThere {
			old, kept = oldItems[i], append(kept, where.text)
		}
		c.values(at.to(where), old, one)
	}
	return oldKept, kept
}

func itemsOf(list value) []value {
	shown := manifest.Get[[]any](list.shown)
	items := make([]value, len(shown))
	for i, item := range manifest.Get[[]any](list.real) {
		items[i] = value{item, shown[i], true}
	}
	return items
}

// keysOf gives the position of each item by its key, or nil unless all have one of their own.
func keysOf(items []value, key string) map[string]int {
	positions := map[string]int{}
	for i, item := range items {
		switch field := manifest.Get[any](item.real, key).(type) {
		case string, int64:
			positions[fmt.Sprint(field)] = i
		}
		if len(positions) <= i {
			return nil
		}
	}
	return positions
}
