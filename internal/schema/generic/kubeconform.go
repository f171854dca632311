package generic

import (
	"encoding/json"
	"os"
	"path/filepath"
	"sync"

	"github.com/yannh/kubeconform/pkg/resource"
	"github.com/yannh/kubeconform/pkg/validator"

	"github.com/kubevet/kubevet/internal/manifest"
)

// kubeconform is kubeconform's validator over one schema, which must refer to
// no other: its loader would read any file and fetch any URL.
type kubeconform struct {
	keywords map[string]any
	// byKind holds a func that gives the validator for a kind.
	byKind sync.Map
}

func (k *kubeconform) accepts(object map[string]any) (bool, error) {
	text, _ := json.Marshal(object) // it came from JSON or YAML
	kind := manifest.Get[string](object, "apiVersion") + " " + manifest.Get[string](object, "kind")
	open, _ := k.byKind.LoadOrStore(kind, sync.OnceValues(func() (validator.Validator, error) { return k.open(text) }))
	opened, err := open.(func() (validator.Validator, error))()
	return err == nil && opened.ValidateResource(resource.Resource{Bytes: text}).Status == validator.Valid, err
}

// open hands the schema over as a file, which kubeconform reads on meeting the first resource of a kind.
func (k *kubeconform) open(first []byte) (validator.Validator, error) {
	dir, err := os.MkdirTemp("", "kubevet-schema-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	file := filepath.Join(dir, "schema.json")
	text, _ := json.Marshal(k.keywords) // it was decoded from JSON
	if err := os.WriteFile(file, text, 0o600); err != nil {
		return nil, err
	}
	opened, err := validator.New([]string{file}, validator.Opts{})
	if err == nil {
		opened.ValidateResource(resource.Resource{Bytes: first})
	}
	return opened, err
}
