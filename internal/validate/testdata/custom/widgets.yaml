apiVersion: example.com/v1
kind: Widget
metadata: {name: full, namespace: default, labels: {app: shop}}
spec:
  size: Small
  mode: Manual
  replicas: 2
  low: 1
  high: 5
  ratio: 0.5
  paused: null
  shade: dark
  region: north
  every: 1m30s
  since: "2025-01-02T03:04:05Z"
  seed: aGVsbG8=
  host: shop.example.com
  limit: 50%
  tags: [a, b]
  weights: [2, null]
  labels: {example.com/tier: front}
  extra: {known: {depth: 1}, free: {form: [1]}}
  anything: [1, {two: 2}]
  empty: {}
  loose: {a: 1, b: [x]}
  template: {apiVersion: v1, kind: ConfigMap, metadata: {name: inner, labels: {app: shop}}, data: {a: b}}
  retry: {times: 2}
  source: {url: "https://example.com"}
  address: {value: 192.0.2.1}
  ports: [{port: 80, weight: 5}, {port: 80, protocol: UDP}]
status: {phase: Ready}
---
apiVersion: example.com/v1
kind: Widget
metadata: {name: least}
spec: {size: Large, limit: 3, source: null}
