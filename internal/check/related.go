package check

import (
	"bytes"
	"slices"

	"github.com/kubevet/kubevet/internal/cluster"
	"github.com/kubevet/kubevet/internal/finding"
	"github.com/kubevet/kubevet/internal/manifest"
	"github.com/kubevet/kubevet/internal/trace"
)

func tracerOf(model *cluster.Model) *trace.Tracer {
	return trace.New(model.Renderer.Index, model.Snapshot.Deployments, model.Output, model.Variant)
}

// otherEnd finds the line of a related field. For what a change removed, that is the line where it was.
func (j *judge) otherEnd(other manifest.Reference) trace.Answer {
	if !other.IsRemoved {
		return j.tracer.Reference(other)
	}
	at := j.baseTracer().Reference(other)
	if text := j.model.Renderer.Index.Text(at.File); text != nil {
		at.Line = min(at.Line, 1+bytes.Count(bytes.TrimSpace(text), []byte("\n")))
	}
	return at
}

// joinCauses gives all records with one cause the place of the first, so that they merge. Their own places become related ones.
func joinCauses(results []*result) {
	type key struct {
		cause     string
		status    finding.Status
		isIgnored bool
	}
	firsts := map[key]*record{}
	for _, one := range results {
		for _, r := range one.records {
			k := key{r.cause, r.Status, r.isIgnored}
			first := firsts[k]
			if r.cause == "" {
				continue
			} else if first == nil {
				firsts[k] = r
				continue
			}
			for _, end := range append(r.Related, finding.Related{File: r.File, Line: r.Line, Message: r.Resource.Kind + " " + r.Resource.Name}) {
				isSame := func(other finding.Related) bool { return other.File == end.File && other.Line == end.Line }
				if (end.File != first.File || end.Line != first.Line) && !slices.ContainsFunc(first.Related, isSame) {
					first.Related = append(first.Related, end)
				}
			}
			r.Place, r.Message, r.Excerpt, r.isValue = first.Place, first.Message, first.Excerpt, first.isValue
		}
	}
}
