package etcdcerts

import (
	"encoding/pem"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"keelson/internal/base/pki"
)

// These are the files that are not shown to be ours, and the replacements that are not shown to be better.

func (c *cluster) copyFrom(other *cluster, from string, to ...string) {
	for _, path := range to {
		c.must(os.MkdirAll(filepath.Dir(filepath.Join(c.root, path)), 0o700))
		c.write(path, other.read(from))
	}
}

func (c *cluster) expectWarning(words string) {
	c.Helper()
	plan, err := c.plan()
	c.must(err)
	if !strings.Contains(strings.Join(plan.Warnings, "\n"), words) {
		c.Fatalf("got the warnings %q, want %q", plan.Warnings, words)
	}
}

func TestAHostOfAnotherEtcdFailsUntouchedAndTheRestAreServed(t *testing.T) {
	c, other := converged(t), converged(t)
	c.remove("cp")
	for _, file := range []string{"ca.pem", "ca-key.pem", "member-e2.pem", "member-e2-key.pem"} {
		c.copyFrom(other, "e2/"+file, "cp/"+file)
	}
	before := c.files()
	c.remove("w1/node-w1.pem")
	c.run()
	c.expect(before, c.files())
	plan, _ := c.plan()
	c.expect([]string{"cp"}, plan.FailedHosts())
	c.expect(true, strings.Contains(plan.Failure("cp").Error(), "ca.pem, ca-key.pem, member-e2.pem did not come from"))
}

func TestTheHostItselfRefusesToReplaceAnotherEtcdsFiles(t *testing.T) {
	c, other := converged(t), converged(t)
	c.remove("w1")
	plan, err := c.plan()
	c.must(err)
	bundle := c.issue(plan)["w1"]
	for _, file := range []string{"ca.pem", "node-w1.pem", "node-w1-key.pem"} {
		c.copyFrom(other, "w1/"+file, "w1/"+file)
	}
	for i, change := range bundle.Changes { // as if the planner had seen them, and overlooked whose they are
		bundle.Changes[i].Was = describe(c.read("w1/" + change.File)).fingerprint()
	}
	err = c.dir("w1").Install(bundle)
	c.expect(true, err != nil && strings.Contains(err.Error(), "seems to serve another etcd"))
}

func TestAHostThatMissedARotationIsStillOurs(t *testing.T) {
	c := converged(t)
	old := c.files()
	for c.request.Goal = Trust; c.request.Goal <= Finish; c.request.Goal++ {
		c.run()
	}
	c.request.Goal = Steady
	for _, path := range c.glob("w1/*.pem") {
		c.write(path, []byte(old[path]))
	}
	c.run()
	c.expectConverged()
}

func TestNoCAIsMadeBesideACertificateOrKeyOfAnyName(t *testing.T) {
	other := converged(t)
	der, _ := pem.Decode(other.read("e1/ca-key.pem"))
	for name, text := range map[string][]byte{
		"ca.crt": other.read("e1/ca.pem"), "ca.key": der.Bytes, ".secret": []byte("-----BEGIN ENCRYPTED PRIVATE KEY-----"),
	} {
		c := newCluster(t)
		c.copyFrom(other, "missing", "e2/README")
		c.write("e2/"+name, text)
		c.expectRefusal("Found: " + name + " on e2. To adopt a CA that has other file names, set etcd_certs_ca_file")
	}
}

func TestOnlyARotationThatBeganWidensTrust(t *testing.T) {
	other := converged(t)
	for _, strays := range [][]string{{".pem"}, {".pem", "-key.pem"}} {
		c := converged(t)
		for _, end := range strays {
			c.copyFrom(other, "e1/ca"+end, "e2/ca-next"+end)
		}
		c.expectConverged()
		c.expectWarning("ca-next.pem was left alone")
		c.request.Goal = Trust
		c.run()
		c.expect(false, strings.Contains(c.files()["w1/ca.pem"], other.files()["e1/ca.pem"]))
		c.expect(len(strays), len(c.glob("e2/displaced-*.pem")))
	}
}

func TestAMemberThatIsFarBehindNeverSetsTheTime(t *testing.T) {
	c := converged(t)
	silent, behind := []string{"e1"}, []string{"e2"}
	c.adjust = func(r *Request) {
		r.Absent = silent
		for _, name := range silent {
			delete(r.Hosts, name)
		}
		for _, name := range behind {
			r.Hosts[name].Now = r.Now.Add(-200 * days)
		}
	}
	c.expectConverged()
	c.remove("w1/node-w1.pem")
	behind = []string{"e2", "e3"}
	c.expectRefusal("is over 30m0s away from that of e2, e3, so nothing was written")
}

func TestAnExpiredCAOrPairIsNotSpread(t *testing.T) {
	c := newCluster(t)
	c.nameCompanyCA()
	c.clock = 901 * days
	c.expectRefusal(`the CA "CN=company" that you named has expired`)

	for clock, lost := range map[time.Duration]string{101 * days: "*/ca-key.pem", 1001 * days: "w1/ca.pem"} {
		c = converged(t)
		c.remove(lost)
		c.remove("w1/node-w1.pem")
		c.clock = clock
		before := c.files()
		c.run()
		c.expect(before, c.files())
	}
}

func TestPruningTakesOnlyWhatOurCAIssuedUnderOurNaming(t *testing.T) {
	c, other := converged(t), converged(t)
	ca, _, err := c.dir("e1").readChain(caPair)
	c.must(err)
	c.placePair(ca, "e1/node-gone", "etcd-node-gone")
	c.placePair(ca, "e1/node-backup", "backup-job")
	c.copyFrom(other, "w1/node-w1.pem", "e1/node-exporter.pem")
	c.copyFrom(other, "w1/node-w1-key.pem", "e1/node-exporter-key.pem", "e1/node-lone-key.pem")
	want := c.files()
	delete(want, "e1/node-gone.pem")
	delete(want, "e1/node-gone-key.pem")
	c.request.Prune = true
	c.run()
	c.expect(want, c.files())
	c.expectWarning("e1: node-backup-key.pem, node-backup.pem, node-exporter-key.pem, node-exporter.pem, " +
		"node-lone-key.pem")

	forged := Change{File: "node-exporter.pem", Action: Remove, Was: describe(other.read("w1/node-w1.pem")).fingerprint()}
	plan, _ := c.plan()
	err = c.dir("e1").Install(Bundle{Changes: []Change{forged}, Evidence: plan.Evidence})
	c.expect(true, err != nil && strings.Contains(err.Error(), "is not shown to be ours"))
}

func TestAPairFromAnotherIssuerIsKeptWhenItsNameIsTaken(t *testing.T) {
	c, other := converged(t), converged(t)
	c.copyFrom(other, "w1/node-w1.pem", "w1/node-w1.pem")
	c.copyFrom(other, "w1/node-w1-key.pem", "w1/node-w1-key.pem")
	c.run()
	c.expectConverged()
	key := other.read("w1/node-w1-key.pem")
	c.expect(key, c.read("w1/displaced-"+pki.Digest(key)[:12]+".pem"))
}

func TestAnotherMemberIssuesWhenTheFirstCannotWrite(t *testing.T) {
	for words, hinder := range map[string]func(*Inspected){
		"read-only":               func(h *Inspected) { h.Unwritable = "it is read-only" },
		"no space left on device": func(h *Inspected) { h.Room = 1 },
	} {
		c := converged(t)
		c.remove("*/node-w1*")
		c.adjust = func(r *Request) { hinder(r.Hosts["e1"]) }
		c.expect(map[string]Reason{"node-w1": Missing}, c.run())
		c.expectWorking()
		plan, _ := c.plan()
		c.expect(true, strings.Contains(plan.Failure("e1").Error(), words))
	}
}

func TestKubespraysHardLinksFollowAndOthersAreNamed(t *testing.T) {
	c := converged(t)
	c.must(os.MkdirAll(c.root+"/calico/w1", 0o700))
	for _, link := range followerLinks("w1") {
		c.must(os.Link(c.root+"/w1/"+link.ours, c.root+"/calico/w1/"+link.theirs))
	}
	c.must(os.Link(c.root+"/cp/node-cp.pem", c.root+"/mine.pem"))
	c.expectConverged()
	old := c.read("w1/node-w1.pem")
	c.request.Force = true
	plan, _ := c.plan()
	c.expect([]string{"cp: node-cp.pem has a hard link elsewhere, which keeps the old content: link it again"},
		plan.Warnings)
	for range 2 {
		c.run()
		for _, link := range followerLinks("w1") {
			ours, _ := os.Stat(c.root + "/w1/" + link.ours)
			theirs, _ := os.Stat(c.root + "/calico/w1/" + link.theirs)
			c.expect(true, os.SameFile(ours, theirs))
		}
		// The second round mends a link that an earlier renewal left on the old file.
		c.request.Force = false
		c.remove("calico/w1/cert.crt")
		c.write("calico/w1/cert.crt", old)
	}
	c.copyFrom(converged(t), "w1/node-w1.pem", "calico/w1/cert.crt")
	c.expectConverged()
	c.expectWarning("calico/w1 was left alone")
}

func TestAPairTornByAKillIsMended(t *testing.T) {
	c := converged(t)
	old := c.read("w1/node-w1.pem")
	c.request.Force = true
	c.run()
	c.write("w1/node-w1.pem", old)
	c.request.Force = false
	c.expect(map[string]Reason{}, c.run())
	c.expectConverged()
}

func TestARotationMakesNoCAInPlaceOfTheUsers(t *testing.T) {
	c := converged(t)
	c.request.Goal, c.request.CreateCA = Trust, false
	c.expectRefusal("this run may not make a CA")

	c = newCluster(t)
	key, text, err := quickKey.Generate()
	c.must(err)
	company, err := pki.SelfSign(pki.Profile{CommonName: "company", NotAfter: time.Now().Add(900 * days)}, key,
		time.Now())
	c.must(err)
	c.must(c.dir("e1").Create())
	c.write("e1/ca.pem", pki.Encode(company.Certificate.Raw))
	c.write("e1/ca-key.pem", text)
	c.run()
	c.request.Goal = Trust
	c.expectRefusal(`the cluster's CA, "CN=company", is your own`)
}

func TestAStrayKeyDoesNotVouchForAStrangersCA(t *testing.T) {
	c, other := newCluster(t), converged(t)
	c.copyFrom(other, "e1/ca-key.pem", "e1/ca-next-key.pem")
	c.copyFrom(other, "e1/ca.pem", "w1/ca.pem")
	c.expectRefusal("this is no new cluster")
}

func TestARecycledMemberDoesNotGiveItsCAToBlankOnes(t *testing.T) {
	c, other := converged(t), converged(t)
	c.remove("e?")
	for _, file := range []string{"ca.pem", "ca-key.pem"} {
		c.copyFrom(other, "e3/"+file, "e3/"+file)
	}
	c.expectRefusal("cp has another ca.pem than e3")
}

func TestAStageNameIsNeverGuessed(t *testing.T) {
	var stage Stage
	if err := stage.UnmarshalText([]byte("turst")); err == nil {
		t.Errorf("got %v, %v", stage, err)
	}
}
