package cli

import (
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// usualMemory keeps the whole process, its mapped code included, under 300 MiB.
const usualMemory = 240 << 20

// limitMemory collects garbage less often than Go would, until the process nears usualMemory.
// A check makes much garbage and keeps little: at Go's own pace, one of 20 files takes 13% longer.
// The limit is set again after each collection, as a fixed one that the live heap outgrew would have the collector run without pause.
// The room grows faster than a large heap does, or the collector's share of the time would grow with the repository.
func limitMemory() {
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	debug.SetGCPercent(400)
	debug.SetMemoryLimit(max(usualMemory, int64(live[0].Value.Uint64())*3-usualMemory))
	runtime.AddCleanup(new(*int), func(struct{}) { limitMemory() }, struct{}{})
}
