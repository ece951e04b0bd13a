#!/bin/bash
# fetch.sh SETTINGS TARGET: downloads nodeagent, unless TARGET exists.
set -u -o pipefail
target=$2
[ -e "$target" ] && exit 0

fail() {
  echo "nodeagent: DOWNLOAD_FAILED: ${1//$'\n'/ }" >&2
  exit 1
}
try() {
  out=$("$@" 2>&1) || fail "${out#$'\n'}"
}
proxy_from() {
  [ -s "$2" ] || fail "the proxy's URL belongs in $2, which is missing or empty"
  export "$1=$(tr -d '\r\n' <"$2")"
}

seconds=60 gzip='' ca='' http_proxy_file='' https_proxy_file=''
url='' sha512=''
[ -r "$1" ] || fail "cannot read $1"
# shellcheck source=/dev/null
. "$1"
export http_proxy https_proxy no_proxy
[ -z "$http_proxy_file" ] || proxy_from http_proxy "$http_proxy_file"
[ -z "$https_proxy_file" ] || proxy_from https_proxy "$https_proxy_file"

work=$target.partial
trap 'rm -rf "$work"' EXIT
trap 'fail "stopped by a signal"' TERM
try rm -rf "$work"
try mkdir -p "$work"

options=(--fail --silent --show-error --location --globoff --proto '=http,https'
  --connect-timeout 10 --speed-limit 1024 --speed-time 15 --output "$work/download")
if [ -n "$ca" ]; then
  try cp "$ca" "$work/ca"
  cat /etc/ssl/certs/ca-certificates.crt >>"$work/ca" 2>/dev/null
  options+=(--cacert "$work/ca" --proxy-cacert "$work/ca")
fi

# The URL may hold a token, so it stays out of curl's arguments and of messages.
shown=${url%%\?*}
until cause=$(curl --disable "${options[@]}" --max-time $((seconds > SECONDS ? seconds - SECONDS : 1)) \
  --config - 2>&1 <<<"url = \"$url\""); do
  cause=${cause%%$'\n'*}
  # curl quotes a proxy URL that it cannot parse, password included.
  [[ $cause == *[Pp]roxy*\'* ]] && cause="${cause%%\'*}<redacted>"
  ((SECONDS + 3 < seconds)) || fail "$shown: $cause"
  sleep $((SECONDS < 10 ? 1 : 2))
done

try sha512sum "$work/download"
[ "${out::128}" = "$sha512" ] || fail "$shown: SHA-512 is ${out::128}, not $sha512"
if [ -n "$gzip" ]; then
  try mv "$work/download" "$work/download.gz"
  try gzip -d "$work/download.gz"
fi
try chmod 0755 "$work/download"
try sync "$work/download"
try mv "$work/download" "$target"
