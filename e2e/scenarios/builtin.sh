# The built-in scaler runs jobs on real pods. Azure DevOps and the agent program are stand-ins; the entry point is ours.
source e2e/lib.sh

system=e2e-builtin-system team=e2e-builtin token=e2e-token-$RUN_ID
url=http://azure.$system.svc:8080/example-org
control=/api/v1/namespaces/$system/services/azure:8080/proxy/_stand-in

queue() { kubectl create --raw "$control/jobs" -f - <<<"$1" >/dev/null; }
azure() { kubectl get --raw "$control/state" | jq -r "$1"; }
succeeded() { prints "$1" azure '[.jobs[] | select(.outcome == "Succeeded")] | length'; }
at_zero() { prints '' kubectl -n $team get pods -o name && prints 1 azure '.agents | length'; }

step "build the agent image from images/agent, with the stand-in agent installed"
tools=$(type -P bash sh cat cp dirname env find grep mkdir rm sleep touch tr)
base=$(image_of agent-base:dev images/agent/paddock-agent $tools)
agent=$REGISTRY/agent:dev-$RUN_ID
tar -C testbed --transform 's,^agent,opt/agent,' --owner 0 --group 0 --mode a+rX -cf "$WORK/agent.tar" agent
quietly $CRANE append --base "$base" --new_layer "$WORK/agent.tar" --new_tag "$agent"

step "start Azure DevOps' stand-in and paddock"
new_namespace $team $system
kubectl -n $system run azure --image "$(image_of azure-stand-in:dev "$BIN/azure-stand-in")" --port 8080 --expose \
  -- --listen 0.0.0.0:8080 --token "$token" >/dev/null
kubectl -n $system create configmap cdtarget-ports --from-literal ports=443 --from-literal "serverURLs=$url" \
  --from-literal "platformEgress=$(field $system service/azure .spec.clusterIP):8080" --from-literal unlistedEgress=allow >/dev/null
deploy paddock $system --agent-image "$agent"
# The operator must outlive its targets, to remove their finalizers.
at_exit kubectl -n $team delete cdtargets --all --timeout "${PATIENCE}s"
kubectl -n $team create secret generic token --from-literal "AZP_TOKEN=$token" >/dev/null
kubectl -n $team apply -f - >/dev/null <<END
apiVersion: cnad.gofound.nl/v1alpha1
kind: CDTarget
metadata: {name: web}
spec:
  scaler: Builtin
  config: {url: "$url", poolName: Default}
  tokenRef: token
  additionalSelector: {app: web}
END
eventually "the pool has only the placeholder" at_zero

step "three jobs, from zero and back"
for _ in 1 2 3; do queue 'sleep 2'; done
eventually "three jobs succeeded" succeeded 3
expect "each had an agent of its own" prints 3 azure '[.jobs[].agent] | unique | length'
eventually "no pod and no registration is left" at_zero

step "a job searches its pod for the token while the pod is evicted"
# The pattern matches the token and not itself. The decoy shows that the search works.
queue "
  search() { grep -rlsa -D skip 'e2e-toke[n]-$RUN_ID' \"\$@\"; }
  for _ in {1..100}; do search /proc/[0-9]*/{environ,cmdline}; sleep 0.2; done
  printf 'e2e-toke%s-$RUN_ID' n >/azp/decoy
  search \$(find / -mindepth 1 -maxdepth 1 ! -name proc ! -name sys) /dev/shm /dev/termination-log"
eventually "the job runs" prints true azure '.jobs[3].running'
pod=$(azure '.jobs[3].agent')
kubectl create --raw "/api/v1/namespaces/$team/pods/$pod/eviction" -f - >/dev/null \
  <<<"{\"apiVersion\": \"policy/v1\", \"kind\": \"Eviction\", \"metadata\": {\"name\": \"$pod\"}}"
expect "its pod is terminating" test -n "$(field $team "pod/$pod" .metadata.deletionTimestamp)"
expect "the job still runs" prints true azure '.jobs[3].running'
eventually "the evicted pod finished its job" succeeded 4
expect "the job found only its own decoy" prints /azp/decoy azure '.jobs[3].output'
eventually "no pod and no registration is left" at_zero

step "a warm agent, and then deleting the target"
kubectl -n $team patch cdtarget web --type merge -p '{"spec": {"minReplicaCount": 1}}' >/dev/null
eventually "one agent is idle" prints 1 field $team cdtarget/web .status.agents.idle
expect "the target is deleted" kubectl -n $team delete cdtarget web --timeout 60s
expect "the pool is empty" prints 0 azure '.agents | length'
