package traffic

import "strings"

// otherProtocols are the names in a column of protocols that are neither TCP nor UDP, and no mistake either.
var otherProtocols = func() map[string]bool {
	const (
		iana = `hopopt icmp igmp ggp ipv4 st cbt egp igp bbn-rcc-mon nvp-ii pup argus emcon xnet chaos mux dcn-meas hmp
			prm xns-idp trunk-1 trunk-2 leaf-1 leaf-2 rdp irtp iso-tp4 netblt mfe-nsp merit-inp dccp 3pc idpr xtp ddp
			idpr-cmtp tp++ il ipv6 sdrp ipv6-route ipv6-frag idrp rsvp gre dsr bna esp ah i-nlsp swipe narp mobile
			min-ipv4 tlsp skip ipv6-icmp ipv6-nonxt ipv6-opts cftp sat-expak kryptolan rvd ippc sat-mon visa ipcv cpnx
			cphb wsn pvp br-sat-mon sun-nd wb-mon wb-expak iso-ip vmtp secure-vmtp vines ttp iptm nsfnet-igp dgp tcf
			eigrp ospfigp sprite-rpc larp mtp ax.25 ipip micp scc-sp etherip encap gmtp ifmp pnni pim aris scps qnx a/n
			ipcomp snp compaq-peer ipx-in-ip vrrp pgm l2tp ddx iatp stp srp uti smp sm ptp isis fire crtp crudp sscopmce
			iplt sps pipe sctp fc rsvp-e2e-ignore udplite mpls-in-ip manet hip shim6 wesp rohc ethernet aggfrag nsh`
		// Argus, and so UNSW-NB15 and CTU-13, has its own spellings, and also names what is no IP protocol.
		argus = `ip ipnip st2 bbn-rcc nvp dcn mhrp ipv6-no any ospf aes-sp3-d pri-enc ipx-n-ip zero sep sccopmce unas
			ib arp rarp rtp rtcp udt llc ipx/spx man lldp`
		others = `icmp6 icmpv6 ipencap ipsec-esp ipsec-ah unknown_transport unknown other`
	)
	names := map[string]bool{}
	for _, name := range strings.Fields(iana + " " + argus + " " + others) {
		names[name] = true
	}
	return names
}()
