apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: replicas-v1}
spec:
  failurePolicy: Fail
  paramKind: {apiVersion: v1, kind: ConfigMap}
  matchConstraints:
    resourceRules: [{apiGroups: [apps], apiVersions: [v1], operations: [CREATE], resources: [deployments]}]
  variables: [{name: count, expression: object.spec.replicas}]
  validations: [{expression: variables.count <= 5, message: too many, reason: Invalid}]
  auditAnnotations: [{key: count, valueExpression: string(variables.count)}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: replicas-v1}
spec:
  policyName: absent
  validationActions: [Deny, Audit]
  paramRef: {name: limits, parameterNotFoundAction: Allow}
  matchResources: {namespaceSelector: {matchLabels: {team: shop}}}
---
apiVersion: admissionregistration.k8s.io/v1beta1
kind: ValidatingAdmissionPolicy
metadata: {name: replicas-v1beta1}
spec:
  failurePolicy: Fail
  paramKind: {apiVersion: v1, kind: ConfigMap}
  matchConstraints:
    resourceRules: [{apiGroups: [apps], apiVersions: [v1], operations: [CREATE], resources: [deployments]}]
  variables: [{name: count, expression: object.spec.replicas}]
  validations: [{expression: variables.count <= 5, message: too many, reason: Invalid}]
  auditAnnotations: [{key: count, valueExpression: string(variables.count)}]
---
apiVersion: admissionregistration.k8s.io/v1beta1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: replicas-v1beta1}
spec:
  policyName: absent
  validationActions: [Deny, Audit]
  paramRef: {name: limits, parameterNotFoundAction: Allow}
  matchResources: {namespaceSelector: {matchLabels: {team: shop}}}
---
apiVersion: admissionregistration.k8s.io/v1alpha1
kind: MutatingAdmissionPolicy
metadata: {name: label}
spec:
  reinvocationPolicy: Never
  matchConstraints:
    resourceRules: [{apiGroups: [example.com], apiVersions: [v1], operations: [CREATE], resources: [things]}]
  mutations:
    - patchType: JSONPatch
      jsonPatch: {expression: '[JSONPatch{op: "add", path: "/metadata/labels/seen", value: "yes"}]'}
---
apiVersion: admissionregistration.k8s.io/v1alpha1
kind: MutatingAdmissionPolicyBinding
metadata: {name: label}
spec: {policyName: absent}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: checks}
webhooks:
  - name: check.example.com
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: Ignore
    timeoutSeconds: 5
    clientConfig: {service: {namespace: default, name: check, path: /check, port: 443}, caBundle: aGVsbG8=}
    matchConditions: [{name: named, expression: has(object.metadata.name)}]
    rules: [{apiGroups: [example.com], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [things], scope: Namespaced}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata: {name: changes}
webhooks:
  - name: change.example.com
    admissionReviewVersions: [v1]
    sideEffects: NoneOnDryRun
    reinvocationPolicy: IfNeeded
    clientConfig: {url: "https://change.example.com/change"}
    objectSelector: {matchLabels: {change: "yes"}}
---
apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata: {name: v1.metrics.example.com}
spec:
  group: metrics.example.com
  version: v1
  groupPriorityMinimum: 100
  versionPriority: 10
  insecureSkipTLSVerify: true
  service: {namespace: default, name: metrics, port: 443}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: lamps.example.org}
spec:
  group: example.org
  scope: Namespaced
  names: {kind: Lamp, plural: lamps, singular: lamp, shortNames: [lp], categories: [all]}
  conversion: {strategy: None}
  versions:
    - name: v1
      served: true
      storage: true
      subresources: {status: {}, scale: {specReplicasPath: .spec.bulbs, statusReplicasPath: .status.bulbs}}
      additionalPrinterColumns: [{name: Bulbs, type: integer, jsonPath: .spec.bulbs}]
      selectableFields: [{jsonPath: .spec.colour}]
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              required: [bulbs]
              x-kubernetes-validations: [{rule: self.bulbs < 9, message: too bright}]
              properties:
                bulbs: {type: integer, minimum: 1}
                colour: {type: string, enum: [red, white], default: white}
                rooms: {type: array, x-kubernetes-list-type: set, items: {type: string, pattern: "^[a-z]+$"}}
                notes: {type: object, additionalProperties: {type: string}}
