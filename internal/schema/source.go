package schema

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/kubevet/kubevet/internal/fetch"
	"github.com/kubevet/kubevet/internal/manifest"
	"github.com/kubevet/kubevet/internal/parallel"
	"github.com/kubevet/kubevet/internal/repo"
)

// source is a file that the user named: a bundle of CRDs or, if api is set, an OpenAPI document.
type source struct {
	definitions []*Definition
	api         *api
	data        []byte
}

// loaded is what a load gave.
type loaded[T any] struct {
	value T
	err   error
}

// once is Memo.Get for a load that can fail.
func once[K comparable, T any](memo *parallel.Memo[K, loaded[T]], key K, load func() (T, error)) (T, error) {
	result := memo.Get(key, func() (result loaded[T]) {
		result.value, result.err = load()
		return result
	})
	return result.value, result.err
}

// name says in reports where something came from.
func (l Location) name() string {
	if fetch.IsURL(l.Spec) {
		return fetch.Redact(l.Spec)
	}
	return l.Spec
}

func (s *sources) loadSource(ctx context.Context, from Location) (*source, error) {
	return read(ctx, s, from, "source", func(data []byte) (*source, error) {
		if definitions := IndexFile(from.name(), data); len(definitions) > 0 {
			return &source{definitions: definitions}, nil
		}
		loaded, err := s.loadOpenAPI(data, from.name(), Aggregated, false)
		if err != nil {
			return nil, fmt.Errorf("it holds no CRD, and %w", err)
		}
		return &source{api: loaded, data: data}, nil
	})
}

// read parses a file or a download. What names its purpose in errors.
func read[T any](ctx context.Context, s *sources, from Location, what string, parse func([]byte) (T, error)) (parsed T, err error) {
	var data []byte
	switch {
	case fetch.IsURL(from.Spec):
		request := fetch.Request{Name: "the " + what, URL: from.Spec, FromCheckout: from.FromCheckout, MaxAge: fetch.BranchAge}
		return fetchAs(ctx, s.options.Fetcher, request, parse)
	case from.InRepo:
		data, err = s.options.Tree.ReadFile(from.Spec)
	case from.FromCheckout:
		err = repo.ErrOutside
	default:
		data, err = readOutside(from.Spec)
	}
	if err == nil {
		parsed, err = parse(data)
	}
	if pathErr, isPathErr := errors.AsType[*os.PathError](err); isPathErr {
		err = pathErr.Err
	}
	if err != nil {
		err = fmt.Errorf("the %s %s: %w", what, from.name(), err)
	}
	return parsed, err
}

// readOutside reads a file that a flag or a variable named.
func readOutside(name string) ([]byte, error) {
	file, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	data, err := io.ReadAll(io.LimitReader(file, manifest.MaxFileSize+1))
	if len(data) > manifest.MaxFileSize {
		return nil, repo.ErrTooLarge
	}
	return data, err
}
