package v1model_test

import (
	"fmt"
	"testing"

	p4v1 "github.com/p4lang/p4runtime/go/p4/v1"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/protobuf/proto"

	"github.com/wiresum/wiresum/internal/testing/must"
	"github.com/wiresum/wiresum/internal/testing/switchtest"
)

func (c *client) getConfig(parts p4v1.GetForwardingPipelineConfigRequest_ResponseType) (*p4v1.ForwardingPipelineConfig,
	error) {
	resp, err := c.GetForwardingPipelineConfig(c.ctx,
		&p4v1.GetForwardingPipelineConfigRequest{DeviceId: c.device, ResponseType: parts})
	return resp.GetConfig(), err
}

func TestBeforeTheFirstPipeline(t *testing.T) {
	eachEmpty(t, func(t *testing.T, c *client) {
		version, err := c.Capabilities(c.ctx, &p4v1.CapabilitiesRequest{})
		must.Do(t, err)
		wantEqual(t, "version", version.GetP4RuntimeApiVersion(), "1.3.0")

		wantCode(t, "write", c.write(insert), codes.FailedPrecondition)
		_, err = c.read("table_entry {}")
		wantCode(t, "read", err, codes.FailedPrecondition)
		_, err = c.getConfig(p4v1.GetForwardingPipelineConfigRequest_ALL)
		wantCode(t, "get", err, codes.FailedPrecondition)
		wantCode(t, "no action", c.push(p4v1.SetForwardingPipelineConfigRequest_UNSPECIFIED, 1), codes.InvalidArgument)

		must.Do(t, c.push(verify, 1))
		config, err := c.getConfig(p4v1.GetForwardingPipelineConfigRequest_ALL)
		must.Do(t, err)
		wantEqual(t, "config after VERIFY", config, &p4v1.ForwardingPipelineConfig{})
	})
}

func TestGetPipeline(t *testing.T) {
	eachLoaded(t, func(t *testing.T, c *client) {
		all := c.config(1)
		type asked = p4v1.GetForwardingPipelineConfigRequest_ResponseType
		for parts, want := range map[asked]*p4v1.ForwardingPipelineConfig{
			p4v1.GetForwardingPipelineConfigRequest_ALL:               all,
			p4v1.GetForwardingPipelineConfigRequest_COOKIE_ONLY:       {Cookie: all.Cookie},
			p4v1.GetForwardingPipelineConfigRequest_P4INFO_AND_COOKIE: {Cookie: all.Cookie, P4Info: all.P4Info},
			p4v1.GetForwardingPipelineConfigRequest_DEVICE_CONFIG_AND_COOKIE: {
				Cookie: all.Cookie, P4DeviceConfig: all.P4DeviceConfig,
			},
		} {
			got, err := c.getConfig(parts)
			must.Do(t, err)
			if !proto.Equal(got, want) { // a diff of the whole JSON would be slow
				t.Errorf("%v: got %.200v", parts, got)
			}
		}
	})
}

func TestSaveThenCommit(t *testing.T) {
	eachLoaded(t, func(t *testing.T, c *client) {
		wantCode(t, "commit of nothing", c.push(commit, 0), codes.Unknown)
		c.writeSTF(insert, "by_value key:1 set(result:1)")
		c.wantResult(visit, 0, 0)

		must.Do(t, c.push(verifyAndSave, 2))
		wantCode(t, "second push", c.push(verifyAndCommit, 3), codes.Unknown)
		config, err := c.getConfig(p4v1.GetForwardingPipelineConfigRequest_COOKIE_ONLY)
		must.Do(t, err)
		wantEqual(t, "cookie", config.GetCookie().GetCookie(), 2)

		// Writes go to the new program, and packets to the old.
		c.writeSTF(insert, "by_value key:1 set(result:2)")
		c.wantResult(byValue, 1, 1)
		c.wantResult(visit, 0, 1)

		must.Do(t, c.push(commit, 0))
		c.wantResult(byValue, 1, 2)
		c.wantResult(visit, 0, 0)
	})
}

func TestWrongDeviceID(t *testing.T) {
	eachLoaded(t, func(t *testing.T, c *client) {
		c.device++
		c.lead()
		wantCode(t, "write", c.write(insert), codes.FailedPrecondition)
		_, err := c.getConfig(p4v1.GetForwardingPipelineConfigRequest_ALL)
		wantCode(t, "get", err, codes.FailedPrecondition)
		wantCode(t, "push", c.push(verifyAndCommit, 1), codes.Unknown)
		c.wantResult(byValue, 1, dropped)
	})
}

func TestArbitration(t *testing.T) {
	eachLoaded(t, func(t *testing.T, c *client) {
		writeAs := func(election uint64, want codes.Code) {
			t.Helper()
			c.election = &p4v1.Uint128{Low: election}
			wantCode(t, fmt.Sprint("write as ", election), c.write(insert), want)
		}
		wantCode(t, "write with no stream and no id", c.write(insert), codes.OK)
		writeAs(5, codes.PermissionDenied)

		first := c.stand(5)
		first.wantRole(codes.OK, 5)
		low := c.stand(2)
		low.wantRole(codes.AlreadyExists, 5)
		c.stand(2).wantEnd(codes.InvalidArgument)
		writeAs(5, codes.OK)
		writeAs(2, codes.PermissionDenied)
		wantCode(t, "push by a backup", c.push(verifyAndCommit, 2), codes.PermissionDenied)
		c.election = nil
		wantCode(t, "write with no id", c.write(insert), codes.PermissionDenied)
		_, err := c.read("table_entry {}")
		wantCode(t, "read by anyone", err, codes.OK)

		high := c.stand(9)
		high.wantRole(codes.OK, 9)
		first.wantRole(codes.AlreadyExists, 9)
		low.wantRole(codes.AlreadyExists, 9)
		writeAs(5, codes.PermissionDenied)

		// Against the specification, a demoted primary is promoted again.
		must.Do(t, high.CloseSend())
		first.wantRole(codes.OK, 5)
		low.wantRole(codes.AlreadyExists, 5)
		writeAs(5, codes.OK)

		low.arbitrate(c.device, 6)
		low.wantRole(codes.OK, 6)
		first.wantRole(codes.AlreadyExists, 6)
		low.arbitrate(c.device+1, 6)
		low.wantEnd(codes.FailedPrecondition)
		first.wantRole(codes.OK, 5)
	})
}

func TestSixteenControllers(t *testing.T) {
	eachEmpty(t, func(_ *testing.T, c *client) {
		for election := range uint64(16) { // even id 0 can win
			c.stand(election).wantRole(codes.OK, election)
		}
		c.stand(99).wantEnd(codes.ResourceExhausted)
	})
}

func TestMutualTLS(t *testing.T) {
	certs, foreign := switchtest.NewCertificates(t), switchtest.NewCertificates(t)
	anonymous, impostor := certs.ClientConfig(), certs.ClientConfig()
	anonymous.Certificates, impostor.Certificates = nil, foreign.ClientConfig().Certificates

	switchtest.EachWith(t, switchtest.Options{TLS: certs, Mutual: true}, func(t *testing.T, sw switchtest.Switch) {
		for name, creds := range map[string]credentials.TransportCredentials{
			"plaintext":           insecure.NewCredentials(),
			"no certificate":      credentials.NewTLS(anonymous),
			"foreign certificate": credentials.NewTLS(impostor),
			"foreign authority":   credentials.NewTLS(foreign.ClientConfig()),
		} {
			wantCode(t, name, dial(t, sw, creds).push(verifyAndCommit, 1), codes.Unavailable)
		}
		c := dial(t, sw, credentials.NewTLS(certs.ClientConfig()))
		must.Do(t, c.push(verifyAndCommit, 1))
		c.wantResult(byFixed, 1, 0x11)
	})
}
