package check

import (
	"slices"
	"strings"

	"github.com/kubevet/kubevet/internal/discover"
	"github.com/kubevet/kubevet/internal/finding"
	"github.com/kubevet/kubevet/internal/kustomize"
	"github.com/kubevet/kubevet/internal/manifest"
	"github.com/kubevet/kubevet/internal/render"
	"github.com/kubevet/kubevet/internal/secret"
)

// source is what one input of a build says when read on its own. The renderers
// would hide a repeated key, and name no line for a syntax error.
type source struct {
	faults  []render.Fault
	secrets secret.Values
}

func (s *side) source(input kustomize.Input) *source {
	input.Entry = ""
	return s.sources.Get(input, func() *source {
		read := new(source)
		if input.Role == kustomize.Chart {
			return read
		}
		data, err := s.index.Tree.ReadFile(input.Name)
		switch {
		case err != nil:
			read.faults = append(read.faults, render.ReadFault(input.Name, err))
		case input.Role == kustomize.SecretData:
			for line := range strings.Lines(string(manifest.Text(data))) {
				read.secrets = read.secrets.With(line[strings.IndexByte(line, '=')+1:])
			}
		case input.Role != kustomize.Data:
			read.parse(input.Name, data)
		}
		return read
	})
}

func (read *source) parse(name string, data []byte) {
	for _, document := range manifest.Parse(data) {
		if document.Broken != nil {
			read.faults = append(read.faults, render.TextFault(name, *document.Broken))
		}
		for _, fault := range document.Repeated {
			read.faults = append(read.faults, render.TextFault(name, fault))
		}
		for _, resource := range document.Resources() {
			read.secrets = append(read.secrets, secret.Of(resource)...)
		}
	}
}

// sourcesOf joins what a built target's inputs say.
func (s *side) sourcesOf(target *discover.Target) source {
	var all source
	for _, literal := range target.Inputs.Secrets {
		all.secrets = all.secrets.With(literal)
	}
	for _, input := range target.Inputs.Files {
		read := s.source(input)
		all.faults, all.secrets = append(all.faults, read.faults...), append(all.secrets, read.secrets...)
	}
	return all
}

// vet calls off a build that is sure to fail, or that could bring the renderer down.
func (s *side) vet(target *discover.Target) *render.Failure {
	if len(target.Inputs.Broken) > 0 {
		return &render.Failure{Cause: render.BadSource, Message: target.Inputs.Broken[0].Message}
	}
	faults := s.sourcesOf(target).faults
	if i := slices.IndexFunc(faults, func(fault render.Fault) bool { return fault.Rule != finding.DuplicateKey }); i >= 0 {
		return &render.Failure{Cause: render.BadSource, Message: faults[i].File + ": " + faults[i].Message}
	}
	return nil
}
