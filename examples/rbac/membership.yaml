# What orchd needs beyond update.yaml to join, remove and recreate nodes.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: orchd-membership}
rules:
  # Pods are deleted only with their Node; a drain always evicts.
  - {apiGroups: [""], resources: [nodes, pods], verbs: [delete]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: orchd-membership, namespace: kube-public}
rules:
  - {apiGroups: [""], resources: [configmaps], resourceNames: [cluster-info], verbs: [get]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: orchd-membership, namespace: kube-system}
rules:
  # Whether kube-proxy reaches the API through the control plane that is to go. A removal goes on without.
  - {apiGroups: [""], resources: [configmaps], resourceNames: [kube-proxy], verbs: [get]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: orchd-membership}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: orchd-membership}
subjects: [{apiGroup: rbac.authorization.k8s.io, kind: User, name: orchd}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: orchd-membership, namespace: kube-public}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: orchd-membership}
subjects: [{apiGroup: rbac.authorization.k8s.io, kind: User, name: orchd}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: orchd-membership, namespace: kube-system}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: orchd-membership}
subjects: [{apiGroup: rbac.authorization.k8s.io, kind: User, name: orchd}]
