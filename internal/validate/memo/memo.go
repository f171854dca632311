// Package memo remembers values that have passed a costly check. Repositories
// repeat the same rule, match or policy in resources that differ elsewhere.
package memo

import (
	"hash/maphash"
	"sync"
)

// Key stands for a value, within one Memo.
type Key uint64

// Memo is a set of unstructured values, each with what its check cost. It is safe for concurrent use.
type Memo struct {
	// seed is random, so that no input can be made to collide with another.
	seed   maphash.Seed
	passed sync.Map
}

// New returns an empty memo.
func New() *Memo { return &Memo{seed: maphash.MakeSeed()} }

// Lookup returns a value's key and, if the value has passed, the cost that was recorded.
func (m *Memo) Lookup(value any) (key Key, cost int64, hasPassed bool) {
	key = Key(m.hash(value))
	if recorded, found := m.passed.Load(key); found {
		return key, recorded.(int64), true
	}
	return key, 0, false
}

// Pass records that a value passed.
func (m *Memo) Pass(key Key, cost int64) { m.passed.Store(key, cost) }

func (m *Memo) hash(value any) uint64 {
	mix := func(tag, a, b uint64) uint64 { return maphash.Comparable(m.seed, [3]uint64{tag, a, b}) }
	var sum uint64
	switch value := value.(type) {
	case string:
		return mix('s', maphash.String(m.seed, value), 0)
	case map[string]any:
		for key, child := range value {
			sum += mix('e', maphash.String(m.seed, key), m.hash(child)) // adding ignores the order
		}
		return mix('m', sum, 0)
	case []any:
		for _, item := range value {
			sum = mix('i', sum, m.hash(item))
		}
		return mix('l', sum, 0)
	case int64:
		return mix('n', uint64(value), 0)
	case float64:
		return mix('f', maphash.Comparable(m.seed, value), 0)
	case bool:
		return mix('b', maphash.Comparable(m.seed, value), 0)
	}
	return mix('0', 0, 0)
}
