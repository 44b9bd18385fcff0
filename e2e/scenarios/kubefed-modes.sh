# paddock-kubefed with only one namespace's rights. The scenario kubefed covers AllNamespaces.
source e2e/lib.sh

PACKAGE=paddock-kubefed OWN=e2e-kubefed-own SINGLE=e2e-kubefed-single TEAM=e2e-kubefed-team
SAMPLE=manifests/$PACKAGE/samples/operator.yaml
reason() { field "$1" "$2" '.status.conditions[?(@.type=="Ready")].reason'; }
remove() { kubectl -n "$1" delete kubefed,kubefedwebhook --all --timeout "${PATIENCE}s" >&2; }

new_namespace $OWN $SINGLE $TEAM
catalog=$(catalog_image $PACKAGE "$VERSION")

step "OwnNamespace: a control plane for the cluster, and the webhook"
subscribe $PACKAGE $OWN "$catalog" $OWN
installed $OWN $PACKAGE "$VERSION"
at_exit remove $OWN
kubectl -n $OWN create -f $SAMPLE >&2
eventually "the webhook is ready" prints Installed reason $OWN kubefedwebhook/kubefed
eventually "the control plane is ready" prints Installed reason $OWN kubefed/kubefed
remove $OWN
expect "the webhook's registration is gone" gone $OWN validatingwebhookconfiguration/validations.core.kubefed.io
unsubscribe $PACKAGE $OWN

step "SingleNamespace: a team gets a control plane for its namespace, and nothing wider"
subscribe $PACKAGE $SINGLE "$catalog" $TEAM
installed $SINGLE $PACKAGE "$VERSION"
at_exit remove $TEAM
kubectl -n $TEAM create -f $SAMPLE >&2
eventually "its webhook is refused" prints NamespaceNotTrusted reason $TEAM kubefedwebhook/kubefed
eventually "scope Cluster is refused" prints NamespaceNotTrusted reason $TEAM kubefed/kubefed
kubectl -n $TEAM patch kubefed kubefed --type merge --patch '{"spec": {"scope": "Namespaced"}}' >&2
eventually "scope Namespaced is ready" prints Installed reason $TEAM kubefed/kubefed
eventually "it propagates" prints Running field $TEAM federatedtypeconfig/configmaps .status.propagationController
