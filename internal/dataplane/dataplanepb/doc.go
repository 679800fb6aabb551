// Package dataplanepb is the code generated from dataplane.proto.
package dataplanepb

//go:generate protoc --go_out=paths=source_relative:. --go-grpc_out=paths=source_relative:. dataplane.proto
