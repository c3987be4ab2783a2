/* Reads an archive of pack.h as it arrives. It may come from a pod, so nothing in it is trusted. */
#pragma once
#include <gio/gio.h>

#include "cli/destination.h"

typedef struct Unpacker Unpacker;

/* `body` and `tally` must outlive it. Unpacking stops once the files are over `most_bytes`. */
Unpacker *unpacker_open(GInputStream *body, gint64 most_bytes, Tally *tally, GError **error);
void unpacker_free(Unpacker *unpacker);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Unpacker, unpacker_free)

bool unpacker_holds_folder(const Unpacker *unpacker);

/* Writes it in `folder` as `name`, and nothing outside that. With a NULL name, a folder's contents
 * go straight into `folder`. */
bool unpacker_save(Unpacker *unpacker, int folder, const char *name, GError **error);

/* Writes the bytes of the one file that it holds. */
bool unpacker_pour(Unpacker *unpacker, int fd, GError **error);
