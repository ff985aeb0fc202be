description: Note on the Node that it is up to date, and that it is owed its migrations

steps:
  - kube.migration: {due: true}
    when: "'control-plane' in host.roles && 'post-start-services' in hooks"
  - kube.record_update:
      digests: ${{ host.spec_digests }}
