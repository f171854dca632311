// Package parallel spreads work over the processors and keeps its results in order.
package parallel

import (
	"runtime"
	"sync"
	"sync/atomic"
)

// Map applies work to every item on as many goroutines as there are processors.
func Map[In, Out any](items []In, work func(In) Out) []Out {
	return MapN(runtime.GOMAXPROCS(0), items, work)
}

// MapN is Map on at most n goroutines, for work that mostly waits.
func MapN[In, Out any](n int, items []In, work func(In) Out) []Out {
	results := make([]Out, len(items))
	if len(items) == 1 {
		results[0] = work(items[0])
		return results
	}
	var next atomic.Int64
	var group sync.WaitGroup
	for range min(n, len(items)) {
		group.Go(func() {
			for i := int(next.Add(1)) - 1; i < len(items); i = int(next.Add(1)) - 1 {
				results[i] = work(items[i])
				runtime.Gosched() // with every processor busy, timers would be up to 20 ms late
			}
		})
	}
	group.Wait()
	return results
}

// Memo computes the value for each key once, however many goroutines ask.
// The zero Memo is ready to use.
type Memo[K comparable, V any] struct {
	mu    sync.Mutex
	slots map[K]*slot[V]
}

type slot[V any] struct {
	once  sync.Once
	value V
}

// Has reports whether anyone has asked for key.
func (m *Memo[K, V]) Has(key K) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.slots[key] != nil
}

// Get returns the value for key, calling compute if it is the first to ask.
func (m *Memo[K, V]) Get(key K, compute func() V) V {
	m.mu.Lock()
	held := m.slots[key]
	if held == nil {
		if m.slots == nil {
			m.slots = map[K]*slot[V]{}
		}
		held = new(slot[V])
		m.slots[key] = held
	}
	m.mu.Unlock()
	held.once.Do(func() { held.value = compute() })
	return held.value
}
