// Package remotetest serves folders as a chart repository, an OCI registry and
// a forge's archives, for tests. Helm's own client accepts the first two.
package remotetest

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path"
	"slices"
	"strings"
	"sync"

	"sigs.k8s.io/yaml"
)

const token = "anonymous-pull"

// Server is an http.Handler over a folder. It reads the folder at each request.
//
//	X                          the file X, if there is one
//	X/index.yaml               an index of the charts in the subfolders of X
//	X/NAME-VERSION.tgz         one of those charts
//	v2/X/NAME/…, X/v2/NAME/…   the same charts in a registry, behind an anonymous token
//	X/archive/REF.tar.gz       the folder X/REF
//	401/…, 403/…               that status
//
// A chart's Chart.yaml gives its name and version, whatever its folder is called.
// With folders named after hosts, the server is the proxy URL/{host}.
type Server struct {
	files fs.FS

	mu       sync.Mutex
	requests []string
}

// New serves dir.
func New(dir string) *Server { return &Server{files: os.DirFS(dir)} }

// Requests returns the paths asked for so far, in order.
func (s *Server) Requests() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	s.requests = append(s.requests, r.URL.Path)
	s.mu.Unlock()

	var body []byte
	var err error
	switch host, repository, isRegistry := strings.Cut(r.URL.Path, "/v2/"); {
	case r.URL.Path == "/token":
		body = []byte(`{"token":"` + token + `"}`)
	case strings.HasPrefix(r.URL.Path, "/401/"):
		w.WriteHeader(http.StatusUnauthorized)
		return
	case strings.HasPrefix(r.URL.Path, "/403/"):
		w.WriteHeader(http.StatusForbidden)
		return
	case isRegistry && r.Header.Get("Authorization") != "Bearer "+token:
		w.Header().Set("WWW-Authenticate", fmt.Sprintf(`Bearer realm="http://%s/token",service="remotetest"`, r.Host))
		w.WriteHeader(http.StatusUnauthorized)
		return
	case isRegistry:
		body, err = s.registry(w.Header(), path.Join(".", host, repository), r.URL.Query().Get("last"))
	default:
		body, err = s.plain(path.Join(".", r.URL.Path))
	}
	switch {
	case errors.Is(err, fs.ErrNotExist):
		http.NotFound(w, r)
	case err != nil:
		http.Error(w, err.Error(), http.StatusBadRequest)
	default:
		w.Header().Set("Content-Length", fmt.Sprint(len(body)))
		_, _ = w.Write(body)
	}
}

func (s *Server) plain(name string) ([]byte, error) {
	if data, err := fs.ReadFile(s.files, name); err == nil {
		return data, nil
	}
	if repository, ref, found := strings.Cut(name, "/archive/"); found {
		return pack(s.files, path.Join(repository, strings.TrimSuffix(ref, ".tar.gz")), path.Base(repository)+"-ref")
	}
	charts, err := readCharts(s.files, path.Dir(name))
	if err != nil {
		return nil, err
	}
	entries := map[string][]map[string]any{}
	for _, c := range charts {
		file := c.Name + "-" + c.Version + ".tgz"
		if path.Base(name) == file {
			return c.archive, nil
		}
		entries[c.Name] = append(entries[c.Name], map[string]any{"apiVersion": "v2", "name": c.Name, "version": c.Version, "urls": []string{file}})
	}
	if path.Base(name) != "index.yaml" || len(charts) == 0 {
		return nil, fs.ErrNotExist
	}
	return yaml.Marshal(map[string]any{"apiVersion": "v1", "entries": entries})
}

// registry answers X/NAME/tags/list, X/NAME/manifests/REFERENCE and X/NAME/blobs/DIGEST.
func (s *Server) registry(header http.Header, name, lastTag string) ([]byte, error) {
	repository, what, reference := path.Dir(path.Dir(name)), path.Base(path.Dir(name)), path.Base(name)
	if name == "." {
		return []byte("{}"), nil
	}
	charts, err := readCharts(s.files, path.Dir(repository))
	if err != nil {
		return nil, err
	}
	tags := []string{}
	for _, c := range charts {
		if c.Name != path.Base(repository) {
			continue
		}
		tag := strings.ReplaceAll(c.Version, "+", "_")
		if tag > lastTag {
			tags = append(tags, tag)
		}
		config := fmt.Appendf(nil, `{"apiVersion":"v2","name":%q,"version":%q}`, c.Name, c.Version)
		const manifestType = "application/vnd.oci.image.manifest.v1+json"
		image := fmt.Appendf(nil, `{"schemaVersion":2,"mediaType":%q,"config":%s,"layers":[%s]}`, manifestType,
			descriptor("application/vnd.cncf.helm.config.v1+json", config),
			descriptor("application/vnd.cncf.helm.chart.content.v1.tar+gzip", c.archive))
		switch {
		case what == "manifests" && (reference == tag || reference == digest(image)):
			header.Set("Content-Type", manifestType)
			header.Set("Docker-Content-Digest", digest(image))
			return image, nil
		case reference == digest(config):
			return config, nil
		case reference == digest(c.archive):
			return c.archive, nil
		}
	}
	if what != "tags" {
		return nil, fs.ErrNotExist
	}
	slices.Sort(tags)
	return json.Marshal(map[string]any{"name": repository, "tags": tags})
}

func digest(data []byte) string { return fmt.Sprintf("sha256:%x", sha256.Sum256(data)) }

func descriptor(mediaType string, data []byte) string {
	return fmt.Sprintf(`{"mediaType":%q,"digest":%q,"size":%d}`, mediaType, digest(data), len(data))
}
