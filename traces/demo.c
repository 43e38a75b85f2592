/* Four phases, each limited by another part of the machine: arithmetic by the core's width, streaming by bandwidth,
 * filtering by mispredicted branches, and a list walk by memory latency. */
#include <stdint.h>
#include <stdio.h>

enum { VALUES = 1 << 18, NODES = 1 << 16 };

static struct node {
    struct node *next;
    uint64_t payload[7];
} nodes[NODES];

static uint64_t values[VALUES];

__attribute__((noinline)) static void generate(void) {
    for (uint64_t i = 0; i < VALUES; i++) {
        uint64_t value = i * 0x9e3779b97f4a7c15;
        value = (value ^ value >> 30) * 0xbf58476d1ce4e5b9;
        values[i] = value ^ value >> 27;
    }
}

__attribute__((noinline)) static uint64_t stream(void) {
    uint64_t sum = 0;
    for (int i = 0; i < VALUES; i++)
        sum += values[i];
    return sum;
}

__attribute__((noinline)) static int keep_odd(void) {
    int kept = 0;
    for (int i = 0; i < VALUES / 4; i++)
        if (values[i] & 1)
            values[kept++] = values[i];
    return kept;
}

/* This recurrence visits every node once before it repeats. */
__attribute__((noinline)) static void link_nodes(void) {
    for (unsigned i = 0; i < NODES; i++)
        nodes[i].next = &nodes[(i * 25173 + 13849) % NODES];
}

__attribute__((noinline)) static long walk_list(void) {
    const struct node *node = nodes;
    for (int step = 0; step < NODES / 4; step++)
        node = node->next;
    return node - nodes;
}

int main(void) {
    link_nodes();
    generate();
    uint64_t sum = stream();
    int kept = keep_odd();
    printf("sum %016llx, kept %d, ended at node %ld\n", (unsigned long long)sum, kept, walk_list());
    return 0;
}
