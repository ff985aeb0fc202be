description: Save one file with all that a restore needs

lock: none

states:
  pre-run: {order: first, hook: pre-run}
  post-run: {order: last, hook: post-run}

  save:
    backup.saved:

  copy:
    require: [save]
    backup.copied:
    retry: {attempts: 3, interval: 10s}
