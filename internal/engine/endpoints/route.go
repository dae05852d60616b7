package endpoints

import (
	"encoding/binary"
	"fmt"
	"net/netip"
	"syscall"
)

// DefaultRoute asks this host's kernel which addresses its default routes use. Nothing is sent.
func DefaultRoute() (route Route, err error) {
	route = Route{Source: "default route, asked", Asked: true}
	// The destinations are those of Ansible's own facts, so that both give one answer.
	if route.IPv4, err = sourceFor(syscall.AF_INET, "8.8.8.8"); err == nil {
		route.IPv6, err = sourceFor(syscall.AF_INET6, "2404:6800:400a:800::1012")
	}
	if err != nil {
		err = fmt.Errorf("cannot read the routing table; set ip for this host: %w", err)
	}
	return route, err
}

// sourceFor is "ip route get". With no route it returns the empty string.
func sourceFor(family uint8, destination string) (string, error) {
	socket, err := syscall.Socket(syscall.AF_NETLINK, syscall.SOCK_RAW|syscall.SOCK_CLOEXEC, syscall.NETLINK_ROUTE)
	if err != nil {
		return "", err
	}
	defer syscall.Close(socket)
	address := netip.MustParseAddr(destination).AsSlice()
	attributeSize := syscall.SizeofRtAttr + len(address)
	request, err := binary.Append(nil, binary.NativeEndian, struct {
		Header    syscall.NlMsghdr
		Route     syscall.RtMsg
		Attribute syscall.RtAttr
	}{
		syscall.NlMsghdr{
			Len: uint32(syscall.SizeofNlMsghdr + syscall.SizeofRtMsg + attributeSize), Type: syscall.RTM_GETROUTE,
			Flags: syscall.NLM_F_REQUEST,
		},
		syscall.RtMsg{Family: family, Dst_len: uint8(8 * len(address))},
		syscall.RtAttr{Len: uint16(attributeSize), Type: syscall.RTA_DST},
	})
	if err != nil {
		return "", err
	}
	if _, err := syscall.Write(socket, append(request, address...)); err != nil {
		return "", err
	}
	reply := make([]byte, 4096)
	size, err := syscall.Read(socket, reply)
	if err != nil {
		return "", err
	}
	messages, err := syscall.ParseNetlinkMessage(reply[:size])
	if err != nil || len(messages) == 0 || messages[0].Header.Type != syscall.RTM_NEWROUTE {
		return "", err
	}
	attributes, err := syscall.ParseNetlinkRouteAttr(&messages[0])
	for _, attribute := range attributes {
		// A link-local address is of no use without its zone.
		source, ok := netip.AddrFromSlice(attribute.Value)
		if ok && attribute.Attr.Type == syscall.RTA_PREFSRC && source.IsGlobalUnicast() {
			return source.String(), nil
		}
	}
	return "", err
}
