"""Usage: messaging.py LIBRARY [HOST MESSAGE...]. Without a host it is the server."""
import random
import sys


def zeromq(host=None, *messages):
    import zmq

    peer = zmq.Context().socket(zmq.REQ if host else zmq.REP)
    if not host:
        peer.bind("tcp://*:5555")
        while True:
            peer.send(peer.recv())
    peer.connect(f"tcp://{host}:5555")
    for message in messages:
        peer.send_string(message)
        peer.recv()


def thrift(host=None, *methods):
    from thrift.protocol import TBinaryProtocol, TCompactProtocol
    from thrift.Thrift import TMessageType, TType
    from thrift.transport import TSocket, TTransport

    if not host:
        listener = TSocket.TServerSocket("0.0.0.0", 9090)
        listener.listen()
        while True:
            with listener.accept().handle as peer:
                while peer.recv(4096):
                    pass
    link = random.choice([TTransport.TBufferedTransport, TTransport.TFramedTransport])(TSocket.TSocket(host, 9090))
    out = random.choice([TBinaryProtocol.TBinaryProtocol, TCompactProtocol.TCompactProtocol])(link)
    link.open()
    for sequence, method in enumerate(methods):
        out.writeMessageBegin(method, TMessageType.ONEWAY, sequence)
        out.writeStructBegin("arguments")
        out.writeFieldBegin("value", TType.I32, 1)
        out.writeI32(random.randrange(9999))
        out.writeFieldEnd()
        out.writeFieldStop()
        out.writeStructEnd()
        out.writeMessageEnd()
        link.flush()


{"zeromq": zeromq, "thrift": thrift}[sys.argv[1]](*sys.argv[2:])
