name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  check:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
          cache: pip
          cache-dependency-path: pyproject.toml
      - name: Put micromamba on the PATH, to install talosctl, age, sops and helm
        uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - name: Linters, tests and a fresh install
        run: |
          sudo apt-get update --quiet
          .ci/run
      - name: The kernel judge, which needs root
        run: |
          sudo apt-get install --yes --quiet iproute2 nftables
          sudo TALM_REQUIRE_KERNEL=1 PATH="$PWD/.judges/bin:$PATH" .venv/bin/pytest tests/kernel
