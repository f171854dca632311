package argocd

import (
	"errors"
	"fmt"
	"reflect"
	"time"

	"github.com/kubevet/kubevet/internal/manifest"
)

// Work and memory are both counted in bytes, with these prices for what has no size of its own.
const (
	nodeSize = 16
	stepSize = 256

	maxValueSize = 2 << 20
	maxWork      = 128 << 20
	// maxTime catches functions that are slow on small input, such as genPrivateKey.
	maxTime = 10 * time.Second
)

var errLimit = errors.New("the ApplicationSet was not expanded")

// budget bounds the expansion of one ApplicationSet, which runs in the main process.
type budget struct {
	left     int
	deadline time.Time
	// exceeded is set once a limit is passed, and then ends all further work.
	exceeded error
}

func newBudget() budget { return budget{left: maxWork, deadline: time.Now().Add(maxTime)} }

func (b *budget) exceed(format string, arguments ...any) error {
	if b.exceeded == nil {
		b.exceeded = fmt.Errorf("%w: %s", errLimit, fmt.Sprintf(format, arguments...))
	}
	return b.exceeded
}

func (b *budget) spend(size int) error {
	if b.left -= size; b.left < 0 {
		return b.exceed("it loops too long or handles more than %d MiB", maxWork>>20)
	}
	return b.exceeded
}

// weigh pays for a value and returns its size. It gives up early on one that
// is too large or too deep, as one that contains itself is.
func (b *budget) weigh(value any) (int, error) {
	size := 0
	var add func(value reflect.Value, depth int) bool
	add = func(value reflect.Value, depth int) bool {
		if value.Kind() == reflect.Interface {
			value = value.Elem()
		}
		if size += nodeSize; value.Kind() == reflect.String {
			size += value.Len()
		}
		fits := size <= maxValueSize && depth <= manifest.MaxDepth
		switch value.Kind() {
		case reflect.Slice:
			for i := 0; fits && i < value.Len(); i++ {
				fits = add(value.Index(i), depth+1)
			}
		case reflect.Map:
			for entries := value.MapRange(); fits && entries.Next(); {
				fits = add(entries.Key(), depth+1) && add(entries.Value(), depth+1)
			}
		}
		return fits
	}
	if !add(reflect.ValueOf(value), 0) {
		return 0, b.exceed("it uses a value that is larger than %d MiB or nested without end", maxValueSize>>20)
	}
	return size, b.spend(size)
}
