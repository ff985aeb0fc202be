description: Run one command on some hosts, beside any other run

lock: none

params:
  target: {type: string, required: true, description: "The hosts, as in worker* or G@roles:control-plane"}
  command: {type: string, required: true, description: "A program and its arguments, quoted as for sh"}
  batch: {type: batch, default: 100%, description: "Hosts at a time, as a count or a percent"}
  timeout: {type: duration, default: 5m, description: How long the command may take on each host}

states:
  exec:
    target: ${{ params.target }}
    allow_down: true # a Node that is not Ready is where a look is wanted most
    batch: ${{ params.batch }}
    max_failures: ${{ size(hosts) }}
    steps:
      - name: exec
        cmd.run: {script: 'eval "exec $ORCHD_COMMAND"', env: {ORCHD_COMMAND: "${{ params.command }}"}}
        timeout: ${{ params.timeout }}
