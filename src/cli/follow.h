/* Prints the logs of a job, a run or a pod, each line once even if the server dies meanwhile. */
#pragma once
#include "cli/client.h"
#include "cli/command.h"

typedef struct {
    bool follow;
    bool timestamps;
    gint64 tail; /* or -1 */
    gint64 first_attempt;
    const char *replica;
    const char *container;
    bool (*is_enough)(void *data); /* or NULL; asked after each turn of the loop */
    void *data;
} LogQuery;

/* What `logs` does. It succeeds whatever became of the job. */
bool logs_print(Client *client, const json_t *object, const LogQuery *query, GError **error);

/* From now on Ctrl-C does not end the process, but is kept for job_attach. Call this before
 * starting a job, so that there is no moment at which it would leave the job running unseen. */
void interrupts_catch(void);

/* The logs from before a job or a run was taken up again, which are not shown twice. */
typedef struct {
    gint64 first_attempt;   /* of a job: the first to show */
    const json_t *attempts; /* of a run: what its attempts route answered */
} Past;

/* What `run` and `resume` do: follows to the end, suspends the job on Ctrl-C, and takes the job's
 * outcome as the command's own. Of a run it shows the graph too. `past` may be NULL. */
bool job_attach(Invocation *invocation, Client *client, const json_t *job, const Past *past,
                GError **error);
