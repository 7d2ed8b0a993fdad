#!/bin/sh
# Puts a nats-server that can be clustered into the folder $1: this machine's, or else Debian 13's.
set -eu
target="$(cd "$1" && pwd)/nats-server"
if nats-server --version 2>/dev/null | grep -qv ' v2\.[0-9]\.'; then
    exec ln -sf "$(command -v nats-server)" "$target"
fi
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
mkdir -p lists/partial parts
mirror=$(apt-get update --print-uris | sed -n "s|^'\(.*/debian\)/dists/.*|\1|p" | head -n 1)
[ -n "$mirror" ] || { echo "Put nats-server 2.10 or later on the path." >&2; exit 1; }
echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror trixie main" > sources.list
apt="apt-get -qq -o Dir::State::Lists=$scratch/lists -o Dir::Cache=$scratch -o APT::Sandbox::User=$(id -un)"
apt="$apt -o Dir::Etc::SourceList=$scratch/sources.list -o Dir::Etc::SourceParts=$scratch/parts"
$apt update
$apt download nats-server
dpkg -x nats-server_*.deb unpacked
cp unpacked/usr/*bin/nats-server "$target"
