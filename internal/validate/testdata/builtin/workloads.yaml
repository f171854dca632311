apiVersion: v1
kind: Pod
metadata:
  name: shop
  namespace: default
  labels: {app: shop, example.com/tier: front}
  annotations: {example.com/owner: team}
  finalizers: [example.com/keep]
spec:
  serviceAccountName: shop
  hostname: shop
  subdomain: shops
  restartPolicy: OnFailure
  dnsPolicy: None
  dnsConfig:
    nameservers: [192.0.2.53]
    searches: [example.com]
    options: [{name: ndots, value: "2"}]
  hostAliases: [{ip: 192.0.2.7, hostnames: [db.example.com]}]
  activeDeadlineSeconds: 600
  terminationGracePeriodSeconds: 10
  nodeSelector: {kubernetes.io/os: linux}
  os: {name: linux}
  imagePullSecrets: [{name: pull}]
  readinessGates: [{conditionType: example.com/ready}]
  schedulingGates: [{name: example.com/wait}]
  tolerations:
    - {key: dedicated, operator: Equal, value: shop, effect: NoExecute, tolerationSeconds: 30}
    - {key: spot, operator: Exists}
  topologySpreadConstraints:
    - maxSkew: 1
      minDomains: 2
      topologyKey: topology.kubernetes.io/zone
      whenUnsatisfiable: DoNotSchedule
      nodeAffinityPolicy: Honor
      matchLabelKeys: [revision]
      labelSelector: {matchLabels: {app: shop}}
  affinity:
    nodeAffinity:
      requiredDuringSchedulingIgnoredDuringExecution:
        nodeSelectorTerms:
          - matchExpressions: [{key: disk, operator: In, values: [ssd]}, {key: cores, operator: Gt, values: ["4"]}]
            matchFields: [{key: metadata.name, operator: NotIn, values: [node-a]}]
      preferredDuringSchedulingIgnoredDuringExecution:
        - {weight: 10, preference: {matchExpressions: [{key: gpu, operator: Exists}]}}
    podAntiAffinity:
      preferredDuringSchedulingIgnoredDuringExecution:
        - weight: 50
          podAffinityTerm:
            topologyKey: kubernetes.io/hostname
            namespaces: [other]
            labelSelector: {matchExpressions: [{key: app, operator: In, values: [shop]}]}
  securityContext:
    runAsUser: 1000
    fsGroup: 2000
    fsGroupChangePolicy: OnRootMismatch
    supplementalGroups: [3000]
    sysctls: [{name: net.ipv4.tcp_syncookies, value: "1"}]
    seccompProfile: {type: Localhost, localhostProfile: profiles/shop.json}
    appArmorProfile: {type: RuntimeDefault}
  initContainers:
    - name: proxy
      image: example.com/proxy:1
      restartPolicy: Always
      startupProbe: {grpc: {port: 9000}, failureThreshold: 30}
  containers:
    - name: shop
      image: example.com/shop:1
      imagePullPolicy: IfNotPresent
      command: [shop]
      terminationMessagePolicy: FallbackToLogsOnError
      ports:
        - {name: http, containerPort: 8080, protocol: TCP}
        - {name: dns, containerPort: 5353, hostPort: 5353, protocol: UDP}
      env:
        - {name: MODE, value: fast}
        - {name: NODE, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}
        - {name: CPUS, valueFrom: {resourceFieldRef: {resource: limits.cpu, divisor: 1m}}}
        - {name: TOKEN, valueFrom: {secretKeyRef: {name: shop, key: token, optional: true}}}
      envFrom: [{prefix: SHOP_, configMapRef: {name: shop}}]
      resources:
        requests: {cpu: 0.5, memory: 64Mi, example.com/gpu: 1}
        limits: {cpu: "1", memory: 128Mi, example.com/gpu: 1, hugepages-2Mi: 4Mi}
      resizePolicy: [{resourceName: cpu, restartPolicy: NotRequired}]
      livenessProbe:
        httpGet: {path: /live, port: http, scheme: HTTP, httpHeaders: [{name: Accept, value: text/plain}]}
        periodSeconds: 5
        successThreshold: 1
      readinessProbe: {tcpSocket: {port: 8080}}
      lifecycle:
        postStart: {exec: {command: [warm]}}
        preStop: {sleep: {seconds: 5}}
      securityContext:
        allowPrivilegeEscalation: false
        capabilities: {drop: [ALL], add: [NET_BIND_SERVICE]}
      volumeDevices: [{name: disk, devicePath: /dev/disk}]
      volumeMounts:
        - {name: settings, mountPath: /etc/shop, subPath: shop, readOnly: true}
        - {name: scratch, mountPath: /tmp, mountPropagation: HostToContainer}
  volumes:
    - {name: settings, configMap: {name: shop, defaultMode: 420, items: [{key: a, path: a.txt, mode: 256}]}}
    - {name: scratch, emptyDir: {medium: Memory, sizeLimit: 1Gi}}
    - {name: disk, persistentVolumeClaim: {claimName: disk}}
    - {name: keys, secret: {secretName: shop}}
    - {name: host, hostPath: {path: /var/log, type: Directory}}
    - {name: share, nfs: {server: nfs.example.com, path: /share}}
    - {name: vault, csi: {driver: secrets.example.com, volumeAttributes: {class: shop}}}
    - name: identity
      projected:
        sources:
          - serviceAccountToken: {path: token, expirationSeconds: 3600}
          - downwardAPI: {items: [{path: labels, fieldRef: {fieldPath: metadata.labels}}]}
    - name: cache
      ephemeral:
        volumeClaimTemplate:
          spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
---
apiVersion: v1
kind: PodTemplate
metadata: {name: shop}
template:
  spec:
    hostNetwork: true
    containers: [{name: shop, image: example.com/shop:1, ports: [{containerPort: 80}]}]
---
apiVersion: v1
kind: ReplicationController
metadata: {name: shop}
spec:
  replicas: 2
  minReadySeconds: 3
  selector: {app: shop}
  template:
    metadata: {labels: {app: shop}}
    spec:
      containers: [{name: shop, image: example.com/shop:1}]
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: shop
  namespace: default
  labels: {app: shop}
spec:
  replicas: 3
  minReadySeconds: 5
  progressDeadlineSeconds: 300
  revisionHistoryLimit: 2
  strategy: {type: RollingUpdate, rollingUpdate: {maxSurge: 25%, maxUnavailable: 0}}
  selector: {matchLabels: {app: shop}}
  template:
    metadata: {labels: {app: shop, tier: front}, annotations: {example.com/scrape: "true"}}
    spec:
      containers:
        - name: shop
          image: example.com/shop:1
          ports: [{name: http, containerPort: 8080}]
          env: [{name: MODE, value: fast}]
          resources: {requests: {cpu: 100m, memory: 64Mi}, limits: {memory: 128Mi}}
          readinessProbe: {httpGet: {path: /ready, port: http}}
          volumeMounts: [{name: settings, mountPath: /etc/shop}]
      volumes: [{name: settings, configMap: {name: shop}}]
---
apiVersion: apps/v1
kind: ReplicaSet
metadata: {name: shop}
spec:
  selector: {matchExpressions: [{key: app, operator: In, values: [shop]}]}
  template:
    metadata: {labels: {app: shop}}
    spec: {containers: [{name: shop, image: example.com/shop:1}]}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: store}
spec:
  serviceName: store
  replicas: 3
  podManagementPolicy: Parallel
  ordinals: {start: 1}
  updateStrategy: {type: RollingUpdate, rollingUpdate: {partition: 1}}
  persistentVolumeClaimRetentionPolicy: {whenDeleted: Delete, whenScaled: Retain}
  selector: {matchLabels: {app: store}}
  template:
    metadata: {labels: {app: store}}
    spec:
      containers:
        - name: store
          image: example.com/store:1
          ports: [{name: db, containerPort: 5432}]
          volumeMounts: [{name: data, mountPath: /data}]
      volumes: [{name: settings, configMap: {name: store}}, {name: logs, hostPath: {path: /var/log}}]
  volumeClaimTemplates:
    - metadata: {name: data, labels: {app: store}}
      spec: {accessModes: [ReadWriteOnce], storageClassName: fast, resources: {requests: {storage: 10Gi}}}
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: agent}
spec:
  updateStrategy: {type: RollingUpdate, rollingUpdate: {maxUnavailable: 10%}}
  selector: {matchLabels: {app: agent}}
  template:
    metadata: {labels: {app: agent}}
    spec:
      hostPID: true
      containers: [{name: agent, image: example.com/agent:1, securityContext: {privileged: true}}]
---
apiVersion: apps/v1
kind: ControllerRevision
metadata: {name: store-1}
revision: 1
data: {spec: {replicas: 1}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: import}
spec:
  completions: 4
  parallelism: 2
  completionMode: Indexed
  backoffLimitPerIndex: 1
  maxFailedIndexes: 2
  ttlSecondsAfterFinished: 60
  podReplacementPolicy: Failed
  successPolicy: {rules: [{succeededIndexes: 0-2, succeededCount: 1}]}
  podFailurePolicy:
    rules:
      - {action: FailJob, onExitCodes: {containerName: import, operator: In, values: [1, 42]}}
      - {action: Ignore, onPodConditions: [{type: DisruptionTarget, status: "True"}]}
  template:
    spec:
      restartPolicy: Never
      containers: [{name: import, image: example.com/import:1}]
---
apiVersion: batch/v1
kind: CronJob
metadata: {name: report}
spec:
  schedule: 0 3 * * 1
  timeZone: Europe/Oslo
  concurrencyPolicy: Forbid
  startingDeadlineSeconds: 60
  successfulJobsHistoryLimit: 1
  jobTemplate:
    spec:
      backoffLimit: 2
      template:
        spec:
          restartPolicy: OnFailure
          containers: [{name: report, image: example.com/report:1}]
---
apiVersion: autoscaling/v1
kind: HorizontalPodAutoscaler
metadata: {name: simple}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: shop}
  minReplicas: 1
  maxReplicas: 4
  targetCPUUtilizationPercentage: 70
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: shop}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: shop}
  minReplicas: 2
  maxReplicas: 9
  metrics:
    - {type: Resource, resource: {name: cpu, target: {type: Utilization, averageUtilization: 70}}}
    - {type: ContainerResource, containerResource: {name: memory, container: shop, target: {type: AverageValue, averageValue: 1Gi}}}
    - {type: Pods, pods: {metric: {name: requests}, target: {type: AverageValue, averageValue: "10"}}}
    - {type: External, external: {metric: {name: queue, selector: {matchLabels: {queue: orders}}}, target: {type: Value, value: "30"}}}
    - type: Object
      object:
        describedObject: {apiVersion: networking.k8s.io/v1, kind: Ingress, name: shop}
        metric: {name: hits}
        target: {type: Value, value: 2k}
  behavior:
    scaleDown: {stabilizationWindowSeconds: 300, selectPolicy: Min, policies: [{type: Percent, value: 10, periodSeconds: 60}]}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: shop}
spec:
  minAvailable: 50%
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector: {matchLabels: {app: shop}}
