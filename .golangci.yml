version: "2"

run:
  # A second run waits for the first.
  allow-serial-runners: true

linters:
  default: none
  enable:
    - bodyclose
    - depguard
    - errcheck
    - errorlint
    - exhaustive
    - govet
    - ineffassign
    - misspell
    - modernize
    - nilerr
    - staticcheck
    - unused
  settings:
    # Imports run one way. A layer imports only those after it in:
    # cli, review, status, deliver, agent, relay, build, render, steering, source, kube, fleet, object, contract, text.
    depguard:
      rules:
        review:
          files: ["**/pkg/review/**"]
          deny: [&cli {pkg: github.com/exclave-dev/exclave/pkg/cli, desc: it is a higher layer}]
        status:
          files: ["**/pkg/status/**"]
          deny: [*cli,
            &review {pkg: github.com/exclave-dev/exclave/pkg/review, desc: it is a higher layer}]
        deliver:
          files: ["**/pkg/deliver/**"]
          deny: [*cli, *review,
            &status {pkg: github.com/exclave-dev/exclave/pkg/status, desc: it is a higher layer}]
        agent:
          files: ["**/pkg/agent/**"]
          deny: [*cli, *review, *status,
            &deliver {pkg: github.com/exclave-dev/exclave/pkg/deliver, desc: it is a higher layer}]
        relay:
          files: ["**/pkg/relay/**"]
          deny: [*cli, *review, *status, *deliver,
            &agent {pkg: github.com/exclave-dev/exclave/pkg/agent, desc: it is a higher layer}]
        build:
          files: ["**/pkg/build/**"]
          deny: [*cli, *review, *status, *deliver, *agent,
            &relay {pkg: github.com/exclave-dev/exclave/pkg/relay, desc: it is a higher layer}]
        render:
          files: ["**/pkg/render/**"]
          deny: [*cli, *review, *status, *deliver, *agent, *relay,
            &build {pkg: github.com/exclave-dev/exclave/pkg/build, desc: it is a higher layer}]
        steering:
          files: ["**/pkg/steering/**"]
          deny: [*cli, *review, *status, *deliver, *agent, *relay, *build,
            &render {pkg: github.com/exclave-dev/exclave/pkg/render, desc: it is a higher layer}]
        source:
          files: ["**/pkg/source/**"]
          deny: [*cli, *review, *status, *deliver, *agent, *relay, *build, *render,
            &steering {pkg: github.com/exclave-dev/exclave/pkg/steering, desc: it is a higher layer}]
        kube:
          files: ["**/pkg/kube/**"]
          deny: [*cli, *review, *status, *deliver, *agent, *relay, *build, *render, *steering,
            &source {pkg: github.com/exclave-dev/exclave/pkg/source, desc: it is a higher layer}]
        fleet:
          files: ["**/pkg/fleet/**"]
          deny: [*cli, *review, *status, *deliver, *agent, *relay, *build, *render, *steering, *source,
            &kube {pkg: github.com/exclave-dev/exclave/pkg/kube, desc: it is a higher layer}]
        object:
          files: ["**/pkg/object/**"]
          deny: [*cli, *review, *status, *deliver, *agent, *relay, *build, *render, *steering, *source, *kube,
            &fleet {pkg: github.com/exclave-dev/exclave/pkg/fleet, desc: it is a higher layer}]
        contract:
          files: ["**/pkg/contract/**"]
          deny: [*cli, *review, *status, *deliver, *agent, *relay, *build, *render, *steering, *source, *kube, *fleet,
            &object {pkg: github.com/exclave-dev/exclave/pkg/object, desc: it is a higher layer}]
        text:
          files: ["**/pkg/text/**"]
          deny: [*cli, *review, *status, *deliver, *agent, *relay, *build, *render, *steering, *source, *kube, *fleet, *object,
            &contract {pkg: github.com/exclave-dev/exclave/pkg/contract, desc: it is a higher layer}]
    exhaustive:
      default-signifies-exhaustive: true
  exclusions:
    presets:
      - std-error-handling

formatters:
  enable:
    - gofmt

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
