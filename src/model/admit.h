/* Admission: what may be stored. Pure, so the command line runs it too, where it knows the lines.
 */
#pragma once
#include "model/kinds.h"

typedef enum { UNKNOWN_FIELDS_REFUSE, UNKNOWN_FIELDS_WARN, UNKNOWN_FIELDS_IGNORE } UnknownFields;

/* Each is an array of {"field": "spec.containers[0].image", "message": "what is wrong; the fix"}.
 * A message does not repeat its field. */
typedef struct {
    json_t *errors;
    json_t *warnings;
    /* Set if the only errors are unknown fields, which Kubernetes reports as a bad request. */
    bool only_unknown_fields;
} Findings;

void findings_clear(Findings *findings);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Findings, findings_clear)

G_GNUC_PRINTF(3, 4)
void findings_refuse(Findings *findings, const char *field, const char *format, ...);
G_GNUC_PRINTF(3, 4)
void findings_warn(Findings *findings, const char *field, const char *format, ...);

/* Checks an object for creation, or as the replacement of `old`, and reports every fault at once
 * into `findings`, which starts as {0}. Edits `object`, which nobody else may hold: drops nulls and
 * the unknown fields that it lets pass, and fills in defaults. True if there is no error. */
bool admit(const Kind *kind, json_t *object, const json_t *old, UnknownFields unknown,
           Findings *findings);

/* The part of admitting a new TrainJob that needs its runtime, which is NULL if there is none by
 * that name. Copies the runtime's spec into ANNOTATION_RUNTIME. */
bool admit_train_job_runtime(json_t *job, const json_t *runtime, Findings *findings);

/* The errors as the Status that Kubernetes would send, with a cause for each. */
json_t *findings_to_status(const Findings *findings, const Kind *kind, const char *name);

/* Warns of each field of an admitted object that has no effect on the local back end. */
void admit_warn_local(const Kind *kind, const json_t *object, Findings *findings);
