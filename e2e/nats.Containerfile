# Stands in for the official nats:alpine where no image can be pulled: nats-server and wget, both on the PATH.
# The context is a folder that holds nats-server.
ARG BASE

FROM $BASE AS libraries
COPY nats-server /rootfs/bin/
RUN ldd /rootfs/bin/nats-server | grep -o '/[^ ]*' | xargs -r cp --dereference --parents --target-directory /rootfs

FROM localhost/busybox:local
COPY --from=libraries /rootfs /
ENTRYPOINT ["nats-server"]
