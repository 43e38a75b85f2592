#include "base/units.h"

#include <criterion/criterion.h>
#include <string.h>

Test(units, reads_what_people_type) {
    static const struct {
        enum unit_kind kind;
        const char *text;
        uint64_t value;
    } cases[] = {
        {UNIT_COUNT, "250K", 250000},
        {UNIT_COUNT, " 1.5 m ", 1500000},
        {UNIT_COUNT, "5G", 5000000000},
        {UNIT_COUNT, "18446744073709551615", UINT64_MAX},
        {UNIT_SIZE, "32K", 32768},
        {UNIT_SIZE, "32kB", 32768},
        {UNIT_SIZE, "32 KB", 32768},
        {UNIT_SIZE, "1.25MiB", 1310720},
        {UNIT_SIZE, "64b", 64},
        {UNIT_TIME, "14.16ns", 14160},
        {UNIT_TIME, "7.8 US", 7800000},
        {UNIT_TIME, "0", 0},
        {UNIT_FREQUENCY, "3.2ghz", 3200000000},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct error error;
        uint64_t value = 0, again = 0;
        cr_assert(units_parse(cases[i].kind, cases[i].text, &value, &error), "%s", error.message);
        cr_expect_eq(value, cases[i].value, "%s", cases[i].text);
        cr_assert(units_parse(cases[i].kind, units_format(cases[i].kind, value).text, &again, &error));
        cr_expect_eq(again, value);
    }
}

Test(units, names_the_cause_of_a_refusal) {
    static const struct {
        enum unit_kind kind;
        const char *text, *cause;
    } cases[] = {
        {UNIT_COUNT, "", "is not a count"},
        {UNIT_COUNT, "-1", "is not a count"},
        {UNIT_COUNT, "1,000", "is not a count"},
        {UNIT_COUNT, "1.5", "not a whole number"},
        {UNIT_SIZE, "32 KHz", "is not a size"},
        {UNIT_SIZE, "1.2.3", "is not a size"},
        {UNIT_TIME, "14", "is not a time"},
        {UNIT_COUNT, "18446744073709551616", "64 bits"},
        {UNIT_SIZE, "99999999999999999999999999T", "64 bits"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct error error;
        uint64_t value;
        cr_assert_not(units_parse(cases[i].kind, cases[i].text, &value, &error), "%s", cases[i].text);
        cr_expect_not_null(strstr(error.message, cases[i].cause), "%s", error.message);
    }
}
