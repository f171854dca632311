//go:build e2e

package e2e

import (
	"bytes"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/kubevet/kubevet/internal/git/gittest"
)

// TestPrivateChartsAndBases checks what only a signed-in user can download from a real Gitea.
// Each source holds a Service with a bad port, so the finding shows that it was rendered.
func TestPrivateChartsAndBases(t *testing.T) {
	const service = "apiVersion: v1\nkind: Service\nmetadata: {name: web}\nspec: {ports: [{port: %d}]}\n"
	g, bench := startGitea(t), newRenderBench(t)
	home, token := g.env["GITEA_URL"], g.env["GITEA_ADMIN_TOKEN"]
	host := strings.TrimPrefix(home, "http://")
	created := func(status int, body []byte) {
		t.Helper()
		if status != http.StatusCreated {
			t.Fatalf("Gitea answered %d: %s", status, body)
		}
	}
	created(g.api("ADMIN", http.MethodPost, "/orgs", `{"username": "team", "visibility": "private"}`))
	created(g.api("ADMIN", http.MethodPost, "/orgs/team/repos", `{"name": "bases", "private": true, "default_branch": "main"}`))
	g.clone.Commit("web/kustomization.yaml", "resources: [service.yaml]\n", "web/service.yaml", fmt.Sprintf(service, 70000))
	g.clone.Git("push", "-q", home+"/team/bases.git", "HEAD:refs/heads/main", "HEAD:refs/heads/release/1.2.3")
	g.eventually("the push", func() bool {
		status, _ := g.api("ADMIN", http.MethodGet, "/repos/team/bases/branches/release/1.2.3", "")
		return status == http.StatusOK && !giteaGet[struct{ Empty bool }](g, "/repos/team/bases").Empty
	})

	for version, port := range map[string]int{"1.0.0": 80, "1.5.0": 70000} {
		dir := writeFolder(t, "web/Chart.yaml", "apiVersion: v2\nname: web\nversion: "+version, "web/templates/service.yaml", fmt.Sprintf(service, port))
		archive := "web-" + version + ".tgz"
		for _, arguments := range [][]string{
			{"package", "web"},
			{"push", archive, "oci://" + host + "/team", "--plain-http", "--username", "dev", "--password", token},
		} {
			if _, err := bench.run(dir, "helm", arguments...); err != nil {
				t.Fatal(err)
			}
		}
		data, err := os.ReadFile(filepath.Join(dir, archive))
		if err != nil {
			t.Fatal(err)
		}
		upload, err := http.NewRequest(http.MethodPost, home+"/api/packages/team/helm/api/charts", bytes.NewReader(data))
		if err != nil {
			t.Fatal(err)
		}
		upload.SetBasicAuth("dev", token)
		created(g.body(http.DefaultClient.Do(upload)))
	}

	chart := func(repository, version string) string {
		return writeFolder(t, "app/Chart.yaml",
			fmt.Sprintf("apiVersion: v2\nname: app\nversion: 1.0.0\ndependencies: [{name: web, version: %q, repository: %q}]\n", version, repository))
	}
	for name, dir := range map[string]string{
		"Helm repository": chart(home+"/api/packages/team/helm", "1.x"),
		"registry":        chart("oci://"+host+"/team", "1.5.0"),
		"registry, range": chart("oci://"+host+"/team", "1.x"),
		"base":            writeFolder(t, "app/kustomization.yaml", "resources: ['"+home+"/team/bases//web?ref=release/1.2.3']\n"),
	} {
		for login, want := range map[string]string{
			"":                                       "to the credentials setting",
			host + "=dev:not-the-password":           "check the credentials for " + host,
			host + "=dev:" + g.env["GITEA_PASSWORD"]: "70000",
			host + "=dev:" + token:                   "70000",
			host + "=" + token:                       "70000",
		} {
			if strings.HasPrefix(name, "registry") && login == host+"="+token {
				// Gitea's registry takes a token only as a password.
				want = "check the credentials for " + host
			}
			output, err := bench.run(dir, "kubevet", "check", "--cache-dir", t.TempDir(), "--credentials", login)
			said := fmt.Sprint(string(output), err)
			exit := map[bool]string{true: "exit status 1", false: "exit status 2"}[want == "70000"]
			if !strings.Contains(said, want) || !strings.Contains(said, exit) {
				t.Errorf("%s with %q: want %q and %s, got\n%s", name, login, want, exit, said)
			}
			if secret := login[strings.LastIndexAny(login, "=:")+1:]; secret != "" && strings.Contains(said, secret) {
				t.Errorf("%s: the output shows the credentials:\n%s", name, said)
			}
		}
	}
}

// writeFolder returns a new folder with files, given as pairs of name and content.
func writeFolder(t *testing.T, files ...string) string {
	t.Helper()
	repository := gittest.New(t)
	repository.Commit(files...)
	return repository.Dir
}
