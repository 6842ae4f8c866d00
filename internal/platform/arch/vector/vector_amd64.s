#include "textflag.h"

// In each loop, DI points to a byte of the marks, SI to its group of 8 words, and CX counts the groups that are left.

#define LOAD_FILTER \
	MOVQ         marks+0(FP), DI; \
	MOVQ         words+8(FP), SI; \
	MOVQ         groups+16(FP), CX; \
	VPBROADCASTQ keep+24(FP), Y13; \
	VPBROADCASTQ low+32(FP), Y14; \
	VPBROADCASTQ extent+40(FP), Y15

// PASSES sets each of 4 words of "to" to all ones if the 8 bytes at that place from "at" pass the filter.
#define PASSES(at, to) \
	VPAND    at(SI), Y13, to; \
	VPSUBQ   Y14, to, to;     \
	VPCMPGTQ to, Y15, to

// ALSO_PASSES adds the unaligned values at one shift to the results in Y0 and Y1.
#define ALSO_PASSES(shift) \
	PASSES(shift, Y2);      \
	PASSES((32+shift), Y3); \
	VPOR Y2, Y0, Y0;        \
	VPOR Y3, Y1, Y1

// GATHER puts the sign bits of the words in Y0 and Y1 into AX.
#define GATHER \
	VMOVMSKPD Y0, AX; \
	VMOVMSKPD Y1, BX; \
	SHLL      $4, BX; \
	ORL       BX, AX

#define MARK_AND_ADVANCE \
	ORB  AX, (DI); \
	INCQ DI;       \
	ADDQ $64, SI;  \
	DECQ CX

// func alignedAVX2(marks, words *uint64, groups int, keep, low, extent uint64)
TEXT ·alignedAVX2(SB), NOSPLIT, $0-48
	LOAD_FILTER

loop:
	PASSES(0, Y0)
	PASSES(32, Y1)
	GATHER
	MARK_AND_ADVANCE
	JNZ loop
	VZEROUPPER
	RET

// UNLESS_PLAIN clears each of 4 words of "to" if the word at that place from "at" has no bits that the filter drops.
#define UNLESS_PLAIN(at, to) \
	VPAND    at(SI), Y13, Y2; \
	VPCMPEQQ at(SI), Y2, Y2;  \
	VPANDN   to, Y2, to

// func taggedAVX2(marks, words *uint64, groups int, keep, low, extent uint64)
TEXT ·taggedAVX2(SB), NOSPLIT, $0-48
	LOAD_FILTER

loop:
	PASSES(0, Y0)
	PASSES(32, Y1)
	UNLESS_PLAIN(0, Y0)
	UNLESS_PLAIN(32, Y1)
	GATHER
	MARK_AND_ADVANCE
	JNZ loop
	VZEROUPPER
	RET

// func unalignedAVX2(marks, words *uint64, groups int, keep, low, extent uint64)
TEXT ·unalignedAVX2(SB), NOSPLIT, $0-48
	LOAD_FILTER

loop:
	PASSES(1, Y0)
	PASSES(33, Y1)
	ALSO_PASSES(2)
	ALSO_PASSES(3)
	ALSO_PASSES(4)
	ALSO_PASSES(5)
	ALSO_PASSES(6)
	ALSO_PASSES(7)
	GATHER
	MARK_AND_ADVANCE
	JNZ loop
	VZEROUPPER
	RET

// DISTANCE sets each pair of bytes of "to" to 0 if the pair at that place from "at", less the bits that are not in
// "keep", lies in either range: the one in Y12 and Y13, or the one in Y14 and Y15.
#define DISTANCE(at, keep, to) \
	VPAND    at(SI), keep, to; \
	VPSUBW   Y12, to, Y4;      \
	VPSUBW   Y14, to, to;      \
	VPSUBUSW Y13, Y4, Y4;      \
	VPSUBUSW Y15, to, to;      \
	VPMINUW  Y4, to, to

// MISSES sets each of 4 words of "to" to all ones unless a disguised address with a wanted prefix begins in it. The
// prefix is 4 bytes into the address. One load has the pairs for the even shifts, and another those for the odd ones.
// In a word without a tag, the first pair is made 0, which is in no range.
#define MISSES(at, to) \
	VPAND    at(SI), Y8, Y6;  \
	VPCMPEQQ Y9, Y6, Y6;      \
	VPSRLQ   $48, Y6, Y6;     \
	VPANDN   Y11, Y6, Y6;     \
	DISTANCE((at+4), Y6, to); \
	DISTANCE((at+5), Y11, Y5); \
	VPMINUW  Y5, to, to;       \
	VPCMPEQW Y9, to, to;       \
	VPCMPEQQ Y9, to, to

// func prefixesAVX2(marks, words *uint64, groups int, ranges *[4]uint16)
TEXT ·prefixesAVX2(SB), NOSPLIT, $0-32
	MOVQ         marks+0(FP), DI
	MOVQ         words+8(FP), SI
	MOVQ         groups+16(FP), CX
	MOVQ         ranges+24(FP), AX
	VPBROADCASTW 0(AX), Y12
	VPBROADCASTW 2(AX), Y13
	VPBROADCASTW 4(AX), Y14
	VPBROADCASTW 6(AX), Y15
	VPXOR        Y9, Y9, Y9
	VPCMPEQW     Y11, Y11, Y11
	VPSLLQ       $47, Y11, Y8  // The bits of a tag.
	VPSRLW       $1, Y11, Y11 // The 15 bits of a prefix.

loop:
	MISSES(0, Y0)
	MISSES(32, Y1)
	GATHER
	NOTL AX
	MARK_AND_ADVANCE
	JNZ  loop
	VZEROUPPER
	RET
