#include "model/train_job.h"

#include "base/text.h"
#include "model/object.h"
#include "model/strategic.h"

json_t *train_job_runtime(const json_t *job) {
    const char *text = object_annotation(job, ANNOTATION_RUNTIME);
    return text ? json_loads(text, 0, NULL) : NULL;
}

json_t *runtime_trainer(const json_t *runtime_spec) {
    const json_t *jobs = json_at(runtime_spec, "template.spec.replicatedJobs");
    EACH_ITEM(job, jobs) {
        const char *step =
            object_label(json_at(job, "template"), "trainer.kubeflow.org/trainjob-ancestor-step");
        if (text_is(step, "trainer"))
            return job;
    }
    return json_find(jobs, "name", "node");
}

/* Admission has checked that every item has its merge key, so this cannot fail. */
static void overlay(json_t *template, const json_t *patch) {
    if (json_is_object(patch))
        strategic_merge(&POD_TEMPLATE, template, patch, NULL);
}

static void overlay_metadata(json_t *template, const json_t *metadata) {
    json_auto_t *patch =
        json_pack("{s:{s:O*, s:O*}}", "metadata", "labels", json_at(metadata, "labels"),
                  "annotations", json_at(metadata, "annotations"));
    if (json_object_size(json_at(patch, "metadata")))
        overlay(template, patch);
}

static void apply_overrides(json_t *template, const json_t *spec, const char *target) {
    overlay_metadata(template, spec);
    EACH_ITEM(override, json_at(spec, "podSpecOverrides")) {
        json_auto_t *patch = json_pack("{s:O}", "spec", override);
        if (json_find(json_at(override, "targetJobs"), "name", target))
            overlay(template, patch);
    }
    EACH_ITEM(override, json_at(spec, "podTemplateOverrides")) {
        if (json_find(json_at(override, "targetJobs"), "name", target))
            overlay(template, override);
    }
    json_put(template, "targetJobs", NULL);
    json_put(template, "spec.targetJobs", NULL);
    EACH_ITEM(patch, json_at(spec, "runtimePatches")) {
        const json_t *job_set = json_at(patch, "trainingRuntimeSpec.template");
        const json_t *job = json_find(json_at(job_set, "spec.replicatedJobs"), "name", target);
        overlay_metadata(template, json_at(job_set, "metadata"));
        overlay(template, json_at(job, "template.spec.template"));
    }
}

/* A variable is replaced whole, since `value` and `valueFrom` exclude each other. */
static void set_variables(json_t *container, const json_t *variables) {
    EACH_ITEM(variable, variables) {
        json_t *all = json_edit_array(container, "env");
        json_t *same = json_find(all, "name", json_string_at(variable, "name"));
        json_auto_t *copy = json_deep_copy(variable);
        if (same) {
            json_object_clear(same);
            json_object_update(same, copy);
        } else {
            json_array_append(all, copy);
        }
    }
}

static void apply_trainer(json_t *container, const json_t *trainer) {
    for (const char *const *key = WORDS("image", "command", "args"); *key; key++) {
        if (json_at(trainer, *key))
            json_put(container, *key, json_deep_copy(json_at(trainer, *key)));
    }
    set_variables(container, json_at(trainer, "env"));
    if (json_at(trainer, "resourcesPerNode"))
        strategic_merge(&RESOURCES, json_edit_object(container, "resources"),
                        json_at(trainer, "resourcesPerNode"), NULL);
}

json_t *train_job_pod_template(const json_t *job) {
    json_auto_t *runtime = train_job_runtime(job);
    const json_t *trainer = runtime_trainer(runtime);
    json_t *template = json_at(trainer, "template.spec.template");
    if (!json_is_object(template))
        return NULL;
    apply_overrides(template, json_at(job, "spec"), json_string_at(trainer, "name"));
    json_t *container = json_find(json_at(template, "spec.containers"), "name", "node");
    if (container)
        apply_trainer(container, json_at(job, "spec.trainer"));
    return json_incref(template);
}
