//go:build e2e

package e2e

import (
	"bytes"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"
	"sigs.k8s.io/yaml"

	"github.com/kubevet/kubevet/internal/manifest"
)

// renderBench runs kubevet and the real renderers with a home of their own and no way off this machine.
type renderBench struct{ env []string }

func newRenderBench(t *testing.T) *renderBench {
	t.Helper()
	// Go sends everything but loopback traffic to the proxy that these variables name.
	wall := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusForbidden) }))
	t.Cleanup(wall.Close)
	return &renderBench{env: []string{"PATH=" + os.Getenv("PATH"), "HOME=" + t.TempDir(), "KUBEVET_CACHE_DIR=" + t.TempDir(),
		"HTTP_PROXY=" + wall.URL, "HTTPS_PROXY=" + wall.URL}}
}

// run returns a program's output, even if it fails. The error holds what it logged.
func (b *renderBench) run(dir, program string, arguments ...string) ([]byte, error) {
	if program == "kubevet" {
		program = os.Getenv("E2E_KUBEVET")
	}
	var logged bytes.Buffer
	command := exec.Command(program, arguments...)
	command.Dir, command.Env, command.Stderr = dir, b.env, &logged
	output, err := command.Output()
	if err != nil {
		err = fmt.Errorf("%s: %w\n%s", filepath.Base(program), err, logged.Bytes())
	}
	return output, err
}

// need makes sure that a reference program is the version that Argo CD ships.
func (b *renderBench) need(t *testing.T, program, version string) {
	t.Helper()
	if output, err := b.run("", program, "version"); err != nil || !bytes.Contains(output, []byte(version)) {
		t.Fatalf("need %s %s, found %s: %v", program, version, output, err)
	}
}

// unpack returns a private copy of one of the shared repositories.
func (b *renderBench) unpack(t *testing.T, name string) string {
	t.Helper()
	dir := t.TempDir()
	archive, err := filepath.Abs(filepath.Join(os.Getenv("E2E_SHARED"), "repos", name+".tar.xz"))
	if err == nil {
		_, err = b.run(dir, "tar", "xf", archive)
	}
	if err != nil {
		t.Fatal(err)
	}
	return filepath.Join(dir, name)
}

// render runs `kubevet render` and splits its output by target.
func (b *renderBench) render(dir string, arguments ...string) (map[string][]byte, error) {
	output, err := b.run(dir, "kubevet", append([]string{"render", "--show-secrets"}, arguments...)...)
	targets := map[string][]byte{}
	for chunk := range manifest.Chunks(output) {
		name, _, _ := strings.Cut(strings.TrimPrefix(string(chunk.Text), "---\n# Target: "), "\n")
		targets[name] = append(targets[name], chunk.Text...)
	}
	return targets, err
}

// renderFixtures writes out a txtar file of testdata, after the given replacements.
func renderFixtures(t *testing.T, name string, replacements ...string) string {
	t.Helper()
	dir := t.TempDir()
	text, err := os.ReadFile(filepath.Join("testdata", name))
	if err == nil {
		err = txtar.Write(txtar.Parse([]byte(strings.NewReplacer(replacements...).Replace(string(text)))), dir)
	}
	if err != nil {
		t.Fatal(err)
	}
	return dir
}

// renderedObjects parses a stream with kubectl's YAML library, so that kubevet's own reader is not the judge.
func renderedObjects(t *testing.T, stream []byte) []any {
	t.Helper()
	var objects []any
	for chunk := range manifest.Chunks(stream) {
		var object map[string]any
		if err := yaml.Unmarshal(chunk.Text, &object); err != nil {
			t.Fatalf("%v in\n%s", err, chunk.Text)
		}
		if items, isList := object["items"].([]any); isList && strings.HasSuffix(manifest.Get[string](object, "kind"), "List") {
			objects = append(objects, items...)
		} else if object != nil {
			objects = append(objects, object)
		}
	}
	return objects
}

// renderDifferences lists where got departs from want. again is a second run of
// the reference: where that differs from the first, the value is random.
func renderDifferences(at manifest.Path, got, want, again any) []string {
	if reflect.DeepEqual(got, want) {
		return nil
	}
	var found []string
	gotMap, wantMap := manifest.Get[map[string]any](got), manifest.Get[map[string]any](want)
	gotList, wantList, againList := manifest.Get[[]any](got), manifest.Get[[]any](want), manifest.Get[[]any](again)
	keys := slices.Sorted(maps.Keys(wantMap))
	switch {
	case gotMap != nil && wantMap != nil:
		if gotKeys := slices.Sorted(maps.Keys(gotMap)); !slices.Equal(gotKeys, keys) {
			return []string{fmt.Sprintf("%s has the keys %q, want %q", at, gotKeys, keys)}
		}
		for _, key := range keys {
			found = append(found, renderDifferences(at.Key(key), gotMap[key], wantMap[key], manifest.Get[any](again, key))...)
		}
	case len(wantList) > 0 && len(gotList) == len(wantList) && len(againList) == len(wantList):
		for i := range wantList {
			found = append(found, renderDifferences(at.Index(i), gotList[i], wantList[i], againList[i])...)
		}
	case reflect.DeepEqual(want, again) || reflect.TypeOf(got) != reflect.TypeOf(want):
		found = []string{fmt.Sprintf("%s is %.400s, want %.400s", at, fmt.Sprintf("%#v", got), fmt.Sprintf("%#v", want))}
	}
	return found
}

// wantSameRender compares objects and their order.
func wantSameRender(t *testing.T, got, want, again []any) {
	t.Helper()
	if len(got) != len(want) {
		t.Fatalf("rendered %d objects, want %d", len(got), len(want))
	}
	if differences := renderDifferences(nil, got, want, again); len(differences) > 0 {
		t.Error(strings.Join(differences[:min(len(differences), 10)], "\n"))
	}
}
