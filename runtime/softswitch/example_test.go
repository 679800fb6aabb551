package softswitch_test

import (
	"context"
	"fmt"

	p4v1 "github.com/p4lang/p4runtime/go/p4/v1"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"

	"github.com/wiresum/wiresum/runtime/softswitch"
)

func ExampleStart() {
	sw, err := softswitch.Start(softswitch.Options{})
	if err != nil {
		panic(err)
	}
	defer sw.Close()

	// Any P4Runtime client can connect.
	conn, err := grpc.NewClient(sw.Addr(), grpc.WithTransportCredentials(insecure.NewCredentials()))
	if err != nil {
		panic(err)
	}
	defer conn.Close()
	capabilities, err := p4v1.NewP4RuntimeClient(conn).Capabilities(context.Background(), &p4v1.CapabilitiesRequest{})
	fmt.Println(capabilities.GetP4RuntimeApiVersion(), err)
	// Output: 1.3.0 <nil>
}
