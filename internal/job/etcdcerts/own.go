package etcdcerts

// OwnFiles names the certificates that a host itself uses: the one that it serves as a member, and the rest.
func OwnFiles(host string) (member string, others []string) {
	others = []string{certFile(caPair), certFile(pairName("admin", host)), NodeFile(host)}
	return certFile(pairName("member", host)), others
}

// NextCAFile names the new CA on a member, during a rotation.
func NextCAFile() string { return certFile(nextPair) }
