package cluster

import (
	"github.com/kubevet/kubevet/internal/deploy"
)

// Keyed is a way to look objects up by something other than their names. Its address identifies it.
type Keyed struct {
	// Among selects the objects that have keys.
	Among Query
	Keys  func(*deploy.Object) []string
}

type keyedKey struct {
	scope
	by *Keyed
}

// FindBy returns the objects within reach of d that have a key, in the order of Find. The caller must not change the list.
func (m *Model) FindBy(d *deploy.Deployment, reach Reach, by *Keyed, key string) []*deploy.Object {
	within := scopeOf(d, reach)
	return m.keyed.Get(keyedKey{within, by}, func() map[string][]*deploy.Object {
		all := map[string][]*deploy.Object{}
		for _, o := range m.find(within, by.Among) {
			for _, key := range by.Keys(o) {
				all[key] = append(all[key], o)
			}
		}
		return all
	})[key]
}
