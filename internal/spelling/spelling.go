// Package spelling finds the word that a misspelt one was meant to be.
package spelling

import (
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

// longestWord keeps a long value from costing quadratic time.
const longestWord = 128

// Distance counts the typos between two words. Case is free, and swapping two
// letters is one typo.
func Distance(a, b string) int {
	if len(a) > longestWord || len(b) > longestWord {
		return longestWord
	}
	a, b = strings.ToLower(a), strings.ToLower(b)
	distance := levenshtein.ComputeDistance(a, b)
	if distance == 2 && len(a) == len(b) {
		first, second := []byte(a), []byte(b)
		slices.Sort(first)
		slices.Sort(second)
		if slices.Equal(first, second) {
			return 1
		}
	}
	return distance
}

// Closest returns the candidate that word most resembles, or "" if none is near.
// Of equally near ones it returns the first.
func Closest(word string, candidates []string) string {
	best, fewest := "", 1+min(3, (len(word)+1)/4)
	for _, candidate := range candidates {
		if max(len(word)-len(candidate), len(candidate)-len(word)) >= fewest {
			continue
		}
		if distance := Distance(word, candidate); distance < fewest {
			best, fewest = candidate, distance
		}
	}
	return best
}

// Certain returns the one fitting candidate that differs from word in case alone or, failing that, by a single typo.
// It returns "" if there are more. Another digit is no typo: it makes another version, or another size.
func Certain(word string, candidates []string, fits func(string) bool) string {
	var near [2][]string
	for _, candidate := range candidates {
		if len(word)-len(candidate) > 1 || len(candidate)-len(word) > 1 {
			continue
		}
		distance := Distance(word, candidate)
		if (distance == 0 || distance == 1 && len(word) > 2 && digits(word) == digits(candidate)) && !slices.Contains(near[distance], candidate) && fits(candidate) {
			near[distance] = append(near[distance], candidate)
		}
	}
	if len(near[0]) == 0 {
		near[0] = near[1]
	}
	if len(near[0]) != 1 {
		return ""
	}
	return near[0][0]
}

func digits(word string) string {
	return strings.Join(strings.FieldsFunc(word, func(r rune) bool { return r < '0' || r > '9' }), "")
}
