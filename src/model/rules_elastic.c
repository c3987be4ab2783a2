#include "base/quantity.h"
#include "base/text.h"
#include "model/object.h"
#include "model/rules.h"

static void require(Walk *walk, const json_t *settings, const char *field, const char *what) {
    if (!json_at(settings, field) || json_is_at(settings, field, ""))
        walk_refuse(walk, field, "is missing; give it %s to %.20s", what,
                    json_string_or(settings, "mode", "train"));
}

void rule_elastic_settings(Walk *walk, json_t *settings) {
    const char *mode = json_string_or(settings, "mode", "train");
    if (text_is(mode, "train")) {
        require(walk, settings, "trainingData", "the data on which");
    } else if (text_is(mode, "evaluate") || text_is(mode, "predict")) {
        require(walk, settings, text_is(mode, "evaluate") ? "validationData" : "predictionData",
                "the data on which");
        require(walk, settings, "initialCheckpoint", "the checkpoint with which");
    }
}

void rule_fraction(Walk *walk, json_t *value) {
    gint64 milli = 0;
    if (quantity_from_json(value, &milli) && milli > 1000)
        walk_refuse(walk, NULL, "is above 1; use a fraction, such as 0.5");
}

void rule_elastic_job(Walk *walk, json_t *spec) {
    gint64 workers = count_at(spec, "replicaSpecs.Worker.replicas");
    gint64 total = 1 + count_at(spec, "replicaSpecs.PS.replicas") + workers;
    char suffix[32];
    g_snprintf(suffix, sizeof suffix, "-worker-%d", (int)MAX(workers - 1, 0));
    if (check_replica_total(walk, "replicaSpecs", total))
        check_pod_name(walk, ELASTIC_POD_PREFIX, suffix);
    if (object_label(walk->root, LABEL_KUEUE_QUEUE))
        findings_refuse(walk->findings, "metadata.labels." LABEL_KUEUE_QUEUE,
                        "has no effect, since Kueue does not know this kind; name the queue in "
                        "spec.runPolicy.schedulingPolicy.queue");
    /* Pausing needs no other edit. */
    if (workers)
        check_minimum(walk, spec, total);
}
