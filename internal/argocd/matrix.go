package argocd

import (
	"fmt"
	"maps"
	"slices"

	"github.com/kubevet/kubevet/internal/manifest"
)

func (s *set) matrix(children []generator, at manifest.Path) ([]row, error) {
	at = at.Key("generators")
	if len(children) != 2 {
		return nil, failure(at, "a matrix needs exactly two generators, not %d", len(children))
	}
	firsts, err := s.generateChild(children[0], row{})
	if err != nil {
		return nil, err
	}
	var rows []row
	for _, first := range firsts {
		seconds, err := s.generateChild(children[1], first)
		if err == nil {
			err = checkCount(at, len(rows)+len(seconds))
		}
		if err != nil {
			return nil, err
		}
		for _, second := range seconds {
			product, err := s.multiply(first, second)
			if err != nil {
				return nil, &setError{at, err, first.with(second, nil).from}
			}
			rows = append(rows, product)
		}
	}
	return rows, nil
}

// multiply joins a row of each generator. With Go templates the first wins; without, both become text and must agree.
func (s *set) multiply(first, second row) (row, error) {
	product, err := s.combine(second, first)
	if s.templater.isGo {
		return product, err
	}
	for _, key := range slices.Sorted(maps.Keys(product.params)) {
		text := fmt.Sprint(product.params[key])
		if other, isSet := second.params[key]; isSet && fmt.Sprint(other) != text && !hasUnknown(other) && !hasUnknown(text) {
			return row{}, fmt.Errorf("both generators set %s, to different values; rename one, or use pathParamPrefix", key)
		}
		product.params[key] = text
	}
	return product, nil
}
