# The .deb and .rpm packages. dist.sh fills dist/stage, and sets the variables.
name: wiresum
version: ${VERSION}
arch: ${ARCH}
section: net
maintainer: The wiresum maintainers
license: Apache-2.0
description: |-
  flow classifiers as firmware that only looks up and adds
  wiresum trains a traffic classifier, compiles it for P4, XDP or the host,
  verifies the firmware, and updates it on live devices.
contents:
  - {src: dist/stage/wiresum, dst: /usr/bin/wiresum}
  - {src: dist/stage/man/, dst: /usr/share/man/man1/}
  - {src: dist/stage/systemd/wiresum@.service, dst: /usr/lib/systemd/system/wiresum@.service}
  - {src: dist/stage/systemd/default.conf, dst: /etc/wiresum/default.conf, type: config|noreplace}
  - {src: dist/stage/completions/wiresum.bash, dst: /usr/share/bash-completion/completions/wiresum}
  - {src: dist/stage/completions/wiresum.fish, dst: /usr/share/fish/vendor_completions.d/wiresum.fish}
  - {src: dist/stage/completions/wiresum.zsh, dst: /usr/share/zsh/vendor-completions/_wiresum, packager: deb}
  - {src: dist/stage/completions/wiresum.zsh, dst: /usr/share/zsh/site-functions/_wiresum, packager: rpm}
  - {src: dist/stage/docs, dst: /usr/share/doc/wiresum/docs, type: tree}
  - {src: dist/stage/*.md, dst: /usr/share/doc/wiresum/}
  - {src: dist/stage/LICENSE, dst: /usr/share/doc/wiresum/copyright}
