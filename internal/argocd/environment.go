package argocd

import "os"

// standInRevision takes the place of the commit being synced, so that renders do not vary with it.
const standInRevision = "abcdef0123456789abcdef0123456789abcdef01"

// substitute expands the variables of Argo CD's build environment.
func (s *source) substitute(text string) string {
	return os.Expand(text, func(variable string) string {
		switch variable {
		case "$":
			return "$"
		case "ARGOCD_APP_NAME":
			return s.app.name()
		case "ARGOCD_APP_NAMESPACE":
			return s.app.namespace()
		case "ARGOCD_APP_PROJECT_NAME":
			return textAt(s.app.object, "spec", "project")
		case "ARGOCD_APP_REVISION":
			return standInRevision
		case "ARGOCD_APP_REVISION_SHORT":
			return standInRevision[:7]
		case "ARGOCD_APP_REVISION_SHORT_8":
			return standInRevision[:8]
		case "ARGOCD_APP_SOURCE_PATH":
			return s.spec.Path
		case "ARGOCD_APP_SOURCE_REPO_URL":
			return s.spec.RepoURL
		case "ARGOCD_APP_SOURCE_TARGET_REVISION":
			return s.spec.TargetRevision
		}
		return ""
	})
}

func (s *source) substituteAll(pairs map[string]string) map[string]string {
	for key, value := range pairs {
		pairs[key] = s.substitute(value)
	}
	return pairs
}
