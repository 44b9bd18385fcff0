# What scenarios share. Each starts with `source e2e/lib.sh`, and leaves the cluster as it found it, CRDs aside.
set -euo pipefail
shopt -s inherit_errexit

: "${BIN:?start scenarios with make e2e}" "${VERSION:?}" "${WORK:?}" "${RUN_ID:?}"
# A registry that this machine and the cluster's nodes know by the same name.
REGISTRY=${E2E_REGISTRY:-localhost:5000}
# OLM remembers a catalog by its name for minutes, even after it is deleted.
CATALOG=catalog-$RUN_ID
PATIENCE=${E2E_PATIENCE:-240}
if [[ -z ${E2E_REGISTRY:-} || ${PLAIN_HTTP:-0} != 0 ]]; then
  PLAIN=--plain-http CRANE="crane --insecure"
else
  PLAIN='' CRANE=crane
fi

step() { echo "--- $*" >&2; }
fail() { echo "FAILED: $*" >&2; exit 1; }

# eventually WHAT COMMAND...: waits until the command succeeds.
eventually() {
  local what=$1 deadline=$((SECONDS + PATIENCE)) output
  shift
  until output=$("$@" 2>&1); do
    ((SECONDS < deadline)) || fail "gave up waiting until $what: $output"
    sleep 1
  done
  echo "ok: $what" >&2
}

# expect WHAT COMMAND...: the command must succeed now.
expect() {
  local what=$1 output
  shift
  output=$("$@" 2>&1) || fail "$what: $output"
  echo "ok: $what" >&2
}

# prints WANTED COMMAND...: succeeds if the command prints just that.
prints() {
  local wanted=$1 found
  shift
  found=$("$@") || true
  [[ $found == "$wanted" ]] || { echo "wanted '$wanted', found '$found'"; return 1; }
}

# field NAMESPACE KIND/NAME JSONPATH
field() { kubectl -n "$1" get "$2" -o "jsonpath={$3}"; }
# condition NAMESPACE KIND/NAME TYPE: prints its status.
condition() { field "$1" "$2" ".status.conditions[?(@.type==\"$3\")].status"; }
gone() { [[ -z $(kubectl -n "$1" get "$2" --ignore-not-found -o name || echo unknown) ]]; }

namespaces=() undo=()

# at_exit COMMAND: runs when the scenario ends, last first, before its namespaces are deleted.
at_exit() { undo=("$*" "${undo[@]}"); }

# new_namespace NAME...: they are deleted when the scenario ends.
new_namespace() {
  for name; do
    kubectl create namespace "$name" >/dev/null
    namespaces+=("$name")
  done
}

finish() {
  local status=$? namespace pod
  set +e
  if ((status)); then
    for namespace in "${namespaces[@]}"; do
      step "the state of $namespace"
      kubectl -n "$namespace" get clusterserviceversions,installplans,pods
      kubectl -n "$namespace" get subscriptions.operators.coreos.com -o 'jsonpath={range ..conditions[*]}{.type} {.message}{"\n"}{end}'
      kubectl -n "$namespace" get events --field-selector type=Warning | tail -n 15
      for pod in $(kubectl -n "$namespace" get pods -o name); do
        kubectl -n "$namespace" logs "$pod" --all-containers --prefix --tail 10 | cut -c 1-300
      done
    done >&2
  fi
  for command in "${undo[@]}"; do eval "$command" >/dev/null; done
  if ((${#namespaces[@]})); then
    kubectl delete namespace "${namespaces[@]}" --ignore-not-found --timeout "${PATIENCE}s" >/dev/null || status=1
  fi
  exit "$status"
}
trap finish EXIT

# image_of NAME:TAG PROGRAM...: pushes an image of programs from this machine and the libraries that they load, with no
# container engine, and prints its name. The programs are in /usr/local/bin and /bin, and the first is the entrypoint.
image_of() {
  local image=$REGISTRY/$1-$RUN_ID root=$WORK/image-${1/:/-} program library
  shift
  if [[ ! -d $root ]]; then
    mkdir -p "$root/usr/local/bin" "$root/etc/ssl/certs"
    mkdir -m 1777 "$root/tmp"
    ln -s usr/local/bin "$root/bin"
    cp /etc/ssl/certs/ca-certificates.crt "$root/etc/ssl/certs/" 2>/dev/null || true
    for program; do
      install -m 755 "$program" "$root/usr/local/bin/"
      strip "$root/usr/local/bin/${program##*/}" 2>/dev/null || true
      for library in $(ldd "$program" 2>/dev/null | grep -o '/[^ ]*' || true); do install -D "$library" "$root$library"; done
    done
    tar -C "$root" --owner 0 --group 0 --mode a+rX -cf "$root.tar" .
    quietly $CRANE append --oci-empty-base --new_layer "$root.tar" --new_tag "$image"
    quietly $CRANE mutate "$image" --entrypoint "/usr/local/bin/${1##*/}" --user 65532:65532 \
      --env PATH=/usr/local/bin --set-platform "linux/$(uname -m | sed 's/x86_64/amd64/; s/aarch64/arm64/')"
  fi
  echo "$image"
}

quietly() {
  local output
  output=$("$@" 2>&1) || fail "$*: $output"
}

# operator_image [VERSION]: the dev build, or E2E_IMG.
operator_image() {
  if [[ -n ${E2E_IMG:-} ]]; then echo "$E2E_IMG"; return; fi
  local built
  built=$(image_of paddock:dev "$BIN/paddock")
  quietly $CRANE tag "$built" "${1:-$VERSION}-$RUN_ID"
  echo "$REGISTRY/paddock:${1:-$VERSION}-$RUN_ID"
}

# idle_agent_image [VERSION]: an image that replaces the agent, since there is no Azure DevOps here. It waits until it
# is stopped.
idle_agent_image() {
  printf '#!/bin/sh\ntrap exit TERM\nsleep infinity &\nwait\n' >"$WORK/idle-agent"
  image_of "paddock-agent:${1:-$VERSION}" "$WORK/idle-agent" "$(type -P sh)" "$(type -P bash)" "$(type -P sleep)"
}

# The base of catalogs: E2E_OPM_IMG, else the registry's own opm:latest, else the Makefile's OPM_IMG.
opm_image() {
  if [[ -n ${E2E_OPM_IMG:-} ]]; then
    echo "$E2E_OPM_IMG"
  elif $CRANE digest "$REGISTRY/opm:latest" &>/dev/null; then
    echo "$REGISTRY/opm:latest"
  else
    quietly $CRANE copy "$DEFAULT_OPM_IMG" "$REGISTRY/opm:latest"
    echo "$REGISTRY/opm:latest"
  fi
}

# bundle_image PACKAGE VERSION: renders a bundle into $WORK/PACKAGE-VERSION, pushes it and prints its name.
bundle_image() {
  local image=$REGISTRY/$1-bundle:v$2-$RUN_ID bundle=$WORK/$1-$2 operator agent
  if [[ ! -d $bundle ]]; then
    operator=$(operator_image "$2")
    agent=$(idle_agent_image "$2")
    "$BIN/paddock" manifests --package "$1" --image "$operator" --agent-image "$agent" |
      quietly "$BIN/paddock-bundle" generate --package "manifests/$1/package.yaml" --manifests - --version "$2" --out "$bundle"
    quietly "$BIN/paddock-bundle" push "$bundle" "$image" $PLAIN
  fi
  echo "$image"
}

# catalog_image PACKAGE VERSION...: pushes a catalog of those releases and prints its name.
catalog_image() {
  local package=$1 name bundle base
  name=$(IFS=-; echo "$*")
  shift
  if [[ ! -d $WORK/catalog-$name ]]; then
    for version; do
      bundle=$(bundle_image "$package" "$version")
      quietly "$BIN/paddock-bundle" catalog add "$WORK/catalog-$name" "docker://$bundle" $PLAIN
    done
    base=$(opm_image)
    quietly "$BIN/paddock-bundle" catalog build "$WORK/catalog-$name" --base "$base" --out "$WORK/oci-$name" $PLAIN
    quietly "$BIN/paddock-bundle" push "$WORK/oci-$name" "$REGISTRY/paddock-catalog:$name-$RUN_ID" $PLAIN
  fi
  echo "$REGISTRY/paddock-catalog:$name-$RUN_ID"
}

# subscribe PACKAGE NAMESPACE CATALOG_IMAGE [TARGET_NAMESPACE...]: applies the manifests that we ship for OLM.
subscribe() {
  local package=$1 namespace=$2 catalog=$3 targets
  shift 3
  targets=$(IFS=,; echo "$*")
  {
    sed "s|name: paddock$|name: $CATALOG|; s|image: .*|image: $catalog|" manifests/olm/catalogsource.yaml
    echo ---
    sed "s|^spec: {}|spec: {targetNamespaces: [$targets]}|" manifests/olm/operatorgroup.yaml
    echo ---
    sed "s|name: paddock$|name: $package|; s|source: paddock$|source: $CATALOG|" manifests/olm/subscription.yaml
  } | sed "s|paddock-system|$namespace|" | kubectl apply -f - >/dev/null
  at_exit unsubscribe "$package" "$namespace"
}

# unsubscribe PACKAGE NAMESPACE: removes the operator, and keeps its CRDs and all that it made.
unsubscribe() {
  kubectl -n "$2" delete subscriptions.operators.coreos.com "$1" --ignore-not-found >/dev/null
  kubectl -n "$2" delete clusterserviceversions -l "operators.coreos.com/$1.$2" --ignore-not-found >/dev/null
}

# installed NAMESPACE PACKAGE VERSION: waits for OLM.
installed() { eventually "$2.v$3 is installed in $1" prints Succeeded field "$1" "clusterserviceversions/$2.v$3" .status.phase; }

# deploy PACKAGE NAMESPACE [FLAG...]: runs the operator without OLM, in a namespace that exists.
deploy() {
  local package=$1 namespace=$2 image
  shift 2
  image=$(operator_image)
  local manifests=("$BIN/paddock" manifests --package "$package" --namespace "$namespace" --image "$image" "$@")
  "${manifests[@]}" --only operator >"$WORK/$package-$namespace.yaml"
  "${manifests[@]}" | kubectl apply --server-side --force-conflicts -f - >/dev/null
  at_exit kubectl delete --ignore-not-found -f "$WORK/$package-$namespace.yaml"
  eventually "$package runs in $namespace" prints True condition "$namespace" "deployment/$package" Available
}

# new_target NAMESPACE: a CDTarget named e2e with two agents of the operator's default image.
new_target() {
  kubectl -n "$1" apply -f - >/dev/null <<END
apiVersion: v1
kind: Secret
metadata: {name: e2e-token}
stringData: {AZP_TOKEN: not-a-token}
---
apiVersion: cnad.gofound.nl/v1alpha1
kind: CDTarget
metadata: {name: e2e}
spec:
  minReplicaCount: 2
  maxReplicaCount: 2
  config: {url: "https://dev.azure.com/example", poolName: e2e}
  tokenRef: e2e-token
  additionalSelector: {app: e2e-agent}
  ip: [192.0.2.10]
END
  # After a failure, there may be no operator left to remove the target's finalizer.
  at_exit "kubectl -n $1 patch cdtarget e2e --type merge -p '{\"metadata\": {\"finalizers\": null}}' 2>/dev/null"
  at_exit kubectl -n "$1" delete cdtarget e2e --wait=false '2>/dev/null'
}

# remove_target NAMESPACE: the operator must still run.
remove_target() {
  kubectl -n "$1" delete cdtarget e2e --wait=false >/dev/null
  eventually "the CDTarget in $1 is gone" gone "$1" cdtarget/e2e
}

target_ready() { eventually "the CDTarget in $1 is Ready" prints True condition "$1" cdtarget/e2e Ready; }
