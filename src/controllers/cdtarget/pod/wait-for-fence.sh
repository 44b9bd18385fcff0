#!/bin/bash
# A network plugin may start a pod before it enforces the pod's policies. This ends once it does.
#
# It takes the gateway's address, a port of it that the policies open, one that they do not, and the seconds to wait.

reaches() { timeout 0.5 bash -c ': <"/dev/tcp/$0/$1"' "$1" "$2" 2>/dev/null; }

cause="the gateway at $1 cannot be reached"
while ((SECONDS < $4)); do
  if reaches "$1" "$2"; then
    if reaches "$1" "$3"; then
      cause="port $3 of the gateway is open; the network plugin enforces no NetworkPolicy, or another policy opens more"
    elif reaches "$1" "$2"; then
      # The open port answered before and after, so the closed one was not just unanswered for a moment.
      exit 0
    fi
  fi
  sleep 0.2
done
echo "paddock: no job may start, since $cause" >&2
exit 1
