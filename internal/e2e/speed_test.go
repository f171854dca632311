//go:build e2e

package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/kubevet/kubevet/internal/schema"
)

// BenchmarkBesideKubeconform times kubevet beside kubeconform, and beside `kustomize build | kubeconform`
// on every core, on generated inputs. It needs those programs and git, but no network or shared material.
func BenchmarkBesideKubeconform(b *testing.B) {
	const kubeconform = `kubeconform -strict -schema-location '../schemas/{{.Group}}/{{.ResourceKind}}_{{.ResourceAPIVersion}}.json'`
	pipeline := fmt.Sprintf(`ls -d apps/*/overlays/* | xargs -P %d -I%% sh -c "kustomize build %% | %s"`, runtime.NumCPU(), kubeconform)
	const change = "git init -q && git add -A && git -c user.name=test -c user.email=test@example.invalid commit -qm base && " +
		"echo '  " + faultyField + ": 1' >>apps/31/overlays/north/patch.yaml"
	for _, workload := range []struct {
		name                string
		files               map[string]string
		prepare, ours, peer string
	}{
		{"20-files", plainFiles(20), "true", "check --plain files", kubeconform + " files"},
		{"3000-files", plainFiles(3000), "true", "check --plain files", kubeconform + " files"},
		{"50000-files", plainFiles(50000), "true", "check --plain files", kubeconform + " files"},
		{"stream", oneStream(), "true", "check - <stream.txt", kubeconform + " <stream.txt"},
		{"overlays", manyOverlays(), "true", "check", pipeline},
		{"pull-request", manyOverlays(), change, "check --since HEAD", pipeline},
	} {
		b.Run(workload.name, func(b *testing.B) {
			dir := filepath.Join(b.TempDir(), "repository")
			putFile(b, dir, "crd.yaml", speedWidgetCRD)
			for name, text := range workload.files {
				putFile(b, dir, name, text)
			}
			export := fmt.Sprintf(`"$E2E_KUBEVET" schemas --out ../schemas --cache-dir ../peer-cache --proxy '%s/{host}'`, servePins(b))
			if output, err := runShell(dir, workload.prepare+" && "+export); err != nil {
				b.Fatalf("%v: %s", err, output)
			}
			var ours, peer []float64
			for b.Loop() {
				ours = append(ours, secondsToFindFault(b, dir, `KUBEVET_CACHE_DIR=../cache "$E2E_KUBEVET" `+workload.ours))
				peer = append(peer, secondsToFindFault(b, dir, workload.peer))
			}
			median := func(times []float64) float64 { return slices.Sorted(slices.Values(times))[len(times)/2] }
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(median(ours), "kubevet-s")
			b.ReportMetric(median(peer), "peer-s")
			b.ReportMetric(median(peer)/median(ours), "ratio")
		})
	}
}

func runShell(dir, command string) ([]byte, error) {
	process := exec.Command("sh", "-c", command)
	process.Dir = dir
	return process.CombinedOutput()
}

func secondsToFindFault(b *testing.B, dir, command string) float64 {
	b.Helper()
	start := time.Now()
	if output, _ := runShell(dir, command); !strings.Contains(string(output), faultyField) {
		b.Fatalf("%s did not find the fault:\n%.2000s", command, output)
	}
	return time.Since(start).Seconds()
}

// servePins stands in for the three pinned sources, from which the peer's schemas are made.
func servePins(b *testing.B) (address string) {
	b.Helper()
	var digest struct {
		Kinds []struct {
			schema.Kind
			Definition string
		}
		Definitions map[string]map[string]any
	}
	text, err := os.ReadFile("../schema/kubernetes.json")
	if err != nil || json.Unmarshal(text, &digest) != nil {
		b.Fatal("cannot read the embedded digest: ", err)
	}
	for _, kind := range digest.Kinds {
		digest.Definitions[kind.Definition]["x-kubernetes-group-version-kind"] = []schema.Kind{kind.Kind}
	}
	crd := func(group, kind string) string {
		return strings.NewReplacer("example.com", group, "Widget", kind, "widget", strings.ToLower(kind)).Replace(speedWidgetCRD)
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case strings.Contains(r.URL.Path, "gateway-api"):
			fmt.Fprint(w, crd(schema.GatewayGroup, "Gateway"))
		case strings.Contains(r.URL.Path, "argo-cd"):
			fmt.Fprint(w, crd("argoproj.io", "Application"))
		default:
			_ = json.NewEncoder(w).Encode(map[string]any{"swagger": "2.0", "definitions": digest.Definitions})
		}
	}))
	b.Cleanup(server.Close)
	return server.URL
}
