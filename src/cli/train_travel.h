/* What an elastic job takes along to a cluster, and what its paths become there. */
#pragma once
#include "cli/run_cluster.h"
#include "cli/train_places.h"

typedef struct {
    Load load; /* borrows the rest */
    char *image, *zoo, *zoo_place;
    json_t *needed;
} Travel;

/* Edits the job's settings. Refuses a path that no pod could read. */
bool travel_plan(Travel *travel, const Site *site, bool may_have_reader, GError **error);
void travel_clear(Travel *travel);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Travel, travel_clear)
