package onnx

// The numbers of the fields in ONNX's protocol buffers, by message.
const (
	modelIRVersion = 1
	modelProducer  = 2
	modelGraph     = 7
	modelOpset     = 8
	modelMetadata  = 14

	opsetDomain  = 1
	opsetVersion = 2

	entryKey   = 1
	entryValue = 2

	graphNode        = 1
	graphName        = 2
	graphInitializer = 5
	graphInput       = 11
	graphOutput      = 12

	nodeInput     = 1
	nodeOutput    = 2
	nodeName      = 3
	nodeOp        = 4
	nodeAttribute = 5
	nodeDomain    = 7

	attributeName    = 1
	attributeFloat   = 2
	attributeInt     = 3
	attributeString  = 4
	attributeTensor  = 5
	attributeFloats  = 7
	attributeInts    = 8
	attributeStrings = 9
	attributeType    = 20

	tensorDims     = 1
	tensorType     = 2
	tensorFloats   = 4
	tensorInt32s   = 5
	tensorStrings  = 6
	tensorInt64s   = 7
	tensorName     = 8
	tensorRaw      = 9
	tensorDoubles  = 10
	tensorExternal = 13

	valueName = 1
	valueType = 2

	typeTensor  = 1 // of a TypeProto
	typeElement = 1 // of its Tensor
	typeShape   = 2

	shapeDim = 1
	dimValue = 1
)

type attributeKind int

const (
	kindFloat   attributeKind = 1
	kindInt     attributeKind = 2
	kindString  attributeKind = 3
	kindTensor  attributeKind = 4
	kindFloats  attributeKind = 6
	kindInts    attributeKind = 7
	kindStrings attributeKind = 8
)
