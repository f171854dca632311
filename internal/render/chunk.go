package render

import (
	"github.com/kubevet/kubevet/internal/deploy"
	"github.com/kubevet/kubevet/internal/manifest"
)

// ReadChunk reads one document as if it stood in a plain file of a deployment.
func ReadChunk(d *deploy.Deployment, file string, chunk manifest.Chunk) Batch {
	return deployedFile(file, d).documents(chunk.Text, []manifest.Chunk{chunk})[0].parse()
}
