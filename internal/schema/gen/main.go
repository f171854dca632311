// Command gen writes the digest of the Kubernetes API that kubevet embeds.
//
// Give it the /openapi/v2 of a kube-apiserver of the default version that was
// started with --runtime-config=api/all=true and --feature-gates=AllAlpha=true,AllBeta=true:
//
//	kubectl get --raw /openapi/v2 | go run ./internal/schema/gen >digest.json && mv digest.json internal/schema/kubernetes.json
package main

import (
	"io"
	"log"
	"os"

	"github.com/kubevet/kubevet/internal/schema"
)

func main() {
	swagger, err := io.ReadAll(os.Stdin)
	if err != nil {
		log.Fatal(err)
	}
	digest, err := schema.Digest(swagger, false)
	if err == nil {
		_, err = os.Stdout.Write(digest)
	}
	if err != nil {
		log.Fatal(err)
	}
}
