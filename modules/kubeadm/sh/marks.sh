# How far a join has come is kept on the host, where any later run finds it.
before_join=/var/lib/orchd/before-join # a copy of /etc/kubernetes, until kubeadm has succeeded
joining=/run/orchd-join.pid            # the script that runs kubeadm join or reset
last_socket=/var/lib/orchd/cri-socket  # the runtime's, as of the last join or reset
unsettled=/var/lib/orchd/unsettled     # from then until the Node has its labels and taints
