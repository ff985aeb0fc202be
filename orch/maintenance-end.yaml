description: Prove that a node in maintenance works as it did before, and put it back in service

params:
  target: {type: host, required: true, description: The node}
  validate_timeout: {type: duration, default: 10m, description: How long the node may take to work again}
  probe_pod: {type: bool, default: true, description: Prove with a pod that it can run one}

states:
  permissions: {precheck: true, kube.permitted: }
  pre-run: {order: first, hook: pre-run}
  post-run: {order: last, hook: post-run}

  put-back:
    target: ${{ [params.target] }}
    when: host.maintenance != ''
    allow_down: true # it may still be booting
    steps:
      - kube.validate: {timeout: "${{ params.validate_timeout }}", probe_pod: "${{ params.probe_pod }}"}
      - kube.uncordon:
      - hook: post-uncordon
