/* Bytes arrive in chunks, each with room in front for what was left of the last, so the window is always one piece.
 * With read-ahead the chunks form a ring: the helper thread owns the unpacker and fills them, and the reader holds
 * one at a time. Only regular files are read ahead, since a thread blocked on a pipe could not be stopped. */
#include "trace/input.h"

#include "base/memory.h"
#include "trace/unpack.h"

#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum { CHUNK_BYTES = INPUT_WINDOW_MAX, RING_CHUNKS = 8 };

struct chunk {
    uint8_t *memory; /* INPUT_WINDOW_MAX of room, the bytes, then the padding */
    size_t size;
    uint64_t position; /* in the file, after these bytes */
    bool failed;
};

struct stream {
    struct input input;
    struct unpacker *unpacker;
    uint64_t file_size; /* 0 if unknown */
    uint64_t delivered, position;
    bool failed;
    struct error failure;

    struct chunk chunks[RING_CHUNKS];
    uint64_t filled, taken; /* chunks so far; the reader holds number taken - 1 */
    bool ahead, closing;
    pthread_t helper;
    pthread_mutex_t lock;
    pthread_cond_t changed;
};

static struct stream *stream_of(const struct input *input) {
    return CONTAINER_OF(input, struct stream, input);
}

static struct stream *new_stream(const char *name) {
    struct stream *stream = allocate(1, sizeof *stream);
    stream->input.name = text_copy(name);
    pthread_mutex_init(&stream->lock, NULL);
    pthread_cond_init(&stream->changed, NULL);
    return stream;
}

static uint8_t *chunk_bytes(struct chunk *chunk) {
    if (!chunk->memory)
        chunk->memory = reallocate(NULL, INPUT_WINDOW_MAX + CHUNK_BYTES + INPUT_PADDING, 1);
    return chunk->memory + INPUT_WINDOW_MAX;
}

static bool is_last(const struct chunk *chunk) {
    return chunk->failed || chunk->size < CHUNK_BYTES;
}

static void fill_chunk(struct stream *stream, struct chunk *chunk) {
    uint8_t *bytes = chunk_bytes(chunk);
    chunk->failed = !unpacker_read(stream->unpacker, bytes, CHUNK_BYTES, &chunk->size, &stream->failure);
    chunk->position = unpacker_position(stream->unpacker);
    memset(bytes + chunk->size, '\n', INPUT_PADDING);
}

static void *fill_ahead(void *context) {
    struct stream *stream = context;
    pthread_mutex_lock(&stream->lock);
    for (bool last = false; !last && !stream->closing;) {
        if (stream->filled - stream->taken >= RING_CHUNKS - 2) { /* the reader copies from one chunk to the next */
            pthread_cond_wait(&stream->changed, &stream->lock);
            continue;
        }
        struct chunk *chunk = &stream->chunks[stream->filled % RING_CHUNKS];
        pthread_mutex_unlock(&stream->lock);
        fill_chunk(stream, chunk);
        last = is_last(chunk);
        pthread_mutex_lock(&stream->lock);
        stream->filled++;
        pthread_cond_signal(&stream->changed);
    }
    pthread_mutex_unlock(&stream->lock);
    return NULL;
}

void input_read_ahead(struct input *input) {
    struct stream *stream = stream_of(input);
    if (stream->ahead || !input->packed || !stream->file_size || input->ended || stream->failed)
        return;
    stream->filled = stream->taken = 1;
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before); /* signals belong to the caller's threads */
    stream->ahead = pthread_create(&stream->helper, NULL, fill_ahead, stream) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

static struct chunk *wait_for_chunk(struct stream *stream) {
    pthread_mutex_lock(&stream->lock);
    while (stream->filled == stream->taken)
        pthread_cond_wait(&stream->changed, &stream->lock);
    struct chunk *chunk = &stream->chunks[stream->taken++ % RING_CHUNKS];
    pthread_cond_signal(&stream->changed);
    pthread_mutex_unlock(&stream->lock);
    return chunk;
}

static void take_chunk(struct stream *stream) {
    struct input *input = &stream->input;
    struct chunk *chunk = stream->ahead ? wait_for_chunk(stream) : &stream->chunks[0];
    size_t left = input_available(input);
    uint8_t *bytes = chunk_bytes(chunk);
    if (left)
        memmove(bytes - left, input->next, left);
    if (!stream->ahead)
        fill_chunk(stream, chunk);
    input->next = bytes - left;
    input->end = bytes + chunk->size;
    input->ended = is_last(chunk) && !chunk->failed;
    stream->failed = chunk->failed;
    stream->delivered += chunk->size;
    stream->position = chunk->position;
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
    uint8_t *copy = stream->chunks[0].memory = reallocate(NULL, size + INPUT_PADDING, 1);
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
    if (stream->ahead) {
        pthread_mutex_lock(&stream->lock);
        stream->closing = true;
        pthread_cond_signal(&stream->changed);
        pthread_mutex_unlock(&stream->lock);
        pthread_join(stream->helper, NULL);
    }
    unpacker_close(stream->unpacker);
    for (size_t i = 0; i < RING_CHUNKS; i++)
        free(stream->chunks[i].memory);
    pthread_mutex_destroy(&stream->lock);
    pthread_cond_destroy(&stream->changed);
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
    double share = ratio((double)stream->position, (double)stream->file_size) *
                   ratio((double)input_offset(input), (double)stream->delivered);
    return share < 1 ? share : 1;
}
