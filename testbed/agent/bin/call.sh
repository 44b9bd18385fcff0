# call URL PATH [BODY]: post to the Azure DevOps stand-in, print its reply, and fail unless it is a 200.
call() {
  local server=${1#http://} body=${3:-} status line LC_ALL=C
  server=${server%%/*}
  exec 4<>"/dev/tcp/${server%:*}/${server#*:}" || return 1
  printf 'POST /_stand-in/%s HTTP/1.0\r\nContent-Length: %d\r\n\r\n%s' "$2" "${#body}" "$body" >&4
  read -r _ status _ <&4
  while read -r line <&4 && [[ $line != $'\r' ]]; do :; done
  IFS= read -r -d '' line <&4
  exec 4<&-
  printf %s "$line"
  [[ $status == 200 ]]
}
