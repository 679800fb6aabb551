/*
 * The two C classifiers of Pant et al., as their paper describes them: the
 * hidden layer grows by one row of weights per packet, and the output layer is
 * computed afresh. The fixed-point one takes the sign for tanh and a pairwise
 * margin for softmax. It uses two's complement, which C has and the NP-5 lacks.
 *
 * model.h, which the benchmark writes, has the weights as constants.
 *
 * Usage: paper_loop fixed|float PASSES < packets > result
 * The result is the CPU nanoseconds of the fastest pass, then a verdict per packet.
 */
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "model.h"

enum { BIN_BYTES = 32, OFFSET = 1 << 20, UNKNOWN = 0 };

struct packet {
	uint32_t flow;
	uint16_t size;
	uint16_t first;
};

static struct packet packets[PACKETS];
static uint8_t verdicts[PACKETS];
static int32_t fixed_hidden[FLOWS][UNITS];
static float float_hidden[FLOWS][UNITS];

static int bin_of(int size)
{
	int bin = size / BIN_BYTES;
	return bin < BINS ? bin : BINS - 1;
}

static uint8_t classify_fixed(struct packet p)
{
	int32_t *h = fixed_hidden[p.flow], y[CLASSES];
	const int32_t *row = fixed_wxh[bin_of(p.size)];

	if (p.first)
		for (int j = 0; j < UNITS; j++)
			h[j] = OFFSET + fixed_bh[j];
	for (int j = 0; j < UNITS; j++)
		h[j] += row[j];

	for (int k = 0; k < CLASSES; k++)
		y[k] = OFFSET + fixed_by[k];
	for (int j = 0; j < UNITS; j++)
		for (int k = 0; k < CLASSES; k++)
			y[k] += h[j] >= OFFSET ? fixed_why[j][k] : -fixed_why[j][k];

	uint8_t verdict = UNKNOWN;
	for (int k = 0; k < CLASSES; k++) {
		int leads = 1;
		for (int other = 0; other < CLASSES; other++)
			leads &= other == k || y[k] >= y[other] + MARGIN;
		if (leads)
			verdict = k + 1;
	}
	return verdict;
}

static uint8_t classify_float(struct packet p)
{
	float *h = float_hidden[p.flow], y[CLASSES], total = 0;
	const float *row = float_wxh[bin_of(p.size)];

	if (p.first)
		memcpy(h, float_bh, sizeof float_bh);
	memcpy(y, float_by, sizeof y);
	for (int j = 0; j < UNITS; j++) {
		h[j] += row[j];
		float activation = tanhf(h[j]);
		for (int k = 0; k < CLASSES; k++)
			y[k] += activation * float_why[j][k];
	}
	for (int k = 0; k < CLASSES; k++)
		total += y[k] = expf(y[k]);

	int active = 0, last = 0;
	for (int k = 0; k < CLASSES; k++)
		if (y[k] > 0.1f * total)
			active++, last = k;
	return active == 1 ? last + 1 : UNKNOWN;
}

static int64_t cpu_nanoseconds(void)
{
	struct timespec t;
	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &t);
	return t.tv_sec * INT64_C(1000000000) + t.tv_nsec;
}

int main(int argc, char **argv)
{
	if (argc != 3 || fread(packets, sizeof packets, 1, stdin) != 1)
		return 2;
	int fixed = strcmp(argv[1], "fixed") == 0;
	int64_t best = INT64_MAX;
	for (int pass = atoi(argv[2]); pass > 0; pass--) {
		int64_t start = cpu_nanoseconds();
		if (fixed)
			for (int i = 0; i < PACKETS; i++)
				verdicts[i] = classify_fixed(packets[i]);
		else
			for (int i = 0; i < PACKETS; i++)
				verdicts[i] = classify_float(packets[i]);
		int64_t took = cpu_nanoseconds() - start;
		if (took < best)
			best = took;
	}
	return fwrite(&best, sizeof best, 1, stdout) != 1 || fwrite(verdicts, sizeof verdicts, 1, stdout) != 1;
}
