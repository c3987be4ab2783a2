#include "base/text.h"

#include <string.h>

enum { LONGEST_WORD = 64 };

/* Edits between two words, without regard to case. Swapping two neighbours counts as one. */
static int distance(const char *a, int a_length, const char *b, int b_length) {
    int edits[LONGEST_WORD + 1][LONGEST_WORD + 1] = {0};
    for (int i = 0; i <= a_length; i++) {
        for (int j = 0; j <= b_length; j++) {
            if (i == 0 || j == 0) {
                edits[i][j] = i + j;
                continue;
            }
            int best =
                edits[i - 1][j - 1] + (g_ascii_tolower(a[i - 1]) != g_ascii_tolower(b[j - 1]));
            best = MIN(best, MIN(edits[i - 1][j], edits[i][j - 1]) + 1);
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                best = MIN(best, edits[i - 2][j - 2] + 1);
            edits[i][j] = best;
        }
    }
    return edits[a_length][b_length];
}

const char *text_nearest(const char *word, const char *const *candidates) {
    int length = (int)strnlen(word, LONGEST_WORD);
    int least = length / 3 + 2;
    const char *nearest = NULL;
    for (; *candidates; candidates++) {
        int edits = distance(word, length, *candidates, (int)strnlen(*candidates, LONGEST_WORD));
        if (edits < least && edits < length) {
            least = edits;
            nearest = *candidates;
        }
    }
    return nearest;
}

char *text_random_suffix(int length) {
    /* Without vowels, so that no word comes of it. */
    static const char LETTERS[] = "bcdfghjklmnpqrstvwxz2456789";
    char *suffix = g_malloc0((size_t)length + 1);
    for (int i = 0; i < length; i++)
        suffix[i] = LETTERS[g_random_int_range(0, sizeof LETTERS - 1)];
    return suffix;
}
