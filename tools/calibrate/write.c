#include "calibrate/calibrate.h"

#include <math.h>
#include <string.h>

static void write_number(double number, FILE *stream) {
    if (number > 0)
        fprintf(stream, " %8.*f", number < 10 ? 2 : number < 100 ? 1 : 0, number);
    else
        fprintf(stream, " %8s", "-");
}

void calibration_write_table(const struct calibration *calibration, const char *margin, FILE *stream) {
    static const char *const verdicts[] = {[VERDICT_SET] = "set",
                                           [VERDICT_AGREES] = "agrees",
                                           [VERDICT_UNSURE] = "unsure, kept",
                                           [VERDICT_OUT_OF_REACH] = "no fit, kept",
                                           [VERDICT_UNMEASURED] = "unknown, kept"};
    fprintf(stream, "%s%-24s %8s %6s %8s  %-12s  %-13s  %s\n", margin, "Figure", "Measured", "Doubt", "Model", "Unit",
            "Verdict", "Setting");
    for (size_t i = 0; i < FIGURE_COUNT; i++) {
        const struct finding *finding = &calibration->findings[i];
        fprintf(stream, "%s%-24s", margin, figures[i].name);
        write_number(finding->measured, stream);
        if (finding->measured > 0 && finding->doubt < 1)
            fprintf(stream, " %5.1f%%", 100 * finding->doubt);
        else
            fprintf(stream, " %6s", "-");
        write_number(finding->modelled, stream);
        fprintf(stream, "  %-12s  %-13s  %s\n", figures[i].unit, verdicts[finding->verdict], figures[i].key);
    }
}

void calibration_write_machine(const struct calibration *calibration, const char *base, const struct settings *start,
                               FILE *stream) {
    fputs("# Measured by strata calibrate\n#\n", stream);
    calibration_write_table(calibration, "# ", stream);
    fprintf(stream, "\nextends = %s\n", base);
    const struct settings *settings = &calibration->draft.settings;
    const char *open_section = "";
    for (const struct setting *setting = settings->items; setting < settings->items + settings->count; setting++) {
        const struct setting *before = settings_find(start, setting->key);
        if (before && strcmp(before->text, setting->text) == 0)
            continue;
        int length = (int)strcspn(setting->key, ".");
        if (strncmp(open_section, setting->key, length + 1) != 0)
            fprintf(stream, "\n[%.*s]\n", length, open_section = setting->key);
        fprintf(stream, "%s = %s\n", setting->key + length + 1, setting->text);
    }
}
