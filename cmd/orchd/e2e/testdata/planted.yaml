# Blockers. Its budget allows nothing.
apiVersion: apps/v1
kind: Deployment
metadata: {name: never, labels: {app: never}}
spec:
  replicas: 1
  selector: {matchLabels: {app: never}}
  template:
    metadata: {labels: {app: never}}
    spec:
      terminationGracePeriodSeconds: 1
      containers: [{name: main, image: "kubelab.test/busybox:1"}]
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: never, labels: {app: never}}
spec: {maxUnavailable: 0, selector: {matchLabels: {app: never}}}
---
# Its budget is rounded up to all.
apiVersion: apps/v1
kind: Deployment
metadata: {name: rounded, labels: {app: rounded}}
spec:
  replicas: 2
  selector: {matchLabels: {app: rounded}}
  template:
    metadata: {labels: {app: rounded}}
    spec:
      terminationGracePeriodSeconds: 1
      containers: [{name: main, image: "kubelab.test/busybox:1"}]
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: rounded, labels: {app: rounded}}
spec: {minAvailable: 60%, selector: {matchLabels: {app: rounded}}}
---
# It has two budgets.
apiVersion: apps/v1
kind: Deployment
metadata: {name: twice, labels: {app: twice}}
spec:
  replicas: 1
  selector: {matchLabels: {app: twice}}
  template:
    metadata: {labels: {app: twice}}
    spec:
      terminationGracePeriodSeconds: 1
      containers: [{name: main, image: "kubelab.test/busybox:1"}]
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: twice, labels: {app: twice}}
spec: {minAvailable: 0, selector: {matchLabels: {app: twice}}}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: again, labels: {app: twice}}
spec: {maxUnavailable: 1, selector: {matchLabels: {app: twice}}}
---
# A Job has no scale for its budget to count.
apiVersion: batch/v1
kind: Job
metadata: {name: job, labels: {app: job}}
spec:
  template:
    metadata: {labels: {app: job}}
    spec:
      restartPolicy: Never
      terminationGracePeriodSeconds: 1
      containers: [{name: main, image: "kubelab.test/busybox:1"}]
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: job, labels: {app: job}}
spec: {maxUnavailable: 1, selector: {matchLabels: {app: job}}}
---
# Nor has a pod without a controller.
apiVersion: v1
kind: Pod
metadata: {name: bare, labels: {app: bare}}
spec:
  terminationGracePeriodSeconds: 1
  containers: [{name: main, image: "kubelab.test/busybox:1"}]
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: bare, labels: {app: bare}}
spec: {maxUnavailable: 1, selector: {matchLabels: {app: bare}}}
---
# It has an emptyDir.
apiVersion: apps/v1
kind: Deployment
metadata: {name: scratch, labels: {app: scratch}}
spec:
  replicas: 1
  selector: {matchLabels: {app: scratch}}
  template:
    metadata: {labels: {app: scratch}}
    spec:
      terminationGracePeriodSeconds: 1
      containers: [{name: main, image: "kubelab.test/busybox:1"}]
      volumes: [{name: tmp, emptyDir: {}}]
---
# The first to go would never come back to let the second go.
apiVersion: apps/v1
kind: Deployment
metadata: {name: pinned, labels: {app: pinned}}
spec:
  replicas: 2
  selector: {matchLabels: {app: pinned}}
  template:
    metadata: {labels: {app: pinned}}
    spec:
      terminationGracePeriodSeconds: 1
      containers: [{name: main, image: "kubelab.test/busybox:1"}]
      nodeSelector: {kubernetes.io/hostname: worker1}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: pinned, labels: {app: pinned}}
spec: {maxUnavailable: 1, selector: {matchLabels: {app: pinned}}}
---
# Surge gets it past its budget. It is slow to start, so that a test can kill orchd meanwhile.
apiVersion: apps/v1
kind: Deployment
metadata: {name: solo, labels: {app: solo}}
spec:
  replicas: 1
  selector: {matchLabels: {app: solo}}
  template:
    metadata: {labels: {app: solo}}
    spec:
      terminationGracePeriodSeconds: 1
      containers: [{name: main, image: "kubelab.test/busybox:1", readinessProbe: {exec: {command: [/bin/busybox, "true"]}, initialDelaySeconds: 8, periodSeconds: 2, timeoutSeconds: 20}}]
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: solo, labels: {app: solo}}
spec: {minAvailable: 1, selector: {matchLabels: {app: solo}}}
---
# Surge must leave it to its autoscaler.
apiVersion: apps/v1
kind: Deployment
metadata: {name: scaled, labels: {app: scaled}}
spec:
  replicas: 1
  selector: {matchLabels: {app: scaled}}
  template:
    metadata: {labels: {app: scaled}}
    spec:
      terminationGracePeriodSeconds: 1
      containers: [{name: main, image: "kubelab.test/busybox:1"}]
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: scaled, labels: {app: scaled}}
spec: {minAvailable: 1, selector: {matchLabels: {app: scaled}}}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: scaled, labels: {app: scaled}}
spec: {maxReplicas: 2, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: scaled}}
---
# Warnings. Every worker has one already.
apiVersion: apps/v1
kind: Deployment
metadata: {name: apart, labels: {app: apart}}
spec:
  replicas: 3
  selector: {matchLabels: {app: apart}}
  template:
    metadata: {labels: {app: apart}}
    spec:
      terminationGracePeriodSeconds: 1
      containers: [{name: main, image: "kubelab.test/busybox:1"}]
      affinity:
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            - {topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: apart}}}
---
# The only other Node that it wants is tainted.
apiVersion: apps/v1
kind: Deployment
metadata: {name: barred, labels: {app: barred}}
spec:
  replicas: 1
  selector: {matchLabels: {app: barred}}
  template:
    metadata: {labels: {app: barred}}
    spec:
      terminationGracePeriodSeconds: 1
      containers: [{name: main, image: "kubelab.test/busybox:1"}]
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms: [{matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [worker1, cp1]}]}]
---
# No worker has room for two. The test sets the size.
apiVersion: apps/v1
kind: Deployment
metadata: {name: large, labels: {app: large}}
spec:
  replicas: 3
  selector: {matchLabels: {app: large}}
  template:
    metadata: {labels: {app: large}}
    spec:
      terminationGracePeriodSeconds: 1
      containers: [{name: main, image: "kubelab.test/busybox:1", resources: {requests: {memory: LARGE}}}]
---
# Its volume is on worker1.
apiVersion: apps/v1
kind: Deployment
metadata: {name: local, labels: {app: local}}
spec:
  replicas: 1
  selector: {matchLabels: {app: local}}
  template:
    metadata: {labels: {app: local}}
    spec:
      terminationGracePeriodSeconds: 1
      containers: [{name: main, image: "kubelab.test/busybox:1"}]
      volumes: [{name: data, persistentVolumeClaim: {claimName: local}}]
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: local, labels: {app: local}}
spec: {storageClassName: "", volumeName: planted, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Mi}}}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: planted, labels: {app: local}}
spec:
  capacity: {storage: 1Mi}
  accessModes: [ReadWriteOnce]
  hostPath: {path: /var/tmp}
  nodeAffinity:
    required:
      nodeSelectorTerms: [{matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [worker1]}]}]
---
# No finding. It only prefers worker1.
apiVersion: apps/v1
kind: Deployment
metadata: {name: free, labels: {app: free}}
spec:
  replicas: 2
  selector: {matchLabels: {app: free}}
  template:
    metadata: {labels: {app: free}}
    spec:
      terminationGracePeriodSeconds: 1
      containers: [{name: main, image: "kubelab.test/busybox:1"}]
      affinity:
        nodeAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - {weight: 100, preference: {matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [worker1]}]}}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: free, labels: {app: free}}
spec: {maxUnavailable: 1, selector: {matchLabels: {app: free}}}
