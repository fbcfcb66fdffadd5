#!/bin/bash
# Impairs the traffic of one port of TCP and UDP with netem, and puts the host back as it was however it ends.
# It speaks the agent's protocol (agent/src/control.rs), and like the agent ends when the controller falls silent.
set -u
interface=$1 peers=$2 silence_s=$3 protocol=$4 match=$5 netem=$6
PATH=$PATH:/usr/sbin:/sbin
root=7071 # The handle of our queueing discipline. Any unusual number will do.
no_metrics=/proc/sys/net/ipv4/tcp_no_metrics_save
undo=() # The commands that put the host back.

restore() {
  local step
  for step in "${undo[@]}"; do eval "$step" >/dev/null 2>&1; done
  undo=()
}
emit() { printf '{"event":"%s","fields":%s}\n' "$1" "$2"; }
fail() {
  restore
  emit error "{\"message\":\"$(printf %s "$1" | tr '\n\t"\\' "  '/")\"}"
  exit 1
}
# Runs a command, and fails with its output if it does not succeed.
must() {
  local said
  emit alive '{"pid":null}'
  said=$("$@" 2>&1) || fail "\`$*\` failed ($said). It needs iproute2, and a kernel with sch_netem, sch_prio and cls_u32: on Ubuntu those may be in linux-modules-extra."
}
# Waits for the command $1, and answers each heartbeat meanwhile.
await() {
  local line
  while read -r -t "$silence_s" line; do
    [ "$line" = "$1" ] && return
    emit alive '{"pid":null}'
  done
  exit 1
}
trap restore EXIT
trap 'exit 1' HUP INT TERM PIPE

must tc qdisc show dev "$interface"
read -r _ kind handle _ < <(tc qdisc show dev "$interface" root)
if [ "${handle:-0:}" != 0: ]; then
  fail "$interface has a queueing discipline of its own ($kind $handle), which pqlab could not put back. Remove it first: \`sudo tc qdisc del dev $interface root\`."
fi
undo+=('tc qdisc del dev "$interface" root handle $root:')
# Everything else, SSH included, stays in the first band.
must tc qdisc add dev "$interface" root handle $root: prio bands 2 priomap 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0
must tc qdisc add dev "$interface" parent $root:2 netem $netem

# TCP hands over whole flights even with `ethtool -K gso off`, and netem would drop each as one packet.
segments=$(ip -d -o link show dev "$interface" | sed -n 's/.* gso_max_segs \([0-9]*\).*/\1/p')
undo+=('ip link set dev "$interface" gso_max_segs "$segments"')
must ip link set dev "$interface" gso_max_segs 1
if ethtool -k "$interface" 2>/dev/null | grep -qx 'generic-receive-offload: on'; then
  undo+=('ethtool -K "$interface" gro on')
  must ethtool -K "$interface" gro off
fi

# Otherwise a connection takes its first timeout and its window from those before it.
saves=$(<$no_metrics)
undo+=('echo "$saves" >$no_metrics')
must sh -c "echo 1 >$no_metrics"
for peer in $peers; do ip tcp_metrics delete "$peer" 2>/dev/null; done
emit ready '{}'

await start
header=${protocol/ipv6/ip6} tcp=6 udp=17
for carried in $tcp $udp; do
  must tc filter add dev "$interface" parent $root: protocol "$protocol" \
    u32 match "$header" protocol "$carried" 0xff $match flowid $root:2
done
emit started '{}'

await stop
counters=$(tc -s -j qdisc show dev "$interface" | tr -d '\n')
restore
emit done "{\"qdiscs\":$counters}"
await 'the end' # No such command comes: the controller closes the input.
