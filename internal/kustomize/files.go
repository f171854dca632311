package kustomize

import (
	"bytes"
	"io"
	"io/fs"
	"net/http"
	"path"
	"strconv"
	"strings"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/kyaml/filesys"

	"github.com/kubevet/kubevet/internal/fetch"
	"github.com/kubevet/kubevet/internal/helm"
	"github.com/kubevet/kubevet/internal/recipe"
	"github.com/kubevet/kubevet/internal/remote"
	"github.com/kubevet/kubevet/internal/repo"
)

// What kustomize sees is a file system of three parts. They sit several levels
// down so that a path with too many ".." lands outside them all.
const (
	mountPoint   = "/kubevet/mounts/of/"
	checkoutDir  = mountPoint + "checkout"
	downloadsDir = mountPoint + "download-"
	generatedDir = mountPoint + "generated-"
)

type mount struct {
	dir  string
	tree *repo.Tree
}

// files is that file system, for one build. kustomize only reads from it, by
// ReadFile and CleanedAbs; the embedded one, empty, answers everything else.
type files struct {
	filesys.FileSystem
	recipe recipe.Kustomize
	env    helm.Env
	// mounts starts with the checkout.
	mounts    []*mount
	generated map[string][]byte
	// aside may be nil. isResource holds the files that are about to be read as resources.
	aside      schemaStore
	isResource map[string]bool
	// open is the chain of kustomizations being built.
	open   []level
	output Output
	// lacksResources says that a plugin was left out and nothing stands in for what it makes.
	lacksResources bool
	// err is the first failure of our own. kustomize would report it as a missing file.
	err error
}

func (f *files) fail(err error) error {
	if f.err == nil {
		f.err = err
	}
	return err
}

func (f *files) locate(name string) (*mount, string, error) {
	name = path.Clean(name)
	for _, at := range f.mounts {
		if repo.Under(name, at.dir) {
			return at, path.Clean("." + name[len(at.dir):]), nil
		}
	}
	return nil, "", &fs.PathError{Op: "read", Path: name, Err: repo.ErrOutside}
}

// CleanedAbs implements filesys.FileSystem.
func (f *files) CleanedAbs(name string) (filesys.ConfirmedDir, string, error) {
	if strings.HasPrefix(name, generatedDir) {
		return filesys.ConfirmedDir(name), "", nil
	}
	at, inside, err := f.locate(name)
	if err != nil {
		return "", "", err
	}
	resolved, kind, err := at.tree.Resolve(inside)
	if err != nil {
		return "", "", err
	}
	if full := path.Join(at.dir, resolved); !kind.IsDir() {
		return filesys.ConfirmedDir(path.Dir(full)), path.Base(full), nil
	}
	return filesys.ConfirmedDir(path.Join(at.dir, resolved)), "", nil
}

// ReadFile implements filesys.FileSystem.
func (f *files) ReadFile(name string) ([]byte, error) {
	data, err := f.read(name)
	if f.isResource[name] && f.aside != nil {
		delete(f.isResource, name)
		data = f.aside.setAside(data, f.env.Cache)
	}
	return data, err
}

func (f *files) read(name string) ([]byte, error) {
	if data, isGenerated := f.generated[name]; isGenerated {
		return data, nil
	}
	at, inside, err := f.locate(name)
	if err != nil {
		return nil, err
	}
	data, err := at.tree.ReadFile(inside)
	if err != nil {
		return nil, err
	}
	if IsFile(inside) {
		if data, err = f.prepare(at, path.Dir(inside), data); err != nil {
			return nil, f.fail(f.problem(f.nearestLocalDir(), err))
		}
	}
	return data, nil
}

// readEntry reads a file or URL that the kustomization in dir names.
func (f *files) readEntry(at *mount, dir, entry string) ([]byte, error) {
	if !fetch.IsURL(entry) {
		return at.tree.ReadFile(path.Join(dir, entry))
	}
	local, err := f.env.Download(remote.Ref{URL: entry, IsFile: true})
	if err != nil {
		return nil, err
	}
	return repo.Open(local.Root).ReadFile(local.Path)
}

// RoundTrip answers kustomize's own HTTP client, which cannot be injected, from the downloads.
func (f *files) RoundTrip(request *http.Request) (*http.Response, error) {
	data, err := f.readEntry(nil, "", request.URL.String())
	if err != nil {
		return nil, f.fail(err)
	}
	return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(bytes.NewReader(data))}, nil
}

// mountDownload makes a remote base or file visible and returns its path.
func (f *files) mountDownload(entry string) (string, error) {
	local, err := f.env.Download(remote.Ref{URL: entry})
	if err != nil {
		return "", err
	}
	for _, at := range f.mounts[1:] {
		if at.tree.Root() == local.Root {
			return path.Join(at.dir, local.Path), nil
		}
	}
	at := &mount{dir: downloadsDir + strconv.Itoa(len(f.mounts)), tree: repo.Open(local.Root)}
	f.mounts = append(f.mounts, at)
	return path.Join(at.dir, local.Path), nil
}

// markInflated adds the annotation by which the namespace transformer knows to leave a chart's resources alone.
const markInflated = `{apiVersion: builtin, kind: AnnotationsTransformer, metadata: {name: inflated},
  annotations: {` + konfig.HelmGeneratedAnnotation + `: "true"}, fieldSpecs: [{path: metadata/annotations, create: true}]}`

// generateComponent makes a Component of a chart's resources and returns its path.
func (f *files) generateComponent(resources []byte) string {
	dir := generatedDir + strconv.Itoa(len(f.generated))
	f.generated[dir+"/kustomization.yaml"] = []byte("kind: Component\nresources: [chart]\n")
	f.generated[dir+"/chart/kustomization.yaml"] = []byte("resources: [chart.yaml]\ntransformers: ['" + markInflated + "']\n")
	f.generated[dir+"/chart/chart.yaml"], f.isResource[dir+"/chart/chart.yaml"] = resources, true
	return dir
}

// relative gives a path in the only form that kustomize takes for a base.
func relative(fromDir, to string) string {
	return strings.Repeat("../", strings.Count(fromDir, "/")) + to[1:]
}
