# dist.sh sets the variables. Paths are relative to the top of the project.
name: orchd
arch: ${PACKAGE_ARCH}
version: ${VERSION}
version_schema: none
section: admin
maintainer: The orchd project
description: |-
  Update, upgrade, replace and remove Kubernetes nodes over SSH
  orchd rolls the nodes of a self-managed cluster without losing etcd quorum,
  breaking a disruption budget or losing track of what it did.
umask: 0o022

contents:
  - {src: "dist/orchd-linux-${PACKAGE_ARCH}", dst: /usr/bin/orchd, expand: true, file_info: {mode: 0755}}
  - {src: dist/share/orchd.1.gz, dst: /usr/share/man/man1/orchd.1.gz}
  - {src: dist/share/orchd.bash, dst: /usr/share/bash-completion/completions/orchd}
  - {src: dist/share/orchd.fish, dst: /usr/share/fish/vendor_completions.d/orchd.fish}
  - {src: dist/share/orchd.zsh, dst: /usr/share/zsh/vendor-completions/_orchd, packager: deb}
  - {src: dist/share/orchd.zsh, dst: /usr/share/zsh/site-functions/_orchd, packager: rpm}
  - {src: cmd/orchd/packaging/orchd-*, dst: /usr/lib/systemd/system/}
  - {src: cmd/orchd/packaging/orchd.default, dst: /etc/default/orchd, type: config|noreplace}
  - {dst: /etc/orchd, type: dir}
  - {src: docs/*.md, dst: /usr/share/doc/orchd/}
  - {src: docs/*.png, dst: /usr/share/doc/orchd/}
  - {src: docs/schemas/*.json, dst: /usr/share/doc/orchd/schemas/}
  - {src: examples, dst: /usr/share/doc/orchd/examples, type: tree}

scripts:
  postinstall: cmd/orchd/packaging/reload.sh
  postremove: cmd/orchd/packaging/reload.sh
