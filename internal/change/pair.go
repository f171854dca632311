package change

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"path"
	"reflect"
	"slices"

	"github.com/kubevet/kubevet/internal/cluster"
	"github.com/kubevet/kubevet/internal/deploy"
	"github.com/kubevet/kubevet/internal/manifest"
	"github.com/kubevet/kubevet/internal/parallel"
)

// Pair is one object of a cluster before and after the change. Before is nil if it was added, and After if it was removed.
type Pair struct {
	Before, After *deploy.Object
	// IsEdited says that the two differ, or that one is nil.
	IsEdited bool
	// IsMoved says that another deployment holds it now, or that it lands elsewhere.
	IsMoved bool
	// isReached says that something besides its content can change its verdict.
	isReached bool
}

func (p *Pair) isNewlyDeployed() bool {
	return p.Before != nil && p.After != nil && p.Before.Deployment.Origin == nil && p.After.Deployment.Origin != nil
}

type objectKey struct {
	deployment *deploy.Deployment
	resource   *manifest.Resource
}

// PairOf returns the pair that an object of either tree is in, or nil.
func (c *Change) PairOf(o *deploy.Object) *Pair {
	if o == nil {
		return nil
	}
	return c.pairs[objectKey{o.Deployment, o.Resource}]
}

// matcher gives objects that may be the same one the same key, and "" to one that it cannot speak for.
type matcher struct {
	key func(*cluster.Model, *deploy.Object) string
	// isGuess says that it pairs objects only where no others have their key.
	isGuess bool
}

// matchers go from the surest to the loosest. An object of a known cluster is the
// same wherever it is written; for the others, the place and the content have to tell.
func matchers() []matcher {
	written := func(o *deploy.Object) string {
		return fmt.Sprint(o.Group(), " ", o.Kind, " ", o.Namespace, " ", o.StableName(), "\n")
	}
	identity := func(model *cluster.Model, o *deploy.Object) string {
		namespace := o.Destination()
		if o.Namespace == "" && namespace != "" && model.Create(o, model.Scope(o)).ClusterScoped {
			namespace = ""
		}
		return fmt.Sprint(o.Group(), " ", o.Kind, " ", namespace, " ", o.StableName(), "\n")
	}
	return []matcher{
		{key: func(_ *cluster.Model, o *deploy.Object) string {
			return written(o) + o.Destination() + "\n" + o.Deployment.ID()
		}},
		{key: func(model *cluster.Model, o *deploy.Object) string {
			if again := model.RenderedAgain(o); again == nil || again.Name == o.Name {
				return ""
			}
			return "a random name of " + o.Kind + " " + o.Template + "\n" + o.Deployment.ID()
		}},
		{key: func(model *cluster.Model, o *deploy.Object) string {
			if !o.Deployment.Cluster.IsKnown() {
				return ""
			}
			return identity(model, o) + o.Deployment.Cluster.String()
		}},
		{key: func(model *cluster.Model, o *deploy.Object) string {
			return identity(model, o) + cmp.Or(o.File, o.Deployment.Path)
		}},
		{key: func(_ *cluster.Model, o *deploy.Object) string { return written(o) + cmp.Or(o.File, o.Deployment.Path) }, isGuess: true},
		{key: func(model *cluster.Model, o *deploy.Object) string {
			content, _ := json.Marshal(o.Object) // it came from JSON or YAML
			return fmt.Sprint(identity(model, o), sha256.Sum256(content))
		}},
		{key: func(model *cluster.Model, o *deploy.Object) string {
			return identity(model, o) + path.Base(o.Deployment.Path)
		}, isGuess: true},
		{key: identity, isGuess: true},
	}
}

func (c *Change) pairObjects() {
	objectsOf := func(model *cluster.Model) []*deploy.Object {
		return slices.Concat(parallel.MapN(model.Renderer.Width(), c.Reached(model.Snapshot.Deployments), func(d *deploy.Deployment) []*deploy.Object { return model.Objects(d) })...)
	}
	both := parallel.Map([]*cluster.Model{c.Base, c.Head}, objectsOf)
	before, after := both[0], both[1]
	c.Pairs = nil
	for _, one := range matchers() {
		if len(before) > 0 && len(after) > 0 {
			before, after = c.match(one, before, after)
		}
	}
	for _, o := range before {
		c.Pairs = append(c.Pairs, &Pair{Before: o})
	}
	for _, o := range after {
		c.Pairs = append(c.Pairs, &Pair{After: o})
	}
	var settings parallel.Memo[*deploy.Deployment, string]
	c.pairs = make(map[objectKey]*Pair, 2*len(c.Pairs))
	for _, pair := range c.Pairs {
		if pair.Before == nil || pair.After == nil {
			pair.IsEdited, pair.isReached = true, true
		} else {
			from, to := pair.Before.Deployment, pair.After.Deployment
			pair.IsEdited = pair.Before.Resource != pair.After.Resource && !reflect.DeepEqual(pair.Before.Object, pair.After.Object)
			pair.IsMoved = from.ID() != to.ID() || from.IsFragment != to.IsFragment || pair.Before.Destination() != pair.After.Destination()
			pair.isReached = pair.IsMoved || settings.Get(from, from.Settings) != settings.Get(to, to.Settings)
		}
		for _, o := range []*deploy.Object{pair.Before, pair.After} {
			if o != nil {
				c.pairs[objectKey{o.Deployment, o.Resource}] = pair
			}
		}
	}
}

// match pairs the objects that have the same key and may be in the same cluster, and returns the rest.
func (c *Change) match(by matcher, before, after []*deploy.Object) (removed, added []*deploy.Object) {
	type bucket struct {
		before []*deploy.Object
		after  int
	}
	buckets, isPaired := map[string]*bucket{}, map[*deploy.Object]bool{}
	for i, key := range parallel.Map(before, func(o *deploy.Object) string { return by.key(c.Base, o) }) {
		if buckets[key] == nil {
			buckets[key] = new(bucket)
		}
		buckets[key].before = append(buckets[key].before, before[i])
	}
	delete(buckets, "")
	keys := parallel.Map(after, func(o *deploy.Object) string { return by.key(c.Head, o) })
	for _, key := range keys {
		if same := buckets[key]; same != nil {
			same.after++
		}
	}
	for i, o := range after {
		same := buckets[keys[i]]
		if same == nil || by.isGuess && (len(same.before) != 1 || same.after != 1) {
			continue
		}
		if j := slices.IndexFunc(same.before, func(old *deploy.Object) bool { return old.Deployment.Cluster.MayBe(o.Deployment.Cluster) }); j >= 0 {
			c.Pairs, isPaired[o], isPaired[same.before[j]] = append(c.Pairs, &Pair{Before: same.before[j], After: o}), true, true
			same.before[j] = same.before[0]
			same.before = same.before[1:]
		}
	}
	wasPaired := func(o *deploy.Object) bool { return isPaired[o] }
	return slices.DeleteFunc(before, wasPaired), slices.DeleteFunc(after, wasPaired)
}
