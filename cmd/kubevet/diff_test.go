package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/kubevet/kubevet/internal/finding"
)

type object = map[string]any

// randomValue makes scalars, maps, and lists with and without keys, from so few words that two of them share much.
func randomValue(random *rand.Rand, depth int) any {
	words := []string{"a", "b", "c", "example.com/d"}
	switch kind := random.IntN(7); {
	case depth == 0 || kind == 0:
		return []any{"one", "two\nlines\n", 3.0, true}[random.IntN(4)]
	case kind == 1:
		return []any{"x", words[random.IntN(4)], "y"}[random.IntN(2):]
	case kind <= 3:
		items := []any{}
		for _, i := range random.Perm(3)[:1+random.IntN(3)] {
			items = append(items, object{[]string{"name", "label"}[kind-2]: words[i], "value": randomValue(random, depth-1)})
		}
		return items
	}
	fields := object{}
	for _, i := range random.Perm(4)[:2+random.IntN(3)] {
		fields[words[i]] = randomValue(random, depth-1)
	}
	return fields
}

// rendered returns what `kubevet render` prints, by target, kind and name.
func rendered(w *world) map[string]any {
	command := exec.CommandContext(w.t.Context(), "kubevet", "render", "--offline")
	command.Dir, command.Env = w.dir, []string{"PATH=" + os.Getenv("PATH")}
	out, err := command.Output()
	if err != nil {
		w.t.Fatal(err)
	}
	all := map[string]any{}
	for _, document := range strings.Split(string(out), "---\n# Target: ")[1:] {
		target, text, _ := strings.Cut(document, "\n")
		var one object
		if err := yaml.Unmarshal([]byte(text), &one); err != nil {
			w.t.Fatal(err)
		}
		delete(one["metadata"].(object), "namespace")
		all[fmt.Sprint(target, " ", one["kind"], " ", one["metadata"].(object)["name"])] = one
	}
	return all
}

var pathSegment = regexp.MustCompile(`\[[^\]]*\]|[^.\[]+`)

// applied returns a value with one field of a diff applied at a path below it.
func applied(value any, path []string, field finding.Field) any {
	var after any
	_ = json.Unmarshal(field.After, &after) // it is absent for a removal
	if len(path) == 0 && field.Action != finding.Reordered {
		return after
	}
	items, isList := value.([]any)
	if len(path) == 0 {
		place := func(item any) int { return slices.Index(after.([]any), item.(object)["name"]) }
		return slices.SortedStableFunc(slices.Values(items), func(a, b any) int { return place(a) - place(b) })
	}
	step, isGone := strings.Trim(path[0], "[]"), len(path) == 1 && field.Action == finding.Removed
	if !isList {
		fields, _ := value.(object)
		if fields[step] = applied(fields[step], path[1:], field); isGone {
			delete(fields, step)
		}
		return fields
	}
	i, err := strconv.Atoi(step)
	if key, text, _ := strings.Cut(step, "="); err != nil {
		if i = slices.IndexFunc(items, func(item any) bool { return item.(object)[key] == text }); i < 0 {
			return append(items, after)
		}
	}
	if isGone {
		return slices.Delete(items, i, i+1)
	}
	items[i] = applied(items[i], path[1:], field)
	return items
}

// withoutInsertionOrder moves the named items that the base lacks to the end of their lists, as a diff does not say where they go.
func withoutInsertionOrder(value, base any) any {
	switch value := value.(type) {
	case object:
		old, _ := base.(object)
		for key := range value {
			value[key] = withoutInsertionOrder(value[key], old[key])
		}
	case []any:
		old, _ := base.([]any)
		name := func(item any) string {
			fields, _ := item.(object)
			text, _ := fields["name"].(string)
			return text
		}
		earlier := func(item any) int {
			return slices.IndexFunc(old, func(one any) bool { return name(one) == name(item) })
		}
		for i, item := range value {
			if at := earlier(item); name(item) != "" && at >= 0 {
				value[i] = withoutInsertionOrder(item, old[at])
			} else if name(item) == "" && len(old) == len(value) {
				value[i] = withoutInsertionOrder(item, old[i])
			}
		}
		inserted := func(item any) string {
			if earlier(item) >= 0 {
				return ""
			}
			return name(item)
		}
		slices.SortStableFunc(value, func(a, b any) int { return cmp.Compare(inserted(a), inserted(b)) })
	}
	return value
}

// TestADiffTurnsTheBaseIntoTheHead applies the JSON diff of random changes to the base's render.
func TestADiffTurnsTheBaseIntoTheHead(t *testing.T) {
	for seed := range uint64(8) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			w := &world{t: t, random: rand.New(rand.NewPCG(seed, 3)), dir: t.TempDir(), cache: t.TempDir()}
			things := func(prefix string) (text string) {
				for _, i := range w.random.Perm(24)[:20] {
					body, _ := json.Marshal(object{"a": randomValue(w.random, 3), "b": randomValue(w.random, 1)})
					text += resource("example.com/v1", "Thing", fmt.Sprint(prefix, i), "spec: "+string(body))
				}
				return text
			}
			scramble := func() {
				w.write(files{"base/things.yaml": things("shared-"), "one/own.yaml": things("own-"), "loose.yaml": things("loose-")})
			}
			w.write(files{"tools.txt": toolCRDs(), "base/kustomization.yaml": "resources: [things.yaml]\n",
				"one/kustomization.yaml": "namespace: one\nresources: [../base, own.yaml]\n", "two/kustomization.yaml": "namespace: two\nresources: [../base]\n"})
			scramble()
			w.git("init -q")
			w.commit()
			base, got := rendered(w), rendered(w)
			scramble()
			diff, _ := run[finding.Diff](w, "diff", "--since=HEAD", "--format=json")
			for _, change := range diff.Changes {
				if isShared := strings.HasPrefix(change.Resource.Name, "shared-"); isShared != (len(change.Targets) == 2) {
					t.Errorf("%s is listed for %v", change.Resource.Name, change.Targets)
				}
				for _, target := range change.Targets {
					key := target + " Thing " + change.Resource.Name
					for _, field := range change.Fields {
						got[key] = applied(got[key], pathSegment.FindAllString(field.Path, -1), field)
					}
					switch change.Action {
					case finding.Added:
						got[key] = applied(nil, nil, finding.Field{After: change.Object})
					case finding.Removed:
						delete(got, key)
					}
				}
			}
			want := rendered(w)
			for key := range want {
				if !reflect.DeepEqual(withoutInsertionOrder(got[key], base[key]), withoutInsertionOrder(want[key], base[key])) {
					t.Errorf("%s was\n%v\nand became\n%v\nnot\n%v", key, base[key], got[key], want[key])
				}
			}
			if len(got) != len(want) {
				t.Errorf("%d resources, want %d", len(got), len(want))
			}
		})
	}
}
