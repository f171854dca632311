package rules

import (
	"fmt"
	"slices"
	"strings"

	"github.com/kubevet/kubevet/internal/deploy"
	"github.com/kubevet/kubevet/internal/finding"
	"github.com/kubevet/kubevet/internal/manifest"
)

// portsOf lists the ports of a Service, or of a workload's containers.
func portsOf(o *deploy.Object) []located {
	ports := top(o).items("spec", "ports")
	for _, container := range containers(podSpec(o)) {
		ports = append(ports, container.items("ports")...)
	}
	return ports
}

func portNames(o *deploy.Object) []string { return namesOf(portsOf(o)) }

func namesOf(ports []located) (names []string) {
	for _, port := range ports {
		if name := port.at("name").text(); name != "" {
			names = append(names, name)
		}
	}
	return names
}

// mayGainPorts reports whether a workload's pods ask for a sidecar.
func mayGainPorts(o *deploy.Object) bool {
	path, isWorkload := o.PodTemplate()
	template, _ := path.Follow(o.Object)
	for _, field := range []string{"labels", "annotations"} {
		for key, value := range manifest.Get[map[string]any](template, "metadata", field) {
			if isWorkload && strings.Contains(key, "inject") && value != "false" && value != "disabled" {
				return true
			}
		}
	}
	return false
}

// missingProbePorts finds probes that name a port which their container lacks. The kubelet looks in no other.
func missingProbePorts(s *Subject) (problems []manifest.Problem) {
	for _, container := range containers(podSpec(s.Object)) {
		for _, probe := range []string{"startupProbe", "readinessProbe", "livenessProbe"} {
			for _, handler := range []string{"httpGet", "tcpSocket"} {
				port := container.at(probe, handler, "port")
				if !isPortName(port) || s.Deployment.Policy.LacksValues {
					continue
				}
				ports := container.items("ports")
				if names := namesOf(ports); !slices.Contains(names, port.text()) && !slices.ContainsFunc(names, isFilledLater) {
					problems = append(problems, missingNamedPort(s, port, s.Object, "container "+container.at("name").text(), ports))
				}
			}
		}
	}
	return problems
}

// missingNamedPort is the problem of a name that none of an object's ports has. owner is what has these ports.
func missingNamedPort(s *Subject, name located, o *deploy.Object, owner string, ports []located) manifest.Problem {
	user, has, other := s.Kind+" "+s.Name, "it names none", nameField
	if o == s.Object {
		user = "its probe"
	}
	if len(ports) > 0 {
		other = ports[0].path.Key("name")
	}
	if names := namesOf(ports); len(names) > 0 {
		has = "it has " + few(names)
	}
	return manifest.Problem{
		Severity: finding.Warning, Rule: finding.MissingPort, Path: name.path, Cause: causeIn(o, name.text()),
		Message: fmt.Sprintf("%s has no port named %q, which %s uses; %s", owner, name.text(), user, has),
		Related: []manifest.Reference{o.Field(other, "the ports of "+owner)},
	}
}
