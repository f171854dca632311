package main

import (
	"errors"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/kubevet/kubevet/internal/remote/remotetest"
)

// replace FILE OLD NEW edits the first OLD in a file. \n stands for a line break.
func replace(script *testscript.TestScript, _ bool, args []string) {
	old, updated := strings.ReplaceAll(args[1], `\n`, "\n"), strings.ReplaceAll(args[2], `\n`, "\n")
	text := script.ReadFile(args[0])
	if !strings.Contains(text, old) {
		script.Fatalf("%s does not hold %q", args[0], old)
	}
	script.Check(os.WriteFile(script.MkAbs(args[0]), []byte(strings.Replace(text, old, updated, 1)), 0o600))
}

// commit commits the current folder, making it a repository first.
func commit(script *testscript.TestScript, _ bool, _ []string) {
	script.Check(script.Exec("git", "init", "-q", "-b", "main"))
	script.Check(script.Exec("git", "add", "-A"))
	script.Check(script.Exec("git", "commit", "-q", "--allow-empty", "-m", "change"))
}

// serve DIR serves a folder and its charts on loopback as $SERVER, and lets kubevet go online.
func serve(script *testscript.TestScript, _ bool, args []string) {
	server := httptest.NewServer(remotetest.New(script.MkAbs(args[0])))
	script.Defer(server.Close)
	script.Setenv("SERVER", server.URL)
	script.Setenv("KUBEVET_OFFLINE", "false")
}

func writeFiles(t testing.TB, dir string, files map[string]string) {
	t.Helper()
	for name, text := range files {
		name = filepath.Join(dir, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(name), 0o755), os.WriteFile(name, []byte(text), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
}
