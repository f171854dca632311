package check

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"

	"github.com/kubevet/kubevet/internal/finding"
	"github.com/kubevet/kubevet/internal/rules"
	"github.com/kubevet/kubevet/internal/secret"
)

// hideSecrets passes every record through the gate. It must wait until all is judged, as any deployment may hold the Secret.
func hideSecrets(gate *secret.Gate, results []*result) {
	for _, one := range results {
		for _, r := range one.records {
			gate.Finding(&r.Finding, r.value)
		}
	}
}

// assemble makes the report from the results of all targets.
func assemble(report *finding.Report, before, results []*result) {
	joinCauses(before)
	joinCauses(results)
	report.Fixed = slices.DeleteFunc(merge(before, false), func(f finding.Finding) bool { return f.Status != finding.Fixed || f.Severity == finding.Notice })
	report.Findings = merge(results, false)
	report.WithoutSchema = countKinds(results)
	summary := &report.Summary
	summary.Ignored, summary.Fixed = len(merge(results, true)), len(report.Fixed)

	all := new(result)
	fragments := 0
	isListed := map[finding.Gap]bool{}
	for _, one := range results {
		for outcome, count := range one.counts {
			all.counts[outcome] += count
		}
		report.Failures = append(report.Failures, one.failures...)
		isGap := false
		for _, e := range one.records {
			if e.gap != nil && !e.isIgnored && !isListed[*e.gap] {
				report.NotChecked, isListed[*e.gap] = append(report.NotChecked, *e.gap), true
			}
			isGap = isGap || e.gap != nil && one.hasFailed
		}
		if one.deployment != nil && !isGap && (one.deployment.IsBuilt() || one.resources()+len(one.records) > 0) {
			summary.Targets++
		}
		if one.deployment != nil && one.deployment.IsFragment && one.resources() > 0 {
			fragments++
		}
	}
	if fragments > 0 {
		report.Notes = append(report.Notes, fmt.Sprintf("Files or folders that nothing uses (%d) were checked only in part and cannot fail; `kubevet targets` lists them.", fragments))
	}
	slices.Sort(report.Failures)
	report.Failures = slices.Compact(report.Failures)
	summary.Resources, summary.Valid, summary.Invalid = all.resources(), all.counts[rules.Valid], all.counts[rules.Invalid]
	summary.Unchecked, summary.Unchanged, summary.Skipped = all.counts[rules.Unchecked], all.counts[rules.Unchanged], all.counts[rules.Skipped]
	for _, f := range report.Findings {
		count(summary, f)
	}
}

func countKinds(results []*result) []finding.KindCount {
	counts := map[finding.KindCount]int{}
	for _, one := range results {
		for _, kind := range one.withoutSchema {
			counts[kind]++
		}
	}
	var kinds []finding.KindCount
	for kind, count := range counts {
		kind.Count = count
		kinds = append(kinds, kind)
	}
	slices.SortFunc(kinds, func(a, b finding.KindCount) int {
		return cmp.Or(cmp.Compare(a.APIVersion, b.APIVersion), cmp.Compare(a.Kind, b.Kind))
	})
	return kinds
}

func count(summary *finding.Summary, f finding.Finding) {
	switch f.Severity {
	case finding.Error:
		summary.Errors++
	case finding.Warning:
		summary.Warnings++
	case finding.Notice:
		summary.Notices++
		return
	}
	switch f.Status {
	case finding.New:
		summary.New++
	case finding.Existing:
		summary.Existing++
	default:
	}
}

// merge makes one finding of the records that share a source line, with all the
// targets that they come from. It takes either the ignored records or the others.
func merge(results []*result, ignored bool) []finding.Finding {
	type key struct {
		finding.Place
		severity finding.Severity
		rule     finding.Rule
		message  string
	}
	var merged []record
	position := map[key]int{}
	for _, one := range results {
		for _, e := range one.records {
			if e.isIgnored != ignored {
				continue
			}
			k := key{e.Place, e.Severity, e.Rule, e.Message}
			if e.isValue {
				k.message = ""
			}
			if e.standsForKind {
				k.Place, k.message = finding.Place{}, e.Message
			}
			i, isKnown := position[k]
			if !isKnown {
				i, position[k] = len(merged), len(merged)
				merged = append(merged, *e)
				merged[i].Targets = []string{}
			}
			merged[i].absorb(e, one.name())
		}
	}
	findings := make([]finding.Finding, len(merged))
	for i, e := range merged {
		findings[i] = e.Finding
		findings[i].Fingerprint = fmt.Sprint(e.Rule, "\n", e.File, "\n", e.owner, e.subject)
	}
	finding.Sort(findings)
	repeats := map[string]int{}
	for i := range findings {
		plain := findings[i].Fingerprint
		sum := sha256.Sum256(fmt.Append(nil, plain, "\n", repeats[plain]))
		repeats[plain]++
		findings[i].Fingerprint = fmt.Sprintf("%x", sum[:8])
	}
	return findings
}

// absorb adds another record of the same finding. It is new if any record
// is, and fixed only if all are.
func (e *record) absorb(other *record, target string) {
	add := func(names *[]string) {
		if target != "" && (len(*names) == 0 || (*names)[len(*names)-1] != target) {
			*names = append(*names, target)
		}
	}
	add(&e.Targets)
	if other.Status == finding.New {
		add(&e.NewIn)
	}
	if other.Status == finding.New || e.Status == finding.Fixed {
		e.Status = other.Status
	}
	e.Fix = cmp.Or(e.Fix, other.Fix)
	e.Approximate = e.Approximate && other.Approximate
	if other.Excerpt == "" { // in that target the line is a Secret's
		e.Excerpt = ""
	}
}
