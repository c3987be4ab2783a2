/* From the bytes of a log to curves. Keras's samples are from 3.16 and tf_keras 2.22, with shorter
 * bars and fewer backspaces. */
#include <math.h>
#include <string.h>

#include "history/curves.h"

static void on_line(const MetricLine *line, void *curves) {
    curves_add_line(curves, (Origin){"worker-0"}, line);
}

static json_t *describe(const Curves *curves, guint points) {
    json_t *answer = json_object();
    curves_describe(curves, NULL, points, answer);
    return answer;
}

/* A line for each curve: "NAME AXIS STEPS VALUES". The log is fed `piece` bytes at a time. */
static char *summarize(const char *log, size_t length, size_t piece) {
    g_autoptr(Curves) curves = curves_new();
    g_autoptr(MetricParser) parser = metric_parser_new();
    for (size_t i = 0; i < length; i += piece)
        metric_parser_feed(parser, log + i, MIN(piece, length - i), 1, on_line, curves);
    metric_parser_feed(parser, "\n", 1, 1, on_line, curves);
    json_auto_t *answer = describe(curves, MOST_POINTS);
    GString *summary = g_string_new(NULL);
    EACH_ITEM(curve, json_at(answer, "curves")) {
        g_autofree char *steps = json_compact(json_at(curve, "steps"));
        g_autofree char *values = json_compact(json_at(curve, "values"));
        g_string_append_printf(summary, "%s %s %s %s\n", json_string_at(curve, "name"),
                               json_string_at(curve, "axis"), steps, values);
    }
    return g_string_free(summary, FALSE);
}

#define BAR(count) "\r\033[1m" count "\033[0m \033[32m━━\033[0m\033[37m━━\033[0m \033[1m1s\033[0m "

static const char *const SAMPLES[][2] = {
    {"step=10 loss=0.5 lr=1e-3\nstep=20 loss=-.25, lr=1e-04\n",
     "loss step [10,20] [0.5,-0.25]\nlr step [10,20] [0.001,0.0001]\n"},
    {"loss: 3\nloss: nan\nloss=inf\nloss=-Infinity\nloss=2.",
     "loss count [1,2,3,4,5] [3,\"NaN\",\"Infinity\",\"-Infinity\",2]\n"},
    {"2026-01-02 10:20:30,123 INFO:root:Epoch [2/5], Step [100/600], Loss: 0.25, AUC: 93.5%",
     "loss step [100] [0.25]\nAUC step [100] [93.5]\n"},
    {"Epoch 3: Train Loss: 0.5 | Val Loss: 0.75 Acc: 0.25 val_f1=0.5",
     "loss epoch [3] [0.5]\nval_loss epoch [3] [0.75]\nval_acc epoch [3] [0.25]\n"
     "val_f1 epoch [3] [0.5]\n"},
    {"epoch=1 iter=5 a=1\nepoch=1 iter=9 a=2\nepoch=2 iter=5 a=3\nepoch=3 iter=5 a=4",
     "a step [5,9,14,19] [1,2,3,4]\n"},
    {"step=1 a=1\nepoch=1 a=2", "a step [1] [1]\na epoch [1] [2]\n"},
    {"INFO:tensorflow:loss = 0.5, step = 100 (0.2 sec)", "loss step [100] [0.5]\n"},
    {"loss=tensor(0.5, grad_fn=<NllLossBackward0>) train/top@5=np.float32(0.25)",
     "loss count [1] [0.5]\ntrain/top@5 count [1] [0.25]\n"},
    {"{\"global_step\": 7, \"loss\": 0.5, \"tag\": \"a\"}", "loss step [7] [0.5]\n"},
    {"[0]\ttrain-rmse:0.5\n[1]\ttrain-rmse:0.25", "train-rmse step [0,1] [0.5,0.25]\n"},
    {"a.py:3: UserWarning: slow\n  fit(x, \n  step=1 loss=2\n", "loss step [1] [2]\n"},
    /* Keras 3, with a checkpoint's messages, and then `evaluate`. */
    {"Epoch 1/2\n" BAR("1/2") "2s/step - loss: 0.6713\b\b" BAR(
         "2/2") "81ms/step - loss: 0.6892\n"
                "Epoch 1: val_loss improved from None to 0.67954, saving model to m.keras\n\n"
                "Epoch 1: finished saving model to m.keras\n"
                "\b\b" BAR("2/2") "885ms/step - loss: 0.6892 - val_loss: 0.6795\n"
                                  "Epoch 2/2\n" BAR("1/2") "249ms/step - loss: 0.6707\b\b" BAR(
                                      "2/2") "967ms/step - loss: 0.6885 - val_loss: "
                                             "0.6790\n" BAR("1/3") "685ms/step - loss: "
                                                                   "0.6820\b\b" BAR("3/3") "40ms"
                                                                                           "/ste"
                                                                                           "p - "
                                                                                           "loss"
                                                                                           ": "
                                                                                           "0."
                                                                                           "6862"
                                                                                           " \n",
     "loss epoch [1,2] [0.6892,0.6885]\nval_loss epoch [1,2] [0.6795,0.679]\n"
     "loss count [1] [0.6862]\n"},
    {"Epoch 1/2\n2/2 - 4s - 2s/step - accuracy: 0.4766 - val_loss: 0.8022\n"
     "Epoch 2/2\n2/2 - 2s - 771ms/step - accuracy: 0.4766 - val_loss: 0.8009\n"
     "3/3 - 0s - 149ms/step - accuracy: 0.4797\n",
     "accuracy epoch [1,2] [0.4766,0.4766]\nval_loss epoch [1,2] [0.8022,0.8009]\n"
     "accuracy count [1] [0.4797]\n"},
    /* Keras 2, in the middle of its second epoch. */
    {"Epoch 1/2\n\r1/2 [==>...] - ETA: 1s - loss: 0.6751\b\b\r2/2 [======] - ETA: 0s - loss: "
     "0.6740\n"
     "Epoch 1: val_loss improved from inf to 0.69436, saving model to m.keras\n"
     "\b\b\r2/2 [======] - 2s 1s/step - loss: 0.6740 - val_loss: 0.6944 - lr: 0.0010\n"
     "Epoch 2/2\n\r1/2 [==>...] - ETA: 0s - loss: 0.6764",
     "loss epoch [1,2] [0.674,0.6764]\nval_loss epoch [1] [0.6944]\nlr epoch [1] [0.001]\n"},
    {"Epoch 1/2\n2/2 - 1s - loss: 0.6849 - 1s/epoch - 577ms/step\n"
     "Epoch 2/2\n2/2 - 0s - loss: 0.6846 - 261ms/epoch - 131ms/step\n",
     "loss epoch [1,2] [0.6849,0.6846]\n"},
    /* Hugging Face's Trainer, which quotes numbers from version 5. */
    {"\r 25%|█   | 1/4 [00:01<00:03,  1.0it/s]\r      \r{'loss': 2.5, 'epoch': 0.25}\n"
     "\r 50%|██  | 2/4 [00:02<00:02,  1.0it/s]{'loss': '2.25', 'grad_norm': 'nan', 'epoch': "
     "'0.5'}\n"
     "\n\r  0%|    | 0/2 [00:00<?, ?it/s]\033[A\n{'eval_loss': '2.125', 'epoch': '0.5'}\n",
     "loss epoch [0.25,0.5] [2.5,2.25]\ngrad_norm epoch [0.5] [\"NaN\"]\n"
     "eval_loss epoch [0.5] [2.125]\n"},
    {"\r 50%|█ | 1/2 [00:01<00:01, 1it/s, loss=9]\r 50%|█ | 1/2 [00:01<00:01, 1it/s, loss=4]"
     "\r100%|██| 2/2 [00:02<00:00, 1it/s, loss=3]\n\r 50%|█ | 1/2 [00:01<00:01, 1it/s, loss=2]",
     "loss step [1,2,3] [4,3,2]\n"},
    /* An elastic job's master. */
    {"progress: epoch=1/2 records=64/640 rate=50 loss=0.5 workers=2 version=4 left=12s\n"
     "evaluation: version=4 loss=0.75\n",
     "rate step [4] [50]\nloss step [4] [0.5]\nworkers step [4] [2]\neval_loss step [4] [0.75]\n"},
};

static void test_samples(void) {
    for (size_t i = 0; i < G_N_ELEMENTS(SAMPLES); i++) {
        g_autofree char *summary = summarize(SAMPLES[i][0], strlen(SAMPLES[i][0]), 1000);
        g_assert_cmpstr(summary, ==, SAMPLES[i][1]);
    }
}

static const char NOISE[] =
    "Traceback (most recent call last):\n"
    "  File \"/work/train.py\", line 12, in <module>\n"
    "    rate = 0.5\n"
    "ValueError: expected ndim=4, found ndim=3\n"
    "[rank0]:   File \"train.py\", line 3, in main\n"
    "[rank0]:     size = 5\n"
    "/work/train.py:7: UserWarning: workers=8 is too many\n"
    "  loader, size = 5, 6\n"
    "I0000 00:00:1798211264.598828    9857 cpu_feature_guard.cc:227] This binary has level: 2\n"
    "2026-01-02 10:20:30.123456: I tensorflow/core/util/port.cc:153] oneDNN is on, limit=3\n"
    "WARNING:tensorflow:5 out of the last 12 calls had retracing=5\n"
    "host:12:34 [0] NCCL INFO comm nranks=2\n"
    "started: 2026-01-02 at: 10:20:30 time=1798211264.59 elapsed: 0:01:02 ETA: 12s\n"
    "master=127.0.0.1:2222 localhost:8080 http://a.example/b?page=2 /job:worker/task:0 cuda:0\n"
    "commit=1234567 digest=3e5f1a9 tag=12e45 at=0x7f9f2c3c0fe0 key=12345678901234567890\n"
    "version=1.2 torch: 2.1 CUDA Version: 12.2 release=1.2.3 numpy==1.26 tf_version: 2.15\n"
    "pid=123 rank: 0 master_port=29500 exit code: 1 OMP_NUM_THREADS=1 run_id=7\n"
    "python train.py --lr=0.1 --epochs 3\n"
    "Linear(in_features=10, out_features=5, bias=True)\n"
    "  \"hidden_size\": 768,\n"
    " Total params: 1,234 (4.82 KB)\n"
    "found: 3 files, mode=info, error: 2\n"
    "saved step 100\n"
    "100%|████| 4/4 [00:04<00:00,  1.00it/s]\n";

static void test_noise_gives_no_curves(void) {
    g_autofree char *summary = summarize(NOISE, strlen(NOISE), 1000);
    g_assert_cmpstr(summary, ==, "");
}

static void append_anything(GString *log, GRand *random) {
    static const char *const HARD[] = {"=1e999 ",
                                       "=-1e308 ",
                                       "step=1e308 ",
                                       "(",
                                       "\033[",
                                       "a:",
                                       "Epoch 99999999999999999999999/1\n",
                                       "%|| 1/",
                                       "\xff=1 "};
    const char *sample = SAMPLES[g_rand_int_range(random, 0, G_N_ELEMENTS(SAMPLES))][0];
    sample = g_rand_int_range(random, 0, 8) ? sample : NOISE;
    gint32 start = g_rand_int_range(random, 0, (gint32)strlen(sample));
    gint32 length = g_rand_int_range(random, 0, 60);
    g_string_append_len(log, sample + start, MIN(length, (gssize)strlen(sample + start)));
    if (g_rand_boolean(random))
        g_string_append_c(log, (char)g_rand_int(random));
    else
        g_string_append(log, HARD[g_rand_int_range(random, 0, G_N_ELEMENTS(HARD))]);
    for (int i = g_rand_int_range(random, 0, 500) ? 0 : 5000; i > 0; i--)
        g_string_append(log, length % 2 ? "a=1 " : "name");
}

static void test_any_bytes_cut_anywhere(void) {
    for (guint32 seed = 0; seed < 500; seed++) {
        g_autoptr(GRand) random = g_rand_new_with_seed(seed);
        g_autoptr(GString) log = g_string_new(NULL);
        for (int i = 0; i < 30; i++)
            append_anything(log, random);
        g_autofree char *whole = summarize(log->str, log->len, log->len);
        g_autofree char *cut = summarize(log->str, log->len, 1 + seed % 7);
        g_assert_cmpstr(whole, ==, cut);
    }
}

static void add(Curves *curves, const char *replica, const char *name, double value) {
    MetricLine line = {.pairs = {NAN, NAN, 1, {{.value = value}}}};
    g_strlcpy(line.pairs.items[0].name, name, sizeof line.pairs.items[0].name);
    curves_add_line(curves, (Origin){replica}, &line);
}

static void test_thinning_keeps_ends_and_extremes(void) {
    g_autoptr(Curves) curves = curves_new();
    for (int i = 1; i <= 50000; i++)
        add(curves, "a", "loss", i == 777 ? -5 : i == 20001 ? 500 : i == 30000 ? NAN : i % 10);
    g_assert_cmpuint(curves_size(curves), <=, MOST_POINTS);
    json_auto_t *fewest = describe(curves, FEWEST_POINTS);
    json_t *curve = json_array_get(json_at(fewest, "curves"), 0);
    json_object_del(curve, "times");
    json_object_del(curve, "attempts");
    g_autofree char *text = json_compact(curve);
    g_assert_cmpstr(text, ==,
                    "{\"name\":\"loss\",\"replica\":\"a\",\"source\":\"log\",\"axis\":\"count\","
                    "\"count\":50000,\"notFinite\":1,\"last\":0,\"min\":-5,\"max\":500,"
                    "\"steps\":[1,777,20001,30000,50000],\"values\":[1,-5,500,\"NaN\",0]}");

    json_auto_t *more = describe(curves, 300);
    const json_t *steps = json_at(json_array_get(json_at(more, "curves"), 0), "steps");
    g_assert_cmpuint(json_array_size(steps), <=, 300);
    json_int_t previous = 0;
    EACH_ITEM(step, steps) {
        g_assert_cmpint(json_integer_value(step), >, previous);
        g_assert_cmpint(json_integer_value(step) - previous, <, 1100);
        previous = json_integer_value(step);
    }
}

static void test_settings_do_not_crowd_out_curves(void) {
    g_autoptr(Curves) curves = curves_new();
    for (int i = 0; i < 2 * MOST_CURVES_OF_REPLICA; i++) {
        g_autofree char *name = g_strdup_printf("setting%d", i);
        add(curves, "a", name, i);
    }
    for (int i = 0; i < 10; i++)
        add(curves, "a", i % 2 ? "loss" : "accuracy", i);
    json_auto_t *answer = describe(curves, FEWEST_POINTS);
    const json_t *all = json_at(answer, "curves");
    g_assert_true(json_true_at(answer, "truncated"));
    g_assert_cmpuint(json_array_size(all), ==, MOST_CURVES_OF_REPLICA);
    g_assert_cmpint(json_integer_or(json_find(all, "name", "loss"), "count", 0), ==, 5);
}

static void test_many_replicas_are_bounded(void) {
    g_autoptr(Curves) curves = curves_new();
    for (int replica = 0; replica <= MOST_CURVES; replica++) {
        g_autofree char *name = g_strdup_printf("worker-%d", replica);
        for (int i = 0; i < 130; i++)
            add(curves, name, "loss", i);
        g_assert_cmpuint(curves_size(curves), <=, MOST_POINTS_IN_ALL);
    }
    json_auto_t *answer = describe(curves, FEWEST_POINTS);
    g_assert_true(json_true_at(answer, "truncated"));
    g_assert_cmpuint(json_array_size(json_at(answer, "curves")), ==, MOST_CURVES);
}

int main(int argc, char **argv) {
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/curves/samples", test_samples);
    g_test_add_func("/curves/noise", test_noise_gives_no_curves);
    g_test_add_func("/curves/any-bytes", test_any_bytes_cut_anywhere);
    g_test_add_func("/curves/thinning", test_thinning_keeps_ends_and_extremes);
    g_test_add_func("/curves/settings", test_settings_do_not_crowd_out_curves);
    g_test_add_func("/curves/many-replicas", test_many_replicas_are_bounded);
    return g_test_run();
}
