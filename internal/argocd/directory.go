package argocd

import (
	"bytes"
	"cmp"
	"path"
	"strings"

	"github.com/kubevet/kubevet/internal/finding"
	"github.com/kubevet/kubevet/internal/manifest"
)

// planDirectory lists the files that Argo CD would take as plain manifests.
func (s *source) planDirectory() bool {
	options := fieldsAt(s.spec, "directory")
	isIncluded, isExcluded := matcher(cmp.Or(textAt(options, "include"), "*"), true), matcher(textAt(options, "exclude"), true)
	dir, _, _ := s.Tree.Resolve(s.deployment.Path) // it is known to exist
	var files []string
	hasJsonnet := false
	for _, name := range s.filesFrom(strings.TrimPrefix(dir+"/", "./")) {
		below := strings.TrimPrefix(name, dir+"/")
		if strings.Contains(below, "/") && !flagAt(options, "recurse") || isExcluded(below) || !isIncluded(below) {
			continue
		}
		switch path.Ext(name) {
		case ".jsonnet":
			hasJsonnet = true
		case ".yaml", ".yml", ".json":
			if s.holdsManifests(name) {
				files = append(files, name)
			}
		}
	}
	s.deployment.Recipe.Files = files
	switch {
	case files == nil && s.hasPlugin:
		return s.fail(finding.NotChecked, manifest.Keys("plugin"), "a plugin renders %s, and plugins are never run", s.deployment.Path)
	case files == nil && hasJsonnet:
		return s.fail(finding.NotChecked, manifest.Keys("path"), "%s holds Jsonnet, which is not rendered", s.deployment.Path)
	case files == nil:
		return s.fail(finding.NotChecked, manifest.Keys("path"), "Argo CD finds no manifests in %s", s.deployment.Path)
	case hasJsonnet:
		s.deployment.LeftOut = "its Jsonnet files were not rendered"
	}
	return true
}

// holdsManifests is false for the files that Argo CD passes over in silence.
func (s *source) holdsManifests(name string) bool {
	data, err := s.Tree.ReadFile(name)
	if err != nil || manifest.IsLFSPointer(data) {
		return true // so that whoever renders it reports why
	}
	text := manifest.Text(data)
	if bytes.Contains(text, []byte("+argocd:skip-file-rendering")) {
		return false
	}
	afterKey := ":"
	if path.Ext(name) == ".json" {
		afterKey = `":`
	}
	mentions := func(key string) bool { return bytes.Contains(text, []byte(key+afterKey)) }
	if mentions("apiVersion") && mentions("kind") && mentions("metadata") {
		return true
	}
	first, _ := parseYAML(text) // a broken file without those three keys is not taken for a manifest
	return textAt(first, "kind") != ""
}
