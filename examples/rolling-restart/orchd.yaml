kubernetes: false
# Each host is dialled as `ssh NAME` would dial it, unless it has an address here.
hosts:
  web1:
  web2:
  web3: {address: 192.0.2.13}
