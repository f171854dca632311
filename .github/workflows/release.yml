# See docs/releasing.md. The workflow makes the tag itself, because the tagged
# action.yml has to name a digest that exists only once the image is pushed.
name: Release

on:
  workflow_dispatch:
    inputs:
      version:
        description: The version to release, such as v1.2.3
        required: true

permissions:
  contents: read

concurrency: release

env:
  VERSION: ${{ inputs.version }}
  IMAGE: ${{ vars.IMAGE }}

jobs:
  test:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - name: Check the version and the image's name
        run: |
          [[ $VERSION =~ ^v[0-9]+\.[0-9]+\.[0-9]+$ ]] || { echo "::error::The version must look like v1.2.3"; exit 1; }
          [[ $IMAGE == */* ]] || { echo "::error::Set the repository variable IMAGE to REGISTRY/OWNER/kubevet"; exit 1; }
          [[ -z $(git ls-remote --tags origin "$VERSION") ]] || { echo "::error::$VERSION is already released"; exit 1; }
      - uses: actions/setup-go@v5
        with:
          go-version-file: go.mod
      - run: go test ./...

  build:
    needs: test
    strategy:
      matrix:
        include:
          - {arch: amd64, runner: ubuntu-24.04}
          - {arch: arm64, runner: ubuntu-24.04-arm}
    runs-on: ${{ matrix.runner }}
    permissions:
      contents: read
      packages: write
    env:
      ARCH: ${{ matrix.arch }}
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - name: Build and try the image
        run: |
          docker build --build-arg VERSION -t "$IMAGE:$VERSION-$ARCH" .
          docker run --rm --network=none -v "$PWD/testdata/examples:/examples:ro" "$IMAGE:$VERSION-$ARCH" check /examples/valid
      - name: Take the binary from the image
        run: |
          docker cp "$(docker create "$IMAGE:$VERSION-$ARCH"):/usr/local/bin/kubevet" kubevet
          tar -czf "kubevet-$VERSION-linux-$ARCH.tar.gz" kubevet LICENSE
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.arch }}
          path: kubevet-*.tar.gz
      - name: Push the image
        env:
          REGISTRY_USER: ${{ vars.REGISTRY_USER || github.actor }}
          REGISTRY_TOKEN: ${{ secrets.REGISTRY_TOKEN || github.token }}
        run: |
          docker login "${IMAGE%%/*}" --username "$REGISTRY_USER" --password-stdin <<<"$REGISTRY_TOKEN"
          docker push "$IMAGE:$VERSION-$ARCH"

  publish:
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
      packages: write
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with:
          path: dist
          merge-multiple: true
      - name: Join the two images, and point action.yml at the result
        env:
          REGISTRY_USER: ${{ vars.REGISTRY_USER || github.actor }}
          REGISTRY_TOKEN: ${{ secrets.REGISTRY_TOKEN || github.token }}
        run: |
          docker login "${IMAGE%%/*}" --username "$REGISTRY_USER" --password-stdin <<<"$REGISTRY_TOKEN"
          docker buildx imagetools create --tag "$IMAGE:$VERSION" "$IMAGE:$VERSION-amd64" "$IMAGE:$VERSION-arm64"
          digest=$(docker buildx imagetools inspect "$IMAGE:$VERSION" --format '{{json .Manifest}}' | jq -er .digest)
          .ci/pin-action action.yml "$IMAGE@$digest"
          echo "$IMAGE@$digest" >dist/image.txt
      - name: Tag and release
        env:
          GH_TOKEN: ${{ github.token }}
        shell: bash
        run: |
          (cd dist && sha256sum kubevet-*.tar.gz image.txt >SHA256SUMS)
          git -c user.name="$GITHUB_ACTOR" -c user.email="$GITHUB_ACTOR@users.noreply.github.com" \
            commit -m "Release $VERSION" action.yml
          git tag "$VERSION"
          git push origin "refs/tags/$VERSION"
          gh release create "$VERSION" --verify-tag --generate-notes dist/*
