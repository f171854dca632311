package cli

import (
	"fmt"

	"github.com/kubevet/kubevet/internal/finding"
	"github.com/kubevet/kubevet/internal/fix"
)

// mostRounds bounds --fix. A line takes one fix in each round.
const mostRounds = 10

// fix writes a report's fixes and checks again, until none is left. It returns the last report.
// A hook judges what is staged, which stays as it is, so there the first report stands.
func (p Process) fix(rep *finding.Report, root string, isHook bool, checkAgain func() (*finding.Report, error)) (*finding.Report, error) {
	var failures []error
	for range mostRounds {
		var made []*finding.Fix
		made, failures = fix.Write(root, rep.Findings)
		for _, one := range made {
			p.log(fmt.Sprintf("fixed %s:%d", one.File, one.Line))
		}
		if len(made) == 0 || isHook {
			break
		}
		var err error
		if rep, err = checkAgain(); err != nil {
			return nil, err
		}
	}
	for _, failure := range failures {
		rep.Failures = append(rep.Failures, failure.Error())
	}
	return rep, nil
}
