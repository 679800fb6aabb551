package p4rtserver

import (
	"context"

	p4v1 "github.com/p4lang/p4runtime/go/p4/v1"
)

// SetForwardingPipelineConfig saves a program, commits it, or both.
func (d *device) SetForwardingPipelineConfig(_ context.Context, req *p4v1.SetForwardingPipelineConfigRequest) (*p4v1.SetForwardingPipelineConfigResponse, error) {
	if err := d.arbiter.authorize(req.GetDeviceId(), req.GetRole(), req.GetElectionId()); err != nil {
		return nil, err
	}
	if req.GetDeviceId() != d.id {
		return nil, failed("this is device %d, not %d", d.id, req.GetDeviceId())
	}
	d.control.Lock()
	defer d.control.Unlock()
	d.pushed = true

	var err error
	switch req.GetAction() {
	case p4v1.SetForwardingPipelineConfigRequest_VERIFY:
		// BMv2 does not look at the device config either.
		_, err = newProgram(req.GetConfig(), d)
	case p4v1.SetForwardingPipelineConfigRequest_VERIFY_AND_SAVE:
		err = d.save(req.GetConfig())
	case p4v1.SetForwardingPipelineConfigRequest_VERIFY_AND_COMMIT:
		if err = d.save(req.GetConfig()); err == nil {
			err = d.commit()
		}
	case p4v1.SetForwardingPipelineConfigRequest_COMMIT:
		err = d.commit()
	case p4v1.SetForwardingPipelineConfigRequest_RECONCILE_AND_COMMIT:
		err = unimplemented("RECONCILE_AND_COMMIT")
	default:
		err = invalid("the request has no valid action")
	}
	if err != nil {
		return nil, err
	}
	return &p4v1.SetForwardingPipelineConfigResponse{}, nil
}

func (d *device) save(config *p4v1.ForwardingPipelineConfig) error {
	p, err := newProgram(config, d)
	if err != nil {
		return err
	}
	if d.saved.Load() != d.live.Load() {
		return failed("an earlier pipeline is saved and awaits its commit")
	}
	pipeline, err := d.target(config.GetP4Info(), config.GetP4DeviceConfig())
	if err != nil {
		return invalid("%v", err)
	}
	p.attach(pipeline)
	d.saved.Store(p)
	return nil
}

func (d *device) commit() error {
	if d.saved.Load() == d.live.Load() {
		return failed("no pipeline is saved")
	}
	d.processing.Lock()
	defer d.processing.Unlock()
	d.live.Store(d.saved.Load())
	return nil
}

// GetForwardingPipelineConfig returns the program that was saved last.
func (d *device) GetForwardingPipelineConfig(_ context.Context, req *p4v1.GetForwardingPipelineConfigRequest) (*p4v1.GetForwardingPipelineConfigResponse, error) {
	d.control.Lock()
	defer d.control.Unlock()
	if req.GetDeviceId() != d.id || !d.pushed {
		return nil, errNoPipeline
	}
	config := &p4v1.ForwardingPipelineConfig{}
	if p := d.saved.Load(); p != nil {
		config.Cookie = p.config.GetCookie()
		switch req.GetResponseType() {
		case p4v1.GetForwardingPipelineConfigRequest_ALL:
			config = p.config
		case p4v1.GetForwardingPipelineConfigRequest_COOKIE_ONLY:
		case p4v1.GetForwardingPipelineConfigRequest_P4INFO_AND_COOKIE:
			config.P4Info = p.config.GetP4Info()
		case p4v1.GetForwardingPipelineConfigRequest_DEVICE_CONFIG_AND_COOKIE:
			config.P4DeviceConfig = p.config.GetP4DeviceConfig()
		default:
			return nil, invalid("the request has no valid response type")
		}
	}
	return &p4v1.GetForwardingPipelineConfigResponse{Config: config}, nil
}
