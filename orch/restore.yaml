description: Take a live or dead cluster back to a backup, or to a bare snapshot
extends: rescue

confirm: Go back to this backup?

params:
  backup: {type: string, default: "", description: The backup or bare snapshot; by default the newest}

discover:
  diagnosis: {restore: true, fenced: "${{ params.fenced }}", backup: "${{ params.backup }}", identity: "${{ params.identity }}"}
