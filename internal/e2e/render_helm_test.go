//go:build e2e

package e2e

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/kubevet/kubevet/internal/finding"
	"github.com/kubevet/kubevet/internal/manifest"
)

// renderApplication gives kubevet the options that compareWithHelm gives helm.
const renderApplication = `apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {name: release}
spec:
  destination: {name: in-cluster, namespace: apps}
  source:
    repoURL: https://git.example.com/charts
    path: chart
    helm: {kubeVersion: 1.33.7, apiVersions: [monitoring.coreos.com/v1], valueFiles: [%s]}
`

// compareWithHelm renders root/chart with its defaults and with each file in
// its ci folder. Where helm fails, so must kubevet, and in the same way. prepare runs between the two.
func (b *renderBench) compareWithHelm(t *testing.T, root string, prepare func(copied string) error) {
	t.Helper()
	extra, _ := fs.Glob(os.DirFS(filepath.Join(root, "chart")), "ci/*.yaml") // the pattern is valid
	for _, values := range append(extra, "") {
		t.Run(values, func(t *testing.T) {
			t.Parallel()
			dir := t.TempDir()
			err := errors.Join(os.CopyFS(dir, os.DirFS(root)), os.WriteFile(filepath.Join(dir, "application.yaml"), fmt.Appendf(nil, renderApplication, values), 0o600))
			if err != nil {
				t.Fatal(err)
			}
			ours, ourErr := b.render(dir, "--repo-url", "https://git.example.com/charts")
			var report []byte
			if ourErr != nil {
				report, _ = b.run(dir, "kubevet", "check", "--format", "json", "--repo-url", "https://git.example.com/charts") // it exits with 1
			}
			if err := prepare(dir); err != nil {
				t.Fatal(err)
			}
			arguments := strings.Fields("template release chart --include-crds --namespace apps --kube-version 1.33.7 --api-versions monitoring.coreos.com/v1")
			if values != "" {
				arguments = append(arguments, "--values", "chart/"+values)
			}
			theirs, theirErr := b.run(dir, "helm", arguments...)
			if theirErr != nil {
				if ourErr == nil || len(ours["chart"]) > 0 {
					t.Fatalf("kubevet renders it, but %v", theirErr)
				}
				wantSameFailure(t, report, theirErr.Error())
				return
			}
			if ourErr != nil {
				t.Log(ourErr) // it may be about another target; the comparison decides
			}
			again, _ := b.run(dir, "helm", arguments...) // a failure shows as a difference
			wantSameRender(t, renderedObjects(t, ours["chart"]), renderedObjects(t, theirs), renderedObjects(t, again))
		})
	}
}

// wantSameFailure looks in a report for helm's failure: on the line of a template that helm names, or about the values' schema.
func wantSameFailure(t *testing.T, output []byte, helm string) {
	t.Helper()
	var report finding.Report
	if err := json.Unmarshal(output, &report); err != nil {
		t.Fatal(err)
	}
	for _, found := range report.Findings {
		_, template, isTemplate := strings.Cut(found.File, "/templates/")
		switch {
		case found.Rule != finding.BuildFailed:
		case strings.Contains(helm, "the specifications of the schema") && strings.Contains(found.Message, "values.schema.json"):
			return
		case isTemplate && strings.Contains(helm, fmt.Sprintf("/templates/%s:%d:", template, found.Line)):
			return
		}
	}
	t.Errorf("kubevet reports\n%s\nbut %s", wordsOf(report.Findings), helm)
}

// standInForDownloads vendors an empty chart for each dependency that would need the network.
func standInForDownloads(chart string) error {
	var errs []error
	for _, file := range []string{"Chart.yaml", "requirements.yaml"} {
		text, _ := os.ReadFile(filepath.Join(chart, file)) // most have no requirements.yaml
		for _, document := range manifest.Parse(text) {
			for _, dependency := range manifest.Get[[]any](document.Value, "dependencies") {
				name := manifest.Get[string](dependency, "name")
				dir := filepath.Join(chart, "charts", name)
				if _, err := os.Stat(dir); err != nil {
					metadata := fmt.Appendf(nil, "apiVersion: v2\nname: %s\nversion: %s\n", name, manifest.Get[string](dependency, "version"))
					errs = append(errs, os.MkdirAll(dir, 0o700), os.WriteFile(filepath.Join(dir, "Chart.yaml"), metadata, 0o600))
				}
			}
		}
	}
	return errors.Join(errs...)
}

func TestRenderEqualsHelm(t *testing.T) {
	bench := newRenderBench(t)
	bench.need(t, "helm", "v3.19.")
	archives, _ := filepath.Glob(filepath.Join(os.Getenv("E2E_SHARED"), "repos", "*.tar.xz")) // the pattern is valid
	charts := 0
	for _, archive := range archives {
		repository := bench.unpack(t, strings.TrimSuffix(filepath.Base(archive), ".tar.xz"))
		err := filepath.WalkDir(repository, func(file string, entry fs.DirEntry, err error) error {
			if err != nil || entry.Name() != "Chart.yaml" {
				return err
			}
			charts++
			t.Run(strings.TrimPrefix(filepath.Dir(file), filepath.Dir(repository)+"/"), func(t *testing.T) {
				t.Parallel()
				root := t.TempDir()
				chart := filepath.Join(root, "chart")
				if err := errors.Join(os.CopyFS(chart, os.DirFS(filepath.Dir(file))), standInForDownloads(chart)); err != nil {
					t.Fatal(err)
				}
				bench.compareWithHelm(t, root, func(string) error { return nil })
			})
			return nil
		})
		if err != nil {
			t.Fatal(err)
		}
	}
	if charts == 0 {
		t.Fatal("the shared repositories hold no charts")
	}
}

// The fixture gathers what Helm 4 does otherwise than Helm 3, and every kind of dependency.
func TestRenderOfDependenciesAndNullsEqualsHelm(t *testing.T) {
	bench := newRenderBench(t)
	bench.need(t, "helm", "v3.19.")
	root := renderFixtures(t, "render-chart.txtar", "$HOST", serveCharts(t))
	bench.compareWithHelm(t, root, func(copied string) error {
		_, err := bench.run(copied, "helm", "dependency", "update", "chart", "--plain-http", "--repository-cache", filepath.Join(copied, ".cache"))
		return err
	})
}
