#include "go_asm.h"
#include "textflag.h"

// EACH_n applies a macro to the registers that hold a row of n lanes, with the
// number of each register's block.
#define EACH_8(OP) OP(Y0, 0)
#define EACH_16(OP) EACH_8(OP); OP(Y1, 1)
#define EACH_32(OP) EACH_16(OP); OP(Y2, 2); OP(Y3, 3)
#define EACH_64(OP) EACH_32(OP); OP(Y4, 4); OP(Y5, 5); OP(Y6, 6); OP(Y7, 7)

// These work on the row at BX, for the packet CX.
#define LOAD(Y, block) VMOVDQU (32*block)(BX), Y
#define ADD(Y, block) VPADDD (32*block)(BX), Y, Y
#define STORE(Y, block) VMOVDQU Y, (32*block)(BX)
#define SIGNS(Y, block) VMOVMSKPS Y, AX; MOVL AX, (4*const_BatchSize*block)(R11)(CX*4)

// SUM is sumPortable for the sum at DI and SI packets. A row has 1<<SHIFT bytes.
#define SUM(EACH, SHIFT) \
	MOVQ    sum_flows(DI), R8         \
	MOVQ    sum_state(DI), R9         \
	MOVQ    sum_start(DI), R10        \
	MOVQ    sum_signs(DI), R11        \
	MOVQ    sum_terms(DI), R12        \
	IMUL3Q  $term__size, (sum_terms+8)(DI), R13 \
	ADDQ    R12, R13                  \
	XORL    CX, CX                    \
packet:                               \
	MOVL    (R8)(CX*4), AX            \
	MOVL    AX, DX                    \
	SHRL    $1, DX                    \
	SHLQ    $SHIFT, DX                \
	ADDQ    R9, DX                    \
	MOVQ    DX, BX                    \
	TESTL   $const_firstPacket, AX    \
	CMOVQNE R10, BX                   \
	EACH(LOAD)                        \
	MOVQ    R12, AX                   \
	CMPQ    AX, R13                   \
	JEQ     store                     \
term:                                 \
	MOVQ    term_keys(AX), BX         \
	MOVL    (BX)(CX*4), BX            \
	SHLQ    $SHIFT, BX                \
	ADDQ    term_rows(AX), BX         \
	EACH(ADD)                         \
	ADDQ    $term__size, AX           \
	CMPQ    AX, R13                   \
	JNE     term                      \
store:                                \
	MOVQ    DX, BX                    \
	EACH(STORE)                       \
	EACH(SIGNS)                       \
	CMPB    sum_keep(DI), $0          \
	JEQ     next                      \
	MOVQ    CX, BX                    \
	SHLQ    $SHIFT, BX                \
	ADDQ    sum_out(DI), BX           \
	EACH(STORE)                       \
next:                                 \
	INCQ    CX                        \
	CMPQ    CX, SI                    \
	JLT     packet                    \
	VZEROUPPER

TEXT ·sum8(SB), NOSPLIT, $0-16
	MOVQ s+0(FP), DI
	MOVQ packets+8(FP), SI
	SUM(EACH_8, 5)
	RET

TEXT ·sum16(SB), NOSPLIT, $0-16
	MOVQ s+0(FP), DI
	MOVQ packets+8(FP), SI
	SUM(EACH_16, 6)
	RET

TEXT ·sum32(SB), NOSPLIT, $0-16
	MOVQ s+0(FP), DI
	MOVQ packets+8(FP), SI
	SUM(EACH_32, 7)
	RET

TEXT ·sum64(SB), NOSPLIT, $0-16
	MOVQ s+0(FP), DI
	MOVQ packets+8(FP), SI
	SUM(EACH_64, 8)
	RET

// GREATEST gathers the greatest scores in Y8.
#define GREATEST(Y, block) VPMAXUD Y, Y8, Y8

// NEAR sets a bit of DX for each score that trails Y8 by no more than Y9.
#define NEAR(Y, block) \
	VPSUBD    Y, Y8, Y       \
	VPMINUD   Y, Y9, Y10     \
	VPCMPEQD  Y, Y10, Y      \
	VMOVMSKPS Y, AX          \
	SHLQ      $(8*block), AX \
	ORQ       AX, DX

// DECIDE is decidePortable for the decision at DI and SI packets. It marks the
// scores that trail the greatest by less than the margin, or that equal it if
// the margin is zero. The first of them wins if it is alone or the margin is zero.
#define DECIDE(EACH, BYTES) \
	MOVQ         decision_scores(DI), BX  \
	MOVQ         decision_margins(DI), R8 \
	MOVQ         decision_out(DI), R9     \
	MOVQ         decision_lanes(DI), CX   \
	NEGQ         CX                       \
	MOVQ         $-1, R10                 \
	SHRQ         CX, R10                  \
	XORL         R11, R11                 \
	XORL         CX, CX                   \
	VPCMPEQD     Y11, Y11, Y11            \
	VPSRLD       $31, Y11, Y11            \
packet:                                   \
	EACH(LOAD)                            \
	VMOVDQA      Y0, Y8                   \
	EACH(GREATEST)                        \
	VPERM2I128   $1, Y8, Y8, Y10          \
	VPMAXUD      Y10, Y8, Y8              \
	VPSHUFD      $0x4e, Y8, Y10           \
	VPMAXUD      Y10, Y8, Y8              \
	VPSHUFD      $0xb1, Y8, Y10           \
	VPMAXUD      Y10, Y8, Y8              \
	VPBROADCASTD (R8)(CX*4), Y9           \
	VPMAXUD      Y11, Y9, Y9              \
	VPSUBD       Y11, Y9, Y9              \
	XORL         DX, DX                   \
	EACH(NEAR)                            \
	ANDQ         R10, DX                  \
	BSFQ         DX, AX                   \
	INCL         AX                       \
	LEAQ         -1(DX), R12              \
	CMPL         (R8)(CX*4), R11          \
	CMOVQEQ      R11, R12                 \
	TESTQ        R12, DX                  \
	CMOVLNE      R11, AX                  \
	MOVL         AX, (R9)(CX*4)           \
	ADDQ         $BYTES, BX               \
	INCQ         CX                       \
	CMPQ         CX, SI                   \
	JLT          packet                   \
	VZEROUPPER

TEXT ·decide8(SB), NOSPLIT, $0-16
	MOVQ d+0(FP), DI
	MOVQ packets+8(FP), SI
	DECIDE(EACH_8, 32)
	RET

TEXT ·decide16(SB), NOSPLIT, $0-16
	MOVQ d+0(FP), DI
	MOVQ packets+8(FP), SI
	DECIDE(EACH_16, 64)
	RET

TEXT ·decide32(SB), NOSPLIT, $0-16
	MOVQ d+0(FP), DI
	MOVQ packets+8(FP), SI
	DECIDE(EACH_32, 128)
	RET

TEXT ·decide64(SB), NOSPLIT, $0-16
	MOVQ d+0(FP), DI
	MOVQ packets+8(FP), SI
	DECIDE(EACH_64, 256)
	RET

// scaleAddAVX2 rounds the packets up to eight, for which a column has room.
TEXT ·scaleAddAVX2(SB), NOSPLIT, $0-40
	MOVQ         out+0(FP), DI
	MOVQ         high+8(FP), R8
	MOVQ         low+16(FP), R9
	MOVL         scale+24(FP), AX
	MOVQ         packets+32(FP), SI
	VMOVD        AX, X1
	VPBROADCASTD X1, Y1
	XORL         CX, CX

block:
	VPMULLD (R8)(CX*4), Y1, Y0
	VPADDD  (R9)(CX*4), Y0, Y0
	VMOVDQU Y0, (DI)(CX*4)
	ADDQ    $8, CX
	CMPQ    CX, SI
	JLT     block
	VZEROUPPER
	RET

// DIRECT classifies the packet CX, and leaves its accumulators in Y0.
#define DIRECT \
	MOVL      (R12)(CX*4), BX \
	CMPL      BX, R14         \
	CMOVLCC   R14, BX         \
	MOVL      (R13)(BX*4), BX \
	MOVL      (R8)(CX*4), AX  \
	BTRL      $0, AX          \
	LEAQ      (AX)(AX*1), AX  \
	LEAQ      (R9)(AX*8), AX  \
	MOVQ      AX, DX          \
	CMOVQCS   R10, DX         \
	VMOVDQU   (R11)(BX*1), Y0 \
	VPADDD    (DX), Y0, Y0    \
	VMOVDQU   Y0, (AX)        \
	VMOVMSKPS Y0, AX          \
	MOVBLZX   direct_verdicts(DI)(AX*1), AX \
	MOVL      AX, (R15)(CX*4)

TEXT ·directAVX2(SB), NOSPLIT, $0-16
	MOVQ d+0(FP), DI
	MOVQ packets+8(FP), SI
	MOVQ direct_sum(DI), AX
	MOVQ sum_flows(AX), R8
	MOVQ sum_state(AX), R9
	MOVQ sum_start(AX), R10
	MOVQ sum_terms(AX), R11
	MOVQ term_rows(R11), R11
	MOVQ direct_field(DI), R12
	MOVQ direct_offsets(DI), R13
	MOVQ (direct_offsets+8)(DI), R14
	DECQ R14
	MOVQ direct_out(DI), R15
	XORL CX, CX
	CMPB sum_keep(AX), $0
	JNE  kept
	PCALIGN $32

packet:
	DIRECT
	INCQ CX
	CMPQ CX, SI
	JLT  packet
	VZEROUPPER
	RET

kept:
	DIRECT
	MOVQ    direct_sum(DI), AX
	MOVQ    CX, BX
	SHLQ    $5, BX
	ADDQ    sum_out(AX), BX
	VMOVDQU Y0, (BX)
	INCQ    CX
	CMPQ    CX, SI
	JLT     kept
	VZEROUPPER
	RET
