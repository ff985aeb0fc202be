# Prints what on this host commonly keeps packets from pods.
[ "$(cat /proc/sys/net/ipv4/ip_forward 2>/dev/null)" != 0 ] || echo "net.ipv4.ip_forward is 0"
[ "$(cat /proc/sys/net/bridge/bridge-nf-call-iptables 2>/dev/null)" != 0 ] || echo "net.bridge.bridge-nf-call-iptables is 0"
if [ "$(cat /proc/sys/net/ipv4/ip_forward 2>/dev/null)" != 0 ]; then
	grep -lx 0 /proc/sys/net/ipv4/conf/*/forwarding 2>/dev/null | sed 's|^/proc/sys/||; s|/|.|g; s/$/ is 0/' | head -n 3
fi
iptables -w 2 -t raw -S 2>/dev/null | grep DROP | sed 's/^/iptables -t raw /' | head -n 2
for chain in FORWARD INPUT OUTPUT; do
	iptables -w 2 -S $chain 2>/dev/null | grep -E 'DROP|REJECT' | sed 's/^/iptables /'
done | head -n 5
nft list chains 2>/dev/null | grep 'policy drop' | sed 's/^[[:space:]]*/nftables has a chain of /' | head -n 2
exit 0
