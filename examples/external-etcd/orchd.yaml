# etcd on machines of its own. They are no Nodes, so they are listed here; `orchd run update` then
# reboots them too, one at a time, with the leader last and quorum checked before each.
hosts:
  etcd1: {address: 192.0.2.31, roles: [etcd]}
  etcd2: {address: 192.0.2.32, roles: [etcd]}
  etcd3: {address: 192.0.2.33, roles: [etcd]}

# Without this section orchd uses the endpoints and the client certificate of kubeadm's API server.
# The endpoints are dialled from the admin node or, failing that, through SSH.
etcd:
  endpoints: ["https://192.0.2.31:2379", "https://192.0.2.32:2379", "https://192.0.2.33:2379"]
  ca_file: etcd-ca.crt
  cert_file: etcd-client.crt
  key_file: etcd-client.key
