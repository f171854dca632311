//go:build e2e

package e2e

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/txtar"
	"sigs.k8s.io/yaml"

	"github.com/kubevet/kubevet/internal/manifest"
)

type jsonObject = map[string]any

// realArgoCD is a running Argo CD with its git daemon.
type realArgoCD struct {
	dir   string
	bench *renderBench
}

// TestRendersAgreeWithArgoCD runs itself again in a network namespace of its own, where the fixed ports are free.
func TestRendersAgreeWithArgoCD(t *testing.T) {
	servers := filepath.Join(os.Getenv("E2E_SHARED"), "servers")
	if os.Getenv("E2E_IN_NAMESPACE") == "" {
		again := exec.Command("unshare", "-n", "sh", "-c", `ip link set lo up && exec "$@"`, "sh",
			filepath.Join(servers, "with-proxy"), os.Args[0], "-test.run=^"+t.Name()+"$", "-test.v", "-test.timeout=15m")
		again.Env = append(os.Environ(), "E2E_IN_NAMESPACE=1")
		output, err := again.CombinedOutput()
		if t.Logf("%s", output); err != nil {
			t.Fatal(err)
		}
		return
	}
	argo := &realArgoCD{dir: t.TempDir()}
	argo.bench = &renderBench{env: append(os.Environ(), "KUBEVET_CACHE_DIR="+t.TempDir(), "KUBECONFIG="+filepath.Join(argo.dir, "kubeconfig"))}
	t.Cleanup(func() {
		pids, _ := os.ReadFile(filepath.Join(argo.dir, "pids"))
		for text := range strings.FieldsSeq(string(pids)) {
			if pid, err := strconv.Atoi(text); err == nil {
				_ = syscall.Kill(-pid, syscall.SIGKILL)
			}
		}
		time.Sleep(500 * time.Millisecond) // they must let go of their files
	})
	argo.must(t, "", filepath.Join(servers, "argocd-up"), argo.dir)
	t.Run("generators", argo.compareGenerators)
	t.Run("sources", argo.compareSources)
}

func (a *realArgoCD) must(t *testing.T, dir, program string, arguments ...string) []byte {
	t.Helper()
	output, err := a.bench.run(dir, program, arguments...)
	if err != nil {
		t.Fatal(err)
	}
	return output
}

// publish commits files as a repository of the git daemon. Text that starts with "-> " is a link.
func (a *realArgoCD) publish(t *testing.T, name string, files map[string]string) (dir string) {
	t.Helper()
	dir = filepath.Join(a.dir, "git", name+".git")
	for file, text := range files {
		file = filepath.Join(dir, file)
		err := os.MkdirAll(filepath.Dir(file), 0o700)
		if to, isLink := strings.CutPrefix(text, "-> "); isLink {
			err = errors.Join(err, os.Symlink(strings.TrimSpace(to), file))
		} else {
			err = errors.Join(err, os.WriteFile(file, []byte(text), 0o600))
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	a.must(t, dir, "sh", "-c", "git init -qb main && git add -A && git -c user.name=t -c user.email=t@example.com commit -qm files")
	return dir
}

func servedURL(name string) string { return "git://127.0.0.1/" + name + ".git" }

// ask calls Argo CD's API. A refusal is an answer with a message.
func (a *realArgoCD) ask(t *testing.T, method, path string, body jsonObject) (answer jsonObject) {
	t.Helper()
	request, _ := http.NewRequestWithContext(t.Context(), method, "http://127.0.0.1:8080/api/v1/"+path, strings.NewReader(jsonText(body)))
	request.Header.Set("Content-Type", "application/json")
	response, err := http.DefaultClient.Do(request)
	if err == nil {
		err = errors.Join(json.NewDecoder(response.Body).Decode(&answer), response.Body.Close())
	}
	if err != nil {
		t.Fatal(err)
	}
	return answer
}

func jsonText[T any](value T) string {
	text, _ := json.Marshal(value)
	return string(text)
}

func awaitArgoCD(t *testing.T, what string, isDone func() bool) {
	t.Helper()
	for deadline := time.Now().Add(3 * time.Minute); !isDone(); time.Sleep(300 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("Argo CD never %s", what)
		}
	}
}

// compareSources gives each line of the fixture's comment, a name and a spec, a repository
// with the files under all/ and under that name. A name that ends in ! is one that Argo CD refuses.
func (a *realArgoCD) compareSources(t *testing.T) {
	fixture, err := txtar.ParseFile("testdata/render-argocd.txtar")
	if err != nil {
		t.Fatal(err)
	}
	dirs, create := map[string]string{}, []string{"create"}
	for line := range strings.Lines(string(fixture.Comment)) {
		marked, spec, _ := strings.Cut(strings.TrimSpace(line), " ")
		name := strings.TrimSuffix(marked, "!")
		if !strings.Contains(spec, "destination:") {
			spec += ", destination: {name: in-cluster, namespace: web}"
		}
		files := map[string]string{"application.yaml": fmt.Sprintf("{apiVersion: argoproj.io/v1alpha1, kind: Application, metadata: {name: %s, namespace: argocd}, spec: {project: default, %s}}",
			name, strings.ReplaceAll(spec, "HERE", "repoURL: '"+servedURL(name)+"'"))}
		for _, file := range fixture.Files {
			if owner, rest, _ := strings.Cut(file.Name, "/"); owner == "all" || owner == name {
				files[rest] = string(file.Data)
			}
		}
		dirs[marked] = a.publish(t, name, files)
		create = append(create, "-f", filepath.Join(dirs[marked], "application.yaml"))
	}
	a.must(t, "", "kubectl", create...)
	for marked, dir := range dirs {
		name, isRefused := strings.CutSuffix(marked, "!")
		t.Run(name, func(t *testing.T) {
			awaitArgoCD(t, "looked at it", func() bool {
				return manifest.Get[string](a.ask(t, "GET", "applications/"+name, nil), "status", "sync", "status") != ""
			})
			// The first look may be at a spec that the controller has yet to normalise. This call waits for another.
			status := manifest.Get[jsonObject](a.ask(t, "GET", "applications/"+name+"?refresh=hard", nil), "status")
			if conditions := jsonText(status["conditions"]); strings.Contains(conditions, `Error"`) != isRefused {
				t.Fatalf("Argo CD's conditions are %s", conditions)
			}
			url := "--repo-url=" + servedURL(name)
			if isRefused {
				report, err := a.bench.run(dir, "kubevet", "check", url)
				if exit, ok := errors.AsType[*exec.ExitError](err); !ok || exit.ExitCode() != 1 {
					t.Errorf("kubevet says %v\n%s\nbut Argo CD says %s", err, report, jsonText(status["conditions"]))
				}
				return
			}
			a.must(t, dir, "kubevet", "check", url)
			if got, want := a.ourRender(t, dir, url), a.theirRender(t, name); !slices.Equal(got, want) {
				t.Errorf("kubevet renders\n%s\nand Argo CD\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
			}
		})
	}
}

func (a *realArgoCD) ourRender(t *testing.T, dir, url string) (resources []string) {
	var targets []struct{ Name, Why string }
	rendered, err := a.bench.render(dir, url)
	if err = errors.Join(err, json.Unmarshal(a.must(t, dir, "kubevet", "targets", "--json", url), &targets)); err != nil {
		t.Fatal(err)
	}
	for _, target := range targets {
		for _, resource := range renderedObjects(t, rendered[target.Name]) {
			if strings.HasPrefix(target.Why, "deployed") {
				resources = append(resources, jsonText(resource))
			}
		}
	}
	return slices.Sorted(slices.Values(resources))
}

func (a *realArgoCD) theirRender(t *testing.T, name string) (resources []string) {
	for _, text := range manifest.Get[[]any](a.ask(t, "GET", "applications/"+name+"/manifests", nil), "manifests") {
		var resource jsonObject
		if err := yaml.Unmarshal([]byte(manifest.Get[string](text)), &resource); err != nil {
			t.Fatal(err)
		}
		annotations := manifest.Get[jsonObject](resource, "metadata", "annotations")
		if delete(annotations, "argocd.argoproj.io/tracking-id"); len(annotations) == 0 {
			delete(manifest.Get[jsonObject](resource, "metadata"), "annotations")
		}
		resources = append(resources, jsonText(resource))
	}
	return slices.Sorted(slices.Values(resources))
}
