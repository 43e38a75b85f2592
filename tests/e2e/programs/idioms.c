/* Small loops whose machine code has once misled the core. The argument names the one to run in the marked region.
 * With -DAPART, GCC is kept from the AArch64 instruction in question, and the loop does the same work without it. */
#include <strata/roi.h>
#include <string.h>

#define KERNEL static __attribute__((noinline)) void

enum { VALUES = 1 << 14, NODES = 1 << 11, RECORDS = 128, SIDE = 192, ROWS = 4 };

double values[VALUES];
volatile long value_count = VALUES, sink;

/* `ldr d1, [x0]; fmul; str d1, [x0], #8`: the next address does not wait for the data that is stored. */
KERNEL stepped_store(double *value, long count, double factor) {
    for (double *end = value + count; value != end; value++) {
        *value *= factor;
#ifdef APART
        __asm__("" : "+r"(value)::"memory");
#endif
    }
}

static struct node {
    _Alignas(64) struct node *next;
#ifdef APART
    long gap;
#endif
    long value;
} nodes[NODES];

/* A full-period generator visits every node once. */
KERNEL link_nodes(void) {
    for (unsigned long place = 0, next; (next = (place * 1229 + 351) % NODES); place = next)
        nodes[place].next = &nodes[next];
}

/* `ldp x0, x2, [x0]`: the base register is loaded, not stepped. */
KERNEL pair_load(const struct node *node) {
    long sum = 0;
    for (; node; node = node->next)
        sum += node->value;
    sink = sum;
}

struct record {
    long fields[64];
} originals[RECORDS], copies[RECORDS];

/* On x86-64, each assignment is a `rep movsq`. */
KERNEL rep_copy(void) {
    for (int i = 0; i < RECORDS; i++) {
        copies[i] = originals[i];
        __asm__ volatile("" ::: "memory");
    }
}

float a[SIDE][SIDE], b[SIDE][SIDE], c[SIDE][SIDE];

/* Each load of c[i][j] reads what was stored a whole inner loop before, never what the last iteration stored. */
KERNEL row_update(void) {
    for (int i = 0; i < ROWS; i++)
        for (int k = 0; k < SIDE; k++)
            for (int j = 0; j < SIDE; j++)
                c[i][j] += a[i][k] * b[k][j];
}

int main(int argc, char **argv) {
    const char *name = argv[argc - 1];
    link_nodes();
    STRATA_ROI_BEGIN(0);
    if (!strcmp(name, "stepped_store"))
        stepped_store(values, value_count, 3);
    else if (!strcmp(name, "pair_load"))
        pair_load(nodes);
    else if (!strcmp(name, "rep_copy"))
        rep_copy();
    else
        row_update();
    STRATA_ROI_END(0);
}
