#include "trainer/ledger.h"

enum { SOURCES = 4, LONGEST = 60, MOST_EPOCHS = 3 };

typedef int Counts[MOST_EPOCHS][SOURCES][LONGEST];

static json_t *sources_new(GRand *chance) {
    json_t *sources = json_array();
    for (int i = 0; i < SOURCES; i++) {
        int count = g_rand_boolean(chance) ? g_rand_int_range(chance, 0, LONGEST - 5) : 0;
        json_array_append_new(sources, json_pack("[o, i, i]", json_textf("%d", i), i, count));
    }
    return sources;
}

static void work_once(Ledger *ledger, GRand *chance, Counts counts) {
    if (!ledger->open->len || g_rand_int_range(chance, 0, 4) == 0) {
        ledger_open_next(ledger);
        return;
    }
    Task *task = ledger->open->pdata[g_rand_int_range(chance, 0, ledger->open->len)];
    gint64 minibatch = g_rand_int_range(chance, -1, ledger->schedule.per_task + 1);
    gint64 size = ledger->schedule.minibatch, start = task->start + minibatch * size;
    if (!ledger_mark(ledger, task, minibatch))
        return;
    for (gint64 record = start; record < MIN(start + size, task->end); record++)
        counts[task->epoch][task->source[0] - '0'][record]++;
    if (task_is_done(task))
        ledger_close(ledger, task);
}

/* Minibatches are offered at random, again and out of range, and the ledger is often restored. */
static void test_each_record_once_an_epoch(void) {
    for (int seed = 0; seed < 200; seed++) {
        g_autoptr(GRand) chance = g_rand_new_with_seed(seed);
        json_auto_t *sources = sources_new(chance);
        Schedule schedule = {sources, g_rand_int_range(chance, 1, 8),
                             g_rand_int_range(chance, 1, 5),
                             g_rand_int_range(chance, 1, MOST_EPOCHS + 1), seed - 1};
        g_autoptr(Ledger) ledger = ledger_new(schedule, NULL);
        Counts counts = {0};
        while (ledger_epoch(ledger) < schedule.epochs) {
            work_once(ledger, chance, counts);
            if (g_rand_int_range(chance, 0, 20))
                continue;
            json_auto_t *saved = ledger_save(ledger);
            ledger_free(ledger);
            ledger = ledger_new(schedule, NULL);
            g_assert_true(ledger_restore(ledger, saved));
        }
        EACH_ITEM(source, sources) {
            gint64 start = source_index,
                   end = start + json_integer_value(json_array_get(source, 2));
            for (int i = 0; i < MOST_EPOCHS * LONGEST; i++) {
                int epoch = i / LONGEST, record = i % LONGEST;
                g_assert_cmpint(counts[epoch][source_index][record], ==,
                                epoch < schedule.epochs && record >= start && record < end);
            }
        }
        g_assert_cmpint(ledger->records_done, ==, ledger->records * schedule.epochs);
    }
}

static void test_epochs_have_orders_of_their_own(void) {
    json_auto_t *sources = json_pack("[[s, i, i]]", "a", 0, 50);
    g_autoptr(Ledger) ledger = ledger_new((Schedule){sources, 1, 1, 2, 0}, NULL);
    gint64 starts[100];
    for (int i = 0; i < 100; i++)
        starts[i] = ledger_open_next(ledger)->start;
    g_assert_null(ledger_open_next(ledger));
    g_assert_cmpint(memcmp(starts, starts + 50, sizeof starts / 2), !=, 0);

    json_auto_t *saved = ledger_save(ledger);
    g_autoptr(Ledger) other = ledger_new((Schedule){sources, 2, 1, 2, 0}, NULL);
    g_assert_false(ledger_restore(other, saved));
}

int main(int argc, char **argv) {
    json_set_alloc_funcs(g_malloc, g_free);
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/ledger/each-record-once-an-epoch", test_each_record_once_an_epoch);
    g_test_add_func("/ledger/epochs-have-orders-of-their-own",
                    test_epochs_have_orders_of_their_own);
    return g_test_run();
}
