/* What --skip and --roi leave out of a run still warms its machine, as it warmed the real one. A second reader of each
 * input takes those records, so the cores' own traces, and every count of instructions, are as in a cold run.
 *
 * What comes before the first simulated instruction warms any machine. The gaps between marked regions warm only one
 * that runs a single input without sampling, and then only if it has one core or no timing. */
#pragma once

#include "run/attempt.h"

#define NO_GAP UINT64_MAX

/* Whether the request has a history, and so must be able to read its inputs again. */
bool history_is_wanted(const struct run_request *request);

/* Once the machine is wired. It leaves the attempt's history NULL if there is none; the rest then do nothing. */
bool history_open(struct attempt *attempt, struct error *error);
void history_close(struct history *history);

/* Once the simulation has started: warms with all that comes before the first simulated instruction. */
bool history_warm_start(struct attempt *attempt, struct error *error);

/* The units of the first input that lie before its first simulated one, and warm the machine. */
uint64_t history_units_before(const struct attempt *attempt);

/* The simulated units after which the next gap lies, or NO_GAP. */
uint64_t history_next_gap(const struct attempt *attempt);
/* Warms with that gap. No request may be on its way, and no window open. */
bool history_warm_gap(struct attempt *attempt, struct error *error);
/* For a restored run, in place of the warming that it has had: goes on to the gap that lies after so many units. */
bool history_catch_up(struct attempt *attempt, uint64_t next_gap, struct error *error);

/* The source that says, in its ending, what of an input has neither run nor warmed the machine. */
const struct trace_source *history_seen(const struct attempt *attempt, unsigned input);
