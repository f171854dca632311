package trace

import (
	"github.com/kubevet/kubevet/internal/deploy"
	"github.com/kubevet/kubevet/internal/manifest"
)

// InlineValue returns the key of a Helm value that is written in the resource which asks for a deployment.
func (t *Tracer) InlineValue(d *deploy.Deployment, value manifest.Path) Answer {
	return t.inOrigin(d, value, lastStep(value).Key, true)
}

// HelmParameter returns the name of a Helm parameter in that resource.
func (t *Tracer) HelmParameter(d *deploy.Deployment, name string) Answer {
	return t.inOrigin(d, manifest.Keys("parameters").Index(0).Key("name"), name, false)
}
