package action

import (
	"encoding/pem"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/kubevet/kubevet/internal/config"
	"github.com/kubevet/kubevet/internal/finding"
)

func TestMoveLines(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 2))
	for range 200 {
		// Like YAML, the files have lines that repeat among ones that do not.
		var merged, head []string
		want := map[int]int{}
		for i := range 40 {
			lines := []string{fmt.Sprint("name: ", i), "  replicas: 1"}
			switch random.IntN(8) {
			case 0:
				merged = append(merged, lines[0])
				want[len(merged)] = 0
			case 1:
				head = append(head, lines[0])
			default:
				merged, head = append(merged, lines...), append(head, lines...)
				want[len(merged)-1], want[len(merged)] = len(head)-1, len(head)
			}
		}
		findings := make([]*finding.Finding, len(merged))
		for i := range findings {
			findings[i] = &finding.Finding{Line: i + 1}
		}
		moveLines(findings, []byte(strings.Join(merged, "\n")), []byte("\ufeff"+strings.Join(head, "\r\n")))
		for i, f := range findings {
			if line := want[i+1]; f.Approximate != (line == 0) || line > 0 && f.Line != line || f.Line < 1 || f.Line > len(head) {
				t.Fatalf("line %d went to %d (approximate: %v), want %d\n%q\n%q", i+1, f.Line, f.Approximate, line, merged, head)
			}
		}
	}
}

func TestReportFileStaysOutOfTheCheckout(t *testing.T) {
	root, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	temp, commands := t.TempDir(), t.TempDir()
	for _, test := range []struct {
		env  map[string]string
		want string
	}{
		{map[string]string{"RUNNER_TEMP": temp, "GITHUB_OUTPUT": commands + "/out"}, temp},
		{map[string]string{"RUNNER_TEMP": temp, "GITHUB_OUTPUT": commands + "/out", "ACT": "true"}, commands},
		{map[string]string{"RUNNER_TEMP": temp + "/unmounted", "GITHUB_OUTPUT": commands + "/out"}, commands},
		{map[string]string{"RUNNER_TEMP": root, "GITHUB_OUTPUT": root + "/out"}, "."},
		{nil, "."},
	} {
		if name, _ := (&Run{env: test.env}).defaultReportFile(root, "json"); filepath.Dir(name) != test.want {
			t.Errorf("with %v the file is %q, want it in %s", test.env, name, test.want)
		}
	}
}

func TestOpen(t *testing.T) {
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `{"merge_base": "abc"}`)
	}))
	defer server.Close()
	eventFile, caFile := filepath.Join(t.TempDir(), "event.json"), filepath.Join(t.TempDir(), "ca.pem")
	for name, content := range map[string][]byte{
		eventFile: []byte(`{"pull_request": {"number": 1234567, "base": {"ref": "release"}},
			"repository": {"default_branch": "main", "ssh_url": "git@git.example.com:a/b.git"}}`),
		caFile: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}),
	} {
		if err := os.WriteFile(name, content, 0o644); err != nil {
			t.Fatal(err)
		}
	}
	run := Open([]string{"GITHUB_EVENT_PATH=" + eventFile, "GITHUB_API_URL=" + server.URL + "/api/v1", "GITHUB_REPOSITORY=a/b",
		"GITHUB_SERVER_URL=http://gitea:3000/"}, io.Discard, io.Discard)
	if err := run.Configure(config.Settings{CAFile: caFile}); err != nil {
		t.Fatal(err)
	}
	if got, err := run.pull.MergeBase(t.Context(), "tip"); got != "abc" {
		t.Errorf("a Gitea with a private CA gave %q, %v", got, err)
	}
	urls, branches := run.Repository()
	if !slices.Equal(urls, []string{"git@git.example.com:a/b.git", "http://gitea:3000/a/b"}) || !slices.Equal(branches, []string{"main", "release"}) {
		t.Errorf("URLs %q, branches %q", urls, branches)
	}
}
