apiVersion: v1
kind: Namespace
metadata: {name: shop, labels: {team: shop}}
spec: {finalizers: [kubernetes]}
---
apiVersion: v1
kind: Node
metadata: {name: node-a}
spec:
  podCIDR: 192.0.2.0/24
  podCIDRs: [192.0.2.0/24]
  taints: [{key: dedicated, value: shop, effect: NoSchedule}]
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: shop}
automountServiceAccountToken: false
imagePullSecrets: [{name: pull}]
---
apiVersion: v1
kind: LimitRange
metadata: {name: limits}
spec:
  limits:
    - {type: Container, min: {cpu: 10m}, max: {cpu: "2"}, default: {cpu: "1"}, defaultRequest: {cpu: 100m}, maxLimitRequestRatio: {cpu: "20"}}
    - {type: PersistentVolumeClaim, max: {storage: 1Ti}}
---
apiVersion: v1
kind: ResourceQuota
metadata: {name: quota}
spec:
  hard: {pods: "20", requests.cpu: "8"}
  scopes: [NotTerminating]
  scopeSelector: {matchExpressions: [{scopeName: PriorityClass, operator: In, values: [high]}]}
---
apiVersion: v1
kind: Event
metadata: {name: started, namespace: default}
involvedObject: {kind: Pod, namespace: default, name: shop}
reason: Started
type: Normal
firstTimestamp: "2025-01-02T03:04:05Z"
---
apiVersion: events.k8s.io/v1
kind: Event
metadata: {name: pulled, namespace: default}
eventTime: "2025-01-02T03:04:05.000000Z"
regarding: {kind: Pod, namespace: default, name: shop}
reportingController: example.com/shop
reportingInstance: one
action: Pull
reason: Pulled
type: Normal
---
apiVersion: node.k8s.io/v1
kind: RuntimeClass
metadata: {name: sandbox}
handler: runsc
overhead: {podFixed: {cpu: 100m}}
scheduling: {nodeSelector: {sandbox: "yes"}, tolerations: [{key: sandbox, operator: Exists}]}
---
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata: {name: high}
value: 1000
preemptionPolicy: Never
---
apiVersion: coordination.k8s.io/v1
kind: Lease
metadata: {name: leader}
spec: {holderIdentity: one, leaseDurationSeconds: 15, leaseTransitions: 2, renewTime: "2025-01-02T03:04:05.000000Z"}
---
apiVersion: coordination.k8s.io/v1beta1
kind: LeaseCandidate
metadata: {name: one}
spec: {leaseName: leader, binaryVersion: 1.33.0, emulationVersion: 1.33.0, strategy: OldestEmulationVersion}
---
apiVersion: coordination.k8s.io/v1alpha2
kind: LeaseCandidate
metadata: {name: two}
spec: {leaseName: leader, binaryVersion: 1.33.0, emulationVersion: 1.33.0, strategy: OldestEmulationVersion}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: reader}
rules: [{apiGroups: [""], resources: [pods], resourceNames: [shop], verbs: [get]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: "shop:reader"}
aggregationRule: {clusterRoleSelectors: [{matchLabels: {aggregate: shop}}]}
rules: [{nonResourceURLs: [/metrics], verbs: [get]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: reader}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: reader}
subjects: [{kind: ServiceAccount, name: shop}, {apiGroup: rbac.authorization.k8s.io, kind: Group, name: staff}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: reader}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: view}
subjects: [{kind: ServiceAccount, name: shop, namespace: default}]
---
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: FlowSchema
metadata: {name: shop}
spec:
  priorityLevelConfiguration: {name: shop}
  matchingPrecedence: 500
  distinguisherMethod: {type: ByUser}
  rules:
    - subjects: [{kind: ServiceAccount, serviceAccount: {name: shop, namespace: default}}]
      resourceRules: [{verbs: [list], apiGroups: [""], resources: [pods], namespaces: [default]}]
      nonResourceRules: [{verbs: [get], nonResourceURLs: [/healthz]}]
---
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: PriorityLevelConfiguration
metadata: {name: shop}
spec:
  type: Limited
  limited:
    nominalConcurrencyShares: 10
    lendablePercent: 50
    limitResponse: {type: Queue, queuing: {queues: 16, handSize: 4, queueLengthLimit: 50}}
---
apiVersion: certificates.k8s.io/v1
kind: CertificateSigningRequest
metadata: {name: shop}
spec:
  signerName: example.com/signer
  expirationSeconds: 3600
  usages: [client auth]
  request: LS0tLS1CRUdJTiBDRVJUSUZJQ0FURSBSRVFVRVNULS0tLS0KTUlHUk1FVUNBUUF3RWpFUU1BNEdBMVVFQXd3SFpYaGhiWEJzWlRBcU1BVUdBeXRsY0FNaEFGL09PaXJFNGltTApId096Y2ptU29PYytsMTZ0WWxjUGtLNHJBcStKM0ZNb29BQXdCUVlESzJWd0EwRUFpMkY3emQxbENvNHBjTTBOClhDZDJsSTkrdjdYKzFQYmg4K1RQQ1JmNC9hZmY3OUlSZ3BYODdzN3V3RWwzM1RMUmJleVRNdGYvQUk3L3RXeUQKUVJ2akNnPT0KLS0tLS1FTkQgQ0VSVElGSUNBVEUgUkVRVUVTVC0tLS0tCg==
---
apiVersion: certificates.k8s.io/v1beta1
kind: ClusterTrustBundle
metadata: {name: "example.com:signer:roots"}
spec:
  signerName: example.com/signer
  trustBundle: |
    -----BEGIN CERTIFICATE-----
    MIIBOjCB7aADAgECAhRjpQL1Rx8ouLYAJRNbkYBM4dtptjAFBgMrZXAwEjEQMA4G
    A1UEAwwHZXhhbXBsZTAgFw0yNzAxMDIxMDU2MzBaGA8yMTI2MTIwOTEwNTYzMFow
    EjEQMA4GA1UEAwwHZXhhbXBsZTAqMAUGAytlcAMhAF/OOirE4imLHwOzcjmSoOc+
    l16tYlcPkK4rAq+J3FMoo1MwUTAdBgNVHQ4EFgQUUDjjQ/tUbCKCPpXKCIGVL5Ml
    97YwHwYDVR0jBBgwFoAUUDjjQ/tUbCKCPpXKCIGVL5Ml97YwDwYDVR0TAQH/BAUw
    AwEB/zAFBgMrZXADQQAx9yevKVO0hoSTQvIEOZk321qbkJGibk7pJ8twWS7jYw5z
    tOo31SyFKmZkVCYYmMkoBPFUlVbAgXSOjqFP/3EA
    -----END CERTIFICATE-----
---
apiVersion: certificates.k8s.io/v1alpha1
kind: ClusterTrustBundle
metadata: {name: roots}
spec:
  trustBundle: |
    -----BEGIN CERTIFICATE-----
    MIIBOjCB7aADAgECAhRjpQL1Rx8ouLYAJRNbkYBM4dtptjAFBgMrZXAwEjEQMA4G
    A1UEAwwHZXhhbXBsZTAgFw0yNzAxMDIxMDU2MzBaGA8yMTI2MTIwOTEwNTYzMFow
    EjEQMA4GA1UEAwwHZXhhbXBsZTAqMAUGAytlcAMhAF/OOirE4imLHwOzcjmSoOc+
    l16tYlcPkK4rAq+J3FMoo1MwUTAdBgNVHQ4EFgQUUDjjQ/tUbCKCPpXKCIGVL5Ml
    97YwHwYDVR0jBBgwFoAUUDjjQ/tUbCKCPpXKCIGVL5Ml97YwDwYDVR0TAQH/BAUw
    AwEB/zAFBgMrZXADQQAx9yevKVO0hoSTQvIEOZk321qbkJGibk7pJ8twWS7jYw5z
    tOo31SyFKmZkVCYYmMkoBPFUlVbAgXSOjqFP/3EA
    -----END CERTIFICATE-----
