# operator-sdk installs the bundle, a CDTarget goes Ready, and operator-sdk removes it all again.
source e2e/lib.sh

[[ -z $PLAIN ]] || fail "operator-sdk reads --index-image only over HTTPS; name a registry with TLS in E2E_REGISTRY"

new_namespace e2e-run e2e-run-team
bundle=$(bundle_image paddock "$VERSION")
opm=$(opm_image)

step "operator-sdk run bundle $bundle"
at_exit operator-sdk cleanup paddock --namespace e2e-run '2>/dev/null'
# operator-sdk leaves a cache in its working folder.
(cd "$WORK" && quietly operator-sdk run bundle "$bundle" --namespace e2e-run --index-image "$opm" \
  --security-context-config legacy --timeout "${PATIENCE}s")
installed e2e-run paddock "$VERSION"
new_target e2e-run-team
target_ready e2e-run-team
kubectl -n e2e-run get pods -l app.kubernetes.io/name=paddock
kubectl -n e2e-run-team get cdtargets,networkpolicies,pods

step "operator-sdk cleanup paddock"
quietly operator-sdk cleanup paddock --namespace e2e-run --timeout "${PATIENCE}s"
eventually "the operator is gone" gone e2e-run deployment/paddock
eventually "its CRD is gone" gone default crd/cdtargets.cnad.gofound.nl
eventually "the agents are gone" prints "" kubectl -n e2e-run-team get pods -o name
