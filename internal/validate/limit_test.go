package validate

import (
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/kubevet/kubevet/internal/finding"
	"github.com/kubevet/kubevet/internal/manifest"
	"github.com/kubevet/kubevet/internal/validate/validatetest"
)

func TestUnlistedFaultsShowInTheLastMessage(t *testing.T) {
	validator := New(validatetest.Catalog(t, t.TempDir()), Options{})
	// The first are found before the server's rules run, and the second by them.
	for name, fault := range map[string]func(data map[string]any, key string){
		"wrong types":  func(data map[string]any, key string) { data[key] = int64(1) },
		"invalid keys": func(data map[string]any, key string) { data[key+"!"] = "text" },
	} {
		faulty := map[string]any{}
		for i := range mostFaults + 10 {
			fault(faulty, strings.Repeat("k", 1+i))
		}
		limit := func(edit func(data map[string]any)) string {
			data := runtime.DeepCopyJSON(faulty)
			edit(data)
			object := map[string]any{"apiVersion": "v1", "kind": "ConfigMap", "metadata": map[string]any{"name": "one"}, "data": data}
			for _, problem := range validator.Create(t.Context(), manifest.NewResource(object), Scope{}).Problems {
				if problem.Rule == finding.Limit {
					return problem.Message
				}
			}
			t.Fatalf("%s: all faults are listed", name)
			return ""
		}
		before := limit(func(map[string]any) {})
		if limit(func(data map[string]any) { data["z"] = "text" }) != before {
			t.Errorf("%s: a valid entry changes the message", name)
		}
		if limit(func(data map[string]any) { fault(data, "z") }) == before {
			t.Errorf("%s: one more leaves the message as it was", name)
		}
		if limit(func(data map[string]any) { data["z?"] = "text" }) == before {
			t.Errorf("%s: one more invalid key leaves the message as it was", name)
		}
	}
}
