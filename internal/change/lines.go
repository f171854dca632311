package change

import (
	"bytes"
	"slices"
)

// EditedLines returns the numbers of the lines of a file that the change added or rewrote.
// It takes a line for old if the base has as many copies of it in the part that changed.
func (c *Change) EditedLines(file string) map[int]bool {
	if !c.Files.Has(file) || !c.Head.Renderer.Index.Tree.IsFile(file) {
		return nil
	}
	before := slices.Collect(bytes.Lines(c.Base.Renderer.Index.Text(file)))
	after, first := slices.Collect(bytes.Lines(c.Head.Renderer.Index.Text(file))), 1
	for len(before) > 0 && len(after) > 0 && bytes.Equal(before[0], after[0]) {
		before, after, first = before[1:], after[1:], first+1
	}
	for len(before) > 0 && len(after) > 0 && bytes.Equal(before[len(before)-1], after[len(after)-1]) {
		before, after = before[:len(before)-1], after[:len(after)-1]
	}
	copies, edited := map[string]int{}, map[int]bool{}
	for _, line := range before {
		copies[string(line)]++
	}
	for i, line := range after {
		if copies[string(line)]--; copies[string(line)] < 0 {
			edited[first+i] = true
		}
	}
	return edited
}
