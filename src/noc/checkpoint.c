/* The kernel copies a node's state, in which the parcels' indices then mean nothing. Each node therefore saves its
 * parcels by value, and takes new ones from whichever driver it has after a restore. */
#include "kernel/snapshot.h"
#include "noc/links.h"

static uint32_t copy_parcel(struct driver *driver, uint32_t index, struct snapshot *snapshot) {
    if (snapshot_is_restoring(snapshot))
        index = parcel_take(driver);
    snapshot_bytes(snapshot, &driver->parcels[index], sizeof(struct parcel));
    return index;
}

static void copy_list(struct driver *driver, struct parcel_list *list, struct snapshot *snapshot) {
    for (uint32_t *link = &list->first; *link; link = &driver->parcels[list->last].next) {
        uint32_t previous = link == &list->first ? 0 : list->last;
        list->last = copy_parcel(driver, *link, snapshot);
        *(previous ? &driver->parcels[previous].next : &list->first) = list->last;
    }
}

void node_checkpoint(struct component *component, struct snapshot *snapshot) {
    struct node *node = (struct node *)component;
    copy_list(node->driver, &node->state.arriving, snapshot);
    for (unsigned vnet = 0; vnet < VNETS; vnet++)
        copy_list(node->driver, &node->state.queues[vnet].parcels, snapshot);
    for (size_t i = 0; i < node->endpoint_count; i++)
        for (unsigned channel = 0; channel < CHANNEL_COUNT; channel++)
            copy_list(node->driver, &node->endpoints[i]->state.refused[channel], snapshot);
    for (size_t i = 0; node->flits && i < slot_count(node->noc); i++)
        if (node->flits[i].ready && node->flits[i].parcel)
            node->flits[i].parcel = copy_parcel(node->driver, node->flits[i].parcel, snapshot);
}

/* Every lane that holds a flit gets a turn, so none is left asleep. */
static void restore_turns(struct node *node, uint64_t first) {
    for (size_t i = 0; i < slot_count(node->noc); i++)
        node->credits[i] = min_u64(node->credits[i], SLOT_TAKEN);
    for (unsigned input = 0; (input = node_occupied_lane(node, input)) < LANES; input++)
        agenda_add(&node->driver->agenda, node->router.lanes[input].need, (struct turn){node, input, 0},
                   max_u64(first, front_flit(node, input)->ready));
}

/* The alarms are not saved. A needless wake is harmless, so the node is woken in every cycle that they could hold. */
void node_restored(struct component *component) {
    struct node *node = (struct node *)component;
    uint64_t first = component_cycle(component), end = first + ALARM_CYCLES - 2;
    bool has_work = component->ops->busy(component);
    /* Flits and credits that were crossing between partitions are pending events, and must arrive before any flight. */
    node->driver->quiet_from = end;
    if (node->flits)
        restore_turns(node, first);
    for (uint64_t cycle = first; has_work && cycle < end; cycle++) {
        node_wake(node, &node->driver->talks, cycle);
        node_wake_to_inject(node, cycle);
    }
}
