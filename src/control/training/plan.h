/* One pass over one job, as a pure function. A second pass over the same state does nothing. */
#pragma once
#include "model/object.h"

/* The status is written first, and the rest only if that succeeds, so that the notes in it never
 * lag behind the pods. Every member but `status` and `wanted_addresses` is always there. */
typedef struct {
    json_t *status; /* NULL if it stays as it is */
    json_t *to_create;
    json_t *to_update;
    json_t *to_patch;         /* merge patches, each with the kind and name of its pod */
    json_t *to_delete;        /* perhaps the job itself */
    json_t *wanted_addresses; /* if set, plan again with them: its pods are left out */
    bool release_addresses;
    Micros wake; /* when to look again, or 0 */
} Plan;

/* What a pass goes by. */
typedef struct {
    const json_t *children;  /* an array of the job's pods and its pod group */
    const json_t *addresses; /* or NULL */
    const char *refusal;     /* why the last pass could not make a child, or NULL */
    Micros now;
    const json_t *figures; /* of an ElasticJob, as figures.h says, or NULL */
    bool lacks_output;     /* as the Cluster says */
} Facts;

Plan plan_job(KindId kind, const json_t *job, Facts facts);

void plan_clear(Plan *plan);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Plan, plan_clear)
