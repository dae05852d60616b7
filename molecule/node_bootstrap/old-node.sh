#!/bin/sh
# Lays out an OpenShift node as it is before migration. Whatever must stay unseen holds the word SECRET.
set -e
kubeconfig() {
    echo "{current-context: c, contexts: [{name: c, context: {cluster: c, user: u}}],"
    echo " clusters: [{name: c, cluster: {server: 'https://master'}}], users: [{name: u, user: {$1}}]}"
}
registry=/etc/docker/certs.d/docker-registry.default.svc:5000
rm -rf /etc/origin /etc/docker /etc/sysconfig
mkdir -p /etc/origin/node/certificates /etc/origin/master /etc/sysconfig $registry
kubeconfig 'token: SECRET-admin' >/etc/origin/master/admin.kubeconfig
printf 'HTTP_PROXY=user:SECRET@proxy\nOPTIONS=--loglevel=2\n' >/etc/sysconfig/atomic-openshift-node
echo 'old link' >$registry/client-ca.crt
cd /etc/origin/node
kubeconfig 'token: SECRET-system' >system:node:a.kubeconfig
kubeconfig 'token: SECRET-node' >node.kubeconfig
echo SECRET-key >certificates/kubelet-client.key
echo CA >client-ca.crt
cat >node-config.yaml <<'END'
# Managed by hand.
apiVersion: v1
kind: NodeConfig
kubeletArguments:
  node-labels:
  - 'region=infra'   # keep

# How to reach the masters.
masterKubeConfig: system:node:a.kubeconfig
servingInfo:
  bindAddress: 0.0.0.0:10250
  certFile: server.crt  # the old one
  clientCA: ca.crt
  keyFile: server.key
volumeConfig: {localQuota: {perFSGroup: }}
END
