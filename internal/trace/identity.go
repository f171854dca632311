package trace

import (
	"regexp"

	"github.com/kubevet/kubevet/internal/manifest"
	"github.com/kubevet/kubevet/internal/render"
)

var markersAndHash = regexp.MustCompile(`zq\d+z|-[a-z0-9]{10}$`)

func withoutMarkers(name string) string { return markersAndHash.ReplaceAllString(name, "") }

// identity is the same for a resource with and without marks, which may also change a generated name's hash.
func identity(item manifest.Item) string { return withoutMarkers(item.Kind + "/" + item.Name) }

// itemIndex finds a resource again in a render of edited sources.
type itemIndex struct {
	byName, byNamespace, byTemplate map[string][]manifest.Item
}

func indexItems(output *render.Output) itemIndex {
	x := itemIndex{map[string][]manifest.Item{}, map[string][]manifest.Item{}, map[string][]manifest.Item{}}
	for _, item := range output.Items() {
		name, template := identity(item), item.Kind+" "+item.Template
		full := name + " " + withoutMarkers(item.Namespace)
		x.byName[name], x.byNamespace[full], x.byTemplate[template] = append(x.byName[name], item), append(x.byNamespace[full], item), append(x.byTemplate[template], item)
	}
	return x
}

// like falls back on any namespace, since that may be what was edited.
func (x itemIndex) like(item manifest.Item) []manifest.Item {
	if same := x.byNamespace[identity(item)+" "+withoutMarkers(item.Namespace)]; same != nil {
		return same
	}
	return x.byName[identity(item)]
}
