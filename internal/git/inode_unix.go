//go:build unix

package git

import (
	"io/fs"
	"syscall"
)

// sameInode tells a file from one of equal size and date that was moved over it.
func sameInode(info fs.FileInfo, inode uint32) bool {
	stat, ok := info.Sys().(*syscall.Stat_t)
	return ok && uint32(stat.Ino) == inode
}
