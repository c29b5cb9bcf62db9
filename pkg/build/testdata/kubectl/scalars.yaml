apiVersion: example.com/v1
kind: Release
metadata: {name: scalars}
spec:
  booleans: [y, Y, yes, Yes, YES, n, N, no, No, NO, on, On, ON, off, Off, OFF, true, True, FALSE, !!bool yes]
  text: ["no", 'on', !!str yes, yEs, nO, tRUE, =, 12:30:45, 1.2.3, 1e, 0x, 1e999, .]
  folded: >-
    no
  whole: [0644, 0o644, 089, 0xFF, 0b101, -0b11, -017, +5, 1_000, 9007199254740993, !!int "7"]
  huge: [12345678901234567890, 123456789012345678901234567890, 0xFFFFFFFFFFFFFFFF]
  fractions: [1.0, 1.10, .5, 5., 1e3, 1234e56, 1e-7, 1_0.5, !!float 1]
  times: [2024-01-02, 2024-01-02 03:04:05, 2024-01-02T03:04:05.10+02:00, !!timestamp 2024-01-02]
  nothing: [~, null, Null, NULL]
  empty:
  binary: !!binary aGVsbG8=
  anchored: &flag off
  alias: *flag
  keys: {on: a, No: b, "yes": c, 010: d, 1.10: e, 0x1F: f, 2024-01-02: g, 80: h, 1e3: i}
  moreKeys: {True: a, n: b}
  defaults: &defaults {a: 1, b: 1}
  mergeFirst: {<<: *defaults, a: 2}
  mergeLast: {a: 2, c: 2, <<: *defaults}
  mergeList: {b: 3, <<: [{b: 2}, *defaults]}
  mergeTwice: {<<: *defaults, <<: {a: 4}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: built-in}
spec:
  paused: yes
  template:
    spec:
      hostNetwork: no
      volumes: [{name: a, configMap: {name: a, optional: on}}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleList
items: [{metadata: {name: untyped}}]
