#include "cluster/local/placement.h"

/* What waits as one: a group, or a pod without one. */
typedef struct {
    PlacementGroup *group;
    Rank rank;
    Resources in_use;
    GPtrArray *waiting;
} Unit;

typedef struct {
    Resources capacity;
    Resources free;
    bool someone_waits;
} Room;

static Unit *add_unit(GPtrArray *units, PlacementGroup *group, Rank rank) {
    Unit *unit = g_new(Unit, 1);
    *unit = (Unit){.group = group, .rank = rank, .waiting = g_ptr_array_new()};
    g_ptr_array_add(units, unit);
    return unit;
}

static void unit_free(void *data) {
    Unit *unit = data;
    g_ptr_array_unref(unit->waiting);
    g_free(unit);
}

static int compare_ranks(Rank a, Rank b) {
    if (a.priority != b.priority)
        return a.priority > b.priority ? -1 : 1;
    if (a.created != b.created)
        return a.created < b.created ? -1 : 1;
    return (a.arrival > b.arrival) - (a.arrival < b.arrival);
}

static bool is_admitted(const Unit *unit) {
    return unit->group && unit->group->admitted;
}

static int compare_units(const void *a, const void *b) {
    const Unit *first = *(Unit *const *)a;
    const Unit *second = *(Unit *const *)b;
    if (is_admitted(first) != is_admitted(second))
        return is_admitted(first) ? -1 : 1;
    return compare_ranks(first->rank, second->rank);
}

static int compare_pods(const void *a, const void *b) {
    return compare_ranks((*(PlacementPod *const *)a)->rank, (*(PlacementPod *const *)b)->rank);
}

static Resources held_by(const Unit *unit) {
    return is_admitted(unit) ? resources_max(unit->in_use, unit->group->reserved) : unit->in_use;
}

/* Takes `need` from the room. If it has to wait, nobody behind it gets that much either. */
static Verdict claim(Room *room, Resources whole, Resources need, char **message) {
    g_autofree char *never = resources_shortfall(whole, room->capacity, "this machine has");
    if (never) {
        *message = g_strconcat("it ", never, NULL);
        return VERDICT_NEVER_FITS;
    }
    g_autofree char *lacking = resources_shortfall(need, room->free, "other jobs leave");
    room->free = resources_add(room->free, need, -1);
    if (!lacking)
        return VERDICT_START;
    /* Only the first in the queue has numbers, or every change would rewrite every pod. */
    *message = room->someone_waits ? g_strdup("other jobs are ahead of it in the queue")
                                   : g_strconcat("it ", lacking, NULL);
    room->someone_waits = true;
    return VERDICT_QUEUED;
}

static void admit_group(Unit *unit, Room *room) {
    PlacementGroup *group = unit->group;
    if (unit->waiting->len == 0 || unit->waiting->len < group->least_members)
        return;
    Resources need = {0};
    for (guint i = 0; i < group->least_members; i++)
        need = resources_add(need, ((PlacementPod *)unit->waiting->pdata[i])->asks, 1);
    need = resources_max(need, group->reserved);

    g_autofree char *message = NULL;
    Verdict verdict = claim(room, need, need, &message);
    if (verdict == VERDICT_START) {
        group->admitted = true;
        group->reserved = need;
        return;
    }
    for (guint i = 0; i < unit->waiting->len; i++) {
        PlacementPod *pod = unit->waiting->pdata[i];
        pod->verdict = verdict;
        pod->message = g_strdup(message);
    }
}

static void place_each(Unit *unit, Room *room) {
    for (guint i = 0; i < unit->waiting->len; i++) {
        PlacementPod *pod = unit->waiting->pdata[i];
        Unit with_it = *unit;
        with_it.in_use = resources_add(unit->in_use, pod->asks, 1);
        Resources extra = resources_add(held_by(&with_it), held_by(unit), -1);
        pod->verdict = claim(room, pod->asks, extra, &pod->message);
        if (pod->verdict == VERDICT_START)
            *unit = with_it;
    }
}

void placement_decide(Resources capacity, GPtrArray *groups, GPtrArray *pods) {
    g_autoptr(GPtrArray) units = g_ptr_array_new_with_free_func(unit_free);
    g_autoptr(GHashTable) unit_of_group = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < groups->len; i++) {
        PlacementGroup *group = groups->pdata[i];
        g_hash_table_insert(unit_of_group, group, add_unit(units, group, group->rank));
    }

    Room room = {.capacity = capacity, .free = capacity};
    for (guint i = 0; i < pods->len; i++) {
        PlacementPod *pod = pods->pdata[i];
        Unit *unit = g_hash_table_lookup(unit_of_group, pod->group);
        if (!pod->bound)
            g_ptr_array_add((unit ? unit : add_unit(units, NULL, pod->rank))->waiting, pod);
        else if (unit)
            unit->in_use = resources_add(unit->in_use, pod->asks, 1);
        else
            room.free = resources_add(room.free, pod->asks, -1);
    }
    for (guint i = 0; i < units->len; i++)
        room.free = resources_add(room.free, held_by(units->pdata[i]), -1);

    g_ptr_array_sort(units, compare_units);
    for (guint i = 0; i < units->len; i++) {
        Unit *unit = units->pdata[i];
        g_ptr_array_sort(unit->waiting, compare_pods);
        if (unit->group && !unit->group->admitted)
            admit_group(unit, &room);
        if (!unit->group || unit->group->admitted)
            place_each(unit, &room);
    }
}
