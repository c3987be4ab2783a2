#include "control/training/children.h"

Children children_new(void) {
    return (Children){json_object(), json_object()};
}

void children_clear(Children *children) {
    g_clear_pointer(&children->by_uid, json_decref);
    g_clear_pointer(&children->heard_of, json_decref);
}

void children_hear(Children *children, WatchEvent event, json_t *child) {
    json_object_set_new(children->heard_of, object_uid(child), json_true());
    if (event == WATCH_DELETED)
        json_object_del(children->by_uid, object_uid(child));
    else
        json_object_set(children->by_uid, object_uid(child), child);
}

void children_expect_answers(Children *children) {
    json_object_clear(children->heard_of);
}

void children_take_answer(Children *children, json_t *child) {
    if (!json_object_get(children->heard_of, object_uid(child)))
        json_object_set(children->by_uid, object_uid(child), child);
}

json_t *children_list(const Children *children) {
    json_t *list = json_array();
    EACH_FIELD(uid, child, children->by_uid) {
        json_array_append(list, child);
    }
    return list;
}
