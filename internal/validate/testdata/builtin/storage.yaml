apiVersion: v1
kind: ConfigMap
metadata: {name: shop, namespace: default}
immutable: true
data: {mode: fast, settings.ini: "a = 1\n"}
binaryData: {logo.png: aGVsbG8=}
---
apiVersion: v1
kind: Secret
metadata: {name: shop}
type: kubernetes.io/basic-auth
data: {username: c2hvcA==}
stringData: {password: example}
---
apiVersion: v1
kind: Secret
metadata: {name: pull}
type: kubernetes.io/dockerconfigjson
stringData: {.dockerconfigjson: '{"auths": {}}'}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: disk}
spec:
  accessModes: [ReadWriteOnce]
  volumeMode: Block
  storageClassName: fast
  selector: {matchLabels: {tier: gold}}
  dataSource: {apiGroup: snapshot.storage.k8s.io, kind: VolumeSnapshot, name: nightly}
  resources: {requests: {storage: 8Gi}}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: disk}
spec:
  capacity: {storage: 8Gi}
  accessModes: [ReadWriteOnce, ReadOnlyMany]
  persistentVolumeReclaimPolicy: Retain
  storageClassName: fast
  mountOptions: [noatime]
  csi: {driver: disk.example.com, volumeHandle: one, nodePublishSecretRef: {name: disk, namespace: default}}
  nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: zone, operator: In, values: [a]}]}]}}
---
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata: {name: fast}
provisioner: disk.example.com
parameters: {type: ssd}
reclaimPolicy: Delete
allowVolumeExpansion: true
volumeBindingMode: WaitForFirstConsumer
allowedTopologies: [{matchLabelExpressions: [{key: zone, values: [a, b]}]}]
---
apiVersion: storage.k8s.io/v1
kind: CSIDriver
metadata: {name: disk.example.com}
spec:
  attachRequired: true
  fsGroupPolicy: File
  volumeLifecycleModes: [Persistent]
  tokenRequests: [{audience: disks, expirationSeconds: 3600}]
---
apiVersion: storage.k8s.io/v1
kind: CSINode
metadata: {name: node-a}
spec:
  drivers: [{name: disk.example.com, nodeID: a, topologyKeys: [zone], allocatable: {count: 8}}]
---
apiVersion: storage.k8s.io/v1
kind: CSIStorageCapacity
metadata: {name: zone-a}
storageClassName: fast
capacity: 1Ti
nodeTopology: {matchLabels: {zone: a}}
---
apiVersion: storage.k8s.io/v1
kind: VolumeAttachment
metadata: {name: disk}
spec: {attacher: disk.example.com, nodeName: node-a, source: {persistentVolumeName: disk}}
---
apiVersion: storage.k8s.io/v1beta1
kind: VolumeAttributesClass
metadata: {name: gold}
driverName: disk.example.com
parameters: {iops: "3000"}
---
apiVersion: storage.k8s.io/v1alpha1
kind: VolumeAttributesClass
metadata: {name: silver}
driverName: disk.example.com
parameters: {iops: "1000"}
---
apiVersion: storagemigration.k8s.io/v1alpha1
kind: StorageVersionMigration
metadata: {name: secrets}
spec: {resource: {version: v1, resource: secrets}}
---
apiVersion: internal.apiserver.k8s.io/v1alpha1
kind: StorageVersion
metadata: {name: example.com.widgets}
spec: {}
status: {}
