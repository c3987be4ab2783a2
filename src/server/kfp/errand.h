/* One request of kfp's. Its handler runs on a thread, where it may read packages and sort lists at
 * leisure. The functions here are its only way to the main loop: each waits for the answer, and
 * acts with the caller's rights. A failure returns NULL or false and sets the errand's `error`. */
#pragma once
#include "server/call.h"

typedef enum { KFP_V2, KFP_V1, KFP_VERSIONS } KfpVersion;

typedef struct {
    Call *call;
    KfpVersion version;
    KindId kind;
    json_t *parameters; /* of the query and the path, under v2beta1's names; none is empty */
    json_t *body;
    char *file_name; /* this and `file` are an upload's */
    GString *file;
    json_t *warnings;
    GError *error;
    bool has_saved_package;
} Errand;

/* Returns NULL. */
G_GNUC_PRINTF(3, 4)
json_t *errand_refuse(Errand *errand, WherryError code, const char *format, ...);

/* Forgets the error if it has this code, and says whether it did. */
bool errand_forgive(Errand *errand, WherryError code);

json_t *errand_get(Errand *errand, Ref ref);

/* An array, without those that are being deleted. `label` may be NULL; its value is the uid of
 * `parent`. */
json_t *errand_list(Errand *errand, KindId kind, const char *namespace, const char *label,
                    const json_t *parent);

/* The same for all namespaces, with the server's own rights: not for the caller's eyes. */
json_t *errand_survey(Errand *errand, KindId kind);

bool errand_may_create(Errand *errand, KindId kind, const char *namespace);

/* Both pass admission first. */
json_t *errand_create(Errand *errand, KindId kind, json_t *object);
json_t *errand_patch(Errand *errand, KindId kind, const json_t *object, json_t *changes);

bool errand_remove(Errand *errand, KindId kind, json_t *object);

/* The records of a run that the caller has read. Never fails. */
json_t *errand_tasks(Errand *errand, json_t *run);

/* {"uri", "folder"} of one of such a run's artifacts, without a folder if Wherry does not keep it.
 * NULL, and no error, if there is none. */
json_t *errand_artifact(Errand *errand, json_t *run, const char *task, const char *name);
