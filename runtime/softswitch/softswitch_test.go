package softswitch_test

import (
	"crypto/tls"
	"testing"

	"github.com/wiresum/wiresum/internal/testing/must"
	"github.com/wiresum/wiresum/internal/testing/switchtest"
	"github.com/wiresum/wiresum/internal/tlsfiles"
	"github.com/wiresum/wiresum/runtime/softswitch"
)

func TestAConfigPutsTheSwitchUnderTLS(t *testing.T) {
	c := switchtest.NewCertificates(t)
	config := must.Get(tlsfiles.Server(c.ServerCertFile, c.ServerKeyFile, ""))(t)
	sw := must.Get(softswitch.Start(softswitch.Options{TLS: config}))(t)
	defer sw.Close()
	dialer := tls.Dialer{Config: must.Get(tlsfiles.Client("", "", c.CAFile, ""))(t)}
	dialer.Config.NextProtos = []string{"h2"}
	must.Do(t, must.Get(dialer.DialContext(t.Context(), "tcp", sw.Addr()))(t).Close())
}
