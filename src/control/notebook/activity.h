/* Asks Jupyter when it was last used. */
#pragma once
#include "cluster/cluster.h"

/* `last` is now if a kernel is busy, and also if Jupyter does not tell. */
typedef void (*ActivityKnown)(Micros last, void *data);

void activity_survey(Cluster *cluster, json_t *notebook, json_t *pod, const char *token,
                     ActivityKnown done, void *data);
