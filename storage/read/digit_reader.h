/* Reads a field of doubles in a slicer's batch as the digits that it is stored as. */
#pragma once
#include "storage/read/slicer.h"

typedef struct DigitReader DigitReader;

MUST_USE DigitReader *digit_reader_create(const Slicer *slicer, uint32_t place, Arena *arena, Error *err);
/* Call it for each batch. False if that is plainly not worth reading as digits. */
bool digit_reader_start(DigitReader *self);
/* If some values turn out to be no decimals, the power is 0. The digits are then the doubles themselves, or empty. */
Decimals *digit_reader_read(DigitReader *self);
