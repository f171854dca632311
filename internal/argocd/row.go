package argocd

import (
	"errors"
	"maps"
	"slices"

	"dario.cat/mergo"

	"github.com/kubevet/kubevet/internal/finding"
)

// row is the parameters of one Application.
type row struct {
	params fields
	from   Provenance
	// opaque says that even the names of the parameters that are not known could be anything.
	opaque bool
	// spare marks the row for the clusters beside the local one, when none is known.
	spare bool
}

// Provenance is what a row's parameters rest on.
type Provenance struct {
	// Open says that a live Argo CD would add parameters that are not known here.
	Open bool
	// Assumed says that the row rests on what is believed about a live system, or on another repository.
	Assumed bool
	// Implied says that the row is for the local cluster, and that no other cluster is known.
	Implied bool
	// Reads names the files that gave parameters.
	Reads []string
}

// unknownRow stands for whatever a generator that cannot be run would give.
func unknownRow(opaque bool) row {
	return row{params: fields{}, from: Provenance{Open: true, Assumed: true}, opaque: opaque}
}

// severity grades a fault of the row's Application, which may not exist if it is assumed.
func (p Provenance) severity() finding.Severity {
	if p.Assumed {
		return finding.Warning
	}
	return finding.Error
}

// with gives a row of these parameters that rests on both r and other.
func (r row) with(other row, params fields) row {
	a, b := r.from, other.from
	return row{params, Provenance{a.Open || b.Open, a.Assumed || b.Assumed, a.Implied || b.Implied, slices.Concat(a.Reads, b.Reads)}, r.opaque || other.opaque, r.spare || other.spare}
}

// combine joins two rows, with the parameters of top winning. Only Go templates have nested parameters to merge.
func (s *set) combine(base, top row) (combined row, err error) {
	params := fields{}
	if !s.templater.isGo {
		maps.Copy(params, base.params)
		maps.Copy(params, top.params)
		return base.with(top, params), nil
	}
	defer func() {
		if recover() != nil { // as it does in Argo CD
			err = errors.New("Argo CD cannot merge a generator's values or labels with a map of the same name from a list or a file") //nolint:staticcheck // a name
		}
	}()
	params = fieldsAt(deepCopy(base.params, false))
	err = mergo.Merge(&params, fieldsAt(deepCopy(top.params, false)), mergo.WithOverride)
	return base.with(top, params), err
}
