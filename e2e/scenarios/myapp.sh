# MyApp keeps real pods, and a bad change causes no outage.
source e2e/lib.sh

system=e2e-myapp-system team=e2e-myapp
reason() { field $team myapp/web '.status.conditions[?(@.type=="Ready")].reason'; }
ready() { prints "$1 $1 PodsReady" field $team myapp/web '.status.replica} {.status.readyReplicas} {.status.conditions[0].reason'; }
edit() { kubectl -n $team patch myapp web --type merge -p "{\"spec\": $1}" >/dev/null; }

new_namespace $team $system
deploy paddock $system
image=$(image_of shell:dev $(type -P sh sleep))
kubectl -n $team apply -f - >/dev/null <<END
apiVersion: stable.example.com/v1
kind: MyApp
metadata: {name: web}
spec:
  replica: 2
  image: $image
  command: -c 'echo "pid \$\$ *"; trap exit TERM; sleep infinity & wait'
END
eventually "two pods are ready" ready 2
expect "the command arrived as it was written" prints $'pid 1 *\npid 1 *' kubectl -n $team logs -l myapp=web

kubectl -n $team scale myapp web --replicas 3 >/dev/null
eventually "three pods are ready" ready 3

edit "{\"image\": \"$image-mistyped\"}"
eventually "status says that the image is missing" prints PodsCannotStart reason
expect "the three pods are still ready" prints 3 field $team myapp/web .status.readyReplicas

edit "{\"image\": \"$image\", \"command\": \"-c 'trap exit TERM; sleep infinity & wait'\"}"
eventually "the pods have rolled" ready 3

# With no metrics to read, an autoscaler still enforces its minimum.
kubectl -n $team apply -f - >/dev/null <<END
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: web}
spec: {scaleTargetRef: {apiVersion: stable.example.com/v1, kind: MyApp, name: web}, minReplicas: 4, maxReplicas: 5}
END
eventually "an autoscaler has raised the count" ready 4

kubectl -n $team delete myapp web >/dev/null
eventually "the pods are gone" prints '' kubectl -n $team get pods -o name
