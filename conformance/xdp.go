package conformance

import (
	"context"
	"io"

	"github.com/wiresum/wiresum/firmware/bundle"
	"github.com/wiresum/wiresum/targets/xdp/xdpdevice"
)

func startKernel(ctx context.Context, b *bundle.Bundle, options Options) (engine, error) {
	d, err := xdpdevice.Unattached()
	if err != nil {
		return nil, err
	}
	return attach(ctx, b, options, deviceEngine{word: "kernel", phrase: "the Linux kernel (BPF_PROG_TEST_RUN)", device: d, owned: []io.Closer{d}})
}
