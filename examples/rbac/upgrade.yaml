# What orchd needs beyond update.yaml for the whole verdict on an upgrade. Without a rule it warns of what it could not check.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: orchd-upgrade}
rules:
  # Who calls an API that will be removed.
  - {nonResourceURLs: [/metrics], verbs: [get]}
  # Who wrote one. The warning names any other kind that your versions need.
  - {apiGroups: [flowcontrol.apiserver.k8s.io, admissionregistration.k8s.io, networking.k8s.io, resource.k8s.io, storage.k8s.io], resources: ["*"], verbs: [list]}
  # Whether webhooks and aggregated APIs are up.
  - {apiGroups: [apiregistration.k8s.io], resources: [apiservices], verbs: [list]}
  - {apiGroups: [discovery.k8s.io], resources: [endpointslices], verbs: [list]}
  - {apiGroups: [""], resources: [services], verbs: [get]}
  # Edits of the add-ons.
  - {apiGroups: [apps], resources: [daemonsets, deployments], resourceNames: [kube-proxy, coredns], verbs: [get]}
  # Helm's releases. This reads every Secret of the cluster, so it is left to you:
  # - {apiGroups: [""], resources: [secrets], verbs: [list]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: orchd-upgrade}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: orchd-upgrade}
subjects: [{apiGroup: rbac.authorization.k8s.io, kind: User, name: orchd}]
