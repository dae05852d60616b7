package etcdcerts

import (
	"crypto"
	"errors"
	"maps"
	"slices"
	"time"

	"keelson/internal/parallel"
	"keelson/internal/pki"
)

// Bundle is one host's changes, with the text of the files to write. It holds secrets.
type Bundle struct {
	Changes []Change          `json:"changes"`
	Texts   map[string][]byte `json:"texts"`
}

// Issue carries out the plan's orders on the issuer, given the keys collected from other hosts. It installs
// the issuer's own changes before it lets anything out, so no host ever holds a CA that no member has.
// It returns the other hosts' bundles, and the serials of the new certificates by file.
func (d Directory) Issue(plan *Plan, collected map[string][]byte) (map[string]Bundle, map[string]string, error) {
	keys, err := d.Keys(plan.Keys[plan.Issuer])
	if err != nil {
		return nil, nil, err
	}
	maps.Copy(keys, collected)
	w := workshop{keys: keys, made: map[string][]byte{}, serials: map[string]string{}, now: time.Now()}
	if plan.NewCA != nil {
		if err := w.fill([]*Order{plan.NewCA}, nil); err != nil {
			return nil, nil, err
		}
	}
	if len(plan.Orders) > 0 {
		certs, key := pki.Decode(slices.Concat(w.text(plan.SignerCert), w.text(plan.SignerKey)))
		if key == nil || pki.Parse(certs) == nil {
			return nil, nil, errNotCollected
		}
		if err := w.fill(plan.Orders, &pki.Signer{Certificate: pki.Parse(certs)[0], Key: key}); err != nil {
			return nil, nil, err
		}
	}
	bundles := map[string]Bundle{}
	for host, changes := range plan.Changes {
		bundle := Bundle{Texts: map[string][]byte{}}
		for _, change := range changes {
			if change.Action == Write {
				if bundle.Texts[change.File] = w.text(change.Content); len(bundle.Texts[change.File]) == 0 {
					return nil, nil, errNotCollected
				}
			}
			change.Content = Content{}
			bundle.Changes = append(bundle.Changes, change)
		}
		bundles[host] = bundle
	}
	if err := d.Install(bundles[plan.Issuer]); err != nil {
		return nil, nil, err
	}
	delete(bundles, plan.Issuer)
	return bundles, w.serials, nil
}

var errNotCollected = errors.New("a key was not collected from the member that has it, so nothing was written: run again")

type workshop struct {
	keys    map[string][]byte // by ID
	made    map[string][]byte // by file
	serials map[string]string
	now     time.Time
}

func (w workshop) text(c Content) []byte {
	return slices.Concat(pki.Encode(c.Certs...), w.keys[c.KeyID], w.made[c.New])
}

// fill makes the orders' keys and certificates on all cores. With no signer they are CAs.
func (w workshop) fill(orders []*Order, signer *pki.Signer) error {
	type product struct {
		signed pki.Signer
		key    []byte
	}
	products, err := parallel.Map(orders, func(order *Order) (made product, err error) {
		var key crypto.Signer
		if order.KeepKey == "" {
			key, made.key, err = order.Key.Generate()
		} else if _, key = pki.Decode(w.keys[order.KeepKey]); key == nil {
			err = errNotCollected
		}
		switch {
		case err != nil:
		case signer == nil:
			made.signed, err = pki.SelfSign(order.Profile, key, w.now)
		default:
			made.signed.Certificate, err = signer.Issue(order.Profile, key.Public(), w.now)
		}
		return made, err
	})
	if err != nil {
		return err
	}
	for i, order := range orders {
		certificate := products[i].signed.Certificate
		w.made[certFile(order.Pair)], w.made[keyFile(order.Pair)] = pki.Encode(certificate.Raw), products[i].key
		w.serials[certFile(order.Pair)] = pki.Serial(certificate)
	}
	return nil
}

// NodeFile returns the name of a host's client certificate.
func NodeFile(host string) string { return certFile(pairName("node", host)) }
