#include "record/line_digests.h"

#include "trace/native/bytes.h"

#include <dwarf.h>
#include <stdlib.h>

struct header {
    struct cursor cursor;
    size_t offset_bytes;
    struct column {
        uint64_t content, form;
    } columns[UINT8_MAX]; /* of the list in hand */
    size_t column_count;
};

static void pass_bytes(struct cursor *cursor, uint64_t count) {
    cursor->next += count <= cursor_left(cursor) ? count : cursor_fail(cursor);
}

static void pass_value(struct header *header, uint64_t form) {
    struct cursor *cursor = &header->cursor;
    switch (form) {
    case DW_FORM_string: pass_bytes(cursor, strnlen((const char *)cursor->next, cursor_left(cursor)) + 1); break;
    case DW_FORM_strp:
    case DW_FORM_line_strp: pass_bytes(cursor, header->offset_bytes); break;
    case DW_FORM_udata: take_number(cursor); break;
    case DW_FORM_block: pass_bytes(cursor, take_number(cursor)); break;
    case DW_FORM_data1: pass_bytes(cursor, 1); break;
    case DW_FORM_data2: pass_bytes(cursor, 2); break;
    case DW_FORM_data4: pass_bytes(cursor, 4); break;
    case DW_FORM_data8: pass_bytes(cursor, 8); break;
    default: cursor_fail(cursor);
    }
}

static bool is_digest(struct column column) {
    return column.content == DW_LNCT_MD5 && column.form == DW_FORM_data16;
}

/* The folders and the files are each a list of columns, and then a count of rows. */
static size_t start_list(struct header *header, bool *has_digests) {
    header->column_count = take_byte(&header->cursor);
    *has_digests = false;
    for (struct column *column = header->columns; column < header->columns + header->column_count; column++) {
        column->content = take_number(&header->cursor);
        column->form = take_number(&header->cursor);
        *has_digests |= is_digest(*column);
    }
    return take_at_most(&header->cursor, cursor_left(&header->cursor) / (*has_digests ? SOURCE_DIGEST_BYTES : 1));
}

static struct source_file take_row(struct header *header) {
    struct source_file file = {0};
    for (size_t i = 0; i < header->column_count && !header->cursor.failed; i++) {
        if (is_digest(header->columns[i]))
            take_bytes(&header->cursor, file.digest, sizeof file.digest);
        else
            pass_value(header, header->columns[i].form);
    }
    return file;
}

/* Passes the fields before the lists, and says whether this is version 5. */
static bool pass_fixed_fields(struct header *header) {
    enum { ADDRESS_AND_SEGMENT_SIZES = 2, LINE_PROGRAM_CONSTANTS = 5 };
    struct cursor *cursor = &header->cursor;
    uint32_t length = 0;
    uint16_t version = 0;
    take_bytes(cursor, &length, sizeof length);
    header->offset_bytes = length == UINT32_MAX ? 8 : 4;
    pass_bytes(cursor, length == UINT32_MAX ? 8 : 0);
    take_bytes(cursor, &version, sizeof version);
    pass_bytes(cursor, ADDRESS_AND_SEGMENT_SIZES + header->offset_bytes + LINE_PROGRAM_CONSTANTS);
    pass_bytes(cursor, take_byte(cursor) - UINT64_C(1)); /* the standard opcodes' lengths */
    return version == 5 && !cursor->failed;
}

struct source_file *line_digests_read(const uint8_t *table, size_t size, size_t *count) {
    struct header header = {.cursor = {.next = table, .end = table + size}};
    bool has_digests;
    *count = 0;
    if (!pass_fixed_fields(&header))
        return NULL;
    for (size_t folders = start_list(&header, &has_digests); folders && !header.cursor.failed; folders--)
        take_row(&header);
    size_t rows = start_list(&header, &has_digests);
    if (!has_digests)
        return NULL;
    struct source_file *files = allocate(rows, sizeof *files);
    for (size_t i = 0; i < rows; i++)
        files[i] = take_row(&header);
    if (header.cursor.failed) {
        free(files);
        return NULL;
    }
    *count = rows;
    return files;
}
