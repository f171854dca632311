apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: backups.example.com
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Backup, plural: backups}
  versions:
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              required: [schedule]
              properties:
                schedule: {type: string, enum: [hourly, daily, weekly]}
                keep: {type: integer, default: 7}
              x-kubernetes-validations:
                - rule: self.schedule != 'hourly' || self.keep >= 24
                  message: hourly backups must be kept for a day
