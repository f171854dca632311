package remote

import (
	"context"
	"errors"
	"net/url"
	"strings"

	"github.com/kubevet/kubevet/internal/recipe"
)

// Repository downloads a whole git repository, as for a remote base, and returns its folder. Errors do not name it.
func (s *Store) Repository(ctx context.Context, source recipe.Repository) (string, error) {
	ref := Ref{URL: strings.TrimRight(source.URL, "/") + "//?ref=" + url.QueryEscape(source.Revision)}
	if base, isBase := parseBase(ref.URL); !isBase || base.dir != "." || base.ref != source.Revision || strings.ContainsAny(source.URL, "{}$<> ") {
		return "", errors.New("that is not the URL of a git repository")
	}
	if strings.ContainsAny(source.Revision, "*<>~^{} ") {
		return "", errors.New("kubevet resolves no range of versions; name one tag, branch or commit")
	}
	local, err := s.Get(ctx, ref)
	if err != nil {
		return "", errors.New(strings.TrimPrefix(err.Error(), ref.String()+": "))
	}
	return local.Root, nil
}

// Unpack returns a folder that holds a .tar.gz. It asks for the archive once for each name.
func (s *Store) Unpack(ctx context.Context, name string, archive func() ([]byte, error)) (string, error) {
	return s.fill(ctx, Ref{URL: "\x00" + name}, func(dir string) error {
		data, err := archive()
		if err != nil {
			return err
		}
		return unpack(data, dir)
	})
}
