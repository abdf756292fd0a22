# docker build -t klogtrace .
#     Fluent Bit with the plugin and our configs.
# docker build -t fluent-bit-klogtrace --target plugin --build-arg FLUENT_BIT_IMAGE=YOURS .
#     The image that you run today, unchanged but for /klogtrace/bin.
# docker build -t klogtrace-init --target init .
#     Copies the plugin to /plugins, as an init container.
ARG FLUENT_BIT_VERSION=5.1.1
ARG FLUENT_BIT_IMAGE=docker.io/fluent/fluent-bit:${FLUENT_BIT_VERSION}
# Debian 12 has the glibc of the oldest image that we support, Fluent Bit 3.2.
ARG GO_IMAGE=docker.io/library/golang:1.26-bookworm
ARG BUSYBOX_IMAGE=docker.io/library/busybox:1.37

FROM ${GO_IMAGE} AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN make build

FROM ${BUSYBOX_IMAGE} AS init
COPY --from=build /src/bin/out_klogtrace.so /out_klogtrace.so
CMD ["cp", "/out_klogtrace.so", "/plugins/"]

FROM ${FLUENT_BIT_IMAGE} AS plugin
COPY --from=build /src/bin/ /klogtrace/bin/

FROM plugin
WORKDIR /klogtrace
COPY conf/ conf/
ENV KLOGTRACE_LOG=/var/log/containers/kube-apiserver-*.log,/var/log/containers/kube-controller-manager-*.log,/var/log/containers/kube-scheduler-*.log,/var/log/containers/etcd-*_kube-system_etcd-*.log,/var/log/kubernetes/audit.log,/var/log/kubernetes/audit/audit.log
CMD ["-c", "conf/fluent-bit.conf"]
