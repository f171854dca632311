package config

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/kubevet/kubevet/internal/finding"
	"github.com/kubevet/kubevet/internal/manifest"
)

// maxFileSize is far above any real config file.
const maxFileSize = 1 << 20

// configFile keeps the first mistake found in it, so that reading need not stop at every step.
type configFile struct {
	name     string
	document *manifest.Resource
	err      error
}

// node is a value in the config file that knows its line.
type node struct {
	file *configFile
	path manifest.Path
}

// readFile fills in Ignores and Clusters, and returns the file's other settings.
func (s *Settings) readFile(name string, data []byte) (map[string][]entry, error) {
	entries := map[string][]entry{}
	document, err := parseFile(name, data)
	if document == nil {
		return entries, err
	}
	top := node{file: &configFile{name: name, document: document}}
	for _, row := range s.table() {
		for _, item := range top.key(row.name).items() {
			if row.scope&inFile == 0 {
				top.key(row.name).fail(errors.New("the config file cannot set this; use a flag, a variable or an input"))
			} else if text := item.text(); text != "" {
				entries[row.name] = append(entries[row.name], entry{Value{Text: text, FromFile: true}, item.where()})
			}
		}
	}
	top.checkKeys(append(namesIn(inFile), "ignore", "clusters")...)
	for _, item := range top.key("ignore").items() {
		s.Ignores = append(s.Ignores, readIgnore(item))
	}
	for _, item := range top.key("clusters").items() {
		s.Clusters = append(s.Clusters, readCluster(item))
	}
	return entries, top.file.err
}

// parseFile returns nil for a file with nothing in it.
func parseFile(name string, data []byte) (*manifest.Resource, error) {
	if len(data) > maxFileSize {
		return nil, fmt.Errorf("%s: it is larger than %d MiB", name, maxFileSize>>20)
	}
	documents := manifest.Parse(data)
	if len(documents) == 0 {
		return nil, nil
	}
	mistake := documents[0].Broken
	if mistake == nil && len(documents[0].Repeated) > 0 {
		mistake = &documents[0].Repeated[0]
	}
	if mistake != nil {
		return nil, fmt.Errorf("%s:%d: %s", name, mistake.Line, mistake.Message)
	}
	// Resources would unpack a key called items, which is no setting either.
	tops := documents[0].Resources()
	if len(documents) > 1 || len(tops) != 1 || manifest.Get[any](documents[0].Value, "items") != nil {
		return nil, fmt.Errorf("%s: want one YAML document that maps settings to values", name)
	}
	return tops[0], nil
}

func readIgnore(n node) Ignore {
	n.checkKeys("rule", "path", "resource", "reason")
	fields := n.textMap()
	ignore := Ignore{Rule: finding.Rule(fields["rule"]), Path: fields["path"], Resource: fields["resource"], Reason: fields["reason"], Line: n.line()}
	n.key("path").fail(checkGlob(ignore.Path))
	n.key("resource").fail(checkGlob(ignore.Resource))
	switch {
	case ignore.Rule != "" && finding.Rules()[ignore.Rule] == "":
		n.key("rule").fail(unknown("rule", fields["rule"], ruleNames()))
	case ignore.Rule == "" && ignore.Path == "" && ignore.Resource == "":
		n.fail(errors.New("want at least one of rule, path and resource"))
	case ignore.Reason == "":
		n.fail(errors.New("want a reason"))
	}
	return ignore
}

func ruleNames() []string {
	var names []string
	for rule := range finding.Rules() {
		names = append(names, string(rule))
	}
	slices.Sort(names)
	return names
}

func readCluster(n node) Cluster {
	n.checkKeys("name", "server", "labels", "annotations", "kubernetes-version")
	cluster := Cluster{
		Name: n.key("name").text(), Server: n.key("server").text(),
		Labels: n.key("labels").textMap(), Annotations: n.key("annotations").textMap(),
	}
	if given := n.key("kubernetes-version"); given.text() != "" {
		given.fail(version(&cluster.KubernetesVersion).set(Value{Text: given.text()}))
	}
	isOnlyVersion := cluster.KubernetesVersion != "" && cluster.Labels == nil && cluster.Annotations == nil
	if cluster.Name == "" || cluster.Server == "" && !isOnlyVersion {
		n.fail(errors.New("want a name and a server, or only a name and a kubernetes-version"))
	}
	return cluster
}

func (n node) key(key string) node { return node{n.file, n.path.Key(key)} }

// value is nil for a key that is absent.
func (n node) value() any {
	if value, steps := n.path.Follow(n.file.document.Object); steps == len(n.path) {
		return value
	}
	return nil
}

// items takes a lone value as a list of one.
func (n node) items() []node {
	if n.value() == nil {
		return nil
	}
	values, isList := n.value().([]any)
	if !isList {
		return []node{n}
	}
	items := make([]node, len(values))
	for i := range values {
		items[i] = node{n.file, n.path.Index(i)}
	}
	return items
}

func (n node) text() string {
	switch value := n.value().(type) {
	case nil:
	case map[string]any, []any:
		n.fail(errors.New("want a plain value; quote it if it starts with a bracket or holds a colon"))
	default:
		return fmt.Sprint(value)
	}
	return ""
}

// keys returns those of a map in order, so that the same file gives the same error.
func (n node) keys() []string {
	object, isMap := n.value().(map[string]any)
	if !isMap && n.value() != nil {
		n.fail(errors.New("want keys and values"))
	}
	return slices.Sorted(maps.Keys(object))
}

func (n node) textMap() map[string]string {
	if len(n.keys()) == 0 {
		return nil
	}
	fields := map[string]string{}
	for _, key := range n.keys() {
		fields[key] = n.key(key).text()
		// A label such as 1.30 is meant as written, not as the number 1.3.
		if written, isUnquoted := n.file.document.Unquoted(n.path.Key(key)); isUnquoted && fields[key] != "" {
			fields[key] = written
		}
	}
	return fields
}

func (n node) checkKeys(allowed ...string) {
	for _, key := range n.keys() {
		if n.file.err == nil && !slices.Contains(allowed, key) {
			n.file.err = fmt.Errorf("%s:%d: %w", n.file.name, n.key(key).line(), unknown("key", key, allowed))
		}
	}
}

func (n node) line() int { return n.file.document.Locate(n.path, true).Line }

func (n node) where() string { return fmt.Sprintf("%s:%d: %s", n.file.name, n.line(), n.path) }

// fail records err, which may be nil, as a mistake at this node.
func (n node) fail(err error) {
	if err != nil && n.file.err == nil {
		n.file.err = fmt.Errorf("%s: %w", n.where(), err)
	}
}
