#include "trace/native/metadata.h"

#include "trace/native/layout.h"

#include <ctype.h>

void metadata_put_info(struct bytes *bytes, const struct trace_info *info) {
    size_t origin_length = strnlen(info->origin, sizeof info->origin - 1);
    put_number(bytes, origin_length);
    put_bytes(bytes, info->origin, origin_length);
    const uint64_t numbers[] = {info->isa,
                                info->facts,
                                info->stack_pointer,
                                info->flags_register,
                                info->pc_register,
                                info->first_fp_register,
                                info->last_fp_register,
                                info->times_per_second,
                                info->image_start,
                                info->image_end};
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        put_number(bytes, numbers[i]);
}

bool metadata_take_info(struct cursor *cursor, struct trace_info *info) {
    *info = (struct trace_info){0};
    take_bytes(cursor, info->origin, take_at_most(cursor, sizeof info->origin - 1));
    for (const char *letter = info->origin; *letter; letter++)
        cursor->failed |= !isprint((unsigned char)*letter);
    info->isa = take_at_most(cursor, ISA_COUNT - 1);
    info->facts = take_at_most(cursor, UINT32_MAX);
    info->stack_pointer = take_at_most(cursor, UINT8_MAX);
    info->flags_register = take_at_most(cursor, UINT8_MAX);
    info->pc_register = take_at_most(cursor, UINT8_MAX);
    info->first_fp_register = take_at_most(cursor, UINT8_MAX);
    info->last_fp_register = take_at_most(cursor, UINT8_MAX);
    info->times_per_second = take_number(cursor);
    info->image_start = take_number(cursor);
    info->image_end = take_number(cursor);
    return !cursor->failed; /* later fields may be added without a new version */
}

static void put_symbol_array(struct bytes *bytes, const struct symbol_array *array) {
    put_number(bytes, array->count);
    struct symbol before = {0};
    for (size_t i = 0; i < array->count; before = array->items[i++]) {
        put_difference(bytes, array->items[i].start - (before.start + before.size));
        put_number(bytes, array->items[i].size);
        put_difference(bytes, (uint64_t)array->items[i].name - before.name);
        put_number(bytes, array->items[i].module);
    }
}

bool metadata_put_symbols(struct bytes *bytes, const struct symbols *symbols) {
    if (symbols->functions.count + symbols->objects.count + symbols->line_count > SYMBOLS_MAX_ROWS)
        return false;
    size_t size_before = bytes->size;
    put_number(bytes, symbols->string_bytes);
    put_bytes(bytes, symbols->strings, symbols->string_bytes);
    put_symbol_array(bytes, &symbols->functions);
    put_symbol_array(bytes, &symbols->objects);
    put_number(bytes, symbols->line_count);
    struct line_row before = {0};
    for (size_t i = 0; i < symbols->line_count; before = symbols->lines[i++]) {
        put_difference(bytes, symbols->lines[i].start - before.start);
        put_difference(bytes, (uint64_t)symbols->lines[i].file - before.file);
        put_difference(bytes, (uint64_t)symbols->lines[i].line - before.line);
    }
    if (bytes->size <= SYMBOLS_MAX_BYTES)
        return true;
    bytes->size = size_before;
    return false;
}

static size_t take_row_count(struct cursor *cursor, size_t *rows_left) {
    size_t count = take_at_most(cursor, min_u64(*rows_left, cursor_left(cursor) / 3));
    *rows_left -= count;
    return count;
}

static void take_symbol_array(struct cursor *cursor, struct symbol_array *array, size_t *rows_left) {
    array->count = array->capacity = take_row_count(cursor, rows_left);
    array->items = allocate(array->count, sizeof *array->items);
    struct symbol symbol = {0};
    for (size_t i = 0; i < array->count; i++) {
        symbol.start += symbol.size + take_difference(cursor);
        symbol.size = take_number(cursor);
        symbol.name += take_difference(cursor);
        symbol.module = take_at_most(cursor, UINT32_MAX);
        array->items[i] = symbol;
    }
}

bool metadata_take_symbols(struct cursor *cursor, struct symbols *symbols) {
    symbols->string_bytes = symbols->string_capacity = take_at_most(cursor, cursor_left(cursor));
    symbols->strings = allocate(symbols->string_bytes, 1);
    take_bytes(cursor, symbols->strings, symbols->string_bytes);
    if (symbols->string_bytes && (symbols->strings[0] || symbols->strings[symbols->string_bytes - 1]))
        return false;
    size_t rows_left = SYMBOLS_MAX_ROWS;
    take_symbol_array(cursor, &symbols->functions, &rows_left);
    take_symbol_array(cursor, &symbols->objects, &rows_left);
    symbols->line_count = symbols->line_capacity = take_row_count(cursor, &rows_left);
    symbols->lines = allocate(symbols->line_count, sizeof *symbols->lines);
    struct line_row row = {0};
    for (size_t i = 0; i < symbols->line_count; i++) {
        row.start += take_difference(cursor);
        row.file += take_difference(cursor);
        row.line += take_difference(cursor);
        symbols->lines[i] = row;
    }
    return cursor_finished(cursor);
}
