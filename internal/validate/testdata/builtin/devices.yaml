apiVersion: resource.k8s.io/v1alpha3
kind: DeviceClass
metadata: {name: gpu-v1alpha3}
spec:
  selectors: [{cel: {expression: device.driver == "gpu.example.com"}}]
---
apiVersion: resource.k8s.io/v1alpha3
kind: ResourceClaim
metadata: {name: gpu-v1alpha3}
spec:
  devices:
    requests: [{name: gpu, deviceClassName: gpu, allocationMode: ExactCount, count: 2}]
---
apiVersion: resource.k8s.io/v1alpha3
kind: ResourceClaimTemplate
metadata: {name: gpu-v1alpha3}
spec:
  spec:
    devices:
      requests: [{name: gpu, deviceClassName: gpu, allocationMode: ExactCount, count: 2}]
---
apiVersion: resource.k8s.io/v1alpha3
kind: ResourceSlice
metadata: {name: gpu-v1alpha3}
spec:
  driver: gpu.example.com
  nodeName: node-a
  pool: {name: node-a, generation: 1, resourceSliceCount: 1}
  devices: [{name: first, basic: {attributes: {model: {string: large}}}}]
---
apiVersion: resource.k8s.io/v1beta1
kind: DeviceClass
metadata: {name: gpu-v1beta1}
spec:
  selectors: [{cel: {expression: device.driver == "gpu.example.com"}}]
---
apiVersion: resource.k8s.io/v1beta1
kind: ResourceClaim
metadata: {name: gpu-v1beta1}
spec:
  devices:
    requests: [{name: gpu, deviceClassName: gpu, allocationMode: ExactCount, count: 2}]
---
apiVersion: resource.k8s.io/v1beta1
kind: ResourceClaimTemplate
metadata: {name: gpu-v1beta1}
spec:
  spec:
    devices:
      requests: [{name: gpu, deviceClassName: gpu, allocationMode: ExactCount, count: 2}]
---
apiVersion: resource.k8s.io/v1beta1
kind: ResourceSlice
metadata: {name: gpu-v1beta1}
spec:
  driver: gpu.example.com
  nodeName: node-a
  pool: {name: node-a, generation: 1, resourceSliceCount: 1}
  devices: [{name: first, basic: {attributes: {model: {string: large}}}}]
---
apiVersion: resource.k8s.io/v1beta2
kind: DeviceClass
metadata: {name: gpu-v1beta2}
spec:
  selectors: [{cel: {expression: device.driver == "gpu.example.com"}}]
---
apiVersion: resource.k8s.io/v1beta2
kind: ResourceClaim
metadata: {name: gpu-v1beta2}
spec:
  devices:
    requests: [{name: gpu, exactly: {deviceClassName: gpu, allocationMode: ExactCount, count: 2}}]
---
apiVersion: resource.k8s.io/v1beta2
kind: ResourceClaimTemplate
metadata: {name: gpu-v1beta2}
spec:
  spec:
    devices:
      requests: [{name: gpu, exactly: {deviceClassName: gpu, allocationMode: ExactCount, count: 2}}]
---
apiVersion: resource.k8s.io/v1beta2
kind: ResourceSlice
metadata: {name: gpu-v1beta2}
spec:
  driver: gpu.example.com
  nodeName: node-a
  pool: {name: node-a, generation: 1, resourceSliceCount: 1}
  devices: [{name: first, attributes: {model: {string: large}}}]
---
apiVersion: resource.k8s.io/v1alpha3
kind: DeviceTaintRule
metadata: {name: broken}
spec:
  deviceSelector: {driver: gpu.example.com}
  taint: {key: example.com/broken, effect: NoSchedule}
