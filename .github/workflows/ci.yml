name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    # Debian 12 packages every release of MLIR that the tests need. This image adds Node.js 22 to it.
    container: node:22-bookworm
    steps:
      - uses: actions/checkout@v7
      - run: .ci/run
