/* One job's pods and pod group, as a watch that may lag and the answers to calls show them. */
#pragma once
#include "cluster/cluster.h"

typedef struct {
    json_t *by_uid;
    json_t *heard_of; /* the uids that the watch has told of since children_expect_answers */
} Children;

Children children_new(void);
void children_clear(Children *children);

void children_hear(Children *children, WatchEvent event, json_t *child);

/* Call before a list or a create. Whatever the watch says meanwhile outranks its answer, since the
 * watch will go on to tell of every later change. */
void children_expect_answers(Children *children);
void children_take_answer(Children *children, json_t *child);

/* A new array. */
json_t *children_list(const Children *children);
