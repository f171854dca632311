package cli

import (
	"bytes"
	"os"

	"github.com/kubevet/kubevet/internal/finding"
	"github.com/kubevet/kubevet/internal/report"
)

func writeReport(name string, rep *finding.Report, options report.Options) error {
	var b bytes.Buffer
	if err := report.Write(&b, rep, options); err != nil {
		return err
	}
	return os.WriteFile(name, b.Bytes(), 0o644)
}
