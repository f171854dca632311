package kustomize

import (
	"encoding/json"
	"maps"
	"path"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/types"

	"github.com/kubevet/kubevet/internal/manifest"
	"github.com/kubevet/kubevet/internal/repo"
)

// ksopsConfig is a ksops generator. Files hold whole resources, and SecretFrom makes Secrets of other files.
type ksopsConfig struct {
	Files      []string
	SecretFrom []struct {
		Metadata                 types.ObjectMeta
		Type                     string
		Files, BinaryFiles, Envs []string
	}
}

// decodeKsops gives an empty config for any other plugin.
func decodeKsops(config *manifest.Resource) (decoded ksopsConfig) {
	if config.Is("viaduct.ai", "ksops") && convert(config.Object, &decoded) != nil {
		return ksopsConfig{}
	}
	return decoded
}

func (c ksopsConfig) inputs() []string {
	names := slices.Clone(c.Files)
	for _, from := range c.SecretFrom {
		for _, entry := range slices.Concat(from.Files, from.BinaryFiles, from.Envs) {
			names = append(names, entry[strings.IndexByte(entry, '=')+1:])
		}
	}
	return names
}

// ksopsSecrets returns generators of the Secrets that a ksops generator would make. SOPS encrypts only values,
// so the files show their names and keys. isWhole is false if the plugin may make anything else.
func ksopsSecrets(tree *repo.Tree, dir string, config *manifest.Resource) (secrets []types.SecretArgs, isWhole bool) {
	decoded := decodeKsops(config)
	isWhole = len(decoded.inputs()) > 0
	for _, file := range decoded.Files {
		resources := pluginConfigs(tree, dir, file)
		isWhole = isWhole && len(resources) > 0
		for _, resource := range resources {
			var written struct {
				Metadata         types.ObjectMeta
				Type             string
				Data, StringData map[string]string
			}
			if !resource.Is("", "Secret") || convert(resource.Object, &written) != nil || isEncrypted(resource.Name+resource.Namespace) {
				isWhole = false
				continue
			}
			values := map[string]string{}
			maps.Copy(values, written.Data)
			maps.Copy(values, written.StringData)
			secrets = append(secrets, standIn(written.Metadata, written.Type, values))
		}
	}
	for _, from := range decoded.SecretFrom {
		values := map[string]string{}
		for _, entry := range slices.Concat(from.Files, from.BinaryFiles) {
			key, file, isNamed := strings.Cut(entry, "=")
			if !isNamed {
				key, file = path.Base(entry), entry
			}
			data, _ := tree.ReadFile(path.Join(dir, file)) // it is an input, and so is reported as one
			values[key] = string(data)
		}
		for _, file := range from.Envs {
			data, _ := tree.ReadFile(path.Join(dir, file))
			for line := range strings.Lines(string(data)) {
				if key, value, isPair := strings.Cut(line, "="); isPair && !strings.HasPrefix(key, "sops_") && !strings.HasPrefix(key, "#") {
					values[key] = value
				}
			}
		}
		secrets = append(secrets, standIn(from.Metadata, from.Type, values))
	}
	return secrets, isWhole
}

func isEncrypted(text string) bool { return strings.Contains(text, "ENC[") }

// standIn wraps each encrypted value in a JSON object, which every type of Secret accepts.
func standIn(metadata types.ObjectMeta, secretType string, values map[string]string) types.SecretArgs {
	const prefix = "kustomize.config.k8s.io/"
	secret := types.SecretArgs{
		Name: metadata.Name, Namespace: metadata.Namespace, Behavior: metadata.Annotations[prefix+"behavior"],
		Options: &types.GeneratorOptions{Labels: metadata.Labels, Annotations: metadata.Annotations, DisableNameSuffixHash: metadata.Annotations[prefix+"needs-hash"] != "true"},
	}
	maps.DeleteFunc(metadata.Annotations, func(key, value string) bool { return strings.HasPrefix(key, prefix) || isEncrypted(value) })
	maps.DeleteFunc(metadata.Labels, func(_, value string) bool { return isEncrypted(value) })
	if !isEncrypted(secretType) {
		secret.Type = secretType
	}
	for _, key := range slices.Sorted(maps.Keys(values)) {
		wrapped, _ := json.Marshal(map[string]string{"encrypted": values[key]}) // strings always encode
		secret.LiteralSources = append(secret.LiteralSources, key+"="+string(wrapped))
	}
	return secret
}
