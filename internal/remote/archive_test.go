package remote

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/kubevet/kubevet/internal/repo"
)

type entry struct {
	tar.Header
	content string
}

func file(name, content string) entry {
	return entry{tar.Header{Name: name, Typeflag: tar.TypeReg, Size: int64(len(content))}, content}
}

func link(name, to string) entry {
	return entry{Name: name, Typeflag: tar.TypeSymlink, Linkname: to}
}

// archiveOf writes no end marker, so that the last entry may claim any size.
func archiveOf(t *testing.T, entries ...entry) string {
	t.Helper()
	var packed bytes.Buffer
	deflater, err := gzip.NewWriterLevel(&packed, gzip.BestSpeed)
	archive := tar.NewWriter(deflater)
	for _, e := range entries {
		headerErr := archive.WriteHeader(&e.Header)
		_, contentErr := archive.Write([]byte(e.content))
		err = errors.Join(err, headerErr, contentErr)
	}
	_ = archive.Flush()
	if err := errors.Join(err, deflater.Close()); err != nil {
		t.Fatal(err)
	}
	return packed.String()
}

func TestUnpackKeepsFilesAndLinks(t *testing.T) {
	dir := t.TempDir()
	archive := archiveOf(t,
		entry{Typeflag: tar.TypeXGlobalHeader, PAXRecords: map[string]string{"comment": "commit"}},
		file("top/base/größe.yaml", "text"), link("top/prod/app.yaml", "../base/größe.yaml"), link("top/away", "../elsewhere"),
		entry{Name: "top/pipe", Typeflag: tar.TypeFifo})
	if err := unpack([]byte(archive), dir); err != nil {
		t.Fatal(err)
	}
	tree := repo.Open(filepath.Join(dir, "top"))
	if data, err := tree.ReadFile("prod/app.yaml"); string(data) != "text" {
		t.Errorf("got %q, %v", data, err)
	}
	for name, want := range map[string]error{"away": repo.ErrOutside, "pipe": os.ErrNotExist} {
		if _, err := tree.ReadFile(name); !errors.Is(err, want) {
			t.Errorf("%s: got %v, want %v", name, err, want)
		}
	}
}

func TestUnpackIsConfinedAndBounded(t *testing.T) {
	parent := t.TempDir()
	whole := archiveOf(t, file("top/a", strings.Repeat("text", 100)))
	for want, archives := range map[string][]string{
		"leads out": {archiveOf(t, file("top/../../escaped", "")), archiveOf(t, file(filepath.Join(parent, "escaped"), ""))},
		"escapes": {
			archiveOf(t, link("top/up", "../.."), file("top/up/escaped", "")),
			archiveOf(t, link("top/a", filepath.Join(parent, "escaped")), file("top/a", "")),
		},
		"more than 1024 MiB":       {archiveOf(t, entry{Name: "top/a", Size: maxUnpackedSize + 1})},
		"more than 200000 entries": {strings.Repeat(archiveOf(t, slices.Repeat([]entry{{Name: "pipe", Typeflag: tar.TypeFifo}}, 1001)...), maxEntries/1000)},
		"damaged":                  {whole[:len(whole)/2], whole[:len(whole)-4]},
	} {
		for _, archive := range archives {
			dir, err := os.MkdirTemp(parent, "")
			if err == nil {
				err = unpack([]byte(archive), dir)
			}
			if err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("got %v, want %q", err, want)
			}
		}
	}
	if _, err := os.Lstat(filepath.Join(parent, "escaped")); err == nil {
		t.Error("an entry was written outside")
	}
}
