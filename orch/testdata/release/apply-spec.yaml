description: Give a drained host the packages and files of its spec

steps:
  - pkg.installed:
      versions: ${{ host.spec.packages }}
    when: has(host.spec.packages)
  - files.managed:
      files: ${{ host.spec.files }}
    when: has(host.spec.files)
