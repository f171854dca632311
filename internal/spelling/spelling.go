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
