# `make dist` builds all of this into dist/, and publishes nothing.
version: 2
project_name: klogtrace

snapshot:
  version_template: '{{ envOrDefault "VERSION" .ShortCommit }}'

builds:
  - id: command
    main: ./cmd/klogtrace
    binary: bin/klogtrace
    env: [CGO_ENABLED=0]
    goos: [linux, darwin, windows]
    goarch: [amd64, arm64]
    flags: [-trimpath]
    ldflags: &version ["-s -w -X github.com/klogtrace/klogtrace/internal/config/version.Version={{ .Version }}"]
  - id: plugin
    main: ./plugin
    binary: bin/out_klogtrace
    buildmode: c-shared
    env:
      - CGO_ENABLED=1
      - CC={{ if eq .Arch "arm64" }}aarch64{{ else }}x86_64{{ end }}-linux-gnu-gcc
    goos: [linux]
    goarch: [amd64, arm64]
    flags: [-trimpath]
    ldflags: *version

archives:
  # For Linux this also has the plugin.
  - id: whole
    name_template: "klogtrace-{{ .Version }}-{{ .Os }}-{{ .Arch }}"
    wrap_in_directory: true
    allow_different_binary_count: true
    files: [LICENSE, README.md, CHANGELOG.md, conf, docs]
    format_overrides: [{goos: windows, formats: [zip]}]
  # Krew takes one program from an archive.
  - id: kubectl
    ids: [command]
    name_template: "kubectl-klogtrace-{{ .Version }}-{{ .Os }}-{{ .Arch }}"
    files: [LICENSE]

nfpms:
  - formats: [deb, rpm]
    description: &description Says what is wrong with a Kubernetes control plane, from its logs
    homepage: &homepage https://github.com/klogtrace/klogtrace
    maintainer: The klogtrace maintainers
    license: Apache-2.0
    # The names of the builds begin with bin/.
    bindir: /opt/klogtrace
    libdirs: {cshared: /opt/klogtrace, header: /opt/klogtrace/include}
    contents:
      - {src: conf, dst: /opt/klogtrace/conf, type: tree}
      - {src: docs, dst: /usr/share/doc/klogtrace/docs, type: tree}
      - {src: LICENSE, dst: /usr/share/doc/klogtrace/copyright}
      - {src: /opt/klogtrace/bin/klogtrace, dst: /usr/bin/klogtrace, type: symlink}

krews:
  - ids: [kubectl]
    short_description: Say what is wrong with the control plane
    description: *description
    homepage: *homepage
    url_template: https://github.com/klogtrace/klogtrace/releases/download/v{{ .Version }}/{{ .ArtifactName }}
    skip_upload: true
    repository: {owner: klogtrace, name: krew-index}

checksum:
  name_template: SHA256SUMS
