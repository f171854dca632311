// Package recent keeps what a worker has made of a file's content, for the next render that reads the same.
package recent

import (
	"crypto/sha256"
	"reflect"
)

// mostBytes bounds a Cache, which starts afresh when it is full.
const mostBytes = 24 << 20

// Cache holds one value of each type for a content. A nil Cache keeps nothing. It is not safe for concurrent use.
type Cache struct {
	entries map[key]any
	size    int
}

type key struct {
	made    reflect.Type
	content [sha256.Size]byte
}

// Get returns what derive makes of data, which the caller must not change.
// derive also says about how many bytes its value takes. An error is not kept.
func Get[V any](c *Cache, data []byte, derive func() (value V, size int, err error)) (V, error) {
	if c == nil {
		c = new(Cache)
	}
	k := key{reflect.TypeFor[V](), sha256.Sum256(data)}
	if value, isKept := c.entries[k].(V); isKept {
		return value, nil
	}
	value, size, err := derive()
	if err != nil || size > mostBytes {
		return value, err
	}
	if c.size += size; c.entries == nil || c.size > mostBytes {
		c.entries, c.size = map[key]any{}, size
	}
	c.entries[k] = value
	return value, nil
}
