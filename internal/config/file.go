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

// node is a value in the config file that knows where it stands.
type node struct {
	file     string
	document *manifest.Resource
	path     manifest.Path
}

// readFile fills in Ignores and Clusters, and returns the file's other settings.
func (s *Settings) readFile(name string, data []byte) (map[string][]entry, error) {
	entries := map[string][]entry{}
	top, err := parseFile(name, data)
	if err != nil || top.document == nil {
		return entries, err
	}
	allowed := append(namesIn(inFile), "ignore", "clusters")
	for _, key := range namesIn(everywhere) {
		if top.key(key).value() != nil && !slices.Contains(allowed, key) {
			return nil, top.key(key).wrap(errors.New("the config file cannot set this; use a flag, a variable or an input"))
		}
	}
	if err := top.checkKeys(allowed...); err != nil {
		return nil, err
	}
	for _, key := range namesIn(inFile) {
		for _, item := range top.key(key).items() {
			text, err := item.text()
			if err != nil {
				return nil, err
			}
			if text != "" {
				entries[key] = append(entries[key], entry{Value{Text: text, FromFile: true}, item.where()})
			}
		}
	}
	if s.Ignores, err = readEach(top.key("ignore"), readIgnore); err != nil {
		return nil, err
	}
	s.Clusters, err = readEach(top.key("clusters"), readCluster)
	return entries, err
}

// parseFile returns the zero node for a file with nothing in it.
func parseFile(name string, data []byte) (node, error) {
	if len(data) > maxFileSize {
		return node{}, fmt.Errorf("%s: it is larger than %d MiB", name, maxFileSize>>20)
	}
	documents := manifest.Parse(data)
	if len(documents) == 0 {
		return node{}, nil
	}
	fault := documents[0].Broken
	if fault == nil && len(documents[0].Repeated) > 0 {
		fault = &documents[0].Repeated[0]
	}
	if fault != nil {
		return node{}, fmt.Errorf("%s:%d: %s", name, fault.Line, fault.Message)
	}
	// Resources would unpack a key called items, which is no setting either.
	tops := documents[0].Resources()
	if len(documents) > 1 || len(tops) != 1 || manifest.Get[any](documents[0].Value, "items") != nil {
		return node{}, fmt.Errorf("%s: want one YAML document that maps settings to values", name)
	}
	return node{file: name, document: tops[0]}, nil
}

func readEach[T any](n node, read func(node) (T, error)) ([]T, error) {
	var all []T
	for _, item := range n.items() {
		one, err := read(item)
		if err != nil {
			return nil, err
		}
		all = append(all, one)
	}
	return all, nil
}

func readIgnore(n node) (Ignore, error) {
	if err := n.checkKeys("rule", "path", "resource", "reason"); err != nil {
		return Ignore{}, err
	}
	fields, err := n.textMap()
	if err != nil {
		return Ignore{}, err
	}
	ignore := Ignore{Rule: finding.Rule(fields["rule"]), Path: fields["path"], Resource: fields["resource"], Reason: fields["reason"], Line: n.line()}
	for _, key := range []string{"path", "resource"} {
		if err := checkGlob(fields[key]); err != nil {
			return Ignore{}, n.key(key).wrap(err)
		}
	}
	switch {
	case ignore.Rule != "" && finding.Rules()[ignore.Rule] == "":
		return Ignore{}, n.key("rule").wrap(unknown("rule", fields["rule"], ruleNames()))
	case ignore.Rule == "" && ignore.Path == "" && ignore.Resource == "":
		return Ignore{}, n.wrap(errors.New("want at least one of rule, path and resource"))
	case ignore.Reason == "":
		return Ignore{}, n.wrap(errors.New("want a reason"))
	}
	return ignore, nil
}

func ruleNames() []string {
	var names []string
	for rule := range finding.Rules() {
		names = append(names, string(rule))
	}
	slices.Sort(names)
	return names
}

func readCluster(n node) (Cluster, error) {
	if err := n.checkKeys("name", "server", "labels", "annotations"); err != nil {
		return Cluster{}, err
	}
	name, nameErr := n.key("name").text()
	server, serverErr := n.key("server").text()
	labels, labelsErr := n.key("labels").textMap()
	annotations, annotationsErr := n.key("annotations").textMap()
	if err := errors.Join(nameErr, serverErr, labelsErr, annotationsErr); err != nil {
		return Cluster{}, err
	}
	if name == "" || server == "" {
		return Cluster{}, n.wrap(errors.New("want a name and a server"))
	}
	return Cluster{Name: name, Server: server, Labels: labels, Annotations: annotations}, nil
}

func (n node) key(key string) node { return node{n.file, n.document, n.path.Key(key)} }

// value is nil for a key that is absent.
func (n node) value() any {
	if value, steps := n.path.Follow(n.document.Object); steps == len(n.path) {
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
		items[i] = node{n.file, n.document, n.path.Index(i)}
	}
	return items
}

func (n node) text() (string, error) {
	switch value := n.value().(type) {
	case nil:
		return "", nil
	case map[string]any, []any:
		return "", n.wrap(errors.New("want a plain value; quote it if it starts with a bracket or holds a colon"))
	default:
		return fmt.Sprint(value), nil
	}
}

// keys returns those of a map in order, so that the same file gives the same error.
func (n node) keys() ([]string, error) {
	object, isMap := n.value().(map[string]any)
	if !isMap && n.value() != nil {
		return nil, n.wrap(errors.New("want keys and values"))
	}
	return slices.Sorted(maps.Keys(object)), nil
}

func (n node) textMap() (map[string]string, error) {
	keys, err := n.keys()
	if len(keys) == 0 {
		return nil, err
	}
	fields := map[string]string{}
	for _, key := range keys {
		if fields[key], err = n.key(key).text(); err != nil {
			return nil, err
		}
		// A label such as 1.30 is meant as written, not as the number 1.3.
		if written, isUnquoted := n.document.Unquoted(n.path.Key(key)); isUnquoted && fields[key] != "" {
			fields[key] = written
		}
	}
	return fields, nil
}

func (n node) checkKeys(allowed ...string) error {
	keys, err := n.keys()
	for _, key := range keys {
		if !slices.Contains(allowed, key) {
			return fmt.Errorf("%s:%d: %w", n.file, n.key(key).line(), unknown("key", key, allowed))
		}
	}
	return err
}

func (n node) line() int { return n.document.Locate(n.path, true).Line }

func (n node) where() string { return fmt.Sprintf("%s:%d: %s", n.file, n.line(), n.path) }

func (n node) wrap(err error) error { return fmt.Errorf("%s: %w", n.where(), err) }
