package etcdcerts

import (
	"bytes"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"keelson/internal/base/pki"
	"keelson/internal/base/safefile"
)

const days = 24 * time.Hour

func TestEachReasonToIssue(t *testing.T) {
	onMembers := func(c *cluster, file string, text []byte) {
		for _, member := range members {
			c.write(member+"/"+file, text)
		}
	}
	for _, row := range []struct {
		reason        Reason
		keepsKey, all bool
		cause         func(*cluster)
	}{
		{Missing, false, false, func(c *cluster) { c.remove("*/member-e2.pem") }},
		{Unreadable, false, false, func(c *cluster) { onMembers(c, "member-e2.pem", c.read("e1/member-e2.pem")[:300]) }},
		{KeyMismatch, false, false, func(c *cluster) { onMembers(c, "member-e2-key.pem", c.read("e1/admin-e1-key.pem")) }},
		{WrongIssuer, true, false, func(c *cluster) {
			other := converged(c.T)
			onMembers(c, "member-e2.pem", other.read("e1/member-e2.pem"))
			onMembers(c, "member-e2-key.pem", other.read("e1/member-e2-key.pem"))
		}},
		{NameMissing, true, false, func(c *cluster) { c.request.Members[1].Names = []string{"FD00::0002"} }},
		{Expiring, true, true, func(c *cluster) { c.clock = 71 * days }},
		{Expired, true, true, func(c *cluster) { c.clock = 101 * days }},
		{KeyType, false, true, func(c *cluster) { c.request.Key.Bits = 384 }},
		{Forced, false, true, func(c *cluster) { c.request.Force = true }},
	} {
		t.Run(string(row.reason), func(t *testing.T) {
			c := converged(t)
			row.cause(c)
			before := c.files()
			want := map[string]Reason{"member-e2": row.reason}
			if row.all {
				for pair := range strings.FieldsSeq("member-e1 member-e3 admin-e1 admin-e2 admin-e3 node-e1 node-cp node-w1") {
					want[pair] = row.reason
				}
			}
			c.expect(want, c.run())
			c.expect(row.keepsKey, before["e2/member-e2-key.pem"] == c.files()["e2/member-e2-key.pem"])
			c.expect(before["e1/ca.pem"], c.files()["e1/ca.pem"])
			c.request.Force = false
			c.expectConverged()
		})
	}
}

func TestNothingOutlivesTheCAOrIsRenewedInVain(t *testing.T) {
	c := newCluster(t)
	c.request.CADays = 10
	c.run()
	c.expectConverged()
	certs, _ := pki.Decode(slices.Concat(c.read("w1/ca.pem"), c.read("w1/node-w1.pem")))
	ca, leaf := pki.Parse(certs)[0], pki.Parse(certs)[1]
	c.expect(ca.NotAfter, leaf.NotAfter)
	c.expect(true, leaf.NotBefore.Before(time.Now().Add(-50*time.Minute)))
	c.clock = 11 * days
	plan, err := c.plan()
	c.must(err)
	c.expect([]string{"node-w1.pem needs issuing (expired), but the CA has expired, or is not valid yet: " +
		"see the manual on replacing it"}, plan.Failures["w1"])
}

func TestAFlawInTheNewestPairDoesNotBringAnOlderKeyBack(t *testing.T) {
	c := converged(t)
	old := c.files()
	c.request.Force, c.request.Days = true, 5
	c.run()
	fresh := c.files()["e1/node-w1-key.pem"]
	for _, path := range []string{"e1/node-w1.pem", "e1/node-w1-key.pem", "e2/node-w1.pem", "e2/node-w1-key.pem"} {
		c.write(path, []byte(old[path]))
	}
	c.request.Force, c.request.Days = false, 100
	c.expect(Expiring, c.run()["node-w1"])
	c.expect(fresh, c.files()["e1/node-w1-key.pem"])
}

func TestRandomDamageIsUndoneWhileOneGoodCopyRemains(t *testing.T) {
	c := converged(t)
	good, stranger := c.files(), converged(t).read("e1/ca-key.pem")
	random := rand.New(rand.NewPCG(1, 2))
	for range 25 {
		for _, path := range c.glob("e1/*.pem") {
			name, spared := path[len("e1/"):], members[random.IntN(3)]
			for _, host := range slices.Concat(members, clients) {
				path := host + "/" + name
				if host == spared || good[path] == "" || random.IntN(3) > 0 {
					continue
				}
				c.remove(path)
				damages := [][]byte{nil, {}, []byte(good[path][:100]), []byte("\ufeff" + good[path]), stranger}
				if damage := damages[random.IntN(len(damages))]; damage != nil {
					c.write(path, damage)
				}
			}
		}
		c.expect(map[string]Reason{}, c.run())
		c.remove("*/ca-old-*")
		c.expect(good, c.files())
	}
}

func TestWindowsLineEndsChangeNothing(t *testing.T) {
	c := converged(t)
	for _, path := range c.glob("e1/*.pem") {
		c.write(path, bytes.ReplaceAll(c.read(path), []byte("\n"), []byte("\r\n")))
	}
	c.expectConverged()
}

func TestACAKeyIsNeverLost(t *testing.T) {
	c := converged(t)
	c.write("e2/ca-key.pem", []byte("encrypted, perhaps"))
	c.run()
	c.expect("encrypted, perhaps", string(c.read(c.glob("e2/ca-old-*-key.pem")[0])))

	good := c.files()
	c.remove("e?/ca.pem") // the clients still have it
	c.run()
	c.expect(good, c.files())

	c.remove("*/ca.pem")
	c.expectRefusal("this is no new cluster")

	c.remove("*/[manc][edop]*") // as a kill between a new CA's two files leaves it
	c.remove("e[23]/*")
	c.expect([]string{"e1/ca-key.pem"}, c.glob("*/*.pem"))
	c.run()
	c.expect(good["e1/ca-key.pem"], c.files()["e3/ca-key.pem"])
	c.expectConverged()
}

func TestAnUnrelatedCAInCAPemIsNotDroppedInPassing(t *testing.T) {
	c := converged(t)
	c.write("e2/ca.pem", slices.Concat(c.read("e2/ca.pem"), converged(t).read("e1/ca.pem")))
	c.expectRefusal("ca.pem on e2 holds both")
}

func TestAMemberWhoseAddressIsUnknownKeepsItsCertificate(t *testing.T) {
	c := converged(t)
	c.request.Members[2].Unaddressed, c.request.SharedNames = true, []string{"new.example.org"}
	c.expect(map[string]Reason{"member-e1": NameMissing, "member-e2": NameMissing}, c.run())
}

func TestHostNames(t *testing.T) {
	c := converged(t)
	nodes := c.request.Nodes
	long := strings.Repeat("a", 63) + "." + strings.Repeat("b", 189)
	c.request.Nodes = append(slices.Clone(nodes), "Node.Example.ORG", "nœud_1", "..", long, long[:252]+"c")
	c.expect(5, len(c.run()))
	c.expectConverged()
	for name, words := range map[string]string{
		"../x": "cannot be part of a file name", "w1-key": "would share the file node-w1-key.pem", "": "cannot be part",
	} {
		c.request.Nodes = append(slices.Clone(nodes), name)
		c.expectRefusal(words)
	}
}

func TestABadBundleIsRefusedWhole(t *testing.T) {
	c := converged(t)
	other := converged(t)
	c.request.Force = true
	plan, err := c.plan()
	c.must(err)
	good := c.issue(plan)["w1"]
	before := c.files()
	for words, spoil := range map[string]func(*Bundle){
		"is no file of the certificate directory": func(b *Bundle) { b.Changes[0].File = "../node-x.pem" },
		"holds no certificate or key":             func(b *Bundle) { b.Texts["node-w1-key.pem"] = []byte("junk") },
		"does not match its key": func(b *Bundle) {
			b.Texts["node-w1-key.pem"] = other.read("w1/node-w1-key.pem")
		},
		"perhaps by another run": func(b *Bundle) { b.Changes[1].Was = "something else" },
		"is not from this host's CA": func(b *Bundle) {
			b.Texts["node-w1.pem"] = other.read("w1/node-w1.pem")
			b.Texts["node-w1-key.pem"] = other.read("w1/node-w1-key.pem")
		},
	} {
		bundle := Bundle{slices.Clone(good.Changes), maps.Clone(good.Texts), good.Evidence}
		spoil(&bundle)
		if err := c.dir("w1").Install(bundle); err == nil || !strings.Contains(err.Error(), words) {
			t.Errorf("got %v, want %s", err, words)
		}
		c.expect(before, c.files())
	}
}

// interrupt carries out only the first changes of a run, the issuer's first, and reports whether that was all of them.
func (c *cluster) interrupt(allowed int) bool {
	plan, err := c.plan()
	if c.must(err); plan.Issuer == "" {
		return true
	}
	before := c.files()
	bundles := c.issue(plan)
	for _, host := range append([]string{plan.Issuer}, slices.Sorted(maps.Keys(bundles))...) {
		c.must(c.dir(host).Install(bundles[host]))
		changes := plan.Changes[host]
		for _, change := range changes[min(max(allowed, 0), len(changes)):] {
			path := host + "/" + change.File
			if c.remove(path); before[path] != "" {
				c.write(path, []byte(before[path]))
			}
		}
		allowed -= len(changes)
	}
	return allowed >= 0
}

func TestAFirstRunKilledAfterAnyFileConverges(t *testing.T) {
	for allowed, whole := 0, false; !whole; allowed += 1 + allowed/8 {
		c := newCluster(t)
		whole = c.interrupt(allowed)
		key := c.read("e1/ca-key.pem")
		c.run()
		c.expectConverged()
		c.expect(true, key == nil || bytes.Equal(key, c.read("e2/ca-key.pem")))
	}
}

func TestARotationKilledAfterAnyFileResumes(t *testing.T) {
	for goal := Trust; goal <= Finish; goal++ {
		for allowed, whole := 0, false; !whole; allowed += 1 + allowed/8 {
			t.Run(fmt.Sprint(goal, allowed), func(t *testing.T) {
				whole = true // if this round fails
				c := converged(t)
				old := c.files()
				for c.request.Goal = Trust; c.request.Goal < goal; c.request.Goal++ {
					c.run()
				}
				finished := c.interrupt(allowed)
				if goal != Reissue || allowed%2 == 0 { // there a pair is two renames, and a kill between them tears it
					c.expectWorking()
				}
				if c.request.Goal = Steady; allowed%4 == 1 || allowed%4 == 2 {
					c.run() // an ordinary run does no harm
					c.expectWorking()
				}
				if goal < Finish || len(c.glob("*/ca-next.pem")) > 0 {
					for c.request.Goal = Trust; c.request.Goal <= Finish; c.request.Goal++ {
						c.run()
						c.expectWorking()
					}
				}
				c.request.Goal = Steady
				c.expectConverged()
				c.expect(1, bytes.Count(c.read("w1/ca.pem"), []byte("BEGIN")))
				c.expect(false, old["w1/node-w1-key.pem"] == c.files()["w1/node-w1-key.pem"])
				c.expect(0, len(c.glob("*/ca-next*")))
				for _, member := range members {
					backups := c.glob(member + "/ca-old-*")
					c.expect(2, len(backups))
					c.expect(old["e1/ca-key.pem"]+old["e1/ca.pem"], string(c.read(backups[0]))+string(c.read(backups[1])))
				}
				whole = finished
			})
		}
	}
}

func TestAStageWaitsForEveryHost(t *testing.T) {
	c := converged(t)
	old := c.files()
	for _, step := range []struct {
		goal Stage
		file string
	}{{Trust, "w1/ca.pem"}, {Reissue, "w1/node-w1.pem"}} {
		c.request.Goal = step.goal
		c.run()
		c.write(step.file, []byte(old[step.file]))
		c.request.Goal++
		c.expectRefusal("have not finished the one before: w1")
		c.request.Goal = step.goal
		c.run()
	}
	c.request.Goal, c.request.Absent = Drop, []string{"w2"}
	c.expectRefusal("reachable: w2")
}

func TestADepartedHostsOldCertificateDoesNotSkipAStage(t *testing.T) {
	c, earlier := converged(t), converged(t)
	for name, from := range map[string]string{
		"ca-next.pem": "ca.pem", "ca-next-key.pem": "ca-key.pem", "node-gone.pem": "node-w1.pem",
	} {
		c.write("e1/"+name, earlier.read("e1/"+from))
	}
	c.write("e1/ca.pem", slices.Concat(c.read("e1/ca.pem"), c.read("e1/ca-next.pem")))
	plan, err := c.plan()
	c.must(err)
	c.expect(Trust, plan.Stage)
}

func TestOneMembersStrayRotationDoesNotReplaceTheCA(t *testing.T) {
	c, other := converged(t), converged(t)
	for name, from := range map[string]string{
		"ca.pem": "ca.pem", "ca-next.pem": "ca.pem", "ca-next-key.pem": "ca-key.pem",
	} {
		c.write("e3/"+name, other.read("e1/"+from))
	}
	c.expectRefusal("the members disagree about ca.pem, so nothing was written. e3: far into a rotation")
}

func TestACAThatNothingVouchesForIsNotSpread(t *testing.T) {
	c, other := converged(t), converged(t)
	for _, member := range members {
		c.write(member+"/ca.pem", other.read("e1/ca.pem"))
	}
	c.expectRefusal("no host has a certificate from the CA")
}

func TestAKeyInsideCAPemIsKept(t *testing.T) {
	c, other := converged(t), converged(t)
	combined := slices.Concat(other.read("e1/ca-key.pem"), other.read("e1/ca.pem"))
	c.write("w1/ca.pem", combined)
	c.run()
	c.expect(string(combined), string(c.read("w1/ca-old-"+pki.Digest(combined)[:12]+".pem")))
}

func TestACopyThatIsNotValidNowDoesNotWin(t *testing.T) {
	for name, issued := range map[string]time.Duration{
		"from a fast clock": 10 * days, "expired, with no CA key": time.Second,
	} {
		t.Run(name, func(t *testing.T) {
			c := converged(t)
			ca, _, err := c.dir("e1").readChain(caPair)
			c.must(err)
			key, keyText, err := pki.KeySpec{Type: "ecdsa", Bits: 256}.Generate()
			c.must(err)
			now := time.Now().Add(issued)
			cert, err := ca.Issue(pki.Profile{CommonName: "etcd-node-w1", NotAfter: now.Add(time.Hour)}, key.Public(), now)
			c.must(err)
			if issued < days {
				c.remove("*/ca-key.pem")
				c.clock = days
			}
			good := c.files()
			c.write("e3/node-w1.pem", pki.Encode(cert.Raw))
			c.write("e3/node-w1-key.pem", keyText)
			c.run()
			c.expect(good, c.files())
		})
	}
}

func TestANewKeyInRootsDirectoryGetsItsNeighboursOwner(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("needs root")
	}
	c := converged(t)
	c.must(os.Chown(c.root+"/w1/node-w1.pem", 123, 0))
	c.remove("w1/node-w1-key.pem")
	c.run()
	info, err := os.Stat(c.root + "/w1/node-w1-key.pem")
	c.must(err)
	c.expect("123", safefile.Of(info).Owner)
}
