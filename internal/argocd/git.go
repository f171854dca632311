package argocd

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/kubevet/kubevet/internal/manifest"
	"github.com/kubevet/kubevet/internal/repo"
)

func (s *set) git(spec fields, at manifest.Path) ([]row, error) {
	directories, files := listAt(spec, "directories"), listAt(spec, "files")
	if len(directories)+len(files) == 0 {
		return nil, failure(at, "a git generator needs directories or files")
	}
	if hasUnknown(overlay(spec, fields{"values": nil, "template": nil})) {
		return []row{unknownRow(directories == nil)}, nil
	}
	tree, from, err := s.repository.at(textAt(spec, "repoURL"), textAt(spec, "revision"))
	if err != nil {
		return []row{s.notKnown(at, "the git generator reads "+err.Error(), directories == nil)}, nil
	}
	// What another repository or revision gives cannot be fixed here, so its faults are warnings.
	isElsewhere := from != nil
	s.expansion.ReadsTree = s.expansion.ReadsTree || !isElsewhere
	prefix := textAt(spec, "pathParamPrefix")
	var rows []row
	if len(directories) > 0 {
		for _, dir := range chosen(directories, tree.matchingDirectories) {
			rows = append(rows, row{params: s.pathParams(prefix, dir, ""), from: Provenance{Assumed: isElsewhere}})
		}
		return rows, nil
	}
	for i, entry := range files {
		if pattern := path.Clean(textAt(entry, "path")); path.IsAbs(pattern) || repo.Under(pattern, "..") {
			return nil, failure(at.Key("files").Index(i).Key("path"), "the pattern %s is absolute or leads outside the repository", pattern)
		}
	}
	for _, name := range chosen(files, tree.matchingFiles) {
		origin := Provenance{Reads: []string{name}}
		if isElsewhere {
			origin = Provenance{Assumed: true}
		}
		objects, err := tree.readParams(name)
		if err != nil {
			return nil, &setError{at: at.Key("files"), cause: err, from: origin}
		}
		for _, object := range objects {
			params := s.shaped(object)
			maps.Copy(params, s.pathParams(prefix, path.Dir(name), path.Base(name)))
			rows = append(rows, row{params: params, from: origin})
		}
	}
	return rows, nil
}

// chosen lists what some entry matches and no excluding entry does.
func chosen(entries []any, matching func(pattern string) []string) []string {
	var included []string
	excluded := map[string]bool{}
	for _, entry := range entries {
		for _, name := range matching(textAt(entry, "path")) {
			if flagAt(entry, "exclude") {
				excluded[name] = true
			} else {
				included = append(included, name)
			}
		}
	}
	slices.Sort(included)
	return slices.DeleteFunc(slices.Compact(included), func(name string) bool { return excluded[name] })
}

// candidates narrows the files to those that start with the pattern's literal part.
func (r Repository) candidates(pattern string) []string {
	if i := strings.IndexAny(pattern, `*?[\`); i >= 0 {
		pattern = pattern[:i]
	}
	return slices.Clone(r.filesFrom(pattern))
}

// matchingDirectories matches as path.Match does, and leaves out hidden folders.
func (r Repository) matchingDirectories(pattern string) []string {
	depth := strings.Count(pattern, "/") + 1
	var dirs []string
	for _, name := range r.candidates(pattern) {
		parts := strings.SplitN(name, "/", depth+1)
		if len(parts) <= depth {
			continue
		}
		dir := name[:len(name)-len(parts[depth])-1]
		if matches, _ := path.Match(pattern, dir); matches && !strings.Contains("/"+dir, "/.") { // a malformed pattern matches nothing
			dirs = append(dirs, dir)
		}
	}
	return dirs
}

// matchingFiles matches as `git ls-files` does: * crosses slashes, and a folder stands for all below it.
func (r Repository) matchingFiles(pattern string) []string {
	if pattern = path.Clean(pattern); pattern == "." {
		pattern = "*"
	}
	matches := matcher(pattern, false)
	return slices.DeleteFunc(r.candidates(pattern), func(name string) bool { return !repo.Under(name, pattern) && !matches(name) })
}

// readParams reads a file that holds one map of parameters, or a list of them.
func (r Repository) readParams(name string) ([]fields, error) {
	data, err := r.Tree.ReadFile(name)
	if err != nil {
		return nil, err
	}
	content, err := parseYAML(data)
	if err != nil {
		return nil, fmt.Errorf("%s is not valid YAML or JSON: %w", name, err)
	}
	if object, isObject := content.(fields); isObject || content == nil {
		content = []any{overlay(object, nil)}
	}
	objects, areObjects := objectsOf(content)
	if !areObjects {
		return nil, fmt.Errorf("%s must hold a map or a list of maps", name)
	}
	return objects, nil
}

// pathParams describes a folder and, unless it is empty, a file in it.
func (s *set) pathParams(prefix, dir, file string) fields {
	described := fields{"basename": path.Base(dir), "basenameNormalized": normalize(path.Base(dir))}
	if file != "" {
		described["filename"], described["filenameNormalized"] = file, normalize(file)
	}
	params, segments := fields{"path": described}, strings.Split(dir, "/")
	if s.templater.isGo {
		described["path"], described["segments"] = dir, segments
	} else {
		params = flatten(params)
		params["path"] = dir
		for i, segment := range segments {
			params["path["+strconv.Itoa(i)+"]"] = segment
		}
	}
	if prefix != "" {
		return s.shaped(fields{prefix: params})
	}
	return params
}

// shaped gives nested parameters in the form that the template mode takes.
func (s *set) shaped(params fields) fields {
	if s.templater.isGo {
		return params
	}
	return flatten(params)
}
