#!/bin/sh
# Joins the image's certificates and the team's, which are PEM or DER, for OpenSSL and for Java. It runs in the
# agent's image as any user, so it needs no more than a shell and the basic tools.
#
# Comments and indentation are left out of the pod. The kubelet would turn two dollar signs into one.
set -e
cd /var/run/paddock-trust
for file in /etc/ssl/certs/ca-certificates.crt /etc/pki/tls/certs/ca-bundle.crt /usr/local/share/ca-certificates/*; do
  if [ ! -f "$file" ]; then continue; fi
  if [ "$(od -An -tx1 -N2 "$file")" = " 30 82" ]; then
    echo "-----BEGIN CERTIFICATE-----" && base64 "$file" | tr -d '\n' | fold -w 64 && echo && echo "-----END CERTIFICATE-----"
  else
    # OpenSSL skips a certificate that follows a byte order mark in mid-file.
    LC_ALL=C tr -d '\357\273\277\r' <"$file" && echo
  fi
done >bundle.crt

# Java reads only a key store, and a job may bring its own Java, so keytool is not to be had. In the JKS format an
# entry is its kind, a name, a time, the certificate's type, and the certificate. Without a password, no checksum is read.
number() {
  for bits in 24 16 8 0; do printf %b "\\0$(printf %o $(($1 >> bits & 255)))"; done
}
count=0
while read -r line; do
  case $line in
    *"-BEGIN CERTIFICATE-"*) text="" ;;
    *"-END CERTIFICATE-"*)
      echo "$text" | base64 -d >der || continue
      count=$((count + 1))
      printf '\0\0\0\2\0\6%06d\0\0\0\0\0\0\0\0\0\5X.509' $count && number "$(wc -c <der)" && cat der
      ;;
    *) text=$text$line ;;
  esac
done <bundle.crt >entries
{ printf '\376\355\376\355\0\0\0\2' && number $count && cat entries; } >cacerts
rm -f der entries
