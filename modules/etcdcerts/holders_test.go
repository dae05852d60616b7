package etcdcerts

import (
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"keelson/internal/base/seal"
	"keelson/internal/fake/operationtest"
)

// connectedProcess starts a process that holds a connection to a member, and has some variables.
func connectedProcess(t *testing.T, clientURL string, environment ...string) *exec.Cmd {
	connection, err := net.Dial("tcp", strings.TrimPrefix(clientURL, "https://"))
	expect(t, nil, err)
	defer connection.Close()
	socket, err := connection.(*net.TCPConn).File()
	expect(t, nil, err)
	defer socket.Close()
	client := exec.CommandContext(t.Context(), "sleep", "600")
	client.ExtraFiles, client.Env = []*os.File{socket}, environment
	expect(t, nil, client.Start())
	return client
}

func TestARotationStopsAtAConnectedProcessUntilThatHasEnded(t *testing.T) {
	r, fake := liveRole(t)
	copied, _ := os.ReadFile(r.path("w1/ssl/ca.pem"))
	expect(t, nil, os.WriteFile(r.path("secret"), copied, 0o600))
	client := connectedProcess(t, fake.Members()[0].ClientURLs[0], "ETCD_CA_CERT_FILE="+r.path("secret"))
	ran := r.rotate()
	expectWords(t, ran.warnings, "Nothing renews or restarts these clients of etcd: sleep")
	expectWords(t, ran.failures, "needs the host's ca.pem in place of "+r.path("secret"))
	expect(t, nil, client.Process.Kill())
	_ = client.Wait() // it was killed
	expect(t, []string(nil), r.rotate().failures)
}

func TestAClientOfAnotherEtcdAtTheSamePortStopsNoRotation(t *testing.T) {
	r, fake := liveRole(t)
	other := newRole(t)
	other.converge()
	connectedProcess(t, fake.Members()[0].ClientURLs[0], "ETCD_CA_CERT_FILE="+other.path("w1/ssl/ca.pem"))
	expect(t, []string(nil), r.rotate().failures)
}

func TestARotationSealsNothingToTheKeyInTheDirectory(t *testing.T) {
	r, _ := liveRole(t)
	leaked, err := seal.Load(filepath.Join(r.root, "w1/ssl"))
	expect(t, nil, err)
	r.Before("check etcd's members", operationtest.Kill)
	r.rotate()
	mail := r.Mail()
	expect(t, []bool{true, false}, []bool{strings.Contains(mail, "SealingKey"), strings.Contains(mail, leaked.Public())})
}

func TestUnderAWXACAIsMadeOnlyWhenAskedFor(t *testing.T) {
	r := newRole(t)
	r.Variables["e1"]["awx_job_id"] = 7
	expectWords(t, r.converge().failures, "the whole inventory or a slice")
	expect(t, []string(nil), r.files())
	r.Variables["e1"]["etcd_certs_create_ca"] = true
	expect(t, []string(nil), r.converge().failures)
	delete(r.Variables["e1"], "etcd_certs_create_ca")
	expect(t, []string(nil), r.converge().failures)
}
