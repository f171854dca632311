package helm

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"helm.sh/helm/v4/pkg/chart/loader/archive"
	chart "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/chart/v2/loader"
	"helm.sh/helm/v4/pkg/ignore"

	"github.com/kubevet/kubevet/internal/finding"
	"github.com/kubevet/kubevet/internal/manifest"
	"github.com/kubevet/kubevet/internal/recipe"
	"github.com/kubevet/kubevet/internal/remote"
	"github.com/kubevet/kubevet/internal/repo"
)

const (
	chartFileName = "Chart.yaml"
	valuesFile    = "values.yaml"
	schemaFile    = "values.schema.json"
	// maxChartSize is Helm's limit, here applied to a chart with all its dependencies.
	maxChartSize = 100 << 20
	// fileOverhead makes a flood of empty files reach that limit too.
	fileOverhead = 1 << 10
)

// DefaultValues returns the text of a chart's own values.yaml, which has passed the limits on YAML.
func DefaultValues(helm recipe.Helm, env Env) ([]byte, error) {
	r := &renderer{Env: env, recipe: helm}
	files, err := r.topFiles()
	if err = cmp.Or(err, r.notFetched); err != nil {
		return nil, err
	}
	data, err := r.readValues(recipe.Values{ChartFile: valuesFile}, files)
	if err != nil {
		return nil, unreadable("", err)
	}
	_, err = r.copyOfValues(within(helm.Dir, valuesFile), data)
	return data, err
}

// within names a file of the chart in home, or gives "" for a chart that has no home in the repository.
func within(home, file string) string {
	if home == "" {
		return ""
	}
	return path.Join(home, file)
}

// topFiles reads the recipe's chart. It gives no files and no error for one that is not fetched yet.
func (r *renderer) topFiles() ([]*archive.BufferedFile, error) {
	if r.recipe.Dir != "" {
		return r.readFolder(r.recipe.Dir)
	}
	return r.remoteFiles(remote.Ref{Chart: r.recipe.Chart})
}

func (r *renderer) remoteFiles(ref remote.Ref) ([]*archive.BufferedFile, error) {
	if data, fetched := r.download(ref); fetched {
		return r.readArchive("", data)
	}
	return nil, nil
}

// load reads the chart, its dependencies and the values that the recipe gives.
func (r *renderer) load() (*chart.Chart, map[string]any, error) {
	files, err := r.topFiles()
	if err != nil {
		return nil, nil, err
	}
	given, err := r.givenValues(files)
	if err != nil {
		return nil, nil, err
	}
	if r.recipe.Dir == "" && r.notFetched != nil {
		return nil, nil, r.notFetched
	}
	root, err := r.assemble(files, r.recipe.Dir)
	if err == nil {
		err = r.repackage(root, files)
	}
	if err == nil {
		err = r.addDependencies(root, given, nil)
	}
	return root, given, cmp.Or(err, r.notFetched)
}

// download notes a failure instead of returning it, so that the other downloads are asked for too.
func (r *renderer) download(ref remote.Ref) (data []byte, fetched bool) {
	local, err := r.Download(ref)
	if err == nil {
		data, err = repo.Open(local.Root).ReadFile(local.Path)
	}
	if err != nil && r.notFetched == nil {
		r.notFetched = fmt.Errorf("%s: %w", cmp.Or(ref.Chart.Name, "values file"), err)
	}
	return data, err == nil
}

// count adds a file to the size of what was loaded. where is the place to blame.
func (r *renderer) count(where string, data []byte) error {
	if r.loadedBytes += len(data) + fileOverhead; r.loadedBytes > maxChartSize {
		failure := broken(where, "the chart and its dependencies are larger than %d MiB", maxChartSize>>20)
		failure.Rule = finding.Limit
		return failure
	}
	return nil
}

// readArchive unpacks a .tgz, which is the file called name if it is in the repository.
func (r *renderer) readArchive(name string, data []byte) ([]*archive.BufferedFile, error) {
	files, err := r.unpack(data)
	if err != nil {
		return nil, broken(name, "the chart archive cannot be unpacked: %v", err)
	}
	for _, file := range files {
		if err := r.count(name, file.Data); err != nil {
			return nil, err
		}
	}
	return files, nil
}

// entryInfo tells Helm's ignore rules the one thing they ask.
type entryInfo struct {
	fs.FileInfo
	isDir bool
}

func (e entryInfo) IsDir() bool { return e.isDir }

// ignoreRules reads a chart's .helmignore.
func (r *renderer) ignoreRules(dir string) (*ignore.Rules, error) {
	rules := ignore.Empty()
	if name := path.Join(dir, ignore.HelmIgnore); r.Tree.IsFile(name) {
		data, err := r.Tree.ReadFile(name)
		if err != nil {
			return nil, unreadable(name, err)
		}
		if rules, err = ignore.Parse(bytes.NewReader(manifest.Text(data))); err != nil {
			return nil, broken(name, "%v", err)
		}
	}
	rules.AddDefaults()
	return rules, nil
}

// readFolder reads the files that Helm would, but through the tree.
func (r *renderer) readFolder(dir string) ([]*archive.BufferedFile, error) {
	rules, err := r.ignoreRules(dir)
	if err != nil {
		return nil, err
	}
	var files []*archive.BufferedFile
	var walk func(below string, open []string) error
	walk = func(below string, open []string) error {
		folder := path.Join(dir, below)
		resolved, _, _ := r.Tree.Resolve(folder) // List reports the error
		entries, err := r.Tree.List(folder)
		if slices.Contains(open, resolved) {
			err = &fs.PathError{Op: "list", Path: folder, Err: repo.ErrLinkLoop}
		}
		if err = cmp.Or(err, r.count(folder, nil)); err != nil {
			return unreadable(folder, err)
		}
		for _, entry := range entries {
			inChart, name := path.Join(below, entry.Name), path.Join(folder, entry.Name)
			isDir := entry.Type.IsDir() || !entry.Type.IsRegular() && r.Tree.IsDir(name)
			if rules.Ignore(inChart, entryInfo{isDir: isDir}) {
				continue
			}
			if isDir {
				if err := walk(inChart, append(open, resolved)); err != nil {
					return err
				}
				continue
			}
			data, err := r.Tree.ReadFile(name)
			if err = cmp.Or(err, r.count(name, data)); err != nil {
				return unreadable(name, err)
			}
			files = append(files, &archive.BufferedFile{Name: inChart, Data: bytes.TrimPrefix(data, []byte("\uFEFF"))})
		}
		return nil
	}
	err = walk("", nil)
	return files, err
}

// assemble turns files into a chart. home is their folder in the repository, or empty.
// Subcharts are loaded one by one, to learn their homes and to fix their order.
func (r *renderer) assemble(files []*archive.BufferedFile, home string) (*chart.Chart, error) {
	var own []*archive.BufferedFile
	var defaults map[string]any
	subcharts := map[string][]*archive.BufferedFile{}
	for _, file := range files {
		var err error
		if rest, isBelow := strings.CutPrefix(file.Name, "charts/"); isBelow && path.Ext(rest) != ".prov" {
			sub, inSub, _ := strings.Cut(rest, "/")
			subcharts[sub] = append(subcharts[sub], &archive.BufferedFile{Name: inSub, Data: file.Data})
		} else if file.Name == valuesFile {
			defaults, err = r.copyOfValues(within(home, file.Name), file.Data)
		} else {
			own, err = append(own, file), checkText(within(home, file.Name), file)
		}
		if err != nil {
			return nil, err
		}
	}
	loaded, err := loader.LoadFiles(own)
	if err != nil {
		return nil, r.metadataError(home, err)
	}
	loaded.Values = defaults
	if home != "" {
		r.homes[loaded.Raw[0]] = home
	}
	for _, name := range slices.Sorted(maps.Keys(subcharts)) {
		if strings.IndexAny(name, "_.") == 0 {
			continue
		}
		subFiles, subHome := subcharts[name], within(home, "charts/"+name)
		if path.Ext(name) == ".tgz" {
			if subFiles, err = r.readArchive(subHome, subFiles[0].Data); err != nil {
				return nil, err
			}
			subHome = ""
		}
		sub, err := r.assemble(subFiles, subHome)
		if err != nil {
			return nil, orIn(within(home, "charts/"+name), err)
		}
		loaded.AddDependency(sub)
	}
	return loaded, nil
}

// checkText refuses, with a line and a cause, what Helm's loader or engine would stumble over.
func checkText(name string, file *archive.BufferedFile) error {
	switch file.Name {
	case chartFileName, "Chart.lock", "requirements.yaml", "requirements.lock":
		if documents := manifest.Parse(file.Data); len(documents) > 0 && documents[0].Broken != nil {
			return faultIn(name, file.Name, documents[0].Broken)
		}
	}
	isUTF16 := bytes.HasPrefix(file.Data, []byte{0xFF, 0xFE}) || bytes.HasPrefix(file.Data, []byte{0xFE, 0xFF})
	if isUTF16 && strings.HasPrefix(file.Name, "templates/") && !strings.HasSuffix(file.Name, "NOTES.txt") {
		return broken(name, "%s is saved as UTF-16, which Helm cannot read; save it as UTF-8", file.Name)
	}
	return nil
}

// metadataError places what Helm's loader says about Chart.yaml and its companions.
func (r *renderer) metadataError(home string, err error) error {
	text, file := strings.TrimPrefix(err.Error(), "validation: "), chartFileName
	if parts := regexp.MustCompile(`^cannot load (\S+):`).FindStringSubmatch(text); parts != nil {
		file = parts[1]
	}
	var field manifest.Path
	if parts := regexp.MustCompile(`(?:chart\.metadata|field \w*)\.(\w+)`).FindStringSubmatch(text); parts != nil {
		field = manifest.Keys(parts[1])
	} else if strings.Contains(text, "dependenc") {
		field = manifest.Keys("dependencies")
	}
	if cause := errors.Unwrap(err); cause != nil {
		text = file + " has a value of the wrong type"
		if field != nil {
			text += " under " + field.String()
		}
	}
	return r.errorAt(within(home, file), field, text)
}
