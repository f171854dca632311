//go:build !unix

package git

import "io/fs"

// sameInode cannot tell here, so every file is compared by content.
func sameInode(fs.FileInfo, uint32) bool { return false }
