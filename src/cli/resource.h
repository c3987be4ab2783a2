/* The parts of `wherry resource`. */
#pragma once
#include "cli/command.h"
#include "cli/watch.h"

/* One object, and what was asked for it. */
typedef struct {
    const char *action;
    const char *patch_type;        /* or NULL */
    const char *success, *failure; /* "" for none */
    bool awaits_end;
    const char *step; /* STEP_VARIABLE, or NULL outside a pipeline */
    char *namespace;

    Client *client;
    json_t *wanted;
    Kind kind;          /* its id is KIND_COUNT if only the cluster knows it */
    json_t *discovered; /* holds the strings of such a kind */

    json_t *object; /* as last seen */
    bool is_own;    /* this command or an earlier attempt made it */
    bool is_gone;
    bool is_terminated; /* by SIGTERM or Ctrl-C */
} Resource;

/* resource_access.c */

/* Sets `client` and `namespace`. `asked` is the value of -n, or NULL. */
bool resource_connect(Resource *resource, const char *asked, GError **error);

/* Sets `kind` from `wanted`, and refuses what lies outside the namespace. */
bool resource_find_kind(Resource *resource, GError **error);

/* To a refusal by Kubernetes, adds how to grant the right. Returns false. */
bool resource_explain_refusal(const Resource *resource, GError **error);

/* resource_action.c */

/* Sets `object`, unless there was nothing to delete. */
bool resource_act(Resource *resource, GError **error);

/* Suspends or deletes a job or pod, and waits until its processes have gone. */
bool resource_stop(Resource *resource, GError **error);

/* resource_wait.c */

/* Takes `object`. */
void resource_set_object(Resource *resource, json_t *object);

bool resource_is_job(const Resource *resource);
bool resource_runs(const Resource *resource); /* a job or a pod */

/* Whether it has failed, or its failure condition holds. */
bool resource_has_failed(const Resource *resource);

/* Keeps `object` up to date until `is_reached`, or until it is gone or this is terminated. */
typedef bool (*ResourceTest)(const Resource *resource);
bool resource_await(Resource *resource, ResourceTest is_reached, GError **error);

/* Waits for what was asked. False without an error if it has already said why. */
bool resource_await_outcome(Resource *resource, GError **error);
