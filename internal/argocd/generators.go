package argocd

import (
	"maps"
	"slices"
	"strings"

	"github.com/kubevet/kubevet/internal/finding"
	"github.com/kubevet/kubevet/internal/manifest"
)

// maxNesting is how deep a matrix or a merge may stand. Argo CD does not see one further down.
const maxNesting = 1

// generator is one entry of a list of generators.
type generator struct {
	written fields
	at      manifest.Path
	// depth counts the matrices and merges that it is in.
	depth int
}

// kinds lists the generators that the entry names, which should be one.
func (g generator) kinds() []string {
	return slices.DeleteFunc([]string{"list", "clusters", "git", "scmProvider", "clusterDecisionResource", "pullRequest", "matrix", "merge", "plugin"}, func(kind string) bool {
		return fieldsAt(g.written, kind) == nil || g.depth > maxNesting && (kind == "matrix" || kind == "merge")
	})
}

// generate runs one kind of a generator. outer holds the parameters that a matrix fills into it first.
func (s *set) generate(g generator, kind string, outer row) ([]row, error) {
	// The selector is taken as written, without those parameters.
	selector := fieldsAt(g.written, "selector")
	if err := checkRowSelector(selector); err != nil {
		return nil, &setError{at: g.at.Key("selector"), cause: err}
	}
	filled, failed := s.templater.expandFields(g.written, outer)
	if failed != nil {
		return nil, failed.below(g.at)
	}
	var rows []row
	var err error
	switch spec, at := fieldsAt(filled, kind), g.at.Key(kind); kind {
	case "list":
		rows, err = s.list(spec, at)
	case "matrix":
		rows, err = s.matrix(childrenOf(spec, at, g.depth+1), at)
	case "merge":
		rows, err = s.merge(childrenOf(spec, at, g.depth+1), textsAt(spec, "mergeKeys"), at)
	default:
		if outer.from.Open && !s.templater.isGo {
			// What outer does not know may be the generator's own parameter, so values wait for both.
			spec = overlay(spec, fields{"values": fieldsAt(g.written, kind, "values")})
		} else {
			outer = row{}
		}
		rows, err = s.withValues(kind, spec, at, outer)
	}
	if err != nil {
		return nil, err
	}
	if len(selector) > 0 {
		rows = slices.DeleteFunc(rows, func(r row) bool { return !selects(selector, flatten(r.params), r.from.Open) })
	}
	return rows, checkCount(g.at, len(rows))
}

func childrenOf(holder fields, at manifest.Path, depth int) (children []generator) {
	for i, written := range listAt(holder, "generators") {
		children = append(children, generator{fieldsAt(written), at.Key("generators").Index(i), depth})
	}
	return children
}

// generateChild runs an entry of a matrix or a merge.
func (s *set) generateChild(g generator, outer row) ([]row, error) {
	switch kinds := g.kinds(); {
	case len(kinds) == 1:
		return s.generate(g, kinds[0], outer)
	case len(kinds) > 1:
		return nil, failure(g.at.Key(kinds[1]), "the entry has both %s and %s; give each an entry of its own", kinds[0], kinds[1])
	case g.written["matrix"] != nil || g.written["merge"] != nil:
		return nil, failure(g.at, "a matrix or a merge may be nested only once")
	}
	return nil, failure(g.at, "the generator is of no known kind")
}

// withValues runs a generator that takes values, which may use its own parameters.
func (s *set) withValues(kind string, spec fields, at manifest.Path, outer row) (rows []row, err error) {
	switch kind {
	case "clusters":
		rows, err = s.clusters(spec, at)
	case "git":
		rows, err = s.git(spec, at)
	default:
		rows = []row{s.notKnown(at, "the "+kind+" generator asks a live service", kind == "plugin")}
	}
	written := pairsAt(spec, "values")
	for _, one := range rows {
		if written == nil {
			break
		}
		values, scope := map[string]string{}, one.with(outer, one.params)
		if len(outer.params) > 0 {
			scope.params = overlay(one.params, outer.params)
		}
		for _, key := range slices.Sorted(maps.Keys(written)) {
			if values[key], err = s.templater.expandText(written[key], scope); err != nil {
				return nil, &setError{at.Key("values", key), err, one.from}
			}
		}
		s.addPairs(one.params, values, "values")
	}
	if kind == "clusters" && flagAt(spec, "flatList") && err == nil {
		return flatList(rows), nil
	}
	return rows, err
}

// addPairs sets a map of strings among the parameters or, for plain templates, each of its entries.
func (s *set) addPairs(params fields, pairs map[string]string, keys ...string) {
	if !s.templater.isGo {
		for key, value := range pairs {
			params[strings.Join(keys, ".")+"."+key] = value
		}
	} else if last := len(keys) - 1; pairs != nil {
		fieldsAt(params, keys[:last]...)[keys[last]] = pairs
	}
}

// notKnown notes that a generator cannot be run, and gives the row that stands for whatever it would give.
func (s *set) notKnown(at manifest.Path, reason string, opaque bool) row {
	s.report(manifest.Problem{Rule: finding.NotChecked, Path: at, Message: reason + ", so sources that depend on it were left out"})
	return unknownRow(opaque)
}
