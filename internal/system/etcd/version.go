package etcd

import "fmt"

// PromotionCaveat returns nothing for a version that stores a learner's promotion where etcd 3.6 looks for it.
func PromotionCaveat(version string) string {
	var patch int
	if _, err := fmt.Sscanf(version, "3.5.%d", &patch); err != nil || patch < 1 || patch > 19 {
		return ""
	}
	return fmt.Sprintf("etcd %s does not store a learner's promotion, so a member that was added on it can break the "+
		"upgrade to 3.6. Upgrade to 3.5.32 or later first, which repairs that", version)
}
