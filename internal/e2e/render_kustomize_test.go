//go:build e2e

package e2e

import (
	"fmt"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/kubevet/kubevet/internal/manifest"
	"github.com/kubevet/kubevet/internal/remote/remotetest"
)

// compareWithKustomize renders all the targets in one run, and each of them with the real program.
func (b *renderBench) compareWithKustomize(t *testing.T, root string, targets []string, options ...string) {
	t.Helper()
	if len(targets) == 0 {
		t.Fatal("there are no targets")
	}
	b.need(t, "kustomize", "v5.8.")
	var arguments []string
	for _, target := range targets {
		arguments = append(arguments, "--target", target)
	}
	// kubevet goes first, as kustomize leaves the charts that it pulls in the folder.
	ours, err := b.render(root, arguments...)
	if err != nil {
		t.Error(err)
	}
	for _, target := range targets {
		t.Run(target, func(t *testing.T) {
			t.Parallel()
			theirs, err := b.run(root, "kustomize", append([]string{"build", target, "--load-restrictor", "LoadRestrictionsNone"}, options...)...)
			if err != nil {
				t.Fatal(err)
			}
			want := withoutPolicyNamespaces(renderedObjects(t, theirs))
			wantSameRender(t, withoutPolicyNamespaces(renderedObjects(t, ours[target])), want, want)
		})
	}
}

// withoutPolicyNamespaces allows for the one known difference: kustomize 5.8 takes
// admission policies for namespaced, so it gives them a namespace and sorts them by it.
func withoutPolicyNamespaces(objects []any) []any {
	var others, policies []any
	for _, object := range objects {
		if strings.HasPrefix(manifest.Get[string](object, "kind"), "ValidatingAdmissionPolicy") {
			delete(manifest.Get[map[string]any](object, "metadata"), "namespace")
			policies = append(policies, object)
		} else {
			others = append(others, object)
		}
	}
	slices.SortFunc(policies, func(a, b any) int { return strings.Compare(fmt.Sprint(a), fmt.Sprint(b)) })
	return append(others, policies...)
}

func TestRenderEqualsKustomize(t *testing.T) {
	for _, name := range []string{"infra-deployments", "kubeflow"} {
		t.Run(name, func(t *testing.T) {
			list, err := os.ReadFile(filepath.Join(os.Getenv("E2E_SHARED"), "repos", name+".targets"))
			if err != nil {
				t.Fatal(err)
			}
			bench := newRenderBench(t)
			bench.compareWithKustomize(t, bench.unpack(t, name), strings.Fields(string(list)))
		})
	}
}

// serveCharts serves the fixtures' charts as a repository and as a registry, and returns the host.
func serveCharts(t *testing.T) string {
	t.Helper()
	server := httptest.NewServer(remotetest.New(renderFixtures(t, "render-served.txtar")))
	t.Cleanup(server.Close)
	return server.Listener.Addr().String()
}

func TestRenderOfHelmChartsEqualsKustomize(t *testing.T) {
	bench := newRenderBench(t)
	bench.need(t, "helm", "v3.19.")
	root := renderFixtures(t, "render-kustomizations.txtar", "$HOST", serveCharts(t))
	entries, err := os.ReadDir(filepath.Join(root, "cases"))
	if err != nil {
		t.Fatal(err)
	}
	var targets []string
	for _, entry := range entries {
		targets = append(targets, "cases/"+entry.Name())
	}
	// kustomize has no option for a registry without TLS.
	helm := filepath.Join(t.TempDir(), "helm")
	if err := os.WriteFile(helm, []byte("#!/bin/sh\nif [ \"$1\" = pull ]; then set -- \"$@\" --plain-http; fi\nexec helm \"$@\"\n"), 0o700); err != nil {
		t.Fatal(err)
	}
	bench.compareWithKustomize(t, root, targets, "--enable-helm", "--helm-command", helm)
}
