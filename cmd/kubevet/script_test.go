package main

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"kubevet": main})
}

// TestScripts runs testdata/script against the real command.
func TestScripts(t *testing.T) {
	examples, err := filepath.Abs("../../testdata/examples")
	if err != nil {
		t.Fatal(err)
	}
	testscript.Run(t, testscript.Params{
		Dir:                 "../../testdata/script",
		RequireExplicitExec: true,
		RequireUniqueNames:  true,
		Setup: func(env *testscript.Env) error {
			// .ci/test-bare puts the image's kubevet in the place of this one.
			if dir := os.Getenv("SCRIPT_BIN"); dir != "" {
				env.Setenv("PATH", dir+string(os.PathListSeparator)+env.Getenv("PATH"))
			}
			env.Setenv("EXAMPLES", examples)
			env.Setenv("KUBEVET_CACHE_DIR", t.TempDir())
			env.Setenv("KUBEVET_NOTICES", "true") // so that scripts can see their lines
			// No script reaches the network unless it starts a server and says so.
			env.Setenv("KUBEVET_OFFLINE", "true")
			for _, role := range []string{"AUTHOR", "COMMITTER"} {
				env.Setenv("GIT_"+role+"_NAME", "test")
				env.Setenv("GIT_"+role+"_EMAIL", "test@example.invalid")
			}
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"exits":   exits,
			"replace": replace,
			"commit":  commit,
			"serve":   serve,
		},
	})
}

// exits CODE PROGRAM ARG... is exec for a command that must end with this very code.
func exits(script *testscript.TestScript, _ bool, args []string) {
	code := 0
	err := script.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		code, err = exit.ExitCode(), nil
	}
	script.Check(err)
	if strconv.Itoa(code) != args[0] {
		script.Fatalf("exit code %d, want %s", code, args[0])
	}
}
