package main

import (
	"encoding/base64"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// secretRoutes has the files of each way in which a value gets into a Secret or a URL. The first
// file holds it, as PLAIN or ENCODED, and is the one that gets broken. DIR is the route's folder.
func secretRoutes() map[string][][2]string {
	const head = "apiVersion: v1\nkind: Secret\nmetadata:\n  name: DIR\n"
	plain := func(text string) [][2]string { return [][2]string{{"secret.yaml", head + text}} }
	generator := func(text string) [2]string {
		return [2]string{"kustomization.yaml", "secretGenerator:\n- name: DIR\n" + text}
	}
	patched := func(text string) [][2]string {
		return [][2]string{{"kustomization.yaml", "resources:\n- secret.yaml\npatches:\n" + text}, {"secret.yaml", head + "stringData: {user: admin}\n"}}
	}
	// The chart also puts the value where it is refused, and so would be quoted.
	chart := func(first [2]string) [][2]string {
		return [][2]string{first, {"chart/Chart.yaml", "{apiVersion: v2, name: chart, version: 1.0.0}\n"},
			{"chart/templates/all.yaml", head + "stringData: {dsn: 'db://me:{{ .Values.db.password }}@db/x'}\n---\n" +
				"apiVersion: v1\nkind: Service\nmetadata: {name: DIR}\nspec: {type: '{{ .Values.db.password }}', ports: [{port: 80}]}\n"}}
	}
	application := func(source string) [2]string {
		return [2]string{"app.yaml", "apiVersion: argoproj.io/v1alpha1\nkind: Application\nmetadata:\n  name: DIR\nspec:\n  project: default\n" +
			"  destination: {name: here}\n  source:\n" + source}
	}
	const local = "    repoURL: https://git.example.com/a/b\n    path: DIR/chart\n    helm:\n"
	return map[string][][2]string{
		"string-data": plain("  labels:\n    app: web\nstringData:\n  user: admin\n  phrase: PLAIN\n"),
		"data":        plain("type: Opaque\ndata:\n  phrase: ENCODED\n"),
		"flow":        plain("stringData: {user: admin, phrase: PLAIN}\n"),
		"block":       plain("stringData:\n  config: |\n    user: admin\n    password: PLAIN\n"),
		"literal":     {generator("  literals:\n  - user=admin\n  - phrase=PLAIN\n")},
		"env":         {{"login.env", "USER=admin\nPHRASE=PLAIN\n"}, generator("  envs: [login.env]\n")},
		"file":        {{"phrase", "PLAIN\n"}, generator("  files: [phrase]\ncommonAnnotations: {PLAIN!: x}\n")},
		"patch":       patched("- patch: |\n    " + strings.ReplaceAll(head, "\n", "\n    ") + "stringData:\n      phrase: PLAIN\n"),
		"json-patch":  patched("- target: {kind: Secret}\n  patch: |\n    - op: add\n      path: /stringData/phrase\n      value: PLAIN\n"),
		"values":      chart([2]string{"chart/values.yaml", "db:\n  user: admin\n  password: PLAIN\n"}),
		"parameter":   chart(application(local + "      parameters:\n      - name: db.password\n        value: PLAIN\n")),
		"inline":      chart(application(local + "      values: |\n        db:\n          password: PLAIN\n")),
		"object":      chart(application(local + "      valuesObject:\n        db:\n          password: PLAIN\n")),
		"repo-url":    {application("    repoURL: https://me:PLAIN@charts.example.com/x\n    chart: web\n    targetRevision: 1.0.0\n")},
		"base-url":    {{"kustomization.yaml", "resources:\n- https://me:12/PLAIN@git.example.com/a/b//c?ref=v1\n"}},
		"dependency": {{"Chart.yaml", "apiVersion: v2\nname: chart\nversion: 1.0.0\ndependencies:\n- name: db\n  version: 1.0.0\n" +
			"  repository: oci://me:a@PLAIN/b@charts.example.com/x\n"}},
	}
}

// mistype makes one of the mistakes that people make in YAML.
func mistype(text string, random *rand.Rand) string {
	lines := strings.SplitAfter(strings.TrimSuffix(text, "\n"), "\n")
	i := max(random.IntN(len(lines)), random.IntN(len(lines))) // the value is near the end
	swap := func(pairs ...string) { lines[i] = strings.NewReplacer(pairs...).Replace(lines[i]) }
	switch random.IntN(10) {
	case 0:
		lines[i] = "  " + lines[i]
	case 1:
		lines[i] = strings.TrimPrefix(lines[i], "  ")
	case 2:
		for ; i < len(lines); i++ {
			lines[i] = "  " + lines[i]
		}
	case 3:
		lines[i] = ""
	case 4:
		lines[i] = strings.TrimSuffix(lines[i], "\n") + "\n" + lines[i]
	case 5:
		swap(": ", ":", "=", ": ")
	case 6:
		swap(": ", "=", "=", " ")
	case 7:
		swap("- ", "", ": ", ":\n"+strings.Repeat(" ", 10)+"- ")
	case 8:
		return strings.NewReplacer("patch:", "path:", "literals:", "envs:", "kind: Secret", "kind: Secert", "parameters:", "valueFiles:").Replace(text)
	}
	return strings.Join(lines, "") + "\n"
}

// TestNoOutputShowsASecret plants a value in every route, breaks the input at random and searches all output.
func TestNoOutputShowsASecret(t *testing.T) {
	const copies = 6
	routes := secretRoutes()
	for seed := range uint64(3) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			dir, outputs, random := t.TempDir(), t.TempDir(), rand.New(rand.NewPCG(seed, 0))
			planted := map[string]string{}
			for i, route := range slices.Repeat(slices.Sorted(maps.Keys(routes)), copies) {
				folder, value := fmt.Sprint(route, "-", i), fmt.Sprintf("k%dx%08x", i, random.Uint32())
				encoded := base64.StdEncoding.EncodeToString([]byte(value))
				for n, file := range routes[route] {
					text := strings.NewReplacer("DIR", folder, "PLAIN", value, "ENCODED", encoded).Replace(file[1])
					if n == 0 {
						text = mistype(text, random)
					}
					if n == 0 && (strings.Contains(text, value) || strings.Contains(text, encoded)) {
						planted[value], planted[strings.TrimRight(encoded, "=")] = folder+":\n"+text, folder+":\n"+text
					}
					name := filepath.Join(dir, folder, file[0])
					if err := os.MkdirAll(filepath.Dir(name), 0o700); err != nil {
						t.Fatal(err)
					}
					if err := os.WriteFile(name, []byte(text), 0o600); err != nil {
						t.Fatal(err)
					}
				}
			}
			summary := filepath.Join(outputs, "summary")
			for _, arguments := range []string{"check --format=json", "check --format=sarif", "check --format=junit", "check --format=markdown", "check", "action", "targets --json", "render"} {
				command := exec.CommandContext(t.Context(), "kubevet", strings.Fields(arguments)...)
				command.Dir, command.Env = dir, []string{"PATH=" + os.Getenv("PATH"), "KUBEVET_OFFLINE=true", "KUBEVET_CACHE_DIR=" + outputs,
					"KUBEVET_REPO_URL=https://git.example.com/a/b", "GITHUB_WORKSPACE=" + dir, "GITHUB_STEP_SUMMARY=" + summary}
				out, _ := command.CombinedOutput() // it finds faults
				written, _ := os.ReadFile(summary) // only the Action writes it
				all := string(out) + string(written)
				if !strings.Contains(all, "dependency-") && !strings.Contains(all, "base-url-") {
					t.Fatalf("%s did not get to the routes:\n%s", arguments, all)
				}
				for line := range strings.Lines(all) {
					for value, source := range planted {
						if strings.Contains(line, value) {
							t.Errorf("%s shows %s\nfrom %s", arguments, line, source)
							delete(planted, value)
						}
					}
				}
			}
		})
	}
}
