# The Azure Pipelines agent, installed ahead of time so that a fenced pod has nothing to download.

# Ubuntu or Debian, or a company's own image that is built on either.
ARG BASE_IMAGE=ubuntu:24.04
FROM $BASE_IMAGE

# A mirror needs the same layout below it: VERSION/vsts-agent-linux-ARCH-VERSION.tar.gz.
ARG AGENT_DOWNLOAD_URL=https://download.agent.dev.azure.com/agent
# Another version needs its own checksums, from Microsoft's release notes.
ARG AGENT_VERSION=5.279.0
ARG AGENT_SHA256_X64=6e3352e1dc44c924cd85840df279f21c200e6365596a7c38f3087015262555dc
ARG AGENT_SHA256_ARM64=d97cb1286de41c97347a5da4f663daed70f65f9cdd4322f50f8cc7b4e2df9dd4
# A default here would override the builder's own value.
ARG TARGETARCH

USER root
# The name of the ICU package holds its version, which differs between releases.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates curl git git-lfs jq openssh-client unzip zip \
        '?name(^libicu[0-9]+$)' \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 1001 --non-unique --gid 0 --home-dir /azp --no-create-home agent \
    && install -d -o 1001 -g 0 -m 775 /azp /azp/agent /azp/agent/_work /opt/agent \
    && arch=$(echo "${TARGETARCH:-$(dpkg --print-architecture)}" | sed s/amd64/x64/) \
    && checksum=$(if [ "$arch" = x64 ]; then echo "$AGENT_SHA256_X64"; else echo "$AGENT_SHA256_ARM64"; fi) \
    && curl --fail --silent --show-error --location --output /tmp/agent.tar.gz \
        "${AGENT_DOWNLOAD_URL%/}/$AGENT_VERSION/vsts-agent-linux-$arch-$AGENT_VERSION.tar.gz" \
    && echo "$checksum  /tmp/agent.tar.gz" | sha256sum --check \
    && tar --extract --gzip --no-same-owner --file /tmp/agent.tar.gz --directory /opt/agent \
    && chmod -R a+rX /opt/agent \
    && rm /tmp/agent.tar.gz

COPY paddock-agent /usr/local/bin/

ENV HOME=/azp
USER 1001
WORKDIR /azp
ENTRYPOINT ["/usr/local/bin/paddock-agent"]
