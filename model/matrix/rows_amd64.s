#include "go_asm.h"
#include "textflag.h"

// func addRowsAVX2(m, b []float64, terms []Term, columns int, to, from uintptr) (left int)
TEXT ·addRowsAVX2(SB), NOSPLIT, $0-104
	MOVQ terms_base+48(FP), SI
	MOVQ terms_len+56(FP), CX
	MOVQ columns+72(FP), DX
	MOVQ to+80(FP), R8
	MOVQ from+88(FP), R9

term:
	MOVQ         (SI)(R8*1), AX
	MOVQ         (SI)(R9*1), BX
	IMULQ        DX, AX
	IMULQ        DX, BX
	CMPQ         AX, m_len+8(FP)
	JAE          done
	CMPQ         BX, b_len+32(FP)
	JAE          done
	MOVQ         m_base+0(FP), DI
	MOVQ         b_base+24(FP), R10
	LEAQ         (DI)(AX*8), DI
	LEAQ         (R10)(BX*8), R10
	VBROADCASTSD Term_Weight(SI), Y0
	XORQ         AX, AX

column:
	VMULPD  (R10)(AX*8), Y0, Y1
	VMULPD  32(R10)(AX*8), Y0, Y2
	VADDPD  (DI)(AX*8), Y1, Y1
	VADDPD  32(DI)(AX*8), Y2, Y2
	VMOVUPD Y1, (DI)(AX*8)
	VMOVUPD Y2, 32(DI)(AX*8)
	ADDQ    $8, AX
	CMPQ    AX, DX
	JLT     column
	ADDQ    $Term__size, SI
	DECQ    CX
	JNZ     term

done:
	MOVQ CX, left+96(FP)
	VZEROUPPER
	RET

// func adamAVX2(a *Adam, values, grads, means, squares *float64, count int)
TEXT ·adamAVX2(SB), NOSPLIT, $0-48
	MOVQ         a+0(FP), AX
	VBROADCASTSD Adam_MeanKept(AX), Y8
	VBROADCASTSD Adam_MeanNew(AX), Y9
	VBROADCASTSD Adam_SquareKept(AX), Y10
	VBROADCASTSD Adam_SquareNew(AX), Y11
	VBROADCASTSD Adam_ValueKept(AX), Y12
	VBROADCASTSD Adam_Rate(AX), Y13
	VBROADCASTSD Adam_Epsilon(AX), Y14
	VXORPD       Y7, Y7, Y7
	MOVQ         values+8(FP), DI
	MOVQ         grads+16(FP), SI
	MOVQ         means+24(FP), R8
	MOVQ         squares+32(FP), R9
	MOVQ         count+40(FP), CX
	XORQ         AX, AX

block:
	VMOVUPD    (SI)(AX*8), Y0
	VCMPPD     $4, Y7, Y0, Y1 // the gradients that are not zero
	VTESTPD    Y1, Y1
	JZ         next
	VMOVUPD    Y7, (SI)(AX*8)
	VMULPD     (R8)(AX*8), Y8, Y2
	VMULPD     Y0, Y9, Y3
	VADDPD     Y3, Y2, Y2
	VMASKMOVPD Y2, Y1, (R8)(AX*8)
	VMULPD     (R9)(AX*8), Y10, Y4
	VMULPD     Y0, Y11, Y3
	VMULPD     Y0, Y3, Y3
	VADDPD     Y3, Y4, Y4
	VMASKMOVPD Y4, Y1, (R9)(AX*8)
	VSQRTPD    Y4, Y4
	VADDPD     Y14, Y4, Y4
	VMULPD     Y13, Y2, Y2
	VDIVPD     Y4, Y2, Y2
	VMULPD     (DI)(AX*8), Y12, Y3
	VSUBPD     Y2, Y3, Y3
	VMASKMOVPD Y3, Y1, (DI)(AX*8)

next:
	ADDQ $4, AX
	CMPQ AX, CX
	JLT  block
	VZEROUPPER
	RET
