/* What a shard does for workers. */
#include "base/text.h"
#include "trainer/process.h"
#include "trainer/shard.h"

static bool attach(Session *session, const json_t *message) {
    const Shard *shard = session->shard;
    gint64 id = json_integer_or(message, "session", 0);
    if (!link_admit(session->link, message) || !shard->parameters || !id ||
        json_integer_or(message, "generation", 0) != shard->generation || session_find(shard, id))
        return false;
    session->id = id;
    const Region *weights = &shard->parameters->region;
    if (!session->is_local) {
        link_send(session->link, json_object());
        return true;
    }
    g_autoptr(GError) error = NULL;
    if (!region_make(&session->slot, weights->length, &error)) {
        process_say("%s", error->message);
        return false;
    }
    link_send_descriptors(session->link, json_object(), (int[]){weights->fd, session->slot.fd});
    return true;
}

static bool hold_push(Session *session, const json_t *message, Buffer *payload) {
    Buffer earlier = session->payload;
    session->payload = *payload;
    *payload = earlier;
    session->has_push =
        push_read(session->shard->parameters, &session->payload,
                  json_integer_or(message, "pieces", 0), &session->slot, session->pieces);
    if (session->has_push)
        link_send(session->link, json_object());
    else
        link_refuse(session->link, "a gradient does not fit its tensor; look for an id that is "
                                   "beyond the size of an embedding");
    return session->has_push;
}

static void answer_pull(Session *session) {
    const Shard *shard = session->shard;
    if (!session->link || !session->pull ||
        json_integer_or(session->pull, "sequence", 0) > shard->sequence)
        return;
    json_auto_t *pull = g_steal_pointer(&session->pull);
    /* The worker has had its verdict, so its push has been applied or never will be. */
    session->has_push = false;
    link_return_buffer(session->link, &session->payload);
    if (session->is_local) {
        link_send(session->link, json_object());
        return;
    }
    g_autoptr(GPtrArray) parts = parts_new();
    json_t *changes =
        parameters_changes(shard->parameters, json_integer_or(pull, "since", 0), parts);
    link_send_parts(
        session->link,
        json_pack("{s:o, s:I}", "changes", changes, "stamp", (json_int_t)shard->parameters->stamp),
        parts);
}

void sessions_answer_pulls(const Shard *shard) {
    for (guint i = 0; i < shard->sessions->len; i++)
        answer_pull(shard->sessions->pdata[i]);
}

/* Gives the rows of the ids in the payload, or with "all" every id and then every row. */
static bool look_up(const Session *session, const json_t *message, const Buffer *payload) {
    const Tensor *tensor =
        parameters_tensor(session->shard->parameters, json_integer_or(message, "table", -1));
    if (!tensor || tensor->role != ROLE_TABLE)
        return false;
    bool wants_all = json_true_at(message, "all"), only_known = json_true_at(message, "known");
    const gint64 *ids = wants_all ? tensor->table.ids : (const gint64 *)payload->bytes;
    size_t count = wants_all ? tensor->table.count : payload->length / sizeof *ids;
    float *rows = g_malloc_n(count, tensor->bytes);
    for (size_t i = 0; i < count; i++)
        table_read(tensor, ids[i], only_known, rows + i * tensor->width);
    g_autoptr(GPtrArray) parts = parts_new();
    if (wants_all)
        g_ptr_array_add(parts, g_bytes_new(ids, count * sizeof *ids));
    g_ptr_array_add(parts, g_bytes_new_take(rows, count * tensor->bytes));
    link_send_parts(session->link, json_pack("{s:I}", "rows", (json_int_t)count), parts);
    return true;
}

static void on_closed(void *data) {
    Session *session = data;
    g_clear_pointer(&session->link, link_free);
    if (session->id)
        link_send(session->shard->master,
                  json_pack("{s:s, s:I}", "op", "gone", "session", (json_int_t)session->id));
    else
        g_ptr_array_remove_fast(session->shard->sessions, session);
}

static bool serve(Session *session, const json_t *message, Buffer *payload) {
    const char *op = json_string_at(message, "op");
    if (!session->id)
        return attach(session, message);
    if (text_is(op, "push"))
        return hold_push(session, message, payload);
    if (text_is(op, "lookup"))
        return look_up(session, message, payload);
    if (!text_is(op, "pull") || session->pull)
        return false;
    session->pull = json_incref((json_t *)message);
    answer_pull(session);
    return true;
}

static void on_heard(const json_t *message, Buffer *payload, void *data) {
    if (!serve(data, message, payload))
        on_closed(data);
}

static void add_session(int fd, Shard *shard, bool is_local) {
    static const LinkHooks HOOKS = {on_heard, on_closed};
    Session *session = g_new(Session, 1);
    *session = (Session){shard, link_new(fd, &HOOKS, session), is_local,
                         .pieces = g_array_new(FALSE, FALSE, sizeof(Piece))};
    g_ptr_array_add(shard->sessions, session);
}

void session_accept_local(int fd, void *shard) {
    add_session(fd, shard, true);
}

void session_accept_remote(int fd, void *shard) {
    add_session(fd, shard, false);
}

void session_free(void *data) {
    Session *session = data;
    link_free(session->link);
    region_clear(&session->slot);
    buffer_clear(&session->payload);
    g_array_unref(session->pieces);
    json_decref(session->pull);
    g_free(session);
}

Session *session_find(const Shard *shard, gint64 id) {
    for (guint i = 0; id && i < shard->sessions->len; i++) {
        Session *session = shard->sessions->pdata[i];
        if (session->id == id)
            return session;
    }
    return NULL;
}
