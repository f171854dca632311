package remote

import (
	"errors"
	"io/fs"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/kubevet/kubevet/internal/fetch"
	"github.com/kubevet/kubevet/internal/remote/remotetest"
	"github.com/kubevet/kubevet/internal/repo"
)

const configMap = "apiVersion: v1\nkind: ConfigMap\n"

// world is a proxy over a folder of hosts, and the cache that runs share.
type world struct {
	*remotetest.Server
	t          *testing.T
	dir, cache string
	url        string
}

func newWorld(t *testing.T, files map[string]string) *world {
	t.Helper()
	w := &world{t: t, dir: t.TempDir(), cache: t.TempDir()}
	w.Server = remotetest.New(w.dir)
	w.url = listen(t, w)
	w.add(files)
	return w
}

func listen(t *testing.T, handler http.Handler) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func (w *world) add(files map[string]string) {
	for name, content := range files {
		name = filepath.Join(w.dir, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(name), 0o700), os.WriteFile(name, []byte(content), 0o600)); err != nil {
			w.t.Fatal(err)
		}
	}
}

// run starts a run through the proxies given, or else through the world for every host.
func (w *world) run(specs ...string) *Store {
	if specs == nil {
		specs = []string{w.url + "/{host}"}
	}
	options := fetch.Options{CacheDir: w.cache}
	for _, spec := range specs {
		options.Proxies = append(options.Proxies, fetch.Proxy{Spec: spec})
	}
	client, err := fetch.New(options)
	if err != nil {
		w.t.Fatal(err)
	}
	store := NewStore(client)
	w.t.Cleanup(func() { _ = store.Close() })
	return store
}

// read returns the download itself, or a file below it.
func read(t *testing.T, store *Store, ref Ref, below string) string {
	t.Helper()
	local, err := store.Get(t.Context(), ref)
	var data []byte
	if err == nil {
		data, err = repo.Open(local.Root).ReadFile(local.Path + below)
	}
	if err != nil {
		t.Error(err)
	}
	return string(data)
}

func wantError(t *testing.T, store *Store, ref Ref, kind error, phrase string) {
	t.Helper()
	if _, err := store.Get(t.Context(), ref); !errors.Is(err, kind) || !strings.Contains(err.Error(), phrase) {
		t.Errorf("%s: got %v, want %q with %q", ref, err, kind, phrase)
	}
}

func TestOneArchiveServesEveryFolderAndEveryRun(t *testing.T) {
	w := newWorld(t, map[string]string{"github.com/team/app/v1.0.0/a/name": "a", "github.com/team/app/v1.0.0/b/name": "b"})
	for range 2 {
		store := w.run()
		var callers sync.WaitGroup
		for _, spelling := range []string{"https://github.com/team/app/", "github.com/team/app.git//", "git@github.com:team/app/"} {
			for _, dir := range []string{"a", "b"} {
				callers.Go(func() {
					if got := read(t, store, Ref{URL: spelling + dir + "?ref=v1.0.0"}, "/name"); got != dir {
						t.Errorf("%s%s holds %q", spelling, dir, got)
					}
				})
			}
		}
		callers.Wait()
		if unpacked, err := os.ReadDir(store.dir); err != nil || len(unpacked) != 1 {
			t.Errorf("unpacked %v, %v", unpacked, err)
		}
		closeErr := store.Close()
		if _, err := os.Stat(store.dir); closeErr != nil || !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("Close left the folder: %v, %v", closeErr, err)
		}
	}
	if got := w.Requests(); !slices.Equal(got, []string{"/github.com/team/app/archive/v1.0.0.tar.gz"}) {
		t.Errorf("asked for %v", got)
	}
}

func TestFilesAndRepositoriesAreToldApart(t *testing.T) {
	w := newWorld(t, map[string]string{
		"github.com/team/app/releases/download/v1.0.0/install": configMap,
		"github.com/team/app/refs/tags/v2.0.0/name":            configMap,
		"raw.githubusercontent.com/team/app/main/all.yaml":     configMap,
		"git.example.com/files/latest/install":                 configMap,
		"git.example.com/team/app/HEAD/config/name":            configMap,
		"git.example.com/group/app/-/archive/v1/app-v1.tar.gz": archiveOf(t, file("top/name", configMap)),
	})
	for address, below := range map[string]string{
		"https://github.com/team/app/releases/download/v1.0.0/install": "",
		"https://github.com/team/app?ref=v2.0.0":                       "/name",
		"https://raw.githubusercontent.com/team/app/main/all.yaml":     "",
		"https://git.example.com/files/latest/install":                 "",
		"https://git.example.com/team/app/config":                      "/name",
		"https://git.example.com/group/app?ref=v1":                     "/name",
	} {
		if got := read(t, w.run(), Ref{URL: address}, below); got != configMap {
			t.Errorf("%s holds %q", address, got)
		}
	}
}

func TestBasesThatCannotBeHad(t *testing.T) {
	w := newWorld(t, map[string]string{"github.com/team/app/v1/a/name": ""})
	if err := os.Mkdir(filepath.Join(w.dir, "github.com/team/app/v1/vendor"), 0o700); err != nil {
		t.Fatal(err)
	}
	store := w.run()
	wantError(t, store, Ref{URL: "github.com/team/app/typo?ref=v1"}, fetch.ErrNotFound, `the folder "typo"`)
	wantError(t, store, Ref{URL: "github.com/team/app/a?ref=v9"}, fetch.ErrNotFound, "github.com/team/app/a?ref=v9: ")
	wantError(t, store, Ref{URL: "github.com/team/app/vendor/config?ref=v1"}, ErrUnsupported, "submodules")
	wantError(t, store, Ref{URL: "git@github.com:team/private"}, ErrUnsupported, "no public archive")
	wantError(t, store, Ref{URL: "git@git.example.com:team/app"}, ErrUnsupported, "SSH")
	wantError(t, store, Ref{URL: "https://me:hunter2@git.example.com/team/app?ref=v1"}, fetch.ErrNotFound, "https://git.example.com/team/app?ref=v1: ")
	wantError(t, w.run("https://github.com="+w.url), Ref{URL: "https://git.example.com/team/app"}, fetch.ErrUnmapped, "https://git.example.com=")
}

func TestAProxysErrorPageIsNeverTakenForContent(t *testing.T) {
	for _, page := range []string{"", "<html>Sign in</html>", `{"errors":[{"status":403}]}`, "Service unavailable", "kind: \"Config"} {
		w := newWorld(t, nil)
		store := w.run(listen(t, http.HandlerFunc(func(out http.ResponseWriter, _ *http.Request) { _, _ = out.Write([]byte(page)) })) + "/{host}")
		for _, ref := range []Ref{
			{URL: "https://example.com/install.yaml"},
			{URL: "https://example.com/values.yaml", IsFile: true},
			{URL: "github.com/team/app"},
			chartRef("https://charts.example.com", "1.0.0"),
			chartRef("oci://registry.example.com", "1.0.0"),
			chartRef("oci://registry.example.com", "1.x"),
		} {
			wantError(t, store, ref, fetch.ErrWrongContent, "answered 200")
		}
		if cached, err := os.ReadDir(w.cache); err != nil || len(cached) > 0 {
			t.Errorf("%q: the cache holds %v, %v", page, cached, err)
		}
	}
}

func TestAnArchiveNeedsNoTopFolder(t *testing.T) {
	for _, c := range []struct {
		dir   string
		files []string
	}{
		{"deploy/prod", []string{"app/deploy/prod/name"}},
		{"deploy/prod", []string{"renamed-v1/deploy/prod/name"}},
		{"deploy/prod", []string{"deploy/prod/name", "README.md"}},
		{"deploy/prod", []string{"deploy/prod/name"}},
		{"deploy", []string{"deploy/name"}},
		{"", []string{"name"}},
		{"", []string{"name", "app/name"}},
		{"app", []string{"app/app/name", "app/name"}},
	} {
		var entries []entry
		for _, name := range c.files {
			entries = append(entries, file(name, name))
		}
		w := newWorld(t, map[string]string{"git.example.com/team/app/archive/v1.tar.gz": archiveOf(t, entries...)})
		if got := read(t, w.run(), Ref{URL: "https://git.example.com/team/app//" + c.dir + "?ref=v1"}, "/name"); got != c.files[0] {
			t.Errorf("%q in %v is %q", c.dir, c.files, got)
		}
	}
}

func TestNoMessageHoldsAPasswordOrToken(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	separators := []string{"", "/", "//", "?", "#", ":", "%", "%2F", ".git", "=", "&", " ", "_git/"}
	for _, handler := range []http.HandlerFunc{
		http.NotFound,
		func(out http.ResponseWriter, r *http.Request) {
			http.Error(out, "cannot get "+r.URL.String(), http.StatusForbidden)
		},
		func(out http.ResponseWriter, _ *http.Request) { _, _ = out.Write([]byte("<html>")) },
		func(out http.ResponseWriter, _ *http.Request) {
			out.Header().Set("Location", "ftp://me:hush@127.0.0.1/?token=hush")
			out.WriteHeader(http.StatusFound)
		},
		func(out http.ResponseWriter, _ *http.Request) {
			out.Header().Set("WWW-Authenticate", `Bearer realm="ftp://me:hush@127.0.0.1/?token=hush"`)
			out.WriteHeader(http.StatusUnauthorized)
		},
	} {
		proxy := listen(t, handler)
		store := newWorld(t, nil).run(proxy + "/{host}")
		for range 40 {
			// An @ comes last, as one before a slash would make a valid URL of another host.
			pick := func(from []string) string { return from[random.IntN(len(from))] }
			user := "me:hush" + pick(separators) + "hush" + pick(separators) + "hush" + pick([]string{"", "@"}) + "hush@"
			for _, ref := range []Ref{
				{URL: "https://" + user + "git.example.com/team/app//config?ref=v1"},
				{URL: "git::https://" + user + "git.example.com/team/app.git"},
				{URL: "ssh://" + user + "git.example.com/team/app.git"},
				{URL: "https://hush_token@git.example.com/team/app?ref=v1"},
				{URL: "https://" + user + "files.example.com/all.yaml?token=hush"},
				{URL: "https://files.example.com/all.yaml?private_token=hush", IsFile: true},
				chartRef("https://"+user+"charts.example.com", "1.0.0"),
				chartRef("https://charts.example.com/?token=hush", "1.0.0"),
				chartRef("oci://"+user+"charts.example.com/stable", "1.0.0"),
				chartRef("oci://"+user+"charts.example.com/stable", "1.x"),
				chartRef("git+https://"+user+"git.example.com/team/charts@web", "1.0.0"),
			} {
				if _, err := store.Get(t.Context(), ref); err == nil || strings.Contains(err.Error(), "hush") {
					t.Fatalf("%s%s: got %v", ref.URL, ref.Chart.Repository, err)
				}
			}
		}
	}
}
