package kube

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"keelson/internal/base/lazy"
)

// Taint is a taint of a Node. Its key and its effect identify it.
type Taint struct {
	Key       string `json:"key" yaml:"key"`
	Value     string `json:"value,omitempty" yaml:"value,omitempty"`
	Effect    string `json:"effect" yaml:"effect"`
	TimeAdded string `json:"timeAdded,omitempty" yaml:"-"` // kept, since evictions count from it
}

// ParseTaint reads a taint as kubectl takes it: KEY=VALUE:EFFECT, or KEY:EFFECT.
func ParseTaint(text string) (Taint, error) {
	pair, effect, _ := strings.Cut(text, ":")
	key, value, _ := strings.Cut(pair, "=")
	if !slices.Contains([]string{"NoSchedule", "PreferNoSchedule", "NoExecute"}, effect) {
		return Taint{}, fmt.Errorf("%q is not a taint: write KEY=VALUE:EFFECT, "+
			"where the effect is NoSchedule, PreferNoSchedule or NoExecute", text)
	}
	return Taint{Key: key, Value: value, Effect: effect}, CheckLabel(key, value)
}

func (t Taint) String() string {
	return strings.TrimSuffix(t.Key+"="+t.Value, "=") + ":" + t.Effect
}

func (t Taint) isSameAs(other Taint) bool { return t.Key == other.Key && t.Effect == other.Effect }

// MergeTaints returns the old taints with the added ones, each in the place of any of its key and effect.
func MergeTaints(old, added []Taint) []Taint {
	merged := append([]Taint{}, old...)
	for _, taint := range added {
		if i := slices.IndexFunc(merged, taint.isSameAs); i >= 0 {
			merged[i] = taint
		} else {
			merged = append(merged, taint)
		}
	}
	return merged
}

var (
	domainFormat = lazy.Regexp(`^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$`)
	wordFormat   = lazy.Regexp(`^[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$`)
)

// IsDomainName reports whether a text can name a Node, or begin the key of a label.
func IsDomainName(text string) bool { return len(text) <= 253 && domainFormat().MatchString(text) }

// CheckLabel refuses a key or a value that the API server would refuse, in a label or a taint.
func CheckLabel(key, value string) error {
	const rule = "up to 63 letters, digits, hyphens, underscores and dots, with a letter or a digit at each end"
	name := key
	if domain, rest, found := strings.Cut(key, "/"); found && IsDomainName(domain) {
		name = rest
	}
	if !wordFormat().MatchString(name) {
		return fmt.Errorf("%q cannot be a key: after an optional domain and slash, write %s", key, rule)
	}
	if value != "" && !wordFormat().MatchString(value) {
		return fmt.Errorf("%q cannot be the value of %s: write %s", value, key, rule)
	}
	return nil
}

// Marks are labels and taints that a Node is to have, beside whatever others it has.
type Marks struct {
	Labels map[string]string `json:"labels,omitempty"`
	Taints []Taint           `json:"taints,omitempty"`
}

// IsEmpty reports whether there is no label and no taint.
func (m Marks) IsEmpty() bool { return len(m.Labels) == 0 && len(m.Taints) == 0 }

// MissingFrom returns the marks that a Node lacks, or has with another value.
func (m Marks) MissingFrom(node *Node) Marks {
	if node == nil {
		return m
	}
	missing := Marks{Labels: maps.Clone(m.Labels), Taints: slices.Clone(m.Taints)}
	maps.DeleteFunc(missing.Labels, func(key, value string) bool {
		present, found := node.Metadata.Labels[key]
		return found && present == value
	})
	missing.Taints = slices.DeleteFunc(missing.Taints, func(wanted Taint) bool {
		i := slices.IndexFunc(node.Spec.Taints, wanted.isSameAs)
		return i >= 0 && node.Spec.Taints[i].Value == wanted.Value
	})
	return missing
}

// PatchFor returns the patch that gives a Node the marks, and takes nothing from it.
func (m Marks) PatchFor(node *Node) NodePatch {
	patch := NodePatch{Metadata: Metadata{Labels: m.Labels}}
	if len(m.Taints) > 0 {
		// The list is replaced whole, so the patch must fail if someone has added a taint meanwhile.
		patch.Metadata.ResourceVersion = node.Metadata.ResourceVersion
		patch.Spec.Taints = MergeTaints(node.Spec.Taints, m.Taints)
	}
	return patch
}

// Describe returns a few words for each mark, such as "label zone=a".
func (m Marks) Describe() []string {
	var lines []string
	for _, key := range slices.Sorted(maps.Keys(m.Labels)) {
		lines = append(lines, "label "+key+"="+m.Labels[key])
	}
	for _, taint := range m.Taints {
		lines = append(lines, "taint "+taint.String())
	}
	return lines
}
