//go:build linux

package main

import (
	"testing"

	"github.com/wiresum/wiresum/firmware/bundle"
	"github.com/wiresum/wiresum/internal/testing/livetest"
	"github.com/wiresum/wiresum/internal/testing/must"
	"github.com/wiresum/wiresum/internal/testing/switchtest"
	"github.com/wiresum/wiresum/runtime/device"
	"github.com/wiresum/wiresum/runtime/p4rt"
	"github.com/wiresum/wiresum/targets/np5"
	"github.com/wiresum/wiresum/targets/xdp/xdpdevice"
	"github.com/wiresum/wiresum/targets/xdp/xdptest"
)

func TestUpgradingASwitch(t *testing.T) {
	on := func(t *testing.T, server device.Server, stored string) {
		upgrade(t, livetest.Dial(t, server.Addr(), p4rt.Options{}), stored, " --device "+server.Addr())
	}
	switchtest.Each(t, func(t *testing.T, sw switchtest.Switch) { on(t, sw, "v1-bmv2") })
	server := must.Get(np5.Start(t.Context(), device.ServerOptions{}))(t)
	defer server.Close()
	on(t, server, "v1-np5")
}

func TestUpgradingAnInterface(t *testing.T) {
	if pins := onIsland(t); pins != "" {
		d := must.Get(xdpdevice.Open(xdpdevice.Options{Interfaces: []string{xdptest.Interface}, PinDirectory: pins}))(t)
		upgrade(t, d, "v1-xdp", " --interface "+xdptest.Interface+" --pin-dir "+pins)
	}
}

// upgrade begins with the last release's firmware, as two updates would have left its banks' headers.
func upgrade(t *testing.T, d device.Device, stored, on string) {
	ctx, path := t.Context(), "testdata/bundles/"+stored
	session := must.Get(d.Lock(ctx))(t)
	must.Do(t, session.Install(ctx, must.Get(bundle.Open(path))(t)))
	for bank := range device.Bank(2) {
		must.Do(t, session.WriteHeader(ctx, bank, device.Header{Version: uint32(bank) + 1, Sealed: true}))
	}
	must.Do(t, session.WriteLive(ctx, device.Live{Bank: 1, Version: 2}, device.Rules{}))
	session.Unlock()
	wantOutput(t, 0, "status"+on, "of another release")
	wantOutput(t, 0, "rollback"+on, "version 1 is live in place of 2")
	wantOutput(t, 0, "status --json"+on, `"version": 1`)
	wantOutput(t, 0, "deploy --replace "+path+on, "program loaded")
	wantExit(t, 0, "status "+path+on)
}
