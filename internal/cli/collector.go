package cli

import (
	"runtime/debug"
	"runtime/metrics"
	"time"
)

const (
	smallHeap = 96 << 20
	// largeHeap keeps the whole process, its mapped code included, under 300 MiB.
	largeHeap = 168 << 20
	// The collector's paces, as GOGC gives them. At hurried, a heap past its limit is long overdue.
	off, hurried = -1, 30
)

// heapLimit is the size at which the heap is next collected.
func heapLimit(live uint64) uint64 { return max(min(4*live, largeHeap), smallHeap, live*3/2) }

// paceCollector lets garbage pile up, and then has every processor collect it at
// once. A check makes much garbage and keeps little. At Go's own pace the
// collector would run a third of the time, slowing each write of a pointer.
func paceCollector(process Process) {
	if process.getenv("GOGC") != "" {
		return
	}
	debug.SetGCPercent(off)
	useHugePages(largeHeap)
	go func() {
		samples := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/gc/heap/allocs:bytes"}, {Name: "/gc/cycles/total:gc-cycles"}}
		var allocatedBefore, cyclesBefore uint64
		isCollecting := false
		for range time.Tick(4 * time.Millisecond) {
			metrics.Read(samples)
			live, allocated, cycles := samples[0].Value.Uint64(), samples[1].Value.Uint64(), samples[2].Value.Uint64()
			switch {
			case cycles != cyclesBefore:
				debug.SetGCPercent(off)
				allocatedBefore, cyclesBefore, isCollecting = allocated, cycles, false
			case !isCollecting && live+allocated-allocatedBefore > heapLimit(live):
				debug.SetGCPercent(hurried)
				isCollecting = true
			}
		}
	}()
}
