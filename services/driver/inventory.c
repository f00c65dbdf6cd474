#include "services/driver/inventory.h"

#include "common/base/log.h"
#include "common/io/file.h"
#include "services/driver/journal.h"

#define RUNNING_EVERY_MS (30 * SECOND_MS)
#define FOLDERS_EVERY_MS HOUR_MS
#define PAGE_PAUSE_MS 100
#define ORDERS_MAX 4096

typedef struct {
    ListNode node;
    bool removes;
    const Eviction *target;
    const Discard *discard; /* in place of those */
    Arena arena;
} Order;

struct InventoryReporter {
    Driver *driver;
    int64_t keep_ms;
    FiberGroup fibers;
    List orders;
    Cond ordered;
};

static void order_free(Order *order) {
    arena_free(&order->arena);
    free(order);
}
DEFINE_OWNED(Order, order_free)

static InventoryItem look_at(const InventoryReporter *taker, const char *id, Arena *arena) {
    Fleet *fleet = &taker->driver->fleet;
    const Sandbox *sandbox = map_get(&fleet->by_id, id);
    if (sandbox && fleet->provider->alive(sandbox->machine)) {
        return (InventoryItem){id, sandbox->incarnation, true};
    }
    if (sandbox) {
        fleet_stop(fleet, &(SandboxTarget){id, sandbox->incarnation});
    }
    LatestJournal journal = journal_latest(fleet_sandbox_folder(fleet, id, arena));
    return (InventoryItem){id, journal.incarnation, false,
                           clock_now_ms() - journal.written_ms >= taker->keep_ms};
}

static void report(const InventoryReporter *taker, Strings ids) {
    Driver *driver = taker->driver;
    for (size_t next = 0; next < ids.count && fiber_sleep(PAGE_PAUSE_MS, IGNORE_ERROR);) {
        SCOPED(Arena) arena = {0};
        Inventory inventory = {driver->name};
        while (next < ids.count && inventory.sandboxes.count < INVENTORY_ITEMS_MAX) {
            const char *id = ids.items[next++];
            if (slice_ends_with(slice_of(id), S(REMOVING_SUFFIX))) {
                fleet_finish_removal(
                    &driver->fleet, fleet_sandbox_folder(&driver->fleet, id, &arena), IGNORE_ERROR);
            } else if (!map_get(&driver->fleet.claims, id)) {
                InventoryItem holding = look_at(taker, id, &arena);
                *ARRAY_PUSH(&arena, &inventory.sandboxes) = holding;
            }
        }
        queue_post(driver->queue, INVENTORY_STREAM,
                   &(Envelope){KIND_INVENTORY,
                               .body = wire_encode_in(&arena, &WIRE_INVENTORY, &inventory)});
    }
}

static void keep_counting(void *arg) {
    InventoryReporter *taker = arg;
    const Fleet *fleet = &taker->driver->fleet;
    Deadline next_full = deadline_in(0);
    do {
        SCOPED(Arena) arena = {0};
        Strings ids = {0};
        if (deadline_left_ms(next_full) == 0) {
            folder_list(fleet_sandbox_folder(fleet, "", &arena), &arena, &ids, IGNORE_ERROR);
            next_full = deadline_in(FOLDERS_EVERY_MS);
            if (fleet->provider->tidy) {
                fleet->provider->tidy(fleet->host);
            }
        } else {
            LIST_EACH (sandbox, &fleet->by_last_use, Sandbox, node) {
                strings_add(&arena, &ids, arena_text(&arena, slice_of(sandbox->id)));
            }
            LIST_EACH (stranded, &fleet->stranded, Stranded, node) {
                if (stranded->hopeful) {
                    strings_add(&arena, &ids, arena_text(&arena, slice_of(stranded->id)));
                }
            }
        }
        report(taker, ids);
    } while (fiber_sleep(RUNNING_EVERY_MS, IGNORE_ERROR));
}

static void discard(Driver *driver, const Discard *order) {
    SCOPED(Arena) arena = {0};
    const Provider *provider = driver->fleet.provider;
    Error err;
    if (!provider->discard || !text_equal(provider->name, order->provider)) {
        return;
    }
    if (!provider->discard(driver->fleet.host, order->reference, &err)) {
        log_failure(&err, "cannot delete a snapshot");
        return;
    }
    queue_post(driver->queue, INVENTORY_STREAM,
               &(Envelope){KIND_DISCARDED, .body = wire_encode_in(&arena, &WIRE_DISCARD, order)});
}

static void keep_obeying(void *arg) {
    InventoryReporter *taker = arg;
    Fleet *fleet = &taker->driver->fleet;
    while (!fiber_cancelled()) {
        OWNED(Order) order = LIST_FIRST(&taker->orders, Order, node);
        if (!order) {
            cond_wait(&taker->ordered, NO_DEADLINE, IGNORE_ERROR);
            continue;
        }
        list_remove(&taker->orders, &order->node);
        if (order->discard) {
            discard(taker->driver, order->discard);
            continue;
        }
        log_info("%s %s, which no session needs", order->removes ? "removing" : "stopping",
                 order->target->id);
        Error err;
        if (!order->removes) {
            fleet_stop(fleet, &(SandboxTarget){order->target->id, order->target->incarnation});
        } else if (!fleet_remove(fleet, order->target, &err)) {
            log_failure(&err, "cannot remove a sandbox");
        }
    }
}

InventoryReporter *inventory_start(Driver *driver, int64_t keep_ms) {
    InventoryReporter *taker = NEW(InventoryReporter);
    *taker = (InventoryReporter){driver, keep_ms};
    group_spawn(&taker->fibers, keep_counting, taker);
    group_spawn(&taker->fibers, keep_obeying, taker);
    return taker;
}

void inventory_stop(InventoryReporter *taker) {
    group_stop(&taker->fibers);
    LIST_EACH (order, &taker->orders, Order, node) {
        order_free(order);
    }
    free(taker);
}

/* What is dropped here is ordered again after the next inventory. */
void inventory_obey(InventoryReporter *taker, const Envelope *signal) {
    OWNED(Order) order = NEW(Order);
    order->removes = text_equal(signal->kind, SIGNAL_REMOVE);
    if (text_equal(signal->kind, SIGNAL_DISCARD)) {
        order->discard = wire_decode(&order->arena, &WIRE_DISCARD, signal->body, IGNORE_ERROR);
    } else if (order->removes || text_equal(signal->kind, SIGNAL_STOP)) {
        order->target = wire_decode(&order->arena, &WIRE_EVICTION, signal->body, IGNORE_ERROR);
    }
    if ((order->target || order->discard) && taker->orders.count < ORDERS_MAX) {
        list_append(&taker->orders, &STEAL(order)->node);
        cond_wake_all(&taker->ordered);
    }
}
