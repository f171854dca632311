package main

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/kubevet/kubevet/internal/check"
	"github.com/kubevet/kubevet/internal/finding"
)

// faults lists a report's errors and warnings, once for each target that has them. An object
// is the same wherever its cluster gets it from, so its faults go by the cluster if that is known.
func faults(report finding.Report, targets []check.Listed, in func(finding.Finding) []string) []string {
	var all []string
	for _, f := range report.Findings {
		for _, name := range in(f) {
			target := targets[slices.IndexFunc(targets, func(listed check.Listed) bool { return listed.Name == name })]
			if f.Severity == finding.Notice || f.Rule == finding.ImmutableField { // only a comparison can find that
				continue
			}
			subject := f.Message + " in " + name + " for " + target.Cluster
			if f.Resource != nil {
				if !strings.Contains(name, "/") && strings.HasSuffix(name, ".yaml") {
					name = "a loose file"
				}
				// Patches move list items, so a field is known without its indexes.
				subject = fmt.Sprint(regexp.MustCompile(`\[\d+\]`).ReplaceAllString(f.Path, ""), " of ", f.Resource.Kind, " ", f.Resource.Name, " in ", cmp.Or(target.Cluster, name))
			}
			all = append(all, fmt.Sprint(f.Severity, " ", f.Rule, " ", subject))
		}
	}
	slices.Sort(all)
	return all
}

// TestSinceFindsWhatTwoFullRunsWould makes random changes to a random repository, one after the other.
func TestSinceFindsWhatTwoFullRunsWould(t *testing.T) {
	for seed := range uint64(6) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, seed)
			w.change(4 * int(seed))
			full := func() ([]string, []check.Listed) {
				targets, _ := run[[]check.Listed](w, "targets", "--json")
				report, _ := w.check()
				if len(report.Failures) > 0 {
					t.Fatal(report.Failures)
				}
				return faults(report, targets, func(f finding.Finding) []string { return f.Targets }), targets
			}
			before, _ := full()
			for range 8 {
				w.commit()
				w.change(2 + w.random.IntN(4))
				after, targets := full()
				want := slices.Clone(after)
				for _, old := range before {
					if i := slices.Index(want, old); i >= 0 {
						want = slices.Delete(want, i, i+1)
					}
				}
				report, _ := w.check("--since=HEAD")
				if got := faults(report, targets, func(f finding.Finding) []string { return f.NewIn }); !slices.Equal(got, want) {
					w.git("add -A")
					t.Fatalf("new with --since:\n%s\nnew between full runs:\n%s\nafter\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"), w.git("diff --cached -U1"))
				}
				before = after
			}
		})
	}
}

// TestNoFaultPassesInSilence plants a fault in a deployed resource, behind something that could hide it.
func TestNoFaultPassesInSilence(t *testing.T) {
	// Each file, with the kustomization that builds it or the path that stands for its target.
	homes := map[string]string{
		"base/service.yaml": "base/kustomization.yaml", "dev/platform/namespace.yaml": "dev/platform/kustomization.yaml", "edge/pod.yaml": "edge/kustomization.yaml",
		"manifests/pod.yaml": "", "manifests/gadget.yaml": "", "manifests/widget.yaml": "", "dev/extras/keep.yaml": "", "clusters/edge/namespace.yaml": "",
	}
	mistakes := []func(text string) string{
		func(text string) string { return text + "bogus: 1\n" },
		func(text string) string { return text + "broken: [\n" },
		func(text string) string { return strings.Replace(text, "metadata:", "---\nmetadata:", 1) },
		func(text string) string { return text + "---\nbogus: 1\n" },
		func(text string) string {
			return regexp.MustCompile(`apiVersion: .*`).ReplaceAllString(text, "apiVersion: v1alpha1")
		},
		func(text string) string {
			return strings.ReplaceAll(strings.TrimPrefix(text, "---"), "\n", "\n  ") + " broken: [\n"
		},
		func(text string) string { return text + "bogus: 1 # $patch: delete, {{ .Values }}\n" },
		func(string) string { return "version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 1\n" },
	}
	obstacles := []func(w *world, kustomization string){
		func(*world, string) {},
		func(w *world, _ string) { w.charts.Close() },
		func(w *world, name string) { w.write(files{name: w.read(name) + "components: [absent]\n"}) },
		func(w *world, name string) {
			w.write(files{name: w.read(name) + "components: ['" + w.charts.URL + "/absent.yaml']\n"})
		},
		func(w *world, name string) {
			w.write(files{name: w.read(name) + "generators: ['{apiVersion: example.com/v1, kind: Plugin, metadata: {name: plugin}}']\n"})
		},
		func(w *world, _ string) { w.write(files{"kustomization.yaml": "resources: [loose.yaml]\n"}) },
	}
	for seed := range uint64(32) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, seed)
			file := slices.Sorted(maps.Keys(homes))[w.random.IntN(len(homes))]
			obstacles[w.random.IntN(len(obstacles))](w, cmp.Or(homes[file], "idle/kustomization.yaml"))
			w.commit()
			w.write(files{file: mistakes[int(seed)%len(mistakes)](w.read(file))})
			report, exitCode := w.check("--since=HEAD")
			isNamed := slices.ContainsFunc(report.Findings, func(f finding.Finding) bool {
				return f.File == file && (f.Rule == finding.NotChecked || f.Rule == finding.NoSchema)
			})
			if exitCode == 0 && !isNamed {
				t.Errorf("this passed with %+v:\n%s", report, w.git("diff -U9"))
			}
		})
	}
}
