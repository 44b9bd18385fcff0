# A Subscription upgrades to the catalog's next release by itself. Neither that nor removing the operator affects any
# agent.
source e2e/lib.sh

IFS=. read -r major minor _ <<<"$VERSION"
next=$major.$((minor + 1)).0
new_namespace e2e-upgrade e2e-upgrade-team
old_catalog=$(catalog_image paddock "$VERSION")
new_catalog=$(catalog_image paddock "$VERSION" "$next")
expect "diff finds the upgrade safe" "$BIN/paddock-bundle" diff "$WORK/paddock-$VERSION" "$WORK/paddock-$next"

agents() {
  kubectl -n e2e-upgrade-team get pods -o \
    'jsonpath={range .items[*]}{.metadata.name} {.metadata.uid} restarts={..restartCount}{.metadata.deletionTimestamp}{"\n"}{end}'
}
upgradeable() { condition e2e-upgrade "operatorconditions/paddock.v$1" Upgradeable; }

step "install $VERSION"
subscribe paddock e2e-upgrade "$old_catalog"
installed e2e-upgrade paddock "$VERSION"
new_target e2e-upgrade-team
target_ready e2e-upgrade-team
eventually "both agents run" prints "true true" kubectl -n e2e-upgrade-team get pods -o 'jsonpath={..containerStatuses[0].ready}'
eventually "the operator reports Upgradeable" prints True upgradeable "$VERSION"
before=$(agents)
echo "$before"

step "publish $next"
kubectl -n e2e-upgrade patch catalogsource "$CATALOG" --type merge -p "{\"spec\": {\"image\": \"$new_catalog\"}}" >/dev/null
installed e2e-upgrade paddock "$next"
eventually "the old release is gone" gone e2e-upgrade "clusterserviceversions/paddock.v$VERSION"
eventually "only the new operator runs" prints "$(operator_image "$next")" \
  kubectl -n e2e-upgrade get pods -l app.kubernetes.io/name=paddock -o 'jsonpath={..spec.containers[0].image}'
eventually "the new operator reports Upgradeable" prints True upgradeable "$next"

# Once the new operator has acted on an edit, it has also done whatever it would do to the agents.
kubectl -n e2e-upgrade-team patch cdtarget e2e --type merge -p '{"spec": {"ip": ["192.0.2.11"]}}' >/dev/null
eventually "the new operator acts on an edit" prints 2 field e2e-upgrade-team cdtarget/e2e .status.observedGeneration
target_ready e2e-upgrade-team
expect "the agents are the same pods as before" prints "$before" agents
agents

step "remove the operator"
unsubscribe paddock e2e-upgrade
eventually "the operator is gone" prints "" kubectl -n e2e-upgrade get pods -l app.kubernetes.io/name=paddock -o name
expect "the agents still run" prints "$before" agents
expect "the admin's policy stays" kubectl -n e2e-upgrade get configmap cdtarget-ports

step "install it again"
subscribe paddock e2e-upgrade "$new_catalog"
installed e2e-upgrade paddock "$next"
expect "the agents still run" prints "$before" agents
remove_target e2e-upgrade-team
