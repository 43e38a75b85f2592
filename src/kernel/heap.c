#include "kernel/heap.h"

struct event *heap_join_siblings(struct event *first) {
    struct event *pairs = NULL;
    while (first) {
        struct event *second = first->next, *rest = second ? second->next : NULL;
        struct event *pair = second ? heap_join(first, second) : first;
        pair->next = pairs;
        pairs = pair;
        first = rest;
    }
    if (!pairs)
        return NULL;
    struct event *root = pairs;
    for (struct event *pair = pairs->next, *rest; pair; pair = rest) {
        rest = pair->next;
        root = heap_join(root, pair);
    }
    root->previous = NULL;
    return root;
}

void heap_remove_inner(struct event *event) {
    struct event *heir = heap_without_root(event);
    if (heir) {
        heir->next = event->next;
        if (heir->next)
            heir->next->previous = heir;
    } else {
        heir = event->next;
    }
    if (heir)
        heir->previous = event->previous;
    if (event->previous->child == event)
        event->previous->child = heir;
    else
        event->previous->next = heir;
}

struct event *heap_walk(const struct event *event) {
    if (event->child)
        return event->child;
    while (event->previous) {
        if (event->next)
            return event->next;
        while (event->previous->child != event)
            event = event->previous;
        event = event->previous;
    }
    return NULL;
}
