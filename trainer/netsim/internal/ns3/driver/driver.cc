// Simulates one network in ns-3. It reads the scenario from standard input and
// prints what it measured; ns3.go writes the one and parses the other.
//
// Hosts run ns-3's whole IPv4 and TCP stack. A node in the middle of a route
// hands a packet straight from device to device: that takes no simulated time,
// as in ns-3's own forwarding, but costs less and follows any given route.

#include <ns3/drop-tail-queue.h>
#include <ns3/error-model.h>
#include <ns3/inet-socket-address.h>
#include <ns3/internet-stack-helper.h>
#include <ns3/ipv4-l3-protocol.h>
#include <ns3/ipv4-static-routing-helper.h>
#include <ns3/node.h>
#include <ns3/point-to-point-channel.h>
#include <ns3/point-to-point-net-device.h>
#include <ns3/rng-seed-manager.h>
#include <ns3/simulator.h>
#include <ns3/socket.h>
#include <ns3/tcp-l4-protocol.h>
#include <ns3/uinteger.h>

#include <algorithm>
#include <cstdlib>
#include <iostream>
#include <unordered_map>
#include <vector>

using namespace ns3;

namespace {

uint32_t segmentSize, bufferSize;

// Port is one end of a link. Its device's queue is the only one: no queue
// discipline is installed above it, and no flow control.
struct Port {
    Ptr<Node> node;
    Ptr<PointToPointNetDevice> device;
    Ptr<Ipv4L3Protocol> stack;                   // set if a flow ends here
    std::unordered_map<uint32_t, Port*> onward;  // by destination address
    double byteNanoseconds = 0;
    int64_t changed = 0;

    void OnQueue(uint32_t before, uint32_t) {
        int64_t now = Simulator::Now().GetTimeStep();
        byteNanoseconds += double(before) * double(now - changed);
        changed = now;
    }

    bool OnPacket(Ptr<NetDevice>, Ptr<const Packet> packet, uint16_t protocol, const Address& from) {
        if (!onward.empty()) {
            uint8_t header[20];
            packet->CopyData(header, sizeof header);
            auto next = onward.find(Ipv4Address::Deserialize(header + 16).Get());
            if (next != onward.end()) {
                return next->second->device->Send(ConstCast<Packet>(packet), from, protocol);
            }
        }
        stack->Receive(device, packet, protocol, from, device->GetAddress(), NetDevice::PACKET_HOST);
        return true;
    }

    // AddAddress makes this port one end of a flow's own /30 subnet.
    void AddAddress(Ipv4Address address) {
        if (!node->GetObject<Ipv4>()) {
            InternetStackHelper internet;
            internet.SetIpv6StackInstall(false);
            internet.SetRoutingHelper(Ipv4StaticRoutingHelper());
            internet.Install(node);
        }
        if (!stack) {
            stack = node->GetObject<Ipv4L3Protocol>();
            stack->SetUp(stack->AddInterface(device));
        }
        stack->AddAddress(stack->GetInterfaceForDevice(device), Ipv4InterfaceAddress(address, "/30"));
    }

    Ptr<Socket> NewSocket(TypeId algorithm) const {
        Ptr<Socket> socket = node->GetObject<TcpL4Protocol>()->CreateSocket(algorithm);
        socket->SetAttribute("SegmentSize", UintegerValue(segmentSize));
        socket->SetAttribute("SndBufSize", UintegerValue(bufferSize));
        socket->SetAttribute("RcvBufSize", UintegerValue(bufferSize));
        return socket;
    }
};

struct Flow {
    Port *first, *last;
    Ipv4Address source, destination;
    TypeId algorithm;
    int64_t bytes = 0, written = 0, delivered = 0, finished = 0, estimates = 0;
    double estimateSum = 0;
    bool stopped = false;

    void Start() {
        InetSocketAddress server(destination, 5001);
        Ptr<Socket> listener = last->NewSocket(algorithm);
        listener->Bind(server);
        listener->Listen();
        listener->SetAcceptCallback(MakeNullCallback<bool, Ptr<Socket>, const Address&>(),
                                    MakeCallback(&Flow::OnAccept, this));
        Ptr<Socket> sender = first->NewSocket(algorithm);
        sender->TraceConnectWithoutContext("RTT", MakeCallback(&Flow::OnEstimate, this));
        sender->SetSendCallback(MakeCallback(&Flow::OnRoom, this));
        sender->Connect(server);
    }

    // Stop silences the sender at once. Closing would first drain its buffer.
    void Stop() {
        stopped = true;
        first->stack->RemoveAddress(first->stack->GetInterfaceForDevice(first->device), source);
    }

    // OnRoom writes many whole segments at a time, which ns-3 splits cheaply.
    void OnRoom(Ptr<Socket> socket, uint32_t) {
        for (;;) {
            int64_t size = 32 * segmentSize;
            if (bytes > 0) {
                size = std::min(size, bytes - written);
            }
            if (size == 0 || size > socket->GetTxAvailable() || socket->Send(Create<Packet>(size)) < 0) {
                return;
            }
            written += size;
        }
    }

    void OnAccept(Ptr<Socket> socket, const Address&) { socket->SetRecvCallback(MakeCallback(&Flow::OnData, this)); }

    void OnData(Ptr<Socket> socket) {
        // A longer read would join segments, and so allocate their payload.
        while (Ptr<Packet> packet = socket->Recv(segmentSize, 0)) {
            if (!stopped && (delivered += packet->GetSize()) == bytes) {
                finished = Simulator::Now().GetTimeStep();
            }
        }
    }

    void OnEstimate(Time, Time estimate) {
        estimateSum += double(estimate.GetTimeStep());
        estimates++;
    }
};

template <typename T>
T Read() {
    T value;
    if (!(std::cin >> value)) {
        std::cerr << "the scenario is cut short\n";
        std::exit(2);
    }
    return value;
}

void ReadPort(Port& port, const std::vector<Ptr<Node>>& nodes, Ptr<PointToPointChannel> channel) {
    port.node = nodes.at(Read<size_t>());
    port.device = CreateObject<PointToPointNetDevice>();
    port.device->SetAddress(Mac48Address::Allocate());
    port.device->SetDataRate(DataRate(Read<uint64_t>()));
    channel->SetAttribute("Delay", TimeValue(NanoSeconds(Read<int64_t>())));

    auto queue = CreateObject<DropTailQueue<Packet>>();
    queue->SetMaxSize(QueueSize(BYTES, Read<uint32_t>()));
    queue->TraceConnectWithoutContext("BytesInQueue", MakeCallback(&Port::OnQueue, &port));
    port.device->SetQueue(queue);

    if (double loss = Read<double>(); loss > 0) {
        auto errors = CreateObject<RateErrorModel>();
        errors->SetUnit(RateErrorModel::ERROR_UNIT_PACKET);
        errors->SetRate(loss);
        port.device->SetReceiveErrorModel(errors);
    }
    port.node->AddDevice(port.device);
    port.device->Attach(channel);
    port.device->SetReceiveCallback(MakeCallback(&Port::OnPacket, &port));
}

void ReadFlow(Flow& flow, uint32_t index, std::vector<Port>& ports) {
    uint32_t subnet = Ipv4Address("10.0.0.0").Get() + 4 * index;
    flow.source = Ipv4Address(subnet + 1);
    flow.destination = Ipv4Address(subnet + 2);
    flow.algorithm = TypeId::LookupByName(Read<std::string>());
    Simulator::Schedule(NanoSeconds(Read<int64_t>()), &Flow::Start, &flow);
    Simulator::Schedule(NanoSeconds(Read<int64_t>()), &Flow::Stop, &flow);
    flow.bytes = Read<int64_t>();

    flow.first = flow.last = nullptr;
    for (auto hops = Read<size_t>(); hops > 0; hops--) {
        auto out = Read<size_t>();
        if (flow.last) {
            flow.last->onward[flow.destination.Get()] = &ports.at(out);
            ports.at(out).onward[flow.source.Get()] = flow.last;
        } else {
            flow.first = &ports.at(out);
        }
        flow.last = &ports.at(out ^ 1);
    }
    flow.first->AddAddress(flow.source);
    flow.last->AddAddress(flow.destination);
}

}  // namespace

int main() {
    Simulator::SetScheduler(ObjectFactory("ns3::PriorityQueueScheduler"));
    segmentSize = Read<uint32_t>();
    bufferSize = Read<uint32_t>();
    RngSeedManager::SetRun(Read<uint64_t>());
    auto duration = Read<int64_t>();

    std::vector<Ptr<Node>> nodes(Read<size_t>());
    std::generate(nodes.begin(), nodes.end(), [] { return CreateObject<Node>(); });
    std::vector<Port> ports(Read<size_t>());
    for (size_t i = 0; i < ports.size(); i += 2) {
        auto channel = CreateObject<PointToPointChannel>();
        ReadPort(ports[i], nodes, channel);
        ReadPort(ports[i + 1], nodes, channel);
    }
    std::vector<Flow> flows(Read<size_t>());
    for (size_t i = 0; i < flows.size(); i++) {
        ReadFlow(flows[i], i, ports);
    }

    Simulator::Stop(NanoSeconds(duration));
    Simulator::Run();

    std::cout.precision(12);
    for (const Flow& flow : flows) {
        auto mean = int64_t(flow.estimateSum / double(std::max<int64_t>(flow.estimates, 1)));
        std::cout << flow.delivered << ' ' << mean << ' ' << flow.finished << '\n';
    }
    for (Port& port : ports) {
        auto queue = port.device->GetQueue();
        port.OnQueue(queue->GetNBytes(), 0);
        std::cout << port.byteNanoseconds / double(duration) << ' ' << queue->GetTotalDroppedPackets() << '\n';
    }
    std::cout.flush();
    std::_Exit(0);  // taking the simulation apart would only cost time
}
