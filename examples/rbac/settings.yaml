# What orchd needs beyond update.yaml for `reconfigure`, and for `renew-certs` with sans=.
# Whoever may write these ConfigMaps decides what the next join or upgrade runs as root.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: orchd-settings, namespace: kube-system}
rules:
  - {apiGroups: [""], resources: [configmaps], resourceNames: [kubeadm-config, kubelet-config], verbs: [update]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: orchd-settings, namespace: kube-system}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: orchd-settings}
subjects: [{apiGroup: rbac.authorization.k8s.io, kind: User, name: orchd}]
