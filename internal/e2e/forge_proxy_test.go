//go:build e2e

package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/kubevet/kubevet/internal/forge/forgetest"
	"github.com/kubevet/kubevet/internal/git/gittest"
)

const (
	actionRoute = `apiVersion: gateway.networking.k8s.io/v1
kind: TLSRoute
metadata:
  name: web
spec:
  parentRefs:
    - name: edge
  hostnames: [web.example.com]
  rules:
    - backendRefs:
        - name: web
          port: 443
`
	actionApplication = `apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: web
  namespace: argocd
spec:
  project: default
  source:
    repoURL: git@git.example.com:other/repo.git
    path: web
  destination:
    server: https://kubernetes.default.svc
  syncPolicy:
    automated:
      prune: true
`
	// actionScript runs the Action in two folders, with the proxy as an input rather than a variable.
	actionScript = `proxy=$KUBEVET_PROXY; unset KUBEVET_PROXY
for dir in faulty mended; do
	(cd $dir && env INPUT_PROXY="$proxy" "$E2E_KUBEVET" action >../$dir.log 2>&1; echo "$dir $?")
	sort "$PROXY_LOG" >$dir.requests
done`
)

func TestActionThroughTheProxy(t *testing.T) {
	work := gittest.At(t, t.TempDir())
	work.Write(
		"mended/route.yaml", actionRoute, "faulty/route.yaml", strings.Replace(actionRoute, "443", "70000", 1),
		"mended/app.yaml", actionApplication, "faulty/app.yaml", strings.Replace(actionApplication, "prune", "prnue", 1),
		"mended/web.yaml", soundWeb(), "faulty/web.yaml", faultyWeb())
	command := exec.Command(filepath.Join(os.Getenv("E2E_SHARED"), "servers", "with-proxy"), "sh", "-c", actionScript)
	command.Dir = work.Dir
	command.Env = []string{"PATH=" + os.Getenv("PATH"), "E2E_KUBEVET=" + os.Getenv("E2E_KUBEVET")}
	exits, err := command.CombinedOutput()
	read := func(name string) string {
		text, err := os.ReadFile(filepath.Join(work.Dir, name))
		if err != nil {
			t.Fatal(err)
		}
		return string(text)
	}
	if err != nil || string(exits) != "faulty 1\nmended 0\n" {
		t.Fatalf("%v\n%s%s%s", err, exits, read("faulty.log"), read("mended.log"))
	}
	forgetest.Result{Log: read("faulty.log")}.Want(t, 0, "app.yaml:15", "route.yaml:12", "web.yaml:6")
	forgetest.Result{Log: read("mended.log")}.Want(t, 0)
	want := []string{
		"/github.com/kubernetes-sigs/gateway-api/releases/download/v1.5.1/standard-install.yaml",
		"/raw.githubusercontent.com/argoproj/argo-cd/refs/tags/v3.3.2/manifests/ha/install.yaml",
		"/raw.githubusercontent.com/kubernetes/kubernetes/refs/tags/v1.33.7/api/openapi-spec/swagger.json",
	}
	// The log adds up, so the second run must have left it as it was.
	for _, name := range []string{"faulty.requests", "mended.requests"} {
		if got := strings.Fields(read(name)); !slices.Equal(got, want) {
			t.Errorf("%s = %q, want %q", name, got, want)
		}
	}
}
