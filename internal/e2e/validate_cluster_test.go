//go:build e2e

package e2e

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/kubevet/kubevet/internal/finding"
	"github.com/kubevet/kubevet/internal/manifest"
	"github.com/kubevet/kubevet/internal/schema"
	"github.com/kubevet/kubevet/internal/validate/validatetest"
)

// apiServer is a real kube-apiserver on loopback.
type apiServer struct {
	kubeconfig, host string
	client           *http.Client
	// discovered maps an apiVersion to its list of resources.
	discovered map[string][]any
}

// startAPIServer turns on every API, and only the gates without which some would not be served.
func startAPIServer(t *testing.T) *apiServer {
	t.Helper()
	dir := t.TempDir()
	t.Cleanup(func() {
		pids, _ := os.ReadFile(filepath.Join(dir, "pids"))
		for text := range strings.FieldsSeq(string(pids)) {
			if pid, err := strconv.Atoi(text); err == nil {
				_ = syscall.Kill(pid, syscall.SIGKILL)
			}
		}
		time.Sleep(200 * time.Millisecond) // etcd must let go of its files
	})
	up := exec.Command(filepath.Join(os.Getenv("E2E_SHARED"), "servers", "apiserver-up"), dir, "--runtime-config=api/all=true",
		"--feature-gates=DynamicResourceAllocation=true,DRADeviceTaints=true,ClusterTrustBundle=true,CoordinatedLeaderElection=true,"+
			"MutatingAdmissionPolicy=true,VolumeAttributesClass=true,StorageVersionAPI=true,StorageVersionMigrator=true")
	up.Env = append(os.Environ(), "PORT="+strconv.Itoa(threeFreePorts(t)))
	if output, err := up.CombinedOutput(); err != nil {
		t.Fatalf("starting kube-apiserver: %v\n%s", err, output)
	}
	server := &apiServer{kubeconfig: filepath.Join(dir, "kubeconfig"), discovered: map[string][]any{}}
	config, err := clientcmd.BuildConfigFromFlags("", server.kubeconfig)
	if err == nil {
		server.host = config.Host
		server.client, err = rest.HTTPClientFor(config)
	}
	if err != nil {
		t.Fatal(err)
	}
	return server
}

func threeFreePorts(t *testing.T) int {
	t.Helper()
	for first := 26443; first < 27000; first += 3 {
		free := 0
		for port := first; port < first+3; port++ {
			if listener, err := net.Listen("tcp", "127.0.0.1:"+strconv.Itoa(port)); err == nil && listener.Close() == nil {
				free++
			}
		}
		if free == 3 {
			return first
		}
	}
	t.Fatal("no free ports")
	return 0
}

// call returns the status and the decoded answer.
func (s *apiServer) call(t *testing.T, method, path, contentType string, body map[string]any) (int, map[string]any) {
	t.Helper()
	text, _ := json.Marshal(body)
	request, err := http.NewRequestWithContext(t.Context(), method, s.host+path, bytes.NewReader(text))
	if err != nil {
		t.Fatal(err)
	}
	request.Header.Set("Content-Type", contentType)
	response, err := s.client.Do(request)
	if err != nil && strings.Contains(err.Error(), "INTERNAL_ERROR") { // the handler panicked
		return http.StatusInternalServerError, map[string]any{"message": err.Error()}
	}
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = response.Body.Close() }()
	text, _ = io.ReadAll(response.Body)
	var answer map[string]any
	if utiljson.Unmarshal(text, &answer) != nil {
		answer = map[string]any{"message": string(text)}
	}
	return response.StatusCode, answer
}

// collection returns the path that a resource is created under, waiting for a new CRD to be served.
func (s *apiServer) collection(t *testing.T, r *manifest.Resource) string {
	t.Helper()
	prefix := "/apis/" + r.APIVersion
	if r.Group() == "" {
		prefix = "/api/" + r.APIVersion
	}
	for range 100 {
		for _, listed := range s.discovered[r.APIVersion] {
			plural := manifest.Get[string](listed, "name")
			if manifest.Get[string](listed, "kind") != r.Kind || strings.Contains(plural, "/") {
				continue
			}
			if !manifest.Get[bool](listed, "namespaced") {
				return prefix + "/" + plural
			}
			namespace := r.Namespace
			if namespace == "" {
				namespace = "default"
			}
			return prefix + "/namespaces/" + url.PathEscape(namespace) + "/" + plural
		}
		if s.discovered[r.APIVersion] != nil {
			time.Sleep(100 * time.Millisecond)
		}
		_, list := s.call(t, http.MethodGet, prefix, "", nil)
		s.discovered[r.APIVersion] = append([]any{}, manifest.Get[[]any](list, "resources")...)
	}
	t.Fatalf("the server does not serve %s %s", r.APIVersion, r.Kind)
	return ""
}

// serves reports whether the server has a built-in kind.
func (s *apiServer) serves(t *testing.T, kind schema.Kind) bool {
	t.Helper()
	if kind.Group == "" {
		return true
	}
	_, list := s.call(t, http.MethodGet, "/apis/"+kind.APIVersion(), "", nil)
	return slices.ContainsFunc(manifest.Get[[]any](list, "resources"), func(listed any) bool { return manifest.Get[string](listed, "kind") == kind.Kind })
}

// hasDropped reports whether a kind of the default version is gone from a server of another, which KUBEVET_KUBERNETES_VERSION must name.
func (s *apiServer) hasDropped(t *testing.T, kind schema.Kind) bool {
	t.Helper()
	return os.Getenv("KUBEVET_KUBERNETES_VERSION") != "" && !s.serves(t, kind)
}

func (s *apiServer) builtInFixtures(t *testing.T) []*manifest.Resource {
	t.Helper()
	return slices.DeleteFunc(validatetest.Load(t, validateFixtures+"builtin/*.yaml"), func(r *manifest.Resource) bool {
		return s.hasDropped(t, schema.KindOf(r.APIVersion, r.Kind))
	})
}

// refusalIn returns why the server refused, or "". A name that is taken is no fault of the manifest.
func refusalIn(status int, answer map[string]any) string {
	if status < 300 || answer["reason"] == "AlreadyExists" {
		return ""
	}
	return fmt.Sprintf("%d %s", status, answer["message"])
}

func (s *apiServer) create(t *testing.T, r *manifest.Resource, dryRun bool) (refusal string) {
	t.Helper()
	query := "?fieldValidation=Strict"
	if dryRun {
		query += "&dryRun=All"
	}
	return refusalIn(s.call(t, http.MethodPost, s.collection(t, r)+query, "application/json", r.Object))
}

func (s *apiServer) mustCreate(t *testing.T, resources ...*manifest.Resource) {
	t.Helper()
	for _, r := range resources {
		if refusal := s.create(t, r, false); refusal != "" {
			t.Fatalf("creating %s %s: %s", r.Kind, r.Name, refusal)
		}
	}
}

// writeObjects writes each object to DIR/N.json.
func writeObjects(t *testing.T, dir string, resources []*manifest.Resource) {
	t.Helper()
	err := os.MkdirAll(dir, 0o777)
	for i, r := range resources {
		text, _ := json.MarshalIndent(r.Object, "", " ")
		err = errors.Join(err, os.WriteFile(filepath.Join(dir, strconv.Itoa(i)+".json"), text, 0o666))
	}
	if err != nil {
		t.Fatal(err)
	}
}

// runWithProxy runs kubevet in dir with the pinned sources at hand. It fails the test on exit code 2.
func runWithProxy(t *testing.T, dir string, arguments ...string) (stdout []byte, code int) {
	t.Helper()
	command := exec.Command(filepath.Join(os.Getenv("E2E_SHARED"), "servers", "with-proxy"), append([]string{os.Getenv("E2E_KUBEVET")}, arguments...)...)
	var stderr bytes.Buffer
	command.Dir, command.Stderr = dir, &stderr
	stdout, err := command.Output()
	if code = command.ProcessState.ExitCode(); code != 0 && code != 1 {
		t.Fatalf("kubevet %v: %v\n%s%.2000s", arguments, err, &stderr, stdout)
	}
	return stdout, code
}

// errorsByFile runs check and returns its errors.
func errorsByFile(t *testing.T, dir string, arguments ...string) map[string][]finding.Finding {
	t.Helper()
	stdout, _ := runWithProxy(t, dir, append([]string{"check", "--format", "json"}, arguments...)...)
	var report finding.Report
	if err := json.Unmarshal(stdout, &report); err != nil {
		t.Fatal(err)
	}
	byFile := map[string][]finding.Finding{}
	for _, found := range report.Findings {
		if found.Severity == finding.Error {
			byFile[found.File] = append(byFile[found.File], found)
		}
	}
	return byFile
}
