package memberstate

import (
	"testing"

	"orchd/modules/kubeadm"
)

func TestAHostWithAnEtcdIsVacantOnlyIfAJoinPutItThere(t *testing.T) {
	for _, halfJoined := range []bool{false, true} {
		s := joinFacts{spare: kubeadm.Peer{Name: "etcd1", Machine: kubeadm.Machine{EtcdData: "/var/lib/etcd", HalfJoined: halfJoined}}}
		if err := s.checkVacant(); (err == nil) != halfJoined {
			t.Errorf("half joined %t: got %v", halfJoined, err)
		}
	}
}
