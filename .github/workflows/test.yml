name: Test

on:
  push:
    branches: [main]
  pull_request:
  # A new release of a library can break STEP without any commit here.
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
          python-version-file: .python-version
      - run: make test

  napari:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version-file: .python-version
      - run: >-
          sudo apt-get update && sudo apt-get install -y xvfb libegl1 libgl1 libgl1-mesa-dri libxkbcommon-x11-0
          libxcb-cursor0 libxcb-icccm4 libxcb-image0 libxcb-keysyms1 libxcb-render-util0 libxcb-shape0
      - run: xvfb-run -a -s "-screen 0 1400x900x24" make test-napari
      # The runner has Chrome. The flag turns a skip into a failure.
      - run: build/napari/bin/python -m pytest -q --require-display tests/report/test_browser.py
