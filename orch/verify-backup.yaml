description: Restore a backup into a scratch folder on the admin node, and count what it holds

lock: none

params:
  backup: {type: string, default: "", description: The backup or bare snapshot; by default the newest}
  identity: {type: string, default: "", description: "The file with the age key, for a backup that is encrypted"}

discover:
  hosts: false

states:
  pre-run: {order: first, hook: pre-run}
  post-run: {order: last, hook: post-run}

  drill:
    backup.verified: {backup: "${{ params.backup }}", identity: "${{ params.identity }}"}
