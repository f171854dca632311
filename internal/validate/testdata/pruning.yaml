# Each way in which nulls, defaults and unknown fields combine.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: corners.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Corner, plural: corners}
  versions:
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          properties:
            nullable: {type: string, nullable: true}
            nullableWithDefault: {type: string, nullable: true, default: text}
            nestedDefaults:
              type: object
              default: {}
              properties:
                size: {type: integer, default: 1}
                inner: {type: object, default: {}, properties: {ratio: {type: number, default: 0.5}}}
            itemsWithDefault: {type: array, items: {type: object, default: {}, properties: {port: {type: integer, default: 80}}}}
            nullableItems: {type: array, items: {type: string, nullable: true, default: text}}
            valuesWithDefault: {type: object, additionalProperties: {type: object, default: {}, properties: {lit: {type: boolean, default: false}}}}
            nullableValues: {type: object, additionalProperties: {type: string, nullable: true}}
            anyValues: {type: object, additionalProperties: true}
            anything: {x-kubernetes-preserve-unknown-fields: true}
            closedInOpen:
              type: object
              x-kubernetes-preserve-unknown-fields: true
              properties:
                closed: {type: object, properties: {name: {type: string, default: text}}}
            openList:
              type: array
              x-kubernetes-preserve-unknown-fields: true
              items: {type: object, properties: {closed: {type: object}}}
            embedded:
              type: object
              x-kubernetes-embedded-resource: true
              properties:
                spec: {type: object, properties: {limit: {x-kubernetes-int-or-string: true, default: 1}}}
    - name: v2
      served: true
      storage: false
      schema:
        openAPIV3Schema:
          type: object
          x-kubernetes-preserve-unknown-fields: true
          properties:
            spec: {type: object, default: {}, properties: {size: {type: integer, default: 1}}}
