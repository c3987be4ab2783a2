/* One shard's file in a checkpoint, in the safetensors format. docs/formats.md has its keys. */
#pragma once
#include "trainer/link.h"
#include "trainer/parameters.h"

/* A copy that a thread can write while training goes on. */
typedef struct {
    json_t *index;
    json_t *trained; /* the keys whose numbers must be finite */
    Buffer data;
} Snapshot;

/* Gets the memory ahead of time, so that the first copy is as quick as the others. */
void snapshot_prepare(Snapshot *snapshot, const Parameters *parameters);
bool snapshot_take(Snapshot *snapshot, const Parameters *parameters, GError **error);

/* Writes and syncs it in `folder`, and returns {name, bytes, crc32}. It refuses weights that are
 * not finite, with INVALID. Any thread may call it. */
json_t *snapshot_write(const Snapshot *snapshot, const char *folder, gint64 shard, GError **error);

/* Takes this shard's part from `files`, of any number of shards, as snapshot_write gave them. */
bool snapshot_load(Parameters *parameters, const char *folder, const json_t *files,
                   bool with_optimizer, GError **error);
