#include "store/seal.h"

#include <fcntl.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/files.h"
#include "base/text.h"

#define FIRST_WORDS "wherry-seal 1"

/* Of one length, so that it is written in place, even on a full disk. */
enum { SEAL_BYTES = 128 };

/* SQLite's layout of a journal, in 32-bit words: a header, then frames of a header and a page. */
enum { HEAD_WORDS = 8, HEAD_PAGE_SIZE = 2, HEAD_SALT = 4, HEAD_SUM = 6 };
enum { FRAME_WORDS = 6, FRAME_SALT = 2, FRAME_SUM = 4 };
enum { JOURNAL_MAGIC = 0x377f0682, LARGEST_PAGE = 65536 };

struct Seal {
    char *store;
    int file, journal;
    bool is_broken;
};

char *journal_path(const char *store) {
    g_autofree char *real =
        g_file_test(store, G_FILE_TEST_IS_SYMLINK) ? realpath(store, NULL) : NULL;
    return g_strconcat(real ?: store, JOURNAL_SUFFIX, NULL);
}

static int open_journal(const char *store) {
    g_autofree char *path = journal_path(store);
    return open(path, O_RDONLY | O_CLOEXEC);
}

/* By its path, since closing a descriptor of the store would drop SQLite's lock. */
static char *stamp_of(const char *store) {
    struct stat facts = {0};
    stat(store, &facts);
    return g_strdup_printf("%jd:%ju:%jd.%09ld", (intmax_t)facts.st_size, (uintmax_t)facts.st_ino,
                           (intmax_t)facts.st_ctim.tv_sec, facts.st_ctim.tv_nsec);
}

typedef struct {
    bool is_unbroken;
    guint32 salt;
    gint64 frames;
} Reading;

static Reading read_seal(const char *store) {
    g_autofree char *path = g_strconcat(store, SEAL_SUFFIX, NULL);
    g_autofree char *text = file_read_small(path);
    if (!text || !g_str_has_prefix(text, FIRST_WORDS " "))
        return (Reading){0};
    g_auto(GStrv) words = g_strsplit(text + sizeof FIRST_WORDS, " ", 4);
    g_autofree char *stamp = stamp_of(store);
    if (g_strv_length(words) < 4)
        return (Reading){0};
    return (Reading){text_is(words[0], stamp), (guint32)g_ascii_strtoull(words[1], NULL, 10),
                     g_ascii_strtoll(words[2], NULL, 10)};
}

bool seal_is_unbroken(const char *store) {
    return read_seal(store).is_unbroken;
}

typedef struct {
    bool is_big_endian;
    guint32 first, second;
} Sum;

static void sum_add(Sum *sum, const guint32 *words, size_t count) {
    for (size_t i = 0; i < count; i++) {
        guint32 word = sum->is_big_endian ? GUINT32_FROM_BE(words[i]) : GUINT32_FROM_LE(words[i]);
        if (i % 2)
            sum->second += word + sum->first;
        else
            sum->first += word + sum->second;
    }
}

static bool sum_is(Sum sum, const guint32 *stored) {
    return sum.first == GUINT32_FROM_BE(stored[0]) && sum.second == GUINT32_FROM_BE(stored[1]);
}

static bool has_frames(int journal, const guint32 *head, Sum sum, gint64 count) {
    size_t page = MIN(GUINT32_FROM_BE(head[HEAD_PAGE_SIZE]), LARGEST_PAGE);
    size_t length = FRAME_WORDS * sizeof(guint32) + page;
    g_autofree guint32 *frame = g_malloc(length);
    for (gint64 i = 0; i < count; i++) {
        if (read(journal, frame, length) != (ssize_t)length ||
            memcmp(frame + FRAME_SALT, head + HEAD_SALT, 2 * sizeof(guint32)) != 0)
            return false;
        sum_add(&sum, frame, FRAME_SALT);
        sum_add(&sum, frame + FRAME_WORDS, page / sizeof(guint32));
        if (!sum_is(sum, frame + FRAME_SUM))
            return false;
    }
    return true;
}

JournalState seal_check_journal(const char *store) {
    Reading seal = read_seal(store);
    AUTO_FD int journal = open_journal(store);
    guint32 head[HEAD_WORDS] = {0};
    /* A checkpoint that emptied it would have changed the store. */
    if (journal < 0 || read(journal, head, sizeof head) != sizeof head)
        return seal.is_unbroken && seal.frames > 0 ? JOURNAL_SHORT : JOURNAL_WHOLE;
    /* What a power cut leaves of a first commit. */
    if (memcmp(head, (guint32[HEAD_WORDS]){0}, sizeof head) == 0)
        return seal.frames > 0 ? JOURNAL_UNREADABLE : JOURNAL_WHOLE;
    guint32 magic = GUINT32_FROM_BE(head[0]);
    Sum sum = {magic & 1};
    sum_add(&sum, head, HEAD_SUM);
    if ((magic & ~1U) != JOURNAL_MAGIC)
        return JOURNAL_UNREADABLE;
    /* A failed write may tear it as the journal starts over. */
    if (!sum_is(sum, head + HEAD_SUM))
        return !seal.is_unbroken || seal.frames > 0 ? JOURNAL_UNREADABLE : JOURNAL_WHOLE;
    /* The salt changes each time that the journal starts over. */
    bool is_same_round = GUINT32_FROM_BE(head[HEAD_SALT]) == seal.salt;
    return is_same_round && !has_frames(journal, head, sum, seal.frames) ? JOURNAL_SHORT
                                                                         : JOURNAL_WHOLE;
}

Seal *seal_new(const char *store) {
    Seal *seal = g_new(Seal, 1);
    g_autofree char *path = g_strconcat(store, SEAL_SUFFIX, NULL);
    *seal = (Seal){g_strdup(store), open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600),
                   open_journal(store)};
    if (!seal_is_unbroken(store))
        seal_renew(seal, 0);
    return seal;
}

void seal_free(Seal *seal) {
    fd_clear(&seal->file);
    fd_clear(&seal->journal);
    g_free(seal->store);
    g_free(seal);
}

void seal_renew(Seal *seal, gint64 frames) {
    guint32 salt = 0;
    if (pread(seal->journal, &salt, sizeof salt, HEAD_SALT * sizeof salt) != sizeof salt)
        frames = 0;
    g_autofree char *stamp = seal->is_broken ? g_strdup("broken") : stamp_of(seal->store);
    g_autofree char *line = g_strdup_printf(FIRST_WORDS " %s %u %" G_GINT64_FORMAT, stamp,
                                            GUINT32_FROM_BE(salt), frames);
    g_autofree char *padded = g_strdup_printf("%-*s\n", SEAL_BYTES - 1, line);
    if (pwrite(seal->file, padded, SEAL_BYTES, 0) != SEAL_BYTES)
        g_debug("the seal of %s lags", seal->store);
}

void seal_break(Seal *seal) {
    seal->is_broken = true;
    seal_renew(seal, 0);
}
