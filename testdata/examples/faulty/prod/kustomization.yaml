namespace: web
resources:
  - ../base
patches:
  - path: patch.yaml
