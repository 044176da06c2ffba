/* Finds the top-down model that fits a recording's events. */
#pragma once
#include "counters/topdown.h"
#include "sql/samples/analysis.h"

typedef struct {
    Text name;
    double count; /* NaN if it was not counted. */
} EventTotal;

typedef struct {
    TopdownModel model;
    int places[MOST_MODEL_EVENTS]; /* Where each of the model's events is among the totals; or -1. */
    Topdown result;
    bool is_ambiguous; /* Other CPUs fit as well, and give other shares. The result lacks those. */
} TopdownFit;

/* The CPU that the option or the runs name, if any. */
MUST_USE bool topdown_known_cpu(const Analysis *self, const Cpu **out, Error *err);
/* Without a CPU, takes the one whose formulas use most of the events. False if there is no share to be had. */
bool topdown_fit(const Cpu *cpu, const EventTotal *totals, size_t count, TopdownFit *out);
