package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/kubevet/kubevet/internal/finding"
)

// coverageRow is things that were not checked for one cause. Its texts are not yet made safe.
type coverageRow struct {
	what  string
	names []string
	// why gives the cause and its remedy.
	why string
}

// coverageRows folds a report's notices into a few rows.
func coverageRows(rep *finding.Report) []coverageRow {
	var edited []string
	others, remedy := map[finding.Rule][]string{}, ""
	for _, f := range rep.Findings {
		switch {
		case f.Severity != finding.Notice || f.Rule == finding.NotChecked:
		case f.Rule != finding.NoSchema:
			others[f.Rule] = append(others[f.Rule], Location(f.Place))
		case f.Status == finding.New:
			edited = append(edited, resourceName(f.Resource)+" ("+Location(finding.Place{File: f.File, Line: f.Line})+")")
			fallthrough
		default:
			remedy = remedyIn(f.Message)
		}
	}
	var rows []coverageRow
	if len(edited) > 0 {
		rows = append(rows, coverageRow{count(len(edited), "edited resource"), edited, "not validated, for want of a schema"})
	}
	if kinds := rep.WithoutSchema; len(kinds) > 0 && remedy != "" {
		total := 0
		for _, kind := range kinds {
			total += kind.Count
		}
		rows = append(rows, coverageRow{count(total, "resource") + " of " + count(len(kinds), "kind"), kindsByGroup(kinds), "no schema, so only metadata was checked; " + remedy})
	}
	rows = append(rows, gapRows(rep)...)
	for _, rule := range slices.Sorted(maps.Keys(others)) {
		rows = append(rows, coverageRow{count(len(others[rule]), "place"), []string{some(others[rule])}, finding.Rules()[rule]})
	}
	return rows
}

func kindsByGroup(kinds []finding.KindCount) []string {
	groups := map[string][]string{}
	for _, one := range kinds {
		group, _, _ := strings.Cut(one.APIVersion, "/")
		groups[group] = append(groups[group], fmt.Sprintf("%s (%d)", one.Kind, one.Count))
	}
	var lines []string
	for _, group := range slices.Sorted(maps.Keys(groups)) {
		lines = append(lines, group+": "+strings.Join(groups[group], ", "))
	}
	return lines
}

func gapRows(rep *finding.Report) []coverageRow {
	const failed = "see what could not be finished"
	isFailure := map[string]bool{}
	for _, failure := range rep.Failures {
		isFailure[failure] = true
	}
	reasonOf := func(gap finding.Gap) string {
		if isFailure[gap.Reason] {
			return failed
		}
		return gapReason(gap)
	}
	var rows []coverageRow
	for _, gaps := range groupByCause(rep.NotChecked, reasonOf) {
		var names []string
		why := reasonOf(gaps[0])
		for _, gap := range gaps {
			names = append(names, gap.Target)
		}
		if slices.ContainsFunc(gaps, func(gap finding.Gap) bool { return reasonOf(gap) != why }) {
			why = "for the first, " + why
		}
		names = slices.Compact(names)
		rows = append(rows, coverageRow{count(len(names), "target"), []string{some(names)}, why})
	}
	return rows
}

// foldedFailures gives the first few failures of each cause, and counts the rest.
func foldedFailures(failures []string) []string {
	var lines []string
	for _, alike := range groupByCause(failures, func(text string) string { return text }) {
		if lines = append(lines, alike[:min(len(alike), targetsShown)]...); len(alike) > targetsShown {
			lines = append(lines, fmt.Sprintf("and %d more like that", len(alike)-targetsShown))
		}
	}
	return lines
}

// remedyIn returns what follows a message's first semicolon, which is where a message says what to do.
func remedyIn(message string) string {
	_, remedy, _ := strings.Cut(message, "; ")
	return remedy
}

// groupByCause groups items whose messages give the same remedy or, lacking one, differ only in paths, addresses and numbers.
func groupByCause[T any](items []T, message func(T) string) [][]T {
	var groups [][]T
	position := map[string]int{}
	for _, item := range items {
		text := message(item)
		words := slices.DeleteFunc(strings.Fields(cmp.Or(remedyIn(text), text)), func(word string) bool { return strings.ContainsAny(word, `/."0123456789`) })
		cause := strings.Join(words, " ")
		at, isKnown := position[cause]
		if !isKnown {
			at, position[cause], groups = len(groups), len(groups), append(groups, nil)
		}
		groups[at] = append(groups[at], item)
	}
	return groups
}

// leftOut says what a run passed over on purpose, or "".
func leftOut(s finding.Summary) string {
	var parts []string
	add := func(n int, noun, why string) {
		if n > 0 {
			parts = append(parts, count(n, noun)+" "+why)
		}
	}
	add(s.Unaffected, "target", "unaffected by the change")
	add(s.Unchanged, "resource", "unchanged and not checked again")
	add(s.Skipped, "resource", "skipped")
	add(s.Ignored, "finding", "ignored")
	if parts == nil {
		return ""
	}
	return "Left out: " + strings.Join(parts, ", ") + "."
}
