package helm

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"

	"helm.sh/helm/v4/pkg/chart/loader/archive"
	"k8s.io/apimachinery/pkg/runtime"
)

const (
	// cachedBytes bounds a Cache, which starts afresh when it is full.
	cachedBytes = 16 << 20
	// bytesPerChar is about what values take in memory for each character of their JSON.
	bytesPerChar = 8
)

// Cache keeps unpacked archives and parsed values from one render to the next, which is a third
// of the work on a chart with many releases. A nil Cache keeps nothing. It is not safe for concurrent use.
type Cache struct {
	entries map[[sha256.Size]byte]cached
	size    int
}

type cached struct {
	files  []*archive.BufferedFile
	values map[string]any
}

func (c *Cache) recall(data []byte) cached {
	if c == nil {
		return cached{}
	}
	return c.entries[sha256.Sum256(data)]
}

func (c *Cache) keep(data []byte, entry cached, size int) {
	if c == nil || size > cachedBytes {
		return
	}
	if c.size += size; c.entries == nil || c.size > cachedBytes {
		c.entries, c.size = map[[sha256.Size]byte]cached{}, size
	}
	c.entries[sha256.Sum256(data)] = entry
}

// unpack returns files that the caller must not change.
func (c *Cache) unpack(data []byte) ([]*archive.BufferedFile, error) {
	if files := c.recall(data).files; files != nil {
		return files, nil
	}
	files, err := archive.LoadArchiveFiles(bytes.NewReader(data))
	if err == nil {
		size := 0
		for _, file := range files {
			size += len(file.Data) + fileOverhead
		}
		c.keep(data, cached{files: files}, size)
	}
	return files, err
}

// parseValues returns a copy, as Helm and templates write to values.
func (c *Cache) parseValues(name string, data []byte) (map[string]any, error) {
	values := c.recall(data).values
	if values == nil {
		var err error
		if values, err = parseValues(name, data); err != nil {
			return nil, err
		}
		text, _ := json.Marshal(values) // aliases can make it far larger than data
		c.keep(data, cached{values: values}, bytesPerChar*len(text))
	}
	return runtime.DeepCopyJSON(values), nil
}
