description: Put back the data that a rescue or a restore has set aside; `orchd rollback` comes here by itself
extends: rescue

confirm: ""

params:
  run: {type: string, required: true, description: The ID of that run}
  fenced: ~
  backup: ~
  identity: ~

discover:
  diagnosis: {undo: "${{ params.run }}"}
