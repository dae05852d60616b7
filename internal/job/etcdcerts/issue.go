package etcdcerts

import (
	"crypto"
	"errors"
	"maps"
	"slices"
	"time"

	"keelson/internal/base/parallel"
	"keelson/internal/base/pki"
)

// Issued is what the issuer hands out.
type Issued struct {
	Bundles map[string]Bundle // by host; the issuer's own is installed already
	Serials map[string]string // of the new certificates, by file
}

var errNotCollected = errors.New("a key was not collected from the member that has it, so nothing was written: " +
	"run again")

// Issue carries out the plan's orders on the issuer, given the keys collected from other hosts. It installs
// the issuer's own changes before it lets anything out, so no host ever holds a CA that no member has.
func (d Directory) Issue(plan *Plan, collected Keyring) (Issued, error) {
	keys, err := d.ReadKeys(plan.Keys[plan.Issuer])
	if err != nil {
		return Issued{}, err
	}
	maps.Copy(keys, collected)
	issued, err := plan.pack(keys, time.Now())
	if err != nil {
		return Issued{}, err
	}
	if err := d.Install(issued.Bundles[plan.Issuer]); err != nil {
		return Issued{}, err
	}
	delete(issued.Bundles, plan.Issuer)
	return issued, nil
}

// pack makes the new keys and certificates, and every host's bundle. It writes nothing.
func (p *Plan) pack(keys Keyring, now time.Time) (Issued, error) {
	texts := fileTexts{keys: keys, made: map[string][]byte{}}
	evidence := p.Evidence
	if p.NewCA != nil {
		if err := texts.fill([]*Order{p.NewCA}, nil, now); err != nil {
			return Issued{}, err
		}
		evidence.CAs = slices.Concat(evidence.CAs, describe(texts.made[certFile(p.NewCA.Pair)]).Certs)
	}
	if len(p.Orders) > 0 {
		certs, key := pki.Decode(slices.Concat(texts.of(p.SignerCert), texts.of(p.SignerKey)))
		if key == nil || pki.Parse(certs) == nil {
			return Issued{}, errNotCollected
		}
		if err := texts.fill(p.Orders, &pki.Signer{Certificate: pki.Parse(certs)[0], Key: key}, now); err != nil {
			return Issued{}, err
		}
	}
	issued := Issued{Bundles: map[string]Bundle{}, Serials: map[string]string{}}
	for _, order := range p.Orders {
		issued.Serials[certFile(order.Pair)] = pki.Serial(describe(texts.made[certFile(order.Pair)]).cert())
	}
	for host, changes := range p.Changes {
		bundle := Bundle{Texts: map[string][]byte{}, Evidence: evidence}
		for _, change := range changes {
			if change.Action == Write {
				if bundle.Texts[change.File] = texts.of(change.Content); len(bundle.Texts[change.File]) == 0 {
					return Issued{}, errNotCollected
				}
			}
			change.Content = Content{} // its text is in the bundle now
			bundle.Changes = append(bundle.Changes, change)
		}
		issued.Bundles[host] = bundle
	}
	return issued, nil
}

// fileTexts turns a [Content] into the text of a file.
type fileTexts struct {
	keys Keyring
	made map[string][]byte // by file
}

func (t fileTexts) of(c Content) []byte {
	return slices.Concat(pki.Encode(c.Certs...), t.keys[c.KeyID], t.made[c.New])
}

// fill makes the orders' keys and certificates, on all cores. With no signer they are CAs.
func (t fileTexts) fill(orders []*Order, signer *pki.Signer, now time.Time) error {
	type product struct{ cert, key []byte }
	products, err := parallel.Map(orders, func(order *Order) (product, error) {
		key, keyText, err := t.keyFor(order)
		if err != nil {
			return product{}, err
		}
		var signed pki.Signer
		if signer == nil {
			signed, err = pki.SelfSign(order.Profile, key, now)
		} else {
			signed.Certificate, err = signer.Issue(order.Profile, key.Public(), now)
		}
		if err != nil {
			return product{}, err
		}
		return product{pki.Encode(signed.Certificate.Raw), keyText}, nil
	})
	for i, order := range orders {
		t.made[certFile(order.Pair)], t.made[keyFile(order.Pair)] = products[i].cert, products[i].key
	}
	return err
}

func (t fileTexts) keyFor(order *Order) (crypto.Signer, []byte, error) {
	if order.KeepKey == "" {
		return order.Key.Generate()
	}
	_, key := pki.Decode(t.keys[order.KeepKey])
	if key == nil {
		return nil, nil, errNotCollected
	}
	return key, t.keys[order.KeepKey], nil
}
