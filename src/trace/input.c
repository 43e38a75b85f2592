/* Bytes arrive in chunks, with room in front for what was left of the last, so the window is always one piece. */
#include "trace/input.h"

#include "base/memory.h"
#include "trace/unpack.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum { CHUNK_BYTES = INPUT_WINDOW_MAX };

struct stream {
    struct input input;
    struct unpacker *unpacker;
    uint64_t file_size; /* 0 if unknown */
    uint64_t delivered;
    bool failed;
    struct error failure;
    uint8_t *memory; /* INPUT_WINDOW_MAX of room, a chunk, then the padding */
};

static struct stream *stream_of(const struct input *input) {
    return CONTAINER_OF(input, struct stream, input);
}

static struct stream *new_stream(const char *name) {
    struct stream *stream = allocate(1, sizeof *stream);
    stream->input.name = text_copy(name);
    return stream;
}

static void take_chunk(struct stream *stream) {
    struct input *input = &stream->input;
    uint8_t *chunk = stream->memory + INPUT_WINDOW_MAX;
    size_t left = input_available(input), size;
    input->next = memmove(chunk - left, input->next, left);
    stream->failed = !unpacker_read(stream->unpacker, chunk, CHUNK_BYTES, &size, &stream->failure);
    input->end = memset(chunk + size, '\n', INPUT_PADDING);
    input->ended = size < CHUNK_BYTES && !stream->failed;
    stream->delivered += size;
}

bool input_refill(struct input *input, size_t wanted, struct error *error) {
    struct stream *stream = stream_of(input);
    while (input_available(input) < wanted && !input->ended) {
        if (stream->failed) {
            *error = stream->failure;
            return false;
        }
        take_chunk(stream);
    }
    return true;
}

static struct input *start(struct stream *stream) {
    if (!stream->unpacker) {
        input_close(&stream->input);
        return NULL;
    }
    stream->input.packed = unpacker_is_packed(stream->unpacker);
    stream->input.checked = unpacker_has_checksum(stream->unpacker);
    stream->memory = reallocate(NULL, INPUT_WINDOW_MAX + CHUNK_BYTES + INPUT_PADDING, 1);
    stream->input.next = stream->input.end = stream->memory;
    take_chunk(stream);
    return &stream->input;
}

struct input *input_open(const char *path, struct error *error) {
    bool standard = strcmp(path, "-") == 0;
    const char *name = standard ? "standard input" : path;
    int descriptor = standard ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) : open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0) {
        error_from_errno(error, name, "open");
        return NULL;
    }
    struct stream *stream = new_stream(name);
    struct stat status;
    if (fstat(descriptor, &status) == 0 && S_ISREG(status.st_mode)) {
        stream->file_size = (uint64_t)status.st_size;
        stream->input.regular = !standard;
    }
    stream->unpacker = unpacker_from_descriptor(stream->input.name, descriptor, error);
    return start(stream);
}

struct input *input_open_within(struct input *outer, uint64_t size, struct error *error) {
    struct stream *stream = new_stream(outer->name);
    stream->input.regular = outer->regular;
    stream->file_size = stream_of(outer)->file_size ? size : 0;
    stream->unpacker = unpacker_from_input(outer, size, error);
    return start(stream);
}

struct input *input_from_memory(const char *name, const void *bytes, size_t size) {
    struct stream *stream = new_stream(name);
    uint8_t *copy = stream->memory = reallocate(NULL, size + INPUT_PADDING, 1);
    memcpy(copy, bytes, size);
    memset(copy + size, '\n', INPUT_PADDING);
    stream->input.next = copy;
    stream->input.end = copy + size;
    stream->input.ended = true;
    stream->delivered = size;
    return &stream->input;
}

void input_close(struct input *input) {
    if (!input)
        return;
    struct stream *stream = stream_of(input);
    unpacker_close(stream->unpacker);
    free(stream->memory);
    free((char *)input->name);
    free(stream);
}

bool input_read(struct input *input, void *buffer, size_t size, size_t *taken, struct error *error) {
    for (*taken = 0; *taken < size;) {
        if (!input_fill(input, 1, error))
            return false;
        size_t part = min_u64(size - *taken, input_available(input));
        if (!part)
            break;
        if (buffer)
            memcpy((uint8_t *)buffer + *taken, input->next, part);
        input->next += part;
        *taken += part;
    }
    return true;
}

uint64_t input_offset(const struct input *input) {
    return stream_of(input)->delivered - input_available(input);
}

double input_progress(const struct input *input) {
    const struct stream *stream = stream_of(input);
    uint64_t position = stream->unpacker ? unpacker_position(stream->unpacker) : 0;
    double share = ratio((double)position, (double)stream->file_size) *
                   ratio((double)input_offset(input), (double)stream->delivered);
    return share < 1 ? share : 1;
}

uint64_t input_verify_cost(const struct input *input) {
    const struct stream *stream = stream_of(input);
    if (!input->checked || input->ended)
        return 0;
    if (!stream->file_size)
        return UINT64_MAX;
    uint64_t reach = unpacker_reach(stream->unpacker), position = unpacker_position(stream->unpacker);
    uint64_t left = stream->file_size - min_u64(stream->file_size, position);
    double rest = (double)left * ratio((double)stream->delivered, (double)position);
    return reach ? reach : rest < 0x1p62 ? (uint64_t)rest + CHUNK_BYTES : UINT64_MAX;
}

bool input_verify(struct input *input, uint64_t cost, bool *verified, struct error *error) {
    enum { ESTIMATE_MARGIN = 128 << 20 }; /* the rest may be packed more tightly than the start */
    uint64_t reach = cost ? unpacker_reach(stream_of(input)->unpacker) : 0;
    size_t taken, most = reach ? input_available(input) + reach : 2 * cost + ESTIMATE_MARGIN;
    if (cost && !input_read(input, NULL, most, &taken, error))
        return false;
    *verified = !cost || reach || input->ended;
    return true;
}
