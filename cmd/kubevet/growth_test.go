package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// BenchmarkGrowth reports the CPU time for each item of inputs that once took quadratic time. It should not rise with their number.
func BenchmarkGrowth(b *testing.B) {
	const service = "apiVersion: v1\nkind: Service\nmetadata: {name: web}\nspec: {ports: [{port: %s}]}\n"
	application := func(i int, source string) string {
		return fmt.Sprintf("---\napiVersion: argoproj.io/v1alpha1\nkind: Application\nmetadata: {name: web-%d}\nspec:\n  project: default\n"+
			"  destination: {name: here, namespace: web-%[1]d}\n  source: {repoURL: 'https://git.example.com/a/b', %s}\n", i, source)
	}
	faultyApplications := func(count int) map[string]string {
		var all strings.Builder
		for i := range count {
			all.WriteString(application(i, "path: web, helm: {valuesObject: {port: 70000}}"))
		}
		return map[string]string{"apps/all.yaml": all.String(), "web/Chart.yaml": "{apiVersion: v2, name: web, version: 1.0.0}",
			"web/templates/service.yaml": fmt.Sprintf(service, "{{ .Values.port }} ")}
	}
	for _, shape := range []struct {
		name    string
		count   int
		isMoved bool
		files   func(count int) map[string]string
	}{
		{"faulty Applications in one file", 150, false, faultyApplications},
		{"faulty Applications in one kustomization", 50, false, func(count int) map[string]string {
			files := faultyApplications(count)
			files["apps/kustomization.yaml"] = "resources: [all.yaml]"
			return files
		}},
		{"Applications among other files", 200, false, func(count int) map[string]string {
			files := map[string]string{}
			for i := range count {
				files[fmt.Sprintf("apps/%d.yaml", i)], files[fmt.Sprintf("deploy/%d/web.yaml", i)] = application(i, fmt.Sprint("path: deploy/", i)), fmt.Sprintf(service, "80")
				for j := range 20 {
					files[fmt.Sprintf("src/%d/%d.js", i, j)] = ""
				}
			}
			return files
		}},
		{"Services that select none of the pods beside them", 400, false, func(count int) map[string]string {
			var all strings.Builder
			for i := range count {
				fmt.Fprintf(&all, "---\n{apiVersion: v1, kind: Service, metadata: {name: s%d}, spec: {selector: {app: s%[1]d}, ports: [{port: 80}]}}\n"+
					"---\n{apiVersion: v1, kind: Pod, metadata: {name: p%[1]d}, spec: {containers: [{name: web, image: web}]}}\n", i)
			}
			return map[string]string{"all.yaml": all.String()}
		}},
		{"moved faulty files", 1000, true, func(count int) map[string]string {
			files := map[string]string{}
			for i := range count {
				files[fmt.Sprintf("old/%d/web.yaml", i)] = fmt.Sprintf(service, "70000")
			}
			return files
		}},
	} {
		for _, count := range []int{shape.count, 10 * shape.count} {
			b.Run(fmt.Sprint(shape.name, "/", count), func(b *testing.B) {
				dir := b.TempDir()
				for name, text := range shape.files(count) {
					if err := os.MkdirAll(filepath.Join(dir, filepath.Dir(name)), 0o700); err != nil {
						b.Fatal(err)
					}
					if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
						b.Fatal(err)
					}
				}
				arguments := []string{"check", "--fail-on=never", "--offline", "--cache-dir", b.TempDir(), "--skip=Application", "--repo-url=https://git.example.com/a/b"}
				if shape.isMoved {
					for _, step := range []string{"init -q", "add -A", "-c user.name=test -c user.email=test@example.invalid commit -qm base", "mv old new"} {
						cpuOf(b, dir, "git", strings.Fields(step))
					}
					arguments = append(arguments, "--since=HEAD")
				}
				total := 0.0
				for b.Loop() {
					total += cpuOf(b, dir, "kubevet", arguments)
				}
				b.ReportMetric(total*1e6/float64(b.N*count), "cpu-µs/item")
			})
		}
	}
}

func cpuOf(b *testing.B, dir, program string, arguments []string) (seconds float64) {
	command := exec.CommandContext(b.Context(), program, arguments...)
	command.Dir = dir
	if out, err := command.CombinedOutput(); err != nil {
		b.Fatalf("%v: %.1000s", err, out)
	}
	return (command.ProcessState.UserTime() + command.ProcessState.SystemTime()).Seconds()
}
