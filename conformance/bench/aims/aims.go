package main

// aim is a bound on one metric of a benchmark. A name stands for its sub-benchmarks too, of which the worst counts.
type aim struct {
	benchmark, metric string
	bound             bound
	limit             float64
	work              string
}

type bound string

const atMost, atLeast bound = "at most", "at least"

// Times are ratios to a peer or a baseline in the same run.
var aims = []aim{
	{"XDP/protocols-mix", "x-lru", atMost, 1, "XDP, `protocols` on the mix, over an LRU flow counter"},
	{"XDP/trained-default", "x-lru", atMost, 1.5, "XDP, 32 units on sizes with no flow settled, over that counter"},
	{"XDP/protocols-mix", "watched/alone", atMost, 1.05, "XDP on the mix while `watch` reads, over XDP alone"},
	{"XDP/trained-default", "watched/alone", atMost, 1.05, "the same with 32 units on sizes"},
	{"NativeFrames/protocols-mix", "x-parse+slot", atMost, 1.3, "native, `protocols` on the mix, over parsing and finding the slot"},
	{"NativeClassify/same-addresses", "speedup-over-ndpiReader", atLeast, 4, "`classify protocols`, speed-up over ndpiReader's best case"},
	{"NativeClassify/new-addresses", "speedup-over-ndpiReader", atLeast, 4, "the same where every flow is new to ndpiReader too"},
	{"NativeClassify", "speedup-of-two-cores", atLeast, 1.6, "`classify`, speed-up of two cores over one"},
	{"NativeKernel", "speedup-over-C-fixed", atLeast, 8, "the 50-8-3 kernel, speed-up over Pant et al.'s loop in C"},
	{"Forest", "speedup-over-onnxruntime", atLeast, 2, "a forest on native, speed-up over onnxruntime"},
	{"ForestScaling", "x-time", atMost, 12, "compiling a forest ten times as large, over the smaller"},
	{"BMv2Lowerings", "fused/paper", atMost, 0.25, "BMv2, what `fused` adds over what `paper` adds"},
	{"NP5Cycles/32_units", "with-lookups-fused/paper", atMost, 0.45, "NP-5 model, cycles of `fused` over `paper`, 32 units"},
	{"NP5Cycles", "arithmetic-fused/paper", atMost, 0.5, "the same for the arithmetic alone"},
	{"AgainstP4C", "builtin/p4c", atMost, 0.25, "the built-in P4 front end, over p4c"},
	{"EmbeddedSwitch", "speedup-over-BMv2", atLeast, 2, "the embedded switch, speed-up over BMv2"},
	{"EmbeddedSwitchMemory", "MiB/switch", atMost, 8, "MiB of an embedded switch with a model"},
	{"Update", "x-write-cpu", atMost, 5, "an update, over the one Write of its rows"},
	{"UpdateFleet/100", "x-cpu-of-10", atMost, 1.5, "updating a device in a fleet of 100, over one of 10"},
	{"MatrixProduct", "x-gonum", atLeast, 2, "a matrix product, speed-up over gonum"},
	{"GGNNSpeed", "x-ns3", atLeast, 1000, "a TCP prediction, speed-up over ns-3"},
	{"GGNNScaling", "x-small-per-element", atMost, 1.5, "a prediction on ten times the network, per node and edge"},
	{"GGNNEpoch", "x-pyg", atLeast, 1, "training the GGNN, speed-up over PyTorch Geometric"},
	{"NetsimSpeed", "x-ns3", atLeast, 50, "the built-in simulator, speed-up over ns-3"},
	{"NetsimAgreement", "rtt-median-%", atMost, 3, "its median difference from ns-3 in round trips, in percent"},
	{"NetsimAgreement", "rate-median-%", atMost, 10, "the same in rates"},
	{"ForecastSpeed/arima", "x-statsmodels", atLeast, 50, "ARIMA, speed-up over statsmodels"},
	{"ForecastSpeed/adp-lstm", "x-pytorch", atLeast, 3, "ADP-LSTM, speed-up over PyTorch"},
	{"ForecastScaling", "x-early-time", atMost, 1.5, "a late row of a series, over an early one"},
	{"ForecastScaling", "x-early-heap", atMost, 1.1, "the same in memory"},
	{"Congestion", "speedup-over-sklearn", atLeast, 1, "a step of the window policy, speed-up over scikit-learn"},
	{"CongestionPaths", "tables-all", atMost, 1, "simulated completion times with the window policy, over CUBIC's"},
}
