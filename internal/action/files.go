package action

import (
	"bytes"
	"crypto/rand"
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
	var content bytes.Buffer
	err := report.Write(&content, rep, options)
	if err == nil {
		err = replaceFile(root, name, content.Bytes())
	}
	if err != nil {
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
		if _, isInside := within(root, dir); err != nil || !info.IsDir() || !filepath.IsAbs(dir) || isInside || dir == "/dev" {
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

// within gives name relative to root, if it gets there: links that lead to root are followed, those below it are not.
func within(root, name string) (string, bool) {
	name, err := filepath.Abs(name)
	if err != nil {
		return "", false
	}
	relative, isInside := "", false
	for dir := name; ; dir = filepath.Dir(dir) {
		if resolved, _ := filepath.EvalSymlinks(dir); resolved == root {
			relative, _ = filepath.Rel(dir, name) // both are absolute
			isInside = true
		}
		if dir == filepath.Dir(dir) {
			return relative, isInside
		}
	}
}

// replaceFile writes a whole file or nothing. In the checkout, a link that the
// pull request brought cannot take it outside.
func replaceFile(root, name string, content []byte) error {
	relative, isInside := within(root, name)
	if !isInside {
		if info, err := os.Lstat(name); err == nil && !info.Mode().IsRegular() {
			return os.WriteFile(name, content, 0o644) // such as /dev/stdout, which must not be replaced
		}
		root, relative = filepath.Dir(name), filepath.Base(name)
		if err := os.MkdirAll(root, 0o755); err != nil {
			return err
		}
	}
	dir, err := os.OpenRoot(root)
	if err != nil {
		return err
	}
	defer dir.Close()
	if err := dir.MkdirAll(filepath.Dir(relative), 0o755); err != nil {
		return err
	}
	temporary := relative + "." + rand.Text()
	if err = dir.WriteFile(temporary, content, 0o644); err == nil {
		err = dir.Rename(temporary, relative)
	}
	if err != nil {
		_ = dir.Remove(temporary) // it may never have been made
	}
	return err
}
