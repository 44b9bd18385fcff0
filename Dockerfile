# Rust 1.95 or later, with a C compiler.
ARG BUILD_IMAGE=rust:1.95-bookworm
# CA certificates, and a glibc that is at least as new as the build image's. No shell is needed.
ARG BASE_IMAGE=gcr.io/distroless/cc-debian12:nonroot

FROM $BUILD_IMAGE AS build
WORKDIR /source
COPY . .
RUN --mount=type=cache,target=/usr/local/cargo/registry --mount=type=cache,target=/source/target \
    cargo build --locked --release --package paddock --bin paddock && cp target/release/paddock /paddock

FROM $BASE_IMAGE
COPY --from=build /paddock /usr/local/bin/paddock
# A number, so that the kubelet can check runAsNonRoot.
USER 65532:65532
ENTRYPOINT ["/usr/local/bin/paddock"]
CMD ["run"]
