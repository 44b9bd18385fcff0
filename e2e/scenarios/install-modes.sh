# In each of OLM's four install modes, paddock serves its namespaces with only the rights that OLM grants there.
source e2e/lib.sh

catalog=$(catalog_image paddock "$VERSION")

# try_mode MODE TARGETS SERVED IGNORED: each a list of system (the operator's own namespace), a and b.
try_mode() {
  local prefix=e2e-${1,,} targets=() name
  local system=$prefix-system
  can() { kubectl auth can-i --as "system:serviceaccount:$system:paddock" "$@"; }

  step "$1"
  new_namespace "$system" "$prefix-a" "$prefix-b"
  for name in $2; do targets+=("$prefix-$name"); done
  subscribe paddock "$system" "$catalog" "${targets[@]}"
  installed "$system" paddock "$VERSION"
  for name in $4 $3; do new_target "$prefix-$name"; done
  for name in $3; do target_ready "$prefix-$name"; done
  for name in $4; do
    expect "the CDTarget in $prefix-$name is left alone" prints "" field "$prefix-$name" cdtarget/e2e .status
    # OLM grants the operator's rights in its own namespace too, watched or not.
    [[ $name != system ]] || continue
    expect "the operator may not read Secrets in $prefix-$name" prints no can get secrets -n "$prefix-$name"
  done
  expect "the admin's policy is in the operator's namespace" kubectl -n "$system" get configmap cdtarget-ports
  expect "it may create Leases in its own namespace" prints yes can create leases -n "$system"
  expect "it may not create Leases in a team's namespace" prints no can create leases -n "$prefix-a"

  for name in $3 $4; do remove_target "$prefix-$name"; done
  unsubscribe paddock "$system"
  eventually "the operator is gone" prints "" kubectl -n "$system" get pods -l app.kubernetes.io/name=paddock -o name
  kubectl delete namespace "$system" "$prefix-a" "$prefix-b" --wait=false >/dev/null
}

try_mode OwnNamespace "system" "system" "a"
try_mode SingleNamespace "a" "a" "system b"
try_mode MultiNamespace "a b" "a b" "system"
try_mode AllNamespaces "" "system a" ""
