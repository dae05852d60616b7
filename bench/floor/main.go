// Floor does the least that a job needs and nothing else, for the benchmark to compare with.
package main

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/tls"
	"errors"
	"log"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"gopkg.in/yaml.v3"

	"keelson/internal/base/parallel"
)

func main() {
	jobs := map[string]func(string) error{"parse": parse, "verify": verify, "keys": keys}
	if len(os.Args) != 3 || jobs[os.Args[1]] == nil {
		log.Fatal("usage: floor parse FILE | verify DIR | keys COUNT")
	}
	if err := jobs[os.Args[1]](os.Args[2]); err != nil {
		log.Fatal(err)
	}
}

func parse(path string) error {
	text, err := os.ReadFile(path)
	return errors.Join(err, yaml.Unmarshal(text, new(yaml.Node)))
}

// verify loads each pair as etcd would and checks its signature, on all cores as the module does.
func verify(dir string) error {
	ca, err := tls.LoadX509KeyPair(dir+"/ca.pem", dir+"/ca-key.pem")
	if err != nil {
		return err
	}
	keyFiles, _ := filepath.Glob(dir + "/*-*-key.pem")
	_, err = parallel.Map(keyFiles, func(keyFile string) (any, error) {
		pair, err := tls.LoadX509KeyPair(strings.TrimSuffix(keyFile, "-key.pem")+".pem", keyFile)
		if err != nil {
			return nil, err
		}
		return nil, pair.Leaf.CheckSignatureFrom(ca.Leaf)
	})
	return err
}

func keys(count string) error {
	n, err := strconv.Atoi(count)
	if err != nil {
		return err
	}
	_, err = parallel.Map(make([]int, n),
		func(int) (*rsa.PrivateKey, error) { return rsa.GenerateKey(rand.Reader, 2048) })
	return err
}
