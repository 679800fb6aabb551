// Package trees learns random forests of CART trees from rows of numbers. The
// same data and options give the same trees.
package trees

import "github.com/wiresum/wiresum/model"

// Tree is a model.Tree whose thresholds need not be whole numbers.
type Tree = model.TreeOf[float64]

type node = model.NodeOf[float64]

// Forest is one or more trees whose votes are added.
type Forest []Tree
