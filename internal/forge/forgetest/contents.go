package forgetest

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
)

// routeContents adds the endpoints that read the repository.
func (g *GitHub) routeContents(route func(method, path, permission string, handle http.HandlerFunc)) {
	route("GET", "pulls/7", "", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `{"head": {"sha": %q}}`, g.Commit("change"))
	})
	route("GET", "pulls/7/files", "", func(w http.ResponseWriter, r *http.Request) { page(w, r, g.changedFiles("main...change")) })
	route("GET", "tarball/{sha}", "contents", func(w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, g.files.URL+"/"+r.PathValue("sha")+"?token=signed", http.StatusFound)
	})
	route("GET", "compare/{range}", "contents", func(w http.ResponseWriter, r *http.Request) {
		base, head, _ := strings.Cut(r.PathValue("range"), "...")
		files, _ := json.Marshal(g.changedFiles(r.PathValue("range"))) // maps of strings cannot fail
		fmt.Fprintf(w, `{"merge_base_commit": {"sha": %q}, "files": %s}`, g.Origin.Git("merge-base", base, head), files)
	})
	route("GET", "git/commits/{sha}", "contents", func(w http.ResponseWriter, r *http.Request) {
		var parents []map[string]string
		for parent := range strings.FieldsSeq(g.Origin.Git("rev-parse", r.PathValue("sha")+"^@")) {
			parents = append(parents, map[string]string{"sha": parent})
		}
		reply(w, http.StatusOK, map[string][]map[string]string{"parents": parents})
	})
	route("GET", "contents/{path...}", "contents", func(w http.ResponseWriter, r *http.Request) {
		switch ref, path := r.FormValue("ref"), r.PathValue("path"); {
		case g.Origin.Git("ls-tree", ref, "--", path) == "":
			Refuse(w, http.StatusNotFound, "Not Found")
		case !strings.Contains(r.Header.Get("Accept"), ".raw"):
			reply(w, http.StatusOK, map[string][]byte{"content": g.Origin.Output("show", ref+":"+path)})
		default:
			_, _ = w.Write(g.Origin.Output("show", ref+":"+path))
		}
	})
}

func (g *GitHub) changedFiles(commits string) []map[string]string {
	names := strings.Split(g.Origin.Git("diff", "-M", "--name-only", "-z", commits), "\x00")
	var files []map[string]string
	for i, section := range strings.Split("\n"+g.Origin.Git("diff", "-M", "--full-index", commits), "\ndiff --git ")[1:] {
		header, hunks, hasHunks := strings.Cut(section, "\n@@")
		file := map[string]string{"filename": names[i]}
		if hasHunks {
			_, index, _ := strings.Cut(header, "\nindex ")
			file["sha"], file["patch"] = index[len("..")+40:][:40], "@@"+hunks
		}
		files = append(files, file)
	}
	return files
}
