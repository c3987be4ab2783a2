/* Follows the log of an ElasticJob's master, as history keeps it, for the figures in it. */
#pragma once
#include "cluster/cluster.h"

typedef struct Meter Meter;

/* Starts from the job's status. `changed` must not call the meter. */
Meter *meter_new(const json_t *job, void (*changed)(void *data), void *data);
void meter_free(Meter *meter);

/* False if the figures hold all that the master among `children` is known to have said. Otherwise
 * it catches up, and then calls `done`, before which it must not be freed. */
bool meter_catch_up(Meter *meter, Cluster *cluster, const json_t *children, ClusterDone done);

/* Borrowed, and as figures.h says. Accepts NULL. */
const json_t *meter_figures(const Meter *meter);
