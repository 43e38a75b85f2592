#include "policy/plugin_copy.h"

#include "base/memory.h"
#include "base/random.h"
#include "kernel/snapshot.h"
#include "policy/plugin_file.h"
#include "policy/plugin_image.h"

#include <dlfcn.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

struct plugin_copy {
    struct component component;
    void *library;
    const struct strata_policy *policy; /* in the library */
    union any_policy hooks;
    struct strata_lifecycle lifecycle; /* zero until `create` has succeeded */
    struct strata_context context;     /* the owner's may be freed first */
    bool may_hide_state;               /* anywhere but in its globals */
    uint64_t globals_at_start;
};

/* A loaded file's segments, found from an address in one of them. */
struct mapping {
    uintptr_t address;
    struct dl_phdr_info file;
};

static int find_mapping(struct dl_phdr_info *file, size_t size, void *context) {
    (void)size;
    struct mapping *mapping = context;
    for (const ElfW(Phdr) *segment = file->dlpi_phdr; segment < file->dlpi_phdr + file->dlpi_phnum; segment++) {
        if (segment->p_type == PT_LOAD && mapping->address - file->dlpi_addr - segment->p_vaddr < segment->p_memsz) {
            mapping->file = *file;
            return true;
        }
    }
    return false;
}

static struct dl_phdr_info file_of(const struct strata_policy *policy) {
    struct mapping mapping = {.address = (uintptr_t)policy};
    dl_iterate_phdr(find_mapping, &mapping);
    return mapping.file;
}

/* A plugin that is built with a sanitizer has gaps between its globals that are not to be read. */
__attribute__((no_sanitize("address"))) static uint64_t hash_segments(const struct strata_policy *policy, uint32_t type,
                                                                      uint32_t flags) {
    typedef uint64_t __attribute__((aligned(1), may_alias)) any_word;
    struct dl_phdr_info file = file_of(policy);
    uint64_t hash = 0;
    for (const ElfW(Phdr) *segment = file.dlpi_phdr; segment < file.dlpi_phdr + file.dlpi_phnum; segment++) {
        if (segment->p_type != type || (segment->p_flags & flags) != flags)
            continue;
        const uint8_t *at =
            (const uint8_t *)policy + (ptrdiff_t)(file.dlpi_addr + segment->p_vaddr - (uintptr_t)policy);
        const uint8_t *end = at + segment->p_memsz;
        for (; end - at >= (ptrdiff_t)sizeof(any_word); at += sizeof(any_word))
            hash = mix64(hash + 1) ^ *(const any_word *)at;
        for (; at < end; at++)
            hash = mix64(hash + 1) ^ *at;
    }
    return hash;
}

static uint64_t hash_globals(const struct strata_policy *policy) {
    return hash_segments(policy, PT_LOAD, PF_W);
}

/* The notes hold the linker's build id. */
static bool is_same_build(const struct strata_policy *first, const struct strata_policy *second) {
    return hash_segments(first, PT_NOTE, 0) == hash_segments(second, PT_NOTE, 0);
}

/* The loader takes a name that it has seen for the file that it then loaded, and descriptors are used again. So the
 * path also spells the file's inode number in binary, with steps that lead nowhere. */
static char *unique_path(int descriptor) {
    struct stat status = {0};
    fstat(descriptor, &status);
    char steps[2 * 64 + 1] = "", *end = steps;
    for (uint64_t bits = status.st_ino; bits; bits >>= 1)
        end = stpcpy(end, bits & 1 ? "./" : "/");
    return text_format("/proc/%d/fd/%s%d", (int)getpid(), steps, descriptor);
}

static void *load_image(const struct plugin_image *image, const char *name, struct error *error) {
    int descriptor = memfd_create(name, MFD_CLOEXEC);
    void *library = NULL;
    if (descriptor < 0 || write(descriptor, image->bytes, image->size) != (ssize_t)image->size) {
        error_from_errno(error, name, "copy the plugin in memory");
    } else {
        char *path = unique_path(descriptor);
        if (!(library = dlopen(path, RTLD_NOW | RTLD_LOCAL)))
            error_set(error, "cannot load a copy of the plugin: %s; check that /proc is mounted", dlerror());
        free(path);
    }
    if (descriptor >= 0)
        close(descriptor);
    return library;
}

static bool load(struct plugin_copy *copy, const struct strata_policy *original, struct error *error) {
    const char *path = file_of(original).dlpi_name;
    struct plugin_image image;
    if (!plugin_image_read(&image, path, error))
        return false;
    copy->library = load_image(&image, original->name, error);
    copy->may_hide_state = image.may_hide_state;
    free(image.bytes);
    if (!copy->library)
        return false;
    const struct strata_policy *const *entry = dlsym(copy->library, "strata_plugin");
    copy->policy = entry ? *entry : NULL;
    return (copy->policy && is_same_build(original, copy->policy)) ||
           error_set(error, "%s: the plugin changed while strata ran; run the command again", path);
}

/* Such state may hold pointers, which mean nothing to another process. */
static void checkpoint(struct component *component, struct snapshot *snapshot) {
    const struct plugin_copy *copy = (const struct plugin_copy *)component;
    bool has_own_state = !copy->policy || copy->may_hide_state || hash_globals(copy->policy) != copy->globals_at_start;
    snapshot_bytes(snapshot, &has_own_state, sizeof has_own_state);
    if (!has_own_state || !snapshot_is_restoring(snapshot))
        return;
    struct error error;
    error_set(&error,
              "the plugin of %s keeps state of its own, which a checkpoint cannot hold; keep it in context->state",
              component->name);
    snapshot_fail(snapshot, &error);
}

static void finish(struct component *component) {
    const struct plugin_copy *copy = (const struct plugin_copy *)component;
    if (copy->lifecycle.finish)
        copy->lifecycle.finish(&copy->context);
}

static void unload(struct component *component) {
    const struct plugin_copy *copy = (const struct plugin_copy *)component;
    if (copy->lifecycle.destroy)
        copy->lifecycle.destroy(&copy->context);
    if (copy->library)
        dlclose(copy->library);
}

static bool create(struct plugin_copy *copy, struct strata_context *context, struct error *error) {
    if (!plugin_read_hooks(&copy->hooks, copy->library, error))
        return false;
    const union any_policy *hooks = &copy->hooks;
    struct strata_lifecycle lifecycle = plugin_lifecycle(hooks);
    const char *objection = lifecycle.create ? lifecycle.create(context, &context->self) : NULL;
    if (objection)
        return error_set(error, "%s: %s", hooks->policy.name, objection);
    copy->lifecycle = lifecycle;
    copy->context = *context;
    copy->may_hide_state |= lifecycle.create != NULL;
    return true;
}

/* An owner takes a policy with no hooks for its own order, no prefetches or perfect prediction. */
const struct strata_policy *plugin_copy_start(const struct strata_policy *original, struct strata_context *context,
                                              struct component *owner, const char *group) {
    static const struct component_ops ops = {.checkpoint = checkpoint, .finish = finish, .destroy = unload};
    struct placement placement = {owner->simulation, group, owner->instance, owner->partition, 0};
    struct plugin_copy *copy = component_create(&placement, &ops, sizeof *copy);
    struct error error;
    if (!load(copy, original, &error) || !create(copy, context, &error)) {
        error_prefix(&error, "%s", group);
        component_fail(owner, &error);
        memset(&copy->hooks, 0, sizeof copy->hooks);
        copy->hooks.policy = *original;
        return &copy->hooks.policy;
    }
    if (copy->policy->init)
        copy->policy->init(context);
    /* A restore repeats all up to here, and is refused if the plugin has kept any state of its own since. */
    copy->globals_at_start = copy->may_hide_state ? 0 : hash_globals(copy->policy);
    return &copy->hooks.policy;
}
