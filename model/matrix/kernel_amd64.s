#include "textflag.h"

// A tile is four rows of two vectors of SIZE bytes, kept in V0 to V7.
#define TILE(SIZE, V0, V1, V2, V3, V4, V5, V6, V7, B0, B1, A) \
	SHLQ $3, R8; SHLQ $3, R9; SHLQ $3, R10; SHLQ $3, R11 \
	LEAQ (DI)(R8*2), R12 \
	LEAQ (R9)(R9*2), R13 \
	VMOVUPD (DI), V0;        VMOVUPD SIZE(DI), V1 \
	VMOVUPD (DI)(R8*1), V2;  VMOVUPD SIZE(DI)(R8*1), V3 \
	VMOVUPD (R12), V4;       VMOVUPD SIZE(R12), V5 \
	VMOVUPD (R12)(R8*1), V6; VMOVUPD SIZE(R12)(R8*1), V7 \
next: \
	VMOVUPD (BX), B0; VMOVUPD SIZE(BX), B1 \
	VBROADCASTSD (SI), A;        VFMADD231PD B0, A, V0; VFMADD231PD B1, A, V1 \
	VBROADCASTSD (SI)(R9*1), A;  VFMADD231PD B0, A, V2; VFMADD231PD B1, A, V3 \
	VBROADCASTSD (SI)(R9*2), A;  VFMADD231PD B0, A, V4; VFMADD231PD B1, A, V5 \
	VBROADCASTSD (SI)(R13*1), A; VFMADD231PD B0, A, V6; VFMADD231PD B1, A, V7 \
	ADDQ R10, SI \
	ADDQ R11, BX \
	DECQ CX \
	JNZ  next \
	VMOVUPD V0, (DI);        VMOVUPD V1, SIZE(DI) \
	VMOVUPD V2, (DI)(R8*1);  VMOVUPD V3, SIZE(DI)(R8*1) \
	VMOVUPD V4, (R12);       VMOVUPD V5, SIZE(R12) \
	VMOVUPD V6, (R12)(R8*1); VMOVUPD V7, SIZE(R12)(R8*1) \
	VZEROUPPER

// A strip is one row of eight vectors.
#define STRIP(SIZE, V0, V1, V2, V3, V4, V5, V6, V7, A) \
	SHLQ $3, R10; SHLQ $3, R11 \
	VMOVUPD (DI), V0;         VMOVUPD SIZE(DI), V1;     VMOVUPD (2*SIZE)(DI), V2; VMOVUPD (3*SIZE)(DI), V3 \
	VMOVUPD (4*SIZE)(DI), V4; VMOVUPD (5*SIZE)(DI), V5; VMOVUPD (6*SIZE)(DI), V6; VMOVUPD (7*SIZE)(DI), V7 \
next: \
	VBROADCASTSD (SI), A \
	VFMADD231PD (BX), A, V0;         VFMADD231PD SIZE(BX), A, V1;     VFMADD231PD (2*SIZE)(BX), A, V2; VFMADD231PD (3*SIZE)(BX), A, V3 \
	VFMADD231PD (4*SIZE)(BX), A, V4; VFMADD231PD (5*SIZE)(BX), A, V5; VFMADD231PD (6*SIZE)(BX), A, V6; VFMADD231PD (7*SIZE)(BX), A, V7 \
	ADDQ R10, SI \
	ADDQ R11, BX \
	DECQ CX \
	JNZ  next \
	VMOVUPD V0, (DI);         VMOVUPD V1, SIZE(DI);     VMOVUPD V2, (2*SIZE)(DI); VMOVUPD V3, (3*SIZE)(DI) \
	VMOVUPD V4, (4*SIZE)(DI); VMOVUPD V5, (5*SIZE)(DI); VMOVUPD V6, (6*SIZE)(DI); VMOVUPD V7, (7*SIZE)(DI) \
	VZEROUPPER

#define TILE_ARGUMENTS \
	MOVQ c+0(FP), DI; MOVQ a+8(FP), SI; MOVQ b+16(FP), BX; MOVQ depth+24(FP), CX \
	MOVQ cRow+32(FP), R8; MOVQ aRow+40(FP), R9; MOVQ aDepth+48(FP), R10; MOVQ bRow+56(FP), R11

TEXT ·tileAVX2(SB), NOSPLIT, $0-64
	TILE_ARGUMENTS
	TILE(32, Y0, Y1, Y2, Y3, Y4, Y5, Y6, Y7, Y8, Y9, Y10)
	RET

TEXT ·tileAVX512(SB), NOSPLIT, $0-64
	TILE_ARGUMENTS
	TILE(64, Z0, Z1, Z2, Z3, Z4, Z5, Z6, Z7, Z8, Z9, Z10)
	RET

// A wide tile is four rows of four vectors, which loads a third less for each product.
#define LOAD4(FROM, V0, V1, V2, V3) VMOVUPD (FROM), V0; VMOVUPD 64(FROM), V1; VMOVUPD 128(FROM), V2; VMOVUPD 192(FROM), V3
#define STORE4(TO, V0, V1, V2, V3) VMOVUPD V0, (TO); VMOVUPD V1, 64(TO); VMOVUPD V2, 128(TO); VMOVUPD V3, 192(TO)
#define ADD4(V0, V1, V2, V3) VFMADD231PD Z16, Z20, V0; VFMADD231PD Z17, Z20, V1; VFMADD231PD Z18, Z20, V2; VFMADD231PD Z19, Z20, V3

TEXT ·wideTileAVX512(SB), NOSPLIT, $0-64
	TILE_ARGUMENTS
	SHLQ $3, R9; SHLQ $3, R10; SHLQ $3, R11
	LEAQ (DI)(R8*8), AX
	LEAQ (AX)(R8*8), DX
	LEAQ (DX)(R8*8), R12
	LEAQ (R9)(R9*2), R13
	LOAD4(DI, Z0, Z1, Z2, Z3)
	LOAD4(AX, Z4, Z5, Z6, Z7)
	LOAD4(DX, Z8, Z9, Z10, Z11)
	LOAD4(R12, Z12, Z13, Z14, Z21)

next:
	LOAD4(BX, Z16, Z17, Z18, Z19)
	VBROADCASTSD (SI), Z20;        ADD4(Z0, Z1, Z2, Z3)
	VBROADCASTSD (SI)(R9*1), Z20;  ADD4(Z4, Z5, Z6, Z7)
	VBROADCASTSD (SI)(R9*2), Z20;  ADD4(Z8, Z9, Z10, Z11)
	VBROADCASTSD (SI)(R13*1), Z20; ADD4(Z12, Z13, Z14, Z21)
	ADDQ R10, SI
	ADDQ R11, BX
	DECQ CX
	JNZ  next
	STORE4(DI, Z0, Z1, Z2, Z3)
	STORE4(AX, Z4, Z5, Z6, Z7)
	STORE4(DX, Z8, Z9, Z10, Z11)
	STORE4(R12, Z12, Z13, Z14, Z21)
	VZEROUPPER
	RET

TEXT ·stripAVX2(SB), NOSPLIT, $0-64
	TILE_ARGUMENTS
	STRIP(32, Y0, Y1, Y2, Y3, Y4, Y5, Y6, Y7, Y8)
	RET

TEXT ·stripAVX512(SB), NOSPLIT, $0-64
	TILE_ARGUMENTS
	STRIP(64, Z0, Z1, Z2, Z3, Z4, Z5, Z6, Z7, Z8)
	RET

DATA constants<>+0(SB)/8, $-1.4426950408889634 // -1 / ln 2
DATA constants<>+8(SB)/8, $1000.0              // the largest exponent
DATA constants<>+16(SB)/8, $-1000.0
DATA constants<>+24(SB)/8, $6755399441055744.0 // adding 1.5·2^52 rounds to a whole number
DATA constants<>+32(SB)/8, $0.6931471805599453 // ln 2
DATA constants<>+40(SB)/8, $30240.0            // the coefficients of exp's Padé approximant
DATA constants<>+48(SB)/8, $3360.0
DATA constants<>+56(SB)/8, $30.0
DATA constants<>+64(SB)/8, $15120.0
DATA constants<>+72(SB)/8, $420.0
GLOBL constants<>(SB), RODATA|NOPTR, $80

// With -scale·x = n·ln 2 + r, exp(r) is (even + odd) / (even - odd) to 1e-15,
// so that one division serves both it and the logistic function.
TEXT ·logisticAVX2(SB), NOSPLIT, $0-32
	MOVQ values+0(FP), DI
	MOVQ count+8(FP), CX
	VBROADCASTSD scale+16(FP), Y15
	VBROADCASTSD shift+24(FP), Y14
	VBROADCASTSD constants<>+0(SB), Y13
	VMULPD       Y15, Y13, Y13
	VBROADCASTSD constants<>+8(SB), Y12
	VBROADCASTSD constants<>+16(SB), Y11
	VBROADCASTSD constants<>+24(SB), Y10
	VBROADCASTSD constants<>+32(SB), Y9
	VBROADCASTSD constants<>+40(SB), Y8
	VBROADCASTSD constants<>+56(SB), Y7
	VBROADCASTSD constants<>+64(SB), Y6
	VBROADCASTSD constants<>+72(SB), Y5

four:
	VMULPD       (DI), Y13, Y0
	VMINPD       Y0, Y12, Y0 // in this order, NaN stays NaN
	VMAXPD       Y0, Y11, Y0
	VADDPD       Y10, Y0, Y1
	VSUBPD       Y10, Y1, Y2
	VPSLLQ       $52, Y1, Y1 // n, as an exponent
	VSUBPD       Y2, Y0, Y0
	VMULPD       Y9, Y0, Y0  // r
	VMULPD       Y0, Y0, Y2
	VBROADCASTSD constants<>+48(SB), Y3
	VFMADD231PD  Y7, Y2, Y3
	VFMADD213PD  Y8, Y2, Y3  // even
	VADDPD       Y5, Y2, Y4
	VFMADD213PD  Y6, Y2, Y4
	VMULPD       Y0, Y4, Y4  // odd
	VSUBPD       Y4, Y3, Y0
	VADDPD       Y4, Y3, Y3
	VPADDQ       Y1, Y3, Y3
	VADDPD       Y0, Y3, Y3
	VDIVPD       Y3, Y0, Y0
	VFMADD213PD  Y14, Y15, Y0
	VMOVUPD      Y0, (DI)
	ADDQ         $32, DI
	SUBQ         $4, CX
	JNZ          four
	VZEROUPPER
	RET
