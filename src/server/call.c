#include "server/call.h"

#include <string.h>

#include "base/bulk.h"
#include "base/crash.h"
#include "base/document.h"
#include "base/text.h"
#include "model/access.h"
#include "model/protobuf.h"
#include "model/scale.h"
#include "model/selector.h"
#include "model/table.h"

void call_free(void *data) {
    Call *call = data;
    if (call->release)
        call->release(call->state);
    if (call->cluster != call->server->services.cluster)
        call->cluster->free_view(call->cluster);
    principal_clear(&call->principal);
    g_free(call->user);
    g_free(call->usual_namespace);
    g_strfreev(call->segments);
    g_free(call);
}

Ref call_ref(const Call *call) {
    return (Ref){call->kind->id, call->namespace, call->name};
}

bool call_flag(const Call *call, const char *parameter) {
    const char *value = request_parameter(call->request, parameter);
    return value && g_ascii_strcasecmp(value, "false") != 0 && !text_is(value, "0");
}

bool call_number(Call *call, const char *parameter, gint64 *number) {
    const char *value = request_parameter(call->request, parameter);
    if (!value || g_ascii_string_to_signed(value, 10, 0, G_MAXINT64, number, NULL))
        return true;
    call_refuse(call, WHERRY_ERROR_BAD_REQUEST, "%s is \"%.40s\"; use a whole number, 0 or more",
                parameter, value);
    return false;
}

bool call_dry_run(Call *call, const json_t *options, bool *dry_run) {
    const char *value = request_parameter(call->request, "dryRun");
    EACH_ITEM(item, json_at(options, "dryRun")) {
        if (!value || text_is(value, "All"))
            value = json_is_string(item) ? json_string_value(item) : "";
    }
    *dry_run = value != NULL;
    if (!value || text_is(value, "All"))
        return true;
    call_refuse(call, WHERRY_ERROR_INVALID, "dryRun is \"%.40s\"; use All, or leave it out", value);
    return false;
}

bool call_sends(const Call *call, const char *type) {
    const char *header = request_header(call->request, "Content-Type");
    return header && g_ascii_strncasecmp(header, type, strlen(type)) == 0 &&
           strchr("; ", header[strlen(type)]);
}

static json_t *parse_yaml(const GString *body, GError **error) {
    g_autoptr(GPtrArray) documents = documents_parse("the request", body->str, body->len, error);
    if (documents && documents->len == 1)
        return json_incref(document_value(documents->pdata[0]));
    if (documents)
        error_set(error, WHERRY_ERROR_BAD_REQUEST, "the request has %u objects; send exactly one",
                  documents->len);
    return NULL;
}

json_t *call_body(Call *call) {
    const GString *body = request_body(call->request);
    const char *type = request_header(call->request, "Content-Type");
    g_autoptr(GError) error = NULL;
    json_t *value = NULL;
    if (!type || !*type || call_sends(call, "application/json") || strstr(type, "+json"))
        value = json_parse_request(body, false, &error);
    else if (call_sends(call, "application/vnd.kubernetes.protobuf"))
        value = protobuf_decode(body->str, body->len, &error);
    else if (call_sends(call, "application/yaml"))
        value = parse_yaml(body, &error);
    else
        error_set(&error, WHERRY_ERROR_UNSUPPORTED_MEDIA_TYPE,
                  "the Content-Type is %.80s; send application/json or application/yaml", type);
    call_failed(call, error);
    return value;
}

bool call_accepts(const Call *call, const char *text) {
    const char *accepted = request_header(call->request, "Accept");
    return accepted && strstr(accepted, text);
}

bool call_query(Call *call, Query *query) {
    *query = (Query){
        .kind = call->kind->id,
        .namespace = call->namespace,
        .labels = request_parameter(call->request, "labelSelector"),
        .fields = request_parameter(call->request, "fieldSelector"),
    };
    g_autoptr(GError) error = NULL;
    selector_free(selector_parse(query->labels, query->fields, &error));
    return !call_failed(call, error);
}

void call_refuse(Call *call, WherryError code, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_autoptr(GError) error = g_error_new_valist(WHERRY_ERROR, (int)code, format, arguments);
    va_end(arguments);
    reply_error(call->request, error);
}

json_t *status_details_new(const Kind *kind, const char *name) {
    return json_pack("{s:o, s:s*, s:s}", "name", json_text(name), "group",
                     *kind->group ? kind->group : NULL, "kind", kind->plural);
}

bool call_failed_about(Call *call, const GError *error, const Kind *kind, const char *name) {
    if (!error)
        return false;
    json_auto_t *status = error_to_status(error);
    if (kind && name &&
        (error_is(error, WHERRY_ERROR_NOT_FOUND) || error_is(error, WHERRY_ERROR_CONFLICT) ||
         error_is(error, WHERRY_ERROR_ALREADY_EXISTS)))
        json_put(status, "details", status_details_new(kind, name));
    reply_json(call->request, error_http_status(error), status);
    return true;
}

bool call_failed(Call *call, const GError *error) {
    return call_failed_about(call, error, call->kind, call->name);
}

static json_t *table_of(const Call *call, const json_t *objects, const json_t *metadata) {
    const char *include = request_parameter(call->request, "includeObject");
    json_t *table = table_build(call->kind, objects,
                                text_is(include, "Object") ? TABLE_WITH_OBJECT
                                : text_is(include, "None") ? TABLE_WITH_NOTHING
                                                           : TABLE_WITH_METADATA,
                                g_get_real_time());
    json_put(table, "metadata.resourceVersion", json_incref(json_at(metadata, "resourceVersion")));
    json_put(table, "metadata.continue", json_incref(json_at(metadata, "continue")));
    return table;
}

bool call_is_for_scale(const Call *call) {
    return text_is(call->subresource, "scale");
}

bool call_may_not_see_data(const Call *call, const Kind *kind, const json_t *object) {
    const json_t *account = principal_caller(call->principal).account;
    return account && !call->cluster->knows_tokens && kind->id == KIND_SECRET &&
           secret_is_personal(object) &&
           !json_is_at(account, "name", object_annotation(object, ANNOTATION_USER) ?: "");
}

json_t *call_present_as(const Call *call, const Kind *kind, json_t *object) {
    if (!call_may_not_see_data(call, kind, object))
        return kind_present(kind, object);
    json_t *withheld = json_copy(object);
    json_object_del(withheld, "data");
    return withheld;
}

json_t *call_present(const Call *call, json_t *object) {
    if (call_is_for_scale(call))
        return scale_of_job(call->kind, object);
    json_t *shown = call_present_as(call, call->kind, object);
    if (!call_accepts(call, "as=Table"))
        return shown;
    json_auto_t *objects = json_pack("[o]", shown);
    return table_of(call, objects, json_at(object, "metadata"));
}

json_t *call_present_list(const Call *call, const json_t *list) {
    json_auto_t *items = json_array();
    EACH_ITEM(item, json_at(list, "items")) {
        json_array_append_new(items, call_present_as(call, call->kind, item));
    }
    if (call_accepts(call, "as=Table"))
        return table_of(call, items, json_at(list, "metadata"));
    return json_pack("{s:s, s:s+, s:O, s:O}", "apiVersion", call->kind->api_version, "kind",
                     call->kind->name, "List", "metadata", json_at(list, "metadata"), "items",
                     items);
}

void call_reply_object(json_t *object, const GError *error, void *data) {
    Call *call = data;
    json_auto_t *shown = error ? NULL : call_present(call, object);
    if (call_failed(call, error))
        return;
    bool is_new = text_is(request_method(call->request), "POST");
    if (is_new)
        crash_point("create-committed");
    reply_json(call->request, is_new ? 201 : 200, shown);
}

void call_reply_plain(json_t *value, const GError *error, void *data) {
    Call *call = data;
    if (!call_failed(call, error))
        reply_json(call->request, 200, value);
}

static void on_subject_read(json_t *subject, const GError *error, void *data) {
    Call *call = data;
    if (call_failed(call, error))
        return;
    call->state = json_incref(subject);
    call->release = json_release;
    history_gather(call->server->services.history, subject, call->gathered, call);
}

void call_gather(Call *call, ClusterDone done) {
    call->gathered = done;
    call->cluster->get(call->cluster, call_ref(call), on_subject_read, call);
}
