package helm

import (
	"bytes"
	"encoding/json"

	"helm.sh/helm/v4/pkg/chart/loader/archive"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/kubevet/kubevet/internal/recent"
)

// Unpacking and parsing values are a third of the work on a chart with many releases.

// bytesPerChar is about what values take in memory for each character of their JSON.
const bytesPerChar = 8

// unpack returns files that the caller must not change.
func (e Env) unpack(data []byte) ([]*archive.BufferedFile, error) {
	return recent.Get(e.Cache, data, func() (files []*archive.BufferedFile, size int, err error) {
		files, err = archive.LoadArchiveFiles(bytes.NewReader(data))
		for _, file := range files {
			size += len(file.Data) + fileOverhead
		}
		return files, size, err
	})
}

// copyOfValues parses a values file. Helm and templates write to what it returns.
func (e Env) copyOfValues(name string, data []byte) (map[string]any, error) {
	values, err := recent.Get(e.Cache, data, func() (map[string]any, int, error) {
		values, err := parseValues(name, data)
		text, _ := json.Marshal(values) // aliases can make it far larger than data
		return values, bytesPerChar * len(text), err
	})
	if err != nil {
		return nil, err
	}
	return runtime.DeepCopyJSON(values), nil
}
