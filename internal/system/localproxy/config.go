package localproxy

import (
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"

	"keelson/internal/base/lazy"
)

var (
	nginxSection = lazy.Regexp(`(?m)^[ \t]*upstream\s+kube_apiserver\s*\{((?:#.*|[^}#])*)`)
	// It ends with the line that begins another.
	haproxySection = lazy.Regexp(`(?ms)^[ \t]*backend[ \t]+kube_api_backend\b(.*?)` +
		`(?:^[ \t]*(?:backend|frontend|listen|defaults|global|resolvers|peers|userlist)\b|\z)`)

	// These capture a line's indent, the server's name, its address and its options.
	nginxServer   = lazy.Regexp(`^([ \t]*)server()[ \t]+([^\s;#]+)([^;#]*);[ \t]*(?:#.*)?\s*$`)
	haproxyServer = lazy.Regexp(`^([ \t]*)server[ \t]+(\S+)[ \t]+([^\s#]+)([^#]*?)[ \t]*(?:#.*)?\s*$`)
	anyServer     = lazy.Regexp(`^(?:[^#]*[\s;])?(?:server|server-template|include)\s`)

	loopbackPort = lazy.Regexp(`(?m)^[ \t]*(?:listen|bind)[ \t]+127\.0\.0\.1:(\d+)`)
	plainWord    = lazy.Regexp(`^[\w.:\[\]-]+$`)
)

// config is a configuration, cut where its server lines stand.
type config struct {
	kind    Kind
	text    string
	servers []serverLine
}

type serverLine struct {
	start, end                     int
	indent, name, address, options string
}

// upstream is a server line as it should be.
type upstream struct {
	name    string // empty to keep the one that it has
	address string
}

func section(kind Kind, text string) []int {
	if kind == Nginx {
		return nginxSection().FindStringSubmatchIndex(text)
	}
	return haproxySection().FindStringSubmatchIndex(text)
}

func hasSection(kind Kind, text string) bool { return section(kind, text) != nil }

// parse gives errors that go on from the file's name.
func parse(kind Kind, text string) (*config, error) {
	at := section(kind, text)
	if at == nil {
		return nil, errors.New("has neither the upstream kube_apiserver nor the backend kube_api_backend: " +
			"have kubespray write it again")
	}
	pattern := nginxServer()
	if kind == HAProxy {
		pattern = haproxyServer()
	}
	c, start := &config{kind: kind, text: text}, at[2]
	for line := range strings.Lines(text[at[2]:at[3]]) {
		if anyServer().MatchString(line) {
			parts := pattern.FindStringSubmatch(line)
			isWholeLine := text[start-1] == '\n' && (strings.HasSuffix(line, "\n") || start+len(line) == len(text))
			if parts == nil || !isWholeLine || portOf(parts[3]) == "" {
				return nil, fmt.Errorf("cannot be read at line %d: give each API server a line of its own, with HOST:PORT",
					1+strings.Count(text[:start], "\n"))
			}
			c.servers = append(c.servers, serverLine{start, start + len(line), parts[1], parts[2], parts[3], parts[4]})
		}
		start += len(line)
	}
	if c.servers == nil {
		return nil, errors.New("lists no API server: have kubespray write it again")
	}
	return c, nil
}

func (c *config) upstreams() (addresses []string) {
	for _, server := range c.servers {
		addresses = append(addresses, server.address)
	}
	return addresses
}

// port is where the proxy listens on loopback, or nothing.
func (c *config) port() string {
	if found := loopbackPort().FindStringSubmatch(c.text); found != nil {
		return found[1]
	}
	return ""
}

// with returns the text with these servers in place of those that it has.
func (c *config) with(wanted []upstream) (string, error) {
	text := c.text[:c.servers[0].start]
	for _, server := range wanted {
		line, err := c.lineFor(server)
		if err != nil {
			return "", err
		}
		text += line
	}
	for i, server := range c.servers {
		next := len(c.text)
		if i+1 < len(c.servers) {
			next = c.servers[i+1].start
		}
		text += c.text[server.end:next]
	}
	return text, nil
}

// lineFor keeps the line of a server that stays, since it may have options of its own.
func (c *config) lineFor(server upstream) (string, error) {
	newline := "\n"
	if strings.Contains(c.text, "\r\n") {
		newline = "\r\n"
	}
	model := c.servers[0]
	if i := slices.IndexFunc(c.servers, func(own serverLine) bool { return own.address == server.address }); i >= 0 {
		if model = c.servers[i]; c.kind == Nginx || server.name == "" || server.name == model.name {
			return strings.TrimRight(c.text[model.start:model.end], "\r\n") + newline, nil
		}
	}
	if !plainWord().MatchString(server.address) || c.kind == HAProxy && !plainWord().MatchString(server.name) {
		return "", fmt.Errorf("%s cannot take a server named %q at %q: correct the inventory",
			c.kind, server.name, server.address)
	}
	if c.kind == Nginx {
		return model.indent + "server " + server.address + ";" + newline, nil
	}
	return model.indent + "server " + server.name + " " + server.address + model.options + newline, nil
}

func portOf(address string) string {
	_, port, _ := net.SplitHostPort(address)
	return port
}
