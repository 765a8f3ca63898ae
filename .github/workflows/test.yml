name: test

on:
  push:
    branches: ['**']
  pull_request:
  schedule:
    - cron: '17 4 * * 1'
  workflow_dispatch:

permissions:
  contents: read

jobs:
  all:
    if: github.event_name != 'schedule'
    runs-on: ubuntu-24.04
    container:
      image: rust:1.100-bookworm
      options: --init
    timeout-minutes: 75
    steps:
      - uses: actions/checkout@v7
        with:
          # The test of upgrading builds the previous release.
          fetch-depth: 0
      - uses: actions/setup-node@v7
        with:
          node-version: 26
      - run: apt-get update && apt-get install -y python3-venv && rustup component add clippy rustfmt
      - run: git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - run: .ci/run

  arm:
    if: github.event_name != 'schedule'
    runs-on: ubuntu-24.04-arm
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v7
      - run: rustup default 1.100 && make test-rust

  series-between:
    if: github.event_name == 'schedule' || github.event_name == 'workflow_dispatch'
    strategy:
      matrix:
        series: ['3.13.7', '4.1.3']
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-node@v7
        with:
          node-version: 26
      - run: rustup default 1.100 && make test-broker SERIES=${{ matrix.series }}

  newest-rabbitmq:
    if: github.event_name == 'schedule' || github.event_name == 'workflow_dispatch'
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-node@v7
        with:
          node-version: 26
      - uses: erlef/setup-beam@v1
        with:
          otp-version: '27'
      - run: rustup default 1.100
      - name: Download the newest RabbitMQ
        env:
          GH_TOKEN: ${{ github.token }}
        # By number: the release that is marked as the latest can be a patch of an older series.
        run: |
          tag=$(gh release list --repo rabbitmq/rabbitmq-server --exclude-pre-releases --json tagName --jq '.[].tagName' | sort -V | tail -n 1)
          gh release download "$tag" --repo rabbitmq/rabbitmq-server --pattern "rabbitmq-server-generic-unix-${tag#v}.tar.xz" --output broker.tar.xz
          mkdir "$RUNNER_TEMP/rabbitmq"
          tar -xf broker.tar.xz --strip-components 1 -C "$RUNNER_TEMP/rabbitmq"
      # The archive is built as for a release, and only the tests get the new broker.
      - run: make dist cli example-plugin node_modules
      - run: RABBITMQ_HOME="$RUNNER_TEMP/rabbitmq" node --test --test-concurrency=2 test/*.test.js
