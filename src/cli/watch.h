/* Following changes to objects, across restarts of the server. */
#pragma once
#include "cli/api.h"

typedef struct Watch Watch;

/* Lists the selection, whose strings must outlive the watch, and watches from there. */
Watch *watch_open(Client *client, const Selection *selection, GError **error);
void watch_free(Watch *watch);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Watch, watch_free)

/* Moves the events that have arrived to the array `events`, without waiting: the caller turns the
 * main loop between calls. Beside Kubernetes' events there is {"type": "LISTED", "items": […]}:
 * all that exists, at the start and after each gap. */
bool watch_take(Watch *watch, json_t *events, GError **error);

/* Whether the next watch_take would have to ask the server again. */
bool watch_is_broken(const Watch *watch);

/* Says whether there is no more to wait for. It sees each version of an object, and last of all
 * `is_gone` if that is deleted, which ends the wait whatever it returns. */
typedef bool (*SettledFunction)(const json_t *object, bool is_gone, void *data);

/* Waits for each of an array of objects. With a `timeout` of 0 or more, fails with EXPIRED once
 * that has passed. */
#define NO_TIMEOUT ((Micros)(-1))
bool await_objects(Client *client, const json_t *objects, SettledFunction is_settled, void *data,
                   Micros timeout, GError **error);

/* For a job or a run, true once none of its processes is left; for a pod, once it has finished. */
bool settled_when_stopped(const json_t *object, bool is_gone, void *unused);
