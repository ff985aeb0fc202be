# What is amiss or on the move in any real cluster, and is no node's fault.
apiVersion: apps/v1
kind: Deployment
metadata: {name: crashing}
spec:
  selector: {matchLabels: {app: crashing}}
  template:
    metadata: {labels: {app: crashing}}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
        # It is ready for a moment each time that it starts.
        - {name: crashing, image: "kubelab.test/busybox:1", command: [/bin/busybox, sh, -c, "/bin/busybox sleep 2; exit 1"]}
---
apiVersion: batch/v1
kind: CronJob
metadata: {name: report}
spec:
  schedule: "* * * * *"
  jobTemplate:
    spec:
      template:
        spec:
          restartPolicy: Never
          terminationGracePeriodSeconds: 1
          containers:
            - {name: report, image: "kubelab.test/busybox:1", command: [/bin/busybox, sleep, "10"]}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: pending}
spec:
  selector: {matchLabels: {app: pending}}
  template:
    metadata: {labels: {app: pending}}
    spec:
      containers:
        - {name: pending, image: "kubelab.test/busybox:1", resources: {requests: {cpu: "1000"}}}
---
# The test deploys it again and again.
apiVersion: apps/v1
kind: Deployment
metadata: {name: shop}
spec:
  replicas: 2
  minReadySeconds: 5
  selector: {matchLabels: {app: shop}}
  template:
    metadata: {labels: {app: shop}}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
        - name: shop
          command: [/bin/busybox, httpd, -f, -p, "8080"]
          image: kubelab.test/busybox:1
          readinessProbe: {tcpSocket: {port: 8080}, initialDelaySeconds: 2, periodSeconds: 3}
