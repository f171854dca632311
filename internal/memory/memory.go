// Package memory sets the pace of the garbage collector for the program that imports it.
//
// It does so as it is initialised, and imports little, so that it comes before Kubernetes'
// packages. Collecting while those start up would be a quarter of the time that they take.
package memory

import (
	"os"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

const (
	smallHeap = 64 << 20
	// largeHeap keeps the whole process, its mapped code included, under 300 MiB.
	largeHeap = 160 << 20
	// mostRoom keeps a large repository under 1 GiB.
	mostRoom = 224 << 20
	// The collector's paces, as GOGC gives them. At hurried, a heap past its limit is long overdue.
	off, hurried = -1, 30
)

func init() {
	if os.Getenv("GOGC") == "" && os.Getenv("GOMEMLIMIT") == "" {
		debug.SetGCPercent(off)
		go collectInBursts()
	}
}

// heapLimit is the size at which the heap is next collected.
func heapLimit(live, allocated int64) int64 {
	// A check makes much garbage and keeps little. New pages are slow to get, so a short run takes few.
	usual := min(max(smallHeap, 4*live, allocated/4), largeHeap)
	// When much is live the limit must grow with it, or the collector's share of the time would.
	grown := max(min(live*5/2-largeHeap*2/3, live+mostRoom), live*3/2)
	return max(usual, grown)
}

// collectInBursts lets garbage pile up, and then has every processor collect it at once. Left to itself
// the collector works in the background for a third of the run, and slows each write of a pointer meanwhile.
// Under a plain memory limit of the same size, 50,000 files take 11% longer, and 30 charts 21%.
func collectInBursts() {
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
		case !isCollecting && int64(live+allocated-allocatedBefore) > heapLimit(int64(live), int64(allocated)):
			debug.SetGCPercent(hurried)
			isCollecting = true
		}
	}
}
