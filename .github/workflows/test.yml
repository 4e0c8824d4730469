name: Test

on:
  push:
    branches: [main]
  pull_request:
  # A new release of a library can break the newest end without any commit here.
  schedule:
    - cron: "17 5 * * 1"

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: make test

  ends:
    strategy:
      fail-fast: false
      matrix:
        end: [oldest, newest]
    runs-on: ubuntu-latest
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
      - uses: astral-sh/setup-uv@v6
      - run: make test-${{ matrix.end }}
