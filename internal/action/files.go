package action

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/kubevet/kubevet/internal/finding"
	"github.com/kubevet/kubevet/internal/report"
)

const (
	// GitHub mounts these folders of the runner's _temp into a container action.
	mountedTemp         = "/github/runner_temp"
	mountedFileCommands = "/github/file_commands"
	// hostTemp is the way from the workspace to _temp on the runner, where later steps run.
	hostTemp = "../../_temp"
)

// appendTo adds to one of the runner's files, if it has given one.
func (r *Run) appendTo(variable, text string) error {
	if r.env[variable] == "" {
		return nil
	}
	file, err := os.OpenFile(r.env[variable], os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o644)
	if err != nil {
		return err
	}
	_, err = file.WriteString(text)
	return errors.Join(err, file.Close())
}

// fileFormat is the format of the report file. The log has the text already.
func (r *Run) fileFormat() string {
	if r.settings.Format == "text" {
		return "json"
	}
	return r.settings.Format
}

// writeReportFile returns the file's name as later steps know it, or "" when there is no place for one.
func (r *Run) writeReportFile(root string, rep *finding.Report, options report.Options) (string, error) {
	name, forLaterSteps := r.settings.Output, r.settings.Output
	if name == "" {
		name, forLaterSteps = r.defaultReportFile(root, options.Format)
	}
	if name == "" {
		return "", nil
	}
	if err := report.WriteFile(root, name, rep, options); err != nil {
		return "", err
	}
	return forLaterSteps, nil
}

// defaultReportFile finds a folder that the job's steps share, outside the checkout.
func (r *Run) defaultReportFile(root, format string) (name, forLaterSteps string) {
	extension := map[string]string{"json": "json", "sarif": "sarif", "junit": "xml", "markdown": "md"}[format]
	file := fmt.Sprintf("kubevet-%.4x.%s", sha256.Sum256([]byte(r.stepID())), extension)
	dirs := []string{r.env["RUNNER_TEMP"], filepath.Dir(r.env["GITHUB_OUTPUT"])}
	if r.env["ACT"] == "true" {
		// act, and so Gitea's runner, gives each container its own RUNNER_TEMP.
		dirs = dirs[1:]
	}
	for _, dir := range dirs {
		info, err := os.Stat(dir)
		if _, isInside := report.Within(root, dir); err != nil || !info.IsDir() || !filepath.IsAbs(dir) || isInside || dir == "/dev" {
			continue
		}
		name = filepath.Join(dir, file)
		switch dir {
		case mountedTemp:
			return name, hostTemp + "/" + file
		case mountedFileCommands:
			return name, hostTemp + "/_runner_file_commands/" + file
		}
		return name, name
	}
	return "", ""
}
