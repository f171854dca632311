package generic

import (
	"encoding/json"
	"errors"
	"os"

	"github.com/yannh/kubeconform/pkg/resource"
	"github.com/yannh/kubeconform/pkg/validator"

	"github.com/kubevet/kubevet/internal/manifest"
	"github.com/kubevet/kubevet/internal/parallel"
)

// kubeconform is kubeconform's validator over one schema, which must refer to
// no other: its loader would read any file and fetch any URL.
type kubeconform struct {
	keywords map[string]any
	byKind   parallel.Memo[string, validator.Validator]
}

func (k *kubeconform) accepts(object map[string]any) bool {
	text, _ := json.Marshal(object) // it came from JSON or YAML
	kind := manifest.Get[string](object, "apiVersion") + " " + manifest.Get[string](object, "kind")
	opened := k.byKind.Get(kind, func() validator.Validator { return k.open(text) })
	return opened != nil && opened.ValidateResource(resource.Resource{Bytes: text}).Status == validator.Valid
}

// open hands the schema over as a file, which kubeconform reads on meeting the first resource of a kind.
// Where no file can be written it returns nil, which leaves the verdict to the library that kubeconform wraps.
func (k *kubeconform) open(first []byte) validator.Validator {
	file, err := os.CreateTemp("", "kubevet-schema-*.json")
	if err != nil {
		return nil
	}
	defer os.Remove(file.Name())
	err = errors.Join(json.NewEncoder(file).Encode(k.keywords), file.Close())
	opened, openErr := validator.New([]string{file.Name()}, validator.Opts{})
	if err != nil || openErr != nil {
		return nil
	}
	opened.ValidateResource(resource.Resource{Bytes: first})
	return opened
}
