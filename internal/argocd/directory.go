package argocd

import (
	"bytes"
	"cmp"
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/kubevet/kubevet/internal/finding"
	"github.com/kubevet/kubevet/internal/manifest"
	"github.com/kubevet/kubevet/internal/recipe"
	"github.com/kubevet/kubevet/internal/repo"
)

// planDirectory deploys the files that Argo CD would take as plain manifests, and each Jsonnet file.
func (s *source) planDirectory(dir string) {
	options := cmp.Or(s.spec.Directory, new(directoryOptions))
	isIncluded, isExcluded := matcher(cmp.Or(options.Include, "*"), true), matcher(options.Exclude, true)
	actual, _, _ := s.repository.Tree.Resolve(dir) // it is known to exist
	var files, programs []string
	for _, name := range s.repository.filesFrom(strings.TrimPrefix(actual+"/", "./")) {
		below := strings.TrimPrefix(name, actual+"/")
		switch {
		case strings.Contains(below, "/") && !options.Recurse:
		case isExcluded(below) || !isIncluded(below):
			if s.from == nil {
				s.planner.result.PassedOver = append(s.planner.result.PassedOver, name)
			}
		case !s.isRead(name):
		case path.Ext(name) == ".jsonnet":
			programs = append(programs, name)
		default:
			files = append(files, name)
		}
	}
	switch {
	case files != nil:
		s.deploy(dir, recipe.Recipe{Files: files})
	case s.spec.Plugin != nil:
		s.leaveToPlugin(dir, "renders")
	case programs == nil:
		s.fail(finding.NotChecked, manifest.Keys("path"), "Argo CD finds no manifests in %s", dir)
	}
	if programs != nil && s.spec.Plugin == nil {
		s.planJsonnet(dir, programs, options)
	}
}

// isRead is false for the files that Argo CD passes over in silence.
func (s *source) isRead(name string) bool {
	extension := path.Ext(name)
	if !slices.Contains([]string{".yaml", ".yml", ".json", ".jsonnet"}, extension) {
		return false
	}
	data, err := s.repository.Tree.ReadFile(name)
	text := manifest.Text(data)
	mentions := func(word string) bool { return bytes.Contains(text, []byte(word)) }
	switch {
	case errors.Is(err, fs.ErrNotExist) || errors.Is(err, repo.ErrNotRegular): // a link to nothing, or to a folder
		return false
	case err != nil || manifest.IsLFSPointer(data):
		return true // so that whoever renders it reports why
	case mentions("+argocd:skip-file-rendering"):
		return false
	case extension == ".json" || extension == ".jsonnet" || mentions("apiVersion:") && mentions("kind:") && mentions("metadata:"):
		return true
	}
	first, _ := parseYAML(text) // a broken file without those three keys is not taken for a manifest
	return textAt(first, "kind") != ""
}

func (s *source) planJsonnet(dir string, programs []string, options *directoryOptions) {
	libraries := []string{dir}
	for i, library := range options.Jsonnet.Libs {
		if libraries = append(libraries, path.Join(".", library)); repo.Under(libraries[i+1], "..") {
			s.fail(finding.OutsideRepository, manifest.Keys("directory", "jsonnet", "libs").Index(i), "%s leads outside the repository", library)
			return
		}
	}
	for _, variables := range [][]recipe.JsonnetVariable{options.Jsonnet.ExtVars, options.Jsonnet.TLAs} {
		for i := range variables {
			if variables[i].Value = s.substitute(variables[i].Value); hasUnknown(variables[i].Value) {
				return
			}
		}
	}
	for _, name := range programs {
		s.deploy(name, recipe.Recipe{Jsonnet: &recipe.Jsonnet{File: name, Libraries: libraries, Variables: options.Jsonnet.ExtVars, Arguments: options.Jsonnet.TLAs}})
	}
}
