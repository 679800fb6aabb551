"""Usage: rpc_impacket.py HOST INTERFACE AUTHLEVEL CALLS. Makes DCE/RPC calls over TCP, as administrators' tools do."""
import sys

from impacket.dcerpc.v5 import drsuapi, epm, samr, transport

host, interface, level, calls = sys.argv[1], sys.argv[2], int(sys.argv[3]), int(sys.argv[4])
uuid = {"samr": samr.MSRPC_UUID_SAMR, "drsuapi": drsuapi.MSRPC_UUID_DRSUAPI, "epm": samr.MSRPC_UUID_SAMR}[interface]
binding = epm.hept_map(host, uuid, protocol="ncacn_ip_tcp")
if interface != "epm":
    link = transport.DCERPCTransportFactory(binding)
    link.set_credentials("administrator", "Example-pass1", "EXAMPLE")
    rpc = link.get_dce_rpc()
    rpc.set_auth_level(level)
    rpc.connect()
    rpc.bind(uuid)
    for _ in range(calls if interface == "samr" else 0):
        handle = samr.hSamrConnect(rpc)["ServerHandle"]
        samr.hSamrEnumerateDomainsInSamServer(rpc, handle)
        samr.hSamrCloseHandle(rpc, handle)
