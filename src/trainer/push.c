#include "trainer/push.h"

#include "trainer/pool.h"

#define EACH_PIECE(piece, pieces)                                                                  \
    for (const Piece *piece = (Piece *)(pieces)->data,                                             \
                     *end = piece ? piece + (pieces)->len : NULL;                                  \
         piece != end; piece++)

/* The next `count` items of `size` bytes, or NULL if the payload lacks them. */
static const void *take(const Buffer *payload, size_t *at, gint64 count, size_t size) {
    size_t bytes;
    if (count < 0 || !g_size_checked_mul(&bytes, count, size) || *at > payload->length ||
        bytes > payload->length - *at)
        return NULL;
    const char *start = bytes ? payload->bytes + *at : "";
    *at += (bytes + 7) / 8 * 8;
    return start;
}

static bool has_rows(const Piece *piece) {
    const Tensor *tensor = piece->tensor;
    if (tensor->role != ROLE_TRAINED || !tensor->width)
        return tensor->role == ROLE_TABLE;
    for (gint64 i = 0; i < piece->rows; i++) {
        if ((guint64)piece->ids[i] >= tensor->elements / tensor->width)
            return false;
    }
    return true;
}

bool push_read(const Parameters *parameters, const Buffer *payload, gint64 count,
               const Region *slot, GArray *pieces) {
    size_t at = 0;
    const gint64 *pairs = take(payload, &at, count, 2 * sizeof *pairs);
    g_array_set_size(pieces, 0);
    for (gint64 i = 0; pairs && i < count; i++) {
        Piece piece = {parameters_tensor(parameters, pairs[2 * i]), pairs[2 * i + 1]};
        if (!piece.tensor)
            return false;
        if (piece.rows >= 0) {
            piece.ids = take(payload, &at, piece.rows, sizeof *piece.ids);
            if (piece.ids && has_rows(&piece))
                piece.values = take(payload, &at, piece.rows, piece.tensor->width * sizeof(float));
        } else if (piece.tensor->values) {
            piece.values = slot->bytes ? (float *)(slot->bytes + piece.tensor->offset)
                                       : take(payload, &at, 1, piece.tensor->bytes);
        }
        if (!piece.values)
            return false;
        g_array_append_val(pieces, piece);
    }
    return pairs != NULL;
}

void push_assign(Parameters *parameters, const GArray *pieces) {
    parameters->stamp++;
    EACH_PIECE(piece, pieces) {
        if (piece->rows < 0)
            pool_copy(piece->tensor->values, piece->values, piece->tensor->bytes);
        piece->tensor->changed = parameters->stamp;
    }
}

typedef struct {
    const Tensor *tensor;
    void *to;
    const void *from;
    const Step *step;
} Loop;

static void add_range(size_t start, size_t length, void *data) {
    const Loop *loop = data;
    if (loop->tensor->role != ROLE_COUNT) {
        kernel_add(length, (float *)loop->to + start, 1, (const float *)loop->from + start);
        return;
    }
    for (size_t i = start; i < start + length; i++)
        ((guint64 *)loop->to)[i] += ((const guint64 *)loop->from)[i];
}

static void update_range(size_t start, size_t length, void *data) {
    const Loop *loop = data;
    float *slots[MOST_SLOTS];
    for (int i = 0; i < MOST_SLOTS; i++)
        slots[i] = loop->tensor->slots[i] ? loop->tensor->slots[i] + start : NULL;
    kernel_update(loop->step, length, loop->tensor->values + start, slots, loop->from);
}

static void update_whole_range(size_t start, size_t length, void *data) {
    Loop part = *(Loop *)data;
    part.from = (const float *)part.from + start;
    update_range(start, length, &part);
}

static void *sum_of(Tensor *tensor) {
    if (!tensor->sum)
        tensor->sum = g_malloc(tensor->bytes + 1);
    return tensor->sum;
}

static void add_piece(const Piece *piece) {
    Tensor *tensor = piece->tensor;
    if (piece->rows < 0 && tensor->summed++ == 0)
        pool_copy(sum_of(tensor), piece->values, tensor->bytes);
    else if (piece->rows < 0)
        pool_run(tensor->elements, add_range, &(Loop){tensor, tensor->sum, piece->values});
    for (gint64 i = 0; i < piece->rows; i++) {
        const float *given = piece->values + i * tensor->width;
        float *row = rows_find(&tensor->row_sums, piece->ids[i]);
        if (row)
            kernel_add(tensor->width, row, 1, given);
        else
            memcpy(rows_add(&tensor->row_sums, piece->ids[i]), given, tensor->width * sizeof *row);
    }
}

void push_add(const GArray *pieces) {
    EACH_PIECE(piece, pieces) {
        add_piece(piece);
    }
}

static void update_rows(Tensor *tensor, const Step *step, guint32 stamp) {
    const Rows *sums = &tensor->row_sums;
    size_t width = tensor->width;
    if (tensor->role != ROLE_TABLE && !tensor->row_changed)
        tensor->row_changed = g_new0(guint32, tensor->elements / width);
    for (size_t i = 0; i < sums->count; i++) {
        const float *gradient = sums->values + i * width;
        if (tensor->role == ROLE_TABLE) {
            float *row = table_row(tensor, sums->ids[i]), *slots[MOST_SLOTS] = {0};
            for (int slot = 0; slot < optimizer_slots(&tensor->optimizer); slot++)
                slots[slot] = row + (1 + slot) * width;
            kernel_update(step, width, row, slots, gradient);
        } else {
            update_range(sums->ids[i] * width, width, &(Loop){tensor, NULL, gradient, step});
            tensor->row_changed[sums->ids[i]] = stamp;
        }
    }
}

/* With momentum or decay, a row that has no gradient moves all the same. */
static void spread_rows(Tensor *tensor) {
    const Rows *sums = &tensor->row_sums;
    if (tensor->summed++ == 0)
        memset(sum_of(tensor), 0, tensor->bytes);
    for (size_t i = 0; i < sums->count; i++)
        kernel_add(sums->width, (float *)tensor->sum + sums->ids[i] * sums->width, 1,
                   sums->values + i * sums->width);
}

static void train(Tensor *tensor, const float *alone, gint64 gradients, double rate,
                  guint32 stamp) {
    bool has_rows = tensor->row_sums.count > 0;
    bool has_gradient = alone || tensor->summed || has_rows;
    /* PyTorch counts steps for each tensor, and Keras for all at once. */
    tensor->steps += has_gradient || !tensor->optimizer.is_torch || tensor->role == ROLE_TABLE;
    if (!has_gradient)
        return;
    Step step = optimizer_step(&tensor->optimizer, rate, tensor->steps, gradients);
    if (tensor->role == ROLE_TABLE ||
        (has_rows && !tensor->summed && optimizer_skips_zeros(&tensor->optimizer))) {
        update_rows(tensor, &step, stamp);
        return;
    }
    if (has_rows)
        spread_rows(tensor);
    pool_run(tensor->elements, update_whole_range,
             &(Loop){tensor, NULL, alone ? alone : tensor->sum, &step});
    tensor->changed = stamp;
}

static void merge_state(Tensor *tensor, guint32 stamp) {
    if (!tensor->summed)
        return;
    if (tensor->role != ROLE_MEAN)
        pool_run(tensor->elements, add_range, &(Loop){tensor, tensor->values, tensor->sum});
    for (size_t i = 0; tensor->role == ROLE_MEAN && i < tensor->elements; i++)
        tensor->values[i] = ((float *)tensor->sum)[i] / tensor->summed;
    tensor->changed = stamp;
}

void push_finish(Parameters *parameters, const GArray *pieces, gint64 gradients,
                 const json_t *rates) {
    /* A gradient that has no company is used where it lies. */
    g_autofree const float **alone = g_new0(const float *, parameters->count);
    EACH_PIECE(piece, pieces) {
        if (gradients == 1 && piece->rows < 0 && piece->tensor->role == ROLE_TRAINED)
            alone[piece->tensor - parameters->tensors] = piece->values;
        else
            add_piece(piece);
    }
    parameters->stamp++;
    for (size_t i = 0; i < parameters->count; i++) {
        Tensor *tensor = &parameters->tensors[i];
        if (tensor->role == ROLE_TRAINED || tensor->role == ROLE_TABLE)
            train(tensor, alone[i], gradients,
                  json_number_value(json_array_get(rates, tensor->group)), parameters->stamp);
        else
            merge_state(tensor, parameters->stamp);
        tensor->summed = 0;
        rows_empty(&tensor->row_sums);
    }
}
