# paddock-kubefed under OLM: the CSV's own examples install a control plane, the cluster joins itself, a Deployment
# reaches running pods, and an upgrade rewrites nothing in the member.
source e2e/lib.sh

PACKAGE=paddock-kubefed SYSTEM=e2e-kubefed APP=e2e-kubefed-app OLD=0.0.1
kubefedctl() { "$BIN/kubefedctl" --kubefed-namespace $SYSTEM "$@"; }
refused() { local output; ! output=$("${@:2}" 2>&1) && grep -F -- "$1" <<<"$output"; }
images() { field $SYSTEM "deployment/$1" '.spec.template.spec.containers[*].image'; }

new_namespace $SYSTEM $APP

step "operator-sdk validates the bundle"
verdict=$(operator-sdk bundle validate ./bundle/$PACKAGE --select-optional suite=operatorframework 2>&1) || fail "$verdict"
# The permission to create CRDs is the only one that it warns about; docs/federation/olm.md says why it is needed.
expect "it has no other warning" prints "" bash -c 'grep -i "level=warn" | grep -v "permissions to create CRD"' <<<"$verdict"

step "install $OLD"
catalog=$(catalog_image $PACKAGE $OLD)
subscribe $PACKAGE $SYSTEM "$catalog"
installed $SYSTEM $PACKAGE $OLD

step "create the CSV's examples"
examples=$(field $SYSTEM clusterserviceversions/$PACKAGE.v$OLD '.metadata.annotations.alm-examples')
at_exit kubectl -n $SYSTEM delete kubefed,kubefedwebhook --all --timeout "${PATIENCE}s"
echo "{\"apiVersion\": \"v1\", \"kind\": \"List\", \"items\": $examples}" |
  kubectl -n $SYSTEM create --selector app.kubernetes.io/component=installation -f - >&2
eventually "the webhook is ready" prints True condition $SYSTEM kubefedwebhook/kubefed Ready
eventually "the control plane is ready" prints True condition $SYSTEM kubefed/kubefed Ready
eventually "the API server calls the webhook" refused "must be greater than renewDeadline" \
  kubectl -n $SYSTEM patch kubefedconfig kubefed --type merge --patch '{"spec": {"leaderElect": {"leaseDuration": "1s"}}}'

step "join the cluster to itself"
context=$(kubectl config current-context)
kubefedctl join self --cluster-context "$context" --host-cluster-name e2e >&2
at_exit kubefedctl unjoin self --cluster-context "'$context'"
# The kubeconfig's address may be one that only this machine reaches.
kubectl -n $SYSTEM patch kubefedcluster self --type merge --patch '{"spec": {"apiEndpoint": "https://kubernetes.default.svc"}}' >&2
eventually "the member is ready" prints True condition $SYSTEM kubefedcluster/self Ready

step "propagate a Deployment"
at_exit kubectl -n $APP delete federateddeployments,federatednamespaces --all --timeout "${PATIENCE}s"
kubefedctl federate namespace $APP >&2
image=$(idle_agent_image)
kubectl create deployment web --image "$image" --dry-run=client -o yaml | kubefedctl federate -f - | kubectl -n $APP create -f - >&2
eventually "its pod runs" prints 1 field $APP deployment/web .status.readyReplicas
kubectl -n $APP create -f - >&2 <<EOF
apiVersion: scheduling.kubefed.io/v1alpha1
kind: ReplicaSchedulingPreference
metadata: {name: web}
spec: {targetKind: FederatedDeployment, totalReplicas: 2}
EOF
eventually "the scheduler scales it to two" prints 2 field $APP deployment/web .status.readyReplicas
kubefedctl status >&2

step "upgrade to $VERSION"
member() {
  kubectl -n $APP get namespace/$APP deployment/web -o 'jsonpath={..resourceVersion}'
  kubectl -n $APP get pods -o 'jsonpath= {.items[*].metadata.uid}'
}
before=$(member)
catalog=$(catalog_image $PACKAGE $OLD "$VERSION")
kubectl -n $SYSTEM patch catalogsource "$CATALOG" --type merge --patch "{\"spec\": {\"image\": \"$catalog\"}}" >&2
installed $SYSTEM $PACKAGE "$VERSION"
for deployment in kubefed-admission-webhook kubefed-controller-manager; do
  eventually "$deployment has the new image" prints "$(images $PACKAGE)" images $deployment
  expect "$deployment has rolled" kubectl -n $SYSTEM rollout status deployment/$deployment --timeout "${PATIENCE}s"
done
# This edit changes nothing in the members. Its observedGeneration shows when the new control plane has reconciled the
# Deployment.
kubectl -n $APP patch federateddeployment web --type merge --patch '{"spec": {"placement": {"clusterSelector": null}}}' >&2
eventually "the new control plane has reconciled the edit" \
  prints "$(field $APP federateddeployment/web .metadata.generation)" field $APP federateddeployment/web .status.observedGeneration
expect "the Deployment is still propagated" prints True condition $APP federateddeployment/web Propagation
expect "nothing in the member was rewritten" prints "$before" member
