# orchd run restart.yaml unit=nginx url=http://localhost/healthz
description: Restart a service, on one host first and then on a few at a time

params:
  unit: {required: true, description: The systemd unit}
  url: {description: "A URL, as each host sees it, that must answer before the roll goes on"}
  batch: {type: batch, default: 25%, description: "Hosts at a time, as a count or a percent"}

states:
  # Taking a host down is safe only while the others serve.
  all-running:
    precheck: true
    target: "*"
    cmd.run:
      argv: [systemctl, is-active, "${{ params.unit }}"]

  restart:
    target: "*"
    canary: true
    batch: ${{ params.batch }}
    steps:
      - service.restarted: ${{ params.unit }}
      - http.wait: {url: "${{ params.url }}", timeout: 1m}
        when: params.url != null
