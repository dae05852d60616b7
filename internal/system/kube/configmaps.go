package kube

import (
	"context"
	"net/http"
	"net/url"
)

// ConfigMapName says which ConfigMap.
type ConfigMapName struct{ Namespace, Name string }

func (n ConfigMapName) String() string { return n.Namespace + "/" + n.Name }

func (n ConfigMapName) path() string {
	return "/api/v1/namespaces/" + url.PathEscape(n.Namespace) + "/configmaps/" + url.PathEscape(n.Name)
}

// ConfigMapPatch is a merge patch. With a resource version, it fails with [ErrConflict] after someone else's change.
type ConfigMapPatch struct {
	Metadata struct {
		ResourceVersion string             `json:"resourceVersion,omitempty"`
		Annotations     map[string]*string `json:"annotations,omitempty"` // nil removes one
	} `json:"metadata"`
	Data map[string]string `json:"data,omitempty"`
}

func (c *client) ConfigMap(ctx context.Context, name ConfigMapName) (ConfigMap, error) {
	return get[ConfigMap](ctx, c, name.path())
}

func (c *client) PatchConfigMap(ctx context.Context, name ConfigMapName, patch ConfigMapPatch) error {
	return c.call(ctx, http.MethodPatch, name.path(), patch, nil)
}
