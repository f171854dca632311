package cli

import (
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// headroom is the garbage that may pile up between two collections, at the least.
const headroom = 96 << 20

// paceCollector keeps the collector from running every few megabytes. A check
// makes much garbage and keeps little, and Go's default pace, which waits only
// for the heap to double, would spend a third of the time collecting.
func paceCollector(process Process) {
	if process.getenv("GOGC") != "" {
		return
	}
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	var adjust func(struct{})
	adjust = func(struct{}) {
		const smallestHeap = 4 << 20 // what the runtime scales before its first collection
		metrics.Read(live)
		debug.SetGCPercent(max(50, int(100*headroom/max(live[0].Value.Uint64(), smallestHeap))))
		runtime.AddCleanup(new([32]byte), adjust, struct{}{}) // runs after the next collection
	}
	adjust(struct{}{})
}
