name: Versions

on:
  push:
    branches: [main]
    paths: [pyproject.toml, Makefile]
  pull_request:
    paths: [pyproject.toml, Makefile]
  schedule:
    - cron: "0 4 * * 1"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  test:
    name: make ${{ matrix.target }}
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    strategy:
      fail-fast: false
      matrix:
        target: [lowest, newest]
    env:
      # The runners have no GPU, and little disk for CUDA's libraries.
      UV_TORCH_BACKEND: cpu
    steps:
      - uses: actions/checkout@v4
      - run: pipx install uv
      - run: sudo apt-get update -qq && sudo apt-get install -y -qq libhdf5-dev
        if: matrix.target == 'newest'
      - run: make ${{ matrix.target }}
