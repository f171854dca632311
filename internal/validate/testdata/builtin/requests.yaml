apiVersion: v1
kind: Binding
metadata: {name: shop}
target: {kind: Node, name: node-a}
---
apiVersion: authentication.k8s.io/v1
kind: TokenReview
spec: {token: example}
---
apiVersion: authentication.k8s.io/v1
kind: SelfSubjectReview
---
apiVersion: authorization.k8s.io/v1
kind: SubjectAccessReview
spec: {user: shop, resourceAttributes: {verb: get, resource: pods}}
---
apiVersion: authorization.k8s.io/v1
kind: LocalSubjectAccessReview
metadata: {namespace: default}
spec: {user: shop, resourceAttributes: {namespace: default, verb: get, resource: pods}}
---
apiVersion: authorization.k8s.io/v1
kind: SelfSubjectAccessReview
spec: {nonResourceAttributes: {verb: get, path: /healthz}}
---
apiVersion: authorization.k8s.io/v1
kind: SelfSubjectRulesReview
spec: {namespace: default}
