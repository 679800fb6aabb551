"""Runs the server that argv names, on IPv4 and IPv6."""
import asyncio
import socket
import sys


def listen(port):
    return socket.create_server(("::", port), family=socket.AF_INET6, dualstack_ipv6=True)


async def websocket():
    import websockets

    async def reply(peer):
        async for message in peer:
            await peer.send(message if len(message) % 2 else '{"ok":true}')

    await websockets.serve(reply, sock=listen(8765))


async def smtp():
    from aiosmtpd.handlers import Sink
    from aiosmtpd.smtp import SMTP

    SMTP.line_length_limit = 1 << 16
    loop = asyncio.get_running_loop()
    await loop.create_server(lambda: SMTP(Sink(), hostname="mail.example.org"), sock=listen(25))


async def modbus():
    from pymodbus.datastore import ModbusServerContext, ModbusSlaveContext
    from pymodbus.server import StartAsyncTcpServer

    await StartAsyncTcpServer(context=ModbusServerContext(ModbusSlaveContext()), address=(None, 502))


async def main():
    await {"websocket": websocket, "smtp": smtp, "modbus": modbus}[sys.argv[1]]()
    await asyncio.Future()


asyncio.run(main())
