package etcd

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"

	"keelson/internal/base/protobuf"
)

// Each message has a byte that says whether it is compressed, and four that give its length.
const frameHeader = 5

// call makes a call such as "KV/Range", and decodes its one answer into each of the structs.
func (c Client) call(ctx context.Context, method string, request any, answers ...any) error {
	ctx, cancel := context.WithTimeoutCause(ctx, requestTimeout,
		fmt.Errorf("no answer within %s: %w", requestTimeout, context.DeadlineExceeded))
	defer cancel()
	for {
		err := c.stream(ctx, method, request, func(message []byte) error { return c.decode(message, answers...) })
		// Only a read gets this refusal, when an election has ended while it waited.
		if refusal, ok := errors.AsType[*RefusalError](err); !ok || refusal.Message != "etcdserver: leader changed" {
			return err
		}
	}
}

func (c Client) decode(message []byte, answers ...any) error {
	for _, answer := range answers {
		if err := protobuf.Unmarshal(message, answer); err != nil {
			return fmt.Errorf("%s gave an answer that cannot be read: %w", c.url, err)
		}
	}
	return nil
}

// stream makes a call, and hands over each of its answers.
func (c Client) stream(ctx context.Context, method string, request any, receive func([]byte) error) error {
	link := &connection{}
	failure := func(err error) error { return c.explain(cmp.Or(link.refusal(), context.Cause(ctx), err)) }
	response, err := link.post(ctx, c, method, protobuf.Marshal(request))
	defer link.close()
	if err != nil {
		return failure(err)
	}
	defer response.Body.Close()
	if !strings.HasPrefix(response.Header.Get("Content-Type"), "application/grpc") {
		return &DeniedError{c.url, fmt.Errorf("it answers %s, and not in gRPC: give a client URL", response.Status)}
	}
	for {
		message, err := readFrame(response.Body)
		if errors.Is(err, io.EOF) {
			return c.outcomeOf(response)
		} else if err != nil {
			return failure(err)
		}
		if err := receive(message); err != nil {
			return err
		}
	}
}

func readFrame(body io.Reader) ([]byte, error) {
	var header [frameHeader]byte
	if _, err := io.ReadFull(body, header[:]); err != nil {
		return nil, err
	}
	length := binary.BigEndian.Uint32(header[1:])
	if length > maxAnswer {
		return nil, fmt.Errorf("an answer of %d bytes is too long", length)
	}
	message := make([]byte, length)
	if _, err := io.ReadFull(body, message); err != nil {
		return nil, fmt.Errorf("its answer broke off: %s", err.Error()) // io.EOF would pass for its end
	}
	return message, nil
}

// outcomeOf reads a call's status, which is among the headers when there was no message.
func (c Client) outcomeOf(response *http.Response) error {
	field := func(name string) string { return cmp.Or(response.Trailer.Get(name), response.Header.Get(name)) }
	const success, permissionDenied, unauthenticated = "0", "7", "16"
	code := field("Grpc-Status")
	message, _ := url.PathUnescape(field("Grpc-Message")) // the code alone will do
	isNoUser := slices.Contains([]string{"etcdserver: user name is empty", "etcdserver: user name not found"}, message)
	switch {
	case code == success:
		return nil
	case code == "":
		return fmt.Errorf("%s: its answer broke off", c.url)
	// Before 3.6, some calls give their denial as an unknown error.
	case code == permissionDenied, code == unauthenticated, isNoUser, strings.HasPrefix(message, "auth: "):
		return c.userDenial(message)
	}
	return &RefusalError{URL: c.url, Status: "with error " + code, Message: message}
}

// connection serves one call, since the handshake is half of what a health check checks. There is no proxy.
//
// In TLS 1.3 a server refuses a certificate after the handshake, and net/http would report only a lost
// connection. So this does the TLS itself, and keeps the server's alert.
type connection struct {
	net.Conn
	isUsed atomic.Bool
	alert  atomic.Pointer[error]
}

func (l *connection) post(ctx context.Context, c Client, method string, message []byte) (*http.Response, error) {
	address, err := url.Parse(c.url)
	if err != nil {
		return nil, errors.Unwrap(err)
	}
	dial := (&net.Dialer{}).DialContext
	switch address.Scheme {
	case "http":
	case "https":
		config := cmp.Or(c.access.TLS, &tls.Config{}).Clone()
		config.NextProtos = []string{"h2"}
		dial = (&tls.Dialer{Config: config}).DialContext
	default:
		return nil, errors.New("give a URL that begins with https:// or http://")
	}
	if l.Conn, err = dial(ctx, "tcp", address.Host); err != nil {
		return nil, err
	}
	transport := &http.Transport{Protocols: new(http.Protocols), DialContext: l.handOver}
	transport.Protocols.SetUnencryptedHTTP2(true)
	frame := append(binary.BigEndian.AppendUint32([]byte{0}, uint32(len(message))), message...)
	request, err := http.NewRequestWithContext(ctx, http.MethodPost,
		"http://"+address.Host+"/etcdserverpb."+method, bytes.NewReader(frame))
	if err != nil {
		return nil, err
	}
	request.Header = http.Header{"Content-Type": {"application/grpc"}, "Te": {"trailers"}}
	return transport.RoundTrip(request)
}

// handOver is asked a second time when net/http would repeat a call.
func (l *connection) handOver(context.Context, string, string) (net.Conn, error) {
	if l.isUsed.Swap(true) {
		return nil, errors.New("it hung up")
	}
	return l, nil
}

func (l *connection) Read(data []byte) (int, error) {
	n, err := l.Conn.Read(data)
	if isAlert(err) {
		l.alert.Store(&err)
	}
	return n, err
}

// Write fails when the server has hung up, and its alert then waits to be read.
func (l *connection) Write(data []byte) (int, error) {
	n, err := l.Conn.Write(data)
	if err != nil {
		_, _ = l.Read(make([]byte, 1))
	}
	return n, err
}

func (l *connection) refusal() error {
	if alert := l.alert.Load(); alert != nil {
		return *alert
	}
	return nil
}

func (l *connection) close() {
	if l.Conn != nil {
		_ = l.Close() // the call's outcome is known
	}
}
