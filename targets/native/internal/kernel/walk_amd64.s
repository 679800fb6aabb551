#include "go_asm.h"
#include "textflag.h"

// A step for the packet whose row is at the address row. The comparison borrows
// exactly when the lane is above the threshold, and that carry picks the child.
#define STEP(at, row) \
	MOVL (SI)(at*8), AX; \
	MOVL 4(SI)(at*8), DX; \
	CMPL DX, (row)(AX*4); \
	ADCL at, at

#define LEAF(at, n) \
	MOVL (AX)(at*4), at; \
	MOVL at, (4*n)(DI)

// func walkFullAMD64(f *fullTree, packets int)
TEXT ·walkFullAMD64(SB), NOSPLIT, $8-16
	MOVQ f+0(FP), SI
	MOVQ fullTree_tree(SI), BX
	MOVQ tree_out(BX), DI
	MOVQ tree_rows(BX), R12
	MOVQ tree_depth(BX), CX
	MOVQ tree_stride(BX), BX
	SHLQ $2, BX
	MOVQ packets+8(FP), AX
	LEAQ (DI)(AX*4), AX
	MOVQ AX, end-8(SP)
	MOVL $1, AX
	SHLL CX, AX
	MOVL AX, CX // the first leaf
	LEAQ fullTree_tests(SI), SI

four:
	LEAQ (R12)(BX*1), R13
	LEAQ (R12)(BX*2), R14
	LEAQ (R13)(BX*2), R15
	MOVL $1, R8
	MOVL $1, R9
	MOVL $1, R10
	MOVL $1, R11

level:
	STEP(R8, R12)
	STEP(R9, R13)
	STEP(R10, R14)
	STEP(R11, R15)
	CMPL R8, CX
	JCS  level

	LEAQ (fullTree_leaves-fullTree_tests)(SI), AX
	LEAF(R8, 0)
	LEAF(R9, 1)
	LEAF(R10, 2)
	LEAF(R11, 3)
	LEAQ (R12)(BX*4), R12
	ADDQ $16, DI
	CMPQ DI, end-8(SP)
	JCS  four
	RET
