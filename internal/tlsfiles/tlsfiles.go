// Package tlsfiles makes TLS configurations of PEM files.
package tlsfiles

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
)

// Client trusts the authority in ca, or else the system's, and shows a certificate if one is named.
func Client(cert, key, ca, serverName string) (*tls.Config, error) {
	config, authority, err := load(cert, key, ca)
	config.RootCAs, config.ServerName = authority, serverName
	return config, err
}

// Server demands a client certificate if clientCA is named. It returns nil without any file.
func Server(cert, key, clientCA string) (*tls.Config, error) {
	if cert == "" && clientCA != "" {
		return nil, errors.New("--tls-client-ca needs --tls-cert and --tls-key")
	} else if cert == "" {
		return nil, nil
	}
	config, authority, err := load(cert, key, clientCA)
	if authority != nil {
		config.ClientCAs, config.ClientAuth = authority, tls.RequireAndVerifyClientCert
	}
	return config, err
}

func load(cert, key, ca string) (*tls.Config, *x509.CertPool, error) {
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	if cert != "" {
		certificate, err := tls.LoadX509KeyPair(cert, key)
		if err != nil {
			return config, nil, fmt.Errorf("the certificate %s with the key %s: %w", cert, key, err)
		}
		config.Certificates = []tls.Certificate{certificate}
	}
	if ca == "" {
		return config, nil, nil
	}
	pem, err := os.ReadFile(ca)
	authority := x509.NewCertPool()
	if err == nil && !authority.AppendCertsFromPEM(pem) {
		err = fmt.Errorf("%s holds no PEM certificate", ca)
	}
	return config, authority, err
}

// OnLoopback reports whether HOST:PORT stays on this machine, where plaintext is safe.
func OnLoopback(address string) bool {
	host, _, _ := net.SplitHostPort(address) // what does not split has no host
	ip, err := netip.ParseAddr(host)
	return host == "localhost" || err == nil && ip.IsLoopback()
}
