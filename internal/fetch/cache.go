package fetch

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/kubevet/kubevet/internal/atomicfile"
)

// stamp is the fraction of a second in the modification time of every entry we
// write. A commit cannot carry one: git dates files by the clock, and a forge's
// archive by the second. So in a cache inside the checkout, it tells entries of
// an earlier run, or restored by a cache action, from those a branch brought.
const stamp = 730_501 * time.Microsecond

// abandonedAfter is when a partial file can no longer belong to a live run.
const abandonedAfter = time.Hour

// cache is a flat folder of entries, each its content followed by a checksum of
// key and content. It never fails a run: whatever it cannot give is made again.
type cache struct {
	place func() cachePlace
	warn  func(string)
	// Each kind of problem is reported once.
	distrusted, unwritable, swept sync.Once
}

// cachePlace has an empty dir when there is no cache.
type cachePlace struct {
	dir        string
	inCheckout bool
}

func newCache(dir, root string, warn func(string)) *cache {
	return &cache{warn: warn, place: sync.OnceValue(func() cachePlace {
		if dir == "" {
			return cachePlace{}
		}
		absolute, err := filepath.Abs(dir)
		var place cachePlace
		if err == nil {
			place, err = locate(absolute, root)
		}
		if err != nil {
			warn(fmt.Sprintf("running without the cache: %v", err))
		}
		return place
	})}
}

// locate resolves the links on the way to dir, and refuses those of the checkout.
func locate(dir, root string) (cachePlace, error) {
	if filepath.Dir(dir) == dir {
		return cachePlace{dir: dir, inCheckout: dir == root}, nil
	}
	parent, err := locate(filepath.Dir(dir), root)
	if err != nil {
		return cachePlace{}, err
	}
	dir = filepath.Join(parent.dir, filepath.Base(dir))
	if info, err := os.Lstat(dir); err == nil && info.Mode()&fs.ModeSymlink != 0 {
		if parent.inCheckout {
			return cachePlace{}, fmt.Errorf("%s is a symbolic link in the checkout", dir)
		}
		if dir, err = filepath.EvalSymlinks(dir); err != nil {
			return cachePlace{}, err
		}
		return locate(dir, root)
	}
	return cachePlace{dir: dir, inCheckout: parent.inCheckout || dir == root}, nil
}

func (p cachePlace) file(key string) string {
	sum := sha256.Sum256([]byte(key))
	return filepath.Join(p.dir, hex.EncodeToString(sum[:]))
}

// checksum finds damage, not forgery; a cryptographic hash would slow every start.
func checksum(key string, data []byte) []byte {
	sum := crc32.Update(crc32.ChecksumIEEE([]byte(key)), crc32.IEEETable, data)
	return binary.BigEndian.AppendUint32(nil, sum)
}

func (c *cache) read(key string) (data []byte, age time.Duration, found bool) {
	place := c.place()
	if place.dir == "" {
		return nil, 0, false
	}
	name := place.file(key)
	info, err := os.Lstat(name)
	if err != nil || !info.Mode().IsRegular() {
		return nil, 0, false
	}
	if place.inCheckout && info.ModTime().Nanosecond() != int(stamp) {
		c.distrusted.Do(func() {
			c.warn(fmt.Sprintf("ignoring cache files in %s that may have come with the checkout", place.dir))
		})
		return nil, 0, false
	}
	entry, err := os.ReadFile(name)
	end := len(entry) - crc32.Size
	if err != nil || end < 0 || !bytes.Equal(entry[end:], checksum(key, entry[:end])) {
		return nil, 0, false
	}
	return entry[:end:end], time.Since(info.ModTime()), true
}

// write reports whether the entry was stored.
func (c *cache) write(key string, data []byte) bool {
	place := c.place()
	if place.dir == "" {
		return false
	}
	c.swept.Do(place.sweep)
	err := place.store(key, data)
	if err != nil {
		c.unwritable.Do(func() {
			c.warn(fmt.Sprintf("cannot write to the cache, so the next run will download again: %v", err))
		})
	}
	return err == nil
}

func (p cachePlace) store(key string, data []byte) error {
	if err := os.MkdirAll(p.dir, 0o755); err != nil {
		return err
	}
	dir, err := os.OpenRoot(p.dir)
	if err != nil {
		return err
	}
	defer dir.Close()
	entry := io.MultiReader(bytes.NewReader(data), bytes.NewReader(checksum(key, data)))
	return atomicfile.Write(dir, filepath.Base(p.file(key)), entry, func(partial string) error {
		stamped := time.Now().Truncate(time.Second).Add(stamp)
		// The Action writes as root, and a cache action reads as the runner's user.
		return cmp.Or(dir.Chmod(partial, 0o644), dir.Chtimes(partial, stamped, stamped))
	})
}

// sweep removes what killed runs left half written.
func (p cachePlace) sweep() {
	names, _ := fs.Glob(os.DirFS(p.dir), atomicfile.PartialPrefix+"*")
	for _, name := range names {
		name = filepath.Join(p.dir, name)
		if info, err := os.Lstat(name); err == nil && time.Since(info.ModTime()) > abandonedAfter {
			_ = os.Remove(name)
		}
	}
}
