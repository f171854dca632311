package cli

import (
	"runtime"
	"syscall"
)

// useHugePages marks the memory that the heap will grow into. In a virtual
// machine, faulting it in 4 KiB at a time is a fifth of a short run.
func useHugePages(size int) {
	_ = syscall.Madvise(make([]byte, size), syscall.MADV_HUGEPAGE) // only a hint
	runtime.GC()                                                   // gives the block, still untouched, back to the heap
}
