#include "world.h"

#include "base/text.h"
#include "cluster/local/lifecycle.h"
#include "model/admit.h"

World world_of(KindId kind, json_t *job) {
    g_auto(Findings) findings = {0};
    if (!admit(kind_get(kind), job, NULL, UNKNOWN_FIELDS_REFUSE, &findings))
        g_error("refused: %s", json_compact(findings.errors));
    json_put(job, "metadata.uid", json_string("job-uid"));
    return (World){kind,
                   job,
                   json_array(),
                   json_object(),
                   json_object(),
                   1700000000 * SECOND,
                   .figures = json_object()};
}

World world_new(KindId kind, const char *roles, const char *restart_policy, const char *spec) {
    json_t *job = object_new(kind, "default", "j");
    json_put(job, "spec", yamlf("{%s}", spec));
    bool is_tf = kind == KIND_TF_JOB;
    json_t *specs =
        json_edit_object(job, is_tf ? "spec.tfReplicaSpecs" : "spec.pytorchReplicaSpecs");
    json_auto_t *counts = yamlf("{%s}", roles);
    EACH_FIELD(role, count, counts) {
        json_object_set_new(specs, role,
                            yamlf("{replicas: %d, restartPolicy: %s, template: {spec: {containers: "
                                  "[{name: %s, image: host, command: [train]}]}}}",
                                  (int)json_integer_value(count), restart_policy,
                                  is_tf ? "tensorflow" : "pytorch"));
    }
    return world_of(kind, job);
}

void world_clear(World *world) {
    json_decref(world->job);
    json_decref(world->children);
    json_decref(world->addresses);
    json_decref(world->starts);
    json_decref(world->figures);
}

static const char *replica_of(const json_t *object) {
    return object_annotation(object, ANNOTATION_REPLICA);
}

json_t *world_pod(const World *world, const char *replica) {
    EACH_ITEM(child, world->children) {
        if (text_is(replica_of(child), replica))
            return child;
    }
    return NULL;
}

bool world_is_running(const World *world, const char *replica) {
    json_auto_t *running = lifecycle_running(world_pod(world, replica));
    return json_array_size(running) > 0;
}

/* Leaves its arguments as they were, or the controller would be editing its cache. */
static Plan plan_purely(const World *world) {
    json_auto_t *given = json_pack("[O, O]", world->job, world->children);
    json_auto_t *before = json_deep_copy(given);
    Plan plan = plan_job(
        world->kind, world->job,
        (Facts){world->children, world->addresses, .now = world->now, .figures = world->figures});
    g_assert_true(json_equal(given, before));
    return plan;
}

static void note(json_t *actions, const char *verb, const json_t *object) {
    const char *name = replica_of(object) ? replica_of(object) : json_string_at(object, "kind");
    json_array_append_new(actions, json_textf("%s %s", verb, name));
}

static void carry_out(World *world, const Plan *plan, json_t *actions) {
    if (plan->status)
        json_put(world->job, "status", json_deep_copy(plan->status));
    EACH_ITEM(object, plan->to_delete) {
        note(actions, "delete", object);
        json_put(object, "metadata.deletionTimestamp", time_json(world->now));
    }
    EACH_ITEM(object, plan->to_update) {
        note(actions, "update", object);
        json_object_update(json_find(world->children, "metadata.uid", object_uid(object)), object);
    }
    EACH_ITEM(changes, plan->to_patch) {
        json_t *pod = json_find(world->children, "metadata.uid", object_uid(changes));
        note(actions, "stop", pod);
        json_object_update_recursive(pod, changes);
    }
    EACH_ITEM(object, plan->to_create) {
        if (json_is_at(object, "kind", "Event")) {
            json_array_append_new(actions, json_textf("tell %s", json_string_at(object, "reason")));
            continue;
        }
        note(actions, "create", object);
        g_assert_null(json_find(world->children, "metadata.name", object_name(object)));
        json_put(object, "metadata.uid", json_textf("%d", world->uids++));
        json_array_append(world->children, object);
    }
    world->wake = plan->wake;
}

static json_t *pass_once(World *world) {
    g_auto(Plan) plan = plan_purely(world);
    if (plan.wanted_addresses) {
        EACH_FIELD(name, port, plan.wanted_addresses) {
            json_object_set_new(
                world->addresses, name,
                json_pack("{s:s, s:s, s:O}", "host", name, "fullHost", name, "port", port));
        }
        plan_clear(&plan);
        plan = plan_purely(world);
        g_assert_null(plan.wanted_addresses);
    }
    json_t *actions = json_array();
    carry_out(world, &plan, actions);
    return actions;
}

json_t *world_pass(World *world) {
    json_t *actions = pass_once(world);
    json_auto_t *repeated = pass_once(world);
    /* The one thing that a pass leaves to the next: its new pod has made a restarting job whole. */
    const char *first = json_string_value(json_array_get(repeated, 0));
    if (first && g_str_has_suffix(first, "JobRunning") && json_array_size(actions) > 0)
        json_array_remove(repeated, 0);
    assert_json(repeated, "[]");
    return actions;
}

void world_reap(World *world) {
    for (size_t i = json_array_size(world->children); i-- > 0;) {
        if (object_is_deleting(json_array_get(world->children, i)))
            json_array_remove(world->children, i);
    }
}

static void end_container(World *world, json_t *pod, int code, const char *reason,
                          const char *log) {
    json_t *terminated = json_pack("{s:i, s:s*, s:s*, s:o}", "exitCode", code, "reason", reason,
                                   "message", log, "finishedAt", time_json_precise(world->now));
    lifecycle_record_exit(pod, pod_main_container(pod), terminated, world->now);
    lifecycle_conclude(pod, world->now);
}

void world_exit(World *world, const char *replica, int code, const char *log) {
    g_assert_true(world_is_running(world, replica));
    world->now += SECOND;
    end_container(world, world_pod(world, replica), code, NULL, log);
}

static void run_pod(World *world, json_t *pod) {
    const char *replica = replica_of(pod);
    json_put(pod, "spec.nodeName", json_string("local"));
    lifecycle_begin(pod, world->now);
    Micros wake;
    json_auto_t *due = lifecycle_due(pod, world->now, &wake);
    EACH_ITEM(container, due) {
        lifecycle_record_start(pod, json_string_value(container), world->now);
        json_put(world->starts, replica,
                 json_integer(json_integer_or(world->starts, replica, 0) + 1));
    }
    if (lifecycle_is_ending(pod, world->now) && world_is_running(world, replica))
        end_container(world, pod, 143, "Stopped", NULL);
    lifecycle_conclude(pod, world->now);
}

void world_run_pods(World *world) {
    EACH_ITEM(child, world->children) {
        if (json_is_at(child, "kind", "Pod") && !pod_is_finished(child) &&
            !text_is(replica_of(child), world->homeless))
            run_pod(world, child);
    }
}

void world_settle(World *world) {
    for (int round = 0; round < 10; round++) {
        json_auto_t *state = json_pack("[O, O]", world->job, world->children);
        json_auto_t *before = json_deep_copy(state);
        json_decref(world_pass(world));
        world_reap(world);
        world_run_pods(world);
        if (json_equal(state, before))
            return;
    }
    g_error("it never settles: %s", json_compact(world->job));
}
