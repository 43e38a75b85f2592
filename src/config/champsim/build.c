#include "config/champsim/build.h"

#include "base/digest.h"
#include "base/embedded.h"
#include "base/memory.h"
#include "base/process.h"
#include "config/champsim/sources.h"
#include "policy/plugin_file.h"

#include <ctype.h>
#include <glob.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

extern const struct embedded_file champsim_shim[];

static const struct kind {
    const char *folder, *main_hook;
    bool of_cache;
} kinds[] = {
    [STRATA_REPLACEMENT] = {"replacement", "find_victim", true},
    [STRATA_PREFETCHER] = {"prefetcher", "prefetcher_cache_operate", true},
    [STRATA_PREDICTOR] = {"branch", "predict_branch", false},
    [STRATA_BTB] = {"btb", "btb_prediction", false},
};

struct build {
    const struct module_order *order;
    const struct kind *kind;
    const char *root, *class_name;
    char name[32]; /* as a policy's may be spelt */
    struct sources module, checkout;
    char *headers; /* the text of strata_module.h */
    char **words;  /* the compiler's command */
    size_t word_count, word_capacity;
    char **texts; /* all that it owns */
    size_t text_count, text_capacity;
};

static char *keep(struct build *build, char *text) {
    return APPEND(build->texts, build->text_count, build->text_capacity) = text;
}

#define TEXT(build, ...) keep(build, text_format(__VA_ARGS__))
#define ADD_WORD(build, ...)                                                                                           \
    (APPEND((build)->words, (build)->word_count, (build)->word_capacity) = TEXT(build, __VA_ARGS__))

static bool holds(const char *folder, const char *name) {
    char *path = text_format("%s/%s", folder, name);
    bool found = access(path, F_OK) == 0;
    free(path);
    return found;
}

bool module_check_root(const char *root, struct error *error) {
    if (!holds(root, "inc/champsim.h"))
        return error_set(
            error, "%s is no checkout of ChampSim, as it has no inc/champsim.h; name one with --champsim-root", root);
    return holds(root, "inc/operable.h") ||
           error_set(error,
                     "%s is a ChampSim from before 2022, whose modules are single files with hooks such as "
                     "l1d_prefetcher_operate and llc_find_victim; move the module to a later checkout",
                     root);
}

char *module_find(const char *root, const char *beside, enum strata_policy_kind kind, const char *name) {
    char *places[] = {text_format("%s/%s/%s", *name == '/' ? "" : root, *name == '/' ? "" : kinds[kind].folder, name),
                      text_format("%s/%s", root, name), text_format("%s/%s", beside ? beside : root, name)};
    char *found = NULL;
    for (size_t i = 0; i < COUNT_OF(places); i++) {
        found = !found && *name && holds(places[i], ".") ? realpath(places[i], NULL) : found;
        free(places[i]);
    }
    return found;
}

static bool module_has(struct build *build, const char *pattern) {
    return sources_match(&build->module, TEXT(build, "%s/", build->order->folder), pattern);
}

/* Whether it defines the hook with something in its body. */
static bool acts_in(struct build *build, const char *hook) {
    return sources_match(&build->module, "", TEXT(build, "%s\\s*\\([^)]*\\)[^;{]*\\{\\s*[^}[:space:]]", hook));
}

/* The one that declares the class, which has the folder's name. */
static const struct source *find_class(struct build *build) {
    const char *name = build->class_name;
    bool is_word = !name[strspn(name, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_")];
    return is_word ? sources_match(&build->module, TEXT(build, "%s/", build->order->folder),
                                   TEXT(build, "(class|struct)\\s+%s(\\s+final)?\\s*:", name))
                   : NULL;
}

static bool choose_style(struct build *build, struct error *error) {
    const struct kind *kind = build->kind;
    const char *owner = kind->of_cache ? "CACHE" : "O3_CPU";
    if (module_has(build, TEXT(build, "%s::%s\\s*\\(", owner, kind->main_hook))) {
        ADD_WORD(build, "-DSTRATA_MODULE_CLASS=strata_shim::%sMembers", kind->of_cache ? "Cache" : "Core");
        build->headers = TEXT(build, "\n");
        return true;
    }
    const struct source *header = find_class(build);
    if (!header || header->is_unit)
        return error_set(error, "it is no ChampSim %s: no header of it has a class %s, and it defines no %s::%s",
                         policy_kind_name(build->order->kind), build->class_name, owner, kind->main_hook);
    if (!holds(build->root, "inc/modules.h"))
        return error_set(error, "it is a class, which %s is too old for; name a checkout of 2024 or later",
                         build->root);
    ADD_WORD(build, "-DSTRATA_MODULE_CLASS=::%s", build->class_name);
    build->headers = TEXT(build, "#include \"%s\"\n", header->path);
    return true;
}

/* Some commits of 2024 and 2025 send a fill on to the hook for hits, through a test that lets only hits pass. */
static bool checkout_hides_fills(struct build *build) {
    const char *header = TEXT(build, "%s/inc/cache.h", build->root);
    return sources_match(&build->checkout, header, "if \\(hit \\|\\| replacement::has_cache_fill") &&
           sources_match(&build->checkout, header, "else\\s+impl_update_replacement_state\\([^)]*false\\)");
}

static void add_options(struct build *build) {
    static const char *const fixed[] = {
        "-std=c++17",
        "-O2",
        "-shared",
        "-fPIC",
        "-fvisibility=hidden",
        "-ffp-contract=off",
        "-w",
        "-Wfatal-errors",
        "-U_FORTIFY_SOURCE",
        "-ffunction-sections",
        "-DCHAMPSIM_MODULE",
        "-DFMT_HEADER_ONLY",
        "-Wl,--gc-sections,--no-undefined,--build-id",
        "-Wl,--wrap=_ZSt4cout,--wrap=stdout,--wrap=printf,--wrap=puts,--wrap=putchar,--wrap=_Znwm,--wrap=_Znam"};
    const struct module_order *order = build->order;
    for (size_t i = 0; i < COUNT_OF(fixed); i++)
        ADD_WORD(build, "%s", fixed[i]);
    ADD_WORD(build, "-DSTRATA_MODULE_NAME=\"%s\"", build->name);
    ADD_WORD(build, "-DSTRATA_MODULE_AS=as_%s", build->kind->folder);
    ADD_WORD(build, "-DSTRATA_MODULE_OF_CACHE=%d", build->kind->of_cache);
    ADD_WORD(build, "-DSTRATA_MODULE_CORES=%" PRIu64, order->cores);
    ADD_WORD(build, "-DSTRATA_MODULE_LINE=%" PRIu64, order->line_bytes);
    ADD_WORD(build, "-DSTRATA_MODULE_PAGE=%" PRIu64, order->page_bytes);
    ADD_WORD(build, "-DSTRATA_MODULE_ACTS_IN_CYCLES=%d", acts_in(build, "prefetcher_cycle_operate"));
    ADD_WORD(build, "-DSTRATA_MODULE_WATCHES_BRANCHES=%d", acts_in(build, "prefetcher_branch_operate"));
    ADD_WORD(build, "-DSTRATA_CHECKOUT_HIDES_FILLS=%d", checkout_hides_fills(build));
    ADD_WORD(build, "-I%s/inc", build->root);
    ADD_WORD(build, "-I%s", order->folder);
    glob_t packages = {0};
    glob(TEXT(build, "%s/vcpkg_installed/*/include", build->root), 0, NULL, &packages);
    for (size_t i = 0; i < packages.gl_pathc; i++)
        ADD_WORD(build, "-I%s", packages.gl_pathv[i]);
    globfree(&packages);
    for (size_t i = 0; i < build->module.count; i++)
        if (build->module.items[i].is_unit)
            ADD_WORD(build, "%s", build->module.items[i].path);
}

static struct digest digest_of(const struct build *build) {
    struct digester digester = digester_start();
    for (size_t i = 0; i < build->word_count; i++)
        digester_add(&digester, "%s", build->words[i]);
    for (const struct embedded_file *file = champsim_shim; file->name; file++)
        digester_add_text(&digester, file->text);
    for (size_t i = 0; i < build->module.count; i++)
        digester_add_text(&digester, build->module.items[i].text);
    for (size_t i = 0; i < build->checkout.count; i++)
        digester_add_text(&digester, build->checkout.items[i].text);
    return digester_finish(&digester);
}

static char *cache_folder(struct build *build, struct error *error) {
    const char *own = getenv("XDG_CACHE_HOME"), *home = getenv("HOME");
    char *folder = own && *own == '/'     ? TEXT(build, "%s/strata/modules/", own)
                   : home && *home == '/' ? TEXT(build, "%s/.cache/strata/modules/", home)
                                          : NULL;
    if (!folder)
        error_set(error, "there is no folder to keep its build in; set XDG_CACHE_HOME");
    for (char *slash = folder ? strchr(folder + 1, '/') : NULL; slash; slash = strchr(slash + 1, '/'))
        mkdir(TEXT(build, "%.*s", (int)(slash - folder), folder), S_IRWXU);
    return folder;
}

static bool write_text(const char *path, const char *text, struct error *error) {
    FILE *stream = fopen(path, "we");
    bool written = stream && fputs(text, stream) >= 0;
    return (stream && fclose(stream) == 0 && written) || error_from_errno(error, path, "write");
}

/* A module may well have a plugin.h of its own. */
static char *shim_path(struct build *build, const char *folder, const char *name) {
    return TEXT(build, "%s/%s%s", folder, strcmp(name, "plugin.h") == 0 ? "strata_" : "", name);
}

/* The plugin appears whole or not at all, so any number of processes can build it at once. */
static bool compile(struct build *build, const char *plugin, struct error *error) {
    char *folder = TEXT(build, "%s.XXXXXX", plugin);
    if (!mkdtemp(folder))
        return error_from_errno(error, folder, "create");
    char *headers = shim_path(build, folder, "strata_module.h"), *output = shim_path(build, folder, "module.so");
    bool done = write_text(headers, build->headers, error);
    for (const struct embedded_file *file = champsim_shim; done && file->name; file++)
        done = write_text(shim_path(build, folder, file->name), file->text, error);
    build->words[1] = TEXT(build, "-I%s", folder);
    ADD_WORD(build, "-ffile-prefix-map=%s=.", folder);
    ADD_WORD(build, "%s/strata_adapter.cc", folder);
    ADD_WORD(build, "-o%s", output);
    APPEND(build->words, build->word_count, build->word_capacity) = NULL;
    done = done && keep(build, process_output(build->words, environ, error)) &&
           (rename(output, plugin) == 0 || error_from_errno(error, plugin, "create"));
    if (!done && strstr(error->message, "fmt/core.h"))
        error_set(error, "ChampSim's headers need fmt; install it (libfmt-dev), or run vcpkg install in the checkout");
    for (const struct embedded_file *file = champsim_shim; file->name; file++)
        unlink(shim_path(build, folder, file->name));
    unlink(headers);
    unlink(output);
    rmdir(folder);
    return done;
}

static bool read_sources(struct build *build, struct error *error) {
    static const char *const parts[] = {"inc", "src/modules.cc", "src/extent.cc", "src/address.cc"};
    bool done = module_check_root(build->root, error) && sources_add(&build->module, build->order->folder, error) &&
                sources_add_neighbours(&build->module, build->order->folder, error);
    for (size_t i = 0; done && i < COUNT_OF(parts); i++)
        done = sources_add(&build->checkout, TEXT(build, "%s/%s", build->root, parts[i]), error);
    return done;
}

static char *find_or_compile(struct build *build, struct error *error) {
    const char *compiler = getenv("CXX");
    ADD_WORD(build, "%s", compiler && *compiler ? compiler : "c++");
    ADD_WORD(build, "the shim's folder, which comes ahead of the checkout's");
    char *folder = read_sources(build, error) && choose_style(build, error) ? cache_folder(build, error) : NULL;
    if (!folder)
        return NULL;
    add_options(build);
    char *plugin = TEXT(build, "%s%s-%.16s.so", folder, build->name, digest_of(build).text);
    return access(plugin, F_OK) == 0 || compile(build, plugin, error) ? text_copy(plugin) : NULL;
}

char *module_build(const struct module_order *order, struct error *error) {
    struct build build = {.order = order, .kind = &kinds[order->kind], .class_name = strrchr(order->folder, '/') + 1};
    for (size_t i = 0; i + 1 < sizeof build.name && build.class_name[i]; i++)
        build.name[i] = (char)(isalnum((unsigned char)build.class_name[i]) ? tolower(build.class_name[i]) : '_');
    char *around = keep(&build, realpath(TEXT(&build, "%s/../..", order->folder), NULL));
    build.root = order->root ? order->root : around ? around : "/";
    char *plugin = find_or_compile(&build, error);
    if (!plugin)
        error_prefix(error, "the ChampSim module %s", order->folder);
    sources_free(&build.module);
    sources_free(&build.checkout);
    for (size_t i = 0; i < build.text_count; i++)
        free(build.texts[i]);
    free(build.texts);
    free(build.words);
    return plugin;
}
