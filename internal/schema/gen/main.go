// Command gen writes the digest of the Kubernetes API that kubevet embeds.
//
// Give it the /openapi/v2 of a kube-apiserver of the default version that was
// started with --runtime-config=api/all=true and --feature-gates=AllAlpha=true,AllBeta=true:
//
//	kubectl get --raw /openapi/v2 | go run ./internal/schema/gen internal/schema/kubernetes.json
package main

import (
	"errors"
	"io"
	"log"
	"os"

	"github.com/kubevet/kubevet/internal/schema"
)

func main() {
	if err := run(os.Args[1:]); err != nil {
		log.Fatal(err)
	}
}

func run(arguments []string) error {
	if len(arguments) != 1 {
		return errors.New("usage: gen OUTPUT < swagger.json")
	}
	swagger, err := io.ReadAll(os.Stdin)
	if err != nil {
		return err
	}
	digest, err := schema.Digest(swagger)
	if err != nil {
		return err
	}
	return os.WriteFile(arguments[0], digest, 0o666)
}
