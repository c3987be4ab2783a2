/* One job and its children, with no I/O: plans are carried out at once, and pods live by the
 * local runner's rules. Pods are named by their replica, as in "worker-0". */
#pragma once
#include "control/training/plan.h"
#include "model/job.h"
#include "model/pod.h"
#include "support.h"

typedef struct {
    KindId kind;
    json_t *job;
    json_t *children;
    json_t *addresses;
    json_t *starts; /* of containers, by replica */
    Micros now;
    Micros wake; /* of the latest plan */
    int uids;
    json_t *figures;
    const char *homeless; /* a replica whose pod finds no node, or NULL */
} World;

/* A TFJob or a PyTorchJob named "j". Both texts are the inside of a YAML mapping: `roles` is as in
 * "Chief: 1, Worker: 2", and `spec` is the rest of the job's. */
World world_new(KindId kind, const char *roles, const char *restart_policy, const char *spec);

/* Takes `job`, and admits it. */
World world_of(KindId kind, json_t *job);
void world_clear(World *world);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(World, world_clear)

/* Makes one plan, carries it out, and checks that a second would do nothing. Returns a new array of
 * its actions, as "delete worker-0". What is deleted stays, marked, until world_reap. */
json_t *world_pass(World *world);
void world_reap(World *world);

/* Binds new pods, starts the containers that are due, and ends those that are to stop. */
void world_run_pods(World *world);

/* Passes, reaps and runs pods until nothing changes. */
void world_settle(World *world);

/* NULL if there is none. */
json_t *world_pod(const World *world, const char *replica);
bool world_is_running(const World *world, const char *replica);

/* Ends a running container, a second later than whatever came before. `log` may be NULL. */
void world_exit(World *world, const char *replica, int code, const char *log);
