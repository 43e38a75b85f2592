/* A pairing heap of events, linked through the events themselves. `previous` is the left sibling, the parent of a first
 * child, or NULL in a root; a root's `next` means nothing. */
#pragma once

#include "kernel/event.h"

static inline bool event_precedes(const struct event *a, const struct event *b) {
    return ((unsigned __int128)a->when << 64 | a->order) < ((unsigned __int128)b->when << 64 | b->order);
}

/* Returns the root of the two heaps joined. */
static inline struct event *heap_join(struct event *a, struct event *b) {
    bool a_first = event_precedes(a, b);
    struct event *root = a_first ? a : b, *child = a_first ? b : a;
    child->next = root->child;
    child->previous = root;
    if (root->child)
        root->child->previous = child;
    root->child = child;
    return root;
}

/* Joins a list of siblings into one heap. */
struct event *heap_join_siblings(struct event *first);

/* The heap that is left without its root, or NULL. */
static inline struct event *heap_without_root(const struct event *root) {
    return root->child ? heap_join_siblings(root->child) : NULL;
}

/* Takes out an event that is not the root. */
void heap_remove_inner(struct event *event);
/* The event after this one in a walk of its heap, or NULL. */
struct event *heap_walk(const struct event *event);
