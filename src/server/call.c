#include "server/call.h"

#include <string.h>

#include "base/text.h"
#include "model/selector.h"
#include "model/table.h"

void call_free(void *data) {
    Call *call = data;
    if (call->release)
        call->release(call->state);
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

bool call_failed(Call *call, const GError *error) {
    if (error)
        reply_error(call->request, error);
    return error != NULL;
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

json_t *call_present(const Call *call, json_t *object) {
    json_t *shown = kind_present(call->kind, object);
    if (!call_accepts(call, "as=Table"))
        return shown;
    json_auto_t *objects = json_pack("[o]", shown);
    return table_of(call, objects, json_at(object, "metadata"));
}

json_t *call_present_list(const Call *call, const json_t *list) {
    json_auto_t *items = json_array();
    EACH_ITEM(item, json_at(list, "items")) {
        json_array_append_new(items, kind_present(call->kind, item));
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
    if (!call_failed(call, error))
        reply_json(call->request, text_is(request_method(call->request), "POST") ? 201 : 200,
                   shown);
}

void call_reply_plain(json_t *value, const GError *error, void *data) {
    Call *call = data;
    if (!call_failed(call, error))
        reply_json(call->request, 200, value);
}
