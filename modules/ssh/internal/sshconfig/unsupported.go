package sshconfig

import (
	"fmt"
	"slices"
	"strings"
)

var supported = strings.Fields(`addressfamily canonicaldomains canonicalizefallbacklocal canonicalizehostname canonicalizemaxdots
	canonicalizepermittedcnames casignaturealgorithms certificatefile ciphers connecttimeout knownhostscommand
	globalknownhostsfile hashknownhosts hostkeyalgorithms hostkeyalias hostname identitiesonly identityagent
	identityfile kexalgorithms macs port proxy pubkeyacceptedalgorithms pubkeyacceptedkeytypes requiredrsasize
	stricthostkeychecking tag user userknownhostsfile`)

// harmless directives concern terminals, forwarding, multiplexing, tuning and logging, or are
// set by distributions for everybody. They change neither whom orchd reaches nor whom it trusts.
var harmless = strings.Fields(`addkeystoagent batchmode challengeresponseauthentication
	clearallforwardings compression connectionattempts controlmaster controlpath controlpersist
	dynamicforward enableescapecommandline escapechar exitonforwardfailure fingerprinthash forwardx11
	forwardx11timeout forwardx11trusted gatewayports gssapiauthentication gssapidelegatecredentials
	gssapikexalgorithms ignoreunknown ipqos kbdinteractiveauthentication localforward loglevel
	numberofpasswordprompts obscurekeystroketiming passwordauthentication preferredauthentications protocol
	pubkeyauthentication rekeylimit remoteforward requesttty
	sendenv serveralivecountmax serveraliveinterval streamlocalbindunlink syslogfacility
	tcpkeepalive updatehostkeys usekeychain useroaming visualhostkey warnweakcrypto xauthlocation`)

func (l *lookup) findUnsupported(s *Settings) error {
	for keyword, found := range l.found {
		d, off := found[0], l.is(keyword, "no", "none", "off", "false")
		switch {
		case keyword == "stricthostkeychecking" && off:
			s.Warnings = append(s.Warnings, fmt.Sprintf(
				"%s: %s %s has no effect: orchd always verifies host keys (accept-new is honoured)", d.position, d.name, d.args[0]))
		case off || slices.Contains(supported, keyword) || slices.Contains(harmless, keyword):
		case keyword == "revokedhostkeys":
			return fmt.Errorf("%s: %s is not supported, and orchd will not connect without it; "+
				"mark the keys @revoked in known_hosts instead", d.position, d.name)
		case keyword == "refuseconnection":
			return fmt.Errorf("%s: %s: %s", d.position, d.name, d.args[0])
		case d.position != fromOpenSSH: // It lists every directive, whether set or not.
			s.Warnings = append(s.Warnings, fmt.Sprintf("%s: %s is not supported, and is ignored", d.position, d.name))
		}
	}
	slices.Sort(s.Warnings)
	return nil
}
