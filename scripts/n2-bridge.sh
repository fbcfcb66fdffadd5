#!/bin/sh
# One end of a bridge that turns N2's SCTP into TCP and back. It is kept only for set-ups that already call it, since
# `pqlab sidecar client|server --sctp` needs no bridge. It needs only socat; SOCAT names another copy.
set -eu

if [ $# -ne 3 ] || { [ "$1" != gnb ] && [ "$1" != amf ]; }; then
  cat >&2 <<'END'
usage: n2-bridge.sh gnb LISTEN_IP:PORT CLIENT_SIDECAR:PORT    takes SCTP from the gNB
       n2-bridge.sh amf LISTEN_IP:PORT AMF:PORT               takes TCP from the server sidecar
END
  exit 2
fi

echo "n2-bridge.sh: this bridge merges messages under load, and loses their streams." \
  "Give --sctp to both sidecars instead; see N2 in docs/reference/sidecar.md." >&2

listen="${2##*:},bind=${2%:*},reuseaddr,fork"
# TCP cannot carry a message's payload protocol, so each is sent as NGAP's, 60.
# The option is SCTP_DEFAULT_SNDINFO (34) at SOL_SCTP (132): stream, flags, protocol, context, association.
ngap=132:34:x000000000000003c0000000000000000
no_delay=132:3:i1

# socat makes one message of each read, so its buffer must hold the longest.
if [ "$1" = gnb ]; then
  exec "${SOCAT:-socat}" -b 65536 "SCTP-LISTEN:$listen,setsockopt=$ngap,setsockopt=$no_delay" "TCP:$3,nodelay"
fi
exec "${SOCAT:-socat}" -b 65536 "TCP-LISTEN:$listen,nodelay" "SCTP-CONNECT:$3,setsockopt=$ngap,setsockopt=$no_delay"
