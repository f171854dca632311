package config

import (
	"slices"
	"strings"

	"github.com/kubevet/kubevet/internal/fetch"
)

// Reproduce returns the command, starting with "kubevet", that repeats the run
// in the same checkout. It leaves out credentials, paths of this machine, and
// what the config file will say again.
func (s Settings) Reproduce() []string {
	command := []string{"kubevet", "check"}
	for _, row := range s.table() {
		fromFile, isGiven := s.given[row.name]
		// Since has no default, and the Action fills it in with the pull request's base.
		if row.scope&inCheck == 0 || row.local || fromFile || !isGiven && row.name != "since" {
			continue
		}
		for _, value := range row.field.get() {
			switch {
			case row.field.shape == onOff && value == "true":
				command = append(command, "--"+row.name)
			case row.field.shape == onOff:
				command = append(command, "--"+row.name+"=false")
			case value != "":
				command = append(command, "--"+row.name, withoutCredentials(value))
			}
		}
	}
	if slices.ContainsFunc(s.Paths, func(path string) bool { return path != "-" && strings.HasPrefix(path, "-") }) {
		command = append(command, "--")
	}
	if slices.Equal(s.Paths, []string{"."}) {
		return command
	}
	return append(command, s.Paths...)
}

// withoutCredentials spares what is no URL, as a glob may hold a question mark.
func withoutCredentials(value string) string {
	if strings.Contains(value, "://") {
		return fetch.Redact(value)
	}
	return value
}
