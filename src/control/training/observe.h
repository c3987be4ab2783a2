/* What has become of each replica, told from its pod and the job's notes. Free of I/O. */
#pragma once
#include "control/diagnosis/failure.h"
#include "control/training/training.h"

typedef enum {
    REPLICA_MISSING,
    REPLICA_LEAVING, /* its pod is of an earlier attempt, or is being replaced */
    REPLICA_LOST,    /* someone else is deleting its pod */
    REPLICA_PENDING,
    REPLICA_RUNNING,
    REPLICA_SUCCEEDED,
    REPLICA_FAILED,
} ReplicaState;

typedef struct {
    const Replica *replica;
    json_t *pod;
    ReplicaState state;
    Micros ended;    /* 0 if not known */
    gint64 restarts; /* in place, counting one that is still to come */
    bool is_backing_off;
    bool was_preempted;
    bool is_dispensable; /* it does not work at present, and the job need not wait for it */
    Failure failure;     /* if it has failed, or is backing off */
} Observed;

typedef struct {
    Observed *replicas;
    guint count;
    json_t *surplus; /* pods of no replica */

    /* Borrowed, and set by the caller; each may be NULL. */
    const json_t *group;
    const json_t *figures; /* as figures.h says */
    const char *refusal;   /* why the last child could not be made */
} Observation;

/* `pods` is an array, which must outlive the result. */
Observation observe(const Training *training, const json_t *pods, const json_t *progress);
void observation_clear(Observation *observation);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Observation, observation_clear)

/* Whether it is being replaced or started. One that has to wait for room is not. */
bool replica_is_on_its_way(const Training *training, const Observed *seen);

/* Whether it has a node, or needs none any more. */
bool replica_is_placed(const Observed *seen);

/* How many of the replicas that come and go are running. */
gint64 count_working(const Observation *observation);

#define EACH_OBSERVED(each, observation)                                                           \
    for (Observed *each = (observation)->replicas;                                                 \
         (each) < (observation)->replicas + (observation)->count; (each)++)
