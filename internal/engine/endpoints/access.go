package endpoints

// APIAccessAddress returns the address at which other hosts reach a host's API server, or nothing when it is unknown.
func (c Cluster) APIAccessAddress(host string) string {
	r, err := c.resolve(host)
	if err != nil {
		return ""
	}
	return r.APIAccessAddress
}
