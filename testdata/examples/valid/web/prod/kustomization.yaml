namespace: web
resources:
  - ../base
  - backup.yaml
replicas:
  - name: web
    count: 3
