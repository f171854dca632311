package remotetest

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"io/fs"
	"path"
	"strings"

	"sigs.k8s.io/yaml"
)

type chart struct {
	Name    string `json:"name"`
	Version string `json:"version"`
	archive []byte
}

func readCharts(files fs.FS, dir string) ([]chart, error) {
	names, err := fs.Glob(files, path.Join(dir, "*/Chart.yaml"))
	if err != nil {
		return nil, err
	}
	charts := make([]chart, len(names))
	for i, name := range names {
		data, err := fs.ReadFile(files, name)
		if err == nil {
			err = yaml.Unmarshal(data, &charts[i])
		}
		if err == nil {
			charts[i].archive, err = pack(files, path.Dir(name), charts[i].Name)
		}
		if err != nil {
			return nil, err
		}
	}
	return charts, nil
}

// pack makes a .tar.gz of dir under the name top, the same bytes each time.
func pack(files fs.FS, dir, top string) ([]byte, error) {
	var packed bytes.Buffer
	deflater := gzip.NewWriter(&packed)
	archive := tar.NewWriter(deflater)
	err := fs.WalkDir(files, dir, func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		header := &tar.Header{Name: top + strings.TrimPrefix(name, dir), Mode: 0o755, Typeflag: tar.TypeReg}
		var content []byte
		switch {
		case entry.IsDir():
			header.Typeflag = tar.TypeDir
		case entry.Type()&fs.ModeSymlink != 0:
			header.Typeflag = tar.TypeSymlink
			header.Linkname, err = fs.ReadLink(files, name)
		default:
			content, err = fs.ReadFile(files, name)
			header.Size = int64(len(content))
		}
		headerErr := archive.WriteHeader(header)
		_, contentErr := archive.Write(content)
		return errors.Join(err, headerErr, contentErr)
	})
	err = errors.Join(err, archive.Close(), deflater.Close())
	return packed.Bytes(), err
}
