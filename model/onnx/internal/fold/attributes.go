package fold

import (
	"fmt"
	"slices"
	"strings"

	"github.com/wiresum/wiresum/model/internal/onnx"
)

const nodeLists = "nodes_treeids nodes_nodeids nodes_featureids nodes_modes nodes_values nodes_values_as_tensor " +
	"nodes_truenodeids nodes_falsenodeids base_values base_values_as_tensor post_transform "

// Hit rates are hints for speed, and firmware has no missing values.
const treeHints = "nodes_hitrates nodes_hitrates_as_tensor nodes_missing_value_tracks_true"

// attributes lists, by operator, those that it reads and those that cannot change
// a verdict. Any other might, so it is refused.
var attributes = map[string]struct{ read, harmless string }{
	"Constant":  {read: "value value_float value_floats value_int value_ints"},
	"Shape":     {harmless: "start end"},
	"Dropout":   {harmless: "ratio seed"},
	"Flatten":   {read: "axis"},
	"Reshape":   {harmless: "allowzero"},
	"Squeeze":   {harmless: "axes"},
	"Unsqueeze": {harmless: "axes"},
	"Transpose": {read: "perm"},
	"Cast":      {read: "to", harmless: "saturate round_mode"}, // which are for floats of 8 bits
	"Concat":    {read: "axis"},
	"Gather":    {read: "axis"},

	"Scaler":             {read: "offset scale"},
	"Imputer":            {read: "replaced_value_float", harmless: "imputed_value_floats"},
	"BatchNormalization": {read: "epsilon training_mode", harmless: "momentum"},
	"Gemm":               {read: "alpha beta transA transB"},

	"LinearClassifier": {"classlabels_ints classlabels_strings coefficients intercepts post_transform", "multi_class"},
	"TreeEnsembleClassifier": {nodeLists + "classlabels_int64s classlabels_strings " +
		"class_treeids class_nodeids class_ids class_weights class_weights_as_tensor", treeHints},
	"TreeEnsembleRegressor": {nodeLists + "n_targets aggregate_function " +
		"target_treeids target_nodeids target_ids target_weights target_weights_as_tensor", treeHints},
	"TreeEnsemble": {"n_targets aggregate_function post_transform tree_roots leaf_targetids leaf_weights " +
		"nodes_featureids nodes_modes nodes_splits nodes_trueleafs nodes_truenodeids " +
		"nodes_falseleafs nodes_falsenodeids",
		treeHints + " membership_values"}, // of a test that is refused

	"Softmax":    {read: "axis"},
	"LogSoftmax": {read: "axis"},
	"Normalizer": {read: "norm"},
	"ArgMax":     {read: "axis select_last_index", harmless: "keepdims"},
	"ZipMap":     {read: "classlabels_int64s classlabels_strings"},
}

func checkAttributes(n *onnx.Node) error {
	known := strings.Fields(attributes[n.Op].read + " " + attributes[n.Op].harmless)
	for _, a := range n.Attributes {
		if !slices.Contains(known, a.Name) {
			return fmt.Errorf("wiresum does not read its attribute %.60q, which may change the result", a.Name)
		}
	}
	return nil
}

// checkTransform allows what keeps the order of any scores.
func checkTransform(name string) error {
	if name != "NONE" && name != "SOFTMAX" && name != "LOGISTIC" {
		return fmt.Errorf("its post_transform is %.30q, and wiresum takes NONE, SOFTMAX and LOGISTIC", name)
	}
	return nil
}
