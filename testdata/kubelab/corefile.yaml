# kubeadm's own Corefile needs a newer CoreDNS than the lab's, and a name server to forward to.
apiVersion: v1
kind: ConfigMap
metadata: {name: coredns, namespace: kube-system}
data:
  Corefile: |
    .:53 {
        errors
        health {
            lameduck 4s
        }
        ready
        kubernetes cluster.local in-addr.arpa ip6.arpa
    }
