/* Deletion of one object, or of a collection. */
#include "base/text.h"
#include "server/blobs.h"

typedef struct {
    json_t *options;
    Deletion deletion;
    json_t *list;
    size_t pending;
    GError *error;
} Removal;

static void removal_free(void *data) {
    Removal *removal = data;
    json_decref(removal->options);
    json_decref(removal->list);
    g_clear_error(&removal->error);
    g_free(removal);
}

/* An option of the wrong type, if it were ignored, would delete what the caller meant to keep. */
static bool check_option_types(Call *call, const json_t *options) {
    static const struct {
        const char *path;
        json_type type;
        const char *wanted;
    } OPTIONS[] = {
        {"dryRun", JSON_ARRAY, "a list"},
        {"gracePeriodSeconds", JSON_INTEGER, "a whole number"},
        {"orphanDependents", JSON_TRUE, "true or false"},
        {"propagationPolicy", JSON_STRING, "a string"},
        {"preconditions", JSON_OBJECT, "an object"},
        {"preconditions.uid", JSON_STRING, "a string"},
        {"preconditions.resourceVersion", JSON_STRING, "a string"},
    };
    if (!json_is_object(options) && !json_is_null(options)) {
        call_refuse(call, WHERRY_ERROR_BAD_REQUEST,
                    "the request is no object; send DeleteOptions, or no body");
        return false;
    }
    for (size_t i = 0; i < G_N_ELEMENTS(OPTIONS); i++) {
        const json_t *value = json_at(options, OPTIONS[i].path);
        if (value && (json_is_boolean(value) ? JSON_TRUE : json_typeof(value)) != OPTIONS[i].type) {
            call_refuse(call, WHERRY_ERROR_BAD_REQUEST, "%s has the wrong type; send %s",
                        OPTIONS[i].path, OPTIONS[i].wanted);
            return false;
        }
    }
    return true;
}

static bool read_options(Call *call, Removal *removal) {
    const json_t *options = removal->options =
        request_body(call->request)->len ? call_body(call) : json_object();
    gint64 grace = json_integer_or(options, "gracePeriodSeconds", -1);
    bool dry_run;
    if (!options || !check_option_types(call, options) || !call_dry_run(call, options, &dry_run) ||
        !call_number(call, "gracePeriodSeconds", &grace))
        return false;
    const char *policy = json_string_or(options, "propagationPolicy",
                                        request_parameter(call->request, "propagationPolicy"));
    bool orphan = text_is(policy, "Orphan") || json_true_at(options, "orphanDependents") ||
                  call_flag(call, "orphanDependents");
    if (policy && !orphan && !text_is(policy, "Foreground") && !text_is(policy, "Background")) {
        call_refuse(call, WHERRY_ERROR_INVALID,
                    "propagationPolicy is \"%.40s\"; use Background, Foreground or Orphan", policy);
        return false;
    }
    removal->deletion = (Deletion){
        .propagation = orphan                          ? PROPAGATE_ORPHAN
                       : text_is(policy, "Foreground") ? PROPAGATE_FOREGROUND
                                                       : PROPAGATE_BACKGROUND,
        .dry_run = dry_run,
        .has_grace = grace >= 0,
        .grace_seconds = grace,
        .uid = json_string_at(options, "preconditions.uid"),
        .version = json_string_at(options, "preconditions.resourceVersion"),
    };
    return true;
}

/* As in Kubernetes, where clients parse the answer as the type that its OpenAPI gives. */
static bool answers_with_object(KindId kind, const json_t *last) {
    return kind == KIND_POD || kind == KIND_SERVICE || kind == KIND_SERVICE_ACCOUNT ||
           kind == KIND_CLAIM || kind == KIND_NAMESPACE ||
           json_array_size(json_at(last, "metadata.finalizers"));
}

static void on_removed(json_t *last, const GError *error, void *data) {
    Call *call = data;
    if (!error)
        blobs_sweep_after_deletion(call->server, call->kind->id);
    if (json_is_at(last, "kind", "Status")) {
        call_reply_plain(last, NULL, call);
        return;
    }
    if (error || answers_with_object(call->kind->id, last)) {
        call_reply_object(last, error, call);
        return;
    }
    json_auto_t *status =
        json_pack("{s:s, s:s, s:{}, s:s, s:o}", "kind", "Status", "apiVersion", "v1", "metadata",
                  "status", "Success", "details", status_details_new(call->kind, call->name));
    json_put(status, "details.uid", json_text(object_uid(last)));
    reply_json(call->request, 200, status);
}

static void on_one_removed(json_t *unused, const GError *error, void *data) {
    Call *call = data;
    Removal *removal = call->state;
    if (error && !removal->error && !error_is(error, WHERRY_ERROR_NOT_FOUND))
        removal->error = g_error_copy(error);
    if (--removal->pending)
        return;
    blobs_sweep_after_deletion(call->server, call->kind->id);
    json_auto_t *shown = removal->error ? NULL : call_present_list(call, removal->list);
    call_reply_plain(shown, removal->error, call);
}

static void on_listed(json_t *list, const GError *error, void *data) {
    Call *call = data;
    Removal *removal = call->state;
    removal->list = json_incref(list);
    removal->pending = 1;
    EACH_ITEM(object, json_at(list, "items")) {
        removal->pending++;
        call->cluster->remove(call->cluster, ref_to(call->kind->id, object), &removal->deletion,
                              on_one_removed, call);
    }
    on_one_removed(NULL, error, call);
}

void serve_delete(Call *call) {
    Removal *removal = call->state = g_new0(Removal, 1);
    call->release = removal_free;
    Query query;
    if (!read_options(call, removal))
        return;
    if (call->name)
        call->cluster->remove(call->cluster, call_ref(call), &removal->deletion, on_removed, call);
    else if (call_query(call, &query))
        call->cluster->list(call->cluster, &query, on_listed, call);
}
