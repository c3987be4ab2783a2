/* Deletion of one object, or of a collection. */
#include "base/text.h"
#include "model/protobuf.h"
#include "server/call.h"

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

static bool read_options(Call *call, Removal *removal) {
    const GString *body = request_body(call->request);
    const char *type = request_header(call->request, "Content-Type");
    g_autoptr(GError) error = NULL;
    if (body->len)
        removal->options = type && strstr(type, "protobuf")
                               ? protobuf_decode(body->str, body->len, &error)
                               : json_parse(body->str, body->len, &error);
    const json_t *options = removal->options;
    gint64 grace = json_integer_or(options, "gracePeriodSeconds", -1);
    if (call_failed(call, error) || !call_number(call, "gracePeriodSeconds", &grace))
        return false;
    const char *policy = json_string_or(options, "propagationPolicy",
                                        request_parameter(call->request, "propagationPolicy"));
    bool orphan = text_is(policy, "Orphan") || json_true_at(options, "orphanDependents");
    if (policy && !orphan && !text_is(policy, "Foreground") && !text_is(policy, "Background")) {
        call_refuse(call, WHERRY_ERROR_BAD_REQUEST,
                    "propagationPolicy is \"%.40s\"; use Background, Foreground or Orphan", policy);
        return false;
    }
    removal->deletion = (Deletion){
        .propagation = orphan                          ? PROPAGATE_ORPHAN
                       : text_is(policy, "Foreground") ? PROPAGATE_FOREGROUND
                                                       : PROPAGATE_BACKGROUND,
        .dry_run = json_array_size(json_at(options, "dryRun")) ||
                   request_parameter(call->request, "dryRun"),
        .has_grace = grace >= 0,
        .grace_seconds = grace,
        .uid = json_string_at(options, "preconditions.uid"),
        .version = json_string_at(options, "preconditions.resourceVersion"),
    };
    return true;
}

static void on_one_removed(json_t *unused, const GError *error, void *data) {
    Call *call = data;
    Removal *removal = call->state;
    if (error && !removal->error && !error_is(error, WHERRY_ERROR_NOT_FOUND))
        removal->error = g_error_copy(error);
    if (--removal->pending)
        return;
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
        call->cluster->remove(call->cluster, call_ref(call), &removal->deletion, call_reply_object,
                              call);
    else if (call_query(call, &query))
        call->cluster->list(call->cluster, &query, on_listed, call);
}
