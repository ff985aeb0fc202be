description: Run the migrations that follow the update of the control planes

steps:
  - hook: post-start-services
  - kube.migration: {due: false}
    when: host.migration_due || 'post-start-services' in hooks
