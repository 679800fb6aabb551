package switchtest

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/wiresum/wiresum/internal/testing/must"
	"github.com/wiresum/wiresum/internal/tlsfiles"
)

// Certificates are a new authority, and what it issued to a loopback server and
// to a client, in PEM files. Those of two calls do not trust each other.
type Certificates struct {
	CAFile                        string
	ServerCertFile, ServerKeyFile string
	ClientCertFile, ClientKeyFile string
}

// NewCertificates writes certificates that last as long as the test.
func NewCertificates(t testing.TB) *Certificates {
	t.Helper()
	c := &Certificates{}
	ca := issue(t, nil, &x509.Certificate{
		Subject: pkix.Name{CommonName: "test authority"}, IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign,
	})
	server := issue(t, &ca, &x509.Certificate{
		Subject: pkix.Name{CommonName: "switch"}, DNSNames: []string{"localhost"}, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
	})
	client := issue(t, &ca, &x509.Certificate{Subject: pkix.Name{CommonName: "controller"}})
	c.CAFile, _ = save(t, ca)
	c.ServerCertFile, c.ServerKeyFile = save(t, server)
	c.ClientCertFile, c.ClientKeyFile = save(t, client)
	return c
}

// ClientConfig trusts the authority, and presents the client's certificate.
func (c *Certificates) ClientConfig() *tls.Config {
	return must.Be(tlsfiles.Client(c.ClientCertFile, c.ClientKeyFile, c.CAFile, ""))
}

// issue signs a certificate for a new key; with no issuer, by that key itself.
func issue(t testing.TB, issuer *tls.Certificate, template *x509.Certificate) tls.Certificate {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	must.Do(t, err)
	if issuer == nil {
		issuer = &tls.Certificate{Leaf: template, PrivateKey: key}
	}
	template.NotBefore, template.NotAfter = time.Now().Add(-time.Hour), time.Now().Add(24*time.Hour)
	der, err := x509.CreateCertificate(rand.Reader, template, issuer.Leaf, key.Public(), issuer.PrivateKey)
	must.Do(t, err)
	leaf, err := x509.ParseCertificate(der)
	must.Do(t, err)
	return tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key, Leaf: leaf}
}

func save(t testing.TB, cert tls.Certificate) (certFile, keyFile string) {
	key, err := x509.MarshalPKCS8PrivateKey(cert.PrivateKey)
	must.Do(t, err)
	dir := t.TempDir()
	certFile, keyFile = filepath.Join(dir, "cert.pem"), filepath.Join(dir, "key.pem")
	must.Do(t, os.WriteFile(certFile, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: cert.Leaf.Raw}), 0o600))
	must.Do(t, os.WriteFile(keyFile, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}), 0o600))
	return certFile, keyFile
}
