# Written by paddock-bundle generate. Edit the manifests or the package file instead.
FROM scratch

LABEL operators.operatorframework.io.bundle.channel.default.v1=stable
LABEL operators.operatorframework.io.bundle.channels.v1=stable
LABEL operators.operatorframework.io.bundle.manifests.v1=manifests/
LABEL operators.operatorframework.io.bundle.mediatype.v1=registry+v1
LABEL operators.operatorframework.io.bundle.metadata.v1=metadata/
LABEL operators.operatorframework.io.bundle.package.v1=paddock-kubefed
LABEL operators.operatorframework.io.test.config.v1=tests/scorecard/
LABEL operators.operatorframework.io.test.mediatype.v1=scorecard+v1

COPY ["bundle/paddock-kubefed/manifests","/manifests/"]
COPY ["bundle/paddock-kubefed/metadata","/metadata/"]
COPY ["bundle/paddock-kubefed/tests/scorecard","/tests/scorecard/"]
