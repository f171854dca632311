# One CRD with every feature of a structural schema.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Widget, plural: widgets}
  versions:
    - name: v1alpha1
      served: false
      storage: false
      schema: {openAPIV3Schema: {type: object}}
    - name: v1beta1
      served: true
      storage: false
      deprecated: true
      deprecationWarning: example.com/v1beta1 Widget is deprecated; use v1
      schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}
    - name: v1
      served: true
      storage: true
      subresources: {status: {}, scale: {specReplicasPath: .spec.replicas, statusReplicasPath: .status.replicas}}
      schema:
        openAPIV3Schema:
          type: object
          required: [spec]
          x-kubernetes-validations: [{rule: "!self.metadata.name.endsWith('-x')", message: the name must not end in -x}]
          properties:
            metadata: {type: object, properties: {name: {type: string, maxLength: 20}}}
            status:
              type: object
              required: [phase]
              properties: {phase: {type: string, enum: [Ready]}, replicas: {type: integer}}
            spec:
              type: object
              description: What the widget should be.
              required: [size, mode]
              x-kubernetes-validations:
                - {rule: "!has(self.low) || !has(self.high) || self.low <= self.high", message: low must not exceed high, fieldPath: .low}
                - {rule: "self.mode != 'Manual' || has(self.replicas)", messageExpression: "'mode ' + self.mode + ' needs replicas'", reason: FieldValueRequired}
              properties:
                size: {type: string, enum: [Small, Large]}
                mode: {type: string, enum: [Auto, Manual], default: Auto}
                replicas: {type: integer}
                low: {type: integer, format: int32, minimum: 0}
                high: {type: integer, format: int64, maximum: 100, exclusiveMaximum: true}
                ratio: {type: number, multipleOf: 0.25}
                paused: {type: boolean, nullable: true}
                shade: {type: string, nullable: true, enum: [dark, light]}
                region:
                  type: string
                  maxLength: 16
                  x-kubernetes-validations: [{rule: self == oldSelf, message: region is immutable}]
                every:
                  type: string
                  format: duration
                  x-kubernetes-validations: [{rule: "self >= duration('1s')"}]
                since: {type: string, format: date-time}
                seed: {type: string, format: byte}
                host: {type: string, format: hostname}
                limit: {x-kubernetes-int-or-string: true, anyOf: [{type: integer}, {type: string}], pattern: "^[0-9]+%$"}
                tags: {type: array, maxItems: 4, x-kubernetes-list-type: set, items: {type: string, minLength: 1}}
                weights: {type: array, items: {type: integer, default: 1}}
                labels: {type: object, maxProperties: 3, additionalProperties: {type: string, maxLength: 8}}
                extra: {type: object, x-kubernetes-preserve-unknown-fields: true, properties: {known: {type: object, properties: {depth: {type: integer}}}}}
                anything: {x-kubernetes-preserve-unknown-fields: true}
                empty: {type: object}
                loose: {type: object, additionalProperties: true}
                template: {type: object, x-kubernetes-embedded-resource: true, x-kubernetes-preserve-unknown-fields: true}
                retry:
                  type: object
                  default: {}
                  properties: {times: {type: integer, default: 3, maximum: 9}}
                source:
                  type: object
                  oneOf: [{required: [url]}, {required: [path]}]
                  properties: {url: {type: string, pattern: "^https://"}, path: {type: string}}
                address:
                  type: object
                  properties: {type: {type: string, default: IP}, value: {type: string}}
                  oneOf:
                    - properties: {type: {enum: [IP]}, value: {anyOf: [{format: ipv4}, {format: ipv6}]}}
                    - properties: {type: {not: {enum: [IP]}}}
                ports:
                  type: array
                  maxItems: 8
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [port, protocol]
                  items:
                    type: object
                    required: [port]
                    properties:
                      port: {type: integer, minimum: 1, maximum: 65535}
                      protocol: {type: string, default: TCP, maxLength: 4}
                      weight:
                        type: integer
                        x-kubernetes-validations: [{rule: self >= oldSelf, message: weight may only grow}]
