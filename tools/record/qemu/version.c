#include "record/qemu/version.h"

#include "base/process.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* A later one works for as long as it takes plugins of the same version. */
enum { OLDEST_VERSION = 701, NEWEST_KNOWN_VERSION = 1101 };

static const char REMEDY[] =
    "put another first on the PATH: Debian 12's qemu-user, which Debian 13 can install too, or "
    "QEMU 10 or 11.1 built with --enable-plugins (see docs/installing.md)";

/* NULL if it fails. */
static char *answer_to(const char *command, const char *option) {
    struct error ignored;
    return process_output((char *[]){(char *)command, (char *)option, NULL}, environ, &ignored);
}

static bool lacks_plugins(const char *command) {
    char *help = answer_to(command, "-h");
    bool lacks = help && !strstr(help, "\n-plugin");
    free(help);
    return lacks;
}

unsigned emulator_version(const char *command) {
    char *text = answer_to(command, "-version"), *rest = text ? strstr(text, " version ") : NULL;
    unsigned long major = rest ? strtoul(rest + strlen(" version "), &rest, 10) : 0;
    unsigned long version = rest && *rest == '.' ? 100 * major + strtoul(rest + 1, NULL, 10) : 0;
    free(text);
    return (unsigned)version;
}

bool unfit_emulator_error(const char *command, struct error *error) {
    if (lacks_plugins(command))
        return error_set(error, "this %s cannot load plugins, as no static build can, Debian 13's among them; %s",
                         command, REMEDY);
    unsigned version = emulator_version(command);
    if (version && (version < OLDEST_VERSION || version > NEWEST_KNOWN_VERSION))
        return error_set(error, "this %s is version %u.%u, and strata's plugin is made for 7.1 to 11.1; %s", command,
                         version / 100, version % 100, REMEDY);
    return error_set(error, "%s could not start it, for the reason above; check that its libraries are under --sysroot",
                     command);
}
