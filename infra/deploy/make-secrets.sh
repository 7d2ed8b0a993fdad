#!/bin/sh
# Makes a password for each NATS user, and a certificate with an authority of its own.
# Usage: make-secrets.sh FOLDER NAME...   where each NAME is one under which NATS is reached.
set -eu
[ $# -ge 2 ] || { echo "usage: $0 FOLDER NAME..." >&2; exit 2; }
users="$(cd "$(dirname "$0")/../.." && pwd)/helm/labwright/files/users.conf"
mkdir -m 700 "$1"
cd "$1"
shift

names=""
for name in "$@"; do
    case $name in
        *[!0-9.]*) names="$names,DNS:$name" ;;
        *) names="$names,IP:$name" ;;
    esac
done
key="-newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 3650"
openssl req -x509 $key -subj "/CN=labwright authority" -keyout ca.key -out ca.crt \
    -addext keyUsage=critical,keyCertSign 2>/dev/null
openssl req -x509 $key -subj /CN=nats -keyout tls.key -out tls.crt -CA ca.crt -CAkey ca.key \
    -addext "subjectAltName=${names#,}" -addext basicConstraints=CA:FALSE \
    -addext extendedKeyUsage=serverAuth,clientAuth 2>/dev/null
rm ca.key  # So nobody can make another certificate that the cluster would trust.
chmod 644 tls.key  # The server's container has another user. The folder keeps others out.

# The server reads a value that starts with a digit as a number.
for variable in $(grep -o 'NATS_PASSWORD_[A-Z]*' "$users"); do
    echo "$variable=p$(openssl rand -hex 24)"
done > passwords.env
