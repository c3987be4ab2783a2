/* The schemas give each field's number and shape, so no generated code is needed. */
#include "model/protobuf.h"

#include <string.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/json.h"
#include "model/schema.h"

enum { WIRE_VARINT = 0, WIRE_BYTES = 2 };

typedef struct {
    const guint8 *at, *end;
} Span;

typedef struct {
    guint64 number;
    bool is_varint;
    guint64 value; /* the varint, or the length of `content` */
    Span content;
} Field;

static json_t *decode_message(const Schema *schema, Span span, GError **error);

static json_t *refuse_damaged(GError **error) {
    error_set(error, WHERRY_ERROR_BAD_REQUEST,
              "the body is not a whole Kubernetes protobuf message; send it again, or as JSON");
    return NULL;
}

static bool take_varint(Span *span, guint64 *value) {
    *value = 0;
    for (int shift = 0; shift < 64 && span->at < span->end; shift += 7) {
        *value |= (guint64)(*span->at & 0x7F) << shift;
        if (!(*span->at++ & 0x80))
            return true;
    }
    return false;
}

/* Kubernetes' messages use no other wire type than these two. */
static bool take_field(Span *span, Field *field) {
    guint64 tag;
    if (!take_varint(span, &tag) || !take_varint(span, &field->value))
        return false;
    field->number = tag >> 3;
    field->is_varint = (tag & 7) == WIRE_VARINT;
    field->content = (Span){span->at, span->at};
    if (field->is_varint)
        return field->number > 0;
    if ((tag & 7) != WIRE_BYTES || field->value > (guint64)(span->end - span->at))
        return false;
    field->content.end = span->at += field->value;
    return field->number > 0;
}

/* The field of that number in a small message; an empty one if it has none. */
static Field field_in(Span span, guint64 number) {
    Field field;
    while (take_field(&span, &field)) {
        if (field.number == number)
            return field;
    }
    return (Field){.content = {span.end, span.end}};
}

/* NULL unless it is UTF-8 without NUL. */
static json_t *text_of(Span span) {
    size_t length = (size_t)(span.end - span.at);
    return memchr(span.at, '\0', length) ? NULL : json_stringn((const char *)span.at, length);
}

static json_t *decode_scalar(const Schema *schema, const Field *field) {
    Span content = field->content;
    switch (schema->shape) {
    case SHAPE_INTEGER:
        return field->is_varint ? json_integer((json_int_t)field->value) : NULL;
    case SHAPE_BOOLEAN:
        return field->is_varint ? json_boolean(field->value) : NULL;
    case SHAPE_STRING:
        return field->is_varint ? NULL : text_of(content);
    case SHAPE_BYTES: {
        g_autofree char *encoded = g_base64_encode(content.at, (size_t)(content.end - content.at));
        return json_string(encoded);
    }
    case SHAPE_QUANTITY:
        return text_of(field_in(content, 1).content);
    case SHAPE_TIME:
        return time_json((Micros)MIN(field_in(content, 1).value, G_MAXUINT32) * SECOND);
    case SHAPE_INTEGER_OR_STRING:
        return field_in(content, 1).value ? text_of(field_in(content, 3).content)
                                          : json_integer((gint32)field_in(content, 2).value);
    default:
        return NULL;
    }
}

static json_t *decode_value(const Schema *schema, const Field *field, GError **error) {
    if (schema->shape == SHAPE_OBJECT && !field->is_varint)
        return decode_message(schema, field->content, error);
    json_t *value = decode_scalar(schema, field);
    return value ? value : refuse_damaged(error);
}

static bool decode_entry(const Member *member, const Field *field, json_t *object, GError **error) {
    json_auto_t *key = text_of(field_in(field->content, 1).content);
    if (!key)
        return refuse_damaged(error);
    Field content = field_in(field->content, 2);
    json_t *value = decode_value(member->schema->item, &content, error);
    if (value)
        json_object_set_new(json_edit_object(object, member->name), json_string_value(key), value);
    return value;
}

static bool decode_member(const Member *member, const Field *field, json_t *object,
                          GError **error) {
    const Schema *schema = member->schema;
    if (schema->shape == SHAPE_MAP)
        return decode_entry(member, field, object, error);
    bool is_unset = !field->value && (member->zero_is_unset || schema->shape == SHAPE_STRING ||
                                      schema->shape == SHAPE_TIME);
    /* A status is the server's to write. */
    if (is_unset || schema == &STATUS)
        return true;
    json_t *value = decode_value(schema->shape == SHAPE_LIST ? schema->item : schema, field, error);
    if (value && schema->shape == SHAPE_LIST)
        json_array_append_new(json_edit_array(object, member->name), value);
    else if (value)
        json_object_set_new(object, member->name, value);
    bool decoded = value != NULL;
    if (member->unset_text && json_is_at(object, member->name, member->unset_text))
        json_object_del(object, member->name);
    return decoded;
}

static const Member *member_numbered(const Schema *schema, guint64 number) {
    for (; schema; schema = schema->base) {
        for (const Member *member = schema->members; member && member->name; member++) {
            if ((guint64)member->number == number)
                return member;
        }
    }
    return NULL;
}

static json_t *decode_message(const Schema *schema, Span span, GError **error) {
    json_auto_t *object = json_object();
    while (span.at < span.end) {
        Field field;
        if (!take_field(&span, &field))
            return refuse_damaged(error);
        const Member *member = member_numbered(schema, field.number);
        if (member && !decode_member(member, &field, object, error))
            return NULL;
        if (!member && field.value) {
            error_set(error, WHERRY_ERROR_UNSUPPORTED_MEDIA_TYPE,
                      "the body has a field (number %" G_GUINT64_FORMAT ") that is not read from "
                      "protobuf; send it as JSON or YAML, as `kubectl apply` does",
                      field.number);
            return NULL;
        }
    }
    return json_incref(object);
}

json_t *protobuf_decode(const void *bytes, size_t length, GError **error) {
    static const char MAGIC[] = "k8s";
    if (length < sizeof MAGIC || memcmp(bytes, MAGIC, sizeof MAGIC) != 0)
        return refuse_damaged(error);
    /* The envelope holds the type (apiVersion and kind), then the object. */
    Span envelope = {(const guint8 *)bytes + sizeof MAGIC, (const guint8 *)bytes + length};
    Span type = field_in(envelope, 1).content;
    Field content = field_in(envelope, 2);
    json_auto_t *object =
        json_pack("{s:o*, s:o*}", "apiVersion", text_of(field_in(type, 1).content), "kind",
                  text_of(field_in(type, 2).content));
    if (!content.number || content.is_varint)
        return refuse_damaged(error);
    const Kind *kind = kind_of(object, NULL);
    if (!kind || !kind->is_builtin) {
        error_set(error, WHERRY_ERROR_UNSUPPORTED_MEDIA_TYPE,
                  "kind \"%.80s\" is not read from protobuf; send it as JSON or YAML",
                  json_string_or(object, "kind", ""));
        return NULL;
    }
    json_auto_t *fields = decode_message(schema_of_kind(kind), content.content, error);
    if (!fields)
        return NULL;
    json_object_update(object, fields);
    return json_incref(object);
}
