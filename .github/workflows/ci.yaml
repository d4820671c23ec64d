name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  test:
    name: Lint and test, end to end on kind with OpenSearch 3.8
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    env:
      HYBRIDRAG_ROUTE: kind
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - uses: helm/kind-action@v1
        with:
          install_only: true
      - name: Install skaffold
        run: |
          curl --fail --silent --show-error --location --output skaffold \
            https://github.com/GoogleContainerTools/skaffold/releases/download/v2.24.0/skaffold-linux-amd64
          sudo install skaffold /usr/local/bin && rm skaffold
      - run: .ci/run

  image:
    name: Build the image for amd64 and arm64
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: docker/setup-qemu-action@v3
      - uses: docker/setup-buildx-action@v3
      - uses: docker/build-push-action@v6
        with:
          context: .
          platforms: linux/amd64,linux/arm64
          push: false
