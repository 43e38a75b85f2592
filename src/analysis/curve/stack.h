/* The LRU stack of a fully associative cache of no fixed size, after Bennett and Kruskal (1975). Each use of a line
 * takes the next time and kills the line's previous one, so a line's depth is the number of live times after its own.
 * When the times run out, the live ones are renumbered from 0. */
#pragma once

#include "analysis/curve/reference.h"
#include "base/key_index.h"

enum { STACK_MAX_LEVELS = 8, STACK_MARKS = 64, STACK_MAX_LINES = 1 << 27 };
#define STACK_ABSENT UINT32_MAX

struct __attribute__((packed, aligned(4))) stack_entry {
    uint64_t line;
    uint32_t time;
};

struct stack {
    struct stack_entry *entries; /* in the order their lines were first used */
    size_t count, room;
    struct key_index entry_of_line;
    uint64_t *dead; /* a bit for each time */
    /* A tree of eight children a node, whose leaves are the words of `dead`. Each node counts the dead times under its
     * later siblings, so a query reads one number a level and an update adds one vector. */
    uint32_t *later[STACK_MAX_LEVELS];
    unsigned levels;
    uint32_t newest_dead; /* in the word that holds `now`, which joins the tree only when it is full */
    uint32_t now, capacity;
    uint32_t marks[STACK_MARKS]; /* times that the user notes; renumbering keeps them in place */
    uint32_t depth_kept;         /* if not 0, lines this deep may be forgotten */
    bool has_forgotten;
};

void stack_init(struct stack *stack, uint32_t depth_kept);
void stack_free(struct stack *stack);

/* Puts each line on top in turn, and gives its depth before, or STACK_ABSENT. Each reference gets a number from 1 that,
 * until a line is forgotten, only its line has. */
void stack_use(struct stack *stack, struct reference *references, size_t count, uint32_t *depths);
/* Distinct lines used since a mark was set to `now`. */
uint32_t stack_lines_since(const struct stack *stack, unsigned mark);
/* Forgets each line for which `keep` is false. */
void stack_filter(struct stack *stack, bool (*keep)(const void *context, uint64_t line), const void *context);
