# Gitea's runner and act use the classic builder, so this file uses nothing of BuildKit's.
ARG GO_IMAGE=golang:1.27
ARG BASE_IMAGE=scratch

FROM ${GO_IMAGE} AS build
ARG GOPROXY
ARG VERSION
WORKDIR /src
COPY . .
RUN CGO_ENABLED=0 go build -trimpath \
      -ldflags "-s -w -X github.com/kubevet/kubevet/internal/cli.version=${VERSION}" \
      -o /out/usr/local/bin/kubevet ./cmd/kubevet \
 && mkdir -p /out/etc/ssl/certs /out/usr/share/doc/kubevet \
 && mkdir -m 1777 /out/tmp \
 && cp /etc/ssl/certs/ca-certificates.crt /out/etc/ssl/certs/ \
 && cp LICENSE /out/usr/share/doc/kubevet/

# No USER: a container action has to run as root. No shell either, as dash
# would drop INPUT_FAIL-ON and its like from the environment.
FROM ${BASE_IMAGE}
COPY --from=build /out/ /
ENTRYPOINT ["/usr/local/bin/kubevet"]
CMD ["action"]
