# The Azure Pipelines agent, installed ahead of time so that a fenced pod has nothing to download.
FROM ubuntu:24.04

ARG AGENT_VERSION=4.274.1
# A default here would override the builder's own value.
ARG TARGETARCH

RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates curl git jq libicu74 openssh-client unzip zip \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 1001 --gid 0 --home-dir /azp --no-create-home agent \
    && install -d -o 1001 -g 0 -m 775 /azp /opt/agent \
    && arch=$(echo "${TARGETARCH:-$(dpkg --print-architecture)}" | sed s/amd64/x64/) \
    && curl --fail --silent --show-error --location --output /tmp/agent.tar.gz \
        "https://download.agent.dev.azure.com/agent/$AGENT_VERSION/vsts-agent-linux-$arch-$AGENT_VERSION.tar.gz" \
    && tar --extract --gzip --no-same-owner --file /tmp/agent.tar.gz --directory /opt/agent \
    && chmod -R a+rX /opt/agent \
    && rm /tmp/agent.tar.gz

COPY paddock-agent /usr/local/bin/

ENV HOME=/azp
USER 1001
WORKDIR /azp
ENTRYPOINT ["/usr/local/bin/paddock-agent"]
