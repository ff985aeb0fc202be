# The least that orchd needs to update and upgrade nodes. For joins and removals, apply membership.yaml too.
#
#   kubectl apply -f update.yaml
#   kubeadm kubeconfig user --client-name orchd >orchd.conf    # on a control plane
#   orchd plan update --kubeconfig orchd.conf                  # names any permission that is missing
#
# This limits what orchd's kubeconfig can do. Its SSH key is still root on every node.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: orchd}
rules:
  - {apiGroups: [""], resources: [nodes], verbs: [get, list, watch, patch]}
  - {apiGroups: [""], resources: [pods], verbs: [list, watch]}
  # Drains, and the wait for volumes to detach.
  - {apiGroups: [""], resources: [pods/eviction], verbs: [create]}
  - {apiGroups: [policy], resources: [poddisruptionbudgets], verbs: [list, watch]}
  - {apiGroups: [""], resources: [persistentvolumeclaims, persistentvolumes], verbs: [get]}
  # Where evicted pods can go.
  - {apiGroups: [""], resources: [persistentvolumes], verbs: [list]}
  # surge=true also needs get, list and patch on deployments, and list on horizontalpodautoscalers.
  # Whether a rebooted node works again.
  - {apiGroups: [apps], resources: [daemonsets], verbs: [list]}
  - {nonResourceURLs: [/healthz, /readyz], verbs: [get]}
  # A gate of the kind `available` also needs `get` on the workloads that it names.
  # Surging also needs `get`, `list` and `patch` on deployments, and `list` on horizontalpodautoscalers.
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: orchd, namespace: kube-system}
rules:
  # The cluster lock. RBAC cannot limit `create` to one name.
  - {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [orchd], verbs: [get, update]}
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create]}
  # What must outlive a Node, and the record of hosts that have none.
  - {apiGroups: [""], resources: [configmaps], resourceNames: [orchd], verbs: [get, patch]}
  - {apiGroups: [""], resources: [configmaps], verbs: [create]}
  # Upgrades.
  - {apiGroups: [""], resources: [configmaps], resourceNames: [kubeadm-config], verbs: [get]}
  # The key of the spec's digests. Leave both rules out if the pillar has no spec:
  # whoever may create and read a Secret here can get a service account's token.
  - {apiGroups: [""], resources: [secrets], resourceNames: [orchd-revision-key], verbs: [get]}
  - {apiGroups: [""], resources: [secrets], verbs: [create]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: orchd, namespace: default}
rules:
  # The lines in `kubectl describe node`. A run goes on without them.
  - {apiGroups: [""], resources: [events], verbs: [create]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: orchd}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: orchd}
subjects: [{apiGroup: rbac.authorization.k8s.io, kind: User, name: orchd}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: orchd, namespace: kube-system}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: orchd}
subjects: [{apiGroup: rbac.authorization.k8s.io, kind: User, name: orchd}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: orchd, namespace: default}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: orchd}
subjects: [{apiGroup: rbac.authorization.k8s.io, kind: User, name: orchd}]
