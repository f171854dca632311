// Package render turns recipes into resources.
//
// Plain files are read in this process. Kustomize and Helm run in a pool of
// worker processes, because a render that loops or eats memory cannot be
// stopped in any other way. Workers hold no credentials and fetch nothing:
// they say what they lack, the pool downloads it, and the render runs again.
package render

import (
	"github.com/kubevet/kubevet/internal/finding"
	"github.com/kubevet/kubevet/internal/manifest"
	"github.com/kubevet/kubevet/internal/parallel"
	"github.com/kubevet/kubevet/internal/remote"
)

// Item is a resource and what is known of its source.
type Item struct {
	*manifest.Resource
	// File is the plain file that the resource was read from, in which case its positions are real.
	File string
	// Template is the Helm template that gave it, if that is in the repository.
	Template string
	// Repeated lists the keys that Helm printed twice.
	Repeated []manifest.Problem
}

// Fault is something wrong with a file as such.
type Fault struct {
	finding.Place
	Rule    finding.Rule
	Message string
	Path    manifest.Path
}

// Batch is some of a target's resources.
type Batch struct {
	Items  []Item
	Faults []Fault
}

// Output is a rendered target. It is shared, and must not be changed.
type Output struct {
	// Batches yield the resources in order. Those of plain files parse their
	// text on each call, so that a large repository is never in memory whole.
	Batches []func() Batch
	Failure *Failure
	Trail
	// plain holds the text behind the batches of plain files.
	plain []plainFile
}

// Trail is what a render found out about its own inputs.
type Trail struct {
	// LeftOut says what part of the render could not be done here.
	LeftOut []string
	// ValuesFiles, lowest precedence first, and Templates are those of its charts.
	ValuesFiles, Templates []string
	// IsRandom says that another render could differ.
	IsRandom bool
	// AbsentAPIs lists what its charts looked for in the cluster and did not find.
	AbsentAPIs []string
}

// Items returns all the resources at once.
func (o *Output) Items() []Item {
	var items []Item
	for _, batch := range parallel.Map(o.Batches, func(load func() Batch) Batch { return load() }) {
		items = append(items, batch.Items...)
	}
	return items
}

// Cause says why there is no output.
type Cause uint8

// The causes of a failure.
const (
	// Broken means the real renderer fails too.
	Broken Cause = iota
	// BadSource means one of its files is at fault as such, and it was not tried.
	BadSource
	// NeedsValues means a chart wants values that it was not given.
	NeedsValues
	// OverLimit means it took too much time, memory or input.
	OverLimit
	// Outside means it tried to read outside the repository.
	Outside
	// Unsupported means it cannot be rendered here by design.
	Unsupported
	// DownloadFailed means something remote should have been there and was not.
	DownloadFailed
	// Aborted means kubevet itself could not go on.
	Aborted
)

// Failure is a render that gave nothing.
type Failure struct {
	Cause   Cause
	Message string
	// Place is where the fault is, as far as the renderer knew.
	finding.Place
	// ValuePath is the Helm value at fault, when its file is not known.
	ValuePath manifest.Path
	// Dir and Detail are those of a kustomize.BuildError.
	Dir, Detail string
	// Remote is the download that could not be had.
	Remote remote.Ref
}
