package kubeadmtest

import (
	"crypto/sha1"
	"fmt"
	"path/filepath"
)

// NginxConfig returns a worker's nginx.conf, with an API server at each address.
func NginxConfig(addresses ...string) string {
	text := "upstream kube_apiserver {\n"
	for _, address := range addresses {
		text += "  server " + address + ":6443;\n"
	}
	return text + "}\n"
}

// WriteNginx gives the host a local proxy with this configuration, and returns that file's path.
func (h *Host) WriteNginx(config string) string {
	dir := filepath.Join(filepath.Dir(h.Layout.KubernetesDir), "nginx")
	h.Write(dir+"/nginx.conf", config)
	h.Write(h.Layout.ManifestDir()+"/nginx-proxy.yml", fmt.Sprintf(`metadata:
  annotations: {nginx-cfg-checksum: "%x"}
spec:
  containers: [{volumeMounts: [{name: etc, mountPath: /etc/nginx}]}]
  volumes: [{name: etc, hostPath: {path: %s}}]
`, sha1.Sum([]byte(config)), dir))
	return dir + "/nginx.conf"
}
