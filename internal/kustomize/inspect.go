package kustomize

import (
	"bytes"
	"path"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/types"

	"github.com/kubevet/kubevet/internal/fetch"
	"github.com/kubevet/kubevet/internal/manifest"
	"github.com/kubevet/kubevet/internal/remote"
	"github.com/kubevet/kubevet/internal/repo"
)

// Role is what a kustomization uses a file or folder for.
type Role uint8

// The roles of an input.
const (
	// Base is a folder with a kustomization of its own.
	Base Role = iota
	// Chart is a folder with a Helm chart.
	Chart
	// Manifests is a file of whole resources.
	Manifests
	// Patch is a file of patches, replacements or plugin settings.
	Patch
	// Values is a file of Helm values.
	Values
	// Data is a file of any format that a ConfigMap is made from, or that configures the build.
	Data
	// SecretData is a file that a Secret is made from.
	SecretData
	// Encrypted is a file that a plugin decrypts.
	Encrypted
	// Settings is a kustomization file itself.
	Settings
)

// IsYAML reports whether a build parses the files of this role.
func (r Role) IsYAML() bool { return r != Chart && r != Data && r != SecretData && r != Encrypted }

// Input is a file or folder that a kustomization names. It need not exist.
type Input struct {
	// Name is relative to the root.
	Name string
	// Entry is the text that names it.
	Entry string
	Role  Role
	// IsEnv says that a generator reads the file as KEY=value lines.
	IsEnv bool
}

// Info is what one kustomization reads directly.
type Info struct {
	IsComponent bool
	// Inputs are in the order in which they take effect.
	Inputs []Input
	Remote []remote.Ref
	// MayRead lists more names, files or folders, that could change the build.
	MayRead []string
	// IsIncomplete says that it may read files which only a build can tell.
	IsIncomplete bool
	// UsesPlugin says that it names a plugin that is a program.
	UsesPlugin bool
	// JoinsText says that a replacement sets a part of a value.
	JoinsText bool
}

// Inspect reads the kustomization in file, whose content is data. One that does not decode reads nothing.
func Inspect(tree *repo.Tree, file string, data []byte) Info {
	k, err := decode(data)
	if err != nil {
		return inspectLoosely(tree, file, data)
	}
	in := inspection{tree: tree, dir: path.Dir(file), IsComponent: k.Kind == types.ComponentKind}
	in.addFilesOrBases(Manifests, k.Resources)
	in.addFiles(Data, k.Configurations...)
	in.addFiles(Data, k.Crds...)
	in.addFiles(Data, k.OpenAPI["path"])
	for _, generator := range k.ConfigMapGenerator {
		in.addSources(Data, generator.KvPairSources)
	}
	for _, generator := range k.SecretGenerator {
		in.addSources(SecretData, generator.KvPairSources)
	}
	for _, chart := range chartsOf(k) {
		in.addChart(chart)
	}
	in.addPlugins(k.Generators)
	in.addFilesOrBases(Base, k.Components)
	for _, patch := range k.PatchesStrategicMerge { //nolint:staticcheck // deprecated, but repositories use it
		if !isInline(string(patch)) {
			in.addFiles(Patch, string(patch))
		}
	}
	for _, patch := range slices.Concat(k.Patches, k.PatchesJson6902) { //nolint:staticcheck // likewise
		in.addFiles(Patch, patch.Path)
	}
	for _, replacement := range k.Replacements {
		in.addFiles(Patch, replacement.Path)
	}
	in.addPlugins(slices.Concat(k.Transformers, k.Validators))
	joins := func(text []byte) bool { return bytes.Contains(text, []byte("delimiter")) }
	in.JoinsText = joins(data) || slices.ContainsFunc(in.Inputs, func(input Input) bool {
		if input.Role != Patch {
			return false
		}
		text, _ := tree.ReadFile(input.Name) // the build reports it
		return joins(text)
	})
	return in.Info
}

// inspectLoosely keeps the files of a kustomization with a mistake in it from
// passing for loose manifests, and its bases for targets.
func inspectLoosely(tree *repo.Tree, file string, data []byte) Info {
	info := Info{IsIncomplete: true}
	for _, word := range strings.FieldsFunc(string(manifest.Text(data)), func(r rune) bool { return strings.ContainsRune(" \t\r\n[],\"'", r) }) {
		info.IsComponent = info.IsComponent || word == types.ComponentKind
		if name := path.Join(path.Dir(file), word); tree.IsFile(name) {
			info.Inputs = append(info.Inputs, Input{Name: name, Entry: word, Role: Data})
		} else if name != path.Dir(file) && FileIn(tree, name) != "" {
			info.Inputs = append(info.Inputs, Input{Name: name, Entry: word, Role: Base})
		}
	}
	return info
}

type inspection struct {
	Info
	tree *repo.Tree
	dir  string
}

func (in *inspection) name(entry string) string {
	if path.IsAbs(entry) {
		return entry
	}
	return path.Join(in.dir, entry)
}

func (in *inspection) addFiles(role Role, entries ...string) {
	for _, entry := range entries {
		switch {
		case fetch.IsURL(entry):
			in.Remote = append(in.Remote, remote.Ref{URL: entry, IsFile: true})
		case entry != "":
			in.Inputs = append(in.Inputs, Input{Name: in.name(entry), Entry: entry, Role: role})
		}
	}
}

func (in *inspection) addFilesOrBases(fileRole Role, entries []string) {
	for _, entry := range entries {
		switch {
		case isRemote(in.tree, in.dir, entry):
			in.Remote = append(in.Remote, remote.Ref{URL: entry})
		case in.tree.IsDir(in.name(entry)):
			in.addFiles(Base, entry)
		default:
			in.addFiles(fileRole, entry)
		}
	}
}

func (in *inspection) addSources(role Role, sources types.KvPairSources) {
	for _, source := range sources.FileSources {
		in.addFiles(role, source[strings.IndexByte(source, '=')+1:])
	}
	first := len(in.Inputs)
	in.addFiles(role, sources.EnvSources...)
	for i := first; i < len(in.Inputs); i++ {
		in.Inputs[i].IsEnv = true
	}
}

func (in *inspection) addChart(chart chartEntry) {
	if dir := in.name(chart.localDir()); in.tree.IsDir(dir) || chart.Repo == "" {
		in.Inputs = append(in.Inputs, Input{Name: dir, Entry: chart.Name, Role: Chart})
	} else {
		in.Remote = append(in.Remote, remote.Ref{Chart: chart.remote()})
		in.MayRead = append(in.MayRead, dir)
	}
	in.addFiles(Values, chart.ValuesFile)
	in.addFiles(Values, chart.AdditionalValuesFiles...)
}

// builtinConfig holds the fields through which built-in plugins name files.
type builtinConfig struct {
	types.KvPairSources
	Path         string                   `json:"path"`
	Paths        []string                 `json:"paths"`
	Replacements []types.ReplacementField `json:"replacements"`
}

func (in *inspection) addPlugins(entries []string) {
	for _, entry := range entries {
		if !isInline(entry) {
			in.addFilesOrBases(Patch, []string{entry})
			// Settings that another kustomization builds can name any file.
			in.IsIncomplete = in.IsIncomplete || in.tree.IsDir(in.name(entry)) || isRemote(in.tree, in.dir, entry)
		}
		for _, config := range pluginConfigs(in.tree, in.dir, entry) {
			in.addPlugin(config)
		}
	}
}

func (in *inspection) addPlugin(config *manifest.Resource) {
	if chart, isChart := chartOf(config); isChart {
		in.addChart(chart)
		return
	}
	in.addFiles(Encrypted, decodeKsops(config).inputs()...)
	in.UsesPlugin = in.UsesPlugin || !isBuiltin(config)
	var fields builtinConfig
	if !isBuiltin(config) || convert(config.Object, &fields) != nil {
		return
	}
	role := Data
	if config.Kind == "SecretGenerator" {
		role = SecretData
	}
	in.addSources(role, fields.KvPairSources)
	for _, replacement := range fields.Replacements {
		fields.Paths = append(fields.Paths, replacement.Path)
	}
	in.addFiles(Patch, slices.DeleteFunc(append(fields.Paths, fields.Path), isInline)...)
}

// isRemote follows kustomize in trying an entry as a local file first.
func isRemote(tree *repo.Tree, dir, entry string) bool {
	return remote.IsRemote(entry) && (fetch.IsURL(entry) || !tree.IsFile(path.Join(dir, entry)))
}
